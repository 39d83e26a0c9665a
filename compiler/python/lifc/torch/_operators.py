"""Says how each of PyTorch's operators is followed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from ..errors import Error
from . import _layers
from ._tracer import Tracer, tensors_in
from ._values import CONSTANT, Call, Misfit, Place

aten = torch.ops.aten

_ALIASES = {"_unsafe_view", "unsafe_split", "unsafe_split_with_sizes", "lift_fresh", "detach_"}
_SHAPE_ONLY = {
    *("zeros_like", "ones_like", "empty_like", "full_like", "is_same_size"),
    *("new_zeros", "new_ones", "new_empty", "new_full", "new_empty_strided"),
}
_FILLS = {"zero_", "fill_"}
# How many of their first arguments hold the values that they move.
_MOVES = {
    **dict.fromkeys(("clone", "cat", "stack", "repeat", "flip", "roll", "constant_pad_nd"), 1),
    **dict.fromkeys(("index", "index_select", "gather", "pixel_shuffle", "pixel_unshuffle"), 1),
    **{f"{kind}_pad{axes}d": 1 for kind in ("reflection", "replication") for axes in (1, 2)},
    **{f"upsample_nearest{axes}d": 1 for axes in (1, 2)},
    **dict.fromkeys(("select_scatter", "slice_scatter"), 2),
}
_RESAMPLED_AXES = {"upsample_bilinear2d": 2, "upsample_bicubic2d": 2, "upsample_linear1d": 1}
_POINTWISE = {
    **{name: name for name in ("add", "sub", "mul", "div", "gt", "ge", "where")},
    **{"maximum": "max", "clamp_min": "max", "minimum": "min", "clamp_max": "min"},
    **{"logical_and": "mul", "bitwise_and": "mul"},
}
_REMEDIES = {
    "softmax": "return the values before it",
    "norm": "use BatchNorm1d or BatchNorm2d with track_running_stats=True",
    "rnn": "use leaky neurons with a recurrent Linear",
    "lstm": "use leaky neurons with a recurrent Linear",
    "argmax": "turn off inhibition=, or take the argmax of the results",
    "round": "turn off state_quant=, or round the data beforehand; lifc quantizes states itself",
    "sigmoid": "in eval mode, a spike function must give 0 or 1, and a gate must be constant",
}


def unsupported(operation: str, place: Place) -> Error:
    usual = "apply it to the data or the results, or train without it"
    seen = f"{operation} {place.kind.lower()}"
    remedy = next((text for word, text in _REMEDIES.items() if word in seen), usual)
    return Error(
        f"{operation.strip('_')} in {place} is no part of a neuron or a linear layer", remedy
    )


def _batch_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *rest: Any) -> Any:
    if mean is None or rest[0] is True:
        return NotImplemented
    eps = rest[-1]
    scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
    shift = (0 if bias is None else bias) - mean * scale
    shape = (-1, *[1] * (x.ndim - 2))
    return x * scale.view(shape) + shift.view(shape), mean.new_empty(0), mean.new_empty(0)


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    x = x if min is None else x.clamp_min(min)
    return x if max is None else x.clamp_max(max)


def _mean(x: Any, dim: Any = None, keepdim: bool = False, dtype: Any = None) -> Any:
    total = x.sum(dim, keepdim, dtype=dtype)
    return total / (x.numel() // total.numel())


def _cumsum(x: Any, dim: int, dtype: Any = None) -> Any:
    sums = [0]
    for part in x.unbind(dim):
        sums.append(sums[-1] + part)
    return torch.stack(sums[1:], dim)


def _times(x: Any, factor: Any) -> Any:
    return x if factor == 1 else x * factor


def _not(x: Any) -> Any:
    return torch.where(x.bool(), False, True)


def _or(a: Any, b: Any) -> Any:
    return torch.where(a.bool(), True, b.bool())


# Each is written in simpler operators, which are then followed.
_REWRITES: dict[str, Callable[..., Any]] = {
    "rsub": lambda x, other, alpha=1: _times(x, -alpha) + other,
    "neg": lambda x: x * -1,
    "lt": lambda x, other: _not(x >= other) if np.isscalar(other) else other > x,
    "le": lambda x, other: _not(x > other) if np.isscalar(other) else other >= x,
    "logical_not": _not,
    "bitwise_not": lambda x: _not(x) if x.dtype == torch.bool else NotImplemented,
    "logical_or": _or,
    "bitwise_or": lambda a, b: _or(a, b) if a.dtype == torch.bool else NotImplemented,
    "relu": lambda x: x.clamp_min(0),
    "clamp": _clamp,
    "hardtanh": lambda x, min_val=-1, max_val=1: _clamp(x, min_val, max_val),
    "threshold": lambda x, threshold, value: torch.where(x > threshold, x, value),
    "masked_fill": lambda x, mask, value: torch.where(mask, value, x).to(x.dtype),
    "addcmul": lambda x, a, b, value=1: x + _times(a * b, value),
    "addcdiv": lambda x, a, b, value=1: x + _times(a / b, value),
    "lerp": lambda start, end, weight: start + weight * (end - start),
    "pow": lambda x, power: x.clone() if np.isscalar(power) and power == 1 else NotImplemented,
    "addmm": lambda bias, a, b, beta=1, alpha=1: _times(a @ b, alpha) + _times(bias, beta),
    "bmm": lambda a, b: torch.stack([x @ y for x, y in zip(a, b, strict=True)]),
    "baddbmm": lambda bias, a, b, beta=1, alpha=1: _times(a @ b, alpha) + _times(bias, beta),
    "mv": lambda a, b: (a @ b[:, None])[:, 0],
    "mean": _mean,
    "cumsum": _cumsum,
    "native_batch_norm": _batch_norm,
    "_native_batch_norm_legit": _batch_norm,
    "_native_batch_norm_legit_no_training": _batch_norm,
}
_LAYERS: dict[str, Callable[..., Any]] = {
    "mm": _layers.multiply,
    "convolution": _layers.convolve,
    "avg_pool2d": _layers.average,
    "_adaptive_avg_pool2d": _layers.adaptive_average,
    "max_pool2d_with_indices": _layers.maximum,
    "adaptive_max_pool2d": _layers.adaptive_maximum,
    "sum": _layers.total,
    "amax": _layers.largest,
    "max": _layers.largest_with_places,
}


def _converted(tracer: Tracer, x: Any, result: Any) -> Any:
    if result.dtype == torch.bool and x.dtype != torch.bool:
        return tracer.pointwise("ne", (x,), result, Call(aten.ne.Scalar, (..., 0), ()))
    if x.is_floating_point() and not result.is_floating_point():
        return tracer.pointwise("trunc", (x,), result, Call(aten.trunc.default, (...,), ()))
    return tracer.assign(result, tracer.labels(x))


def _moved(tracer: Tracer, func: Any, args: Any, kwargs: Any, count: int) -> Any:
    if any(map(tracer.is_traced, tensors_in(args[count:]))):
        return NotImplemented
    labels = tree_map_only(
        torch.Tensor, lambda x: torch.tensor(tracer.labels(x), dtype=torch.float64), args[:count]
    )
    rest = tree_map_only(torch.Tensor, lambda x: x.cpu(), args[count:])
    if func is aten.constant_pad_nd.default:
        rest = (rest[0], CONSTANT)
    return tracer.assign(func(*args, **kwargs), func(*labels, *rest, **kwargs).numpy())


def _mask_among(indices: Any, x: Any) -> Any:
    mask = indices[0]
    is_mask = len(indices) == 1 and mask.dtype == torch.bool and mask.shape == x.shape
    return mask if is_mask else None


def _put(tracer: Tracer, x: Any, indices: Any, values: Any, accumulate: bool = False) -> Any:
    if accumulate:
        return NotImplemented
    if not any(map(tracer.is_traced, indices)):
        labels = [torch.tensor(tracer.labels(part)) for part in (x, values)]
        places = tree_map_only(torch.Tensor, lambda index: index.cpu(), indices)
        moved = aten.index_put(labels[0], places, labels[1])
        return tracer.assign(aten.index_put(x, indices, values), moved.numpy())
    mask = _mask_among(indices, x)
    if mask is None or (values not in tracer.unmasked and values.ndim > 0):
        return NotImplemented
    with tracer:
        return torch.where(mask, tracer.unmasked.get(values, values), x)


def _pointwise(tracer: Tracer, func: Any, name: str, args: Any, kwargs: Any) -> Any:
    if name in ("add", "sub") and (alpha := (*args[2:], kwargs.get("alpha", 1))[0]) != 1:
        with tracer:
            return getattr(torch, name)(args[0], args[1] * alpha)
    result = func(*args, **kwargs)
    is_plain = kwargs.get("rounding_mode") is None and (name != "add" or result.dtype != torch.bool)
    if name in _POINTWISE and is_plain:
        return tracer.pointwise(_POINTWISE[name], args[: 3 if name == "where" else 2], result)
    template = tuple(... if isinstance(given, torch.Tensor) else given for given in args)
    call = Call(func, template, tuple(kwargs.items()))
    return tracer.pointwise(
        f"rounded {name}" if name in _POINTWISE else name, list(tensors_in(args)), result, call
    )


def _follow(tracer: Tracer, func: Any, name: str, args: Any, kwargs: Any) -> Any:
    """Takes an operator that changes no argument. Returns NotImplemented if it has no rule."""
    x = args[0]
    if name == "index" and tracer.is_traced(_mask_among(args[1], x)):
        result = tracer.give_up(func(*args), args, unsupported("a mask", tracer.values.place))
        tracer.unmasked[result] = x
        return result
    is_pointwise = torch.Tag.pointwise in func.tags or name in _POINTWISE or name == "floor_divide"
    if is_pointwise and any(tensor in tracer.unmasked for tensor in tensors_in(args)):
        result = tracer.give_up(func(*args, **kwargs), args, unsupported(name, tracer.values.place))
        if all(tensor in tracer.unmasked or tensor.ndim == 0 for tensor in tensors_in(args)):
            whole = tree_map_only(torch.Tensor, lambda y: tracer.unmasked.get(y, y), args)
            tracer.unmasked[result] = operate(tracer, func, whole, kwargs)
        return result
    if name in _REWRITES:
        with tracer:
            if (result := _REWRITES[name](*args, **kwargs)) is not NotImplemented:
                return result
    if name in _LAYERS:
        return _LAYERS[name](tracer, *args, **kwargs)
    if name in _MOVES:
        return _moved(tracer, func, args, kwargs, _MOVES[name])
    if name in _RESAMPLED_AXES:
        return _layers.probed(tracer, lambda y: func(y, *args[1:]), x, _RESAMPLED_AXES[name])
    if name == "_to_copy":
        return _converted(tracer, x, func(*args, **kwargs))
    if name in ("index_put", "_index_put_impl"):
        return _put(tracer, *args[:4])
    if is_pointwise or name == "heaviside":
        return _pointwise(tracer, func, name, args, kwargs)
    return NotImplemented


def _write(tracer: Tracer, target: Any, source: Any) -> Any:
    if source in tracer.unmasked:
        tracer.unmasked[target] = tracer.unmasked[source]
    if source.dtype != target.dtype:
        source = _converted(tracer, source, source.to(target.dtype))
    labels = tracer.labels(source).copy()
    return tracer.assign(target.copy_(source), labels)


@functools.cache
def _facts(func: Any) -> tuple[str, bool, bool]:
    """Returns an operator's name, whether it is made of others, and whether it only makes views."""
    name = func.overloadpacket.__name__
    key = torch._C.DispatchKey.CompositeImplicitAutograd
    is_composite = torch._C._dispatch_has_kernel_for_dispatch_key(func.name(), key)
    return (
        name,
        is_composite,
        func.is_view or name in _ALIASES or torch.Tag.inplace_view in func.tags,
    )


