"""Overflow proofs and certificates, on the example models."""

import nir
import numpy as np
import pytest
from support import EXAMPLES, PIXELS, example_arguments, lifc, lifc_json, refusal

IMAGES = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS)
CALIBRATE = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS)


def classes_of(directory, data, folder):
    lifc("run", directory, *data, "-o", folder / "outputs.npy")
    return np.load(folder / "outputs.npy").argmax(axis=1)


def certified(directory, data, radius, folder):
    path = folder / "classes.npy"
    found = lifc_json("certify", directory, *data, "--radius", radius, "-o", path)
    classes = np.load(path)
    assert (found["samples"], found["certified"]) == (len(classes), (classes >= 0).sum())
    return classes


@pytest.mark.parametrize("name", ["mlp", "tutorial"])
def test_most_images_are_certified_at_one_level(compiled_example, name, tmp_path):
    data = (*IMAGES, "--limit", 200)
    classes = certified(compiled_example(name, "spinnaker2"), data, "1/255", tmp_path)
    assert (classes >= 0).sum() >= 120


@pytest.mark.parametrize("name", ["tutorial", "zero", "readout", "conv"])
def test_radius_zero_gives_the_class_of_a_run(compiled_example, name, twenty_images, tmp_path):
    directory, data = compiled_example(name), ("--input", twenty_images)
    classes = certified(directory, data, 0, tmp_path)
    assert classes.tolist() == classes_of(directory, data, tmp_path).tolist()


def test_corners_of_a_certified_box_keep_the_class(compiled_example, twenty_images, tmp_path):
    directory = compiled_example("tutorial")
    classes = certified(directory, ("--input", twenty_images), "1/255", tmp_path).repeat(50)
    images = np.load(twenty_images).repeat(50, axis=0)
    images += np.random.RandomState(0).choice([-1, 1], images.shape) / 255
    np.save(tmp_path / "near.npy", images.clip(0, 1))
    seen = classes_of(directory, ("--input", tmp_path / "near.npy"), tmp_path)
    assert (classes >= 0).mean() > 0.3
    assert ((classes == seen) | (classes == -1)).all()


def test_certify_refuses_what_it_does_not_cover(compiled_example, compiled, tiny, tmp_path):
    loop = compiled_example("recurrent")
    assert "feed-forward" in refusal("certify", loop, *IMAGES, "--radius", 0)
    np.save(tmp_path / "moving.npy", np.random.RandomState(0).rand(2, 12, 6))
    moving = ("--input", tmp_path / "moving.npy")
    assert "changes over time" in refusal("certify", compiled, *moving, "--radius", 0)
    static = ("certify", compiled, "--input", tiny.input)
    assert "static" in refusal(*static, "--radius", 0, "--encode", "rate")
    assert "also an input" in refusal(*static, "--radius", 0, "-o", tiny.input)
    for radius in ("-1", "1/0", "wide", "1/2/3"):
        assert "--radius" in refusal(*static, f"--radius={radius}")


def test_each_population_has_a_proof_or_headroom(compiled_example):
    directory = compiled_example("tutorial")
    proofs = lifc_json("inspect", directory)["overflow_proofs"]
    assert [proof["population"] for proof in proofs] == ["1", "3"]
    assert not proofs[0]["proven"]
    assert all(proof["proven"] or proof["headroom"] > 1 for proof in proofs)
    assert "the calibration data uses" in lifc("inspect", directory).stdout


def test_no_overflow_withstands_input_that_overflows_calibrated_scales(tmp_path):
    weights = nir.read(EXAMPLES / "tutorial.nir").nodes["0"].weight
    np.save(tmp_path / "worst.npy", np.concatenate([weights > 0, weights < 0]).astype(np.float32))
    model = (*example_arguments("tutorial"), *CALIBRATE, "--target", "loihi2", "-o", tmp_path / "d")
    run = ("run", tmp_path / "d", "--input", tmp_path / "worst.npy")
    lifc("compile", *model)
    assert lifc_json(*run)["overflows"] > 0
    proofs = lifc_json("compile", *model, "--no-overflow")["overflow_proofs"]
    assert [proof["proven"] for proof in proofs] == [True, True]
    assert lifc_json(*run)["overflows"] == 0
