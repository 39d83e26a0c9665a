"""What run.py needs to put a network on a Loihi 2 chip. Untested on hardware.

All of it comes from Intel's closed extension to Lava, which finds the board through the
environment: SLURM and PARTITION, or NXSDKHOST and HOST_BINARY.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

NETWORK_PACKAGES = tuple(
    f"lava.proc.{name}." for name in ("conv", "dense", "graded", "lif", "sparse")
)
GRADED_BITS = 24


class ChipError(Exception):
    """The network cannot run on a chip."""


class Chip:
    """The adapters, probes and configuration of one run."""

    def __init__(self) -> None:
        try:
            from lava.proc.embedded_io import spike
            from lava.utils.loihi2_state_probes import StateProbe
        except ImportError as error:
            raise ChipError(f"Intel's Loihi extension is missing: {error}") from error
        self.adapters = spike
        self.state_probe = StateProbe
        self.probes: list[Any] = []

    def from_host(self, port: Any, connection: dict[str, Any]) -> Any:
        """Returns a port on the chip that repeats a port of the host for one connection."""
        bits = connection["arguments"]["num_message_bits"]
        if connection["process"] == "Conv":
            shape = tuple(connection["geometry"]["input_shape"])
            adapter = self.adapters.PyToN3ConvAdapter(shape=shape, num_message_bits=bits)
            port = port.reshape(shape)
        else:
            adapter = self.adapters.PyToNxAdapter(shape=port.shape, num_message_bits=bits)
        port.connect(adapter.inp)
        return adapter.out

    def to_host(self, port: Any, graded: bool) -> Any:
        """Returns a port of the host that repeats a port on the chip."""
        bits = GRADED_BITS if graded else 0
        adapter = self.adapters.NxToPyAdapter(shape=port.shape, num_message_bits=bits)
        port.connect(adapter.inp)
        return adapter.out

    def probe(self, variable: Any) -> Any:
        self.probes.append(self.state_probe(variable))
        return self.probes[-1]

    @staticmethod
    def read(probe: Any, steps: int) -> NDArray[np.int32]:
        """Returns [steps, neurons]. A probe lists all steps of one neuron, then of the next."""
        return np.asarray(probe.time_series).reshape(-1, steps).T.astype(np.int32)

    def configuration(self, host_models: dict[Any, Any]) -> Any:
        from lava.magma.core.resources import CPU
        from lava.magma.core.run_configs import Loihi2HwCfg

        class ChipOnly(Loihi2HwCfg):  # type: ignore[misc]
            """Lava's own class takes a model for the CPU, in silence, if the chip has none."""

            def select(self, process: Any, proc_models: list[Any]) -> Any:
                model = super().select(process, proc_models)
                kind = type(process)
                if kind.__module__.startswith(NETWORK_PACKAGES) and CPU in model.required_resources:
                    raise ChipError(
                        f"Intel's extension has no chip model of {kind.__name__}, "
                        "so Lava would run it on the CPU"
                    )
                return model

        return ChipOnly(exception_proc_model_map=host_models, callback_fxs=self.probes)
