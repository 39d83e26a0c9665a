"""Reads a live PyTorch module as a graph that holds all its settings.

A copy of the module runs for a few steps while a tracer notes what it computes. The step that it
repeats is written as equations, which are fitted to lifc's neurons. The result is then checked
against the module: in every layer on the traced steps, and in its output on all of them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import torch

from .._arrays import as_array
from .._calls import warn
from ..errors import Error
from ._calling import results_of, trace
from ._graph import Graph
from ._guard import agreeing_outputs, compare_layers, misreading
from ._layouts import SHORT, Layout, layouts
from ._maps import Array, Shape
from ._network import Network
from ._values import CERTAIN, Misfit

# snnTorch's own exporter takes this step too.
USUAL_DT = 1e-4
_EXAMPLE_SAMPLES = 8
# A module is traced at its full length only if its values fit this many bytes.
_MOST_TRACED_BYTES = 2**29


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


@dataclass
class _Reader:
    module: Any
    # As the user gave them.
    steps: int | None
    key: int | str | None
    dt: float

    def network(self, layout: Layout) -> Network:
        run = trace(self.module, layout, self.steps, self.key)
        loops = layout.time_axis is None and len(run.results) == 1
        if loops and layout.is_sequence and layout.data.shape[1] > 1:
            raise Misfit("the module repeats its input itself", "give samples without a time axis")
        network = Network(run, self.key)
        takes_steps = layout.time_axis is not None or loops
        if takes_steps:
            network.require_memory()
        if (
            layout.shortens
            and not layout.is_sequence
            and not (takes_steps and network.steps == SHORT)
        ):
            raise Misfit(f"{layout.shortens} is not the module's number of steps", "give steps=", 0)
        return network

    def graph(self, network: Network, steps: int | None) -> Graph:
        graph = Graph(network, network.run.data.shape[2:], steps, self.dt)
        compare_layers(graph, network, graph)
        return graph

    def search(self, ways: Any) -> tuple[Network, Layout, Layout]:
        misfits: list[Misfit] = []
        doubtful = sliced = None
        batch = None
        for layout, whole in ways:
            if sliced and layout.data.shape != sliced[1].data.shape:
                break
            # Other batch sizes are only for a module that has failed with the first.
            batch = batch or len(layout.data)
            if len(layout.data) != batch and (doubtful or any(m.progress > 1 for m in misfits)):
                break
            if doubtful and layout.is_sequence == doubtful[1].is_sequence:
                continue
            try:
                network = self.network(layout)
            except Misfit as misfit:
                misfit.progress *= not layout.is_far_fetched
                misfits.append(misfit)
                if misfit.progress == CERTAIN:
                    break
                continue
            if network.run.tracer.repeats_weights:
                doubtful = doubtful or (network, layout, whole)
            elif network.run.slices_features:
                sliced = network, layout, whole
            else:
                return network, layout, whole
        if found := sliced or doubtful:
            return found
        best = max(misfits, key=lambda misfit: misfit.progress)
        raise Error(best.message, best.help) from best.__cause__

    def confirm(self, network: Network, graph: Graph, whole: Layout, own: int) -> Network:
        """Returns a network whose output is the module's over all its `own` steps."""
        calls = own if len(network.run.results) > 1 else 1
        results = results_of(self.module, whole, self.steps, calls)
        x = whole.data[:, np.arange(own) % whole.data.shape[1]]
        size = sum(value.numbers.nbytes for value in network.run.tracer.values.all)
        can_trace = size * own <= _MOST_TRACED_BYTES * network.steps
        while True:
            expected = network.output.returned.decoded(results, len(x))
            agreeing = agreeing_outputs(graph, x, expected)
            is_shortened = network.steps < own and can_trace
            # An output that never changes would hide what a change of length has done.
            says_little = (
                is_shortened
                and len(network.run.results) == 1
                and not np.ptp(expected, axis=0).any()
            )
            if 2 * agreeing.sum() > len(x) and not says_little:
                return network
            if not is_shortened:
                break
            network = self.network(whole)
            graph = self.graph(network, own)
            can_trace = False

        # A spike at a near tie changes all that follows, so the layers must show one.
        sample = len(x) - 1 - int(agreeing[::-1].argmin())
        other = replace(whole, data=np.roll(whole.data, -sample, axis=0))
        if network.steps < own:
            other = replace(other.lasting(network.run.data.shape[1]), shortens=own)
        second = self.network(other)
        names = Graph(second, other.input_shape, own, self.dt)
        if compare_layers(graph, second, names) and second.steps >= own:
            raise misreading(f"its outputs differ on {(~agreeing).sum()} of {len(x)} samples")
        return network


def _own_steps(network: Network, layout: Layout, whole: Layout) -> int | None:
    """Returns the number of steps that the module or the data sets."""
    if layout.shortens and network.steps == SHORT:
        return layout.shortens
    if network.steps != len(network.run.inputs) or layout.is_own_length:
        return network.steps
    return int(whole.data.shape[1]) if layout.is_sequence else None


def read(
    module: Any,
    example: Any = None,
    steps: int | None = None,
    *,
    input_shape: int | Sequence[int] | None = None,
    output_index: int | str | None = None,
    time_axis: int | None = None,
    dt: float = USUAL_DT,
    input_scale: float = 1.0,
) -> Graph:
    """Returns a graph that computes what the module does in eval mode, or raises `Error`."""
    if steps is not None and not (isinstance(steps, Integral) and 0 < steps <= 10**6):
        raise Error(f"the number of steps is {steps!r}", "give a whole number from 1 to 1000000")
    if not 0 < dt < np.inf:
        raise Error(f"`dt` cannot be {dt!r}", "give a positive number, or leave it out")
    if time_axis not in (None, 0, 1, -1):
        raise Error(f"`time_axis` cannot be {time_axis!r}", "give 0, 1 or -1, or leave it out")
    steps = None if steps is None else int(steps)
    reader = _Reader(_unwrapped(module), steps, output_index, dt)
    data = None if example is None else as_array(example, "the data")
    few = None if data is None else _checked_example(data, input_scale)
    ways = layouts(reader.module, few, steps, _checked_shape(input_shape), time_axis)
    network, layout, whole = reader.search(ways)
    own = _own_steps(network, layout, whole)

    has_rows = network.run.tracer.repeats_weights and len(layout.input_shape) > 1
    if data is not None and input_shape is None and has_rows and len(data) == (own or steps):
        # Given such data, a module still runs, and takes the samples for rows of one input.
        raise Error(
            f"the data has the shape {list(data.shape)}, whose first axis seems to be the module's "
            f"{len(data)} steps",
            "put samples first, as with x.swapaxes(0, 1); or, if each Linear is meant to act on "
            f"every row of a sample, give input_shape={layout.input_shape}",
        )

    length = own or steps or network.steps
    graph = reader.graph(network, length)
    confirmed = reader.confirm(
        network, graph, whole if whole.is_sequence else whole.lasting(length), length
    )
    if confirmed is not network or (steps or own) != length:
        graph = Graph(confirmed, layout.input_shape, steps or own, dt)
    warnings = list(confirmed.warnings)
    if not confirmed.equations.states:
        warnings.append(
            "the module remembers nothing from one step to the next, as when forward() clears the "
            "state in every call; lifc does the same"
        )
    if steps and own and steps != own and not layout.is_sequence:
        warnings.append(f"the module takes {own} steps, and lifc will take {steps}")
    warn(warnings)
    return graph
