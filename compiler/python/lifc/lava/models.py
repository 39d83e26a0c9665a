"""The process models, which differ only in the type of what they send."""

import sys
from collections import deque
from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from numpy.typing import NDArray

from lifc.errors import Error
from lifc.lava.process import Network


class AbstractPyNetworkModel(PyLoihiProcessModel):  # type: ignore[misc]
    s_in = LavaPyType(PyInPort.VEC_DENSE, float)
    s_out: Any
    output = LavaPyType(np.ndarray, float)
    overflows = LavaPyType(np.ndarray, np.int64)
    altered_inputs = LavaPyType(np.ndarray, np.int64)

    def __init__(self, proc_params: Any) -> None:
        super().__init__(proc_params)
        self.network: Network = proc_params["network"]
        self.silence = np.zeros(self.network.s_out.shape)
        self.in_flight: deque[NDArray[Any]] = deque()
        self.has_failed = False

    def run_spk(self) -> None:
        latency = self.network.latency
        # Sending first, where the latency allows it, lets the process close a loop.
        if latency:
            self.send(self.in_flight.popleft() if self.time_step > latency else self.silence)
        output = self.guarded_step(self.s_in.recv())
        if latency:
            self.in_flight.append(output)
        else:
            self.send(output)

    def send(self, output: NDArray[Any]) -> None:
        self.output[:] = output
        self.s_out.send(self.message(output))

    def message(self, output: NDArray[Any]) -> NDArray[Any]:
        return output * (self.network.output_scale or 1)

    def check_output(self, output: NDArray[Any]) -> None:
        """Raises if the port's type cannot hold it."""

    def guarded_step(self, x: NDArray[Any]) -> NDArray[Any]:
        if self.has_failed:
            return self.silence
        try:
            return self.step(x)
        except Exception as cause:
            known = cause if isinstance(cause, Error) else Error(repr(cause), "remove that cause")
            # The stepper knows of one sample only.
            message = known.message.removeprefix("sample 0 of ")
            error = Error(
                f"{self.network.name!r} failed in Lava's step {self.time_step}: {message}",
                known.help,
            )
        self.has_failed = True
        self.network.mailbox.post(error)
        print(f"error: {error}", file=sys.stderr, flush=True)
        return self.silence

    def step(self, x: NDArray[Any]) -> NDArray[Any]:
        network, stepper = self.network, self.network.stepper
        if not network.continuous:
            own_step = (self.time_step - 1) % network.period
            if own_step >= network.sample_steps:
                return self.silence
            if own_step == 0:
                stepper.reset()
        if network.input_levels and (wrong := x[x != np.rint(x)]).size:
            raise Error(
                f"the input holds {wrong[0]}, which is no level",
                "send integers, or leave out `input_levels`",
            )
        scale = 1 if network.input_scale is None else network.input_scale
        overflows, altered_inputs = stepper.overflows, stepper.altered_inputs
        output = stepper.step(x.ravel() * scale).astype(float)
        self.overflows += stepper.overflows - overflows
        self.altered_inputs += stepper.altered_inputs - altered_inputs
        self.check_output(output)
        return output


# Without a tag Lava takes the first model, as it takes the float models of its own processes.
@implements(proc=Network, protocol=LoihiProtocol)
@requires(CPU)
@tag("floating_pt")
class PyNetworkModelFloat(AbstractPyNetworkModel):
    s_out = LavaPyType(PyOutPort.VEC_DENSE, float)


@implements(proc=Network, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt", "bit_accurate_loihi")
class PyNetworkModelFixed(AbstractPyNetworkModel):
    s_out = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

    def message(self, output: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(np.rint(super().message(output)))

    def check_output(self, output: NDArray[Any]) -> None:
        if (largest := np.abs(self.message(output)).max()) >= 2**31:
            raise Error(
                f"the scaled output reaches {largest:.4g}, beyond 32 bits", "lower `output_scale`"
            )
