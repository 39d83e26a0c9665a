"""Files whose exporters have conventions of their own."""

import nir
import numpy as np
import pytest
from graphs import chain, lif
from support import DATA, NO_SHARED, SHARED

import lifc


def assert_gives_expected(case, **options):
    expected = np.load(case / "expected.npy")
    found = lifc.simulate(case / "model.nir", case / "input.npy", **options)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-3)


def test_hxtorch():
    assert_gives_expected(DATA / "field/hxtorch_file", source="hxtorch", dt=0.001)


def test_spyx_weights_that_are_stored_as_inputs_by_outputs():
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)
    with pytest.warns(lifc.LifcWarning, match=r"\[inputs, outputs\]"):
        assert_gives_expected(SHARED / "data/field/spyx_in_out", source="spyx")


def test_square_spyx_weights_of_unknown_layout_are_refused():
    cells = lif(3)
    cells.r = 1 - 1 / cells.tau
    graph = chain(3, linear=nir.Linear(np.triu(np.ones((3, 3)))), LIF=cells)
    with pytest.raises(lifc.Error, match="'linear' is square.*layout"):
        lifc.simulate(graph, np.ones((1, 4, 3)), source="spyx")


def test_spyx_stores_the_total_of_same_padding():
    pool = nir.SumPool2d(np.array([2, 2]), np.array([2, 2]), np.array([1, 1]))
    ends = {"input": nir.Input(np.array([1, 5, 5])), "output": nir.Output(np.array([1, 3, 3]))}
    edges = [("input", "pool"), ("pool", "output")]
    graph = nir.NIRGraph(ends | {"pool": pool}, edges, type_check=False)
    x = np.arange(25, dtype=np.float32).reshape(1, 1, 5, 5)
    expected = np.pad(x[0, 0], (0, 1)).reshape(3, 2, 3, 2).sum((1, 3))
    found = lifc.simulate(graph, x, source="spyx", steps=1)
    np.testing.assert_array_equal(found.ravel(), expected.ravel())


def test_lava_dl_fires_at_the_threshold_and_resets_to_zero():
    cells = nir.IF(r=np.full(1, 1e4), v_threshold=np.ones(1))
    x = np.array([0.5, 0.5, 1.75, 0.5]).reshape(1, 4, 1)
    found = lifc.simulate(chain(1, cells=cells), x, source="lava-dl", decode="none")
    assert found.ravel().tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    "name, options, lost",
    [
        ("sinabs_floor", {"source": "sinabs"}, "min_v_mem"),
        ("rockpool_cap", {"source": "rockpool"}, "max_spikes_per_dt"),
        ("snntorch_zero_delayed", {"source": "snntorch", "reset": "zero"}, "zero-delayed"),
    ],
)
def test_a_preset_says_what_it_assumes(name, options, lost):
    x = np.load(DATA / f"faults/{name}.npz")["input"]
    with pytest.warns(lifc.LifcWarning, match=lost):
        lifc.simulate(DATA / f"faults/{name}.nir", x, **options)
