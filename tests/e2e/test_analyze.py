"""lifc analyze: bounds, breakpoints, regions and their pictures."""

import json
from xml.etree import ElementTree

import nir
import numpy as np
import pytest
from support import DATA, EXAMPLES, PIXELS, ROOT, example_arguments, lifc, lifc_json, refusal

THEORY = DATA / "theory"
GOLDEN = json.loads((THEORY / "golden.json").read_text(encoding="utf-8"))
PAPER = ("--dt", 1, "--reset", "subtract", "--fire", "ge")
GENERIC = ("regions", THEORY / "regions_generic.nir", *PAPER)
IMAGES = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS)


def texts(path):
    return [node.text for node in ElementTree.parse(path).findall(".//{*}text")]


@pytest.mark.parametrize("kind", ["bound", "relu", "neuron", "regions"])
def test_the_manual_covers_each_kind(kind):
    assert f"\n  {kind} " in lifc("analyze", "--help").stdout
    text = lifc("analyze", kind, "--help").stdout
    assert text.startswith(f"usage: lifc analyze {kind} ")
    manual = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
    assert [word for word in text.split() if word.startswith("--") and word not in manual] == []


def test_bounds_are_strings_with_every_digit():
    case = GOLDEN["snn_bound"][-1]
    sizes = [word for key in ("inputs", "width", "steps") for word in (f"--{key}", case[key])]
    assert lifc_json("analyze", "bound", *sizes)["bound"] == case["bound"]
    found = lifc_json("analyze", "bound", "--inputs", 2, "--width", 3, "--steps", 1)
    assert (found["with_another_step"], found["with_another_neuron"]) == ("37", "11")
    case = GOLDEN["relu_bound"][-1]
    found = lifc_json("analyze", "relu", "--widths", ",".join(map(str, case["widths"])))
    assert all(found[key] == case[key] for key in ("naive", "zaslavsky", "binomial"))
    assert found["spiking"] == str(37**128)


def test_relu_gives_matrices_and_the_closed_form():
    found = lifc_json("analyze", "relu", "--widths", "2,2,2", "--matrices")
    assert found["matrices"][0]["binomial"] == [["1", "0", "1"], ["0", "3", "2"], ["0", "0", "1"]]
    wide = lifc_json("analyze", "relu", "--widths", "3000,2000,2000,2000")
    assert wide["closed_form"] == wide["binomial"] != wide["zaslavsky"]


def test_neuron_reads_decimals_exactly_and_plots(tmp_path):
    case = GOLDEN["neuron_other_resets"][-1]
    neuron = ("--beta", "0.5", "--theta", 1, "--u0", "3/8", "--steps", 5, "--reset", "zero")
    found = lifc_json("analyze", "neuron", *neuron)
    assert (found["breakpoints"], found["trains"]) == (case["breakpoints"], case["trains"])
    plot = ("--drive", "0.7", "--plot", tmp_path / "n.svg")
    found = lifc_json("analyze", "neuron", "--beta", 1, "--steps", 6, *plot)
    assert found["shifts"] == ["1", "1/2", "2/3", "3/4", "3/5", "2/3"]
    assert {"13 spike trains", "Shifts at a drive of 0.7"} <= set(texts(tmp_path / "n.svg"))


@pytest.mark.parametrize("case", GOLDEN["regions_2d"], ids=lambda case: case["file"])
def test_regions_match_the_golden_counts(case):
    found = lifc_json("analyze", "regions", THEORY / case["file"], *PAPER, "--steps", case["steps"])
    for key in ("regions_per_layer", "regions_with_boundaries", "distinct_lines"):
        assert found[key] == case[key]


def test_a_plane_through_samples_can_be_the_whole_input_plane(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[9, 9], [0.1, 0.7], [3, -1], [-2, 0.3]]))
    plane = ("--input", tmp_path / "x.npy", "--samples", "3,1,2")
    assert lifc_json("analyze", *GENERIC, "--steps", 3, *plane)["regions_per_layer"] == [61, 33]


