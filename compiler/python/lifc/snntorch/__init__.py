"""Reads a live snnTorch module as a NIR graph that holds all its settings.

The module is run on a few samples while a tracer labels each value with the linear maps and the
neurons that made it. What all steps have in common is the graph, which is then checked against
that run.
"""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import torch

from .._arrays import as_array
from .._calls import warn
from ..errors import Error

try:
    import snntorch  # noqa: F401
except ImportError:
    raise Error(
        "the model is a PyTorch module, but snnTorch is not installed",
        "install snntorch, or export another library's model to NIR",
    ) from None

from ._calling import Recording, record
from ._graph import GraphBuilder
from ._guard import check
from ._layouts import Layout, layouts
from ._maps import Array, Dense, Select, Shape
from ._output import Output, choose_output
from ._recorder import CHECKED_SAMPLES
from ._signals import Misfit
from ._steps import check_steps

__all__ = ["to_nir"]

# snnTorch's own exporter takes this step too.
_USUAL_DT = 1e-4
# How many samples the module is run on.
_EXAMPLE_SAMPLES = 8

_Reading = tuple[Layout, Recording, Output, GraphBuilder]


def _unwrapped(module: Any) -> Any:
    if isinstance(module, torch.jit.ScriptModule):
        raise Error("the model is TorchScript", "give the module that it was made from")
    if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return _unwrapped(module.module)
    return _unwrapped(module._orig_mod) if hasattr(module, "_orig_mod") else module


def _checked_example(samples: Array, scale: float) -> Array:
    if samples.ndim < 2 or samples.size == 0:
        raise Error(f"the data has the shape {samples.shape}", "give [samples, features...]")
    samples = (samples[:_EXAMPLE_SAMPLES] * scale).astype(np.float32)
    if not np.isfinite(samples).all():
        raise Error("the data holds a NaN or an infinite value", "remove those samples")
    return samples


def _checked_shape(shape: Any) -> Shape | None:
    if shape is None:
        return None
    extents = tuple(shape) if np.iterable(shape) else (shape,)
    if not extents or not all(
        isinstance(extent, Integral) and int(extent) > 0 for extent in extents
    ):
        raise Error(f"input_shape is {shape!r}", "give positive whole numbers, such as (1, 28, 28)")
    return tuple(map(int, extents))


def _repeats_weights(recording: Recording) -> bool:
    """Whether a Linear fills only part of a layer, as it does if time is taken for a feature."""
    return any(
        isinstance(first, Dense) and isinstance(second, Select)
        for layer in recording.layers
        for term in layer.drives[-1].terms
        for first, second in zip(term.chain, term.chain[1:], strict=False)
    )


def _refuse_time_first(shape: Shape, layout: Layout, recording: Recording) -> None:
    """Given such data, a module still runs, and takes the samples for rows of one input."""
    has_rows = not layout.is_sequence and len(layout.input_shape) > 1
    if has_rows and shape[0] == recording.steps and _repeats_weights(recording):
        raise Error(
            f"the data has the shape {list(shape)}, whose first axis seems to be the module's "
            f"{recording.steps} steps",
            "put samples first, as with x.swapaxes(0, 1); or, if each Linear is meant to act on "
            f"every row of a sample, give input_shape={layout.input_shape}",
        )


def _read(
    module: Any, ways: list[Layout], steps: int | None, key: int | str | None, dt: float
) -> _Reading:
    misfits: list[Misfit] = []
    doubtful: _Reading | None = None
    for layout in ways:
        # Other batch sizes are only for a module that has failed with the first.
        has_run = doubtful or any(misfit.progress > 2 for misfit in misfits)
        if has_run and len(layout.data) != len(ways[0].data):
            break
        try:
            recording = record(module, layout, steps)
            check_steps(recording, layout)
            if doubtful and _repeats_weights(recording):
                continue
            output = choose_output(recording, len(layout.data), key)
            reading = (
                layout,
                recording,
                output,
                GraphBuilder(recording, layout.input_shape, output, dt),
            )
        except Misfit as misfit:
            misfits.append(misfit)
            continue
        if not _repeats_weights(recording):
            return reading
        doubtful = reading
    if doubtful:
        return doubtful
    best = max(misfits, key=lambda misfit: misfit.progress)
    raise Error(best.message, best.help) from best.__cause__


def to_nir(
    module: Any,
    example: Any = None,
    steps: int | None = None,
    *,
    input_shape: int | Sequence[int] | None = None,
    output_index: int | str | None = None,
    dt: float = _USUAL_DT,
    input_scale: float = 1.0,
) -> Any:
    """Returns a `nir.NIRGraph` that computes what the module does in eval mode, or raises `Error`.

    `example` is samples, as `[samples, features...]` or `[samples, steps, features...]`.
    `input_shape` is that of one step's input. `output_index` chooses among what the module returns.
    `dt` is the length of a step, on which no result depends. The module is left unchanged.
    """
    if steps is not None and not (isinstance(steps, Integral) and 0 < steps <= 10**6):
        raise Error(f"the number of steps is {steps!r}", "give a whole number from 1 to 1000000")
    if not 0 < dt < np.inf:
        raise Error(f"`dt` cannot be {dt!r}", "give a positive number, or leave it out")
    steps = None if steps is None else int(steps)
    module = _unwrapped(module)
    data = None if example is None else as_array(example, "the data")
    few = None if data is None else _checked_example(data, input_scale)
    ways = list(layouts(module, few, steps, _checked_shape(input_shape)))
    layout, recording, output, builder = _read(module, ways, steps, output_index, dt)
    if data is not None and input_shape is None:
        _refuse_time_first(data.shape, layout, recording)

    warnings = list(dict.fromkeys(recording.warnings))
    if forgetful := [f"'{layer.name}'" for layer in recording.layers if layer.forgets]:
        warnings.append(
            f"forward() clears the state of {', '.join(forgetful)} in every step, so nothing is "
            "remembered from one step to the next; lifc does the same"
        )
    has_own_steps = recording.repeats_input or recording.steps != layout.data.shape[1]
    if steps is None and (has_own_steps or layout.is_sequence or layout.is_own_length):
        steps = recording.steps
    elif has_own_steps and steps != recording.steps:
        warnings.append(f"the module takes {recording.steps} steps, and lifc will take {steps}")

    graph = builder.graph(steps)
    taken = np.arange(recording.steps) % layout.data.shape[1]
    x = layout.data[:CHECKED_SAMPLES, taken].reshape(-1, recording.steps, layout.data[0, 0].size)
    check(graph, builder.spiking, x, output.expected[:CHECKED_SAMPLES])
    warn(warnings)
    return graph
