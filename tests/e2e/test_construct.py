"""The constructed networks do what their proofs say, in float and compiled."""

import itertools
import math

import nir
import numpy as np
import pytest
from support import example_arguments, lifc, lifc_json, refusal


def saved(path, values):
    np.save(path, np.asarray(values, np.float32))
    return path


def outputs(source, data, folder, *options):
    lifc("run", source, "--input", data, *options, "-o", folder / "out.npy")
    return np.load(folder / "out.npy")


def grid(dimensions, points, low=0, high=1):
    return np.array(list(itertools.product(np.linspace(low, high, points), repeat=dimensions)))


def wave(x):
    """Its Lipschitz constant in the maximum norm is 2."""
    return np.sin(2 * x.mean(axis=1))


def approximate_wave(folder, dimensions, epsilon, low=0, high=1):
    values = wave(grid(dimensions, 41, low, high)).reshape([41] * dimensions)
    function = ("--values", saved(folder / "f.npy", values), f"--domain={low}:{high}")
    options = ("--lipschitz", 2, "--epsilon", epsilon, "-o", folder / "wave.nir")
    return lifc_json("construct", "approximate", *function, *options)


@pytest.mark.parametrize(
    ("steps", "width", "regions"),
    [(1, 2, 4), (1, 3, 7), (1, 4, 11), (2, 2, 16), (2, 3, 37), (2, 4, 67), (7, 5, 7981)],
)
def test_regions_attain_the_bound(steps, width, regions, tmp_path):
    model = tmp_path / "model.nir"
    lifc("construct", "regions", "--width", width, "--steps", steps, "-o", model)
    found = lifc_json("analyze", "regions", model, "--steps", steps)
    assert found["regions_per_layer"] == [regions]


def test_the_identity_needs_no_settings_and_opens_in_python(tmp_path):
    model = tmp_path / "identity.nir"
    lifc("construct", "identity", "--width", 4, "--layers", 3, "--steps", 9, "-o", model)
    spikes = np.random.RandomState(0).rand(20, 9, 4) < 0.6
    data = saved(tmp_path / "spikes.npy", spikes)
    lifc("compile", model, "--target", "loihi2", "-o", tmp_path / "compiled")
    for source in (model, tmp_path / "compiled"):
        np.testing.assert_array_equal(outputs(source, data, tmp_path), spikes)
    assert nir.read(model).metadata["lifc"]["steps"] == 9


def test_polyhedra_and_cells(tmp_path):
    model = tmp_path / "model.nir"
    data = saved(tmp_path / "x.npy", [[0, 0], [0.5, 0.5], [1, 0], [0.75, 0.5], [-0.25, 0]])
    (tmp_path / "triangle.csv").write_text("-1,0,0\n0,-1,0\n1,1,1\n")
    lifc("construct", "indicator", "--faces", tmp_path / "triangle.csv", "-o", model)
    assert outputs(model, data, tmp_path)[:, 0].tolist() == [1, 1, 1, 0, 0]

    faces = saved(tmp_path / "two.npy", [[[1, 0, 0.5], [0, 0, 0]], [[0, -1, -0.5], [1, 0, 9]]])
    found = lifc_json("construct", "step", "--faces", faces, "--values", "2,5", "-o", model)
    assert found["widths"] == [3, 2]
    assert outputs(model, data, tmp_path)[:, 0].tolist() == [2, 7, 0, 5, 2]

    lifc("construct", "step", "--values", saved(tmp_path / "f.npy", [[1, 2], [3, 4]]), "-o", model)
    assert outputs(model, data, tmp_path)[:, 0].tolist() == [1, 4, 3, 4, 0]


@pytest.mark.parametrize(("dimensions", "epsilon"), [(1, 0.13), (2, 0.2), (3, 0.45)])
def test_the_approximation_meets_epsilon(dimensions, epsilon, tmp_path):
    found = approximate_wave(tmp_path, dimensions, epsilon, -1, 0.5)
    cells = math.ceil(2 * 1.5 / epsilon)
    assert found["widths"] == [(cells + 1) * dimensions, cells**dimensions]
    points = grid(dimensions, 2 * cells + 1, -1, 0.5)
    values = outputs(tmp_path / "wave.nir", saved(tmp_path / "x.npy", points), tmp_path)
    assert np.abs(values[:, 0] - wave(points)).max() <= found["error_bound"] <= epsilon


