"""Reads the tables in sdk/, and turns samples into levels and records into outputs."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from coding import InputError, as_samples, decoded, reads_potentials, to_levels
from numpy.typing import NDArray

Array = NDArray[Any]
Spec = dict[str, Any]
# One sample, by population and variable ("s" for messages, or "v"): [steps, neurons].
Record = dict[tuple[int, str], Array]

TABLE_FORMAT = 1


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

    def quantize(self, data: Array, allow_loss: bool) -> Array:
        """Returns integer levels as [samples, 1 or steps, features]."""
        spec = self.spec["input"]
        scale = self.per_neuron(spec["levels_per_unit"], spec["size"])
        samples = as_samples(data, self.steps, spec["size"])
        return to_levels(samples, scale, spec["min"], spec["max"], allow_loss)

    def output_variables(self) -> set[tuple[int, str]]:
        output = self.spec["output"]
        variables = "sv" if reads_potentials(output) else "s"
        return {(part["population"], name) for part in output["parts"] for name in variables}

    def decode(self, record: Record) -> Array:
        output = self.spec["output"]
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
        return decoded(raster, output)
