"""What run.py needs to put a network on a Loihi 2 chip. Untested on hardware.

All of it comes from Intel's closed extension to Lava, which finds the board through the
environment: SLURM and PARTITION, or NXSDKHOST and HOST_BINARY.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NETWORK_PACKAGES = tuple(
    f"lava.proc.{name}." for name in ("conv", "dense", "graded", "lif", "sparse")
)
GRADED_BITS = 24
# The spike counters of an embedded core.
MOST_READ_OUT = 900
# What a probe finds in a potential after a spike: on a chip, and on the CPU.
SPIKE_MARKS = (128, 0)


class ChipError(Exception):
    """The network cannot run on a chip."""


class Outlet(NamedTuple):
    """A port with the messages of some populations, side by side and `lag` steps late."""

    port: Any
    sizes: dict[int, int]
    lag: int = 0

    def split(self, sent: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
        ends = np.cumsum(list(self.sizes.values()))
        return zip(self.sizes, np.split(sent, ends[:-1], axis=1), strict=True)


def join(source: Any, target: Any) -> None:
    """Connects two ports of one size."""
    (source if source.shape == target.shape else source.reshape(target.shape)).connect(target)


def probed_spikes(
    arguments: dict[str, int], bias_mant: NDArray[Any], u: NDArray[Any], v: NDArray[Any]
) -> NDArray[np.int32]:
    """Finds a LIFReset's spikes in its probes, [steps, neurons].

    A potential may equal a spike's mark by chance, so a mark counts only where a spike was due.
    """
    bias = bias_mant.astype(np.int64) << arguments["bias_exp"]
    spikes, before = np.zeros(v.shape, np.int32), np.zeros(v.shape[1], np.int64)
    for t in range(len(v)):
        if (t + 1) % arguments["reset_interval"] == arguments["reset_offset"]:
            before[:] = 0
        due = np.trunc(before * (4096 - arguments["dv"]) / 4096) + u[t] + bias
        spikes[t] = np.isin(v[t], SPIKE_MARKS) & (due > 64 * arguments["vth"])
        before[:] = np.where(spikes[t], 0, v[t])
    return spikes


def collector(ports: list[Any]) -> Any:
    """Returns one port that repeats the spikes of several, a step later."""
    from lava.proc.dense.process import Dense
    from lava.proc.lif.process import LIFReset

    size = sum(port.size for port in ports)
    neurons = LIFReset(shape=(size,), du=4095, dv=4095, vth=1, reset_interval=16)
    first = 0
    for port in ports:
        synapses = Dense(weights=2 * np.eye(size, port.size, -first, np.int32))
        join(port, synapses.s_in)
        synapses.a_out.connect(neurons.a_in)
        first += port.size
    return neurons.s_out


class Chip:
    """The adapters, probes and configuration of one run. A chip has room for three adapters."""

    def __init__(self) -> None:
        try:
            from lava.proc.embedded_io import spike
            from lava.utils.loihi2_state_probes import StateProbe
        except ImportError as error:
            raise ChipError(f"Intel's Loihi extension is missing: {error}") from error
        self.adapters = spike
        self.state_probe = StateProbe
        self.probes: list[Any] = []

    def from_host(self, port: Any, bits: int) -> Any:
        """Returns a port on the chip that repeats one of the host. Images are for convolutions."""
        is_image = len(port.shape) > 1
        kind = self.adapters.PyToN3ConvAdapter if is_image else self.adapters.PyToNxAdapter
        adapter = kind(shape=port.shape, num_message_bits=bits)
        port.connect(adapter.inp)
        return adapter.out

    def to_host(self, populations: dict[int, Any]) -> list[Outlet]:
        """Returns an outlet on the host for these populations, if one adapter can serve."""
        ports = [process.s_out for process in populations.values()]
        graded = any(type(process).__name__ == "GradedReluVec" for process in populations.values())
        sizes = {p: port.size for p, port in zip(populations, ports, strict=True)}
        if sum(sizes.values()) > MOST_READ_OUT or (graded and len(ports) > 1):
            return []
        port = ports[0] if len(ports) == 1 else collector(ports)
        bits = GRADED_BITS if graded else 0
        adapter = self.adapters.NxToPyAdapter(shape=(port.size,), num_message_bits=bits)
        join(port, adapter.inp)
        return [Outlet(adapter.out, sizes, 0 if len(ports) == 1 else 1)]

    def probe(self, variable: Any) -> Any:
        self.probes.append(self.state_probe(variable))
        return self.probes[-1]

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
