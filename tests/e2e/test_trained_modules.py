"""Networks that others trained, at their full length. `./bootstrap modules` also compiles them."""

import numpy as np
import pytest
from support import NO_SHARED, SHARED
from trained_modules import BASELINES, ZOO, load

import lifc


@pytest.mark.skipif(not SHARED.is_dir(), reason=NO_SHARED)
@pytest.mark.parametrize("name", ZOO + BASELINES)
def test_a_trained_module_is_read_as_it_computes(name):
    case = load(name, 8)
    found = lifc.simulate(case.module, case.x, **case.options)
    assert np.abs(found - case.expected).sum() <= 0.005 * np.abs(case.expected).sum()
