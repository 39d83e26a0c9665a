"""Expands a projection's stored weights into its synapses."""

from __future__ import annotations

import numpy as np
from coding import Array
from tables import Spec, Tables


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


def synapses_of(tables: Tables, projection: Spec) -> tuple[Array, Array, Array]:
    """Returns the source, target and weight of each synapse whose weight is not zero."""
    weight = tables.table(projection["weights"]).astype(np.int64)
    if "convolution" in projection:
        source, target, weight = convolution_synapses(projection["convolution"], weight)
    elif "columns" in projection:
        counts = np.diff(tables.table(projection["row_starts"]))
        source = tables.table(projection["columns"]).astype(np.int64)
        target = np.repeat(np.arange(len(counts)), counts)
    else:
        target, source = np.divmod(np.arange(len(weight)), projection["sources"])
    kept = weight != 0
    return source[kept], target[kept], weight[kept]
