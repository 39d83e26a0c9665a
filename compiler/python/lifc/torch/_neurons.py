"""Fits a layer's equations to the leaky neuron and its reset rules."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ..errors import Error
from ._equations import Equations, Firing
from ._maps import Array
from ._polynomials import ZERO, Key, Polynomial, close, constant, gated, single
from ._start import Drive, Start, current_in, drive_of, leak_start
from ._steps import Lagged
from ._values import Value


@dataclass
class Layer:
    # The module's value that names it.
    state: Value
    drive: Drive
    beta: Array
    initial: Array
    leak: Array = field(default_factory=lambda: ZERO)
    floor: Array | None = None
    firing: Firing | None = None
    threshold: Array = field(default_factory=lambda: ZERO)
    reset: str = "none"
    reset_value: Array = field(default_factory=lambda: ZERO)
    # The other fields of the node Adaptive.
    adaptation: dict[str, Array] | None = None
    # What lifc calls its potential, in the module's values.
    potential: Polynomial | None = None


class NoLeakyNeuron(Exception):
    """It says what does not fit."""


class SeveralStates(NoLeakyNeuron):
    pass


def lift_floor(
    equations: Equations,
    body: Polynomial,
    state: Value,
    spike: Value | None,
    threshold: Array,
) -> tuple[Polynomial, Array | None]:
    """Returns the state's definition without a floor under it, and that floor."""
    floors = [
        x for x in body.factors if x.value.op in ("max", "min") and not equations.is_spike(x.value)
    ]
    floors = [x for x in floors if state in equations.upstream(x.value)]
    if not floors:
        return body, None
    (atom, *others) = floors
    argument, level = equations.floor(atom.value)
    argument, factor = argument.delayed(atom.lag), body[Key(atom=atom)]
    if not others and body.factors == [atom] and (factor > 0).all():
        return body.with_atom(atom, argument), factor * level + body.constant

    # Otherwise it acts on the last step's potential, which must come to the same.
    before = Lagged(state, 1)
    if others or spike is None or before in body.factors:
        raise NoLeakyNeuron("a clamp that is no floor under the potential")
    key = equations.spike_key(spike, 1)
    gate = next((gate for own, _ in argument for gate in own.gates), Lagged(spike, 1))
    quiet = argument.given(gate, False).without(key)
    fired = argument.given(gate, True)
    slope = quiet[Key(atom=before)]
    if quiet.factors != [before] or not (slope > 0).all():
        raise NoLeakyNeuron("a clamp that is no floor under the potential")
    if fired.is_constant:
        argument += single(gated(gate), np.maximum(level - fired.constant, 0))
    else:
        least = fired[Key(atom=before)] * threshold + fired[key] + fired.constant
        if (
            (least < level - 1e-6 * np.abs(threshold)).any()
            or (fired[Key(atom=before)] < 0).any()
            or (slope * threshold + fired[key] < -1e-6 * np.abs(threshold)).any()
            and key.atom
        ):
            raise NoLeakyNeuron("a floor above what a reset leaves")
    floor = (level - quiet.constant) / slope
    if (floor >= threshold).any():
        raise NoLeakyNeuron("a floor at or above its threshold")
    return body.with_atom(atom, argument), floor


def _own_gate(equations: Equations, body: Polynomial, spike: Value, firing: Firing) -> Lagged:
    """Returns what says that the last step fired. For a count, that is a comparison of its own."""
    for gate in (gate for key, _ in body for gate in key.gates if gate.lag == 1):
        other = equations.firing(gate.value)
        if firing.most > 1 and not other.is_strict and other.margin.is_multiple_of(firing.margin):
            return gate
    return Lagged(spike, 1)


def _fit_reset(
    equations: Equations, layer: Layer, body: Polynomial, spike: Value, own: Polynomial
) -> Polynomial:
    """Sets the layer's reset, and returns the rest of the body. `own` is this step's potential."""
    assert layer.firing is not None
    beta, threshold = layer.beta, layer.threshold
    gate, sent = _own_gate(equations, body, spike, layer.firing), equations.spike_key(spike, 1)
    fires = single(gated(gate)).delayed(-1)
    before = Lagged(layer.state, 1)
    layer.potential = own
    if any(gate in key.gates and key.atom for key, _ in body):
        quiet, fired = body.given(gate, False), body.given(gate, True)
        rest = quiet.without(Key(atom=before))
        if fired.is_constant and not rest.is_constant:
            layer.reset, layer.reset_value = "zero-delayed", fired.constant
            return rest
        jump = fired.constant - quiet.constant
        if (
            not fired.without(Key()).equals(rest.without(Key()))
            or (jump[..., None] * (beta == 0)[..., None]).any()
        ):
            raise NoLeakyNeuron("a reset that keeps a part of the potential")
        layer.reset, layer.reset_value = "zero", jump / np.where(beta > 0, beta, 1)
        cleared = fires.product(constant(layer.reset_value) - own)
        layer.potential = own + (cleared or Polynomial())
        return rest

    rest = body.without(Key(atom=before))
    taken = single(sent, threshold).delayed(-1)
    for late in {g.value for key, _ in rest for g in key.gates} - {spike}:
        # snnTorch without its delay compares what the reset left once more.
        left = own - taken + single(gated(Lagged(late, 1)), threshold)
        owed = Polynomial(
            [
                (sent, -beta * threshold),
                (gated(Lagged(late, 2)), beta * threshold),
                (gated(Lagged(late, 1)), -threshold),
            ]
        )
        other = equations.firing(late)
        if (
            other.margin.is_multiple_of(left - constant(threshold))
            and other[1:3] == layer.firing[1:3]
        ):
            if not all(close(rest[key], factor) for key, factor in owed):
                raise NoLeakyNeuron("a second threshold")
            layer.reset, layer.potential = "subtract-no-delay", left
            return rest.without(*owed.terms)
    if not rest[sent].any():
        return rest
    # Without a leak the two are the same, but for the potential that they show.
    readers = equations.upstream(layer.state, equations.states)
    is_shown = any(
        equations.steps.place(x).lag == 1
        for y in readers
        if y.op in ("add", "mul")
        for x in y.operands
        if equations.steps.place(x).value is layer.state
    )
    if close(rest[sent], -threshold) and (is_shown or not close(beta, 1)):
        layer.reset = "subtract-delayed"
    elif close(rest[sent], -beta * threshold):
        layer.reset, layer.potential = "subtract", own - taken
    else:
        return rest
    return rest.without(sent)


