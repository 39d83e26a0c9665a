"""Turns a model's input into a program's levels, and its raster into outputs, as lifc does."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The share of the data's summed magnitude that clipping or rounding may change.
MOST_ALTERED = 0.05


class InputError(Exception):
    """The data or the tables are unusable."""


def as_samples(data: Array, steps: int, size: int) -> Array:
    """Returns [samples, 1 or steps, size]."""
    if data.ndim >= 1 and data.size == len(data) * size:
        return data.reshape(len(data), 1, size)
    if data.ndim >= 2 and data.shape[1] == steps and data[0, 0].size == size:
        return data.reshape(len(data), steps, size)
    raise InputError(
        f"the input has shape {list(data.shape)}; give [samples, {size}] "
        f"or [samples, {steps}, {size}]"
    )


def to_levels(samples: Array, scale: Array, low: int, high: int, allow_loss: bool) -> Array:
    """`scale` is the levels per unit, for all inputs or for each."""
    exact = samples.astype(np.float32).astype(np.float64) * scale
    margin = 4 * (high - low)
    bounds = f"range of {low / scale.max():.4g} to {high / scale.max():.4g}"
    if np.ptp(scale) > 0:
        bounds = "range for each input"
    if not np.all((exact >= low - margin) & (exact <= high + margin)):
        raise InputError(
            f"the input spans {samples.min()} to {samples.max()}, far outside the compiled "
            f"{bounds}; scale it as in training"
        )
    whole = np.rint(exact)
    levels: Array = np.clip(whole, low, high)
    altered = np.abs(whole - levels).sum()
    if high - low < 16 or np.abs(levels).max() <= (high - low) // 100:
        altered += np.abs(exact - whole).sum()
    if altered > MOST_ALTERED * np.abs(exact).sum() and not allow_loss:
        raise InputError(
            f"much of the input is lost to the levels of the compiled {bounds}; scale it as in "
            "training, or pass --allow-loss"
        )
    if np.any(whole != levels):
        print(f"warning: input is clipped to the {bounds}", file=sys.stderr)
    return levels.astype(np.int32)


def reads_potentials(output: dict[str, Any]) -> bool:
    return output["decoder"] in ("potential", "max") or not output["spiking"]


def decoded(raster: Array, output: dict[str, Any]) -> Array:
    """Takes [..., steps, neurons]. Cumulative sums add in order, as lifc does."""
    decoder, steps = output["decoder"], raster.shape[-2]
    values = raster
    if decoder == "first-spike":
        values = 1 / np.where(raster.any(axis=-2), (raster != 0).argmax(axis=-2) + 1, steps + 1)
    elif decoder == "max":
        values = raster.max(axis=-2)
    elif decoder != "none":
        values = raster.cumsum(axis=-2)[..., -1, :] / (steps if decoder == "rate" else 1)
    groups = values.astype(np.float32).reshape(*values.shape[:-1], output["classes"], -1)
    votes: Array = groups.cumsum(axis=-1, dtype=np.float64)[..., -1]
    return votes.astype(np.float32)
