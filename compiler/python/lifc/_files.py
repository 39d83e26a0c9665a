"""Hands the library, which reads files, what is in memory. No directory holds these files."""

import ctypes
import os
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


def _store(group: Any, contents: dict[str, Any]) -> None:
    """Leaves out what is None, such as the shapes that Sinabs does not infer. lifc does."""
    for key, value in contents.items():
        if isinstance(value, dict):
            _store(group.create_group(str(key)), value)
        elif value is not None:
            group[key] = value


@contextmanager
def graph_file(graph: Any) -> Iterator[bytes]:
    """Yields the path of a NIR file for a graph, or for what its `to_dict` would give."""
    import h5py

    with unnamed_file("the model") as file:
        try:
            with h5py.File(file, "w") as root:
                _store(
                    root,
                    {
                        "version": "1.0.7",
                        "node": graph if isinstance(graph, dict) else graph.to_dict(),
                    },
                )
        except (TypeError, ValueError, AttributeError) as error:
            raise Error(
                f"nir cannot write the graph: {error}", "give its nodes NumPy arrays of numbers"
            ) from error
        yield os.fsencode(path_of(file))
