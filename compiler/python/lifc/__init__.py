"""Compile spiking networks for neuromorphic chips, and verify them bit for bit.

program = lifc.compile(net, target="loihi2", steps=25, calibrate=x_train)
print(program.verify(x_test, y_test, device="lava"))
"""

from ._library import library as _loaded
from .commands import command, devices, inspect, simulate
from .errors import CheckError, DeviceError, Error, LifcWarning
from .program import Program, compile, load
from .results import Report, Result
from .stepper import Stepper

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
    "inspect",
    "load",
    "simulate",
]
