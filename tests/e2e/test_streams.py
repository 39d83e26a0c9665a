"""Continuous programs, and stepping the others past their end."""

import gzip
import sys

import nir
import numpy as np
import pytest
from graphs import chain, integrate_and_fire, li, lif
from support import DATA, EXAMPLES, PIXELS, command, example_arguments, lifc, refusal, run

import lifc as package

TARGETS = ["spinnaker2", "loihi2"]
SLOW = {"model": DATA / "faults/slow-integrator.nir", "dt": 1, "reset": "zero", "steps": 20}


@pytest.mark.parametrize("continuous", [True, False])
@pytest.mark.parametrize("target", TARGETS)
def test_a_slow_integrator_fires_for_ever(target, continuous):
    program = package.compile(target=target, continuous=continuous, **SLOW)
    stepper, ones = program.stepper(), np.ones(program.input_size)
    try:
        spikes = [stepper.step(ones)[0] for _ in range(1000)]
    except package.Error as error:
        assert not continuous and "`continuous`" in error.help
    else:
        assert list(np.flatnonzero(spikes)) == list(range(47, 1000, 48))


@pytest.fixture(scope="module")
def rows():
    """Forty images as one stream of their rows."""
    raw = gzip.decompress((EXAMPLES / "test-images.idx.gz").read_bytes())
    return np.frombuffer(raw, np.uint8, 1120 * 28, offset=16).reshape(1, 1120, 28) / 255


@pytest.mark.parametrize(
    ("target", "devices"), [("spinnaker2", ("host", "qemu", "c")), ("loihi2", ("lava", "c-qemu"))]
)
def test_a_recurrent_network_follows_float_on_every_device(
    target, devices, rows, tmp_path, require_device
):
    data = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS)
    model = example_arguments("recurrent")
    lifc("compile", *model, *data, "--continuous", "--target", target, "-o", tmp_path / "out")
    program = package.load(tmp_path / "out")
    fixed = program.run(rows, decode="none")
    exact = package.simulate(program, rows, decode="none")
    counts = [raster.reshape(40, 28, -1).sum(1) for raster in (exact, fixed)]
    for half in (slice(20), slice(20, 40)):
        assert np.abs(counts[0] - counts[1])[half].sum() < 0.1 * counts[0][half].sum()
    assert (program.run(rows, decode="none", engine="reference") == fixed).all()
    for device in devices:
        require_device(device)
        result = program.verify(rows, device=device)
        assert result.overflows == 0 and result.device["values"] >= 1120 * 138
    assert (program.deploy(rows, devices[0], decode="none") == fixed).all()
    assert "Checks passed" in program.report(rows)


def filter_network():
    random = np.random.RandomState(0)
    first, second = (nir.Linear(random.normal(0, 0.5, shape)) for shape in ((32, 16), (2, 32)))
    return chain(16, fc1=first, hidden=lif(32), fc2=second, out=li(2))


def peak_kib(*arguments):
    script = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
    return int(run([sys.executable, "-S", "-c", script, *command(*arguments)]).stdout)


def test_a_stream_longer_than_any_sample_takes_constant_memory(tmp_path):
    x = (np.random.default_rng(0).integers(0, 10, (1, 1_200_000, 16), np.uint8) == 0).view(np.uint8)
    windows = x[0, :6400].reshape(-1, 50, 16)
    program = package.compile(
        filter_network(), "spinnaker2", calibrate=windows, dt=1, reset="subtract", continuous=True
    )
    program.save(tmp_path / "out")
    np.save(tmp_path / "short.npy", x[:, :300_000])
    np.save(tmp_path / "long.npy", x)
    raster = ("--decode", "none", "-o", tmp_path / "y.npy")
    for name, *options in (
        ("verify",),
        ("report", "-o", tmp_path / "report.html"),
        ("deploy", "--device", "c", *raster),
        ("run", *raster),
    ):
        short, long = (
            peak_kib(name, tmp_path / "out", "--input", tmp_path / f"{size}.npy", *options)
            for size in ("short", "long")
        )
        assert long < short + 8000, name
    stepper = program.stepper()
    found = np.load(tmp_path / "y.npy")
    assert found.shape == (1, 1_200_000, 2)
    assert (found[0, :30_000] == [stepper.step(row) for row in x[0, :30_000]]).all()


@pytest.mark.parametrize(("weight", "words"), [(-0.5, "fall"), (3, "rise")])
def test_a_neuron_without_a_bound_is_named(weight, words, tmp_path):
    graph = chain(1, fc=nir.Linear(np.array([[0.5], [weight]])), cells=integrate_and_fire(2))
    nir.write(tmp_path / "model.nir", graph)
    options = [
        "--dt",
        "1",
        "--reset",
        "subtract",
        "--steps",
        "9",
        "--continuous",
        "--target",
        "spinnaker2",
    ]
    message = refusal("compile", tmp_path / "model.nir", *options, "-o", tmp_path / "out")
    assert f"neuron 1 of 'cells' can {words} without bound" in message


def test_a_stepper_refuses_to_go_on_without_a_delay_that_was_dropped():
    graph = chain(1, late=nir.Delay(np.array([30.0])), cells=lif(1, threshold=0.5))
    graph.edges.append(("input", "cells"))
    stepper = package.compile(graph, "spinnaker2", steps=10, dt=1, reset="zero").stepper()
    for _ in range(10):
        stepper.step([1])
    with pytest.raises(package.Error) as refused:
        stepper.step([1])
    assert "`continuous`" in refused.value.help
