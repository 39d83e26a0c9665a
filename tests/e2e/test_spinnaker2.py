"""The firmware equals the reference: on the host, in QEMU, and on whole networks of full cores."""

import json
import shutil

import nir
import numpy as np
import pytest
from support import CASES, EXAMPLE_MODELS, change_weights, lifc, lifc_json, refusal, run, snapshot

VALID_CASES = [
    case
    for case in json.loads((CASES / "cases.json").read_text(encoding="utf-8"))
    if case["outcome"] == "runs"
]
each_case = pytest.mark.parametrize("case", VALID_CASES, ids=lambda case: case["name"])


def verify_on(device, samples, directory, *data):
    """Requires equal results, and returns all that `verify` found."""
    options = ("--device", device, "--device-samples", samples)
    found = lifc_json("verify", directory, *data, *options)
    assert found["device"]["samples"] == min(samples, found["samples"])
    assert found["device"]["mismatches"] == 0
    assert found["device"]["values"] > 0
    return found


@pytest.mark.parametrize("name", EXAMPLE_MODELS)
def test_an_example_keeps_its_accuracy_and_is_exact_on_the_host(
    name, compiled_example, full_test_set
):
    found = verify_on("host", 1000, compiled_example(name, "spinnaker2"), *full_test_set)
    print(f"{name}: {found['float_accuracy']:.2%} in float, {found['fixed_accuracy']:.2%} fixed")
    assert found["samples"] == 10_000
    assert found["float_accuracy"] - found["fixed_accuracy"] <= 0.01


@pytest.mark.parametrize("name", EXAMPLE_MODELS)
def test_an_example_is_exact_in_qemu(name, require_device, compiled_example, twenty_images):
    require_device("qemu")
    found = verify_on("qemu", 20, compiled_example(name, "spinnaker2"), "--input", twenty_images)
    measured = found["device_measurements"]
    print(f"{name}: {measured['instructions_per_step']:.0f} instructions per step")
    assert 1000 < measured["instructions_per_step"] < measured["instructions_in_the_longest_step"]


def compile_case(case, folder):
    data = CASES / f"{case['name']}.input.npy"
    model = (CASES / f"{case['name']}.nir", "--dt", case["dt"], "--reset", "zero")
    lifc("compile", *model, "--target", "spinnaker2", "--calibrate", data, "-o", folder / "out")
    return folder / "out", "--input", data


@each_case
def test_a_case_keeps_its_spike_counts_and_is_exact_on_the_host(case, tmp_path):
    source = compile_case(case, tmp_path)
    verify_on("host", 1000, *source)
    lifc("deploy", *source, "--device", "host", "--decode", "none", "-o", tmp_path / "out.npy")
    counts = np.load(CASES / f"{case['name']}.expected.npy").sum(axis=1, dtype=float)
    # Errors in different neurons and samples cannot cancel.
    error = np.abs(np.load(tmp_path / "out.npy").sum(axis=1) - counts).sum() / counts.sum()
    print(f"{case['name']}: counts differ by {error:.1%}")
    assert error <= 0.1


@each_case
def test_a_case_is_exact_in_qemu(case, require_device, tmp_path):
    require_device("qemu")
    verify_on("qemu", 20, *compile_case(case, tmp_path))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """2,600 neurons, all connected to all with 16 bits, so that memory decides the cores."""
    folder = tmp_path_factory.mktemp("large")
    random = np.random.RandomState(2)
    size, ones = 2600, np.ones(2600)
    nodes = {
        "input": nir.Input(np.array([20])),
        "fc": nir.Linear(weight=random.normal(0, 0.15, (size, 20)).astype(np.float32)),
        "hidden": nir.LIF(tau=1e-3 * ones, r=10 * ones, v_leak=0 * ones, v_threshold=ones),
        "feedback": nir.Linear(weight=random.normal(0, 0.03, (size, size)).astype(np.float32)),
        "output": nir.Output(np.array([size])),
    }
    edges = [("input", "fc"), ("fc", "hidden"), ("hidden", "output")]
    edges += [("hidden", "feedback"), ("feedback", "hidden")]
    nir.write(folder / "large.nir", nir.NIRGraph(nodes, edges))
    data = folder / "input.npy"
    np.save(data, random.uniform(0, 1, (3, 20, 20)).astype(np.float32))
    model = (folder / "large.nir", "--dt", "1e-4", "--reset", "subtract", "--weight-bits", 16)
    options = ("--target", "spinnaker2", "--calibrate", data, "-o", folder / "out")
    compiled = lifc_json("compile", *model, *options)
    assert compiled["cores"] > 152 and compiled["chips"] == 2
    assert (folder / "out/spinnaker2/tables/cores.bin").stat().st_size > 152 * 88_000
    lifc("run", folder / "out", "--input", data, "--decode", "none", "-o", folder / "spikes.npy")
    rate = np.load(folder / "spikes.npy").mean()
    print(f"{compiled['cores']} cores; {rate:.1%} of the neurons fire in a step")
    assert 0.02 < rate < 0.5
    return folder / "out", "--input", data


