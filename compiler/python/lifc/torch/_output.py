"""Chooses the output among what a module returns, and the decoder that it means."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch

from ..errors import Error
from ._equations import Equations
from ._maps import Array, Map, input_size
from ._operators import unsupported
from ._signals import Signal, named, scale, signal_of
from ._steps import Steps
from ._tracer import Tracer, numbers_of
from ._values import FIRST_FAULT, PLACE_BITS, Misfit, Value

Path = tuple[Any, ...]


def _tensors(result: Any, path: Path = ()) -> dict[Path, list[Any]]:
    """A list of equal shapes stays whole as well, since it may hold a tensor for each step."""
    if isinstance(result, torch.Tensor):
        return {path: [result]} if result.ndim else {}
    if (
        isinstance(result, list)
        and len(result) > 1
        and all(
            isinstance(item, torch.Tensor) and item.ndim and item.shape == result[0].shape
            for item in result
        )
    ):
        return {path: result, (*path, 0): result[:1], (*path, -1): result[-1:]}
    if isinstance(result, list | tuple):
        result = dict(enumerate(result))
    items = result.items() if isinstance(result, dict) else ()
    return {p: t for key, item in items for p, t in _tensors(item, (*path, key)).items()}


class Returned(NamedTuple):
    """Where samples and steps are in one of the module's results, once its calls are stacked."""

    path: Path
    batch_axis: int = 0
    # Whether that axis holds each sample's steps together, if it holds steps at all.
    is_batch_major: bool = True
    # Once samples are first.
    time_axis: int | None = None

    def stacked(self, results: list[Any], read: Any) -> Array:
        return np.stack(
            [read(tensor) for result in results for tensor in _tensors(result)[self.path]]
        )

    def by_sample(self, stacked: Array, batch: int) -> Array:
        moved = np.moveaxis(stacked, self.batch_axis, 0)
        if self.is_batch_major:
            return moved.reshape(batch, -1, *moved.shape[1:])
        return moved.reshape(-1, batch, *moved.shape[1:]).swapaxes(0, 1)

    def decoded(self, results: list[Any], batch: int) -> Array:
        values = self.by_sample(self.stacked(results, numbers_of), batch).astype(np.float64)
        return (values if self.time_axis is None else values.sum(self.time_axis + 1)).reshape(
            batch, -1
        )


class _Part(NamedTuple):
    """A value of one step, and what is done with it after the last."""

    value: Value
    chain: tuple[Map | float, ...]


@dataclass
class Output:
    returned: Returned
    size: int
    # The number of steps, if the result has an axis for them.
    steps: int | None = None
    parts: list[_Part] = field(default_factory=list)
    # The constants that are added after the last step, likewise.
    constants: list[_Part] = field(default_factory=list)
    takes_max: bool = False


def _unequal() -> Misfit:
    return Misfit(
        "the module's result weighs its steps unequally",
        "return every step, their sum, mean or maximum, or the last one",
        progress=3,
    )


def _collected(steps: Steps, value: Value) -> list[Value] | None:
    """Returns the terms of a running sum or maximum."""
    before = steps.earlier(value)
    is_pair = value.op in ("add", "max") and len(value.operands) == 2
    if not is_pair or before is None or before not in value.operands:
        return None
    last = next((x for x in value.operands if x is not before), value)
    reads = [last]
    for part in reads:
        if part is before:
            return None
        reads += [x for x in part.operands if x.index >= before.index and x not in reads]
    terms: list[Value] = []
    waiting = [value]
    for part in waiting:
        is_term = part.op != value.op or steps.place(part).value is steps.place(last).value
        (terms if is_term else waiting).extend([part] if is_term else part.operands)
        if len(terms) > len(steps.history(value)) + 2:
            return None
    return terms


def _descend(steps: Steps, output: Output, value: Value, chain: tuple[Map | float, ...]) -> None:
    """Follows what is done after the last step back to the values of the steps."""
    if value.is_constant:
        output.constants.append(_Part(value, chain))
        return
    operands = list(value.operands)
    if steps.repeats(value):
        if (terms := _collected(steps, value)) is None:
            output.parts.append(_Part(value, chain))
            return
        operands = terms
        if value.op == "max":
            if chain or output.parts:
                raise unsupported("the use of a maximum over time", value.place)
            output.takes_max = True
    constants = [x for x in operands if x.is_constant]
    name = "output.scale"
    if value.op == "add" or output.takes_max:
        for operand in sorted(operands, key=lambda x: -x.index):
            is_term = not operand.is_constant and steps.repeats(operand)
            if is_term and (steps.earlier(operand) in operands or steps.place(operand).lag > 0):
                output.parts.append(_Part(operand, chain))
            else:
                _descend(steps, output, operand, chain)
    elif value.op == "sub":
        _descend(steps, output, operands[0], chain)
        _descend(steps, output, operands[1], (scale(name, -1, value.size), *chain))
    elif value.op == "map":
        _descend(steps, output, operands[0], (named(value), *chain))
    elif constants and (value.op == "mul" or (value.op == "div" and operands[1].is_constant)):
        factor = constants[0].numbers ** (1 if value.op == "mul" else -1)
        step = float(factor[0]) if len(factor) == 1 else scale(name, factor, value.size)
        _descend(steps, output, next(x for x in operands if not x.is_constant), (step, *chain))
    elif value.op in ("gt", "ge", "input"):
        raise steps.difference(value)
    else:
        error = unsupported(f"{value.op} after the last step", value.place)
        raise Misfit(error.message, error.help, progress=2)