def test_a_picture_has_a_shape_for_each_region_and_names_stay_text(tmp_path):
    name = '<a>&"\uffff'
    ones = np.ones(2)
    nodes = {
        "input": nir.Input(np.array([2])),
        name: nir.LIF(tau=2 * ones, r=2 * ones, v_leak=0 * ones, v_threshold=ones),
        "output": nir.Output(np.array([2])),
    }
    nir.write(tmp_path / "m.nir", nir.NIRGraph(nodes, [("input", name), (name, "output")]))
    plot = tmp_path / "r.svg"
    found = lifc_json(
        "analyze", "regions", tmp_path / "m.nir", *PAPER, "--steps", 4, "--plot", plot
    )
    assert (found["regions_per_layer"], found["constant_regions"]) == ([49], 25)
    assert {'Layer <a>&"?', "49 regions in view"} <= set(texts(plot))
    drawings = ElementTree.parse(plot).findall(".//{*}g[@clip-path]")
    assert [len(drawing) for drawing in drawings] == [49, 25]


def test_a_directory_shows_where_fixed_point_differs(tiny, tmp_path):
    lifc(*tiny.compile_arguments(tmp_path / "out"), "--weight-bits", 2)
    corners = np.kron(np.eye(3), [1, 1])
    np.save(tmp_path / "corners.npy", corners)
    plane = ("--input", tmp_path / "corners.npy", "--box", "0,1,0,1", "--grid", 32)
    found = lifc_json("analyze", "regions", tmp_path / "out", *plane, "--plot", tmp_path / "r.svg")
    assert "Classes (sampled)" in texts(tmp_path / "r.svg")

    x, y = (axis.reshape(-1, 1) for axis in np.meshgrid(*2 * [(np.arange(32) + 0.5) / 32]))
    np.save(tmp_path / "grid.npy", np.hstack([1 - x - y, x, y]) @ corners)
    classes = []
    for source in (tmp_path / "out", tmp_path / "out/model.nir"):
        grid = ("--input", tmp_path / "grid.npy", "--allow-loss")
        lifc("run", source, *grid, "-o", tmp_path / "y.npy")
        classes.append(np.load(tmp_path / "y.npy").argmax(axis=1))
    assert found["sampled"] == {"points": 1024, "differing": (classes[0] != classes[1]).sum()}
    assert found["sampled"]["differing"] > 0


@pytest.mark.parametrize("name", ["conv", "recurrent"])
def test_trained_models_need_a_small_box(name, tmp_path):
    arguments = ("analyze", "regions", *example_arguments(name), *IMAGES, "--max-lines", 100)
    message = refusal(*arguments, "--plot", tmp_path / "r.svg")
    assert "more than 100 lines" in message and "--box" in message
    assert list(tmp_path.iterdir()) == []
    found = lifc_json(*arguments, "--box", "0.3,0.3002,0.3,0.3002")
    assert found["regions_per_layer"][0] > found["distinct_lines"] > 0


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((), "bound, relu, neuron, regions"),
        (("area",), "no kind 'area'"),
        (("bound", "--inputs", 2, "--width", 3), "needs --steps"),
        (("bound", "--inputs", 10**7, "--width", 10**7, "--steps", 9), "too long"),
        (("relu", "--widths", "4"), "at least one layer"),
        (("relu", "--widths", "4,,4"), "whole numbers"),
        (("relu", "--widths", "4,0"), "width of 0"),
        (("relu", "--widths", f"4,{10**12}"), "from 1 to"),
        (("relu", "--widths", ",".join(99 * ["9999"])), "fewer or narrower"),
        (("relu", "--widths", "4,99", "--matrices"), "at most 32"),
        (("neuron", "--beta", "1.5", "--steps", 4), "from 0 to 1"),
        (("neuron", "--beta", "1/0", "--steps", 4), "'1/0'"),
        (("neuron", "--beta", 1, "--theta", 0, "--steps", 4), "positive"),
        (("neuron", "--beta", "0." + 70 * "7", "--steps", 200), "fewer digits"),
        (GENERIC, "needs --steps"),
        ((*GENERIC, "--steps", 10**6), "fewer --steps"),
        ((*GENERIC, "--steps", 2, "--box", "0,1"), "--box"),
        ((*GENERIC, "--steps", 2, "--box", "1,0,0,1"), "empty"),
        ((*GENERIC, "--steps", 2, "--samples", "0,1,2"), "needs --input"),
        (("regions", *example_arguments("zero")), "784 inputs"),
        (("regions", *example_arguments("zero"), *IMAGES, "--samples", "0,1,1"), "one line"),
        (("regions", *example_arguments("zero"), *IMAGES, "--samples", "0,1,9999"), "no sample"),
    ],
)
def test_bad_arguments_get_a_remedy(arguments, expected):
    assert expected in refusal("analyze", *arguments)
