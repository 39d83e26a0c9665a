"""Fits a neuron of two states, each step of which is linear once the last spike is known."""

from __future__ import annotations

import itertools

import numpy as np

from ._equations import Equations
from ._maps import Array
from ._neurons import Layer, NoLeakyNeuron
from ._polynomials import ZERO, Key, Polynomial, single
from ._start import Start, current_in, drive_of, snapped
from ._steps import Lagged
from ._values import Value

_TARGETS = ("voltage", "adaptation", "threshold")
_SOURCES = ("voltage", "adaptation", "inflow", "one")
_MOST_CHOICES = 200
_NOT_LINEAR = "a step that is not linear in two states and one input"


def _require_equal(a: Array, b: Array) -> None:
    size = np.maximum(np.abs(a), np.abs(b)).max(axis=-1, keepdims=True)
    if (np.abs(a - b) > 1e-7 * size).any():
        raise NoLeakyNeuron(_NOT_LINEAR)


def _own_states(equations: Equations, spike: Value) -> list[Value]:
    """Returns the state that takes the input, and then those that answer to it or to spikes."""
    states = [x for x in equations.upstream(spike) if x in equations.states]
    voltage = next((x for x in states if equations.is_driven(x)), states[0])

    def answers(state: Value) -> bool:
        reads = equations.upstream(state)
        fires = any(equations.is_spike(x) and voltage in equations.upstream(x) for x in reads)
        return voltage in reads or fires

    return [voltage, *(x for x in states if x is not voltage and answers(x))]


def _step_of(
    equations: Equations, spike: Value, pair: list[Value], states: frozenset[Value]
) -> tuple[list[Polynomial], Array | None]:
    """Returns the states and the margin in terms of the last step, and the first state's floor."""
    rows = [
        *(equations.definition(x, states) for x in pair),
        equations.firing(spike, states).margin,
    ]
    floors = [x for row in rows for x in row.factors if x.value.op in ("max", "min")]
    floors = [
        x
        for x in floors
        if not equations.is_spike(x.value) and pair[0] in equations.upstream(x.value)
    ]
    floor = None
    if floors:
        atom, gate = floors[0], Lagged(spike)
        argument, level = equations.floor(atom.value, states)
        quiet = rows[0].given(gate, False)
        is_read = any(x in row.factors for row in rows[1:-1] for x in (atom, Lagged(pair[0])))
        if (
            set(floors) != {atom}
            or atom.lag
            or is_read
            or quiet.factors != [atom]
            or (quiet[Key(atom=atom)] <= 0).any()
        ):
            raise NoLeakyNeuron("a clamp that is no floor under the potential")
        floor = quiet[Key(atom=atom)] * level + quiet.constant
        if gate in argument.factors:
            # What a reset leaves is a constant, or the margin and a constant.
            fired = argument.given(gate, True)
            left = fired if fired.is_constant else fired - rows[-1]
            if not left.is_constant or (left.constant < level).any():
                raise NoLeakyNeuron("a floor above what a reset leaves")
        rows = [row.with_atom(atom, argument) for row in rows]
    for _ in pair:
        for k, state in enumerate(pair):
            rows = [row.with_atom(Lagged(state), rows[k]) for row in rows]
    return rows, floor


def _matrices(rows: list[Polynomial], spike: Value, pair: list[Value]) -> tuple[Array, Polynomial]:
    """Returns the factors as [neuron, last spike, target, source], and the inflow."""
    now, before = Lagged(spike), Lagged(spike, 1)
    cases = [
        [[row.given(now, s).given(before, last) for row in rows] for last in (False, True)]
        for s in (False, True)
    ]
    keys = dict.fromkeys(key for case in cases for mode in case for row in mode for key, _ in row)
    states = [Key(atom=Lagged(x, 1)) for x in pair]
    inputs = [key for key in keys if key not in (*states, Key())]
    if now in rows[-1].factors or any(
        len(key.factors) > 1 or key.factors[0].value in (*pair, spike) for key in inputs
    ):
        raise NoLeakyNeuron(_NOT_LINEAR)
    size = max(len(factor) for row in rows for _, factor in row)
    table = np.zeros((2, size, 2, 3, len(inputs) + 3))
    places = {
        **dict(zip(states, (0, 1), strict=False)),
        **{key: 2 + k for k, key in enumerate(inputs)},
        Key(): -1,
    }
    targets = [*range(len(pair)), 2]
    for s, last in itertools.product((0, 1), repeat=2):
        for target, row in zip(targets, cases[s][last], strict=True):
            for key, factor in row:
                table[s, :, last, target, places[key]] = factor
    step = table[0].copy()

    if not np.array_equal(table[0], table[1]):
        # This step's reset moves to the start of the next, as a map of the states without it.
        quiet, fired = (part[:, :, :2].swapaxes(1, 2).reshape(size, 2, -1) for part in table)
        one = np.broadcast_to(np.tile(np.eye(len(inputs) + 3)[-1], 2), (size, 1, quiet.shape[-1]))
        basis = np.concatenate([quiet, one], axis=1)
        reset = np.eye(2, 3) + (fired - quiet) @ np.linalg.pinv(basis, 1e-10)
        _require_equal(reset @ basis, fired)
        after = step[:, 1, :, :2] @ reset
        step[:, 1, :, :2] = after[..., :2]
        step[:, 1, :, -1] += after[..., 2]

    direction = step[:, :1, :1, 2:-1]
    length = np.maximum((direction**2).sum(axis=-1, keepdims=True), 1e-300)
    shares = (step[..., 2:-1] * direction).sum(axis=-1, keepdims=True) / length
    _require_equal(shares * direction, step[..., 2:-1])
    inflow = Polynomial((key, direction[:, 0, 0, k]) for k, key in enumerate(inputs))
    return np.concatenate([step[..., :2], shares, step[..., -1:]], axis=-1), inflow


