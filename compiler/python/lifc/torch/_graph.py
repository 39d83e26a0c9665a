"""Writes the layers as the nodes of a NIR file, with lifc's own where NIR has none."""

from __future__ import annotations

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ._layers import MOST_MATRIX_VALUES
from ._maps import Array, Convolution, Dense, Map, Scale, Shape, Sparse, fold, per_channel
from ._network import Network
from ._neurons import Layer
from ._signals import Signal, Sum, operand_of, scale
from ._values import Value

Node = dict[str, Any]

OWN_NODES = ("MaxPool2d", "Adaptive", "Sparse")
# A selection up to this size is written as a matrix, which NIR has.
_MOST_DENSE_VALUES = 2**16


class _Added(NamedTuple):
    name: str
    shape: Shape


def _stage(decay: Array, dt: float) -> tuple[Array, Array]:
    """Returns tau and the factor for a gain of 1; both are infinite for a decay of 1."""
    with np.errstate(divide="ignore"):
        factor = 1 / (1 - decay)
    return dt * factor, factor


def _neuron(layer: Layer, shape: Shape, dt: float) -> Node:
    alpha, firing = layer.drive.alpha, layer.firing
    own: Node = {"u0": layer.initial} if layer.initial.any() else {}
    fields: Node = {}
    if layer.floor is not None:
        own["floor"] = layer.floor.clip(-1e30)
    if firing:
        fields["v_threshold"] = layer.threshold.clip(-1e38, 1e38)
        own["fire"] = "gt" if firing.is_strict else "ge"
    if layer.adaptation is not None:
        fields |= {
            "type": "Adaptive",
            **layer.adaptation,
            **({} if alpha is None else {"alpha": alpha}),
        }
    else:
        tau, r = _stage(layer.beta, dt)
        fields |= {"type": "LIF" if firing else "LI", "r": r}
        fields["v_leak"] = layer.leak * np.where(layer.beta < 1, r, 0)
        if alpha is None:
            fields["tau"] = tau
        else:
            tau_syn, w_in = _stage(alpha, dt)
            fields |= {
                "type": "Cuba" + fields["type"],
                "tau_mem": tau,
                "tau_syn": tau_syn,
                "w_in": w_in,
            }
        if firing:
            fields["v_reset"] = layer.reset_value
            own |= {
                "reset": layer.reset,
                **({"max_spikes": firing.most} if firing.most > 1 else {}),
            }

    def shaped(values: Node) -> Node:
        size = math.prod(shape)
        return {
            key: np.broadcast_to(x, size).reshape(shape) if isinstance(x, np.ndarray) else x
            for key, x in values.items()
        }

    return {**shaped(fields), **({"metadata": {"lifc": shaped(own)}} if own else {})}


def _convolution(conv: Convolution, bias: Array | None, arrives: Shape) -> Node:
    weight, channels = conv.weight, len(conv.weight)
    is_average = (
        weight.shape[1:2] + (conv.groups, *conv.dilation) == (1, channels, 1, 1)
        and (weight == 1 / weight[0].size).all()
    )
    geometry: Node = {"stride": conv.stride, "padding": conv.padding}
    if is_average and bias is None and arrives == conv.input_shape:
        return {"type": "AvgPool2d", "kernel_size": weight.shape[2:], **geometry}
    geometry |= {"input_shape": conv.input_shape[1:], "dilation": conv.dilation}
    is_line = len(conv.stride) == 1
    return {
        "type": "Conv1d" if is_line else "Conv2d",
        "weight": weight.astype(np.float32),
        "bias": np.asarray(np.zeros(channels) if bias is None else bias, np.float32),
        "groups": conv.groups,
        **{key: values[0] if is_line else values for key, values in geometry.items()},
    }


def _matrix(step: Dense | Sparse, bias: Array | None) -> Node:
    if isinstance(step, Dense):
        weight = step.weight
    elif math.prod(step.shape) <= _MOST_DENSE_VALUES:
        weight = np.zeros(step.shape)
        weight[step.rows, step.columns] = step.weight
    else:
        return sparse_node(step)
    node = {"type": "Linear", "weight": weight.astype(np.float32)}
    return node if bias is None else {**node, "type": "Affine", "bias": bias.astype(np.float32)}


def sparse_node(step: Sparse) -> Node:
    fields = ("shape", "rows", "columns", "weight")
    return {"type": "Sparse", **{field: getattr(step, field) for field in fields}}


