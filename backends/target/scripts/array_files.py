"""Reads run.py's input and writes its output, without losing a file."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
from coding import Array, InputError


def load_inputs(source: Path, names: list[str]) -> list[Array]:
    """Several inputs are the arrays of an npz file, by their names."""
    data = np.load(source, allow_pickle=False)
    if len(names) > 1 and not set(names) <= set(getattr(data, "files", ())):
        raise InputError(f"{source} must hold the arrays {names}; save them with numpy.savez")
    arrays = [data[name] for name in names] if len(names) > 1 else [data]
    for array in arrays:
        if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf" or array.size == 0:
            raise InputError(f"{source} holds no array of numbers; save one with numpy.save")
    return arrays


def _check_replaceable(output: Path, source: Path) -> None:
    if output.samefile(source):
        raise InputError(f"the output {output} is also the input; name another file")
    if output.resolve().parent in (
        Path(__file__).resolve().with_name(name) for name in ("tables", "sdk")
    ):
        raise InputError(f"the output {output} is one of the tables; name another file")
    if not output.is_file():
        raise InputError(f"the output {output} is not a regular file; name another")
    with output.open("rb") as file:
        start = file.read(256)
    named_for_it = output.suffix == ".npy" and min(start, default=0) >= ord("\t")
    if start and not start.startswith(b"\x93NUMPY") and not named_for_it:
        raise InputError(f"the output {output} exists, and is not an npy array; name another file")


@contextmanager
def staged_output(output: Path, source: Path) -> Iterator[BinaryIO]:
    """Yields a file that takes the output's place, and its mode, if nothing is raised."""
    if output.exists():
        _check_replaceable(output, source)
    output = output.resolve()
    temporary = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        with temporary.open("wb") as file:
            if output.exists():
                shutil.copymode(output, temporary)
            yield file
        temporary.replace(output)
    finally:
        temporary.unlink(missing_ok=True)
