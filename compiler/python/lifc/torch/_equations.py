"""Writes the repeated step as equations between spikes, states and what weights bring."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..errors import Error
from ._maps import Array
from ._operators import unsupported
from ._polynomials import Key, Polynomial, constant, gated, single
from ._steps import Lagged, Steps
from ._switches import Line, Stairs, Switches
from ._values import COMPARISONS, Value

_SOURCES = ("input", "map", "pool")
# A threshold that is at least this, and this many times any potential, is never meant to be met.
_OUT_OF_REACH = 1000
# A longer product of spikes comes from steps that were not paired, and would double with each.
_MOST_GATES = 5


@dataclass(frozen=True)
class Spike:
    """How a value of the module follows from a spike: offset + height * spike, `lag` steps ago."""

    # The first value that was found to show this spike. None if there never is one.
    source: Value | None
    lag: int = 0
    is_inverted: bool = False


class Firing(NamedTuple):
    # It fires where this is above zero, or unless it is strict at zero too.
    margin: Polynomial
    is_strict: bool
    most: float
    # Between the levels of a count, in the margin's units.
    spacing: Array


class Floor(NamedTuple):
    """max(argument, level)."""

    argument: Polynomial
    level: Array


class Equations:
    def __init__(self, steps: Steps, outputs: Iterable[Value]) -> None:
        self.steps = steps
        self._switches = Switches(steps)
        self._faults: dict[Value, Error] = {}
        self._sources: dict[Value, list[Value]] = {}
        self._spikes: dict[Value, Spike] = {}
        self._cache: dict[tuple[Value, frozenset[Value]], Polynomial] = {}
        outputs = [steps.place(output).value for output in outputs]
        self._explore([*outputs])
        self._states: set[Value] = set()
        # A neuron's state is the one nearest to its threshold, and so the potential before a reset.
        for start in [*self._spikes, *outputs]:
            self._choose_states([start, *self.upstream(start)] if start in self._sources else [])
        self._choose_states(self._sources)
        self.states = frozenset(self._states)
        self._merge_spikes()

    def _operands(self, value: Value) -> list[Lagged]:
        switch = self._switches.of(value)
        return [self.steps.place(x) for x in ([switch.root] if switch else value.operands)]

    def _explore(self, waiting: list[Value]) -> None:
        for value in waiting:
            if value in self._sources or value.is_constant:
                continue
            self._sources[value] = []
            try:
                self.steps.require_repeated(value)
            except Error as error:
                self._faults[value] = error
                continue
            switch = self._switches.of(value)
            if isinstance(switch, Stairs) or (not switch and value.op in COMPARISONS):
                self._spikes[value] = Spike(value)
            self._sources[value] = [
                x.value for x in self._operands(value) if not x.value.is_constant
            ]
            waiting += self._sources[value]

    def upstream(self, value: Value, stops: Collection[Value] = ()) -> list[Value]:
        """Returns what the value is a pointwise function of, up to spikes, weights and `stops`."""
        found = dict.fromkeys(self._sources[value])
        waiting = list(found)
        for part in waiting:
            if part not in stops and part not in self._spikes and part.op not in _SOURCES:
                fresh = [x for x in dict.fromkeys(self._sources[part]) if x not in found]
                found.update(dict.fromkeys(fresh))
                waiting += fresh
        return waiting

    def is_on_loop(self, value: Value, stops: Collection[Value] = ()) -> bool:
        is_open = value not in self._spikes and value.op not in _SOURCES
        return is_open and value in self.upstream(value, stops)

    def _choose_states(self, values: Iterable[Value]) -> None:
        for value in values:
            if value not in self._states and self.is_on_loop(value, self._states):
                self._states.add(value)

    def is_driven(self, state: Value) -> bool:
        """Whether more than the neuron's own spikes reach the state."""
        return any(
            x.op in _SOURCES or (x in self._spikes and state not in self.upstream(x))
            for x in self.upstream(state, self.states)
        ) or any(
            x in self.states and state not in self.upstream(x) and self.is_driven(x)
            for x in self.upstream(state, self.states)
        )

    def _merge_spikes(self) -> None:
        """A module may compare one potential with its threshold several times, and either way."""
        merged: dict[Value, Spike] = {}
        known: dict[frozenset[Lagged], list[tuple[Value, Firing]]] = {}
        for value in self._spikes:
            try:
                firing = self._firing(value, Spike(value), self.states)
            except Error as error:
                self._faults[value] = error
                continue
            margin = firing.margin
            lag = min((part.lag for part in margin.factors), default=0)
            driven = [
                x for x in margin.factors if x.value in self.states and self.is_driven(x.value)
            ]
            is_inverted = (
                firing.most == 1 and bool(driven) and margin[Key(atom=driven[0])].sum() < 0
            )
            firing = self._firing(value, Spike(value, lag, is_inverted), self.states)
            similar = known.setdefault(frozenset(firing.margin.factors), [])
            source = next(
                (
                    first
                    for first, other in similar
                    if firing[1:3] == other[1:3]
                    and firing.most == 1
                    and firing.margin.is_multiple_of(other.margin)
                ),
                value,
            )
            similar.append((source, firing))
            merged[value] = Spike(source, lag, is_inverted)
        self._spikes.update(merged)
        self._cache.clear()
        silent = {
            value
            for value, spike in merged.items()
            if spike.source is value and self._is_silent(value)
        }
        for value, spike in merged.items():
            if spike.source in silent:
                self._spikes[value] = Spike(None, spike.lag, spike.is_inverted)
        self._cache.clear()

    def _is_silent(self, value: Value) -> bool:
        firing = self.firing(value)
        margin = Polynomial(
            t for t in firing.margin if all(g.value is not value for g in t[0].gates)
        )
        match margin.factors:
            case [Lagged(state, 0) as atom] if state in self.states:
                reach = _OUT_OF_REACH * max(self.peak(state), 1) * np.abs(margin[Key(atom=atom)])
                return bool((-margin.constant >= reach).all())
        # A potential that was just reset to below its threshold cannot be above it.
        for gate in {gate for key, _ in margin for gate in key.gates}:
            other, fired = self.firing(gate.value), margin.given(gate, True)
            stays_below = (fired.constant <= 0 if firing.is_strict else fired.constant < 0).all()
            is_same = margin.given(gate, False).is_multiple_of(other.margin.delayed(gate.lag))
            if fired.is_constant and stays_below and is_same and firing[1:3] == other[1:3]:
                return True
        return False

    def peak(self, value: Value) -> float:
        return max(float(np.abs(like.numbers).max()) for like in self.steps.history(value))

    def _firing(self, value: Value, spike: Spike, states: frozenset[Value]) -> Firing:
        operands = [self.at(x, states) for x in self._operands(value)]
        if isinstance(stairs := self._switches.of(value), Stairs):
            firing = Firing(
                operands[0] - constant(stairs.first), stairs.is_strict, stairs.most, stairs.spacing
            )
        else:
            firing = Firing(operands[0] - operands[1], value.op == "gt", 1, np.ones(1))
        margin = firing.margin.delayed(-spike.lag).times(-1 if spike.is_inverted else 1)
        return firing._replace(margin=margin, is_strict=firing.is_strict != spike.is_inverted)

    def firing(self, spike: Value, states: frozenset[Value] | None = None) -> Firing:
        return self._firing(spike, self._spikes[spike], self.states if states is None else states)

    def is_spike(self, value: Value) -> bool:
        return value in self._spikes

    def spike_key(self, spike: Value, lag: int) -> Key:
        stairs = self._switches.of(spike)
        is_count = isinstance(stairs, Stairs) and stairs.most > 1
        return Key(atom=Lagged(spike, lag)) if is_count else gated(Lagged(spike, lag))

    def floor(self, value: Value, states: frozenset[Value] | None = None) -> Floor:
        """Of a "min", the argument and level are negated."""
        sign = 1 if value.op == "max" else -1
        operands = [self.at(x, states).times(sign) for x in self._operands(value)]
        a, b = sorted(operands, key=lambda part: part.is_constant)
        return Floor(a, b.constant) if b.is_constant else Floor(b - a, np.zeros(1))

    def at(self, lagged: Lagged, states: frozenset[Value] | None = None) -> Polynomial:
        """Returns a value of the last step, so many steps ago, in terms of `states`."""
        value, lag = lagged
        states = self.states if states is None else states
        if value.is_constant:
            if np.isnan(value.numbers).any():
                raise Error(f"{value.place} holds a NaN", "train the model again")
            return constant(value.numbers)
        if value in self._faults:
            raise self._faults[value]
        if value in states or value.op in _SOURCES:
            return single(Key(atom=lagged))
        return self.definition(value, states).delayed(lag)

    def definition(self, value: Value, states: frozenset[Value] | None = None) -> Polynomial:
        states = self.states if states is None else states
        if (value, states) not in self._cache:
            defined = self._define(value, states)
            if any(len(key.gates) > _MOST_GATES for key, _ in defined):
                raise self.steps.difference(value)
            self._cache[value, states] = defined
        return self._cache[value, states]

    def _define(self, value: Value, states: frozenset[Value]) -> Polynomial:
        switch = self._switches.of(value)
        if (spike := self._spikes.get(value)) is not None:
            shown = Polynomial()
            if spike.source:
                shown = single(self.spike_key(spike.source, spike.lag))
            shown = constant(1) - shown if spike.is_inverted else shown
            return (
                shown.times(switch.height) + constant(switch.offset)
                if isinstance(switch, Stairs)
                else shown
            )
        if value.op in ("max", "min") and not switch:
            own = single(Key(atom=Lagged(value)), 1 if value.op == "max" else -1)
            if any(x.is_constant for x in value.operands):
                return own
            return self.at(self._operands(value)[0], states) + own
        parts = [self.at(x, states) for x in self._operands(value)]
        result = None
        if isinstance(switch, Line):
            result = parts[0].times(switch.slope) + constant(switch.offset)
        elif value.op == "add":
            result = Polynomial(term for part in parts for term in part)
        elif value.op == "sub":
            result = parts[0] - parts[1]
        elif value.op == "mul":
            result = parts[0].product(parts[1])
        elif value.op == "div" and parts[1].is_constant and parts[1].constant.all():
            result = parts[0].times(1 / parts[1].constant)
        elif value.op == "where" and (chosen := parts[0].product(parts[1] - parts[2])) is not None:
            result = parts[2] + chosen
        if result is None:
            is_product = value.op in ("mul", "div")
            raise unsupported(f"{value.op} of two signals" if is_product else value.op, value.place)
        return result

    def recorded(self, spike: Value) -> list[tuple[Array, Array] | None]:
        """Returns the spikes, and the distances from a tie, from the last step back."""
        own, stairs = self._spikes[spike], self._switches.of(spike)
        found: list[tuple[Array, Array] | None] = [None] * own.lag
        for like in self.steps.history(spike):
            count, distance = like.numbers.astype(np.float64), np.full(1, np.inf)
            if isinstance(stairs, Stairs):
                count = np.rint((count - stairs.offset) / stairs.height)
                if not like.is_constant:
                    x = self._switches.root(like).numbers
                    level = np.clip(
                        np.rint((x - stairs.first) / stairs.spacing), 0, stairs.most - 1
                    )
                    distance = np.abs(x - stairs.first - level * stairs.spacing)
            elif like.op in COMPARISONS:
                distance = np.abs(like.operands[0].numbers - like.operands[1].numbers)
            found.append((1 - count if own.is_inverted else count, distance))
        return found

    def at_rest(self, value: Value, own: Collection[Value], known: dict[Value, Array]) -> Array:
        """Returns what any step's value would be if nothing fired, and no other layer sent."""
        if value.is_constant:
            return value.numbers
        if value not in known:
            last = self.steps.place(value).value
            switch = self._switches.of(value) if last in self._sources else None
            is_floor = value.op in ("max", "min") and not switch
            traced = [x for x in value.operands if not x.is_constant]
            if last in self._spikes:
                known[value] = self.definition(last).constant
            elif value.op in ("input", "pool") or (last in self.states and last not in own):
                known[value] = np.zeros(1)
            elif is_floor:
                passes = len(traced) > 1 or any(
                    state in self.upstream(last) for state in own if last in self._sources
                )
                known[value] = self.at_rest(traced[0], own, known) if passes else np.zeros(1)
            elif value.op == "map":
                x = self.at_rest(traced[0], own, known)
                known[value] = (
                    value.detail(np.broadcast_to(x, traced[0].size)) if x.any() else np.zeros(1)
                )
            else:
                known[value] = value.compute([self.at_rest(x, own, known) for x in value.operands])
        return known[value]
