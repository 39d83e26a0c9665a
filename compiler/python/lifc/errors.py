"""What lifc raises and warns of."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Result


class Error(Exception):
    """Bad usage, bad input, or a model that does not fit the target.

    `help` is a remedy, and `option` the library's name of the option at fault, if there is one.
    """

    def __init__(self, message: str, help: str, option: str | None = None) -> None:
        super().__init__(message, help)
        self.option = option
        self.message = message
        self.help = help

    def __str__(self) -> str:
        return f"{self.message}\n  help: {self.help}"


class DeviceError(Error):
    """The device is missing, failed or timed out."""


class CheckError(Error):
    """A mismatch, or a silent, ruined or too lossy program. From `verify`, it has the `result`."""

    result: "Result | None" = None


class LifcWarning(UserWarning):
    """Something was approximated, clipped or doubtful."""
