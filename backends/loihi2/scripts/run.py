"""Runs a network that lifc compiled for Loihi 2 on Lava's fixed-point CPU models.

    python run.py INPUT.npy OUTPUT.npy [--chip]

The input is float, in the model's units: [samples, features...] to repeat each sample at every
step, or [samples, steps, features...]. Several inputs are the arrays of an npz file. The output
equals that of `lifc run`. This needs only Lava 0.10 and numpy 1.x. The script is the same for every
network; network.json and tables/ hold the numbers. --chip runs it on a chip instead, through
Intel's extension; that is untested on hardware.
"""

from __future__ import annotations

import argparse
import gc
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# lifc's worker does not search this folder, and the folder is to stay as it was compiled.
sys.path.insert(0, str(Path(__file__).parent))
sys.dont_write_bytecode = True

from array_files import staged_output  # noqa: E402
from chip import Chip, ChipError, Outlet, join, probed_spikes  # noqa: E402
from coding import Array, InputError  # noqa: E402
from lava_runs import (  # noqa: E402
    LavaError,
    ModelMap,
    import_lava,
    make_recorder,
    run_watched,
    shared_zeros,
)
from tables import Record, Spec, Tables, append_record  # noqa: E402

Shape = tuple[int, ...]

# One Lava run holds its input and all spikes in memory; more samples take further runs. A
# continuous program goes on through pieces of a sixteenth of that.
VALUES_PER_RUN = 1 << 25
# What these processes call their voltage. Nothing clears it.
SIGMA_DELTA_STATES = {"Sigma": "sigma", "SigmaDelta": "sigma", "Delta": "act"}


class Feed(NamedTuple):
    """A port that a connection reads, from its index `first` on."""

    port: Any
    first: int = 0
    message_bits: int = 0


