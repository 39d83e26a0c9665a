"""Runs a module under the tracer, and hands its state back to it if it takes single steps."""

from __future__ import annotations

import inspect
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._labels import OTHER_SAMPLE, Labels
from ._layouts import Layout
from ._recorder import Recorder
from ._replica import placement, replica
from ._signals import Layer, Misfit, Source, source_signal
from ._tracer import Tracer, tensors_in

_STEPS_PARAMETER = re.compile(r"(n|num)?_?(time_?)?steps|T|time_window|seq_len")
_STATE_PARAMETER = re.compile(r".*(mem|syn|spk|spike|state|hidden).*|[hmsuvz]x?_?\d*")
_STATE_METHOD = re.compile(
    r"reset|(init|initial|initiali[sz]e|reset|zero)_(states?|hidden(_states?)?|mems?|neurons)"
)


@dataclass
class Recording:
    labels: Labels
    layers: list[Layer]
    # What each call of the module returned: one for each step, or one for all.
    results: list[Any]
    steps: int
    # Whether the module repeated one input over its own steps.
    repeats_input: bool
    warnings: list[str]


def _initial_state(module: Any, batch: int) -> Any:
    """Calls the module's own method for clearing or making its state, if it has one."""
    weights = [parameter.clone() for parameter in module.parameters()]
    state = None
    for name in filter(_STATE_METHOD.fullmatch, dir(type(module))):
        if (
            not inspect.ismethod(method := getattr(module, name))
            or "snntorch." in method.__module__
        ):
            continue
        needed = [p for p in inspect.signature(method).parameters.values() if p.default is p.empty]
        made = method(
            *(placement(module)["device"] if p.name == "device" else batch for p in needed)
        )
        state = state if made is None else made
        if not all(map(torch.equal, weights, module.parameters())):
            raise Error(
                f"{name}() of {type(module).__name__} changes its weights",
                "rename that method, as lifc calls it to clear the neurons' state",
            )
    return state


class _Caller:
    """Supplies the arguments of `forward` that follow the input."""

    def __init__(self, module: Any, batch: int, steps: int | None) -> None:
        self._module = module
        self._options: dict[str, Any] = {}
        self._state: dict[str, Any] = {}
        for parameter in list(inspect.signature(module.forward).parameters.values())[1:]:
            name, required = parameter.name, parameter.default is parameter.empty
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            if _STEPS_PARAMETER.fullmatch(name):
                if steps is None and required:
                    raise Error(f"forward() of the module needs '{name}'", "give steps=")
                self._options.update({name: steps} if steps else {})
            elif required:
                # This is what snnTorch's own `init_leaky` returns.
                self._state[name] = torch.zeros(0, **placement(module))
            elif parameter.default is None and _STATE_PARAMETER.fullmatch(name):
                self._state[name] = None
        if (made := _initial_state(module, batch)) is not None:
            self._take(made if len(self._state) > 1 else (made,))

    def _take(self, values: Any) -> None:
        if isinstance(values, tuple | list) and len(values) >= len(self._state):
            last = values[len(values) - len(self._state) :]
            self._state = dict(zip(self._state, last, strict=True))

    def __call__(self, x: Any, recorder: Recorder) -> Any:
        recorder.successors.clear()
        given = self._state
        result = self._module(x, **given, **self._options)
        recorder.call += 1
        # State usually comes last in the result; what a neuron itself was given is known for sure.
        self._take(result)
        returned = {id(tensor) for tensor in tensors_in(result)}
        for name, value in given.items():
            if (
                value is not None
                and id(successor := recorder.successors.get(id(value))) in returned
            ):
                self._state = {**self._state, name: successor}
        return result


def _run(module: Any, layout: Layout, steps: int | None) -> Recording:
    batch, length = layout.data.shape[:2]
    caller = _Caller(module, batch, length if layout.is_sequence else steps)
    tracer = Tracer(module)
    recorder = Recorder(module, tracer, batch)
    labels = tracer.labels
    size = layout.data[0, 0].size

    def tensor(values: Any) -> Any:
        return torch.tensor(np.ascontiguousarray(values), **placement(module))

    def call(x: Any) -> Any:
        with tracer:
            return caller(x, recorder)

    results = []
    if layout.time_axis is None:
        for step in range(length):
            x = tensor(layout.data[:, step])
            labels.assign_first_sample(x, source_signal(Source(), step, size))
            results.append(call(x))
            if step == 0 and any(len(layer.drives) > 1 for layer in recorder.layers):
                break
    else:
        x = tensor(np.moveaxis(layout.data, 1, layout.time_axis))
        labels.assign(x, OTHER_SAMPLE)
        first = np.moveaxis(labels.of(x), layout.time_axis, 1)[0]
        for step in range(length):
            first[step] = labels.new(source_signal(Source(), step, size)).reshape(first.shape[1:])
        results.append(call(x))

    layers = recorder.layers
    if not layers:
        raise Error(
            f"{type(module).__name__} calls no snnTorch neuron",
            "make the neurons attributes of the module; export another library's model to NIR",
        )
    taken = max(len(layer.drives) for layer in layers)
    repeats_input = layout.time_axis is None and len(results) < length
    return Recording(labels, layers, results, taken, repeats_input, tracer.warnings)


def record(module: Any, layout: Layout, steps: int | None) -> Recording:
    with replica(module) as twin:
        try:
            return _run(twin, layout, steps)
        except (Error, MemoryError):
            raise
        except Exception as error:
            raise Misfit(
                f"{type(module).__name__} fails on an input of the shape {layout}: "
                f"{type(error).__name__}: {error}",
                "give calibrate= samples that the module takes, or give input_shape=; forward() "
                "must take the input first, and any state must default to None or come from a "
                "method init_state()",
                progress=0,
            ) from error
