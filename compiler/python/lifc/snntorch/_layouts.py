"""Lists the ways in which a module might expect its input, the most likely first."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._maps import Array, Shape

_USUAL_STEPS = 8
# A module that takes one step at a time shows all of its structure well within this many.
_MOST_STEPS = 64
_LARGEST_HINT = 2048


@dataclass(frozen=True)
class Layout:
    # Without time, the module gets one step's input in a call, and may loop over it itself.
    time_axis: int | None
    # [samples, steps, features...]
    data: Array
    # Whether the data is the user's own sequence, rather than repeated or made up.
    is_sequence: bool
    # Whether the number of steps is one that the module names.
    is_own_length: bool = False

    @property
    def input_shape(self) -> Shape:
        return self.data.shape[2:]

    def __str__(self) -> str:
        axes = [f"{len(self.data)} samples", *map(str, self.input_shape)]
        if self.time_axis is not None:
            axes.insert(self.time_axis, f"{self.data.shape[1]} steps")
        return f"[{', '.join(axes)}]"


def _numbers_named(module: Any, pattern: str) -> list[int]:
    """Returns the integers with such a name that the module holds or its `forward` sees."""
    found: dict[int, None] = {}
    for part in module.modules():
        names = list(vars(part).items())
        forward = inspect.unwrap(type(part).forward)
        if inspect.isfunction(forward) and not forward.__module__.startswith(("torch", "snntorch")):
            names += inspect.getclosurevars(forward).nonlocals.items()
            names += forward.__globals__.items()
        for name, value in names:
            if (
                type(value) is int
                and 1 < value <= _LARGEST_HINT
                and re.search(pattern, name, re.IGNORECASE)
            ):
                found[value] = None
    return list(found)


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
        readings.append((example, shape[1:], True))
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


def layouts(
    module: Any, example: Array | None, steps: int | None, input_shape: Shape | None
) -> Iterator[Layout]:
    readings = _readings(module, example, steps, input_shape)
    own_steps = _numbers_named(module, r"step|^n?_?t$|time|seq")
    code = getattr(inspect.unwrap(type(module).forward), "__code__", None)
    literals = [n for n in getattr(code, "co_consts", ()) if type(n) is int]
    own_steps += [n for n in literals if _USUAL_STEPS < n <= _LARGEST_HINT]
    lengths = [steps or _USUAL_STEPS, *own_steps]
    # A batch size that nothing else has shows which axis is the batch.
    taken = {*lengths, *readings[0][0].shape[1:]}
    free = next(size for size in range(5, 1000, 2) if size not in taken)
    for batch in dict.fromkeys([free, *_numbers_named(module, r"batch|^bs$")]):
        for samples, shape, is_sequence in readings:
            x = samples[np.arange(batch) % len(samples)].reshape(batch, -1, *shape)
            if is_sequence:
                yield from (Layout(axis, x, True) for axis in (None, 0, 1))
                continue
            length = min(max(lengths[0], _USUAL_STEPS), _MOST_STEPS)
            yield Layout(None, np.broadcast_to(x, (batch, length, *shape)), False)
            for length in dict.fromkeys(lengths):
                repeated = np.broadcast_to(x, (batch, length, *shape))
                yield from (Layout(axis, repeated, False, length in own_steps) for axis in (0, 1))
