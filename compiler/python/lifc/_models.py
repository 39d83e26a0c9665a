"""Gives the library a NIR file for each kind of model."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

from ._arrays import is_instance
from ._calls import warn
from ._files import graph_file
from ._options import encoded, is_path
from ._recordings import Recordings
from .errors import Error


def _number(options: dict[str, Any], name: str) -> float | None:
    if (value := options.get(name)) is None:
        return None
    try:
        return float(Fraction(value) if isinstance(value, str) else value)
    except (TypeError, ValueError, RuntimeError, ArithmeticError):
        raise Error(f"`{name}` cannot be {value!r}", "give a number") from None


def _warn_of_overrides(graph: Any, options: dict[str, Any]) -> None:
    """They are easily made by mistake, as snnTorch's 'subtract' is not lifc's."""
    own = [part.get("metadata", {}).get("lifc", {}) for part in (graph, *graph["nodes"].values())]
    for name in ("reset", "fire"):
        replaced = sorted({part[name] for part in own if name in part} - {str(options.get(name))})
        if options.get(name) is not None and replaced:
            warn([f"`{name}` replaces the module's own {replaced[0]!r}; leave it out to keep that"])


def _graph_of_module(module: Any, samples: Any, options: dict[str, Any]) -> Any:
    from .torch import read

    # The graph holds the module's own settings, which a library's defaults would override.
    options.pop("source", None)
    own = {name: options.pop(name, None) for name in ("input_shape", "output_index", "time_axis")}
    for name in ("dt", "input_scale"):
        if (value := _number(options, name)) is not None:
            own[name] = value
    if isinstance(samples, dict):
        raise Error("a live module takes one input, not a dict", "export it to NIR")
    samples = samples.example if isinstance(samples, Recordings) else samples
    example = None if is_path(samples) else samples
    graph = read(module, example, options.get("steps"), **own).contents()
    _warn_of_overrides(graph, options)
    return graph


def _not_a_model(model: Any) -> Error:
    if isinstance(model, type):
        return Error(f"the model is the class {model.__name__}", "give a trained instance of it")
    remedy = "give the path of a NIR file, a nir.NIRGraph or a torch.nn.Module"
    if isinstance(model, dict):
        remedy = "load a state_dict into its module with load_state_dict(), and give the module"
    return Error(f"the model is of type {type(model).__name__}", remedy)


@contextmanager
def model_file(model: Any, samples: Any, options: dict[str, Any]) -> Iterator[bytes]:
    """Yields the file's path. It takes from `options` what only a live module needs."""
    if is_path(model):
        yield encoded(model, "the model's path")
        return
    if is_instance(model, "torch.nn", "Module"):
        model = _graph_of_module(model, samples, options)
    elif not is_instance(model, "nir", "NIRNode"):
        raise _not_a_model(model)
    with graph_file(model) as path:
        yield path
