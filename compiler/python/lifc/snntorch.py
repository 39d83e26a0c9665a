"""Exports a live module to NIR, with all its settings."""

from __future__ import annotations

import inspect
from typing import Any

import nir

from ._files import graph_file
from .errors import Error
from .torch import read
from .torch._graph import OWN_NODES, as_matrix

__all__ = ["to_nir"]


def to_nir(module: Any, example: Any = None, steps: int | None = None, **options: Any) -> Any:
    """Returns a `nir.NIRGraph` that computes what the module does in eval mode, or raises `Error`.

    `example` is samples, as `[samples, features...]` or `[samples, steps, features...]`. The
    options are `input_shape`, `output_index`, `time_axis`, `input_scale`, and `dt`, on which no
    result depends. The module may be of any library, and is left unchanged.
    """
    if "type_check" not in inspect.signature(nir.read).parameters:
        raise Error(
            "this version of nir is too old to hold the graph",
            "pip install 'nir>=1.0.7', or give the module itself to lifc.compile",
        )
    graph = read(module, example, steps, **options)
    for name, node in graph.nodes.items():
        if node["type"] == "Sparse" and (dense := as_matrix(node)):
            graph.nodes[name] = dense
        elif node["type"] in OWN_NODES:
            raise Error(
                f"'{name}' needs a node {node['type']}, which NIR lacks",
                "give the module itself to lifc.compile",
            )
    with graph_file(graph.contents()) as path, open(path, "rb") as file:
        # Python's nir miscomputes the shapes of some convolutions; lifc checks them all.
        return nir.read(file, type_check=False)
