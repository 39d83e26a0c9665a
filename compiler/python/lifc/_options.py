"""Turns keyword arguments into the library's options."""

import ctypes
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import as_array
from ._calls import Floats, call, raise_for
from ._library import TYPES, Array, Handle, library
from .errors import Error
from .results import Result


class Dataset(Protocol):
    def __getitem__(self, index: int, /) -> Any: ...


PathLike: TypeAlias = "str | os.PathLike[str]"
# An array, a tensor, a data file, or PyTorch's data set or loader.
Data: TypeAlias = "ArrayLike | PathLike | Dataset | Iterable[Any]"


def is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def encoded(text: Any, what: str) -> bytes:
    if not is_path(text):
        raise Error(f"{what} cannot be of type {type(text).__name__}", "give a string or a path")
    result = os.fsencode(text)
    if b"\0" in result:
        raise Error(f"{what} holds a null character", "remove it")
    return result


def _set_array(options: Handle, name: bytes, array: NDArray[Any]) -> None:
    shape = (ctypes.c_size_t * array.ndim)(*array.shape)
    described = Array(array.ctypes.data, TYPES.index(array.dtype.name), array.ndim, shape)
    raise_for(library.lifc_options_set_array(options, name, described))


def _number_text(value: Any) -> str:
    # Fractions such as 1/3 are exact for `analyze`.
    return str(value) if isinstance(value, numbers.Rational) else repr(float(value))


def _set(options: Handle, name: bytes, what: str, value: Any, borrowed: list[NDArray[Any]]) -> None:
    """The library knows each option's type, and refuses a value of another."""
    text = None
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        text = _number_text(value).encode()
    elif is_path(value):
        text = encoded(value, what)
    elif not isinstance(value, bool | np.bool_):
        borrowed.append(as_array(value, what))
        if borrowed[-1].ndim > 0:
            return _set_array(options, name, borrowed[-1])
        text = _number_text(borrowed[-1].item()).encode()
    return raise_for(library.lifc_options_set(options, name, text))


@contextmanager
def library_options(keywords: Mapping[str, Any]) -> Iterator[Handle]:
    """None and False leave an option out, True sets a flag, and a dict has values by name.

    Its key None or "*" stands for all other names.
    """
    options = Handle("options")
    raise_for(library.lifc_options_create(ctypes.byref(options)))
    borrowed: list[NDArray[Any]] = []
    for keyword, value in keywords.items():
        if value is None or (isinstance(value, bool | np.bool_) and not value):
            continue
        name = "from" if keyword == "source" else keyword.replace("_", "-")
        what = "`x`" if name == "input" else f"`{keyword}`"
        for part, one in value.items() if isinstance(value, Mapping) else [(None, value)]:
            key = name if part in (None, "*") else f"{name}:{part}"
            _set(options, encoded(key, "an option"), what, one, borrowed)
    yield options


def run_command(
    name: str, operand: bytes | None, options: dict[str, Any]
) -> tuple[Result, Floats | None]:
    """Calls a command that needs no program."""
    with library_options(options) as given:
        return call(library.lifc_command, encoded(name, "the command"), operand, given)
