"""Makes a copy of a module that can be run and hooked without a trace on the original."""

from __future__ import annotations

import contextlib
import copy
import itertools
import types
from collections.abc import Iterator
from typing import Any

import torch

from ._libraries import plain_operations, states_of


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    """Unlike `deepcopy`, takes tensors that training has left, and shares what is no network."""
    if id(value) in copies:
        return copies[id(value)]
    result: Any = value
    if isinstance(value, torch.jit.ScriptModule):
        result = copy.deepcopy(value)
    elif isinstance(value, torch.nn.Module):
        result = copies[id(value)] = object.__new__(type(value))
        vars(result).update(_copy(vars(value), copies))
        vars(result).pop("_compiled_call_impl", None)
    elif isinstance(value, torch.Tensor) and not torch.nn.parameter.is_lazy(value):
        result = value.detach().clone()
        if result.dtype in (torch.float16, torch.bfloat16):
            result = result.float()
        if isinstance(value, torch.nn.Parameter):
            result = torch.nn.Parameter(result, requires_grad=False)
    elif isinstance(value, types.MethodType):
        result = types.MethodType(value.__func__, _copy(value.__self__, copies))
    elif isinstance(value, dict):
        result = copies[id(value)] = copy.copy(value)
        result.update({key: _copy(item, copies) for key, item in value.items()})
    elif type(value) is list:
        result = copies[id(value)] = []
        result.extend(_copy(item, copies) for item in value)
    elif type(value) in (tuple, set):
        result = type(value)(_copy(item, copies) for item in value)
    copies[id(value)] = result
    return result


def placement(module: Any) -> dict[str, Any]:
    """Returns the device and number type that the module's input needs."""
    for tensor in itertools.chain(module.parameters(), module.buffers()):
        if tensor.is_floating_point() and tensor.ndim > 1:
            return {"device": tensor.device, "dtype": tensor.dtype}
    return {"device": torch.device("cpu"), "dtype": torch.float32}


@contextlib.contextmanager
def replica(module: Any, batch: int) -> Iterator[Any]:
    """Gives a copy in eval mode with cleared neurons, and shields global state meanwhile."""
    device = placement(module)["device"]
    accelerators = {"devices": [device], "device_type": device.type}
    with (
        torch.inference_mode(False),
        torch.no_grad(),
        torch.random.fork_rng(**({"devices": []} if device.type == "cpu" else accelerators)),
    ):
        copies = {
            id(state): torch.zeros(0, device=state.device)
            for part in module.modules()
            for state in states_of(part)
        }
        twin = _copy(module, copies)
        twin.eval()
        with plain_operations(twin, batch):
            yield twin
