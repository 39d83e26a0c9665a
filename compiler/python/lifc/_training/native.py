"""The library's half of training: it reads data, and makes and scores programs."""

import ctypes
from typing import Any

from .._calls import call
from .._library import Handle, library
from .._options import library_options
from ..program import Program, program_from
from ..results import Result


class Trainer:
    def __init__(self, model_path: bytes, options: dict[str, Any]) -> None:
        self._handle = Handle("trainer")
        with library_options(options) as given:
            made = ctypes.byref(self._handle)
            self.network = call(library.lifc_trainer_create, model_path, given, made)[0]

    def step(self, name: str, options: dict[str, Any]) -> Result:
        with library_options(options) as given:
            return call(library.lifc_trainer_step, self._handle, name.encode(), given)[0]

    def finish(self) -> Program:
        return program_from(library.lifc_trainer_finish, self._handle)