def _initial(
    step: Array, inflows: list[Array], rests: list[list[Array | None]], gain: Array
) -> Array:
    """Runs the step at rest backwards from the first time at which the module shows all states."""
    reached, kept = np.zeros((len(step), 2, 1)), np.eye(2)
    for inflow, *shown in zip(inflows, *rests, strict=False):
        reached = step[..., :2] @ reached + step[..., 2:3] * inflow[:, None, None] + step[..., 3:]
        kept = step[..., :2] @ kept
        if all(x is not None for x in shown):
            both = np.broadcast_arrays(gain * shown[0], [*shown, ZERO][1], reached[:, 0, 0])
            wanted = np.stack(both[:2], axis=1)[..., None]
            gap = snapped(wanted - reached, wanted, reached)
            return np.asarray((np.linalg.pinv(kept, 1e-8) @ gap if gap.any() else gap)[..., 0])
    return np.zeros((1, 2))


def _fit(
    equations: Equations, steps: int, spike: Value, pair: list[Value], others: frozenset[Value]
) -> Layer:
    rows, floor = _step_of(equations, spike, pair, others | set(pair))
    step, inflow = _matrices(rows, spike, pair)

    if len(pair) == 1 and (growth := np.abs(step[:, 0, 0, 0]).max()) > 1 + 1e-7:
        raise NoLeakyNeuron(f"a potential that grows by the factor {growth:.6g} in each step")

    # The voltage is scaled to be the margin's part that the input moves at once.
    gain = np.where(np.abs(step[:, 0, 2, 2]) > 1e-9, step[:, 0, 2, 2], 1)
    if floor is not None and (gain < 0).any():
        raise NoLeakyNeuron("a ceiling on its potential")
    step[:, :, 0] *= gain[:, None, None]
    step[..., [0, 2]] /= gain[:, None, None, None]
    inflow = inflow.times(gain)
    step[:, :, 2] = step[:, :, 0] - step[:, :, 2]
    current = current_in(equations, inflow, pair)
    if current is None:
        bias = step[:, 0, 0, 3].copy()
        step[..., 3] -= step[..., 2] * bias[:, None, None]
        inflow += single(Key(), bias)

    own = [*pair, *(equations.states - others), *([current.value] if current else [])]
    start = Start(equations, steps, own)
    drive = drive_of(start, inflow, spike, current)
    rests = [start.rest(state, drive.horizon) for state in pair]
    initial = _initial(step[:, 0, :2], drive.inflows(steps), rests, gain)

    threshold = step[:, 0, 2, 3].copy()
    step[:, 1] -= step[:, 0]
    step[:, 0, 2, 3] = 0
    step[:, 0, 0, 2] -= 1
    fields = {"w0": initial[:, 1]}
    for last, target, source in np.argwhere(np.abs(step).max(axis=0) > 1e-11):
        name = f"{_TARGETS[target]}_from_{_SOURCES[source]}" + "_after_spike" * int(last)
        fields[name] = step[:, last, target, source]
    floor = None if floor is None else floor * gain
    firing = equations.firing(spike)
    return Layer(
        pair[0], drive, ZERO, initial[:, 0], ZERO, floor, firing, threshold, adaptation=fields
    )


def fit_adaptive(equations: Equations, steps: int, spike: Value) -> Layer:
    """Tries the values on the neuron's loops as its states, until a step needs no earlier ones."""
    own = _own_states(equations, spike)
    if len(own) > 2:
        raise NoLeakyNeuron(f"{len(own)} states that its spikes or its potential change")
    if equations.firing(spike).most > 1:
        raise NoLeakyNeuron("adaptation and several spikes a step")
    others = equations.states - set(own)
    loops = [
        x
        for x in equations.upstream(spike, others)
        if x not in others and equations.is_on_loop(x, others)
    ]
    choices = itertools.chain([tuple(own)], itertools.permutations(loops, len(own)))
    failures: list[NoLeakyNeuron] = []
    for pair in choices:
        if len(failures) == _MOST_CHOICES:
            break
        stops = others | set(pair)
        if any(x not in pair and equations.is_on_loop(x, stops) for x in loops):
            continue
        try:
            return _fit(equations, steps, spike, list(pair), others)
        except NoLeakyNeuron as failure:
            failures.append(failure)
    raise failures[0]
