"""Reads the tables in sdk/, and turns samples into levels and records into outputs."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Spec = dict[str, Any]
# One sample, by population and variable ("s" for messages, or "v"): [steps, neurons].
Record = dict[tuple[int, str], Array]

TABLE_FORMAT = 1


class InputError(Exception):
    """The data, the tables or the options are unusable."""


def convolution_synapses(geometry: Spec, kernels: Array) -> tuple[Array, Array, Array]:
    """Returns the source, target and weight of each synapse of a convolution."""

    def taps(axis: Spec) -> tuple[Array, Array, Array]:
        out, tap = np.indices((axis["output"], axis["kernel"]))
        position = out * axis["stride"] + tap * axis["dilation"] - axis["padding"]
        inside = (position >= 0) & (position < axis["input"])
        return position[inside], out[inside], tap[inside]

    rows, columns, channels = geometry["rows"], geometry["columns"], geometry["out_channels"]
    group_size = geometry["in_channels"] // geometry["groups"]
    kernels = kernels.reshape(channels, group_size, rows["kernel"], columns["kernel"])
    in_row, out_row, tap_row = taps(rows)
    in_column, out_column, tap_column = taps(columns)
    out, member, r, c = np.indices((channels, group_size, len(in_row), len(in_column)), sparse=True)
    channel = out // (channels // geometry["groups"]) * group_size + member
    source, target, weight = np.broadcast_arrays(
        (channel * rows["input"] + in_row[r]) * columns["input"] + in_column[c],
        (out * rows["output"] + out_row[r]) * columns["output"] + out_column[c],
        kernels[out, member, tap_row[r], tap_column[c]],
    )
    return source.ravel(), target.ravel(), weight.ravel()


class Tables:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.spec: Spec = json.loads((folder / "network.json").read_text(encoding="utf-8"))
        if self.spec.get("format") != TABLE_FORMAT:
            raise InputError("sdk/network.json comes from another version of lifc; compile again")
        self.steps: int = self.spec["steps"]

    def table(self, name: str) -> Array:
        table: Array = np.load(self.folder / name, allow_pickle=False)
        return table

    def per_neuron(self, entry: str | float, size: int) -> Array:
        return self.table(entry) if isinstance(entry, str) else np.full(size, float(entry))

    def synapses(self, projection: Spec) -> tuple[Array, Array, Array]:
        """Returns the source, target and weight of each synapse whose weight is not zero."""
        weight = self.table(projection["weights"]).astype(np.int64)
        if "convolution" in projection:
            source, target, weight = convolution_synapses(projection["convolution"], weight)
        elif "columns" in projection:
            counts = np.diff(self.table(projection["row_starts"]))
            source = self.table(projection["columns"]).astype(np.int64)
            target = np.repeat(np.arange(len(counts)), counts)
        else:
            target, source = np.divmod(np.arange(len(weight)), projection["sources"])
        kept = weight != 0
        return source[kept], target[kept], weight[kept]

    def quantize(self, data: Array) -> Array:
        """Returns integer levels as [samples, 1 or steps, features]."""
        spec = self.spec["input"]
        size = spec["size"]
        if data.ndim >= 1 and data.size == len(data) * size:
            data = data.reshape(len(data), 1, size)
        elif data.ndim >= 2 and data.shape[1] == self.steps and data[0, 0].size == size:
            data = data.reshape(len(data), self.steps, size)
        else:
            raise InputError(
                f"the input has shape {list(data.shape)}; give [samples, {size}] "
                f"or [samples, {self.steps}, {size}]"
            )
        levels = data.astype(np.float32).astype(np.float64) * spec["levels_per_unit"]
        low, high = spec["min"], spec["max"]
        margin = 4 * (high - low)
        bounds = f"{low / spec['levels_per_unit']:.4g} to {high / spec['levels_per_unit']:.4g}"
        if not np.all((levels >= low - margin) & (levels <= high + margin)):
            raise InputError(
                f"the input spans {data.min()} to {data.max()}, far outside the compiled range of "
                f"{bounds}; scale it as in training"
            )
        if np.any((levels < low - 0.5) | (levels > high + 0.5)):
            print(f"warning: input is clipped to the range {bounds}", file=sys.stderr)
        clipped: Array = np.clip(np.rint(levels), low, high).astype(np.int32)
        return clipped

    def output_variables(self) -> set[tuple[int, str]]:
        output = self.spec["output"]
        variables = "sv" if output["decoder"] == "potential" or not output["spiking"] else "s"
        return {(part["population"], name) for part in output["parts"] for name in variables}

    def decode(self, record: Record) -> Array:
        output = self.spec["output"]
        decoder = output["decoder"]
        raster = np.zeros((self.steps, output["size"]))
        for part in output["parts"]:
            values = record[part["population"], "s"]
            if (part["population"], "v") in record:
                gain, offset, spike_gain = (
                    self.per_neuron(part[name], values.shape[1])
                    for name in ("gain", "offset", "spike_gain")
                )
                values = gain * record[part["population"], "v"] + offset + spike_gain * values
            raster[:, self.table(part["positions"])] = values
        result: Array = raster
        if decoder == "first-spike":
            first = (raster != 0).argmax(axis=0) + 1
            result = 1 / np.where(raster.any(axis=0), first, self.steps + 1)
        elif decoder != "none":
            # A cumulative sum adds in step order, as lifc does.
            result = raster.cumsum(axis=0)[-1] / (self.steps if decoder == "rate" else 1)
        return result.astype(np.float32)
