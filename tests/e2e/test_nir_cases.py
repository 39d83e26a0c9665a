"""Small NIR files as exporters write them, and those that must be refused."""

import json

import nir
import numpy as np
import pytest
from support import CASES, lifc, lifc_json, refusal

ALL = json.loads((CASES / "cases.json").read_text(encoding="utf-8"))


def cases(outcome):
    chosen = [case for case in ALL if case["outcome"] == outcome]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


def model(case):
    return (CASES / f"{case['name']}.nir", "--dt", case["dt"], "--reset", "zero")


def data(case):
    return CASES / f"{case['name']}.input.npy"


def expected(case):
    return np.load(CASES / f"{case['name']}.expected.npy")


def raster(source, case, folder):
    lifc("run", *source, "--input", data(case), "--decode", "none", "-o", folder / "out.npy")
    return np.load(folder / "out.npy")


@pytest.fixture
def directory(case, tmp_path):
    path = tmp_path / "compiled"
    lifc("compile", *model(case), "--target", "loihi2", "--calibrate", data(case), "-o", path)
    return path


@cases("runs")
def test_float_gives_the_expected_spikes(case, tmp_path):
    np.testing.assert_array_equal(raster(model(case), case, tmp_path), expected(case))


@cases("runs")
def test_fixed_point_keeps_the_spike_counts(case, directory, tmp_path):
    counts = expected(case).sum(axis=1, dtype=float)
    difference = raster([directory], case, tmp_path).sum(axis=1) - counts
    overall = abs(difference.sum()) / counts.sum()
    # Here errors in different neurons and samples cannot cancel.
    singly = np.abs(difference).sum() / counts.sum()
    print(f"{case['name']}: counts differ by {overall:.1%} overall, {singly:.1%} singly")
    assert overall <= 0.1
    assert singly <= 0.1


@cases("runs")
def test_the_written_model_is_portable(case, directory, tmp_path):
    graph = nir.read(directory / "model.nir")
    assert graph.edges and graph.metadata
    assert {name for edge in graph.edges for name in edge} <= set(graph.nodes)
    np.testing.assert_array_equal(raster([directory / "model.nir"], case, tmp_path), expected(case))


@cases("runs")
def test_lava_equals_the_reference(case, lava, directory):
    # Lava is slow on the many populations that these cases' per-neuron decays become.
    options = ("--input", data(case), "--device", "lava", "--device-samples", 2)
    device = lifc_json("verify", directory, *options)["device"]
    assert (device["samples"], device["mismatches"]) == (2, 0)


@cases("refused")
def test_a_broken_file_is_refused_with_its_cause(case, tmp_path):
    output = ("-o", tmp_path / "out")
    for arguments in (
        ("inspect", model(case)[0]),
        ("run", *model(case), "--input", data(case), *output),
        ("compile", *model(case), "--target", "loihi2", "--steps", 10, *output),
    ):
        message = refusal(*arguments).lower()
        assert any(word in message for word in case["must_mention"]), message
    assert not list(tmp_path.iterdir())
