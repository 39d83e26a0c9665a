"""Finds how a layer starts, by comparing the module's first steps at rest with the layer's."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._equations import Equations
from ._maps import Array
from ._polynomials import Key, Polynomial
from ._signals import Signal, scale, signal_of
from ._steps import Lagged
from ._values import Value

# Beyond the longest lag, so many steps may differ from the later ones.
_EARLY_STEPS = 3


def snapped(gap: Array, *sizes: Array) -> Array:
    """Takes what is only float32's rounding for zero."""
    return np.where(
        np.abs(gap) <= 2e-6 * np.maximum.reduce(np.abs(np.broadcast_arrays(*sizes))), 0.0, gap
    )


@dataclass
class Start:
    equations: Equations
    # The number of steps that were traced.
    steps: int
    # The values that the layer holds itself.
    own: Collection[Value]

    def rest(self, state: Value, horizon: int) -> list[Array | None]:
        """Returns the state in each of the first steps, where the module shows it."""
        likes = self.equations.steps.history(state)
        known: dict[Value, Array] = {}
        first = self.steps - len(likes)
        shown = range(max(first, 0), min(max(horizon, first + 1), self.steps))
        return [
            self.equations.at_rest(likes[self.steps - 1 - t], self.own, known)
            if t in shown
            else None
            for t in range(max(horizon, shown.stop))
        ]


def leak_start(
    decay: Array, inflows: list[Array], rest: list[Array | None], highest: Any = np.inf
) -> tuple[Array, list[Array]]:
    """Returns a leaky state before the first step, and what each step needs besides its inflow.

    The state starts below `highest`, from where a late reset would be owed.
    """
    inflows = inflows + inflows[-1:] * (len(rest) - len(inflows))
    initial: Array = np.zeros(1)
    reached = initial
    for t, shown in enumerate(rest):
        reached = decay * reached + inflows[t]
        if shown is not None:
            kept = decay ** (t + 1)
            initial = snapped(shown - reached, shown, reached) / np.maximum(kept, 1e-3)
            initial = np.where(kept > 1e-3, initial, 0.0)
            break
    initial = np.where(initial < highest, initial, np.where(highest > 0, 0.0, 2 * highest - 1e-3))
    state, pulses = initial, []
    for inflow, shown in zip(inflows, rest, strict=False):
        state = decay * state + inflow
        pulses.append(
            np.zeros(1) if shown is None else snapped(shown - state, shown, state, inflow)
        )
        state = state + pulses[-1]
    return initial, pulses


@dataclass
class Drive:
    """What a layer's voltage receives, perhaps through a synaptic current."""

    signal: Signal
    # In place of the signal's offset: one for each of the first steps. The last one stays.
    biases: list[Array]
    alpha: Array | None = None

    def inflows(self, steps: int) -> list[Array]:
        currents: list[Array] = [np.zeros(1)]
        for bias in self.biases + self.biases[-1:] * (steps - len(self.biases)):
            currents.append(bias if self.alpha is None else self.alpha * currents[-1] + bias)
        return currents[1:]

    def add(self, inflows: list[Array], stays: bool = False) -> None:
        """Adds to the voltage in the first steps, and if it `stays` the last value ever after."""
        inflows = inflows + [inflows[-1] if stays else np.zeros(1)] * (len(self.biases) + 2)
        self.biases += self.biases[-1:] * (len(inflows) - len(self.biases))
        for t, inflow in enumerate(inflows):
            carried = 0 if self.alpha is None or t == 0 else self.alpha * inflows[t - 1]
            self.biases[t] = self.biases[t] + (inflow - carried)

    @property
    def horizon(self) -> int:
        return max((term.lag for term in self.signal.terms), default=0) + _EARLY_STEPS


def current_in(
    equations: Equations, inflow: Polynomial, voltage: Collection[Value]
) -> Lagged | None:
    """Returns the leaky state through which all of the inflow passes, if there is one."""
    match inflow.without(Key()).factors:
        case [current] if current.value in equations.states and current.value not in voltage:
            body = equations.definition(current.value)
            alpha = body[Key(atom=Lagged(current.value, 1))]
            others = body.without(Key(atom=Lagged(current.value, 1)))
            is_leak = all(len(key.factors) < 2 for key, _ in others) and not any(
                part.value in (current.value, *voltage)
                or part.value.op in ("max", "min")
                and equations.is_on_loop(part.value)
                for part in others.factors
            )
            if is_leak and alpha.min() >= 0 and alpha.max() <= 1:
                return current
    return None


def drive_of(start: Start, inflow: Polynomial, target: Value, current: Lagged | None) -> Drive:
    """With a `current`, the inflow's constant is left to the caller."""
    equations = start.equations
    if current is None:
        signal = signal_of(equations, inflow, target)
        return Drive(signal, [signal.offset])
    before = Key(atom=Lagged(current.value, 1))
    body = equations.definition(current.value)
    alpha, gain = body[before], inflow[Key(atom=current)]
    inner = signal_of(equations, body.without(before), current.value)
    rest = start.rest(current.value, Drive(inner, []).horizon)
    initial, pulses = leak_start(alpha, [inner.offset], rest)
    biases = [inner.offset + pulse for pulse in [*pulses, 0]]
    if current.lag == 0:
        biases[0] = biases[0] + alpha * initial
    else:
        biases = [np.zeros(1)] * (current.lag - 1) + [initial, *biases]
    signal = inner.delayed(current.lag).then(scale(f"{target.place.path}.gain", gain, target.size))
    return Drive(signal, [gain * bias for bias in biases], alpha)
