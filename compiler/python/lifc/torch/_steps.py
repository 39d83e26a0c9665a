"""Finds the step that a module repeats, by pairing each value with its like a step earlier.

A value of the last step then stands for all its likes, and reads its operands with a lag.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Callable
from typing import NamedTuple

from ._values import Misfit, Value, Values

# Of the values that may be another's like, so many of the latest are tried.
_MOST_CANDIDATES = 64


class Lagged(NamedTuple):
    value: Value
    lag: int = 0


def _alike(a: Value, b: Value) -> bool:
    if a.op == "input":
        return b.op == "input"
    return (a.op, a.detail, a.size, len(a.operands)) == (b.op, b.detail, b.size, len(b.operands))


def _operand_pairs(
    earlier: Value, later: Value, known: Callable[[Value], Value | None]
) -> list[tuple[Value, Value]]:
    """A state that starts as a Python number changes sides in a sum or a product."""
    orders = [earlier.operands]
    if later.op in ("add", "mul", "max") and len(later.operands) == 2:
        orders.append(earlier.operands[::-1])
    pairings = [list(zip(order, later.operands, strict=True)) for order in orders]
    return max(
        pairings, key=lambda pairs: sum(_alike(a, b) + 2 * (known(b) is a) for a, b in pairs)
    )


class Steps:
    def __init__(self, values: Values, inputs: list[Value]) -> None:
        self._values = values
        # It may be a constant, or something else altogether, if the first step is written apart.
        self._earlier = dict(zip(inputs[1:], inputs, strict=False))
        self._later: dict[Value, Value] = {}
        # How far the best of the failed matches got, and the value at which it failed.
        self._failure: tuple[int, Value | None] = (0, None)
        self.follow()

    def earlier(self, value: Value) -> Value | None:
        return self._earlier.get(value)

    def repeats(self, value: Value, like: Value | None = None) -> bool:
        """Pairs the value with `like`, or else with the latest that fits, if it has no pair yet."""
        if value in self._earlier or value in self._later:
            return True
        before = reversed(self._values.all[: value.index])
        candidates = [like] if like else [a for a in before if _alike(a, value)]
        for candidate in candidates[:_MOST_CANDIDATES]:
            if (pairs := self._match(candidate, value)) is not None:
                self._earlier.update(pairs)
                self.follow()
                return True
        return False

    def _match(self, earlier: Value, later: Value) -> dict[Value, Value] | None:
        """All of the last step must match. Further back, the first steps may differ."""
        pairs = {later: earlier}
        past = {earlier}
        waiting = [(-later.index, later)]
        while waiting:
            b = heapq.heappop(waiting)[1]
            a = pairs[b]
            must_match = (b not in past or b is earlier) and not a.is_constant
            matches = _alike(a, b)
            for x, y in (
                _operand_pairs(a, b, lambda y: self._earlier.get(y) or pairs.get(y))
                if matches
                else ()
            ):
                known = y if y.is_constant else self._earlier.get(y) or pairs.get(y)
                if known is None:
                    pairs[y] = x
                    past |= {x} - {y}
                    heapq.heappush(waiting, (-y.index, y))
                elif x is not known and (b not in past or not x.is_constant):
                    matches &= x.is_constant and not y.is_constant
            if must_match and not matches:
                self._failure = max(self._failure, (len(pairs), b), key=lambda own: own[0])
                return None
        return pairs

    def follow(self) -> None:
        """Pairs what is computed from paired values, and keeps the pairs that truly match."""
        self._later = {}
        for b in self._values.all:
            operands = tuple(y if y.is_constant else self._earlier.get(y, b) for y in b.operands)
            # What is computed from static values alone may be the first step of a state.
            moves = operands != b.operands and b not in operands
            if moves and (found := self._values.find(b.op, operands, b.detail)):
                self._earlier[b] = found
        # In the first step a constant may stand for any value, but a strict match comes first.
        for is_strict, b in itertools.product((True, False), reversed(self._values.all)):
            a = self._earlier.get(b, b)
            if a is not b and _alike(a, b) and a not in self._later:
                pairs = _operand_pairs(a, b, self.earlier)
                if all(
                    (x is y or not is_strict or not y.is_constant)
                    if x.is_constant
                    else self.earlier(y) is x
                    for x, y in pairs
                ):
                    self._later[a] = b

    def place(self, value: Value) -> Lagged:
        """Returns the value's like in the last step, and how many steps later that is."""
        lag = 0
        while value in self._later:
            value, lag = self._later[value], lag + 1
        return Lagged(value, lag)

    def history(self, value: Value) -> list[Value]:
        """Returns the value and its likes, back in time for as long as they are known."""
        likes = [value]
        while (a := self._earlier.get(likes[-1])) is not None and a is not likes[-1]:
            likes.append(a)
            if self._later.get(a) is not likes[-2]:
                break
        return likes

    def is_static(self, value: Value) -> bool:
        return self._earlier.get(value) is value

    def require_repeated(self, value: Value) -> None:
        """Takes a value of the last step."""
        if self.is_static(value) or value.op == "input":
            return
        likes = [a for a in self.history(value) if a is value or self.place(a).value is value]
        constants = [x for x in value.operands if x.is_constant]
        odd = [a for a in likes if not all(x in a.operands for x in constants)]
        if len(likes) < 2 or odd:
            raise self.difference(odd[0] if odd else value, is_sure=bool(odd))

    def difference(self, value: Value, is_sure: bool = False) -> Misfit:
        """Returns the error for a value that is not repeated, with the best guess at the cause."""
        cause = value if is_sure else self._failure[1] or value
        return Misfit(
            f"{cause.place} computes '{cause.op}' differently from step to step",
            "repeat one step, with the same layers and constants; use BatchNorm1d or BatchNorm2d "
            "in place of BatchNormTT, and a causal Conv1d for delays",
            progress=2,
        )