def _read(
    tracer: Tracer, steps: Steps, returned: Returned, results: list[Any], batch: int
) -> Output:
    values = tracer.values
    labels = returned.stacked(results, tracer.labels)
    if labels.min() <= FIRST_FAULT:
        raise values.faults[FIRST_FAULT - labels[labels <= FIRST_FAULT].max()]
    ways = (
        returned._replace(batch_axis=axis, is_batch_major=major)
        for whole in (True, False)
        for axis, extent in enumerate(labels.shape)
        for major in (True, False)
        if (extent == batch if whole else extent % batch == 0)
    )
    found = next((way for way in ways if way.by_sample(labels, batch)[1:].max() < 0), None)
    if found is None:
        raise Misfit(
            "the module's result mixes the samples of a batch", "return a row for each sample"
        )
    labels = found.by_sample(labels, batch)[0]
    numbers = found.by_sample(found.stacked(results, numbers_of), batch)[0]

    for axis in (axis for axis, extent in enumerate(labels.shape) if extent > 1):
        rows = [(labels.take(k, axis), numbers.take(k, axis)) for k in (-2, -1)]
        owners = [set(np.unique(row >> PLACE_BITS)) for row, _ in rows]
        if owners[0] == owners[1] and not (axis == 1 and len(results) > 1):
            continue
        earlier, later = (values.gathered(*row) for row in rows)
        steps.follow()
        if steps.repeats(later, earlier) and steps.earlier(later) is earlier:
            part = _Part(later, ())
            return Output(found._replace(time_axis=axis), later.size, labels.shape[axis], [part])
        if len(results) > 1 and axis == 1:
            steps.require_repeated(later)
    output = Output(found, labels.size)
    _descend(steps, output, values.gathered(labels, numbers), ())
    return output


def candidates(
    tracer: Tracer, steps: Steps, results: list[Any], batch: int, key: int | str | None
) -> tuple[list[Output], list[Error]]:
    """Reads those of the results that are furthest from the input."""
    calls = [_tensors(result) for result in results]
    depths = {}
    for path, tensors in calls[-1].items():
        is_steady = all(path in call and call[path][0].shape == tensors[0].shape for call in calls)
        if key in (None, *path[:1]) and is_steady and any(map(tracer.is_traced, tensors)):
            depths[path] = max(tracer.values.depth_of(tracer.labels(tensor)) for tensor in tensors)
    if not depths:
        raise Error(
            "the module returns no tensor that depends on its input"
            + ("" if key is None else f" at output_index={key!r}"),
            "return the last layer's spikes or potentials as tensors",
        )
    outputs: list[Output] = []
    errors = []
    for path in (path for path, depth in depths.items() if depth == max(depths.values())):
        if any(output.returned.path == path[:-1] and output.steps for output in outputs):
            continue
        try:
            output = _read(tracer, steps, Returned(path), results, batch)
            if output.steps or len(calls[-1][path]) == 1:
                outputs.append(output)
        except Error as error:
            errors.append(error)
    return outputs, errors


def step_signal(equations: Equations, output: Output, traced: int, steps: int) -> Signal:
    """Returns what each of `steps` steps adds to the output. `traced` steps were seen."""

    def through(signal: Signal, chain: tuple[Map | float, ...]) -> Signal:
        for step in chain:
            if isinstance(step, float):
                divisor = 1 / (step or np.inf) / traced
                is_mean = divisor > 0.5 and abs(divisor - round(divisor)) < 1e-5
                factor = 1 / (steps * round(divisor)) if is_mean else step
                step = scale("output.scale", factor, len(signal.offset))
            signal = signal.then(step)
        return signal

    groups: dict[Any, list[int]] = defaultdict(list)
    chains = {}
    for value, chain in output.parts:
        last, lag = equations.steps.place(value)
        key = last, tuple(step if isinstance(step, float) else step.name for step in chain)
        groups[key].append(lag)
        chains[key] = chain
    total = Signal((), np.zeros(output.size))
    once: Array = np.zeros(output.size)
    for key, lags in groups.items():
        last = key[0]
        signal = through(
            signal_of(equations, equations.at(equations.steps.place(last)), last), chains[key]
        )
        likes = [like for like in equations.steps.history(last) if not like.is_constant]
        if output.steps:
            total = total.plus(signal.delayed(lags[0]))
        elif sorted(lags) == list(range(min(len(likes), traced))) and len(likes) > 1:
            total = total.plus(signal)
            # Steps that the input could not yet reach are among the constants.
            once -= (traced - len(lags)) * signal.offset
        elif lags == [0] and not output.takes_max:
            # The changes from step to step add up to the last value.
            changes = signal.plus(signal.delayed(1).then(scale("output.scale", -1, output.size)))
            total, once = total.plus(changes), once + signal.offset
        else:
            raise _unequal()
    if output.takes_max:
        # A constant may stand for a first step, or be so low that it starts the search.
        if len(output.parts) >= traced and any(x.numbers.max() > -1e4 for x, _ in output.constants):
            raise Misfit(
                "the module's maximum over time starts at a constant", "start it at -inf", 3
            )
        return total
    for value, chain in output.constants:
        size = next(
            (input_size(step) for step in chain if not isinstance(step, float)), output.size
        )
        once += through(Signal((), np.broadcast_to(value.numbers, size)), chain).offset
    return total._replace(offset=total.offset + once / steps)
