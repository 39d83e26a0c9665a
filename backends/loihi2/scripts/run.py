"""Runs a network that lifc compiled for Loihi 2 on Lava's fixed-point CPU models.

    python run.py INPUT.npy OUTPUT.npy [--chip]

The input is float, in the model's units: [samples, features...] to repeat each sample at every
step, or [samples, steps, features...]. The output equals that of `lifc run`. This needs only Lava
0.10 and numpy 1.x. The script is the same for every network; network.json and tables/ hold the
numbers. --chip runs it on a chip instead, through Intel's extension; that is untested on hardware.
"""

from __future__ import annotations

import argparse
import contextlib
import gc
import json
import mmap
import multiprocessing
import os
import pkgutil
import resource
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# lifc's worker does not search this folder, and the folder is to stay as it was compiled.
sys.path.insert(0, str(Path(__file__).parent))
sys.dont_write_bytecode = True

from array_files import load_input, staged_output  # noqa: E402
from chip import Chip, ChipError  # noqa: E402
from coding import InputError, as_samples, decoded, reads_potentials, to_levels  # noqa: E402

Array = NDArray[Any]
Spec = dict[str, Any]
# By population and variable ("s" for messages, "u" or "v"): [samples, steps, neurons].
Record = dict[tuple[int, str], Array]

