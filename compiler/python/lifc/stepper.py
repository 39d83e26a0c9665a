"""Runs a program a step at a time."""

import ctypes
import threading
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import as_array
from ._calls import Floats, interruptibly, raise_for, warn
from ._library import Handle, library
from ._options import encoded


class Stepper:
    """One sample's state, for closed loops. `Program.stepper` makes one."""

    def __init__(self, program: Handle, node: str | None) -> None:
        self._handle = Handle("stepper")
        name = None if node is None else encoded(node, "`record`")
        made = ctypes.byref(self._handle)
        raise_for(interruptibly(library.lifc_stepper_create, program, name, made))
        self.output_size: int = library.lifc_stepper_output_size(self._handle)
        self._lock = threading.Lock()
        self._has_warned = False

    def step(self, x: ArrayLike) -> Floats:
        """Takes one step of input in the model's units. Returns its spikes or potentials."""
        values = as_array(x, "`x`").astype(np.float32, copy=False)
        output = np.empty(self.output_size, np.float32)
        arrays = (values.ctypes.data, values.size, output.ctypes.data, output.size)
        with self._lock:
            raise_for(library.lifc_step(self._handle, *arrays))
        if not self._has_warned and (self.altered_inputs or self.overflows):
            self._has_warned = True
            what = (
                "a neuron overflowed" if self.overflows else "input was clipped or coarsely rounded"
            )
            warn([f"{what}; compile with --calibrate on data like this"])
        return output

    def reset(self) -> None:
        """Returns to the initial state."""
        with self._lock:
            library.lifc_stepper_reset(self._handle)

    @property
    def overflows(self) -> int:
        """Neuron-steps that overflowed since the reset."""
        return int(library.lifc_stepper_overflows(self._handle))

    @property
    def altered_inputs(self) -> int:
        """Input values since the reset that were clipped, or lay between coarse levels."""
        return int(library.lifc_stepper_altered_inputs(self._handle))

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise TypeError("a Stepper cannot be pickled; pickle its Program, and make another")
