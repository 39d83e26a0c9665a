"""Compares the graph, run by lifc's float simulator, with what the module did."""

from __future__ import annotations

import warnings

import numpy as np

from .._files import graph_file
from .._options import run_command
from ..errors import Error, LifcWarning
from ._graph import Graph, Node, sparse_node
from ._maps import Array, Sparse
from ._network import Network

# As a share of the largest value: well above float32's rounding, and well below a misreading.
_ROUNDING = 2e-4


def misreading(finding: str) -> Error:
    return Error(
        f"lifc misreads the module: {finding}",
        "look for what lifc cannot follow: values that pass through NumPy or Python, states or "
        "constants that differ by sample, and steps that differ from the others",
    )


def _simulate(contents: Node, x: Array, **options: object) -> Array:
    """`x` is [samples, steps, features...]."""
    flat = np.ascontiguousarray(x).reshape(*x.shape[:2], -1)
    with graph_file(contents) as path, warnings.catch_warnings():
        warnings.simplefilter("ignore", LifcWarning)
        given = dict(input=flat, steps=x.shape[1], allow_loss=True, **options)
        return np.asarray(run_command("run", path, given)[1])


def agreeing_outputs(graph: Graph, x: Array, expected: Array) -> Array:
    """Marks the samples whose outputs are the module's."""
    found = _simulate(graph.contents(), x)
    if found.shape != expected.shape:
        return np.zeros(len(x), bool)
    return np.asarray(np.abs(found - expected).max(axis=1) <= _ROUNDING * np.abs(expected).max())


def _messages(graph: Graph, sizes: dict[str, int], x: Array) -> dict[str, Array]:
    """Returns what each layer sends, from one run of a graph that has them all as its output."""
    contents = graph.contents()
    ends = np.cumsum(list(sizes.values()))
    nodes = {**graph.nodes, "output": {"type": "Output", "shape": ends[-1:]}}
    edges = [edge for edge in graph.edges if edge[1] != "output"]
    for (name, size), end in zip(sizes.items(), ends, strict=True):
        places = np.arange(size)
        placed = Sparse(name, (int(ends[-1]), size), places + end - size, places, np.ones(size))
        nodes[f"{name} placed"] = sparse_node(placed)
        edges += [(name, f"{name} placed"), (f"{name} placed", "output")]
    raster = _simulate({**contents, "nodes": nodes, "edges": edges}, x, decode="none")[0]
    return dict(zip(sizes, np.split(raster, ends[:-1], axis=1), strict=True))


def compare_layers(graph: Graph, network: Network, names: Graph) -> bool:
    """Requires every layer to send what the traced sample's did, up to the first near tie.

    `names` is the graph of `network`. Returns whether there was no such tie.
    """
    equations, steps = network.equations, network.steps
    layers = {name: value for value, name in sorted(names.layers.items(), key=lambda p: p[0].index)}
    if not layers:
        return True
    if not set(layers) <= set(graph.nodes):
        raise misreading("its layers differ from sample to sample")
    x = network.run.data[:1, np.arange(steps) % network.run.data.shape[1]]
    sent = _messages(graph, {name: value.size for name, value in layers.items()}, x)
    spikes = {
        name: equations.recorded(value)
        for name, value in layers.items()
        if equations.is_spike(value)
    }
    histories = {name: equations.steps.history(value) for name, value in layers.items()}
    for step in range(steps):
        age = steps - 1 - step
        for name, value in layers.items():
            if name in spikes and age < len(spikes[name]) and (shown := spikes[name][age]):
                differs = sent[name][step] != shown[0]
                if differs.any():
                    size = max(
                        equations.peak(network.layer(value).state),
                        np.abs(network.layer(value).threshold).max(),
                    )
                    if not (wrong := differs & (shown[1] > _ROUNDING * size)).any():
                        return False
                    raise misreading(
                        f"neuron {wrong.argmax()} of '{name}' fires differently in step {step}"
                    )
            elif value in equations.states and age < len(histories[name]):
                wanted = histories[name][age].numbers
                if (np.abs(sent[name][step] - wanted) > _ROUNDING * equations.peak(value)).any():
                    raise misreading(f"the potentials of '{name}' differ in step {step}")
    return True
