"""Finds the one step that all recorded steps repeat.

In the signals that these functions return, a term's `step` is its delay.
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from ._calling import Recording
from ._layouts import Layout
from ._signals import Layer, Misfit, Signal, Term

_SAME_EVERY_STEP = (
    "apply the same layers and constants in every step; replace BatchNormTT, which has a batch "
    "norm for each step, with BatchNorm1d or BatchNorm2d"
)


def _delays(signal: Signal, step: int, repeats_input: bool) -> Counter[Term]:
    return Counter(
        term._replace(step=0 if repeats_input and term.source.layer is None else step - term.step)
        for term in signal.terms
    )


def steady(signals: list[Signal], repeats_input: bool, what: str) -> Signal:
    """Requires every step to equal the last, but for terms from before the first step."""
    last = signals[-1]
    terms = _delays(last, len(signals) - 1, repeats_input)
    if any(term.step < 0 for term in terms):
        raise Misfit(f"{what} depends on a later step", _SAME_EVERY_STEP, progress=3)
    tolerance = 1e-5 * np.abs(last.offset).max()
    for step, signal in enumerate(signals):
        found = _delays(signal, step, repeats_input)
        expected = Counter({term: count for term, count in terms.items() if term.step <= step})
        if found != expected or not np.allclose(signal.offset, last.offset, 1e-5, tolerance):
            own, usual = ({m for term in side for m in term.chain} for side in (found, expected))
            names = " and ".join(f"'{name}'" for name in sorted({m.name for m in own ^ usual})[:2])
            raise Misfit(
                f"{what} is computed differently in steps {step} and {len(signals) - 1}"
                + (f", by {names}" if names else ""),
                _SAME_EVERY_STEP + "; for a running sum, use Leaky with reset_mechanism='none'",
                progress=3,
            )
    if len(signals) > 2 and any(term.step == len(signals) - 1 for term in terms):
        raise Misfit(
            f"{what} is a running sum of all earlier steps",
            "keep it in a Leaky with reset_mechanism='none'",
            progress=3,
        )
    return Signal(tuple(terms.elements()), last.offset, last.depth)


def check_steps(recording: Recording, layout: Layout) -> None:
    """Requires the module to have taken the steps that the layout gave it."""
    length = layout.data.shape[1]
    if layout.is_sequence and (recording.repeats_input or recording.steps != length):
        raise Misfit(
            f"the module takes {recording.steps} steps over an input of the shape {layout}",
            "give static samples to a module that repeats its input, and otherwise sequences of "
            "as many steps as it takes; samples come first, so time-first data needs "
            "x.swapaxes(0, 1)",
            progress=2,
        )
    modules = Counter(layer.name for layer in recording.layers)
    for layer in recording.layers:
        restarts = (recording.steps == 1 or layer.forgets) and modules[layer.name] > 1
        if restarts or len(layer.drives) != recording.steps:
            raise Misfit(
                f"'{layer.name}' does not carry its state through every step",
                "call each layer once in a step, and pass it the mem that it returned last",
                progress=3,
            )
        if len(recording.results) not in (1, recording.steps):
            raise Misfit(
                f"'{layer.name}' takes {recording.steps} steps in {len(recording.results)} calls",
                "call each layer once in a step",
                progress=3,
            )


def drive_of(layer: Layer, recording: Recording) -> Signal:
    return steady(layer.drives, recording.repeats_input, f"the input of '{layer.name}'")