TABLE_FORMAT = 1
# One Lava run holds its input and all spikes in memory; more samples take further runs.
VALUES_PER_RUN = 1 << 25
FIXED_POINT_MODELS = {
    "Conv": "conv.models:PyConvModelFixed",
    "DelayDense": "dense.models:PyDelayDenseModelBitAcc",
    "DelaySparse": "sparse.models:PyDelaySparseModelBitAcc",
    "Dense": "dense.models:PyDenseModelBitAcc",
    "GradedReluVec": "graded.models:PyGradedReluVecModelFixed",
    "LIFReset": "lif.models:PyLifResetModelBitAcc",
    "Read": "io.sink:PyReadFixed",
    "RingBuffer": "io.source:PySendModelFixed",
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
            buffer[model.time_step - 1] = getattr(model, f"in{k}").recv()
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


class Network:
    """The emitted tables, and the Lava processes that they describe."""

    def __init__(self, folder: Path, on_chip: bool) -> None:
        self.folder = folder
        self.on_chip = on_chip
        self.spec: Spec = json.loads((folder / "network.json").read_text(encoding="utf-8"))
        if self.spec["format"] != TABLE_FORMAT:
            raise InputError("network.json comes from another version of lifc; compile again")
        self.steps: int = self.spec["steps"]
        self.period: int = self.spec["period"]
        self.populations: list[Spec] = self.spec["populations"]
        self.input_size = int(np.prod(self.spec["input"]["shape"]))

    def table(self, path: str) -> Array:
        table: Array = np.load(self.folder / path, allow_pickle=False)
        return table

    def places(self, owner: Spec) -> Array | slice:
        """Returns each neuron's index in its process. Convolutions put channels last."""
        return slice(None) if owner["places"] is None else self.table(owner["places"])

    def quantize(self, data: Array, allow_loss: bool = False) -> Array:
        """Returns integer levels as [samples, 1 or steps, features]."""
        spec = self.spec["input"]
        scale = spec["levels_per_unit"]
        scale = self.table(scale) if isinstance(scale, str) else np.array([scale])
        samples = as_samples(data, self.steps, self.input_size)
        return to_levels(samples, scale, spec["min"], spec["max"], allow_loss)

    def make_population(self, spec: Spec) -> Any:
        from lava.proc.graded.process import GradedReluVec
        from lava.proc.lif.process import LIFReset

        if spec["process"] == "GradedReluVec":
            return GradedReluVec(shape=(spec["size"],), **spec["arguments"])
        return LIFReset(
            shape=(spec["size"],), bias_mant=self.table(spec["bias_mant"]), **spec["arguments"]
        )

    def connect(self, spec: Spec, source: Any, target: Any) -> None:
        """Joins an output port to an input port through one connection's process."""
        from lava.proc.dense.process import DelayDense, Dense
        from lava.proc.sparse.process import DelaySparse, Sparse
        from lava.utils.weightutils import SignMode
        from scipy.sparse import csr_matrix

        weights = self.table(spec["weights"]).astype(np.int32)
        arguments = spec["arguments"]
        if spec["process"] == "Conv":
            from lava.proc.conv.process import Conv  # Slow to import, and seldom needed.

            geometry = {name: tuple(values) for name, values in spec["geometry"].items()}
            conv = Conv(weight=weights, **geometry, **arguments)
            source.reshape(conv.s_in.shape).connect(conv.s_in)
            conv.a_out.flatten().connect(target)
            return
        arguments = {**arguments, "sign_mode": SignMode[spec["sign_mode"]]}
        delay = spec["delay"]
        if spec["process"] == "Dense":
            if delay:
                arguments["delays"] = np.full(weights.shape, delay)
            synapses = (DelayDense if delay else Dense)(weights=weights, **arguments)
        else:
            where = tuple(self.table(spec["synapses"]).T)
            shape = (*target.shape, *source.shape)
            if delay:
                arguments["delays"] = csr_matrix((np.full(len(weights), delay), where), shape)
            matrix = csr_matrix((weights, where), shape)
            synapses = (DelaySparse if delay else Sparse)(weights=matrix, **arguments)
        source.connect(synapses.s_in)
        synapses.a_out.connect(target)

    def stimuli(self, levels: Array, total_steps: int) -> dict[str, Array]:
        """Returns what the host sends in each step: the samples, and the control lines."""
        lines = self.spec["control_lines"]
        samples = np.zeros((self.input_size, total_steps), np.int32)
        control = np.zeros((len(lines), total_steps), np.int32)
        places = self.places(self.spec["input"])
        for k, sample in enumerate(levels):
            begin = k * self.period
            samples[places, begin : begin + self.steps] = sample.T
            for row, line in zip(control, lines, strict=True):
                first = begin + line["first_step"]
                row[first : first + line["length"]] = line["value"]
        return {"input": samples, "control": control}

    def simulate(
        self, levels: Array, wanted: set[tuple[int, str]], on_step: Callable[[int], None]
    ) -> Record:
        """Runs the samples in one Lava run. Returns [steps, neurons] on Lava's own clock."""
        from lava.magma.core.run_conditions import RunSteps
        from lava.magma.core.run_configs import Loihi2SimCfg
        from lava.proc.io.sink import Read
        from lava.proc.io.source import RingBuffer

        chip = Chip() if self.on_chip else None
        latency = max(spec["start_step"] for spec in self.populations)
        total_steps = (len(levels) - 1) * self.period + self.steps + latency
        neurons = [self.make_population(spec) for spec in self.populations]
        sources: dict[int | str, Any] = dict(enumerate(neurons))
        stimuli = self.stimuli(levels, total_steps)
        for spec in self.spec["connections"]:
            if spec["source"] not in sources:
                sources[spec["source"]] = RingBuffer(data=stimuli[spec["source"]])
            port = sources[spec["source"]].s_out
            if chip and spec["source"] in stimuli:
                port = chip.from_host(port, spec)
            self.connect(spec, port, neurons[spec["target"]].a_in)

        buffers = [shared_zeros(total_steps, spec["size"]) for spec in self.populations]
        recorder, recorder_model = make_recorder(buffers, on_step)
        record: Record = {}
        for p, process in enumerate(neurons):
            graded = self.populations[p]["process"] == "GradedReluVec"
            port = chip.to_host(process.s_out, graded) if chip else process.s_out
            port.connect(getattr(recorder, f"in{p}"))
            record[p, "s"] = buffers[p]
            if graded:
                record[p, "v"] = buffers[p]  # A relay sends its whole potential.
        variables = {
            (p, name): getattr(neurons[p], name) for p, name in sorted(wanted - set(record))
        }

        models = ModelMap({recorder: recorder_model})
        if chip:
            probes = {key: chip.probe(variable) for key, variable in variables.items()}
            hosted = [recorder, *(sources[name] for name in stimuli if name in sources)]
            config = chip.configuration({process: models[process] for process in hosted})
        else:
            probes = {key: Read(buffer=total_steps) for key in variables}
            for key, variable in variables.items():
                probes[key].connect_var(variable)
            config = Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=models)
        gc.freeze()  # Otherwise each forked process copies all that its collector visits.
        recorder.create_runtime(run_cfg=config)
        gc.unfreeze()
        run_watched(recorder, RunSteps(num_steps=total_steps))
        try:
            for key, probe in probes.items():
                record[key] = (
                    chip.read(probe, total_steps) if chip else probe.data.get().T.astype(np.int32)
                )
                on_step(total_steps)
        finally:
            recorder.stop()
        return record

    def clean_samples(self, record: Record, count: int) -> int:
        """Returns how many samples began with no spike of an earlier one still in flight."""
        for k in range(1, count):
            for p, spec in enumerate(self.populations):
                begin = k * self.period + spec["start_step"]
                if record[p, "s"][begin - spec["quiet_steps"] : begin].any():
                    return k
        return count

    def run(
        self, levels: Array, wanted: set[tuple[int, str]], progress: Callable[[int], None]
    ) -> Iterator[Record]:
        """Yields the wanted variables of consecutive samples, in the model's steps and order.

        The pause between samples silences all but extreme activity. Where it did not, the next
        sample starts a new run, so no result ever depends on an earlier sample.
        """
        width = self.input_size + sum(spec["size"] for spec in self.populations)
        most = max(1, VALUES_PER_RUN // (width * self.period))
        done = 0
        while done < len(levels):
            batch = levels[done : done + most]

            def on_step(step: int, before: int = done) -> None:
                progress(before + step // self.period)

            record = self.simulate(batch, wanted, on_step)
            count = self.clean_samples(record, len(batch))
            if count < len(batch):
                print(f"note: sample {done + count} starts a new run", file=sys.stderr)
            rows = np.arange(count)[:, None] * self.period + np.arange(self.steps)
            yield {
                (p, variable): record[p, variable][rows + self.populations[p]["start_step"]][
                    ..., self.places(self.populations[p])
                ]
                for p, variable in wanted
            }
            done += count

    def output_variables(self) -> set[tuple[int, str]]:
        output = self.spec["output"]
        wanted = {(part["population"], "s") for part in output["parts"]}
        if reads_potentials(output):
            wanted |= {(part["population"], part["variable"]) for part in output["parts"]}
        return wanted

    def decode(self, record: Record) -> Array:
        output = self.spec["output"]
        raster = np.zeros((len(next(iter(record.values()))), self.steps, output["size"]))
        for part in output["parts"]:
            values = record[part["population"], "s"]
            if reads_potentials(output):
                gain, offset, spike_gain = self.table(part["scales"])
                state = record[part["population"], part["variable"]]
                values = gain * state + offset + spike_gain * values
            # Copies of a neuron share a position.
            np.add.at(raster.T, self.table(part["positions"]), values.T)
        return decoded(raster, output)


def serve(request_folder: str) -> None:
    """Answers lifc's worker: runs input.npy and writes each wanted variable as raw int32."""
    import_lava()
    folder = Path(request_folder).resolve()
    # Lava's sockets go where lifc removes them, by a relative path, since theirs must be short.
    os.chdir(folder)
    tempfile.tempdir = "."
    request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
    wanted = {(p, variable) for p, variable in request["wanted"]}

    def progress(samples: int) -> None:
        os.write(1, f"progress {samples}\n".encode())

    progress(0)
    network = Network(Path(__file__).parent, request["on_chip"])
    for record in network.run(np.load(folder / "input.npy"), wanted, progress):
        for (p, variable), values in record.items():
            with (folder / f"{variable}{p}.bin").open("ab") as file:
                file.write(values.astype("<i4").tobytes())


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", type=Path, metavar="INPUT.npy")
    parser.add_argument("output", type=Path, metavar="OUTPUT.npy")
    parser.add_argument("--chip", action="store_true", help="run on a chip, never on the CPU")
    parser.add_argument("--allow-loss", action="store_true", help="run input that does not fit")
    arguments = parser.parse_args()
    try:
        with staged_output(arguments.output, arguments.input) as file:
            network = Network(Path(__file__).parent, arguments.chip)
            levels = network.quantize(load_input(arguments.input), arguments.allow_loss)
            import_lava()
            records = network.run(levels, network.output_variables(), lambda samples: None)
            np.save(file, np.concatenate([network.decode(record) for record in records]))
    except (InputError, OSError, ValueError, EOFError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except ImportError as error:
        print(f"error: this needs Lava 0.10 on Python 3.10: {error}", file=sys.stderr)
        return 3
    except ChipError as error:
        print(f"error: {error}", file=sys.stderr)
        return 3
    except LavaError as error:
        print(f"error: Lava failed: {error}", file=sys.stderr)
        return 3
    return 0


if __name__ == "__main__":
    sys.exit(main())