class Network(Tables):
    """The Lava processes that the emitted tables describe."""

    def __init__(self, on_chip: bool = False) -> None:
        super().__init__(Path(__file__).parent)
        self.on_chip = on_chip
        self.period: int = self.spec["period"]
        self.populations: list[Spec] = self.spec["populations"]
        self.sums = any(spec["process"] in SIGMA_DELTA_STATES for spec in self.populations)
        self.values_per_step = self.width + sum(spec["size"] for spec in self.populations)

    def places(self, name: str | None) -> Array | slice:
        """Returns each neuron's index in its process. Convolutions put channels last."""
        return slice(None) if name is None else self.table(name)

    def make_population(self, spec: Spec, shape: Shape) -> Any:
        from lava.proc.graded.process import GradedReluVec
        from lava.proc.lif.process import LIF, LIFReset

        if spec["process"] in SIGMA_DELTA_STATES:
            from lava.proc.sdn import process as sdn

            arguments = spec.get("arguments", {})
            if spec["process"] == "SigmaDelta":
                mode = sdn.ActivationMode["RELU" if spec["rectifies"] else "UNIT"]
                arguments = {**arguments, "act_mode": mode}
            return getattr(sdn, spec["process"])(shape=shape, **arguments)
        if spec["process"] == "GradedReluVec":
            return GradedReluVec(shape=shape, **spec["arguments"])
        bias = self.table(spec["bias_mant"]).reshape(shape)
        kind = LIF if spec["process"] == "LIF" else LIFReset
        return kind(shape=shape, bias_mant=bias, **spec["arguments"])

    def make_convolution(self, spec: Spec) -> Any:
        from lava.proc.conv.process import Conv  # Slow to import, and seldom needed.

        geometry = {name: tuple(values) for name, values in spec["geometry"].items()}
        weights = self.table(spec["weights"]).astype(np.int32)
        return Conv(weight=weights, groups=spec["groups"], **geometry, **spec["arguments"])

    def make_matrix(self, spec: Spec, feed: Feed, targets: int) -> Any:
        from lava.proc.dense.process import DelayDense, Dense
        from lava.proc.sparse.process import DelaySparse, Sparse
        from lava.utils.weightutils import SignMode
        from scipy.sparse import csr_matrix

        weights = self.table(spec["weights"]).astype(np.int32)
        arguments = {**spec["arguments"], "sign_mode": SignMode[spec["sign_mode"]]}
        arguments["num_message_bits"] = max(arguments["num_message_bits"], feed.message_bits)
        shape, delay = (targets, feed.port.size), spec["delay"]
        if spec["process"] == "Dense":
            matrix = np.zeros(shape, np.int32)
            matrix[:, feed.first : feed.first + weights.shape[1]] = weights.reshape(targets, -1)
            if delay:
                arguments["delays"] = np.full(shape, delay)
            return (DelayDense if delay else Dense)(weights=matrix, **arguments)
        where = tuple((self.table(spec["synapses"]) + (0, feed.first)).T)
        if delay:
            arguments["delays"] = csr_matrix((np.full(len(weights), delay), where), shape)
        sparse = csr_matrix((weights, where), shape)
        return (DelaySparse if delay else Sparse)(weights=sparse, **arguments)

    def host_feeds(
        self, stimuli: dict[str, Array], chip: Chip | None
    ) -> tuple[dict[tuple[str, bool], Feed], dict[Any, list[str]]]:
        """Returns feeds by name and whether convolutions read them, and what each sender holds.

        A chip has few adapters, so all that matrices read shares one port.
        """
        from lava.proc.io.source import RingBuffer

        feeds, senders = {}, {}
        ports: dict[str | None, list[Spec]] = {}
        for spec in self.spec["connections"]:
            if spec["source"] in stimuli:
                ports.setdefault(spec["source"] if spec["process"] == "Conv" else None, []).append(
                    spec
                )
        for image, readers in ports.items():
            convolves = image is not None
            names = [name for name in stimuli if any(spec["source"] == name for spec in readers)]
            data = np.concatenate([stimuli[name] for name in names])
            if convolves:
                data = data.reshape(*readers[0]["geometry"]["input_shape"], -1)
            sender = RingBuffer(data=data)
            senders[sender] = names
            bits = max(spec["arguments"]["num_message_bits"] for spec in readers)
            port = chip.from_host(sender.s_out, bits) if chip else sender.s_out
            for k, name in enumerate(names):
                feeds[name, convolves] = Feed(port, sum(len(stimuli[n]) for n in names[:k]), bits)
        return feeds, senders

    def build(self, feeds: dict[tuple[str, bool], Feed]) -> list[Any]:
        """Returns the populations' processes, connected."""
        connections: list[Spec] = self.spec["connections"]
        # The chip's compiler divides a convolution's neurons by their (x, y, channel) shape.
        shapes: dict[int | str, Shape] = {}
        convolutions = {}
        for k, spec in enumerate(connections):
            if spec["process"] == "Conv":
                conv = convolutions[k] = self.make_convolution(spec)
                shapes |= {spec["source"]: conv.s_in.shape, spec["target"]: conv.a_out.shape}
        neurons = [
            self.make_population(spec, shapes.get(p, (spec["size"],)))
            for p, spec in enumerate(self.populations)
        ]
        for k, spec in enumerate(connections):
            source, target = spec["source"], neurons[spec["target"]].a_in
            feed = feeds.get((source, k in convolutions)) or Feed(neurons[source].s_out)
            synapses = convolutions.get(k) or self.make_matrix(spec, feed, target.size)
            join(feed.port, synapses.s_in)
            join(synapses.a_out, target)
        return neurons

    def stimuli(self, levels: Array, start: int, count: int) -> dict[str, Array]:
        """Returns what the host sends in so many steps: the samples, and the control lines."""
        lines = self.spec["control_lines"]
        samples = np.zeros((self.width, count), np.int32)
        control = np.zeros((len(lines), count), np.int32)
        for k, sample in enumerate(levels):
            begin = k * self.period - start
            own = np.broadcast_to(sample, (self.steps, self.width))[max(-begin, 0) : count - begin]
            steps = slice(max(begin, 0), max(begin, 0) + len(own))
            for columns, places in zip(
                self.columns.values(), self.spec["input_places"], strict=True
            ):
                samples[columns][self.places(places), steps] = own.T[columns]
            for row, line in zip(control, lines, strict=True):
                first = begin + line["first_step"]
                row[max(first, 0) : line["length"] and first + line["length"]] = line["value"]
        return {name: samples[columns] for name, columns in self.columns.items()} | {
            "control": control
        }

    def simulate(
        self, levels: Array, wanted: set[tuple[int, str]], on_step: Callable[[int], None]
    ) -> Iterator[Record]:
        """Runs the samples in one Lava run. Yields pieces of [steps, neurons] on its clock."""
        from lava.magma.core.run_conditions import RunSteps
        from lava.magma.core.run_configs import Loihi2SimCfg
        from lava.proc.io.sink import Read

        if self.on_chip and self.sums:
            raise ChipError("this script runs sigma-delta neurons only on the CPU")
        chip = Chip() if self.on_chip else None
        latency = max(spec["start_step"] for spec in self.populations)
        total_steps = (len(levels) - 1) * self.period + self.steps + latency
        piece = total_steps
        if not self.spec["steps"] and not chip:
            piece = min(piece, max(VALUES_PER_RUN // 16 // self.values_per_step, 1))
        feeds, senders = self.host_feeds(self.stimuli(levels, 0, piece), chip)
        hosted = list(senders)
        neurons = self.build(feeds)
        if len(levels) > 1:
            wanted = wanted | {(p, "s") for p in self.checked_populations()}

        if chip:
            # One adapter reads out, and a relay can be read in no other way.
            heads = [[part["population"] for part in one["parts"]] for one in self.spec["outputs"]]
            head = max(heads, key=lambda ps: ((ps[0], "s") in wanted, self.is_relay(ps[0])))
            outlets = chip.to_host({p: neurons[p] for p in head})
        else:
            outlets = [
                Outlet(process.s_out, {p: process.s_out.size}) for p, process in enumerate(neurons)
            ]
        # An outlet may be a step late.
        run_steps = piece + max((outlet.lag for outlet in outlets), default=0)
        buffers = [shared_zeros(run_steps, outlet.port.size) for outlet in outlets]
        shown: Record = {}
        anchor, models = neurons[0], ModelMap()
        if outlets:
            anchor, model = make_recorder(buffers, on_step)
            models[anchor] = model
            hosted.append(anchor)
        for k, outlet in enumerate(outlets):
            join(outlet.port, getattr(anchor, f"in{k}"))
            for p, sent in outlet.split(buffers[k][outlet.lag :][:piece]):
                shown[p, "s"] = sent
                if self.is_relay(p):
                    shown[p, "v"] = sent  # A relay sends its whole potential.

        probed = self.probed_variables(wanted - set(shown), set(shown))
        if chip:
            probes = {(p, name): chip.probe(getattr(neurons[p], name)) for p, name in probed}
            config = chip.configuration({process: models[process] for process in hosted})
        else:
            probes = {key: Read(buffer=run_steps) for key in probed}
            for (p, name), probe in probes.items():
                variable = SIGMA_DELTA_STATES.get(self.populations[p]["process"], name)
                probe.connect_var(getattr(neurons[p], variable))
            config = Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map=models)
        gc.freeze()  # Otherwise each forked process copies all that its collector visits.
        anchor.create_runtime(run_cfg=config)
        gc.unfreeze()
        for start in range(0, total_steps, piece):
            count = min(piece, total_steps - start)
            # Lava's buffers are rings, so each piece takes the place of the last.
            stimuli = self.stimuli(levels, start, piece) if start > 0 else {}
            for sender, names in senders.items() if stimuli else ():
                data = np.concatenate([stimuli[name] for name in names])
                sender.data.set(data.reshape(sender.data.shape))
            run_watched(anchor, RunSteps(num_steps=count + run_steps - piece))
            record = {key: values[:count].copy() for key, values in shown.items()}
            is_last = True
            try:
                for key, probe in probes.items():
                    # Both kinds list all steps of one neuron, then of the next.
                    series = np.asarray(probe.time_series if chip else probe.data.get())
                    record[key] = series.reshape(-1, run_steps).T[:count].astype(np.int32)
                    on_step(start + count)
                is_last = start + count == total_steps
            finally:
                if is_last:
                    anchor.stop()
            yield self.with_spikes(record, probed)

    def with_spikes(self, record: Record, probed: list[tuple[int, str]]) -> Record:
        for p in {p for p, name in probed if name == "v" and "bias_mant" in self.populations[p]}:
            if (p, "s") not in record:
                spec = self.populations[p]
                bias = self.table(spec["bias_mant"])
                record[p, "s"] = probed_spikes(
                    spec["arguments"], bias, record[p, "u"], record[p, "v"]
                )
            record[p, "v"][record[p, "s"] != 0] = 0  # The chip leaves a mark there.
        return record

    def is_relay(self, population: int) -> bool:
        return bool(self.populations[population]["process"] == "GradedReluVec")

    def probed_variables(
        self, wanted: set[tuple[int, str]], known: set[tuple[int, str]]
    ) -> list[tuple[int, str]]:
        """Spikes that no outlet gives are found from the current and the potential."""
        for p, _ in wanted:
            if self.is_relay(p):
                raise ChipError(
                    f"{self.populations[p]['name']!r} is a relay, which a chip cannot show"
                )
        return sorted(
            {(p, name) for p, asked in wanted for name in (asked if (p, "s") in known else "uv")}
        )

    def checked_populations(self) -> list[int]:
        """Returns those whose late spikes could reach the next sample. A pulse empties a relay."""
        return [
            p
            for p, spec in enumerate(self.populations)
            if spec["quiet_steps"] and not (self.on_chip and self.is_relay(p))
        ]

    def clean_samples(self, record: Record, count: int) -> int:
        """Returns how many samples began with no spike of an earlier one still in flight."""
        for k in range(1, count):
            for p in self.checked_populations():
                spec = self.populations[p]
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
        most = 1 if self.sums else max(1, VALUES_PER_RUN // (self.values_per_step * self.period))
        done = 0
        while done < len(levels):
            batch = levels[done : done + most]

            def on_step(step: int, before: int = done) -> None:
                progress(before + step // self.period)

            (record,) = self.simulate(batch, wanted, on_step)
            count = self.clean_samples(record, len(batch))
            if count < len(batch):
                print(f"note: sample {done + count} starts a new run", file=sys.stderr)
            rows = np.arange(count)[:, None] * self.period + np.arange(self.steps)
            yield {
                (p, variable): record[p, variable][rows + self.populations[p]["start_step"]][
                    ..., self.places(self.populations[p]["places"])
                ]
                for p, variable in wanted
            }
            done += count

    def stream(
        self, sample: Array, wanted: set[tuple[int, str]], on_step: Callable[[int], None]
    ) -> Iterator[Record]:
        """Yields the same of one sample of a continuous program, as [steps, neurons] in pieces.

        Populations start at different times, so a piece has more steps of some than of others.
        """
        start = 0
        for record in self.simulate(sample[None], wanted, on_step):
            piece = {}
            for p, variable in wanted:
                spec = self.populations[p]
                first, end = spec["start_step"] - start, spec["start_step"] + self.steps - start
                own = record[p, variable][max(first, 0) : max(end, 0)]
                piece[p, variable] = own[:, self.places(spec["places"])]
            start += len(next(iter(record.values())))
            yield piece

    def whole_samples(self, levels: Array, wanted: set[tuple[int, str]]) -> Iterator[Record]:
        if self.spec["steps"]:
            yield from self.run(levels, wanted, lambda samples: None)
            return
        for sample in levels:
            pieces = list(self.stream(sample, wanted, lambda step: None))
            yield {key: np.concatenate([piece[key] for piece in pieces])[None] for key in wanted}


def serve(request_folder: str) -> None:
    """Answers lifc's worker: runs input.npy and writes each wanted variable as raw int32."""
    import_lava()
    folder = Path(request_folder).resolve()
    # Lava's sockets go where lifc removes them, by a relative path, since theirs must be short.
    os.chdir(folder)
    tempfile.tempdir = "."
    network = Network()
    request, levels, wanted = network.read_request(folder)
    network.on_chip = request["on_chip"]

    def progress(samples: int) -> None:
        os.write(1, f"progress {samples}\n".encode())

    progress(0)
    for record in network.run(levels, wanted, progress) if network.spec["steps"] else ():
        append_record(folder, record)
    for k, sample in enumerate(() if network.spec["steps"] else levels):
        for record in network.stream(sample, wanted, lambda step, k=k: progress(k)):  # type: ignore[misc]
            append_record(folder, record)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", type=Path, metavar="INPUT.npy")
    parser.add_argument("output", type=Path, metavar="OUTPUT.npy")
    parser.add_argument("--chip", action="store_true", help="run on a chip, never on the CPU")
    parser.add_argument("--output-node", metavar="NAME", help="which of several outputs to write")
    parser.add_argument("--allow-loss", action="store_true", help="run input that does not fit")
    arguments = parser.parse_args()
    try:
        with staged_output(arguments.output, arguments.input) as file:
            network = Network(arguments.chip)
            output = network.output(arguments.output_node)
            levels = network.quantize(arguments.input, arguments.allow_loss)
            import_lava()
            records = network.whole_samples(levels, network.variables(output))
            np.save(file, np.concatenate([network.decode(output, record) for record in records]))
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
