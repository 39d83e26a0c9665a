"""Gives the library a NIR file for each kind of model."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ._options import as_array, encoded, is_path
from .errors import Error

# How many samples a live module is run on.
_EXAMPLE_SAMPLES = 8


def _is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing, since a value of a library that is not loaded cannot exist."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def _graph_of_module(module: Any, samples: Any, options: dict[str, Any]) -> Any:
    from .snntorch import to_nir

    example = None
    if samples is not None and not is_path(samples):
        scale = float(Fraction(options.get("input_scale") or 1))
        example = as_array(samples, "the data")[:_EXAMPLE_SAMPLES] * scale
        example = example.astype(np.float32)
    own = {name: options.pop(name, None) for name in ("input_shape", "output_index")}
    return to_nir(module, example, options.get("steps"), **own)


@contextmanager
def model_file(model: Any, samples: Any, options: dict[str, Any]) -> Iterator[bytes]:
    """Yields the file's path. It takes from `options` what only a live module needs."""
    if is_path(model):
        yield encoded(model, "the model's path")
        return
    if _is_instance(model, "torch.nn", "Module"):
        model = _graph_of_module(model, samples, options)
    if not _is_instance(model, "nir", "NIRNode"):
        raise Error(
            f"the model is of type {type(model).__name__}",
            "give the path of a NIR file, a nir.NIRGraph or a snnTorch module",
        )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.nir"
        try:
            sys.modules["nir"].write(path, model)
        except (TypeError, ValueError, AttributeError) as error:
            raise Error(
                f"nir cannot write the graph: {error}", "give its nodes NumPy arrays of numbers"
            ) from error
        yield bytes(path)
