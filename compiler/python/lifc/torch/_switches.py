"""Finds out by trying what a function of one value is: a line, a step, or a staircase.

So a spike function may be written in any way, with its surrogate gradient in it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ._maps import Array
from ._steps import Steps
from ._values import COMPARISONS, Value

_FAR = 1e9
_MOST_STAIRS = 1e5
_MAGNITUDES = np.logspace(-6, 6, 49)[:, None]
_PROBES = np.concatenate([-_MAGNITUDES, _MAGNITUDES]) * np.pi / 3
_LINEAR = ("add", "sub")
# The equations have their own rules for these.
_SYMBOLIC = (*_LINEAR, *COMPARISONS, "mul", "div", "max", "min", "where")


class Line(NamedTuple):
    root: Value
    offset: Array
    slope: Array


class Stairs(NamedTuple):
    """offset + height * the number of the levels first, first + spacing, ... that root reaches."""

    root: Value
    offset: Array
    height: Array
    first: Array
    spacing: Array
    most: float
    # Whether it must exceed a level.
    is_strict: bool

    def reached(self, x: Array) -> Array:
        return np.asarray(np.clip(np.floor((x - self.first) / self.spacing) + 1, 0, self.most))


def _same(a: Array, b: Array) -> bool:
    return bool(np.allclose(a, b, rtol=1e-6, atol=1e-6))


def _least(holds: Callable[[Array], Array], shape: tuple[int, ...]) -> Array:
    """Bisects over the doubles themselves, whose bits are in the order of their magnitudes."""

    def number(rank: Array) -> Array:
        return np.asarray(np.copysign(np.abs(rank).view(np.float64), rank))

    high = np.full(shape, _FAR).view(np.int64)
    low = -high
    while (high > low + 1).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        reached = holds(number(middle))
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return number(high)


def _classify(root: Value, f: Callable[[Array], Array]) -> Line | Stairs | None:
    origin = f(np.zeros(1))
    slope = f(np.ones(1)) - origin
    if _same(f(_PROBES), origin + slope * _PROBES):
        return Line(root, origin, slope)
    offset, top = f(np.array([-_FAR])), f(np.array([_FAR]))
    if not _same(f(np.array([-_FAR / 1e3])), offset):
        return None
    first = _least(lambda x: np.abs(f(x) - offset) > 1e-6, offset.shape)
    height = f(first + 1e-9 * (np.abs(first) + 1e-3)) - offset
    if (np.abs(height) < 1e-4).any():
        return None
    most = np.rint((top - offset) / height)
    most = np.where(most > _MOST_STAIRS, np.inf, most)
    spacing = np.ones_like(first)
    if most.max() > 1:
        spacing = _least(lambda x: (f(x) - offset) / height > 1.5, offset.shape) - first
    # A level is a float32, so a step just above one is strict.
    is_strict = bool(most.max() == 1 and (first.astype(np.float32) < first).all())
    first = first.astype(np.float32).astype(np.float64) if is_strict else first
    stairs = Stairs(root, offset, height, first, spacing, float(most.max()), is_strict)
    treads = first + spacing * (np.arange(-3, 20)[:, None] + np.array([0.01, 0.99])[:, None, None])
    probes = np.concatenate([first + _PROBES, *treads])
    return stairs if _same(f(probes), offset + height * stairs.reached(probes)) else None


class Switches:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._roots: dict[Value, Value] = {}
        self._found: dict[Value, Line | Stairs | None] = {}
        # The values that a jump has gone into, and those that nothing explains.
        self._stepped: set[Value] = set()
        self._unknown: set[Value] = set()
        # The comparison from which alone a value follows.
        self._deciders: dict[Value, Value] = {}

    def root(self, value: Value) -> Value:
        """Returns the earliest value of which this one is a pointwise function."""
        if value not in self._roots:
            waiting = [value]
            while waiting:
                top = waiting[-1]
                is_pointwise = top.op not in ("input", "map", "pool")
                sources = [x for x in top.operands if not x.is_constant and is_pointwise]
                if missing := [x for x in sources if x not in self._roots]:
                    waiting += missing
                    continue
                roots = {self._roots[x] for x in sources}
                # A state is a function of a constant input too, but of another in each step.
                is_state = len({self._steps.is_static(x) for x in sources}) > 1
                self._roots[waiting.pop()] = top if is_state or len(roots) != 1 else roots.pop()
        return self._roots[value]

    def _function(self, value: Value, root: Value) -> Callable[[Array], Array]:
        def f(x: Array) -> Array:
            known = {root: x}

            def at(part: Value) -> Array:
                if part not in known:
                    known[part] = (
                        part.numbers
                        if part.is_constant
                        else part.compute([*map(at, part.operands)])
                    )
                return known[part]

            return at(value)

        return f

    def of(self, value: Value) -> Line | Stairs | None:
        """Returns what the value is, unless its own operation says that, or nothing does."""
        if value not in self._found:
            self._found[value] = None
            sources = [x for x in value.operands if not x.is_constant]
            if (root := self.root(value)) is value:
                if value.op in COMPARISONS:
                    self._deciders[value] = value
                return None
            for source in sources:
                self.of(source)
            is_unknown = value.op not in _SYMBOLIC or not self._unknown.isdisjoint(sources)
            is_stepped = not self._stepped.isdisjoint(sources)
            is_tried = is_unknown or (is_stepped and value.op in (*COMPARISONS, "max", "min"))
            decider, *others = {self._deciders.get(x) for x in sources}
            if decider is not None and not others:
                self._deciders[value] = decider
                self._stepped.add(value)
                if is_tried:
                    no, yes = map(self._function(value, decider), (np.zeros(1), np.ones(1)))
                    self._found[value] = Line(decider, no, yes - no)
                return self._found[value]
            if is_tried:
                self._found[value] = _classify(root, self._function(value, root))
            elif value.op in COMPARISONS:
                self._deciders[value] = value
            found = self._found[value]
            if is_unknown and found is None:
                self._unknown.add(value)
            if not isinstance(found, Line) and (is_stepped or found or value.op in COMPARISONS):
                self._stepped.add(value)
        return self._found[value]
