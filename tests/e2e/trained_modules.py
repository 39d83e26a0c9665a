"""The trained networks of ../shared/data: the zoo, and NeuroBench's baselines."""

import importlib
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from modules import import_norse
from support import SHARED

ZOO = (
    *("pooled_currents", "pooled_spikes", "residual", "gesture", "summed_events"),
    *("adaptive_threshold", "adaptive_current", "plain_lif"),
)
BASELINES = ("keywords", "imagery", "gestures", "activity", "reaching")


@dataclass
class Trained:
    module: Any
    calibration: np.ndarray
    x: np.ndarray
    # The module's own outputs.
    expected: np.ndarray
    labels: np.ndarray | None
    options: dict
    calibration_labels: np.ndarray | None = None


def load(name, samples, calibration_samples=1):
    sys.dont_write_bytecode = True
    sys.path += [str(SHARED / "data" / folder) for folder in ("zoo", "neurobench")]
    if name in ZOO:
        import_norse()
        entry = importlib.import_module("networks").ZOO[name]
        data = getattr(importlib.import_module("datasets"), entry.data)
        expected = np.load(SHARED / f"data/zoo/{name}.expected.npy")[:samples]
        x, labels = data("test", len(expected))
        module = entry.load(SHARED / f"data/zoo/{name}.npz")
        calibration, own_labels = data("train", calibration_samples)
        return Trained(module, calibration, x, expected, labels, {}, own_labels)
    baselines = importlib.import_module("baselines")
    x = baselines.inputs(name, "test", samples)
    raster = np.concatenate([baselines.run(name, x[k : k + 50]) for k in range(0, len(x), 50)])
    expected, options = (raster, {"decode": "none"}) if name == "reaching" else (raster.sum(1), {})
    calibration = baselines.inputs(name, "train", calibration_samples)
    return Trained(baselines.load(name), calibration, x, expected, None, options)
