"""Runs a copy of a module, and hands its state back to it if it takes single steps."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._layouts import SHORT, Layout
from ._lengths import STEPS, change_steps
from ._libraries import library_of
from ._maps import Array, Sparse
from ._operators import operate
from ._output import candidates
from ._replica import placement, replica
from ._steps import Steps
from ._tracer import Tracer, tensors_in
from ._values import COMPARISONS, OTHER_SAMPLE, Misfit, Value

# Weights used so often in one call are taken for steps, and not for layers that share them.
_FEWEST_STEPS = 4
_STATE_PARAMETER = re.compile(r".*(mem|syn|spk|spike|state|hidden).*|[hmsuvwz]x?_?\d*")
_STATE_METHOD = re.compile(
    r"reset|(init|initial|initiali[sz]e|reset|zero|clear)_"
    r"(states?|hidden(_states?)?|mems?|membranes?|potentials?|neurons)"
)


@dataclass
class Run:
    tracer: Tracer
    # [samples, steps, features...]
    data: Array
    # One for each step, or one that the module repeats itself.
    inputs: list[Value]
    # What each call of the module returned: one for each step, or one for all.
    results: list[Any]

    @property
    def batch(self) -> int:
        return len(self.data)

    @property
    def slices_features(self) -> bool:
        """Whether a call for one step takes a value apart, as if a feature's axis were time."""
        taken: Counter[Value] = Counter()
        for value in self.tracer.values.all if len(self.results) > 1 else ():
            if isinstance(value.detail, Sparse) and value.size < value.operands[0].size:
                taken[value.operands[0]] += value.size
        return any(size == whole.size for whole, size in taken.items())


def _clear(part: Any, batch: int, is_root: bool) -> Any:
    """Calls a module's own methods for clearing or making its state, and returns that."""
    state = None
    for name in filter(_STATE_METHOD.fullmatch, dir(type(part))):
        method = getattr(part, name)
        if not inspect.ismethod(method) or method.__module__.startswith(("snntorch", "norse")):
            continue
        needed = [p for p in inspect.signature(method).parameters.values() if p.default is p.empty]
        needed = [p for p in needed if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if needed and not is_root:
            continue
        weights = [parameter.clone() for parameter in part.parameters()]
        made = method(*(placement(part)["device"] if p.name == "device" else batch for p in needed))
        state = state if made is None else made
        if not all(map(torch.equal, weights, part.parameters())):
            raise Error(
                f"{name}() of {type(part).__name__} changes its weights",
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
            if STEPS.fullmatch(name):
                if steps is None and required:
                    raise Error(f"forward() of the module needs '{name}'", "give steps=")
                self._options.update({name: steps} if steps else {})
            elif required:
                # This is what snnTorch's own `init_leaky` returns.
                uses_snntorch = "snntorch" in map(library_of, module.modules())
                self._state[name] = torch.zeros(0 if uses_snntorch else (), **placement(module))
            elif parameter.default is None and _STATE_PARAMETER.fullmatch(name):
                self._state[name] = None
        *_, made = [_clear(part, batch, part is module) for part in [*module.modules()][::-1]]
        if made is not None:
            self._take(made if len(self._state) > 1 else (made,))
        # For each state that a part of the module was given, the one that it gave back.
        self._successors: dict[int, Any] = {}
        for part in list(module.modules())[1:] if self._state else ():
            part.register_forward_hook(self._note)

    def _note(self, _: Any, given: Any, result: Any) -> None:
        if isinstance(result, tuple):
            pairs = zip(given[:0:-1], result[::-1], strict=False)
            self._successors.update((id(old), new) for old, new in pairs if old is not None)

    def _take(self, values: Any) -> None:
        if isinstance(values, tuple | list) and len(values) >= len(self._state):
            last = values[len(values) - len(self._state) :]
            self._state = dict(zip(self._state, last, strict=True))

    def __call__(self, x: Any) -> Any:
        self._successors.clear()
        given = self._state
        result = self._module(x, **given, **self._options)
        # State usually comes last in the result; what a neuron itself was given is known for sure.
        self._take(result)
        returned = {id(tensor) for tensor in tensors_in(result)}
        for name, value in given.items():
            if id(successor := self._successors.get(id(value))) in returned:
                self._state = {**self._state, name: successor}
        return result


@contextlib.contextmanager
def _prepared(module: Any, layout: Layout, steps: int | None) -> Iterator[tuple[Any, _Caller]]:
    batch, length = layout.data.shape[:2]
    with replica(module, batch) as twin:
        try:
            if layout.shortens:
                change_steps(twin, layout.shortens, SHORT)
            is_given = layout.is_sequence or layout.shortens or layout.time_axis is not None
            yield twin, _Caller(twin, batch, length if is_given else steps)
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


def _tensor(twin: Any, values: Array) -> Any:
    return torch.tensor(np.ascontiguousarray(values), **placement(twin))


def _loops(run: Run, key: int | str | None) -> bool:
    """Whether a single call has taken several steps."""
    steps = Steps(run.tracer.values, run.inputs)
    outputs, _ = candidates(run.tracer, steps, run.results, run.batch, key)
    # Two values of one step may be alike by chance.
    if any(
        o.steps or len(o.parts) > 1 or any(len(steps.history(x)) > 2 for x, _ in o.parts)
        for o in outputs
    ):
        return True
    # The result may be what cannot be read, and the steps may differ.
    steps = Steps(run.tracer.values, run.inputs)
    values = run.tracer.values.all
    uses = Counter(
        x.detail for x in values if x.op == "map" and x.detail in run.tracer.values.weights
    )
    last = [value for value in values if value.op in COMPARISONS][-1:]
    return any(map(steps.repeats, last)) or max(uses.values(), default=0) >= _FEWEST_STEPS


def trace(module: Any, layout: Layout, steps: int | None, key: int | str | None) -> Run:
    with _prepared(module, layout, steps) as (twin, caller):
        tracer = Tracer(twin, operate)
        run = Run(tracer, layout.data, [], [])
        labels = np.full(layout.data.shape, OTHER_SAMPLE)

        def label(step: int) -> None:
            run.inputs.append(tracer.values.make("input", (), step, layout.data[0, step].ravel()))
            labels[0, step] = tracer.values.labels(run.inputs[-1]).reshape(layout.input_shape)

        def call(numbers: Array, own: Array) -> None:
            x = tracer.assign(_tensor(twin, numbers), own)
            with tracer:
                run.results.append(caller(x))

        for step in range(layout.data.shape[1]):
            label(step)
            if layout.time_axis is None:
                call(layout.data[:, step], labels[:, step])
                if step == 0 and _loops(run, key):
                    break
        if layout.time_axis is not None:
            call(layout.arranged(layout.data), layout.arranged(labels))
        return run


def results_of(module: Any, layout: Layout, steps: int | None, calls: int) -> list[Any]:
    """Runs the module without tracing it."""
    with _prepared(module, layout, steps) as (twin, caller):
        if layout.time_axis is not None:
            return [caller(_tensor(twin, layout.arranged(layout.data)))]
        frames = _tensor(twin, layout.data[:, : calls if layout.is_sequence else 1])
        return [caller(frames[:, step % frames.shape[1]].clone()) for step in range(calls)]