def as_matrix(node: Node) -> Node | None:
    """Returns a node Sparse as a Linear, unless that is too large."""
    if math.prod(node["shape"]) > MOST_MATRIX_VALUES:
        return None
    weight = np.zeros(node["shape"], np.float32)
    weight[node["rows"], node["columns"]] = node["weight"]
    return {"type": "Linear", "weight": weight}


def _bias_for(step: Map, offset: Array) -> Array | None:
    """Returns the offset as a bias of the map's node, if it can be one."""
    if isinstance(step, Convolution):
        return per_channel(offset, len(step.weight))
    is_matrix = isinstance(step, Sparse) and math.prod(step.shape) <= _MOST_DENSE_VALUES
    return offset if is_matrix or isinstance(step, Dense) else None


class Graph:
    """Holds what the output depends on. Nodes have the names of their modules."""

    def __init__(self, network: Network, input_shape: Shape, steps: int | None, dt: float) -> None:
        self._network = network
        self._dt = dt
        self.nodes: dict[str, Node] = {}
        self.edges: list[tuple[str, str]] = []
        # By the module's value, the node of each layer.
        self.layers: dict[Value, str] = {}
        self._unwired: list[tuple[Layer, _Added]] = []
        self._sources: dict[tuple[Value | Sum, int], _Added] = {}
        self._input = self._add("input", {"type": "Input", "shape": input_shape}, input_shape)

        signal, decoder = network.decoded(steps or network.steps)
        shape = (len(signal.offset),)
        end = self._add("output", {"type": "Output", "shape": shape}, shape)
        self._wire(signal, [signal.offset], end)
        while self._unwired:
            layer, node = self._unwired.pop()
            self._wire(layer.drive.signal, layer.drive.biases, node)

        order = sorted(self.layers, key=lambda value: value.index)
        own = [
            self.nodes[self.layers[value]].get("metadata", {}).get("lifc", {}) for value in order
        ]
        self.settings: Node = {
            "dt": dt,
            "reset": next((part["reset"] for part in own if "reset" in part), "none"),
            "fire": next((part["fire"] for part in own if "fire" in part), "gt"),
            "u0": 0.0,
            "decode": decoder,
            **({} if steps is None else {"steps": steps}),
        }

    def contents(self) -> Node:
        """As `nir.NIRGraph.to_dict` would give them."""
        metadata = {"lifc": self.settings}
        return {"type": "NIRGraph", "nodes": self.nodes, "edges": self.edges, "metadata": metadata}

    def _add(self, name: str, node: Node, shape: Shape) -> _Added:
        stem = name = name.replace("/", "_").lstrip(".")
        count = 1
        while name in self.nodes or name == "metadata":
            count += 1
            name = f"{stem}_{count}"
        self.nodes[name] = node
        return _Added(name, shape)

    def _connect(self, source: _Added, target: _Added) -> None:
        """`target.shape` is the shape that it takes."""
        if source.shape != target.shape and len(source.shape) > 1:
            flatten = {"type": "Flatten", "input_type": source.shape, "start_dim": 0, "end_dim": -1}
            source = self._after(source, f"{source.name}.flatten", flatten)
        self.edges.append((source.name, target.name))

    def _after(self, source: _Added, name: str, node: Node) -> _Added:
        added = self._add(name, node, source.shape)
        self.edges.append((source.name, added.name))
        return added

    def _delayed(self, source: _Added, steps: int) -> _Added:
        delay = {"type": "Delay", "delay": np.full(source.shape, steps * self._dt)}
        return self._after(source, f"{source.name}.delay", delay) if steps else source

    def _junction(self, name: str, signal: Signal, shape: Shape) -> _Added:
        node = self._add(name, {"type": "Scale", "scale": np.ones(shape, np.float32)}, shape)
        self._wire(signal, [signal.offset], node)
        return node

    def _pool(self, value: Value) -> _Added:
        pool, name = value.detail, value.place.name_for("max_pool")
        fields = {
            "kernel_size": pool.kernel,
            "shape": pool.input_shape,
            "output_size": pool.output_shape[1:],
        }
        fields |= {key: getattr(pool, key) for key in ("stride", "padding", "dilation")}
        node = self._add(name, {"type": "MaxPool2d", **fields}, pool.input_shape)
        result = self._sources[value, 0] = _Added(node.name, pool.output_shape)
        signal = operand_of(self._network.equations, value)
        sources = self._feeds(signal, [signal.offset], name)
        if len(sources) > 1:
            ones = {"type": "Scale", "scale": np.ones(pool.input_shape, np.float32)}
            total = self._add(f"{name}.sum", ones, pool.input_shape)
            for source in sources:
                self._connect(source, total)
            sources = [total]
        self._connect(sources[0], node)
        return result

    def _shape_of(self, signal: Signal, size: int) -> Shape:
        """A layer is an image if what reaches it is one."""
        for term in signal.terms:
            maps = [step for step in term.chain if not isinstance(step, Scale)]
            last = maps[-1] if maps else getattr(term.source, "detail", None)
            if hasattr(last, "output_shape"):
                return tuple(last.output_shape)  # type: ignore[union-attr]
        return (size,)

    def _make(self, source: Value | Sum) -> _Added:
        if isinstance(source, Sum):
            terms = sorted(source.terms, key=lambda term: (term.source.index, term.lag))  # type: ignore[union-attr]
            last = self._source(terms[-1].source, 0)
            return self._junction(
                f"{last.name}.sum", Signal(tuple(terms), np.zeros(source.size)), last.shape
            )
        if source.op == "pool":
            return self._pool(source)
        layer = self._network.layer(source)
        shape = self._shape_of(layer.drive.signal, source.size)
        name = layer.state.place.path or "neurons"
        if layer.firing is None and name in self.nodes:
            name += ".potential"
        node = self._add(name, _neuron(layer, shape, self._dt), shape)
        self.layers[source] = node.name
        self._unwired.append((layer, node))
        return node

    def _source(self, source: Value | Sum, lag: int) -> _Added:
        if isinstance(source, Value) and source.op == "input":
            # The module may leave the last steps of its input unread.
            unread = len(self._network.run.inputs) - self._network.steps
            source, lag = self._network.run.inputs[0], max(lag - max(unread, 0), 0)
            self._sources[source, 0] = self._input
        if (source, lag) not in self._sources:
            node = self._delayed(self._source(source, 0), lag) if lag else self._make(source)
            self._sources[source, lag] = node
        return self._sources[source, lag]

    def _map(self, source: _Added, step: Map, bias: Array | None) -> _Added:
        if isinstance(step, Scale):
            factors = step.factors.reshape(source.shape).astype(np.float32)
            return self._after(source, step.name, {"type": "Scale", "scale": factors})
        if isinstance(step, Convolution):
            node = _convolution(step, bias, source.shape)
            takes, gives = step.input_shape, step.output_shape
        else:
            node = _matrix(step, bias)
            shape = step.shape if isinstance(step, Sparse) else step.weight.shape
            gives, takes = shape[:1], shape[1:]
        added = self._add(step.name, node, takes)
        self._connect(source, added)
        return _Added(added.name, gives)

    def _feeds(self, signal: Signal, biases: list[Array], name: str) -> list[_Added]:
        """Returns nodes whose sum is the signal, with `biases` in place of its offset."""
        size = len(signal.offset)
        changes = np.diff(
            [np.zeros(size), *(np.broadcast_to(bias, size) for bias in biases)], axis=0
        )
        changes[np.abs(changes) <= 1e-12 * np.abs(changes).max(axis=0)] = 0
        feeds = []
        for term, count in Counter(signal.terms).items():
            chain = fold(term.chain + (scale(f"{name}.sum", count, size),) * (count > 1))
            node = self._source(term.source, term.lag)
            for position, step in enumerate(chain, 1):
                can_hold = changes[0].any() and position == len(chain)
                bias = _bias_for(step, changes[0].copy()) if can_hold else None
                changes[0] *= bias is None
                node = self._map(node, step, bias)
            feeds.append(node)
        for step_number, change in enumerate(changes):
            if change.any() or not feeds:
                # NIR has no bias without weights. The compiler drops these, as they are all zero.
                nothing = Dense(f"{name}.zero", np.zeros((1, math.prod(self._input.shape))))
                spread = Dense(f"{name}.bias", np.zeros((size, 1)))
                node = self._map(self._map(self._input, nothing, None), spread, change)
                feeds.append(self._delayed(node, step_number))
        return feeds

    def _wire(self, signal: Signal, biases: list[Array], target: _Added) -> None:
        for source in self._feeds(signal, biases, target.name):
            self._connect(source, target)