def fit_leaky(equations: Equations, steps: int, state: Value, spike: Value | None) -> Layer:
    """Takes a state that fires `spike`, or that sends its potential."""
    atom, before = Lagged(state), Lagged(state, 1)
    layer = Layer(state, Drive(None, []), ZERO, ZERO)  # type: ignore[arg-type]
    sign: Array = np.ones(1)
    shift = ZERO
    if spike is not None:
        firing = layer.firing = equations.firing(spike)
        slope = firing.margin[Key(atom=atom)]
        if not slope.all():
            raise NoLeakyNeuron("a threshold that ignores its potential")
        sign, layer.threshold = np.sign(slope), -firing.margin.constant / np.abs(slope)
        if firing.most > 1 and not close(
            spacing := firing.spacing / np.abs(slope), layer.threshold
        ):
            shift = spacing - layer.threshold
    body, floor = lift_floor(equations, equations.definition(state), state, spike, layer.threshold)
    if floor is not None:
        if (sign < 0).any():
            raise NoLeakyNeuron("a ceiling on its potential")
        layer.floor = floor + shift

    # From here on the state is sign * the module's + shift.
    layer.threshold = layer.threshold + shift
    body = body.with_atom(before, (single(Key(atom=before)) - constant(shift)).times(sign))
    body = body.times(sign) + constant(shift)
    layer.beta = body[Key(atom=before)]
    if layer.beta.min() < -1e-7 or layer.beta.max() > 1 + 1e-7:
        worst = layer.beta[np.abs(layer.beta - 0.5).argmax()]
        raise NoLeakyNeuron(f"the decay {worst:.6g}, which is outside 0 to 1")
    layer.beta = layer.beta.clip(0, 1)
    inflow = body.without(Key(atom=before))
    if spike is not None:
        inflow = _fit_reset(
            equations, layer, body, spike, single(Key(atom=atom), sign) + constant(shift)
        )
    current = current_in(equations, inflow, [state])
    for key, _ in inflow:
        for value, _ in key.factors:
            is_inner = value in equations.states and Lagged(value) != (
                current and Lagged(current.value)
            )
            reads = (
                equations.upstream(value)
                if is_inner or (equations.is_spike(value) and value is not spike)
                else []
            )
            if (
                value is state
                or state in reads
                or (is_inner and spike in reads)
                or (len(key.factors) > 1 and value is spike)
            ):
                raise SeveralStates("more than one state that its spikes or its potential change")

    start = Start(equations, steps, [state, *([current.value] if current else [])])
    drive = layer.drive = drive_of(start, inflow, state, current)
    if current is not None and layer.beta.max() < 1:
        layer.leak = inflow.constant
    elif current is not None:
        drive.add([inflow.constant], stays=True)
    rest = [None if x is None else sign * x + shift for x in start.rest(state, drive.horizon)]
    inflows = [inflow + layer.leak for inflow in drive.inflows(len(rest))]
    is_late = layer.reset not in ("subtract", "zero", "none")
    is_strict = layer.firing is not None and layer.firing.is_strict
    highest = layer.threshold + 1e-30 * is_strict if is_late else np.inf
    layer.initial, pulses = leak_start(layer.beta, inflows, rest, highest)
    drive.add(pulses)
    return layer


def fit_memoryless(equations: Equations, steps: int, value: Value) -> Layer:
    """Takes a spike or a floor whose argument has no state of its own."""
    start = Start(equations, steps, ())
    if not equations.is_spike(value):
        argument, level = equations.floor(value)
        return Layer(value, drive_of(start, argument, value, None), ZERO, ZERO, floor=level)
    firing = equations.firing(value)
    threshold = firing.spacing if firing.most > 1 else -firing.margin.constant
    drive = drive_of(start, firing.margin + constant(threshold), value, None)
    return Layer(value, drive, ZERO, ZERO, firing=firing, threshold=threshold)


def refusal(value: Value, reason: object) -> Error:
    return Error(
        f"the neuron in {value.place} has {reason}",
        "use a leaky neuron with a synaptic current, one state of adaptation and a floor at most; "
        "the manual's page on modules lists them",
    )
