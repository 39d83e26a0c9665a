"""Compares the converted graph, run by lifc's float simulator, with what the module did."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._files import graph_file
from .._options import run_command
from ..errors import Error
from ._maps import Array
from ._signals import Layer

# As a share of the largest value: well above float32's rounding, and well below a misreading.
_ROUNDING = 2e-4
_REMEDY = (
    "look for what lifc cannot follow: values that pass through NumPy or Python, constants that "
    "differ by sample, hooks inside a neuron, or an snnTorch whose equations differ from 1.0's"
)


def _agreeing_samples(pairs: list[tuple[Layer, Array]], samples: int) -> Array:
    """Marks the samples whose spikes are all equal, and requires the others to part by rounding."""
    differences = [np.stack(layer.spikes, axis=1) != (spikes > 0) for layer, spikes in pairs]
    agreeing = np.ones(samples, bool)
    for sample in range(samples):
        # After the first difference, the two runs have different inputs.
        firsts = [
            (int(np.argmax(different[sample].any(axis=1))), position)
            for position, different in enumerate(differences)
            if different[sample].any()
        ]
        if not firsts:
            continue
        agreeing[sample] = False
        step, position = min(firsts)
        layer = pairs[position][0]
        margins = np.min([m[sample] for m in layer.margins[max(step - 1, 0) : step + 1]], axis=0)
        wrong = differences[position][sample, step] & (margins > _ROUNDING * layer.peak_potential)
        if wrong.any():
            raise Error(
                f"lifc misreads the module: neuron {np.argmax(wrong)} of '{layer.name}' fires "
                f"differently in step {step} of sample {sample}",
                _REMEDY,
            )
    return agreeing


def check(graph: Any, spiking: list[tuple[Layer, str]], x: Array, expected: Array) -> None:
    """`x` is [samples, steps, features], and `expected` the module's decoded output for it."""
    samples, steps = x.shape[:2]
    with graph_file(graph) as path:

        def simulate(node: str | None) -> Array:
            options = dict(input=x, steps=steps, record=node, allow_loss=True)
            return np.asarray(run_command("run", path, options)[1])

        outputs = simulate(None)
        pairs = [(layer, simulate(node)) for layer, node in spiking]
    agreeing = _agreeing_samples(pairs, samples)
    errors = np.abs(outputs - expected)[agreeing]
    if not (errors <= _ROUNDING * max(np.abs(expected).max(), 1)).all():
        raise Error(
            f"lifc misreads the module: its outputs differ by up to {errors.max():.3g}", _REMEDY
        )
