"""The compiled directory: reproducible, replaced safely, and checked when it is read."""

import resource
import shutil

import numpy as np
import pytest
from support import EXAMPLES, PIXELS, example_arguments, lifc, lifc_json, refusal, snapshot

WEIGHTS = "loihi2/tables/connection0_weights.npy"


@pytest.fixture
def other(tiny, tmp_path):
    """The same network from another compile."""
    lifc(*tiny.compile_arguments(tmp_path / "other"), "--weight-bits", 4, "--fire", "ge")
    return tmp_path / "other"


@pytest.fixture(params=["without a device", "on lava"])
def device(request):
    if request.param == "without a device":
        return ()
    request.getfixturevalue("lava")
    return ("--device", "lava")


def silence_a_neuron(directory):
    weights = np.load(directory / WEIGHTS)
    neuron = int(weights.sum(axis=1).argmax())
    weights[neuron] = 0
    np.save(directory / WEIGHTS, weights)
    return neuron


@pytest.mark.parametrize("name", ["zero", "conv"])
def test_bytes_depend_on_neither_place_nor_threads(name, tmp_path):
    model, *settings = example_arguments(name)
    data = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS, "--limit", 100)
    options = (*settings, *data, "--target", "loihi2")
    lifc("compile", model, *options, "--threads", 1, "-o", tmp_path / "a")
    shutil.copy(model, tmp_path / "renamed.nir")
    lifc("compile", "renamed.nir", *options, "--threads", 3, "-o", "deep/b/", cwd=tmp_path)
    first = snapshot(tmp_path / "a")
    assert {"program.lifc", "model.nir", "loihi2/run.py"} <= set(first)
    assert snapshot(tmp_path / "deep/b") == first


def test_a_failed_compile_changes_nothing(compiled, tiny, tmp_path):
    before = snapshot(tmp_path)
    arguments = tiny.compile_arguments(compiled)
    refusal(*arguments, "--output-node", "absent")
    refusal(*arguments, "--input-range", "1:0")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["compiled", "new"])
def test_a_failed_write_changes_nothing(name, compiled, tiny, tmp_path):
    before = snapshot(tmp_path)
    arguments = (*tiny.compile_arguments(tmp_path / name), "--weight-bits", 4)
    refusal(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert snapshot(tmp_path) == before


def test_compiling_again_replaces_only_its_own_files(compiled, tiny, tiny_original):
    model = example_arguments("bottleneck")
    lifc("compile", *model, "--target", "loihi2", "-o", compiled)
    own = {"notes.txt": b"mine", "loihi2/out.npy": b"also", "loihi2/tables/mine.npy": b"too"}
    for name, content in own.items():
        (compiled / name).write_bytes(content)
    lifc(*tiny.compile_arguments(compiled))
    assert snapshot(compiled) == snapshot(tiny_original) | own


def test_a_users_model_is_not_overwritten(tiny, tmp_path):
    shutil.copy(tiny.model, tmp_path / "model.nir")
    assert "model.nir" in refusal(*tiny.compile_arguments(tmp_path))
    assert snapshot(tmp_path) == {"model.nir": tiny.model.read_bytes()}


@pytest.mark.parametrize("name", ["program.lifc", "model.nir", WEIGHTS])
def test_an_output_does_not_replace_a_compiled_file(name, compiled, tiny, tiny_original):
    for source in ((compiled,), (tiny.model, *tiny.settings)):
        assert name in refusal("run", *source, "--input", tiny.input, "-o", compiled / name)
    assert snapshot(compiled) == snapshot(tiny_original)


def test_a_changed_table_fails_without_a_device(compiled, tiny):
    silence_a_neuron(compiled)
    found = lifc_json("verify", compiled, "--input", tiny.input, status=1)
    assert (found["changed_tables"], found["passed"]) == ([WEIGHTS], False)


def test_lava_locates_a_changed_weight(lava, compiled, tiny, tmp_path):
    lifc("run", compiled, "--input", tiny.input, "--record", "hidden", "-o", tmp_path / "out.npy")
    neuron = silence_a_neuron(compiled)
    sample, step = np.argwhere(np.load(tmp_path / "out.npy")[:, :, neuron])[0]
    arguments = ("verify", compiled, "--input", tiny.input, "--device", "lava")
    first = lifc_json(*arguments, status=1)["device"]["first_mismatch"]
    place = [first[key] for key in ("sample", "step", "population", "neuron")]
    assert place == [sample, step, "hidden", neuron]
    assert (first["reference"], first["actual"]) == (1, 0)
    text = lifc(*arguments, status=1).stdout
    assert f"sample {sample}, step {step}, population 'hidden', neuron {neuron}" in text
    assert "1 in the reference and 0 on lava" in text


@pytest.mark.parametrize("part", ["loihi2", "model.nir", "program.lifc"])
def test_a_part_of_another_compile_is_refused(part, device, compiled, other, tiny):
    if part == "loihi2":
        shutil.rmtree(compiled / part)
    (other / part).replace(compiled / part)
    assert "another compile" in refusal("verify", compiled, "--input", tiny.input, *device)


@pytest.mark.parametrize("name", [WEIGHTS, "loihi2/network.json", "loihi2/run.py"])
def test_a_missing_emitted_file_is_named(name, lava, compiled, tiny):
    (compiled / name).unlink()
    assert name in refusal("verify", compiled, "--input", tiny.input, "--device", "lava")


def test_an_unreadable_table_is_not_blamed_on_lava(lava, compiled, tiny):
    (compiled / WEIGHTS).write_bytes((compiled / WEIGHTS).read_bytes()[:-9])
    assert WEIGHTS in refusal("verify", compiled, "--input", tiny.input, "--device", "lava")


@pytest.mark.parametrize("damage", ["cut", "flipped", "emptied"])
def test_a_damaged_program_is_refused_and_can_be_replaced(damage, compiled, tiny):
    path = compiled / "program.lifc"
    content = bytearray(path.read_bytes())
    if damage == "flipped":
        content[len(content) // 2] ^= 1
    path.write_bytes({"cut": content[:-20], "flipped": content, "emptied": b""}[damage])
    assert "program.lifc" in refusal("inspect", compiled)
    assert "program.lifc" in refusal("run", compiled, "--input", tiny.input)
    lifc(*tiny.compile_arguments(compiled))
    lifc("verify", compiled, "--input", tiny.input)
