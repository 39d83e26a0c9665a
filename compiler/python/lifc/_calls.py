"""Calls into the library: errors become exceptions, and signals reach Python."""

import ctypes
import json
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _library
from ._library import Handle, InterruptCheck, library
from .errors import CheckError, DeviceError, Error, LifcWarning
from .results import Result

Floats = NDArray[np.float32]


def raise_for(status: int) -> None:
    if status == _library.OK:
        return
    texts = (library.lifc_error_message(), library.lifc_error_help(), library.lifc_error_option())
    message, remedy, option = (text.decode(errors="replace") for text in texts)
    if status == _library.OUT_OF_MEMORY:
        raise MemoryError(f"{message}; {remedy}")
    kinds = {_library.CHECK_FAILED: CheckError, _library.DEVICE_FAILED: DeviceError}
    raise kinds.get(status, Error)(message, remedy, option or None)


def _watch_signals(raised: list[BaseException]) -> Generator[int, Any, None]:
    """Lets Python run its signal handlers each time it is resumed, and yields 1 once one raises.

    A function would not do, since a handler can raise before its `try` begins.
    """
    try:
        yield 0
        while True:
            yield 0
    except GeneratorExit:
        raise
    except BaseException as error:
        raised.append(error)
    yield 1


def interruptibly(function: Callable[..., int], *arguments: object) -> int:
    """Returns the function's status, or raises what a signal handler raised, as for Ctrl-C."""
    if threading.current_thread() is not threading.main_thread():
        return function(*arguments)
    raised: list[BaseException] = []
    watcher = _watch_signals(raised)
    next(watcher)
    check = InterruptCheck(watcher.send)
    try:
        if not raised:
            library.lifc_set_interrupt_check(check, None)
            status = function(*arguments)
    finally:
        library.lifc_set_interrupt_check(_NO_CHECK, None)
    if raised:
        raise raised.pop()
    return status


_NO_CHECK = InterruptCheck()


def warn(texts: Iterable[str]) -> None:
    """Blames the nearest caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == __package__:
        level, frame = level + 1, frame.f_back
    for text in texts:
        warnings.warn(text, LifcWarning, stacklevel=level)


def call(function: Callable[..., int], *arguments: object) -> tuple[Result, Floats | None]:
    """Calls a function whose last argument is a result. Returns that and its outputs."""
    made = Handle("result")
    status = interruptibly(function, *arguments, ctypes.byref(made))
    if not made:
        raise_for(status)
    result: Result = json.loads(library.lifc_result_json(made), object_hook=Result)
    result.text = library.lifc_result_text(made).decode(errors="replace")
    warn(result["warnings"])
    if not (found := library.lifc_result_output(made)):
        return result, None
    output = np.empty(found[0].shape[: found[0].rank], np.float32)
    ctypes.memmove(output.ctypes.data, found[0].data, output.nbytes)
    return result, output
