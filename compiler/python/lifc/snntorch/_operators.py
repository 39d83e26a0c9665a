"""What each of PyTorch's linear operators does to labels.

These are ATen's operators, so one rule covers a module, its functional form and a tensor method.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._labels import CONSTANT, OTHER_SAMPLE, Labels, values_of
from ._maps import Array, Convolution, Dense, Map, Scale, Shape, check_matrix_size


@dataclass
class Call:
    labels: Labels
    operator: Any
    # By the names in the operator's schema, with defaults filled in.
    arguments: dict[str, Any]
    result: Any
    # The module that is running, or else the operator.
    name: str
    # The operator and the module, for errors.
    description: str

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def refuse(self, problem: str, remedy: str) -> Error:
        return Error(f"{self.description} {problem}", remedy)

    def constant(self, value: Any) -> Array:
        if self.labels.varies(value):
            raise self.refuse(
                "has a factor that depends on the input, which is not linear",
                "multiply and divide only by constants and parameters",
            )
        return values_of(value)

    def part(self, value: Any, factor: Any) -> tuple[Array, Array, Any]:
        is_tensor = isinstance(value, torch.Tensor)
        return self.labels.of(value) if is_tensor else np.array(CONSTANT), values_of(value), factor

    def affine(self, labels: Array, factor: Any, constant: Any) -> Array:
        return self.labels.weighted_sum([(labels, 0.0, factor)], constant, self.name)

    def rows(self, x: Any, axes: int, chain: list[Map], size: int, weighs: bool = False) -> Array:
        """Labels the result of applying a chain to the last `axes` axes, as [rows, size]."""
        chain = [self.labels.intern(step) for step in chain]
        inputs = math.prod(x.shape[-axes:])
        labels = self.labels.of(x).reshape(-1, inputs)
        values = x.reshape(-1, inputs)
        result = np.full((len(labels), size), OTHER_SAMPLE)
        result[(labels == CONSTANT).all(axis=1)] = CONSTANT
        for row in np.flatnonzero((labels >= 0).any(axis=1)):
            signal = self.labels.gather(labels[row], values_of(values[row]), self.name)
            for step in chain:
                signal = signal.through(step)
            depth = (signal.depth[0], signal.depth[1] + weighs)
            result[row] = self.labels.new(replace(signal, depth=depth))
        return result

    def again(self, x: Any) -> Any:
        """Runs the operator with another first argument."""
        return self.operator(x, **dict(list(self.arguments.items())[1:]))

    @property
    def first(self) -> Any:
        return next(iter(self.arguments.values()))

    @property
    def shape(self) -> Shape:
        return tuple(self.result.shape)


def _move(call: Call) -> Array:
    """For operators that only copy elements: runs them on the labels, which float64 holds."""

    def convert(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [convert(item) for item in value]
        if not isinstance(value, torch.Tensor):
            return value
        if value.is_floating_point():
            return torch.from_numpy(call.labels.of(value).astype(np.float64))
        call.constant(value)
        return value.cpu()

    arguments = {name: convert(value) for name, value in call.arguments.items()}
    if "value" in arguments:
        arguments["value"] = CONSTANT
    moved = call.operator(*list(arguments.values())[:1], **dict(list(arguments.items())[1:]))
    return np.asarray(moved.numpy(), np.int64)


def _copy(call: Call) -> Array:
    if not call.result.is_floating_point():
        raise call.refuse("rounds values to whole numbers", "keep them as floats")
    return call.labels.of(call.arguments.get("src", call.first)).copy()


def _add(call: Call, own_sign: int, other_sign: int) -> Array:
    own, other = (call["alpha"], 1) if own_sign < 0 else (1, call["alpha"])
    parts = [call.part(call.first, own_sign * own), call.part(call["other"], other_sign * other)]
    return call.labels.weighted_sum(parts, 0.0, call.name)


def _multiply(call: Call) -> Array:
    x, factor = call.first, call["other"]
    if not call.labels.varies(x):
        x, factor = factor, x
    return call.affine(call.labels.of(x), call.constant(factor), 0.0)


def _divide(call: Call) -> Array:
    if call.arguments.get("rounding_mode"):
        raise call.refuse("rounds its result", "divide without rounding")
    with np.errstate(divide="ignore"):
        factor = 1 / call.constant(call["other"])
    return call.affine(call.labels.of(call.first), factor, 0.0)


def _reduce(call: Call, mean: bool) -> Array:
    x = call.first
    axes = sorted(axis % max(x.ndim, 1) for axis in call.arguments.get("dim") or range(x.ndim))
    last = range(-len(axes), 0)
    count = math.prod(x.shape[axis] for axis in axes)
    factor = 1 / count if mean else 1.0
    labels = np.moveaxis(call.labels.of(x), axes, last).reshape(-1, count)
    values = np.moveaxis(values_of(x), axes, last).reshape(-1, count)
    own = (labels >= 0).any(axis=1)
    owners = call.labels.signal_of(labels[own])
    if not own.any() or (owners != owners[:, :1]).any() or (labels[own] == labels[own, :1]).all():
        parts = [(labels[:, k], values[:, k], factor) for k in range(count)]
        return call.labels.weighted_sum(parts, 0.0, call.name).reshape(call.shape)
    # Each sum stays within one signal, so it is over neurons rather than over time.
    result = np.where((labels == CONSTANT).all(axis=1), CONSTANT, OTHER_SAMPLE)
    for owner in np.unique(owners[:, 0]):
        rows = np.flatnonzero(own)[owners[:, 0] == owner]
        signal = call.labels.gather(labels[rows], values[rows], call.name)
        check_matrix_size(call.name, len(rows), signal.size)
        weight = np.repeat(np.eye(len(rows)) * factor, count, axis=1)
        result[rows] = call.labels.new(signal.through(call.labels.intern(Dense(call.name, weight))))
    return result.reshape(call.shape)


def _product(call: Call, left: Any, right: Any) -> Array:
    if left.ndim == 3:
        return np.stack([_product(call, a, b) for a, b in zip(left, right, strict=True)])
    if not call.labels.varies(left) and call.labels.varies(right):
        return _product(call, right.T, left.T).T
    if call.labels.varies(right):
        call.constant(right)
    weight = right.T.detach().cpu().numpy().copy()
    return call.rows(left, 1, [Dense(call.name, weight)], len(weight), weighs=True)


def _linear(call: Call) -> Array:
    product = _product(call, call["mat1"], call["mat2"])
    parts = [(product, np.array(0.0), call["alpha"]), call.part(call.first, call["beta"])]
    return call.labels.weighted_sum(parts, 0.0, call.name)


def _per_axis(values: Any, axes: int) -> Shape:
    return tuple(int(value) for value in np.broadcast_to(values, axes))


def _as_matrix(call: Call, axes: int) -> Array:
    """For any other linear operator on the last axes: measures its response to each element."""
    shape = tuple(call.first.shape[-axes:])
    inputs, outputs = math.prod(shape), math.prod(call.shape[-axes:])
    check_matrix_size(call.name, max(inputs, outputs), inputs)
    basis = torch.eye(inputs, dtype=call.first.dtype, device=call.first.device)
    response = call.again(basis.reshape(inputs, *(1,) * (call.first.ndim - axes - 1), *shape))
    weight = values_of(response).reshape(inputs, outputs).T
    return call.rows(call.first, axes, [Dense(call.name, weight)], outputs).reshape(call.shape)


def _convolution(call: Call) -> Array:
    weight, bias = call.constant(call["weight"]), call["bias"]
    axes = weight.ndim - 2
    if axes > 2:
        raise call.refuse("has three spatial axes", "use Conv1d or Conv2d")
    if call["transposed"]:
        call.arguments["bias"] = None
        labels = _as_matrix(call, axes + 1)
    else:
        geometry = (_per_axis(call[key], axes) for key in ("stride", "padding", "dilation"))
        stride, padding, dilation = geometry
        shapes = tuple(call.first.shape[1:]), call.shape[1:]
        conv = Convolution(
            call.name, weight.copy(), *shapes, stride, padding, dilation, call["groups"]
        )
        labels = call.rows(call.first, axes + 1, [conv], math.prod(shapes[1]), weighs=True)
    offset = 0.0 if bias is None else call.constant(bias).reshape(-1, *(1,) * axes)
    return call.affine(labels.reshape(call.shape), 1.0, offset)


def _pool(call: Call, kernel: Shape, stride: Shape, padding: Shape) -> Array:
    shape, pooled = tuple(call.first.shape[-3:]), call.shape[-3:]
    windows = zip(shape[1:], kernel, stride, padding, strict=True)
    if pooled[1:] != tuple((n + 2 * p - k) // s + 1 for n, k, s, p in windows):
        return _as_matrix(call, 3)
    weight = np.full((shape[0], 1, *kernel), 1 / math.prod(kernel))
    chain: list[Map] = [
        Convolution(call.name, weight, shape, pooled, stride, padding, (1, 1), shape[0])
    ]
    # `count_include_pad` and `divisor_override` change only each window's divisor.
    wanted = call.again(torch.ones(shape, dtype=torch.float64)).numpy().ravel()
    correction = wanted / chain[0](np.ones(math.prod(shape)))
    if not np.allclose(correction, 1, rtol=1e-9):
        chain.append(Scale(call.name, correction))
    return call.rows(call.first, 3, chain, math.prod(pooled)).reshape(call.shape)


def _average_pool(call: Call) -> Array:
    kernel = _per_axis(call["kernel_size"], 2)
    return _pool(
        call, kernel, _per_axis(call["stride"] or kernel, 2), _per_axis(call["padding"], 2)
    )


def _adaptive_pool(call: Call) -> Array:
    kernel, rest = np.divmod(tuple(call.first.shape[-2:]), call.shape[-2:])
    if rest.any():
        return _as_matrix(call, 3)
    return _pool(call, _per_axis(kernel, 2), _per_axis(kernel, 2), (0, 0))


def _batch_norm(call: Call) -> Array:
    if call.arguments.get("training") or call.arguments.get("running_mean") is None:
        raise call.refuse(
            "normalises by the statistics of each batch",
            "train it with track_running_stats=True, so that it can be folded into the weights",
        )

    def channels(name: str, fallback: float) -> Array:
        values = np.array(fallback) if call[name] is None else call.constant(call[name])
        return values.reshape(-1, *(1,) * (call.first.ndim - 2))

    epsilon = call.arguments.get("eps", call.arguments.get("epsilon"))
    factor = channels("weight", 1) / np.sqrt(channels("running_var", 1) + epsilon)
    offset = channels("bias", 0) - channels("running_mean", 0) * factor
    return call.affine(call.labels.of(call.first), factor, offset)


def _each(names: str, rule: Callable[[Call], Array]) -> dict[str, Callable[[Call], Array]]:
    return dict.fromkeys(names.split(), rule)


# By the operator's name, without the underscore of an in-place form.
RULES: dict[str, Callable[[Call], Array]] = {
    **_each("cat stack repeat flip roll index index_select pixel_shuffle pixel_unshuffle", _move),
    **_each("constant_pad_nd reflection_pad1d reflection_pad2d", _move),
    **_each("replication_pad1d replication_pad2d upsample_nearest1d upsample_nearest2d", _move),
    **_each("clone _to_copy copy", _copy),
    **_each("zeros_like ones_like empty_like full_like zero", lambda _: np.array(CONSTANT)),
    **_each("new_zeros new_ones new_empty new_full", lambda _: np.array(CONSTANT)),
    **_each("mm bmm", lambda call: _product(call, call.first, call["mat2"])),
    **_each("native_batch_norm cudnn_batch_norm miopen_batch_norm", _batch_norm),
    **_each("_native_batch_norm_legit _native_batch_norm_legit_no_training", _batch_norm),
    "add": lambda call: _add(call, 1, 1),
    "sub": lambda call: _add(call, 1, -1),
    "rsub": lambda call: _add(call, -1, 1),
    "neg": lambda call: call.affine(call.labels.of(call.first), -1.0, 0.0),
    "mul": _multiply,
    "div": _divide,
    "sum": lambda call: _reduce(call, mean=False),
    "mean": lambda call: _reduce(call, mean=True),
    "addmm": _linear,
    "convolution": _convolution,
    "avg_pool2d": _average_pool,
    "_adaptive_avg_pool2d": _adaptive_pool,
    "upsample_bilinear2d": lambda call: _as_matrix(call, 3),
}
