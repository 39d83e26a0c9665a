"""The commands that need no compiled program."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._calls import Floats
from ._datasets import gathered
from ._files import path_of, unnamed_file
from ._models import model_file
from ._options import Data, PathLike, encoded, is_path, run_command
from .program import Program, outputs_of
from .results import Result

_MODEL_FILES = ("model.nir", "model.lifc")


def command(name: str, operand: "PathLike | None" = None, /, **options: Any) -> Result:
    """Runs any command, such as `command("analyze bound", inputs=2, width=4, steps=3)`."""
    return run_command(name, None if operand is None else encoded(operand, "the operand"), options)[
        0
    ]


@contextmanager
def _float_model(model: Any) -> Iterator[Any]:
    """Yields a program's float model, and any other model as it is."""
    if isinstance(model, Program):
        with unnamed_file("the model") as file:
            files = model.__getstate__()
            file.write(next((files[name] for name in _MODEL_FILES if name in files), b""))
            yield path_of(file)
    elif is_path(model) and (directory := Path(os.fsdecode(model))).is_dir():
        paths = [directory / name for name in _MODEL_FILES]
        yield max(paths, key=Path.exists)
    else:
        yield model


def simulate(model: Any, x: Data, steps: int | None = None, **options: Any) -> Floats:
    """Returns a model's outputs in float, also for a `Program` or a compiled directory."""
    with (
        gathered("run", dict(input=x, steps=steps, **options)) as options,
        _float_model(model) as source,
        model_file(source, options["input"], options) as path,
    ):
        return outputs_of(run_command("run", path, options)[1], options)


def measure(model: Any, x: Data, steps: int | None = None, **options: Any) -> Result:
    """Gives NeuroBench's figures of a model in float, or of a `Program` in fixed point."""
    if isinstance(model, Program):
        return model.measure(x, steps=steps, **options)
    with (
        gathered("measure", dict(input=x, steps=steps, **options)) as options,
        model_file(model, options["input"], options) as path,
    ):
        return run_command("measure", path, options)[0]


def inspect(model: Any, **options: Any) -> Result:
    """Describes a `Program`, or a model with the settings that it still needs."""
    if isinstance(model, Program):
        return model._command("inspect", options)[0]
    with model_file(model, None, options) as path:
        return run_command("inspect", path, options)[0]


def devices() -> Result:
    """Lists the devices, which of them work here, and how to get the others."""
    return command("devices")
