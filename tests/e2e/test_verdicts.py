"""Verdicts fail where they should, and judge a regression by its error."""

import nir
import numpy as np
import pytest
from graphs import chain, li, lif
from support import DATA, EXAMPLES, PIXELS, lifc, lifc_json, refusal

FIELD = DATA / "field"
IMAGES = EXAMPLES / "test-images.idx.gz"
TUTORIAL = (EXAMPLES / "tutorial.nir", "--from", "snntorch", "--steps", 25)


def output_of(folder, *arguments):
    lifc("run", *arguments, "-o", folder / "output.npy")
    return np.load(folder / "output.npy")


def compile_case(name, directory, *options):
    case = FIELD / name
    data = ("--calibrate", case / "input.npy")
    return ("compile", case / "model.nir", *data, "--target", "loihi2", "-o", directory, *options)


def test_a_dead_network_is_refused_and_never_passes(tmp_path):
    case, out = FIELD / "dead_network", tmp_path / "out"
    arguments = compile_case("dead_network", out, "--from", "spikingjelly")
    message = refusal(*arguments, status=1)
    assert "--dt" in message and "first layer that never fires" in message
    assert not out.exists()
    assert "no spike reaches" in lifc(*arguments, "--allow-loss").stderr
    data = ("--input", case / "input.npy")
    assert not lifc_json("verify", out, *data, status=1)["passed"]
    assert not lifc_json("report", out, *data, "-o", tmp_path / "report.html")["passed"]
    assert "Checks passed" not in (tmp_path / "report.html").read_text()
    assert lifc_json("verify", out, *data, "--allow-loss")["passed"]
    found = output_of(tmp_path, case / "model.nir", *data, "--from", "spikingjelly", "--dt", "1e-3")
    np.testing.assert_array_equal(found, np.load(case / "expected.npy"))


@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
def test_a_sound_model_gets_a_self_check_and_no_warning(target, tmp_path):
    data = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS)
    found = lifc_json("compile", *TUTORIAL, *data, "--target", target, "-o", tmp_path)
    check = found["self_check"]
    assert found["warnings"] == [] and check["samples"] == 128
    assert check["agreement"] > 0.95 and check["output_r2"] > 0.99


def test_few_bits_get_a_warning_that_names_the_layer(tmp_path):
    data = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS)
    coarse = ("--weight-bits", 2, "--plain-rounding", "--target", "loihi2")
    (warning,) = lifc_json("compile", *TUTORIAL, *data, *coarse, "-o", tmp_path)["warnings"]
    assert "the loss starts at '1'" in warning and "more bits" in warning


def test_data_that_was_scaled_twice_never_passes(compiled_example, tmp_path):
    twice = ("--input-scale", "1/65025", "--limit", 50)
    arguments = ("compile", *TUTORIAL, "--calibrate", IMAGES, *twice, "--target", "loihi2")
    assert "--input-scale" in refusal(*arguments, "-o", tmp_path / "out", status=1)
    directory, data = compiled_example("tutorial"), ("--input", IMAGES, *twice)
    assert not lifc_json("verify", directory, *data, status=1)["passed"]
    assert not lifc_json("report", directory, *data, "-o", tmp_path / "report.html")["passed"]
    assert "--input-scale" in refusal("certify", directory, *data, "--radius", "1/255", status=1)


@pytest.mark.parametrize("command", ["run", "verify"])
def test_clipping_that_matters_is_an_error(command, compiled_example):
    data = (compiled_example("tutorial"), "--input", IMAGES, "--limit", 50, "--input-scale")
    assert "clip" in refusal(command, *data, "3/255")
    assert "clipped" in lifc(command, *data, "3/255", "--allow-loss").stderr
    assert "clipped" in lifc(command, *data, "1/250").stderr


