"""Reads a readout that is written by hand, as `v = beta * v + fc(spikes)`, as a layer."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from ._calling import Recording
from ._maps import Array, Scale
from ._signals import Layer, Signal, Source, Term, factors_by_term, source_signal

_NAME = "readout"
# Relative to the latest step's weight; constants in the module are float32.
_ROUNDING = 1e-5


def _weights(signal: Signal, steps: int) -> dict[Term, Array]:
    """Returns [steps, size] factors for each term, which loses its step and its last factors."""
    weights: dict[Term, Array] = defaultdict(lambda: np.zeros((steps, signal.size)))
    for term, factors in factors_by_term(signal).items():
        weights[term._replace(step=0)][term.step] = factors
    return dict(weights)


def _kernel(beta: Array, step: int, steps: int) -> Array:
    """Returns how much of each step's drive the potential holds in `step`: [steps, size]."""
    ages = step - np.arange(steps)[:, None]
    return np.where(ages >= 0, beta ** ages.clip(0), 0)


def _fits(signal: Signal, kernel: Array, gains: dict[Term, Array], bias: Array) -> bool:
    weights = _weights(signal, len(kernel))
    found = [weights.get(term, 0 * kernel) for term in gains] + [signal.offset]
    expected = [kernel * gain for gain in gains.values()] + [kernel.sum(axis=0) * bias]
    return weights.keys() <= gains.keys() and all(
        np.allclose(a, b, _ROUNDING, _ROUNDING * np.abs(b).max())
        for a, b in zip(found, expected, strict=True)
    )


def _layer(beta: Array, gains: dict[Term, Array], bias: Array, recording: Recording) -> Layer:
    terms = [
        term if (gain == 1).all() else term._replace(chain=(*term.chain, Scale(_NAME, gain)))
        for term, gain in gains.items()
    ]
    index, size = len(recording.layers), len(beta)
    layer = Layer(
        _NAME, index, (size,), None, beta, np.full(size, np.inf), "none", "gt", True, np.zeros(size)
    )
    for step in range(recording.steps):
        drive = tuple(term._replace(step=step) for term in terms)
        layer.drives.append(Signal(drive, bias, (index - 1, 1)))
    return layer


def as_potentials(signals: list[Signal], recording: Recording) -> list[Signal] | None:
    """Returns the same values as the `mem` of a new layer, or None if they are no leaky sum.

    `signals` is one for each step, or else one that is their sum or the last of them.
    """
    steps, size = recording.steps, signals[0].size
    weights = _weights(signals[-1], steps)
    gains = {term: factors[-1] for term, factors in weights.items()}
    if steps < 3 or not weights or not (first := next(iter(weights.values())))[-1].all():
        return None
    ratio = first[-2] / first[-1]
    # Each reading has a decay, and for each signal the steps whose potentials it sums.
    readings = [(ratio, [[step] for step in range(steps)][-len(signals) :])]
    if len(signals) == 1:
        readings.append((ratio - 1, [list(range(steps))]))
    for estimate, summed in readings:
        beta = estimate.round(9).clip(0, 1)
        kernels = [sum(_kernel(beta, step, steps) for step in group) for group in summed]
        bias = signals[-1].offset / np.sum(kernels[-1], axis=0)
        pairs = zip(signals, kernels, strict=True)
        if all(_fits(signal, np.asarray(kernel), gains, bias) for signal, kernel in pairs):
            source = Source(_layer(beta, gains, bias, recording), "mem")
            one = source_signal(source, 0, size)
            return [
                Signal(tuple(Term(source, step) for step in group), one.offset, one.depth)
                for group in summed
            ]
    return None
