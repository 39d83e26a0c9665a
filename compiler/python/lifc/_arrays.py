"""Reads arrays, tensors and what looks like them."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._library import TYPES
from .errors import Error


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing, since a value of a library that is not loaded cannot exist."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def as_array(value: Any, what: str) -> NDArray[Any]:
    """Returns real numbers in a layout that the library reads, without a copy if they are so."""
    if is_instance(value, "torch", "Tensor"):
        value = value.detach().cpu().to_dense()
        # NumPy lacks some of the narrow floats.
        narrow = value.is_floating_point() and value.element_size() < 4
        value = (value.float() if narrow else value).numpy(force=True)
    if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
        raise Error(f"{what} has masked values", "fill them in, as with x.filled(0)")
    remedy = "give a NumPy array or a tensor of real numbers, or the path of a data file"
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(f"{what} is not an array: {error}", remedy) from None
    if array.dtype.kind not in "biuf":
        found = f"holds {array.dtype}" if array.ndim else f"is of type {type(value).__name__}"
        raise Error(f"{what} {found}", remedy)
    if array.dtype == np.bool_:
        array = array.view(np.uint8)
    fitting = "float32" if array.dtype.itemsize <= 2 else "float64"
    return np.asarray(array, array.dtype.name if array.dtype.name in TYPES else fitting, order="C")
