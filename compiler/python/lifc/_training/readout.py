"""Reads the model's output from the twin's populations, and decodes it as `lifc run` does."""

from typing import Any

import torch
from torch import Tensor

from .neurons import Activity, floats


def raster(output: Any, activities: list[Activity], steps: int) -> Tensor:
    """Returns the output node's spikes or potentials, as [steps, samples, values]."""
    total = None
    for part in output.parts:
        activity = activities[part.population]
        values = torch.stack(activity.messages)
        device = values.device
        if not output.reads_spikes:
            variable = torch.stack(activity.currents if part.in_current else activity.voltages)
            values = values * floats(part.spike_gain, device) + floats(part.offset, device)
            values = values + variable * floats(part.gain, device)
        if total is None:
            total = values.new_zeros(steps, values.shape[1], output.size)
        positions = torch.tensor(part.positions, device=device)
        total = total.index_add(-1, positions, values.expand(steps, -1, -1))
    return total


def decoded(output: Any, values: Tensor, lengths: Tensor) -> Tensor:
    """Returns [samples, outputs], or for the decoder "none" [samples, steps, outputs]."""
    step = torch.arange(1, len(values) + 1, device=values.device)[:, None, None]
    is_within = step <= lengths[:, None]
    values = values * is_within
    if output.decoder == "none":
        values = values.transpose(0, 1)
    elif output.decoder == "max":
        values = values.masked_fill(~is_within, -torch.inf).amax(0)
    elif output.decoder == "first-spike":
        # 1 / f is 1 less the sum of 1 / (t (t + 1)) over the silent steps t before f.
        silent = (1 - values.clamp(max=1)).cumprod(0) * is_within
        values = 1 - (silent / (step * (step + 1))).sum(0)
    else:
        values = values.sum(0) / (lengths[:, None] if output.decoder == "rate" else 1)
    return values.unflatten(-1, (output.classes, -1)).sum(-1) if output.classes else values
