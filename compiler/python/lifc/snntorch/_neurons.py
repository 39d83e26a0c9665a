"""Reads an snnTorch neuron's equations as lifc's, or says why they differ."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import snntorch
import torch

from ..errors import Error
from ._labels import values_of
from ._maps import Array, Shape
from ._signals import Layer

# Each neuron's state, in the order in which it follows the spikes in what `forward` returns.
STATE = {
    "Leaky": ("mem",),
    "Lapicque": ("mem",),
    "Synaptic": ("syn", "mem"),
    "RLeaky": ("mem",),
    "RSynaptic": ("syn", "mem"),
}
_REASONS = {
    "Alpha": "resets two synaptic currents",
    "LeakyParallel": "cuts its potential off at zero",
    "SLSTM": "has gates",
    "SConv2dLSTM": "has gates",
}
_EQUATIONS = ("forward", "fire", "mem_reset", "_base_")
_MECHANISMS = {"_base_sub": "subtract", "_base_zero": "zero", "_base_int": "none"}


def is_neuron(module: Any) -> bool:
    return any(
        base.__module__.startswith("snntorch._neurons") for base in type(module).__mro__
    ) and (hasattr(module, "threshold"))


def kind_of(module: Any, name: str) -> str:
    """Returns the key in `STATE` of the class whose equations the neuron has."""
    reason = "has equations of its own"
    for base in type(module).__mro__:
        if base.__name__ in STATE and base is getattr(snntorch, base.__name__):
            return str(base.__name__)
        if any(method.startswith(_EQUATIONS) for method in vars(base)):
            reason = _REASONS.get(base.__name__, reason)
            break
    raise Error(
        f"{type(module).__name__} '{name}' {reason}, which lifc's neurons cannot match",
        "train with Leaky, Synaptic, RLeaky, RSynaptic or Lapicque",
    )


def input_gain(module: Any) -> Any:
    return module.time_step / module.C if isinstance(module, snntorch.Lapicque) else 1.0


def _comparison(module: Any, label: str) -> str:
    probe = torch.tensor([-2, -1e-6, 0, 1e-6, 2], device=module.threshold.device)
    response = module.spike_grad(probe).tolist()
    if np.allclose(response[:2] + response[3:], [0, 0, 1, 1], atol=1e-6) and response[2] in (0, 1):
        return "ge" if response[2] else "gt"
    raise Error(
        f"the spike_grad of {label} is not a step from 0 to 1 in the forward pass",
        "use one of snntorch.surrogate",
    )


def _reset(module: Any, kind: str, label: str, threshold: Array) -> tuple[str, bool]:
    """Returns lifc's rule, and whether `mem` is the potential that this rule leaves."""
    # Setting `reset_mechanism` later does not change the function that the constructor chose.
    function = getattr(getattr(module, "state_function", None), "__name__", "")
    mechanism = _MECHANISMS.get(function, module.reset_mechanism)
    # RSynaptic computes its immediate reset and then drops it.
    delayed = getattr(module, "reset_delay", True) or kind == "RSynaptic"
    if not delayed and mechanism != list(module.reset_dict)[int(module.reset_mechanism_val)]:
        raise Error(
            f"{label} mixes two resets, as its reset_mechanism changed after it was made",
            "give reset_mechanism to the constructor",
        )
    if mechanism == "subtract":
        return "subtract-delayed" if delayed else "subtract-no-delay", True
    if mechanism == "zero" and delayed and kind != "Leaky":
        remedy = "reset_mechanism='subtract'"
        if kind in ("Synaptic", "RLeaky"):
            remedy = f"reset_delay=False or {remedy}"
        raise Error(
            f"{label} with reset_mechanism='zero' discards its input in the step after a spike, "
            "which lifc's neurons cannot do",
            f"train it with {remedy}",
        )
    if mechanism == "zero" and not delayed and threshold.min() < 0:
        raise Error(
            f"{label} has a negative threshold, at which snnTorch's immediate reset to zero "
            "doubles the potential",
            "keep thresholds positive, or train with reset_mechanism='subtract'",
        )
    return mechanism, mechanism == "none" or not delayed


def read_layer(module: Any, name: str, index: int, shape: Shape) -> Layer:
    kind = kind_of(module, name)
    label = f"{kind} '{name}'"
    for option in ("inhibition", "state_quant"):
        if getattr(module, option):
            raise Error(
                f"{label} uses {option}, which lifc's neurons cannot match",
                f"set {option}=False, and check the accuracy without it",
            )

    def per_neuron(tensor: Any, what: str) -> Array:
        values = values_of(tensor)
        if np.isnan(values).any():
            raise Error(f"the {what} of {label} holds a NaN", "train the model again")
        return np.broadcast_to(values, (1, *shape)).ravel()

    if kind == "Lapicque":
        beta = per_neuron(1 - module.time_step / (module.R * module.C), "decay")
        if beta.min() < 0 or beta.max() > 1:
            raise Error(
                f"{label} has the decay 1 - time_step / (R C) = {beta.min():g}, outside 0 to 1",
                "choose R C of at least time_step, or a beta of at least 0.37",
            )
    else:
        beta = per_neuron(module.beta, "beta").clip(0, 1)
    alpha = per_neuron(module.alpha, "alpha").clip(0, 1) if "syn" in STATE[kind] else None
    threshold = per_neuron(module.threshold, "threshold")
    # A neuron that cannot fire takes no reset, so even one that lifc lacks does no harm.
    is_off = threshold.min() >= 1e6
    reset, mem_is_potential = ("none", True) if is_off else _reset(module, kind, label, threshold)
    comparison = _comparison(module, label)
    start = np.zeros(math.prod(shape))
    return Layer(
        name, index, shape, alpha, beta, threshold, reset, comparison, mem_is_potential, start
    )
