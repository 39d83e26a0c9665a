"""The route to a Loihi 2 chip: its refusals for real, and its runs against a stand-in."""

from pathlib import Path

import nir
import numpy as np
import pytest
from graphs import chain, lif
from support import DATA, EXAMPLE_MODELS, lifc, lifc_json, refusal, run

EXTENSION = {
    "PYTHONPATH": Path(__file__).parent / "stand_ins/extension",
    "PYTHONDONTWRITEBYTECODE": 1,
}


@pytest.fixture
def plain_lava(lava):
    """Lava without Intel's extension, so that no test can reach a real board."""
    devices = {device["name"]: device for device in lifc_json("devices")["devices"]}
    if devices["loihi2"]["available"]:
        pytest.skip("Intel's extension is installed")
    assert "Intel Neuromorphic Research Community" in devices["loihi2"]["detail"]
    return lava


def test_without_the_extension_nothing_runs(plain_lava, compiled, tiny, tmp_path):
    message = refusal("verify", compiled, "--input", tiny.input, "--device", "loihi2", status=3)
    assert "extension is missing" in message
    script = (plain_lava, compiled / "loihi2/run.py", tiny.input, tmp_path / "out.npy")
    assert "extension is missing" in run([*script, "--chip"], status=3).stderr
    assert not (tmp_path / "out.npy").exists()


def test_a_process_without_a_chip_model_never_runs_on_the_cpu(plain_lava, compiled, tiny):
    arguments = ("verify", compiled, "--input", tiny.input, "--device", "loihi2")
    message = refusal(*arguments, status=3, env=EXTENSION | {"STAND_IN_FAULT": "no models"})
    assert "would run it on the CPU" in message


def test_the_device_uses_adapters_and_state_probes(plain_lava, tiny, tmp_path):
    lifc(*tiny.compile_arguments(tmp_path / "out"), "--decode", "potential")
    arguments = ("verify", tmp_path / "out", "--input", tiny.input, "--limit", 2)
    device = lifc_json(*arguments, "--device", "loihi2", env=EXTENSION)["device"]
    assert (device["samples"], device["mismatches"]) == (2, 0)


def test_the_script_feeds_a_convolution(plain_lava, tmp_path):
    random = np.random.RandomState(2)
    conv = nir.Conv2d((4, 5), random.uniform(0, 0.6, (2, 2, 3, 3)), 1, 0, 1, 1, np.zeros(2))
    neurons = nir.IF(r=np.full((2, 2, 3), 1.0), v_threshold=np.full((2, 2, 3), 4.0))
    nir.write(tmp_path / "conv.nir", nir.NIRGraph.from_list(conv, neurons))
    np.save(tmp_path / "in.npy", random.randint(0, 2, (2, 6, 2, 4, 5)))
    settings = ("--dt", 1, "--reset", "zero", "--steps", 6, "--calibrate", "in.npy")
    lifc("compile", "conv.nir", *settings, "--target", "loihi2", "-o", "out", cwd=tmp_path)
    lifc("run", "out", "--input", "in.npy", "-o", "lifc.npy", cwd=tmp_path)
    script = (plain_lava, "out/loihi2/run.py", "in.npy", "chip.npy", "--chip")
    run(script, cwd=tmp_path, env=EXTENSION)
    expected = np.load(tmp_path / "lifc.npy")
    assert len(np.unique(expected)) > 1
    np.testing.assert_array_equal(np.load(tmp_path / "chip.npy"), expected)


@pytest.mark.parametrize("name", EXAMPLE_MODELS)
def test_every_example_runs_within_the_chips_limits(
    name, plain_lava, compiled_example, twenty_images
):
    directory = compiled_example(name)
    assert lifc_json("inspect", directory)["routes"]["chip"]["runs"]
    arguments = ("verify", directory, "--input", twenty_images, "--limit", 2)
    device = lifc_json(*arguments, "--device", "loihi2", env=EXTENSION)["device"]
    assert (device["samples"], device["mismatches"]) == (2, 0)


def test_an_output_too_wide_for_an_adapter_is_probed(plain_lava, tmp_path):
    random = np.random.RandomState(0)
    model = chain(4, fc=nir.Linear(random.uniform(0, 0.4, (901, 4))), out=lif(901))
    nir.write(tmp_path / "wide.nir", model)
    np.save(tmp_path / "in.npy", random.randint(0, 2, (2, 8, 4)))
    settings = ("--dt", 1, "--reset", "zero", "--calibrate", "in.npy")
    lifc("compile", "wide.nir", *settings, "--target", "loihi2", "-o", "out", cwd=tmp_path)
    arguments = ("verify", "out", "--input", "in.npy", "--device", "loihi2")
    device = lifc_json(*arguments, cwd=tmp_path, env=EXTENSION)["device"]
    assert (device["values"], device["mismatches"]) == (2 * 8 * 901, 0)


def test_the_stand_in_refuses_what_the_first_release_emitted(plain_lava, tmp_path):
    run(["tar", "-xf", DATA / "releases/0.1.0.tar.gz", "-C", tmp_path])
    script = (plain_lava, "loihi2/loihi2/run.py", "input.npy", "out.npy", "--chip")
    message = run(script, cwd=tmp_path, env=EXTENSION, status=1).stderr
    # It has both faults, and Lava visits its processes in no fixed order.
    assert "no embedded core" in message or "neurons lack its shape" in message


@pytest.mark.parametrize("fault", ["", "products"])
def test_the_check_finds_which_assumptions_hold(fault, plain_lava):
    env = EXTENSION | {"STAND_IN_FAULT": fault}
    found = lifc_json("devices", "--check", "loihi2", env=env, status=1 if fault else 0)
    failed = [trial["assumption"] for trial in found["assumptions"] if not trial["holds"]]
    assert len(found["assumptions"]) == 8
    assert [("shifts the sum" in text) for text in failed] == ([True] if fault else [])


def test_spikes_as_input_rely_on_no_reading_of_the_exponent(tmp_path):
    random = np.random.RandomState(0)
    fc1, fc2 = (nir.Linear(random.normal(0.03, 0.2, shape)) for shape in ((40, 30), (5, 40)))
    nir.write(tmp_path / "model.nir", chain(30, fc1=fc1, hidden=lif(40), fc2=fc2, out=lif(5)))
    np.save(tmp_path / "in.npy", random.rand(64, 16, 30) < 0.3)
    settings = ("--dt", 1, "--reset", "zero", "--calibrate", "in.npy", "--target", "loihi2")
    found = lifc_json("compile", "model.nir", *settings, "-o", "out", cwd=tmp_path)
    assert not any("shifts the sum" in text for text in found["routes"]["chip"]["unconfirmed"])
    assert "vendor_prediction" not in lifc_json("verify", "out", "--input", "in.npy", cwd=tmp_path)


def test_verify_gives_the_agreement_under_the_other_reading(compiled_example, twenty_images):
    directory = compiled_example("tutorial")
    unconfirmed = lifc_json("inspect", directory)["routes"]["chip"]["unconfirmed"]
    assert any("shifts the sum" in text for text in unconfirmed)
    other = lifc_json("verify", directory, "--input", twenty_images)["vendor_prediction"]
    assert other["differing_spikes"] > 0 and 0.5 < other["agreement"] <= 1
