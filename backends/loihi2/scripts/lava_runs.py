"""Runs Lava's processes quickly, exactly, and without hanging."""

from __future__ import annotations

import contextlib
import mmap
import multiprocessing
import pkgutil
import resource
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from coding import Array

FIXED_POINT_MODELS = {
    "Conv": "conv.models:PyConvModelFixed",
    "DelayDense": "dense.models:PyDelayDenseModelBitAcc",
    "DelaySparse": "sparse.models:PyDelaySparseModelBitAcc",
    "Delta": "sdn.models:PyDeltaModelFixed",
    "Dense": "dense.models:PyDenseModelBitAcc",
    "GradedReluVec": "graded.models:PyGradedReluVecModelFixed",
    "LIF": "lif.models:PyLifModelBitAcc",
    "LIFReset": "lif.models:PyLifResetModelBitAcc",
    "Read": "io.sink:PyReadFixed",
    "RingBuffer": "io.source:PySendModelFixed",
    "Sigma": "sdn.models:PySigmaModelFixed",
    "SigmaDelta": "sdn.models:PySigmaDeltaModelFixed",
    "Sparse": "sparse.models:PySparseModelBitAcc",
}


class LavaError(Exception):
    """One of Lava's processes failed."""


def import_lava() -> None:
    """Imports Lava in the state in which it is exact."""
    if int(np.__version__.split(".")[0]) >= 2:
        raise ImportError(f"Lava miscomputes under numpy {np.__version__}; install numpy 1.26")
    # With torch, Lava's Conv would compute in float32.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    # Every channel between two processes takes file descriptors.
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    import lava.proc.dense.models  # noqa: F401


def make_recorder(buffers: list[Array], on_step: Callable[[int], None]) -> tuple[Any, Any]:
    """Returns a host process, and its model, whose port `in<k>` fills `buffers[k]`.

    Lava's own sink needs a process per port, and hands its data back one value at a time.
    """
    from lava.magma.core.decorator import implements, requires
    from lava.magma.core.model.py.model import PyLoihiProcessModel
    from lava.magma.core.model.py.ports import PyInPort
    from lava.magma.core.model.py.type import LavaPyType
    from lava.magma.core.process.ports.ports import InPort
    from lava.magma.core.process.process import AbstractProcess
    from lava.magma.core.resources import CPU
    from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

    def create_ports(process: Any) -> None:
        AbstractProcess.__init__(process)
        for k, buffer in enumerate(buffers):
            setattr(process, f"in{k}", InPort(shape=buffer.shape[1:]))

    def run_spk(model: Any) -> None:
        for k, buffer in enumerate(buffers):
            buffer[(model.time_step - 1) % len(buffer)] = getattr(model, f"in{k}").recv()
        on_step(model.time_step)

    process = type("Recorder", (AbstractProcess,), {"__init__": create_ports})
    ports = {f"in{k}": LavaPyType(PyInPort.VEC_DENSE, np.int32) for k in range(len(buffers))}
    model = type("RecorderModel", (PyLoihiProcessModel,), {**ports, "run_spk": run_spk})
    return process(), implements(proc=process, protocol=LoihiProtocol)(requires(CPU)(model))


class ModelMap(dict[Any, Any]):
    """Gives the model of any process: its own entry, or else Lava's fixed-point model.

    For a process that is not in this map, Lava executes every module near its class again in search
    of models.
    """

    def __contains__(self, process: object) -> bool:
        return True

    def __missing__(self, process: object) -> Any:
        return pkgutil.resolve_name("lava.proc." + FIXED_POINT_MODELS[type(process).__name__])


def run_watched(process: Any, condition: Any) -> None:
    """Runs a process's network. When a model fails, Lava itself hangs or hides the cause."""
    actors = set(process.runtime._messaging_infrastructure.actors)
    finished = threading.Event()
    errors: list[Exception] = []

    def run() -> None:
        try:
            process.run(condition=condition)
            finished.set()
        except Exception as error:
            errors.append(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        while not finished.wait(0.5):
            ended = actors - set(multiprocessing.active_children())
            for actor in actors:
                if failure := actor.exception:
                    raise LavaError(f"{failure[0]!r}\n{failure[1].strip()}")
            if errors:
                raise LavaError(repr(errors[0]))
            if ended:
                raise LavaError("one of its processes ended early; check the free memory")
    finally:
        if not finished.is_set():
            for actor in actors & set(multiprocessing.active_children()):
                actor.kill()


def shared_zeros(steps: int, size: int) -> Array:
    """Returns an array that Lava's forked processes can write."""
    return np.frombuffer(mmap.mmap(-1, 4 * steps * size), dtype=np.int32).reshape(steps, size)
