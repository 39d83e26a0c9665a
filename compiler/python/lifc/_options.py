"""Turns keyword arguments into the library's options."""

import ctypes
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import as_array
from ._calls import Floats, call, raise_for
from ._library import TYPES, Array, Handle, library
from ._wording import stand_in_folder
from .errors import Error
from .results import Result


class Dataset(Protocol):
    def __getitem__(self, index: int, /) -> Any: ...


PathLike: TypeAlias = "str | os.PathLike[str]"
# An array, a tensor, a data file, or PyTorch's data set or loader.
Data: TypeAlias = "ArrayLike | PathLike | Dataset | Iterable[Any]"

_SAMPLES = ("input", "calibrate", "labels", "truth")
# What stands between the numbers of a tuple. Other options read their numbers from a file.
_SEPARATORS = {"input-range": ":", "domain": ":", "widths": ",", "box": ",", "samples": ","}


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def encoded(text: Any, what: str) -> bytes:
    if not is_path(text):
        raise Error(f"{what} cannot be of type {type(text).__name__}", "give a string or a path")
    result = os.fsencode(text)
    if b"\0" in result:
        raise Error(f"{what} holds a null character", "remove it")
    return result


def _set_array(options: Handle, name: str, array: NDArray[Any]) -> None:
    shape = (ctypes.c_size_t * array.ndim)(*array.shape)
    described = Array(array.ctypes.data, TYPES.index(array.dtype.name), array.ndim, shape)
    raise_for(library.lifc_options_set_array(options, name.encode(), described))


def _number_text(value: Any) -> str:
    # Fractions such as 1/3 are exact for `analyze`.
    return str(value) if isinstance(value, numbers.Rational) else repr(float(value))


def _value_text(keyword: str, name: str, value: Any, stack: ExitStack) -> Any:
    if is_path(value):
        return value
    if isinstance(value, numbers.Real):
        return _number_text(value)
    array = as_array(value, f"`{keyword}`")
    if array.ndim == 0 or name in _SEPARATORS:
        return _SEPARATORS.get(name, "").join(map(_number_text, array.ravel().tolist()))
    path = Path(stack.enter_context(stand_in_folder())) / f"{keyword}.npy"
    np.save(path, array)
    return path


@contextmanager
def library_options(keywords: Mapping[str, Any]) -> Iterator[Handle]:
    """None and False leave an option out, and True sets a flag."""
    options = Handle("options")
    raise_for(library.lifc_options_create(ctypes.byref(options)))
    borrowed = []
    with ExitStack() as stack:
        for keyword, value in keywords.items():
            name = "from" if keyword == "source" else keyword.replace("_", "-")
            is_flag = isinstance(value, bool | np.bool_)
            if value is None or (is_flag and not value):
                continue
            if name in _SAMPLES and not is_path(value):
                borrowed.append(as_array(value, "`x`" if name == "input" else f"`{keyword}`"))
                _set_array(options, name, borrowed[-1])
                continue
            text = None
            if not is_flag:
                text = encoded(_value_text(keyword, name, value, stack), f"`{keyword}`")
            raise_for(library.lifc_options_set(options, encoded(name, "an option"), text))
        yield options


def run_command(
    name: str, operand: bytes | None, options: dict[str, Any]
) -> tuple[Result, Floats | None]:
    """Calls a command that needs no program."""
    with library_options(options) as given:
        return call(library.lifc_command, encoded(name, "the command"), operand, given)
