"""The linear maps that stand between neurons, and how neighbours fold into one.

A map takes a flat, row-major vector to another. Maps compare by identity; see `Interner`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import Error

Array = NDArray[Any]
Shape = tuple[int, ...]

MOST_MATRIX_VALUES = 2**26


def check_matrix_size(name: str, rows: int, columns: int) -> None:
    if rows * columns > MOST_MATRIX_VALUES:
        raise Error(
            f"'{name}' would take a {rows} x {columns} matrix, above {MOST_MATRIX_VALUES} values",
            "express it with Conv2d or AvgPool2d and their own padding, or apply it to the data",
        )


@dataclass(frozen=True, eq=False)
class Scale:
    name: str
    factors: Array

    def __call__(self, x: Array) -> Array:
        return np.asarray(x * self.factors)


@dataclass(frozen=True, eq=False)
class Dense:
    name: str
    weight: Array

    def __call__(self, x: Array) -> Array:
        return np.asarray(self.weight @ x.astype(self.weight.dtype), np.float64)


@dataclass(frozen=True, eq=False)
class Select:
    """Output i is input `picks[i]`, or 0 where that is negative."""

    name: str
    picks: Array
    inputs: int

    def __call__(self, x: Array) -> Array:
        return np.where(self.picks >= 0, x[self.picks], 0)

    def then(self, weight: Array) -> Array:
        """Returns the weight that does the selection too. Its second axis is the input's."""
        folded = np.zeros((len(weight), self.inputs, *weight.shape[2:]))
        used = self.picks >= 0
        np.add.at(folded.swapaxes(0, 1), self.picks[used], weight.swapaxes(0, 1)[used])
        return folded

    def matrix(self) -> Array:
        check_matrix_size(self.name, len(self.picks), self.inputs)
        return np.asarray(self.picks[:, None] == np.arange(self.inputs), np.float32)

    def of_channels(self, area: int) -> Select | None:
        """Returns the selection of channels, if it moves only whole ones."""
        picks = self.picks.reshape(-1, area)
        channels = picks[:, :1] // area
        whole = np.where(channels < 0, -1, channels * area + np.arange(area))
        if self.inputs % area or not np.array_equal(picks, whole):
            return None
        return Select(self.name, channels[:, 0], self.inputs // area)


@dataclass(frozen=True, eq=False)
class Convolution:
    name: str
    weight: Array
    input_shape: Shape
    output_shape: Shape
    stride: Shape
    padding: Shape
    dilation: Shape
    groups: int

    def __call__(self, x: Array) -> Array:
        convolve = torch.conv1d if len(self.stride) == 1 else torch.conv2d
        image = torch.tensor(x.reshape(1, *self.input_shape), dtype=torch.float64)
        weight = torch.tensor(self.weight, dtype=torch.float64)
        result = convolve(
            image, weight, None, self.stride, self.padding, self.dilation, self.groups
        )
        return np.asarray(result.numpy().ravel())


Map = Scale | Dense | Select | Convolution


class Interner:
    """Gives equal maps one identity, and the first one's name, so that steps can be compared."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], list[tuple[Array, Map]]] = {}

    def __call__(self, new: Map) -> Map:
        _, values, *geometry = (getattr(new, field.name) for field in fields(new))
        if not np.isfinite(values).all():
            raise Error(f"'{new.name}' holds a NaN or an infinite value", "train the model again")
        key = (type(new), values.shape, *values.flat[:1], *geometry)
        similar = self._known.setdefault(key, [])
        for known_values, known in similar:
            if np.array_equal(values, known_values):
                return known
        similar.append((values, new))
        return new


def per_channel(values: Array, channels: int) -> Array | None:
    """Returns each channel's value, if it has only one."""
    rows = values.reshape(channels, -1)
    return rows[:, 0] if np.allclose(rows, rows[:, :1], rtol=1e-9, atol=1e-12) else None


def _fold_into_convolution(first: Map, conv: Convolution) -> Map | None:
    channels, *extents = conv.input_shape
    if isinstance(first, Scale) and (factors := per_channel(first.factors, channels)) is not None:
        grid = np.repeat(factors.reshape(conv.groups, -1), len(conv.weight) // conv.groups, axis=0)
        return replace(conv, weight=conv.weight * grid.reshape(grid.shape + (1,) * len(extents)))
    if isinstance(first, Select) and conv.groups == 1:
        select = first.of_channels(math.prod(extents))
        if select is not None:
            shape = (select.inputs, *extents)
            return replace(conv, weight=select.then(conv.weight), input_shape=shape)
    return None


def _fold_pair(first: Map, second: Map) -> Map | None:
    match first, second:
        case Scale(), Scale():
            return Scale(first.name, first.factors * second.factors)
        case Scale(), Dense():
            return Dense(second.name, second.weight * first.factors)
        case Dense(), Scale():
            return Dense(first.name, first.weight * second.factors[:, None])
        case Select(), Dense():
            return Dense(second.name, first.then(second.weight))
        case Dense(), Select():
            rows = first.weight[second.picks] * (second.picks >= 0)[:, None]
            return Dense(first.name, rows)
        case Select(), Select():
            picks = np.where(second.picks >= 0, first.picks[second.picks], -1)
            return Select(first.name, picks, first.inputs)
        case Convolution(), Scale():
            factors = per_channel(second.factors, len(first.weight))
            if factors is not None:
                return replace(first, weight=(first.weight.T * factors).T)
        case _, Convolution():
            return _fold_into_convolution(first, second)
    return None


def fold(chain: tuple[Map, ...]) -> list[Map]:
    """Returns an equal chain in which scales and selections have joined the weights beside them."""
    folded: list[Map] = []
    for step in chain:
        while folded and (both := _fold_pair(folded[-1], step)) is not None:
            folded.pop()
            step = both
        folded.append(step)
    return folded