def operate(tracer: Tracer, func: Any, args: Any, kwargs: Any) -> Any:
    name, is_composite, is_view = _facts(func)
    if is_composite:
        with tracer:
            return func.decompose(*args, **kwargs)
    place = tracer.values.place
    if torch.Tag.nondeterministic_seeded in func.tags:
        error = Misfit(
            f"{place} draws random numbers",
            "encode spikes outside and pass a sequence, start each state at a constant, and give "
            "F.dropout training=self.training",
            progress=3,
        )
        return tracer.give_up(func(*args, **kwargs), (), error)
    if is_view or name in _SHAPE_ONLY or not any(map(tracer.is_traced, tensors_in((args, kwargs)))):
        return func(*args, **kwargs)
    if name == "copy_":
        return _write(tracer, *args[:2])
    if name in _FILLS and not any(map(tracer.is_traced, args[1:])):
        return tracer.assign(func(*args), CONSTANT)

    if "out" in kwargs or (name.endswith("_") and hasattr(aten, name[:-1])):
        options = {key: value for key, value in kwargs.items() if key != "out"}
        with tracer:
            result = getattr(aten, name.removesuffix("_"))(*args, **options)
        target = kwargs["out"].resize_(result.shape) if "out" in kwargs else args[0]
        return _write(tracer, target, result)
    if (result := _follow(tracer, func, name, args, kwargs)) is not NotImplemented:
        return result
    result = func(*args, **kwargs)
    if not any(True for _ in tensors_in(result)):
        tracer.warnings.append(
            f"{place} reads a value that depends on the input, and lifc sees only the path that "
            "the samples take"
        )
    return tracer.give_up(result, (args, kwargs), unsupported(name, place))
