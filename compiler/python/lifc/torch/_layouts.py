"""Lists the ways in which a module might expect its input, the most likely first."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._lengths import BATCH, STEPS, literals, numbers_named
from ._libraries import likely_time_axis
from ._maps import Array, Shape

# So many steps show all of a module's structure. It is prime, so that a mean stands out.
SHORT = 7
_SAMPLES = 3


@dataclass(frozen=True)
class Layout:
    # Without time, the module gets one step's input in a call, and may loop over it itself.
    time_axis: int | None
    # [samples, steps, features...]
    data: Array
    # Whether the data is the user's own sequence, rather than repeated or made up.
    is_sequence: bool
    # Whether time and the batch share the first axis.
    is_folded: bool = False
    # The module's own number of steps, which this run replaces by `SHORT`.
    shortens: int | None = None
    # Whether its length is one that the module names.
    is_own_length: bool = False

    @property
    def input_shape(self) -> Shape:
        return self.data.shape[2:]

    @property
    def is_far_fetched(self) -> bool:
        """A module may run with it by chance, so that its errors say little."""
        return self.time_axis == -1 and not (self.is_sequence and self.data[0, 0].size > 1)

    def arranged(self, values: Array) -> Array:
        """Takes values that are laid out as the data is."""
        moved = np.moveaxis(values, 1, self.time_axis or 0)
        return moved.reshape(-1, *moved.shape[2:]) if self.is_folded else moved

    def lasting(self, steps: int) -> Layout:
        """Repeats the data, or takes its most active stretch."""
        length = self.data.shape[1]
        first = 0
        if length > steps and self.is_sequence:
            activity = np.abs(self.data[0]).reshape(length, -1).sum(axis=1)
            first = int(np.convolve(activity, np.ones(steps), "valid").argmax())
        if not self.is_sequence:
            shape = (len(self.data), steps, *self.input_shape)
            return replace(self, data=np.broadcast_to(self.data[:, :1], shape))
        return replace(self, data=self.data[:, (first + np.arange(steps)) % length])

    def __str__(self) -> str:
        axes = [f"{len(self.data)} samples", *map(str, self.input_shape)]
        if self.time_axis is not None:
            axes.insert(self.time_axis if self.time_axis >= 0 else len(axes), "steps")
        return f"[{', '.join(axes)}]"


def _weighted(module: Any) -> list[Any]:
    kinds = (torch.nn.Linear, torch.nn.Conv1d, torch.nn.Conv2d)
    return [part for part in module.modules() if isinstance(part, kinds)]


def _shapes(module: Any, given: Shape) -> Iterator[Shape]:
    """Yields the given shape of a step's input, and then others that hold the same values."""
    size = math.prod(given)
    shapes = [given, (size,)]
    for conv in _weighted(module)[:1]:
        channels = getattr(conv, "in_channels", 0)
        if channels == 1:
            shapes.append((1, *given))
        if channels and len(given) == 1:
            side = math.isqrt(size // channels)
            is_image = isinstance(conv, torch.nn.Conv2d)
            shapes.append((channels, side, side) if is_image else (channels, size // channels))
    yield from (shape for shape in dict.fromkeys(shapes) if shape and math.prod(shape) == size)


def _readings(
    module: Any, example: Array | None, steps: int | None, input_shape: Shape | None
) -> list[tuple[Array, Shape, bool]]:
    """Returns what the data might be: (samples, a step's shape, whether they are sequences)."""
    if example is None:
        if input_shape is None:
            first = next(iter(_weighted(module)), None)
            if not isinstance(first, torch.nn.Linear):
                raise Error(
                    f"the layers of {type(module).__name__} do not tell the shape of its input",
                    "give calibrate= an array of samples, or input_shape= such as (1, 28, 28)",
                )
            input_shape = (first.in_features,)
        example = np.random.default_rng(0).random((8, *input_shape), np.float32)
    shape = example.shape[1:]
    readings = [(example, shape, False)]
    if shape and (shape[0] > 1 or steps == 1):
        is_likely = len(shape) > 1 and steps in (None, shape[0])
        readings.insert(0 if is_likely else 1, (example, shape[1:], True))
    if input_shape is None:
        return [(x, s, sequence) for x, own, sequence in readings for s in _shapes(module, own)]
    fitting = [
        (x, input_shape, sequence)
        for x, own, sequence in readings
        if math.prod(own) == math.prod(input_shape)
    ]
    if not fitting:
        raise Error(
            f"samples of the shape {shape} do not fit input_shape={input_shape}",
            "give the shape of one step's input, without the sample and time axes",
        )
    return fitting


def _at_lengths(
    layout: Layout, named: list[int], others: list[int], short: bool
) -> Iterator[Layout]:
    """Yields the runs of a few steps, or else those of the module's full length."""
    few = layout.lasting(SHORT)
    length = layout.data.shape[1]
    if layout.is_sequence:
        if short:
            yield replace(few, shortens=length if length in named else None)
        elif length != SHORT:
            yield layout
    elif short:
        changed = [replace(few, shortens=n) for n in named if not 3 < n <= SHORT]
        # A loop of the module's own must be shortened before it runs.
        yield from [*changed, few] if layout.time_axis is None else [few, *changed]
    elif layout.time_axis is not None:
        yield from (replace(layout.lasting(n), is_own_length=True) for n in dict.fromkeys(others))


def layouts(
    module: Any,
    example: Array | None,
    steps: int | None,
    input_shape: Shape | None,
    time_axis: int | None,
) -> Iterator[tuple[Layout, Layout]]:
    """Yields each way as it is to be traced, and with all its data."""
    readings = _readings(module, example, steps, input_shape)
    named = numbers_named(module, STEPS)
    others = [*([steps] if steps else []), *named, *literals(module)]
    axes = [(None, False), (0, False), (1, False), (1, True), (0, True), (-1, False)]
    axes.sort(key=lambda way: way[0] not in (None, likely_time_axis(module)))
    axes = [way for way in axes if time_axis in (None, way[0])]
    for batch in dict.fromkeys([_SAMPLES, *numbers_named(module, BATCH)]):
        for short in (True, False):
            for samples, shape, is_sequence in readings:
                x = samples[np.arange(batch) % len(samples)].reshape(batch, -1, *shape)
                for axis, is_folded in axes:
                    whole = Layout(axis, x, is_sequence, is_folded)
                    yield from ((way, whole) for way in _at_lengths(whole, named, others, short))
