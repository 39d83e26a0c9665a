"""Records the steps of each layer of neurons during a traced forward pass."""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..errors import Error
from ._labels import mixes_samples, values_of
from ._maps import Array, Scale
from ._neurons import STATE, input_gain, is_neuron, kind_of, read_layer
from ._signals import Layer, Misfit, Source, source_signal
from ._tracer import Tracer

CHECKED_SAMPLES = 5


@dataclass
class _Running:
    layer: Layer
    module: Any
    # The labels of each state variable after the latest step.
    state: dict[str, Array]
    # The call of the whole module in which that step was taken.
    call: int = 0


class Recorder:
    """A layer is known by its state rather than its module, as layers may share a module."""

    def __init__(self, root: Any, tracer: Tracer, batch: int) -> None:
        """Replaces the `forward` of each neuron in `root`."""
        # The number of earlier calls of `root`.
        self.call = 0
        # By the id of a tensor that a neuron was given as state, the one that it made of it.
        self.successors: dict[int, Any] = {}
        self._tracer = tracer
        self._labels = tracer.labels
        self._batch = batch
        self._running: list[_Running] = []
        for name, module in root.named_modules():
            if is_neuron(module):
                module.forward = functools.partial(self._step, module, name or "neurons")

    @property
    def layers(self) -> list[Layer]:
        return [running.layer for running in self._running]

    def _step(self, module: Any, name: str, *args: Any, **kwargs: Any) -> Any:
        kind = kind_of(module, name)
        forward = type(module).forward
        _, x, *_ = (given := inspect.signature(forward).bind(module, *args, **kwargs)).args
        if x.ndim == 0 or len(x) != self._batch:
            raise mixes_samples(name)

        def state(variable: str) -> Any:
            value = given.arguments.get(variable)
            value = getattr(module, variable) if value is None else value
            return value if value.shape == x.shape else torch.zeros_like(x)

        gain = input_gain(module)
        drive = x * gain if isinstance(gain, torch.Tensor) else x
        if kind.startswith("R"):
            drive = drive + module.recurrent(state("spk"))
        before = {variable: state(variable) for variable in STATE[kind]}

        with self._tracer.paused():
            labels = self._labels.of(drive)
            signal = self._labels.gather(labels[0], values_of(drive[0]), name)
            if labels[1:].max() >= 0:
                raise mixes_samples(name)
            running = self._find(module, name, before)
            running.layer.drives.append(signal)
            module.fire = functools.partial(self._fire, module, running.layer)
            result = forward(module, *args, **kwargs)
            spikes = result[0] if isinstance(result, tuple) else result
            self._label(running, spikes, STATE[kind])
            for variable, value in list(given.arguments.items())[2:]:
                self.successors[id(value)] = getattr(module, variable)
        return result

    def _fire(self, module: Any, layer: Layer, potential: Any) -> Any:
        values = values_of(potential[:CHECKED_SAMPLES]).reshape(-1, len(layer.threshold))
        if not np.isfinite(values).all():
            raise Error(
                f"the potential of '{layer.name}' is NaN or infinite in the module itself",
                "check the data and the weights; for no firing, use reset_mechanism='none'",
            )
        above = values - layer.threshold
        layer.spikes.append(above >= 0 if layer.comparison == "ge" else above > 0)
        margin = np.abs(above)
        if layer.reset == "subtract-no-delay":
            # What a reset leaves is compared with the threshold too, in the next step.
            margin = np.minimum(margin, np.abs(above - layer.threshold))
        layer.margins.append(margin.astype(np.float32))
        layer.peak_potential = max(layer.peak_potential, float(np.abs(values).max()))
        return type(module).fire(module, potential)

    def _label(self, running: _Running, spikes: Any, variables: tuple[str, ...]) -> None:
        layer, module = running.layer, running.module
        step, size = len(layer.drives) - 1, len(layer.threshold)
        signal = source_signal(Source(layer, "spk"), step, size)
        factors = np.broadcast_to(values_of(module.graded_spikes_factor), (1, *layer.shape))
        if (factors != 1).any():
            scale = Scale(f"{layer.name}.graded", factors.ravel())
            signal = signal.through(self._labels.intern(scale))
        self._labels.assign_first_sample(spikes, signal)
        for variable in variables:
            tensor = getattr(module, variable)
            self._labels.assign_first_sample(
                tensor, source_signal(Source(layer, variable), step, size)
            )
            running.state[variable] = self._labels.of(tensor)[0].copy()
        running.call = self.call

    def _find(self, module: Any, name: str, state: dict[str, Any]) -> _Running:
        own = [running for running in self._running if running.module is module]
        if any(self._labels.varies(tensor) for tensor in state.values()):
            for running in own:
                if not running.layer.forgets and all(
                    np.array_equal(self._labels.of(tensor)[0], running.state[variable])
                    for variable, tensor in state.items()
                ):
                    return running
            raise Misfit(
                f"'{name}' is given a state other than the one that its last step left",
                "pass each layer's mem and syn back to it unchanged",
                progress=4,
            )

        start = values_of(state["mem"]).reshape(self._batch, -1)
        if (start != start[0]).any() or ("syn" in state and state["syn"].any()):
            raise Error(
                f"'{name}' starts with a synaptic current, or a potential that differs by sample",
                "start it from zeros, or from one potential per neuron",
            )
        for running in own:
            layer = running.layer
            cleared_so_far = layer.forgets or len(layer.drives) == 1
            if running.call < self.call and cleared_so_far and not start.any():
                layer.forgets = True
                return running
        shape = tuple(state["mem"].shape[1:])
        layer = read_layer(module, name, len(self._running), shape)
        layer.initial_potential = start[0].copy()
        self._running.append(_Running(layer, module, {}))
        return self._running[-1]
