"""Follows every element through PyTorch's operators.

Labels are kept by storage, so views and writes in place need no rules of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.weak import WeakIdKeyDictionary

from ..errors import Error
from ._maps import Array
from ._values import CONSTANT, OTHER_SAMPLE, PLACE_BITS, Misfit, Place, Value, Values


def tensors_in(value: Any) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def numbers_of(value: Any) -> Array:
    if not isinstance(value, torch.Tensor):
        return np.asarray(value, np.float64)
    kept = value.dtype in (torch.float32, torch.float64)
    return np.asarray((value if kept else value.float()).numpy(force=True))


def _groups(keys: Array) -> list[Array]:
    """Returns the indices of each distinct key."""
    if (keys == keys[0]).all():
        return [np.arange(len(keys))]
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, module: Any, operate: Callable[..., Any]) -> None:
        """`operate(tracer, operator, arguments, options)` runs an operator, and labels it."""
        super().__init__()
        self.values = Values()
        self.warnings: list[str] = []
        # Whether a Linear acts on several rows of one step, as if time were taken for a feature.
        self.repeats_weights = False
        # For the result of x[mask], what it would be without the mask.
        self.unmasked = WeakIdKeyDictionary()
        self._operate = operate
        self._labels = WeakIdKeyDictionary()
        self._outer: list[Place] = []
        for path, part in module.named_modules():
            is_leaf = all(name == "parametrizations" for name, _ in part.named_children())
            place = Place(path, type(part).__name__.removeprefix("Parametrized"), is_leaf)
            if not isinstance(part, torch.jit.ScriptModule):
                part.register_forward_pre_hook(lambda *_, place=place: self._enter(place))
                part.register_forward_hook(self._leave)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """PyTorch's guard against its compiler takes seconds to import."""
        return False

    def _enter(self, place: Place) -> None:
        self._outer.append(self.values.place)
        self.values.place = place

    def _leave(self, *_: Any) -> None:
        self.values.place = self._outer.pop()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._operate(self, func, args, kwargs or {})

    def is_traced(self, value: Any) -> bool:
        is_plain = isinstance(value, torch.Tensor) and value.layout == torch.strided
        return is_plain and value.untyped_storage() in self._labels

    def labels(self, tensor: Any) -> Array:
        if not self.is_traced(tensor):
            return np.broadcast_to(np.int64(CONSTANT), np.shape(tensor))
        stored = self._labels[tensor.untyped_storage()][tensor.storage_offset() :]
        strides = [stored.itemsize * stride for stride in tensor.stride()]
        return np.lib.stride_tricks.as_strided(stored, tensor.shape, strides)

    def assign(self, tensor: Any, labels: Array | int) -> Any:
        if not self.is_traced(tensor):
            storage = tensor.untyped_storage()
            self._labels[storage] = np.full(storage.nbytes() // tensor.element_size(), CONSTANT)
        self.labels(tensor)[...] = labels
        return tensor

    def give_up(self, result: Any, operands: Any, error: Error) -> Any:
        """It is raised only if the output depends on the result."""
        label = self.values.fault(error, [self.labels(tensor) for tensor in tensors_in(operands)])
        for tensor in tensors_in(result):
            self.assign(tensor, label)
        return result

    def _divide(self, lowest: Array, highest: Array) -> tuple[Array, Array]:
        """Returns the labels of results that are not the first sample's, and where its are."""
        labels = np.minimum(lowest, CONSTANT)
        if (mixed := (lowest == OTHER_SAMPLE) & (highest >= 0)).any():
            error = Misfit(
                f"{self.values.place} mixes the samples of a batch",
                "compute each sample alone; give time_axis= if the module takes time first",
            )
            labels[mixed] = self.values.fault(error, [])
        return labels, np.flatnonzero((highest >= 0) & (lowest >= CONSTANT))

    def pointwise(self, op: str, operands: Any, result: Any, detail: Any = None) -> Any:
        def flat(values: Array) -> Array:
            return np.broadcast_to(values, result.shape).ravel()

        labels = {k: flat(self.labels(x)) for k, x in enumerate(operands) if self.is_traced(x)}
        if not labels or result.numel() == 0:
            return result
        own = list(labels.values())
        made, mine = self._divide(np.minimum.reduce(own), np.maximum.reduce(own))
        numbers = [n if n.size == 1 else flat(n) for n in map(numbers_of, operands)]
        results = flat(numbers_of(result))
        keys = np.zeros(len(mine), np.int64)
        for part in own:
            keys = keys * len(self.values.all) + (part[mine] >> PLACE_BITS) + 1
        for group in _groups(keys) if len(mine) else ():
            at = every = mine[group]
            copies: Array | slice = slice(None)
            lead = next(part for part in own if part[at[0]] >= 0)[at]
            if (np.diff(lead) <= 0).any():
                # Repeats of one computation are one, and a vector keeps its order.
                _, first, inverse = np.unique(lead, return_index=True, return_inverse=True)
                parts = [*own, *(n for n in numbers if n.size > 1)]
                if all(np.array_equal(part[at[first]][inverse], part[at]) for part in parts):
                    at, copies = at[first], inverse
            chosen = [n if n.size == 1 else n[at] for n in numbers]
            arguments = tuple(
                self.values.gathered(labels[k][at], np.broadcast_to(n.ravel(), at.shape))
                if k in labels
                else self.values.constant(n)
                for k, n in enumerate(chosen)
            )
            made[every] = self.values.labels(self.values.make(op, arguments, detail, results[at]))[
                copies
            ]
        return self.assign(result, made.reshape(result.shape))

    def rowwise(
        self,
        x: Any,
        result: Any,
        rows: int,
        make: Callable[[Array, Array, Array], Value],
        joins: bool = True,
    ) -> Any:
        """Labels the result of an operator that acts on each of `rows` rows alone.

        `make(labels, numbers, results)` gets one row, or if it `joins` them all those of a step.
        """
        labels = self.labels(x).reshape(rows, -1)
        numbers, results = numbers_of(x).reshape(rows, -1), numbers_of(result).reshape(rows, -1)
        highest = labels.max(axis=1)
        others, mine = self._divide(labels.min(axis=1), highest)
        made = np.repeat(others[:, None], results.shape[1], axis=1)
        keys = highest[mine] >> PLACE_BITS if joins else np.arange(len(mine))
        for group in _groups(keys) if len(mine) else ():
            known: dict[bytes, int] = {}
            copies = np.array(
                [known.setdefault(labels[row].tobytes(), len(known)) for row in mine[group]]
            )
            at = mine[group][np.unique(copies, return_index=True)[1]]
            value = make(labels[at], numbers[at], results[at].ravel())
            made[mine[group]] = self.values.labels(value).reshape(len(at), -1)[copies]
        return self.assign(result, made.reshape(result.shape))
