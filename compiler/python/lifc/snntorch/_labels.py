"""Says of every element of every tensor where it came from.

An element of the first sample is labelled with a signal and a position in it. Labels belong to a
tensor's storage, so views and writes in place need no handling of their own.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._maps import Array, Interner, Scale, Select
from ._signals import Depth, Misfit, Signal, factors_by_term, total

# A label from 0 up is `signal << _POSITION_BITS | position`.
_POSITION_BITS = 28
_POSITION_MASK = (1 << _POSITION_BITS) - 1
OTHER_SAMPLE = -1
CONSTANT = -2
# This and all below it stand for results that lifc cannot compute.
_FIRST_UNKNOWN = -3
# Terms are merged only beyond this many alike, since merged ones no longer compare across steps.
_MOST_ALIKE = 8
_MOST_PATHS = 2048


@dataclass(frozen=True)
class Unknown:
    """An error that is raised only if the value reaches a neuron or the output."""

    error: Error
    depth: Depth


def values_of(tensor: Any) -> Array:
    return np.asarray(torch.as_tensor(tensor, dtype=torch.float64).detach().cpu().numpy())


def mixes_samples(name: str) -> Misfit:
    return Misfit(
        f"'{name}' mixes the samples of a batch",
        "keep each sample apart, along the first axis of every layer's input",
        progress=1,
    )


def _groups(keys: Array) -> Iterator[Array]:
    """Yields the indices of each set of equal columns."""
    if (keys == keys[:, :1]).all():
        yield np.arange(keys.shape[1])
        return
    order = np.lexsort(keys)
    changes = (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0)
    yield from np.split(order, np.flatnonzero(changes) + 1)


class Labels:
    def __init__(self) -> None:
        self.intern = Interner()
        self._signals: list[Signal] = []
        self._unknowns: list[Unknown] = []
        self._stores: weakref.WeakKeyDictionary[Any, Array] = weakref.WeakKeyDictionary()

    def of(self, tensor: Any) -> Array:
        """Returns a view of a tensor's labels, in its shape."""
        store = self._stores.get(tensor.untyped_storage())
        if store is None or tensor.numel() == 0:
            return np.broadcast_to(np.int64(CONSTANT), tensor.shape)
        strides = [stride * store.itemsize for stride in tensor.stride()]
        start = tensor.storage_offset() * store.itemsize
        return np.ndarray(tuple(tensor.shape), np.int64, store.data, start, strides)

    def varies(self, value: Any) -> bool:
        """Whether `value` is a tensor that depends on the input."""
        if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
            return False
        return value.untyped_storage() in self._stores and bool((self.of(value) != CONSTANT).any())

    def assign(self, tensor: Any, labels: Array | int) -> None:
        if tensor.numel() == 0:
            return
        storage = tensor.untyped_storage()
        if storage not in self._stores:
            self._stores[storage] = np.full(storage.nbytes() // tensor.element_size(), CONSTANT)
        self.of(tensor)[...] = labels

    def new(self, signal: Signal) -> Array:
        """Returns the labels of a new signal's positions."""
        self._signals.append(signal)
        return ((len(self._signals) - 1) << _POSITION_BITS) + np.arange(signal.size)

    def assign_first_sample(self, tensor: Any, signal: Signal) -> None:
        self.assign(tensor, OTHER_SAMPLE)
        self.of(tensor)[:1] = self.new(signal).reshape(tuple(tensor.shape[1:]))

    def new_unknown(self, error: Error, depth: Depth) -> int:
        self._unknowns.append(Unknown(error, depth))
        return _FIRST_UNKNOWN - (len(self._unknowns) - 1)

    def unknown_in(self, labels: Array) -> Unknown | None:
        lowest = int(labels.min(initial=0))
        return self._unknowns[_FIRST_UNKNOWN - lowest] if lowest <= _FIRST_UNKNOWN else None

    def depth_of(self, labels: Array) -> Depth:
        depths = [self._signals[s].depth for s in np.unique(self.signal_of(labels[labels >= 0]))]
        if (unknown := self.unknown_in(labels)) is not None:
            depths.append(unknown.depth)
        return max(depths, default=(-1, 0))

    @staticmethod
    def signal_of(labels: Array) -> Array:
        """Returns each label's signal, or a negative number."""
        return labels >> _POSITION_BITS

    def gather(self, labels: Array, values: Array, name: str) -> Signal:
        """Returns the signal that the elements make in row-major order. `values` give constants."""
        if (unknown := self.unknown_in(labels)) is not None:
            raise unknown.error
        labels = labels.ravel()
        if (labels == OTHER_SAMPLE).any():
            raise mixes_samples(name)
        owners = self.signal_of(labels)
        parts = []
        for owner in np.unique(owners[owners >= 0]):
            signal = self._signals[owner]
            picks = np.where(owners == owner, labels & _POSITION_MASK, -1)
            if not np.array_equal(picks, np.arange(signal.size)):
                signal = signal.through(self.intern(Select(f"{name}.select", picks, signal.size)))
            parts.append(signal)
        return total(parts, np.where(labels == CONSTANT, values.ravel(), 0))

    def weighted_sum(self, parts: list[tuple[Array, Any, Any]], constant: Any, name: str) -> Array:
        """Labels `constant + sum(factor * values)`, for parts of (labels, values, factor)."""
        shape = np.broadcast_shapes(np.shape(constant), *(np.shape(a) for p in parts for a in p))
        spread = [np.broadcast_to(labels, shape) for labels, _, _ in parts]
        result = np.full(shape, CONSTANT)
        own = np.zeros(shape, bool)
        for labels in spread:
            own |= labels >= 0
            result[labels == OTHER_SAMPLE] = OTHER_SAMPLE
        if not own.any():
            return result
        if (result[own] == OTHER_SAMPLE).any():
            raise mixes_samples(name)

        def rows(column: int) -> Array:
            return np.stack([np.broadcast_to(part[column], shape)[own] for part in parts])

        labels, values, factors = rows(0), rows(1), rows(2).astype(np.float64)
        constants = np.where(labels == CONSTANT, values * factors, 0).sum(axis=0)
        constants = constants + np.broadcast_to(constant, shape)[own]
        sums = np.empty(labels.shape[1], np.int64)
        for group in _groups(self.signal_of(labels)):
            varying = np.ix_(labels[:, group[0]] >= 0, group)
            sums[group] = self._sum(labels[varying], factors[varying], constants[group], name)
        result[own] = sums
        return result

    def _sum(self, labels: Array, factors: Array, constants: Array, name: str) -> Array:
        """Requires each row of `labels` to come from one signal."""
        # Where whole signals are only permuted or repeated, the sum keeps their own order.
        positions = labels[0] & _POSITION_MASK
        used, firsts = np.unique(positions, return_index=True)
        order = np.arange(len(positions))
        sizes = {self._signals[owner].size for owner in self.signal_of(labels[:, 0])}
        if sizes == {len(used)} and all(
            np.array_equal(a[..., firsts][..., positions], a) for a in (labels, factors, constants)
        ):
            labels, factors, constants = labels[:, firsts], factors[:, firsts], constants[firsts]
            order = positions
        signals = []
        for row, factor in zip(labels, factors, strict=True):
            signal = self.gather(row, np.zeros(len(row)), name)
            if (factor != 1).any():
                signal = signal.through(self.intern(Scale(name, factor)))
            signals.append(signal)
        return np.asarray(self.new(self._bounded(total(signals, constants), name))[order])

    def _bounded(self, signal: Signal, name: str) -> Signal:
        """Merges terms, whose number doubles in each step of `v = v + (x - v) / tau`."""
        alike = Counter(term.without_factors() for term in signal.terms)
        if max(Counter(term[:2] for term in alike).values(), default=0) > _MOST_PATHS:
            raise Error(
                f"'{name}' adds a value to itself along over {_MOST_PATHS} paths",
                "feed back only a neuron's spikes, and sum over features with a Linear",
            )
        if max(alike.values(), default=0) <= _MOST_ALIKE:
            return signal
        terms = tuple(
            term._replace(chain=(*term.chain, self.intern(Scale(name, factors))))
            for term, factors in factors_by_term(signal).items()
        )
        return Signal(terms, signal.offset, signal.depth)
