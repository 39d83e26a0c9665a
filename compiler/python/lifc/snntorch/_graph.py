"""Writes one step's description as a NIR graph."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, NamedTuple

import nir
import numpy as np

from ..errors import Error
from ._calling import Recording
from ._maps import Array, Convolution, Dense, Map, Scale, Select, Shape, fold, per_channel
from ._output import Output
from ._signals import Layer, Signal, Source
from ._steps import drive_of


class _Node(NamedTuple):
    name: str
    shape: Shape


def _stage(decay: Array, shape: Shape, dt: float) -> tuple[Array, Array]:
    """Returns tau and the factor for a gain of 1; both are infinite for a decay of 1."""
    with np.errstate(divide="ignore"):
        factor = 1 / (1 - decay.reshape(shape))
    return dt * factor, factor


def _neuron(layer: Layer, variable: str, fires: bool, dt: float) -> Any:
    shape = layer.shape or (1,)
    alpha = None if variable == "syn" or layer.forgets else layer.alpha
    beta = layer.alpha if variable == "syn" and layer.alpha is not None else layer.beta
    if layer.forgets:
        beta = np.zeros_like(beta)
    tau, r = _stage(beta, shape, dt)
    fields: dict[str, Any] = {"r": r, "v_leak": np.zeros(shape)}
    own: dict[str, Any] = {}
    if variable != "syn" and layer.initial_potential.any():
        own["u0"] = layer.initial_potential.reshape(shape)
    if fires:
        largest = np.finfo(np.float32).max
        fields["v_threshold"] = layer.threshold.clip(-largest, largest).reshape(shape)
        fields["v_reset"] = np.zeros(shape)
        own["reset"] = "none" if layer.forgets else layer.reset
    fields["metadata"] = {"lifc": own} if own else {}
    if alpha is None:
        return (nir.LIF if fires else nir.LI)(tau=tau, **fields)
    tau_syn, w_in = _stage(alpha, shape, dt)
    return (nir.CubaLIF if fires else nir.CubaLI)(tau_syn=tau_syn, tau_mem=tau, w_in=w_in, **fields)


def _convolution(conv: Convolution, bias: Array | None, arrives: Shape) -> Any:
    weight, channels = conv.weight, len(conv.weight)
    is_average = (
        weight.shape[1:2] + (conv.groups, *conv.dilation) == (1, channels, 1, 1)
        and (weight == 1 / weight[0].size).all()
    )
    if is_average and bias is None and arrives == conv.input_shape:
        return nir.AvgPool2d(*map(np.array, (weight.shape[2:], conv.stride, conv.padding)))
    geometry = (conv.input_shape[1:], conv.stride, conv.padding, conv.dilation)
    is_line = len(conv.stride) == 1
    extents, stride, padding, dilation = (values[0] if is_line else values for values in geometry)
    return (nir.Conv1d if is_line else nir.Conv2d)(
        input_shape=extents,
        weight=weight.astype(np.float32),
        stride=stride,
        padding=padding,
        dilation=dilation,
        groups=conv.groups,
        bias=(np.zeros(channels) if bias is None else bias).astype(np.float32),
    )


def _bias_for(step: Map, offset: Array) -> Array | None:
    """Returns the offset as a bias of the map's node, if it can be one."""
    if isinstance(step, Convolution):
        return per_channel(offset, len(step.weight))
    return None if isinstance(step, Scale) else offset


