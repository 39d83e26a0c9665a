"""The operators that join several neurons: weights, pooling and reductions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._maps import Array, Convolution, Delays, Dense, Map, MaxPool, Shape, block_diagonal
from ._tracer import Tracer, numbers_of
from ._values import CERTAIN, CONSTANT, PLACE_BITS, Misfit, Value

aten = torch.ops.aten

MOST_MATRIX_VALUES = 2**26


def _pair(values: Any, axes: int = 2) -> Shape:
    return tuple(int(value) for value in np.broadcast_to(values, axes))


def _apply(
    tracer: Tracer,
    x: Any,
    result: Any,
    rows: int,
    map_for: Callable[[int], Map | MaxPool | Delays],
    joins: bool = True,
    has_weights: bool = False,
) -> Any:
    """`map_for(count)` gives the map of so many rows."""
    values = tracer.values

    def make(labels: Array, numbers: Array, results: Array) -> Value:
        shared = values.shared(map_for(len(labels)))
        op = "pool" if isinstance(shared, MaxPool) else "map"
        return values.make(op, (values.gathered(labels, numbers),), shared, results, has_weights)

    return tracer.rowwise(x, result, rows, make, joins)


def multiply(tracer: Tracer, x: Any, matrix: Any) -> Any:
    if tracer.is_traced(matrix):
        if tracer.is_traced(x):
            return NotImplemented
        return multiply(tracer, matrix.t(), x.t()).t()
    matrix = matrix.to_dense()
    weight = numbers_of(matrix).T
    if len(weight) == len(matrix) and np.count_nonzero(weight) == np.count_nonzero(
        weight.diagonal()
    ):
        with tracer:
            return x * matrix.diagonal()
    name = tracer.values.place.name_for("linear")

    def map_for(count: int) -> Map:
        tracer.repeats_weights |= count > 1
        return Dense(name, weight) if count == 1 else block_diagonal(name, weight, count)

    return _apply(tracer, x, x @ matrix, len(x), map_for, has_weights=True)


def probed(tracer: Tracer, operator: Callable[[Any], Any], x: Any, axes: int) -> Any:
    """Finds the matrix of any linear operator that acts on the last `axes` axes."""
    result, shape = operator(x), x.shape[-axes:]
    size, rows = math.prod(shape), math.prod(x.shape[:-axes])
    name = tracer.values.place.name_for("resample")
    if size * max(size, result.numel() // rows) > MOST_MATRIX_VALUES:
        error = Error(
            f"'{name}' would take a matrix of more than {MOST_MATRIX_VALUES} values",
            "express it with Conv2d or AvgPool2d and their own padding, or apply it to the data",
        )
        return tracer.give_up(result, x, error)
    units = torch.eye(size).to(x).reshape(size, *[1] * (x.ndim - axes - 1), *shape)
    block = numbers_of(operator(units)).reshape(size, -1).T
    return _apply(tracer, x, result, rows, lambda count: block_diagonal(name, block, count))


def _runs_along_time(tracer: Tracer, x: Any) -> bool:
    """Whether each place of the last axis holds a step of its own, or a constant."""
    owners = tracer.labels(x)[0].max(axis=0) >> PLACE_BITS
    traced = owners[owners >= 0]
    return len(traced) > 2 and len(np.unique(traced)) == len(traced)


def _delay(tracer: Tracer, x: Any, weight: Any, settings: Any) -> Any:
    stride, padding, dilation, _, _, groups = settings
    result = aten.convolution(x, weight, None, *settings)
    values, place = tracer.values, tracer.values.place
    error = Misfit(
        f"{place} convolves along time, but is not causal with a stride of 1",
        "pad only the past, with zeros, as F.pad(x, (kernel - 1, 0)) does; pad the data itself for "
        "steps after its end",
        progress=CERTAIN,
    )
    if stride[0] != 1:
        return tracer.give_up(result, x, error)
    reach = (weight.shape[2] - 1) * dilation[0]
    kernels = np.zeros((reach + 1, len(weight), x.shape[1]))
    for k, taps in enumerate(weight.unbind(2)):
        kernels[reach - k * dilation[0]] = numbers_of(torch.block_diag(*taps.chunk(groups)))
    delays = Delays(place.name_for("conv"), kernels)
    with tracer:
        padded = torch.constant_pad_nd(x, (padding[0], padding[0]))
        latest = padded[..., reach:].transpose(1, 2).reshape(-1, x.shape[1])
    rows = result.transpose(1, 2).reshape(len(latest), -1).contiguous()
    _apply(tracer, latest, rows, len(rows), lambda _: delays, joins=False, has_weights=True)

    labels = tracer.labels(rows).reshape(len(x), -1, len(weight)).swapaxes(1, 2).copy()
    is_traced = (tracer.labels(padded)[0] != CONSTANT).any(axis=0)
    has_begun = np.maximum.accumulate(is_traced)
    is_wrong = (has_begun & ~is_traced)[reach:]
    if has_begun[:reach].any() or numbers_of(padded[0])[:, ~has_begun].any():
        is_wrong[:] = True
    if is_wrong.any():
        labels[0][:, is_wrong] = values.fault(error, [])
    return tracer.assign(result, labels)


def convolve(tracer: Tracer, x: Any, weight: Any, bias: Any, *settings: Any) -> Any:
    stride, padding, dilation, transposed, _, groups = settings
    axes = x.ndim - 2
    if tracer.is_traced(weight) or axes > 2:
        return NotImplemented
    if transposed:
        result = probed(tracer, lambda y: aten.convolution(y, weight, None, *settings), x, axes + 1)
    elif axes == 1 and _runs_along_time(tracer, x):
        result = _delay(tracer, x, weight, settings)
    else:
        result = aten.convolution(x, weight, None, *settings)
        conv = Convolution(
            tracer.values.place.name_for("conv"),
            numbers_of(weight),
            tuple(x.shape[1:]),
            tuple(result.shape[1:]),
            _pair(stride, axes),
            _pair(padding, axes),
            _pair(dilation, axes),
            groups,
        )
        _apply(tracer, x, result, len(x), lambda _: conv, joins=False, has_weights=True)
    with tracer:
        return result if bias is None else result + bias.view(-1, *[1] * axes)


def average(
    tracer: Tracer,
    x: Any,
    kernel: Any,
    stride: Any = (),
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor: int | None = None,
) -> Any:
    def operator(y: Any) -> Any:
        return aten.avg_pool2d(y, kernel, stride, padding, ceil_mode, count_include_pad, divisor)

    size, sides = _pair(kernel), _pair(padding)
    if ceil_mode or (any(sides) and not count_include_pad):
        return probed(tracer, operator, x, 2)
    result = operator(x)

    def map_for(count: int) -> Map:
        weight = np.full((count, 1, *size), 1 / (divisor or math.prod(size)))
        shapes = (count, *x.shape[-2:]), (count, *result.shape[-2:])
        name = tracer.values.place.name_for("avg_pool2d")
        return Convolution(name, weight, *shapes, _pair(stride or kernel), sides, (1, 1), count)

    return _apply(tracer, x, result, math.prod(x.shape[:-2]), map_for)


def maximum(
    tracer: Tracer,
    x: Any,
    kernel: Any,
    stride: Any = (),
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> Any:
    result, places = aten.max_pool2d_with_indices(x, kernel, stride, padding, dilation, ceil_mode)

    def map_for(count: int) -> MaxPool:
        shapes = (count, *x.shape[-2:]), (count, *result.shape[-2:])
        name = tracer.values.place.name_for("max_pool2d")
        steps = _pair(stride or kernel)
        return MaxPool(name, _pair(kernel), *shapes, steps, _pair(padding), _pair(dilation))

    return _apply(tracer, x, result, math.prod(x.shape[:-2]), map_for), _lost(tracer, places, x)


def _lost(tracer: Tracer, places: Any, x: Any) -> Any:
    error = Error(
        f"{tracer.values.place} uses the place of a maximum, which no neuron can send",
        "return the values, and take the argmax outside",
    )
    return tracer.give_up(places, x, error)


def _even_windows(x: Any, size: Any) -> list[int] | None:
    pairs = list(zip(x.shape[-2:], _pair(size), strict=True))
    return None if any(a % b for a, b in pairs) else [a // b for a, b in pairs]


def adaptive_average(tracer: Tracer, x: Any, size: Any) -> Any:
    if kernel := _even_windows(x, size):
        return average(tracer, x, kernel)
    return probed(tracer, lambda y: aten._adaptive_avg_pool2d(y, size), x, 2)


def adaptive_maximum(tracer: Tracer, x: Any, size: Any) -> Any:
    return maximum(tracer, x, kernel) if (kernel := _even_windows(x, size)) else NotImplemented


def _reduced_last(x: Any, dim: Any) -> Any:
    axes = sorted(int(axis) % x.ndim for axis in np.ravel(dim)) if dim not in (None, []) else []
    axes = axes or list(range(x.ndim))
    return x.movedim(axes, list(range(x.ndim - len(axes), x.ndim)))


def total(tracer: Tracer, x: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    result = x.sum(dim, keepdim, dtype=dtype)
    rows = _reduced_last(x, dim)
    return tracer.rowwise(rows, result, result.numel(), lambda *row: tracer.values.summed(*row[:2]))


def largest(tracer: Tracer, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    values = tracer.values
    result = x.amax(() if dim is None else dim, keepdim)

    def make(labels: Array, numbers: Array, results: Array) -> Value:
        count, width = labels.shape
        if np.ptp(labels >> PLACE_BITS) == 0:
            name = values.place.name_for("max")
            pool = MaxPool(name, (1, width), (count, 1, width), (count, 1, 1), (1, width))
            return values.make(
                "pool", (values.gathered(labels, numbers),), values.shared(pool), results
            )
        most, *others = (values.gathered(labels[:, k], numbers[:, k]) for k in range(width))
        for other in others:
            most = values.make(
                "max", (most, other), None, np.maximum(most.numbers, other.numbers) + 0 * results
            )
        return most

    return tracer.rowwise(_reduced_last(x, dim), result, result.numel(), make)


def largest_with_places(tracer: Tracer, x: Any, dim: Any = None, keepdim: bool = False) -> Any:
    if isinstance(dim, torch.Tensor):
        return tracer.pointwise("max", (x, dim), torch.maximum(x, dim))
    result = largest(tracer, x, dim, keepdim)
    return result if dim is None else (result, _lost(tracer, x.argmax(dim, keepdim), x))
