"""The declarations of lifc.h. ctypes releases the GIL during each call."""

import ctypes
import os
import sys
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

OK, CHECK_FAILED, BAD_INPUT, DEVICE_FAILED, INTERRUPTED, OUT_OF_MEMORY = range(6)
# In the order of lifc_type.
TYPES = ("float32", "float64", "uint8", "int32", "int64")


class Array(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int),
        ("rank", c_size_t),
        ("shape", POINTER(c_size_t)),
    )


class File(ctypes.Structure):
    _fields_ = (("path", c_char_p), ("bytes", c_void_p), ("size", c_size_t))


InterruptCheck = ctypes.CFUNCTYPE(c_int, c_void_p)

_HANDLE, _MADE = c_void_p, POINTER(c_void_p)
# Each function's result, then its arguments.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "error_message": (c_char_p,),
    "error_help": (c_char_p,),
    "error_option": (c_char_p,),
    "spell_options_as_keywords": (None,),
    "set_interrupt_check": (None, InterruptCheck, c_void_p),
    "options_create": (c_int, _MADE),
    "options_set": (c_int, _HANDLE, c_char_p, c_char_p),
    "options_set_array": (c_int, _HANDLE, c_char_p, POINTER(Array)),
    "options_free": (None, _HANDLE),
    "result_json": (c_char_p, _HANDLE),
    "result_text": (c_char_p, _HANDLE),
    "result_output": (POINTER(Array), _HANDLE),
    "result_free": (None, _HANDLE),
    "compile": (c_int, c_char_p, _HANDLE, _MADE, _MADE),
    "load": (c_int, c_char_p, _MADE),
    "load_files": (c_int, POINTER(File), c_size_t, _MADE),
    "save": (c_int, _HANDLE, c_char_p),
    "program_free": (None, _HANDLE),
    "program_files": (POINTER(File), _HANDLE, POINTER(c_size_t)),
    "program_target": (c_char_p, _HANDLE),
    "program_steps": (c_size_t, _HANDLE),
    "program_input_size": (c_size_t, _HANDLE),
    "program_output_size": (c_size_t, _HANDLE),
    "program_command": (c_int, _HANDLE, c_char_p, _HANDLE, _MADE),
    "command": (c_int, c_char_p, c_char_p, _HANDLE, _MADE),
    "stepper_create": (c_int, _HANDLE, c_char_p, _MADE),
    "step": (c_int, _HANDLE, c_void_p, c_size_t, c_void_p, c_size_t),
    "stepper_reset": (None, _HANDLE),
    "stepper_output_size": (c_size_t, _HANDLE),
    "stepper_overflows": (c_uint64, _HANDLE),
    "stepper_altered_inputs": (c_uint64, _HANDLE),
    "stepper_free": (None, _HANDLE),
    "trainer_create": (c_int, c_char_p, _HANDLE, _MADE, _MADE),
    "trainer_step": (c_int, _HANDLE, c_char_p, _HANDLE, _MADE),
    "trainer_finish": (c_int, _HANDLE, _MADE, _MADE),
    "trainer_free": (None, _HANDLE),
}


def _open() -> ctypes.CDLL:
    name = "liblifc.so.0"
    # An editable installation spreads the package over two folders.
    places = (Path(folder, name) for folder in sys.modules[__package__].__path__)
    path = os.environ.get("LIFC_LIBRARY") or next((str(p) for p in places if p.exists()), name)
    try:
        opened = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"lifc cannot load its library: {error}\n  help: install lifc with pip on this "
            "machine, or set LIFC_LIBRARY to a liblifc.so"
        ) from None
    for short_name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(opened, f"lifc_{short_name}")
        function.restype, function.argtypes = result, arguments
    opened.lifc_spell_options_as_keywords()
    return opened


library = _open()


class Handle(c_void_p):
    """A handle that is freed with this object."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._free = getattr(library, f"lifc_{kind}_free")

    def __del__(self) -> None:
        self._free(self)