class GraphBuilder:
    """Holds what the output depends on. Nodes have the names of their modules."""

    def __init__(self, recording: Recording, input_shape: Shape, output: Output, dt: float) -> None:
        self._dt = dt
        self._recording = recording
        self._output = output
        self._nodes: dict[str, Any] = {}
        self._edges: list[tuple[str, str]] = []
        self._unwired: list[tuple[Layer, _Node]] = []
        self._delayed: dict[tuple[Source, int], _Node] = {}
        self._input = self._add("input", nir.Input(np.array(input_shape)), input_shape)
        self._sources = {Source(): self._input}

        (term, *others) = output.signal.terms
        layer = term.source.layer
        shape: Shape = (output.signal.size,)
        is_plain = not (others or term.chain or term.step or output.signal.offset.any())
        if is_plain and layer and term.source.variable == "mem" and not layer.never_resets:
            # The potential decoder reads the potential of neurons that fire.
            if not layer.mem_is_potential:
                raise Error(
                    f"the output is the mem of '{layer.name}' from before its reset to zero",
                    "return its spikes, or train it with reset_mechanism='none'",
                )
            term = term._replace(source=Source(layer, "spk"))
        end = self._add("output", nir.Output(np.array(shape)), shape)
        self._wire(Signal((term, *others), output.signal.offset, output.signal.depth), end)
        while self._unwired:
            layer, node = self._unwired.pop()
            self._wire(drive_of(layer, recording), node)

    @property
    def spiking(self) -> list[tuple[Layer, str]]:
        """The layers that fire and their nodes, in the order in which the module calls them."""
        found = [
            (source.layer, node.name)
            for source, node in self._sources.items()
            if source.layer and source.variable == "spk"
        ]
        return sorted(found, key=lambda pair: pair[0].index)

    def graph(self, steps: int | None) -> Any:
        layers = [layer for layer, _ in self.spiking]
        if len({layer.comparison for layer in layers}) > 1:
            names = {layer.comparison: layer.name for layer in layers}
            raise Error(
                f"'{names['ge']}' fires at its threshold, and '{names['gt']}' only above it",
                "give all layers a spike_grad that compares in the same way",
            )
        settings = {
            "dt": self._dt,
            "reset": layers[0].reset if layers else "none",
            "fire": layers[0].comparison if layers else "gt",
            "u0": 0.0,
            "decode": self._output.decoder,
            **({} if steps is None else {"steps": steps}),
        }
        # Python's nir miscomputes the shapes of some convolutions; lifc checks them all.
        return nir.NIRGraph(self._nodes, self._edges, metadata={"lifc": settings}, type_check=False)

    def _add(self, name: str, node: Any, shape: Shape) -> _Node:
        stem = name = name.replace("/", "_")
        count = 1
        while name in self._nodes or name == "metadata":
            count += 1
            name = f"{stem}_{count}"
        self._nodes[name] = node
        return _Node(name, shape)

    def _connect(self, source: _Node, target: _Node) -> None:
        """`target.shape` is the shape that it takes."""
        if source.shape != target.shape and len(source.shape) > 1:
            flatten = nir.Flatten({"input": np.array(source.shape)}, start_dim=0)
            source = self._after(source, f"{source.name}.flatten", flatten)
        self._edges.append((source.name, target.name))

    def _after(self, source: _Node, name: str, node: Any) -> _Node:
        added = self._add(name, node, source.shape)
        self._edges.append((source.name, added.name))
        return added

    def _source(self, source: Source) -> _Node:
        if source not in self._sources:
            layer, variable = source
            assert layer is not None
            if variable == "mem" and not layer.never_resets:
                raise Error(
                    f"the module computes with the mem of '{layer.name}', but neurons that reset "
                    "send only spikes",
                    "use its spikes, or train it with reset_mechanism='none'",
                )
            taken = variable == "syn" or (variable == "mem" and layer.name in self._nodes)
            name = f"{layer.name}.{variable}" if taken else layer.name
            node = self._add(
                name, _neuron(layer, variable, variable == "spk", self._dt), layer.shape or (1,)
            )
            self._sources[source] = node
            self._unwired.append((layer, node))
        return self._sources[source]

    def _delay(self, source: Source, steps: int) -> _Node:
        node = self._source(source)
        if steps and (source, steps) not in self._delayed:
            delay = nir.Delay(np.full(node.shape, steps * self._dt))
            self._delayed[source, steps] = self._after(node, f"{node.name}.delay", delay)
        return self._delayed[source, steps] if steps else node

    def _map(self, source: _Node, step: Map, bias: Array | None) -> _Node:
        if isinstance(step, Scale):
            scale = nir.Scale(step.factors.reshape(source.shape).astype(np.float32))
            return self._after(source, step.name, scale)
        if isinstance(step, Convolution):
            node = _convolution(step, bias, source.shape)
            takes, gives = step.input_shape, step.output_shape
        else:
            weight = (step.matrix() if isinstance(step, Select) else step.weight).astype(np.float32)
            node = nir.Linear(weight) if bias is None else nir.Affine(weight, np.float32(bias))
            gives, takes = weight.shape[:1], weight.shape[1:]
        added = self._add(step.name, node, takes)
        self._connect(source, added)
        return _Node(added.name, gives)

    def _wire(self, signal: Signal, target: _Node) -> None:
        offset = signal.offset if signal.offset.any() else None
        for term, count in Counter(signal.terms).items():
            repeats = (Scale(f"{target.name}.sum", np.full(signal.size, count)),) * (count > 1)
            chain = fold(term.chain + repeats)
            node = self._delay(term.source, term.step)
            for position, step in enumerate(chain, 1):
                can_hold = offset is not None and position == len(chain)
                bias = _bias_for(step, signal.offset) if can_hold else None
                offset = offset if bias is None else None
                node = self._map(node, step, bias)
            self._connect(node, target)
        if offset is not None or not signal.terms:
            # NIR has no bias without weights. The compiler drops these, as they are all zero.
            nothing = Dense(f"{target.name}.zero", np.zeros((1, math.prod(self._input.shape))))
            spread = Dense(f"{target.name}.bias", np.zeros((signal.size, 1)))
            node = self._map(self._map(self._input, nothing, None), spread, signal.offset)
            self._connect(node, target)
