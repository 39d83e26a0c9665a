"""Chooses the output among what a module returns, and the decoder that it means."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._calling import Recording
from ._labels import mixes_samples, values_of
from ._leaky_sum import as_potentials
from ._maps import Array, Scale
from ._signals import Misfit, Signal, Term
from ._steps import steady

_NAME = "output"


@dataclass(frozen=True)
class Output:
    # One step's value; a term's `step` is its delay.
    signal: Signal
    decoder: str
    # What the module itself gave, as the decoder would: [samples, outputs].
    expected: Array


@dataclass(frozen=True)
class _Value:
    """A returned tensor, or a list of them with one for each step."""

    labels: Array
    values: Array


def _tensors(result: Any, steps: int, path: tuple[Any, ...] = ()) -> dict[Any, list[Any]]:
    if isinstance(result, torch.Tensor):
        return {path: [result]} if result.ndim else {}
    if (
        isinstance(result, list)
        and len(result) == steps > 1
        and all(isinstance(t, torch.Tensor) and t.shape == result[0].shape for t in result)
    ):
        return {path: result}
    if isinstance(result, list | tuple):
        result = dict(enumerate(result))
    items = result.items() if isinstance(result, dict) else ()
    return {p: t for key, item in items for p, t in _tensors(item, steps, (*path, key)).items()}


def _candidates(recording: Recording, key: int | str | None) -> list[_Value]:
    steps = recording.steps if len(recording.results) == 1 else 0
    calls = [_tensors(result, steps) for result in recording.results]
    found = []
    for path in calls[-1]:
        if key in (None, *path[:1]) and all(path in call for call in calls):
            tensors = [tensor for call in calls for tensor in call[path]]
            if any(map(recording.labels.varies, tensors)):
                labels = np.stack([recording.labels.of(tensor) for tensor in tensors])
                found.append(_Value(labels, np.stack([values_of(t) for t in tensors])))
    if not found:
        raise Error(
            "the module returns no tensor that depends on its input"
            + ("" if key is None else f" at output_index={key!r}"),
            "return the last layer's spikes or potentials as tensors",
        )
    return found


def _split(value: _Value, recording: Recording, batch: int) -> tuple[list[Signal], Array]:
    """Returns a signal for each step, or one for all, and their sum for every sample."""
    if (unknown := recording.labels.unknown_in(value.labels)) is not None:
        raise unknown.error
    own = value.labels >= 0
    for axis in np.flatnonzero(np.array(own.shape) == batch):
        if not np.moveaxis(own, axis, 0)[1:].any():
            break
    else:
        raise mixes_samples(_NAME)
    labels, values = np.moveaxis(value.labels, axis, 0)[0], np.moveaxis(value.values, axis, 0)
    owners = recording.labels.signal_of(labels)
    for time in np.flatnonzero(np.array(labels.shape) == recording.steps):
        frames = np.moveaxis(owners, time, 0)
        if recording.steps > 1 and (frames[0] != frames[1]).any():
            rows = zip(np.moveaxis(labels, time, 0), np.moveaxis(values[0], time, 0), strict=True)
            signals = [recording.labels.gather(row, numbers, _NAME) for row, numbers in rows]
            return signals, values.sum(axis=time + 1).reshape(batch, -1)
    return [recording.labels.gather(labels, values[0], _NAME)], values.reshape(batch, -1)


def _summed_step(whole: Signal, recording: Recording) -> Signal:
    """Returns the step whose sum over time is `whole`."""
    steps = recording.steps
    used: dict[Term, list[int]] = defaultdict(list)
    for term in whole.terms:
        used[term._replace(step=0)].append(term.step)
    terms = []
    for term, when in used.items():
        if recording.repeats_input and term.source.layer is None:
            terms.append(_scaled(term, len(when) / steps, whole.size))
        elif sorted(when) == list(range(steps)):
            terms.append(term)
        elif when == [steps - 1]:
            # The changes from step to step add up to the last value.
            terms += [term, _scaled(term, -1, whole.size)._replace(step=1)]
        else:
            raise Misfit(
                "the module's result weighs its steps unequally",
                "return every step, their sum or mean, or the last one; keep each leaky sum in a "
                "Leaky with reset_mechanism='none'",
                progress=4,
            )
    return Signal(tuple(terms), whole.offset / steps, whole.depth)


def _scaled(term: Term, factor: float, size: int) -> Term:
    return term._replace(chain=(*term.chain, Scale(_NAME, np.full(size, float(factor)))))


def _read(signals: list[Signal], expected: Array, recording: Recording) -> Output:
    if len(signals) == recording.steps:
        signal = steady(signals, recording.repeats_input, "the module's result")
    else:
        signal = _summed_step(signals[0], recording)
    (term, *others) = signal.terms
    if others or term.source.variable != "spk" or signal.offset.any():
        return Output(signal, "potential", expected)
    if not term.chain:
        return Output(signal, "count", expected)
    (first, *rest) = term.chain
    is_mean = isinstance(first, Scale) and np.allclose(first.factors * recording.steps, 1)
    if is_mean and not rest and len(signals) == 1:
        return Output(
            Signal((term._replace(chain=()),), signal.offset, signal.depth), "rate", expected
        )
    return Output(signal, "potential", expected)


def choose_output(recording: Recording, batch: int, key: int | str | None) -> Output:
    """Takes the first of the values furthest from the input, or a readout's potential."""
    candidates = _candidates(recording, key)
    depths = [recording.labels.depth_of(value.labels) for value in candidates]
    parts, outputs, errors = [], [], []
    for value, depth in zip(candidates, depths, strict=True):
        try:
            if depth == max(depths):
                parts.append(_split(value, recording, batch))
                outputs.append(_read(*parts[-1], recording))
        except Error as error:
            errors.append(error)

    def variable(output: Output) -> str:
        return output.signal.terms[0].source.variable

    for output in outputs:
        layer = output.signal.terms[0].source.layer
        if variable(output) != "mem" or layer is None:
            continue
        if layer.reset == "none" or layer.cannot_fire:
            return output
        if len(outputs) > 1 and layer.threshold.min() >= max(10, 2 * layer.peak_potential):
            recording.warnings.append(
                f"'{layer.name}' stays far below its threshold, so its mem is taken as the output; "
                "output_index= chooses another"
            )
            return output
    # Spikes say more than the state that is returned beside them, even if they cannot be read.
    for output in outputs:
        if variable(output) == "spk":
            return output
    for signals, expected in parts:
        if not outputs and (potentials := as_potentials(signals, recording)):
            return _read(potentials, expected, recording)
    if errors:
        raise errors[0]
    return outputs[0]
