"""All that lifc knows of training libraries: how to clear their neurons, and where time is."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import Any

import torch

_SNNTORCH_STATES = ("spk", "syn", "mem", "reset", "syn_exc", "syn_inh")


def library_of(part: Any) -> str | None:
    """Returns the library that a module's class, or one that it derives from, belongs to."""
    homes = (kind.__module__.partition(".")[0] for kind in type(part).__mro__)
    return next(
        (home for home in homes if home in ("snntorch", "spikingjelly", "sinabs", "norse")), None
    )


def states_of(part: Any) -> list[Any]:
    """Returns the tensors that are empty in a neuron that has not yet run."""
    if library_of(part) == "sinabs" and hasattr(part, "reset_states"):
        return list(part.buffers(recurse=False))
    names = _SNNTORCH_STATES if library_of(part) == "snntorch" else ()
    return [state for name in names if isinstance(state := getattr(part, name, None), torch.Tensor)]


def likely_time_axis(module: Any) -> int | None:
    for part in module.modules():
        if getattr(part, "step_mode", None) == "m":
            return 0
        if library_of(part) == "sinabs":
            return 1
    return None


@contextlib.contextmanager
def plain_operations(twin: Any, batch: int) -> Iterator[None]:
    """Prepares a copy of a module, and shields the libraries' global state from it."""
    parts = list(twin.modules())
    for part in parts:
        if library_of(part) == "spikingjelly":
            # Its kernels for other devices are fused.
            part.cpu()
            if isinstance(vars(part).get("_backend"), str):
                part.backend = "torch"
        if library_of(part) == "sinabs" and (getattr(part, "batch_size", None) or -1) > 0:
            part.batch_size = batch
    with contextlib.ExitStack() as shields:
        if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
            shields.enter_context(torch.compiler.set_stance("force_eager"))
        if "snntorch" in sys.modules:
            # `utils.reset` clears every neuron on this list, whichever network it is given.
            neuron = sys.modules["snntorch"].SpikingNeuron
            shields.callback(setattr, neuron, "instances", neuron.instances)
            neuron.instances = [part for part in parts if isinstance(part, neuron)]
        yield
