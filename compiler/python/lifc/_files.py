"""Hands the library, which reads files, what is in memory. No directory holds these files."""

import ctypes
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .errors import Error

_CLOSE_ON_EXEC = 1


def unnamed_file(label: str, on_disk: bool = False) -> IO[bytes]:
    """Messages call one in memory by its label."""
    if on_disk:
        return tempfile.TemporaryFile()
    # conda's Python lacks os.memfd_create.
    return open(ctypes.CDLL(None).memfd_create(label.encode(), _CLOSE_ON_EXEC), "w+b")


def path_of(file: IO[bytes]) -> Path:
    file.flush()
    return Path("/proc/self").resolve() / "fd" / str(file.fileno())


@contextmanager
def graph_file(graph: Any) -> Iterator[bytes]:
    """Yields the file's path."""
    with unnamed_file("the model") as file:
        try:
            sys.modules["nir"].write(file, graph)
        except (TypeError, ValueError, AttributeError) as error:
            raise Error(
                f"nir cannot write the graph: {error}", "give its nodes NumPy arrays of numbers"
            ) from error
        yield os.fsencode(path_of(file))
