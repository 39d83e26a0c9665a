"""Sums of terms, each a factor per neuron times some spikes and at most one other value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ._maps import Array
from ._steps import Lagged

ZERO = np.zeros(1)


class Key(NamedTuple):
    # Values that are 0 or 1.
    gates: frozenset[Lagged] = frozenset()
    atom: Lagged | None = None

    @property
    def factors(self) -> list[Lagged]:
        return [*self.gates, *([self.atom] if self.atom else [])]


def gated(gate: Lagged, atom: Lagged | None = None) -> Key:
    return Key(frozenset([gate]), atom)


def close(a: Any, b: Any) -> bool:
    """Allows for constants that a module multiplies in float32."""
    return bool((np.abs(a - b) <= 1e-6 * np.maximum(np.abs(a), np.abs(b)) + 1e-30).all())


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Key, Any]] = ()) -> None:
        self.terms: dict[Key, Array] = {}
        for key, factor in terms:
            before = self.terms.pop(key, ZERO)
            total = before + factor
            total[np.abs(total) <= 1e-12 * np.abs(before)] = 0
            if total.any():
                self.terms[key] = total

    def __iter__(self) -> Iterator[tuple[Key, Array]]:
        return iter(self.terms.items())

    def __getitem__(self, key: Key) -> Array:
        return self.terms.get(key, ZERO)

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial([*self, *other])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other.times(-1)

    @property
    def constant(self) -> Array:
        return self[Key()]

    @property
    def is_constant(self) -> bool:
        return set(self.terms) <= {Key()}

    @property
    def factors(self) -> list[Lagged]:
        """Every value that it reads, in the order of its terms."""
        return list(dict.fromkeys(part for key in self.terms for part in key.factors))

    def times(self, factor: Any) -> Polynomial:
        return Polynomial((key, own * factor) for key, own in self)

    def product(self, other: Polynomial) -> Polynomial | None:
        """Returns None if two values meet that are not spikes."""
        if any(key.atom for key in self.terms) and any(key.atom for key in other.terms):
            return None
        return Polynomial(
            (Key(a.gates | b.gates, a.atom or b.atom), x * y) for a, x in self for b, y in other
        )

    def without(self, *keys: Key) -> Polynomial:
        return Polynomial(term for term in self if term[0] not in keys)

    def delayed(self, steps: int) -> Polynomial:
        def late(part: Lagged) -> Lagged:
            return Lagged(part.value, part.lag + steps)

        if steps == 0:
            return self
        return Polynomial(
            (Key(frozenset(map(late, key.gates)), key.atom and late(key.atom)), factor)
            for key, factor in self
        )

    def given(self, gate: Lagged, fired: bool) -> Polynomial:
        return Polynomial(
            (Key(key.gates - {gate}, key.atom), factor)
            for key, factor in self
            if fired or gate not in key.gates
        )

    def with_atom(self, atom: Lagged, replacement: Polynomial) -> Polynomial:
        kept = [term for term in self if term[0].atom != atom]
        return Polynomial(
            kept
            + [
                (Key(key.gates | new.gates, new.atom), factor * own)
                for key, factor in self
                if key.atom == atom
                for new, own in replacement
            ]
        )

    def equals(self, other: Polynomial) -> bool:
        return all(close(self[key], other[key]) for key in {*self.terms, *other.terms})

    def is_multiple_of(self, other: Polynomial) -> bool:
        """By a positive factor for each neuron."""
        lead = next((key for key in other.terms if key != Key()), Key())
        if not (self[lead] * other[lead] > 0).all():
            return self.equals(other)
        return self.equals(other.times(self[lead] / other[lead]))


def constant(values: Any) -> Polynomial:
    return Polynomial([(Key(), values)])


def single(key: Key, factor: Any = 1) -> Polynomial:
    return Polynomial([(key, factor)])
