"""What reaches a layer: the messages of others, each through a chain of linear maps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..errors import Error
from ._equations import Equations
from ._maps import Array, Delays, Map, Scale
from ._polynomials import Polynomial
from ._values import Value


class Term(NamedTuple):
    source: Value | Sum
    lag: int
    chain: tuple[Map, ...] = ()


@dataclass(frozen=True)
class Sum:
    """Spikes that add up before they meet weights, as in a residual block."""

    terms: frozenset[Term]
    size: int


class Signal(NamedTuple):
    terms: tuple[Term, ...]
    offset: Array

    def then(self, step: Map) -> Signal:
        if isinstance(step, Scale) and (step.factors == 1).all():
            return self
        terms = tuple(term._replace(chain=(*term.chain, step)) for term in self.terms)
        return Signal(terms, step(self.offset))

    def delayed(self, steps: int) -> Signal:
        return Signal(
            tuple(term._replace(lag=term.lag + steps) for term in self.terms), self.offset
        )

    def plus(self, other: Signal) -> Signal:
        return Signal(self.terms + other.terms, self.offset + other.offset)


def scale(name: str, factors: Array | float, size: int) -> Scale:
    return Scale(name, np.broadcast_to(np.asarray(factors, np.float64), size))


def named(value: Value) -> Map:
    """Equal maps are shared, so a map's own name may be another layer's."""
    shared: Map = value.detail
    return replace(shared, name=value.place.name_for(shared.name.rpartition(".")[2]))


def operand_of(equations: Equations, value: Value) -> Signal:
    """Returns what a map or a pool is applied to."""
    (operand,) = value.operands
    inner = signal_of(equations, equations.at(equations.steps.place(operand)), operand)
    are_spikes = all(
        isinstance(term.source, Value) and equations.is_spike(term.source) and not term.chain
        for term in inner.terms
    )
    if len(inner.terms) > 1 and are_spikes:
        return Signal((Term(Sum(frozenset(inner.terms), operand.size), 0),), inner.offset)
    return inner


def _through_delays(signal: Signal, value: Value) -> Signal:
    if signal.offset.any():
        raise Error(
            f"{value.place} delays a signal with a constant offset",
            "add the bias or the batch norm after the convolution along time",
        )
    total = Signal((), np.zeros(value.size))
    for lag, weights in replace(value.detail, name=value.place.name_for("conv")).by_lag():
        total = total.plus(signal.delayed(lag).then(weights))
    return total


def signal_of(equations: Equations, polynomial: Polynomial, target: Value) -> Signal:
    size = target.size
    signal = Signal((), np.broadcast_to(polynomial.constant, size))
    for key, factors in polynomial:
        if len(key.factors) > 1:
            gate = min(key.gates, key=lambda part: part.value.index).value
            raise Error(
                f"{target.place} multiplies a signal by the spikes of {gate.place}, as a gate does "
                "or the potential after a reset to zero",
                "send on only spikes, or potentials that never reset; join layers by adding",
            )
        for value, lag in key.factors:
            part = Signal((Term(value, 0),), np.zeros(size))
            if isinstance(value.detail, Delays):
                part = _through_delays(operand_of(equations, value), value)
            elif value.op == "map":
                part = operand_of(equations, value).then(named(value))
            name = target.place.name_for("factor") + ".scale"
            signal = signal.plus(part.delayed(lag).then(scale(name, factors, size)))
    return signal
