"""Compile spiking networks for neuromorphic chips, and verify them bit for bit.

program = lifc.compile(net, target="loihi2", steps=25, calibrate=x_train)
print(program.verify(x_test, y_test, device="lava"))
program.report("report.html", x_test, y_test)
program.save("compiled")

Keywords are the command line's options with underscores, which `lifc compile --help` lists.
"""

import importlib as _importlib
import typing as _typing

from ._library import library as _loaded
from .commands import command, devices, inspect, measure, simulate
from .errors import CheckError, DeviceError, Error, LifcWarning
from .program import Program, compile, load
from .results import Report, Result
from .stepper import Stepper
from .training import finetune

__version__: str = _loaded.lifc_version().decode()
__all__ = [
    "CheckError",
    "DeviceError",
    "Error",
    "LifcWarning",
    "Program",
    "Report",
    "Result",
    "Stepper",
    "command",
    "compile",
    "devices",
    "finetune",
    "inspect",
    "load",
    "measure",
    "simulate",
]

if _typing.TYPE_CHECKING:
    from . import lava as lava
    from . import snntorch as snntorch
else:

    def __getattr__(name: str) -> object:
        """Imports these on first use, as each needs a large library that may be absent."""
        if name in ("lava", "snntorch"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
