"""Builds small NIR models whose parameters are those of a step of 1."""

import nir
import numpy as np


def lif(size, beta=0.8, threshold=1.0):
    """Adds its input with a gain of 1."""
    ones = np.ones(size)
    tau = ones / (1 - np.asarray(beta))
    return nir.LIF(tau=tau, r=tau, v_leak=0 * ones, v_threshold=threshold * ones)


def li(size, beta=0.8):
    tau = np.ones(size) / (1 - beta)
    return nir.LI(tau=tau, r=tau, v_leak=np.zeros(size))


def integrate_and_fire(size, threshold=1.0):
    ones = np.ones(size)
    return nir.IF(r=ones, v_threshold=threshold * ones)


def chain(shape, **nodes):
    nodes = {"input": nir.Input(np.atleast_1d(shape)), **nodes}
    nodes["output"] = nir.Output(np.array([*nodes.values()][-1].output_type["output"]))
    return nir.NIRGraph(nodes, list(zip(nodes, [*nodes][1:], strict=False)), type_check=False)


def summed_error(expected, found):
    """Compares two rasters by their sums over time, as a share of the larger magnitude."""
    a, b = (np.asarray(raster, np.float64).sum(axis=1) for raster in (expected, found))
    return np.abs(a - b).sum() / max(np.abs(a).sum(), np.abs(b).sum())
