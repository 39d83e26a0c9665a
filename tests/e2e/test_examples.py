"""The trained models: float against snnTorch, and Lava against the reference."""

import numpy as np
import pytest
from support import DATA, EXAMPLE_MODELS, example_arguments, lifc, lifc_json, run

RECORDINGS = [(name, "expected") for name in EXAMPLE_MODELS]
RECORDINGS += [(name, "paper") for name, example in EXAMPLE_MODELS.items() if example.paper]


@pytest.mark.parametrize(("name", "recording"), RECORDINGS)
def test_float_gives_the_recorded_outputs(name, recording, full_test_set, tmp_path):
    model = example_arguments(name, paper=recording == "paper")
    lifc("run", *model, *full_test_set, "-o", tmp_path / "out.npy")
    actual = np.load(tmp_path / "out.npy")
    expected = np.load(DATA / f"models/{name}.{recording}.npy")
    assert actual.shape == expected.shape == (10_000, 10)
    equal = (np.abs(actual - expected) <= 1e-3).all(axis=1).mean()
    print(f"{name}, {recording}: {equal:.2%} of images equal")
    assert equal >= 0.998


@pytest.mark.parametrize("name", EXAMPLE_MODELS)
def test_lava_equals_the_reference(name, lava, compiled_example, twenty_images):
    options = ("--input", twenty_images, "--device", "lava", "--device-samples", 20)
    device = lifc_json("verify", compiled_example(name), *options)["device"]
    assert (device["name"], device["samples"], device["mismatches"]) == ("lava", 20, 0)
    assert device["values"] > 0


@pytest.mark.parametrize("name", ["mlp", "bottleneck", "tutorial", "zero", "readout"])
def test_run_py_equals_the_reference(name, lava, compiled_example, twenty_images, tmp_path):
    directory = compiled_example(name)
    options = ("--input", twenty_images, "--engine", "reference")
    lifc("run", directory, *options, "-o", tmp_path / "lifc.npy")
    run([lava, directory / "loihi2/run.py", twenty_images, tmp_path / "lava.npy"])
    expected = np.load(tmp_path / "lifc.npy")
    assert expected.any()
    np.testing.assert_array_equal(np.load(tmp_path / "lava.npy"), expected, strict=True)
