"""Bits by layer: in `compile`, in `--explain` and in `sweep`."""

import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from support import EXAMPLES, PIXELS, lifc_json, refusal

import lifc

IMAGES = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS)
LABELS = ("--labels", EXAMPLES / "test-labels.idx.gz")


def widths(info):
    return {one["name"]: one["weight_bits"] for one in info["projections"]}


@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
@pytest.mark.parametrize("text", ["4,fc2=8", "fc1=4", "hidden=4,out=8"])
def test_a_width_for_each_node(tiny, tmp_path, target, text):
    found = lifc_json(*tiny.compile_arguments(tmp_path / "out", target), "--weight-bits", text)
    assert (widths(found)["fc1"], widths(found)["fc2"]) == (4, 8)


@pytest.mark.filterwarnings("ignore::lifc.LifcWarning")
@pytest.mark.parametrize("default", [None, "*", "default"])
def test_a_dict_in_python(tiny, default):
    options = {"dt": 1e-4, "reset": "zero", "weight_bits": {default: 5, "fc2": 7}}
    program = lifc.compile(tiny.model, "spinnaker2", 12, np.load(tiny.input), **options)
    assert widths(program.info) == {"fc1": 5, "fc2": 7}


@pytest.mark.parametrize(
    "text, cause",
    [("fc9=4", "'fc1', 'fc2'"), ("4,5", "twice"), ("fc1=4,hidden=5", "both"), ("fc1=9", "9")],
)
def test_bad_widths(tiny, tmp_path, text, cause):
    assert cause in refusal(*tiny.compile_arguments(tmp_path / "out"), "--weight-bits", text)


@pytest.mark.parametrize("coarse", [0, 1])
def test_explain_blames_the_coarse_layer(tmp_path, compiled_example, coarse):
    original = compiled_example("tutorial", "spinnaker2")
    name = [*widths(lifc_json("inspect", original))][coarse]
    options = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS, "-o", tmp_path)
    options += ("--target", "spinnaker2", "--weight-bits", f"{name}=2", "--plain-rounding")
    lifc_json("compile", original / "model.nir", *options)
    found = lifc_json("verify", tmp_path, *IMAGES, "--limit", 100, "--explain")["explanation"]
    first, second = (one["output_rmse"] for one in found["weights"])
    added = [first, second - first]
    assert found["weights"][coarse]["weights"] == name
    assert added[coarse] > 3 * added[1 - coarse]


def test_a_sweep_of_widths(tmp_path, compiled_example):
    options = ("--weight-bits", "2,4,8", "--plot", tmp_path / "plot.svg", "--limit", 200)
    options += ("--calibrate", EXAMPLES / "calibration-images.idx.gz")
    found = lifc_json(
        "sweep", compiled_example("readout", "spinnaker2"), *IMAGES, *LABELS, *options
    )
    two, four, eight = found["widths"]
    assert two["memory_bytes"] < four["memory_bytes"] < eight["memory_bytes"]
    assert two["accuracy"] < eight["accuracy"] == found["sweep"][-1]["accuracy"]
    assert [point["steps"] for point in two["sweep"]] == [1, 2, 3, 4]
    words = " ".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext()).lower()
    assert all(word in words for word in ("accuracy", "memory", "energy"))
    program = lifc.load(compiled_example("readout", "spinnaker2"))
    with pytest.warns(lifc.LifcWarning, match="calibrated on the samples that judge"):
        found = program.sweep(IMAGES[1], LABELS[1], weight_bits=[3, 5], input_scale=1 / 255)
    assert [one.weight_bits for one in found.widths] == [3, 5]
