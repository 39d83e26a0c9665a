"""The maps that stand between neurons, and how neighbours fold into one.

A map takes a flat, row-major vector to another. Maps compare by identity; see `Values.shared`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Array = NDArray[Any]
_WIDE_AVERAGE = 1024
Shape = tuple[int, ...]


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
        return np.asarray(self.weight @ x)


@dataclass(frozen=True, eq=False)
class Sparse:
    """Its entries are in the order of rows and then columns, and none is repeated."""

    name: str
    shape: Shape
    rows: Array
    columns: Array
    weight: Array

    def __call__(self, x: Array) -> Array:
        return np.bincount(self.rows, self.weight * x[self.columns], self.shape[0])

    def picks(self) -> Array | None:
        """If it only moves values, returns each output's input, or -1 for a zero."""
        if (self.weight != 1).any() or (np.diff(self.rows) == 0).any():
            return None
        picks = np.full(self.shape[0], -1)
        picks[self.rows] = self.columns
        return picks

    def tensor(self) -> Any:
        places = torch.from_numpy(np.stack([self.rows, self.columns]))
        values = torch.tensor(self.weight, dtype=torch.float64)
        return torch.sparse_coo_tensor(places, values, self.shape, check_invariants=False)


def sparse(name: str, shape: Shape, rows: Array, columns: Array, weight: Any = 1.0) -> Sparse:
    """Takes entries in any order, and adds up repeated ones."""
    places, inverse = np.unique(rows * shape[1] + columns, return_inverse=True)
    sums = np.bincount(inverse, np.broadcast_to(weight, rows.shape))
    return Sparse(name, shape, places // shape[1], places % shape[1], sums)


def block_diagonal(name: str, block: Array, count: int) -> Sparse:
    rows, columns = np.nonzero(block)
    copies = np.arange(count)[:, None]
    return Sparse(
        name,
        (count * block.shape[0], count * block.shape[1]),
        (rows + copies * block.shape[0]).ravel(),
        (columns + copies * block.shape[1]).ravel(),
        np.tile(block[rows, columns], count),
    )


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


@dataclass(frozen=True, eq=False)
class Delays:
    """A causal convolution along time. The trace shows it as a map of the latest step alone."""

    name: str
    # [lags, outputs, inputs]
    weight: Array

    def __call__(self, x: Array) -> Array:
        """Takes an input that has always been so."""
        return np.asarray(self.weight.sum(axis=0) @ x)

    def by_lag(self) -> list[tuple[int, Sparse]]:
        return [
            (lag, block_diagonal(f"{self.name}.delay{lag}", weight, 1))
            for lag, weight in enumerate(self.weight)
            if weight.any()
        ]


@dataclass(frozen=True, eq=False)
class MaxPool:
    name: str
    kernel: Shape
    input_shape: Shape
    output_shape: Shape
    stride: Shape
    padding: Shape = (0, 0)
    dilation: Shape = (1, 1)


Map = Scale | Dense | Sparse | Convolution


def input_size(step: Map) -> int:
    if isinstance(step, Convolution):
        return math.prod(step.input_shape)
    if isinstance(step, Scale):
        return len(step.factors)
    return int(step.shape[1] if isinstance(step, Sparse) else step.weight.shape[1])


def per_channel(values: Array, channels: int) -> Array | None:
    """Returns each channel's value, if it has only one."""
    rows = values.reshape(channels, -1)
    return rows[:, 0] if np.allclose(rows, rows[:, :1], rtol=1e-9, atol=1e-12) else None


def _product(matrix: Sparse, weight: Array, transposed: bool = False) -> Array:
    """Applies the matrix along the first axis of `weight`."""
    flat = torch.tensor(weight.reshape(len(weight), -1), dtype=torch.float64)
    product = (matrix.tensor().t() if transposed else matrix.tensor()) @ flat
    return np.asarray(product.numpy().reshape(-1, *weight.shape[1:]))


def _fold_channels(picks: Array, inputs: int, conv: Convolution) -> Convolution | None:
    channels, *extents = conv.input_shape
    area = math.prod(extents)
    chosen = picks[::area, None] // area
    whole = np.where(chosen < 0, -1, chosen * area + np.arange(area))
    if conv.groups > 1 or inputs % area or not np.array_equal(picks, whole.ravel()):
        return None
    used = np.flatnonzero(chosen >= 0)
    moves = sparse(conv.name, (channels, inputs // area), used, chosen[used, 0])
    weight = _product(moves, conv.weight.swapaxes(0, 1), transposed=True).swapaxes(0, 1)
    return replace(conv, weight=weight, input_shape=(inputs // area, *extents))


def _fold_padding(picks: Array, inputs: int, conv: Convolution) -> Convolution | None:
    """Taps of zero make up for padding that is wider on one side."""
    image = picks.reshape(conv.input_shape)
    used = np.nonzero(image >= 0)
    inner = image[tuple(slice(axis.min(), axis.max() + 1) for axis in used)]
    is_padding = len(inner) == len(image) and np.array_equal(inner.ravel(), np.arange(inputs))
    if not is_padding or set(conv.dilation) != {1}:
        return None
    sides = np.array(
        [(at.min(), n - 1 - at.max()) for at, n in zip(used, image.shape, strict=True)]
    )
    widest = sides.max(axis=1, keepdims=True)
    weight = np.pad(conv.weight, [(0, 0), *(widest - sides)])
    padding = tuple(map(int, widest[1:, 0] + conv.padding))
    return replace(conv, weight=weight, input_shape=inner.shape, padding=padding)


def _fold_pair(first: Map, second: Map) -> Map | None:
    match first, second:
        case Scale(), Scale():
            return Scale(first.name, first.factors * second.factors)
        case Scale(), Dense():
            return Dense(second.name, second.weight * first.factors)
        case Dense(), Scale():
            return Dense(first.name, first.weight * second.factors[:, None])
        case Scale(), Sparse():
            return replace(second, weight=second.weight * first.factors[second.columns])
        case Sparse(), Scale():
            return replace(first, weight=first.weight * second.factors[first.rows])
        # The target decides whether a neuron can have all the sources of a wide average.
        case Sparse(), Dense() if first.shape[1] <= max(_WIDE_AVERAGE, 4 * first.shape[0]) or (
            first.picks() is not None
        ):
            return Dense(second.name, _product(first, second.weight.T, transposed=True).T)
        case Dense(), Sparse():
            return Dense(first.name, _product(second, first.weight))
        case Convolution(), Scale():
            if (factors := per_channel(second.factors, len(first.weight))) is not None:
                return replace(first, weight=(first.weight.T * factors).T)
        case Scale(), Convolution():
            if (factors := per_channel(first.factors, second.input_shape[0])) is not None:
                outputs = len(second.weight) // second.groups
                grid = np.repeat(factors.reshape(second.groups, -1), outputs, axis=0)
                return replace(second, weight=(second.weight.T * grid.T).T)
        case Sparse(), Convolution():
            if (picks := first.picks()) is not None:
                inputs = first.shape[1]
                return _fold_channels(picks, inputs, second) or _fold_padding(picks, inputs, second)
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
