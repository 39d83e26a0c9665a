"""The process: its ports, its timing, and all that can be checked before a run."""

import json
import math
import numbers
from typing import Any

import numpy as np
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.process.variable import Var
from lava.proc.lif.process import AbstractLIF
from numpy.typing import ArrayLike, NDArray

from lifc._arrays import as_array
from lifc._options import PathLike
from lifc.errors import Error
from lifc.lava.failures import Mailbox, watch
from lifc.program import Program, load


def _count(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise Error(f"`{name}` is {value!r}", f"give a whole number of steps, at least {least}")
    return int(value)


def _scale(name: str, value: Any) -> float | None:
    if value is None:
        return None
    if not isinstance(value, numbers.Real) or not 0 < float(value) < math.inf:
        raise Error(f"`{name}` is {value!r}", "give a positive number")
    return float(value)


def _emitted_period(program: Program) -> int:
    tables = program.__getstate__().get("loihi2/network.json")
    if tables is None:
        raise Error(
            f"`chip_timing` needs an emitted Lava network, and {program!r} has none",
            "compile for loihi2, or give `period` and `latency`",
        )
    return int(json.loads(tables)["period"])


class Network(AbstractProcess):  # type: ignore[misc]
    """Runs a compiled program, or its directory, one step for each of Lava's.

    Ports
        s_in: one step of input, in the shape of the model's.
        s_out: the spikes of the output or of `record`, or its potentials if it does not spike.

    Vars
        output: the latest step of `s_out`, in the model's units and never rounded.
        overflows: neuron-steps that overflowed, over all samples.
        altered_inputs: input values that were clipped or coarsely rounded, over all samples.

    Keywords
        record: a node to read in place of the output.
        period: steps from one sample's start to the next's; default the program's T. Each sample
            begins in the initial state. After T steps, input is ignored and the output is 0.
        latency: steps by which the output lags; default 0.
        chip_timing: takes the period and latency of the emitted Lava network.
        continuous: never resets the state. A continuous program implies it.
        input_scale: multiplies the input, as 1/255 does for pixels.
        input_levels: the input is the integers that the emitted network takes.
        output_scale: multiplies `s_out`, which the tag `fixed_pt` then rounds to integers.
    """

    def __init__(
        self,
        program: "Program | PathLike",
        *,
        record: str | None = None,
        period: int | None = None,
        latency: int | None = None,
        chip_timing: bool = False,
        continuous: bool = False,
        input_scale: float | None = None,
        input_levels: bool = False,
        output_scale: float | None = None,
        name: str | None = None,
        log_config: Any = None,
    ) -> None:
        super().__init__(name=name, log_config=log_config)
        self.program = program = program if isinstance(program, Program) else load(program)
        self.stepper = program.stepper(record)
        self.mailbox = Mailbox()
        node_name = program.info.output_node if record is None else record
        node = next(node for node in program.info.nodes if node["name"] == node_name)
        self.spiking: bool = node["spiking"]

        continuous = continuous or not program.steps
        if chip_timing:
            if period is not None or latency is not None or continuous:
                raise Error(
                    "`chip_timing` sets the period and the latency",
                    "leave out `period`, `latency` and `continuous`",
                )
            period, latency = _emitted_period(program), node["latency_steps"]
        if continuous and period is not None:
            raise Error("a `continuous` run has no `period`", "leave out one of them")
        self.continuous = continuous
        self.period = _count("period", max(program.steps, 1) if period is None else period, 1)
        self.latency = _count("latency", 0 if latency is None else latency, 0)
        self.sample_steps = min(self.period, program.steps)

        if input_levels and input_scale is not None:
            raise Error("`input_levels` take no `input_scale`", "leave out one of them")
        self.input_levels = input_levels
        # One for all inputs, or an array with one for each.
        self.levels_per_unit = np.array(program.info.input_levels["levels_per_unit"], float)[()]
        self.input_scale = (
            1 / self.levels_per_unit if input_levels else _scale("input_scale", input_scale)
        )
        self.output_scale = _scale("output_scale", output_scale)

        self.s_in = InPort(shape=tuple(program.info.input_shape) or (1,))
        self.s_out = OutPort(shape=(node["size"],))
        self.output = Var(shape=self.s_out.shape)
        self.overflows = Var(shape=(1,))
        self.altered_inputs = Var(shape=(1,))
        # Lava forks, so the model gets its own copy.
        self.proc_params["network"] = self

    def stimulus(self, x: ArrayLike) -> NDArray[Any]:
        """Lays out samples as the data of a `RingBuffer`, with the steps to run as the last axis.

        `x` is [samples, inputs...] or [samples, steps, inputs...]. With `input_levels` it is in the
        model's units, and becomes levels.
        """
        data, size = as_array(x, "`x`"), self.program.input_size
        count = len(data) if data.ndim else 0
        steps = data.shape[1] if data.ndim > 1 and data.size != count * size else 1
        fits = (
            self.continuous
            and count == 1
            or not self.continuous
            and steps in (1, self.sample_steps)
        )
        if not count or data.size != count * steps * size or not fits:
            shapes = f"[samples, {size}] or [samples, {self.sample_steps}, {size}]"
            raise Error(
                f"`x` has shape {list(data.shape)}",
                f"give [1, steps, {size}]" if self.continuous else f"give {shapes}",
            )
        if self.input_levels:
            data = self._levels_of(data)
        period, active = (steps, steps) if self.continuous else (self.period, self.sample_steps)
        rows = np.zeros((count * period + self.latency, size), data.dtype)
        rows[: count * period].reshape(count, period, size)[:, :active] = data.reshape(
            count, steps, size
        )
        return rows.T.reshape(*self.s_in.shape, -1)

    def _levels_of(self, data: NDArray[Any]) -> NDArray[np.int32]:
        """Leaves clipping to the run, which counts it."""
        rows = data.reshape(-1, self.program.input_size)
        levels = np.rint(rows.astype(np.float32).astype(np.float64) * self.levels_per_unit)
        if not np.all(np.abs(levels) < 2**31):
            raise Error(f"`x` spans {data.min()} to {data.max()}", "scale it as in training")
        return np.asarray(levels, np.int32)

    def rasters(self, data: ArrayLike) -> NDArray[Any]:
        """Turns a sink's [outputs, steps] into the complete samples' [samples, steps, outputs]."""
        rows = as_array(data, "`data`").T
        if rows.shape[1:] != self.s_out.shape:
            raise Error(
                f"`data` has shape {list(rows.T.shape)}", f"give [{self.s_out.size}, steps]"
            )
        rows = rows[self.latency :]
        if self.continuous:
            return rows[None]
        starts = np.arange(0, len(rows) - self.sample_steps + 1, self.period)
        return rows[starts[:, None] + np.arange(self.sample_steps)]

    @property
    def runtime(self) -> Any:
        return self._runtime

    @runtime.setter
    def runtime(self, runtime: Any) -> None:
        """Lava calls this once the graph is complete, whichever of its processes is run."""
        self._runtime = runtime
        if runtime is not None:
            watch(runtime, self._check_graph, self.mailbox)

    def _check_graph(self) -> None:
        if self._waits_for_itself():
            raise Error(
                f"{self.name!r} is in a loop in which every process waits for its input",
                "give it `latency=1`, or put a Dense into the loop",
            )
        if "fixed_pt" not in self.model_class.tags:
            return
        if self.input_scale is None and np.any(self.levels_per_unit != 1):
            raise Error(
                f"{self.name!r} takes real numbers, but under the tag fixed_pt Lava sends integers",
                "say what they mean with `input_levels=True` or `input_scale`, which is 1 for "
                "spikes; or select floating_pt",
            )
        if self.output_scale is None and not self.spiking and self.s_out.get_dst_ports():
            raise Error(
                f"{self.name!r} sends potentials, which the tag fixed_pt would round to integers",
                "give an `output_scale` such as 2**16, read the Var `output`, or select "
                "floating_pt",
            )

    def _waits_for_itself(self) -> bool:
        """Follows only processes that are known to receive before they send."""
        reached, pending = set(), [self] if self.latency == 0 else []
        while pending:
            for port in pending.pop().s_out.get_dst_ports():
                process = port.process
                waits = process.latency == 0 if isinstance(process, Network) else False
                if process not in reached and (waits or isinstance(process, AbstractLIF)):
                    reached.add(process)
                    pending.append(process)
        return self in reached
