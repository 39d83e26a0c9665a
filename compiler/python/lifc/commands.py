"""The commands that need no compiled program."""

from typing import Any

from ._calls import Floats, call
from ._library import library
from ._models import model_file
from ._options import Data, PathLike, encoded, library_options
from .program import outputs_of
from .results import Result


def _command(
    name: str, operand: bytes | None, options: dict[str, Any]
) -> tuple[Result, Floats | None]:
    with library_options(options) as given:
        return call(library.lifc_command, encoded(name, "the command"), operand, given)


def command(name: str, operand: "PathLike | None" = None, /, **options: Any) -> Result:
    """Runs any command, such as `command("analyze bound", inputs=2, width=4, steps=3)`."""
    return _command(name, None if operand is None else encoded(operand, "the operand"), options)[0]


def simulate(model: Any, x: Data, **options: Any) -> Floats:
    """Returns a model's outputs in float, as `lifc run MODEL` does."""
    with model_file(model, x, options) as path:
        return outputs_of(_command("run", path, dict(input=x, **options))[1], options)


def inspect(model: Any, **options: Any) -> Result:
    """Describes a model, with the settings that it still needs."""
    with model_file(model, None, options) as path:
        return _command("inspect", path, options)[0]


def devices() -> Result:
    """Lists the devices, which of them work here, and how to get the others."""
    return command("devices")