def test_a_regression_is_judged_by_its_error(tmp_path):
    case, out = FIELD / "regression_verify", tmp_path / "out"
    settings = ("--from", "snntorch", "--decode", "none")
    lifc(*compile_case("regression_verify", out, *settings, "--weight-bits", 2))
    data = ("--input", case / "input.npy")
    expected, fixed = np.load(case / "expected.npy"), output_of(tmp_path, out, *data)
    squares = np.mean((fixed - expected) ** 2)
    found = lifc_json("verify", out, *data)
    assert found["agreement"] is None
    assert found["output_rmse"] == pytest.approx(squares**0.5, rel=1e-3)
    assert found["output_r2"] == pytest.approx(1 - squares / expected.var(), rel=1e-3)
    assert lifc("verify", out, *data).stdout.splitlines()[1].split()[:2] == ["error", "RMSE"]
    assert "classes" not in lifc("run", out, *data).stdout

    data = (*data, "--truth", case / "expected.npy")
    found = lifc_json("verify", out, *data, "--explain", "--max-drop", 0.001, status=1)
    assert found["float_r2"] == pytest.approx(1)
    assert found["fixed_r2"] == pytest.approx(1 - squares / expected.var(), rel=1e-3)
    causes = found["explanation"]["causes"]
    assert max(causes, key=lambda cause: cause["r2_lost"])["cause"] == "weights"
    last = lifc_json("sweep", out, *data)["sweep"][-1]
    assert last["fixed_r2"] == pytest.approx(found["fixed_r2"])
    lifc("report", out, *data, "-o", tmp_path / "report.html")
    assert "RMSE" in (tmp_path / "report.html").read_text()


def test_the_search_for_few_bits_takes_real_valued_targets(tmp_path):
    random = np.random.default_rng(0)
    first, second = random.normal(0.1, 0.3, (24, 6)), random.normal(0, 0.3, (2, 24))
    graph = chain(6, fc1=nir.Linear(first), hidden=lif(24), fc2=nir.Linear(second), out=li(2))
    nir.write(tmp_path / "model.nir", graph)
    np.save(tmp_path / "x.npy", random.random((600, 6), np.float32))
    model = (tmp_path / "model.nir", "--dt", 1, "--reset", "zero", "--steps", 16)
    output_of(tmp_path, *model, "--input", tmp_path / "x.npy")
    truth = (tmp_path / "x.npy", "--truth", tmp_path / "output.npy")
    options = ("--target", "spinnaker2", "--max-drop", 2, "-o", tmp_path / "out")
    search = lifc_json("compile", *model, "--calibrate", *truth, *options)["bit_search"]
    assert min(layer["weight_bits"] for layer in search["layers"]) < 8
    assert 0.97 < lifc_json("verify", tmp_path / "out", "--input", *truth)["fixed_r2"] < 1


def test_a_population_code_needs_its_classes(tmp_path):
    case = FIELD / "population_code"
    data = ("--input", case / "input.npy", "--labels", case / "labels.npy")
    model = (case / "model.nir", "--from", "snntorch")
    assert "--classes 3" in refusal("run", *model, *data)
    assert lifc_json("run", *model, *data, "--classes", 3)["accuracy"] == 1
    lifc(*compile_case("population_code", tmp_path, *model[1:], "--classes", 3))
    assert lifc_json("verify", tmp_path, *data)["fixed_accuracy"] >= 0.98
    assert "divide" in refusal("run", *model, *data, "--classes", 7)


def test_a_step_that_contradicts_the_file_is_named():
    found = lifc_json("run", *TUTORIAL, "--dt", "1e-3", "--input", IMAGES, *PIXELS, "--limit", 4)
    assert any("--dt 0.0001" in warning for warning in found["warnings"])


def test_potentials_are_recorded_and_decoded(tmp_path):
    graph = chain(
        1, fc=nir.Linear(np.array([[0.5], [0.25]])), cells=lif(2, beta=0.5, threshold=0.8)
    )
    nir.write(tmp_path / "model.nir", graph)
    np.save(tmp_path / "x.npy", np.array([[1], [0.5]], np.float32))
    model = (tmp_path / "model.nir", "--dt", 1, "--reset", "zero", "--steps", 4)
    lifc("compile", *model, "--target", "spinnaker2", "-o", tmp_path / "out")
    expected = np.array([[0.5, 0.25], [0.75, 0.375], [0, 0.4375], [0.5, 0.46875]])
    for source in (model, (tmp_path / "out",)):
        data = (*source, "--input", tmp_path / "x.npy")
        raster = output_of(tmp_path, *data, "--record", "cells", "--decode", "potential")
        np.testing.assert_allclose(raster[0], expected, atol=0.01)
        largest = output_of(tmp_path, *data, "--decode", "max")
        np.testing.assert_allclose(largest[0], expected.max(axis=0), atol=0.01)
    found = lifc_json("verify", *data, "--decode", "max")
    assert found["passed"] and found["output_rmse"] < 0.01
