"""Writes a graph for the library, which reads only files."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._wording import stand_in_folder
from .errors import Error


@contextmanager
def graph_file(graph: Any) -> Iterator[bytes]:
    """Yields the file's path."""
    with stand_in_folder() as folder:
        path = Path(folder) / "model.nir"
        try:
            sys.modules["nir"].write(path, graph)
        except (TypeError, ValueError, AttributeError) as error:
            raise Error(
                f"nir cannot write the graph: {error}", "give its nodes NumPy arrays of numbers"
            ) from error
        yield bytes(path)