@pytest.mark.parametrize("device", ["host", "qemu"])
def test_a_recurrent_network_on_two_chips_is_exact(device, require_device, large):
    require_device(device)
    verify_on(device, 3, *large)


@pytest.fixture
def directory(tiny, tmp_path):
    path = tmp_path / """it's a "path", $(with) more"""
    lifc(*tiny.compile_arguments(path, "spinnaker2"))
    return path


def test_make_builds_the_firmware_for_both_boards(require_device, directory):
    require_device("qemu")
    firmware = directory / "spinnaker2/firmware"
    assert "warning" not in run(["make", "-C", firmware]).stderr
    assert (firmware / "build/mps2-an386.elf").is_file()
    assert 1000 < (firmware / "build/stm32f405.bin").stat().st_size <= 32 * 1024


def test_qemu_only_reads_the_directory_and_counts_reproducibly(require_device, directory, tiny):
    require_device("qemu")
    before = snapshot(directory)
    first, second = (verify_on("qemu", 5, directory, "--input", tiny.input) for _ in range(2))
    assert snapshot(directory) == before
    # The counter ticks once in 40 instructions.
    assert first["device_measurements"] == pytest.approx(second["device_measurements"], abs=40)


def test_qemu_runs_the_emitted_source(require_device, directory, tiny):
    require_device("qemu")
    verify = ("verify", directory, "--input", tiny.input, "--device", "qemu")
    source = directory / "spinnaker2/firmware/kernels/firing_loops.h"
    text = source.read_text(encoding="utf-8")
    source.write_text(text.replace("qadd", "qsub"), encoding="utf-8")
    assert lifc_json(*verify, status=1)["device"]["mismatches"] > 0
    source.write_text(text + "#error planted\n", encoding="utf-8")
    assert "planted" in refusal(*verify, status=3)
    source.write_text(text + "const char ballast[32768] = {1};\n", encoding="utf-8")
    assert "32 KiB" in refusal(*verify, status=3)


@pytest.mark.parametrize("device", ["host", "qemu"])
def test_a_changed_weight_fails_verify(device, require_device, directory, tiny):
    require_device(device)
    tables = directory / "spinnaker2/tables/cores.bin"
    change_weights(tables)
    found = lifc_json("verify", directory, "--input", tiny.input, "--device", device, status=1)
    assert found["changed_tables"] == ["spinnaker2/tables/cores.bin"]
    assert found["device"]["mismatches"] > 0


def test_foreign_cut_or_missing_tables_are_refused(directory, tiny, tmp_path):
    deploy = ("deploy", directory, "--input", tiny.input, "--device", "host")
    tables = directory / "spinnaker2/tables/cores.bin"
    tables.write_bytes(tables.read_bytes()[:-8])
    assert "cores.bin" in refusal(*deploy)
    lifc(*tiny.compile_arguments(tmp_path / "other", "spinnaker2"), "--weight-bits", 7)
    shutil.copy(tmp_path / "other/spinnaker2/tables/cores.bin", tables)
    assert "another compile" in refusal(*deploy)
    tables.unlink()
    assert "cores.bin" in refusal(*deploy)
