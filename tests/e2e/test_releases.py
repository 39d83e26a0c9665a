"""What each release stored still opens, whole, and computes the same."""

import json
import pickle

import numpy as np
import pytest
from support import DATA, lifc_json, run, snapshot

import lifc

ARCHIVES = sorted((DATA / "releases").glob("*.tar.gz"))
DEVICES = {"loihi2": ["lava"], "spinnaker2": ["host", "qemu"]}


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name)
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    run(["tar", "-xf", request.param, "-C", folder])
    return folder


def known_part(found, old):
    """Leaves out the keys that later releases have added."""
    if isinstance(old, dict):
        return {key: known_part(found[key], old[key]) for key in old}
    if isinstance(old, list):
        return [known_part(*pair) for pair in zip(found, old, strict=True)]
    return found


def test_this_release_is_stored():
    assert f"{lifc.__version__}.tar.gz" in [path.name for path in ARCHIVES]


@pytest.mark.parametrize("target", DEVICES)
def test_a_directory_and_a_pickle_open(stored, target, tmp_path):
    old = json.loads((stored / f"{target}.json").read_text())
    assert known_part(lifc_json("inspect", stored / target), old) == old
    x, expected = stored / "input.npy", np.load(stored / f"{target}.npz")
    assert 0 < expected["cuba"].mean() < 1
    unpickled = pickle.loads((stored / f"{target}.pickle").read_bytes())
    for program in (lifc.load(stored / target), unpickled):
        np.testing.assert_array_equal(program.run(x), expected["output"])
        np.testing.assert_array_equal(program.run(x, record="cuba"), expected["cuba"])
    in_float = lifc.simulate(stored / target / "model.nir", x)
    np.testing.assert_allclose(in_float, expected["in_float"], rtol=1e-5)
    unpickled.save(tmp_path)
    assert snapshot(tmp_path) == snapshot(stored / target)


@pytest.mark.parametrize("target, device", [(t, d) for t in DEVICES for d in DEVICES[t]])
def test_the_emitted_files_run(stored, target, device, require_device):
    require_device(device)
    found = lifc_json(
        "verify", stored / target, "--input", stored / "input.npy", "--device", device
    )
    assert (found["device"]["samples"], found["device"]["mismatches"]) == (4, 0)