@pytest.mark.parametrize("calibrated", [False, True])
@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
def test_a_compiled_approximation_meets_epsilon(target, calibrated, tmp_path):
    approximate_wave(tmp_path, 2, 0.2)
    points = np.concatenate([grid(2, 21), np.random.RandomState(0).rand(2000, 2)])
    data, compiled = saved(tmp_path / "x.npy", points), tmp_path / "compiled"
    calibration = ("--calibrate", data) if calibrated else ()
    lifc("compile", tmp_path / "wave.nir", "--target", target, *calibration, "-o", compiled)
    assert np.abs(outputs(compiled, data, tmp_path)[:, 0] - wave(points)).max() <= 0.2
    assert lifc_json("verify", compiled, "--input", data)["overflows"] == 0


@pytest.mark.parametrize(("target", "device"), [("loihi2", "lava"), ("spinnaker2", "host")])
def test_an_approximation_verifies_on_a_device(target, device, require_device, tmp_path):
    require_device(device)
    approximate_wave(tmp_path, 2, 0.4)
    data, compiled = saved(tmp_path / "x.npy", grid(2, 6)), tmp_path / "compiled"
    lifc("compile", tmp_path / "wave.nir", "--target", target, "-o", compiled)
    options = ("--input", data, "--device", device, "--device-samples", 36)
    found = lifc_json("verify", compiled, *options)["device"]
    assert (found["samples"], found["mismatches"]) == (36, 0)


def test_an_unrolled_model_gives_the_raster(twenty_images, tmp_path):
    model, *settings = example_arguments("bottleneck", paper=True)
    lifc("construct", "unrolled", model, *settings, "-o", tmp_path / "unrolled.nir")
    raster = outputs(model, twenty_images, tmp_path, *settings, "--decode", "none")
    assert raster.any()
    unrolled = outputs(tmp_path / "unrolled.nir", twenty_images, tmp_path)
    np.testing.assert_array_equal(unrolled.reshape(raster.shape), raster)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("identity --width 1000000 --steps 4", "weights"),
        ("identity --width 1 --steps 4 --layers 99999999999", "layers"),
        ("identity --width 2 --steps 99999999999", "steps"),
        ("identity --width 2 --steps 4 --epsilon 0.5", "below 1/4"),
        ("identity --width 2", "--steps"),
        ("regions --width 100 --inputs 50 --steps 2", "float32"),
        ("approximate --values 0,1 --epsilon 1e-30", "weights"),
        ("approximate --values 0,1 --epsilon 0", "epsilon"),
        ("approximate --values 1 --epsilon 0.1", "two points"),
        ("approximate --values 0,9 --epsilon 0.1 --lipschitz 1", "slope 9"),
        ("step --values 1,2 --domain 1:1", "empty"),
        ("step --values 1,1e99", "float32"),
        ("step --values 1,,2", "--values"),
        ("indicator --faces missing.csv", "missing.csv"),
    ],
)
def test_absurd_arguments_are_refused(words, cause, tmp_path):
    assert cause in refusal("construct", *words.split(), "-o", tmp_path / "model.nir")
    assert not list(tmp_path.iterdir())


def test_what_cannot_be_unrolled_is_refused(tiny, tmp_path):
    words = ("construct", "unrolled", tiny.model, "--dt", "1e-4", "-o")
    assert "the reset 'zero'" in refusal(
        *words, tmp_path / "m.nir", "--reset", "zero", "--steps", 4
    )
    assert "nodes" in refusal(*words, tmp_path / "m.nir", "--reset", "subtract", "--steps", 9999)
    assert "also an input" in refusal(*words, tiny.model, "--reset", "subtract", "--steps", 4)
