"""Compiling, loading and using a fixed-point program."""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._calls import Floats, call, interruptibly, raise_for, warn
from ._datasets import gathered
from ._library import File, Handle, library
from ._models import model_file
from ._options import Data, PathLike, encoded, library_options
from .errors import CheckError, Error
from .results import Report, Result
from .stepper import Stepper


def outputs_of(output: Floats | None, options: dict[str, Any]) -> Floats:
    """Returns a run's outputs, also if the option `output` sent them to a file."""
    return np.load(options["output"]) if output is None else output


def _names_page(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and Path(value).suffix.lower() in (".html", ".htm")


class Program:
    """A compiled network, which `compile` and `load` make.

    It holds the whole compiled directory in memory, never changes, pickles, and serves several
    threads at once. `x` and `labels` are arrays, tensors or data files; `x` may also be
    PyTorch's data set or loader, which brings its labels, or a dict with one of these for each of
    several inputs. Further keywords are the options of the
    command of the same name, with underscores.
    """

    # Before Python 3.12, cached_property holds one lock for all programs, which a fork inherits.
    _info: Result | None = None

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    @property
    def target(self) -> str:
        return str(library.lifc_program_target(self._handle).decode())

    @property
    def steps(self) -> int:
        """0 if the program is continuous."""
        return int(library.lifc_program_steps(self._handle))

    @property
    def input_size(self) -> int:
        """Values in one step of all inputs."""
        return int(library.lifc_program_input_size(self._handle))

    @property
    def output_size(self) -> int:
        return int(library.lifc_program_output_size(self._handle))

    @property
    def info(self) -> Result:
        """What `lifc compile` said, or for a loaded program what `lifc inspect` says."""
        if self._info is None:
            self._info = self._command("inspect", {})[0]
        return self._info

    @property
    def cores(self) -> int:
        return int(self.info["cores"])

    @property
    def chips(self) -> int:
        return int(self.info["chips"])

    @property
    def notes(self) -> list[str]:
        """Where the compiler's rewrites were not exact, or had a cost."""
        return list(self.info["notes"])

    def run(self, x: Data, **options: Any) -> Floats:
        """Returns what the chip computes: [samples, outputs], or [samples, steps, outputs]."""
        return outputs_of(self._command("run", dict(input=x, **options))[1], options)

    def verify(
        self,
        x: Data,
        labels: "Data | None" = None,
        device: str | None = None,
        *,
        check: bool = True,
        **options: Any,
    ) -> Result:
        """Measures what fixed point loses, and checks the engine and a device bit for bit.

        A failed check raises `CheckError` unless `check` is false. `truth=` takes real-valued
        targets in place of labels.
        """
        result = self._command("verify", dict(input=x, labels=labels, device=device, **options))[0]
        if check and not result["passed"]:
            error = CheckError(
                f"the program failed verification:\n{result}",
                "`explain=True` shows where a loss comes from; `check=False` returns the result",
            )
            error.result = result
            raise error
        return result

    def deploy(self, x: Data, device: str, **options: Any) -> Floats:
        """Runs the emitted code on a device, and returns what `run` would."""
        if not isinstance(device, str):
            raise Error(
                f"`device` is of type {type(device).__name__}",
                "name it after the data, as in deploy(x, 'host'); lifc.devices() lists the names",
            )
        return outputs_of(
            self._command("deploy", dict(input=x, device=device, **options))[1], options
        )

    def report(
        self,
        *arguments: "Data | None",
        x: "Data | None" = None,
        labels: "Data | None" = None,
        output: "PathLike | None" = None,
        **options: Any,
    ) -> Report:
        """Returns the HTML report, and writes it to `output` if given.

        The arguments are `x`, `labels` and `output`, but a name that ends in .html is the output
        wherever it stands: `report("r.html", x, labels)` means `report(x, labels, "r.html")`.
        """
        given: dict[str, Any] = {"input": x, "labels": labels, "output": output}
        given |= {"input": options.pop("input")} if x is None and "input" in options else {}
        data = [argument for argument in arguments if not _names_page(argument)]
        pages = [("output", argument) for argument in arguments if _names_page(argument)]
        if len(data) > len(given):
            raise TypeError("report() takes at most x, labels and output by position")
        for name, value in (*zip(given, data, strict=False), *pages):
            if given[name] is not None:
                raise TypeError(f"report() got two values for its {name}")
            given[name] = value
        result = self._command("report", dict(**given, **options))[0]
        path = given["output"]
        return Report(result.text if path is None else Path(os.fsdecode(path)).read_text("utf-8"))

    def certify(self, x: Data, radius: float | str, **options: Any) -> NDArray[np.int32]:
        """Returns each sample's class if all input within `radius` provably has it, or -1."""
        classes = self._command("certify", dict(input=x, radius=radius, **options))[1]
        return outputs_of(classes, options).astype(np.int32)

    def sweep(self, x: Data, labels: "Data | None" = None, **options: Any) -> Result:
        """Gives accuracy and estimated cost for fewer steps, and for a list of `weight_bits`."""
        return self._command("sweep", dict(input=x, labels=labels, **options))[0]

    def measure(self, x: Data, **options: Any) -> Result:
        """Gives NeuroBench's figures in fixed point, and the chip's estimated time and energy."""
        return self._command("measure", dict(input=x, **options))[0]

    def export(self, output: PathLike, format: str = "c", **options: Any) -> Result:
        """Writes the program into a folder as C, with a test, or as a "netx" or "npz" file."""
        return self._command("export", dict(output=output, format=format, **options))[0]

    def stepper(self, record: str | None = None) -> Stepper:
        """Returns a stepper in the initial state, which reads the node or Output `record`."""
        return Stepper(self._handle, record)

    def save(self, directory: PathLike) -> None:
        """Writes the compiled directory, as `lifc compile -o` does."""
        path = encoded(directory, "the directory")
        raise_for(interruptibly(library.lifc_save, self._handle, path))

    def _command(self, name: str, options: dict[str, Any]) -> tuple[Result, Floats | None]:
        step_size = self.steps, self.input_size
        with gathered(name, options, step_size) as ready, library_options(ready) as given:
            return call(library.lifc_program_command, self._handle, name.encode(), given)

    def __getstate__(self) -> dict[str, bytes]:
        """A pickle holds the compiled directory's files, and so lasts as long as their format."""
        count = ctypes.c_size_t()
        files = library.lifc_program_files(self._handle, ctypes.byref(count))[: count.value]
        return {os.fsdecode(file.path): ctypes.string_at(file.bytes, file.size) for file in files}

    def __setstate__(self, state: dict[str, bytes]) -> None:
        files = (File * len(state))()
        for file, (path, content) in zip(files, state.items(), strict=True):
            file.path, file.size = os.fsencode(path), len(content)
            file.bytes = ctypes.cast(ctypes.c_char_p(content), ctypes.c_void_p).value
        self._handle = Handle("program")
        made = ctypes.byref(self._handle)
        raise_for(interruptibly(library.lifc_load_files, files, len(files), made))

    def __repr__(self) -> str:
        length = f"{self.steps} steps" if self.steps else "continuous"
        sizes = f"{self.input_size} inputs, {self.output_size} outputs, {length}"
        return f"<lifc.Program for {self.target}: {sizes}>"


def compile(
    model: Any,
    target: str,
    steps: int | None = None,
    calibrate: "Data | None" = None,
    **options: Any,
) -> Program:
    """Quantizes a model for a chip, and warns of each rewrite that was not exact.

    `model` is the path of a NIR file, a `nir.NIRGraph` or a live PyTorch module. `calibrate` is
    typical input, from which scales are chosen. Further keywords are the options of `lifc compile`,
    with underscores, and `source` for `--from`.
    """
    options = dict(target=target, steps=steps, calibrate=calibrate, **options)
    with (
        gathered("compile", options) as options,
        model_file(model, options["calibrate"], options) as path,
        library_options(options) as given,
    ):
        return program_from(library.lifc_compile, path, given)


def program_from(function: Callable[..., int], *arguments: object) -> Program:
    """Calls a function whose last arguments are a program and its description."""
    handle = Handle("program")
    info, _ = call(function, *arguments, ctypes.byref(handle))
    program = Program(handle)
    program._info = info
    warn(program.notes)
    return program


def load(directory: PathLike) -> Program:
    """Reads a compiled directory, which is not needed afterwards."""
    handle = Handle("program")
    path = encoded(directory, "the directory")
    raise_for(interruptibly(library.lifc_load, path, ctypes.byref(handle)))
    return Program(handle)
