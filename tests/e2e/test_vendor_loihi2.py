"""The route to a Loihi 2 chip: its refusals for real, and its runs against a stand-in."""

from pathlib import Path

import nir
import numpy as np
import pytest
from support import lifc, lifc_json, refusal, run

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
    message = refusal(*arguments, status=3, env=EXTENSION | {"STAND_IN_FAULT": 1})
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
