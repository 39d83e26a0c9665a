"""Runs a network that lifc compiled for SpiNNaker 2 through py-spinnaker2. Untested on hardware.

    python run.py INPUT.npy OUTPUT.npy [--board BOARD] [--custom-neuron FOLDER]

The input is float, in the model's units: [samples, features...] to repeat each sample at every
step, or [samples, steps, features...]. Without --board this uses the SDK's simulator. The SDK's
stock neurons compute in float32, so the output is close to that of `lifc run`, and `lifc verify`
predicts how close. The custom neuron computes in lifc's integers. The script is the same for every
network; sdk/ holds the numbers.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

sys.dont_write_bytecode = True  # Leaves the compiled directory as it is.

from array_files import load_input, staged_output  # noqa: E402
from coding import InputError  # noqa: E402
from custom_neuron import lifc_integer  # noqa: E402
from sdk_network import SdkNetwork  # noqa: E402
from sdk_tables import Array, Record, Tables  # noqa: E402

CORES_PER_CHIP = 148
# A core that overruns its tick changes the results. It holds at most 15,000 synapses, and is
# reported to handle 12,000 events a millisecond; this is twice the time that all of them take.
TICK_SECONDS = 2.5e-3


class SdkError(Exception):
    """py-spinnaker2 is missing, or it or the board failed."""


@dataclass(frozen=True)
class Board:
    """A board that the user named. Without a name the SDK would claim the first that is free."""

    machine: str
    # Of a 48-chip board within its machine; None for a single chip.
    index: int | None

    @staticmethod
    def parse(text: str) -> Board:
        match = re.fullmatch(r"([^/\s]+)(?:/([0-9]{1,6}))?", text)
        if match is None:
            raise InputError(
                f"{text!r} names no board; write NAME for a single chip, "
                "or NAME/INDEX for a 48-chip board"
            )
        return Board(match[1], None if match[2] is None else int(match[2]))

    def claim(self, hardware: Any) -> Any:
        if self.index is None:
            return hardware.SpiNNaker2Chip(machine_name=self.machine)
        return hardware.SpiNNcloud48NodeBoard(machine_name=self.machine, board_id=self.index)


def notes(network: SdkNetwork, board: Board | None) -> Iterator[str]:
    yield from network.plan["notes"]
    if not network.integer:
        yield "the SDK's stock neurons compute in float, so results can differ from lifc's integers"
    if board is None:
        yield "this is the SDK's simulator, which computes in float64 and fires on >; see --board"
        if any("curr_exp" in spec["model"] for spec in network.populations):
            yield "the simulator delivers a current-based neuron's spikes one step late"


def run(
    tables: Tables,
    levels: Array,
    wanted: set[tuple[int, str]],
    board: Board | None,
    custom_neuron: Path | None,
) -> Iterator[Record]:
    """Yields each sample's record. All that can be refused is refused before a board is claimed."""
    if custom_neuron is not None and board is None:
        raise InputError("the SDK's simulator runs no custom neuron; name a board with --board")
    if custom_neuron is not None and not custom_neuron.is_dir():
        raise InputError(f"the custom neuron's project {str(custom_neuron)!r} is not a folder")
    network = SdkNetwork(tables, custom_neuron is not None, constant=levels.shape[1] == 1)
    if board is not None and board.index is None and network.plan["cores"] > CORES_PER_CHIP:
        raise InputError(
            f"the network needs {network.plan['cores']} cores, and a chip has {CORES_PER_CHIP}; "
            "name a 48-chip board as NAME/INDEX"
        )
    try:
        # In version 0.8.0 the others fail to import before `hardware`.
        from spinnaker2 import hardware, snn

        if board is None:
            from spinnaker2 import brian2_sim
        if custom_neuron is not None:
            lifc_integer.register(custom_neuron.resolve())
    except Exception as error:
        raise SdkError(
            f"this needs py-spinnaker2 0.8, from SpiNNcloud's GitLab: {error}"
        ) from error
    for note in notes(network, board):
        print(f"note: {note}", file=sys.stderr)
    for sample in levels:
        try:
            built, neurons = network.build(snn, sample, wanted)
            # Up to version 0.8.0, a board object serves one run.
            backend = brian2_sim.Brian2Backend() if board is None else board.claim(hardware)
            backend.run(built, network.ticks, sys_tick_in_s=TICK_SECONDS)
            del backend
            record = network.read(neurons, wanted)
        except InputError:
            raise
        except Exception as error:
            raise SdkError(f"py-spinnaker2 failed: {type(error).__name__}: {error}") from error
        yield record


def serve(tables: Tables, folder: Path, board: Board | None, custom_neuron: Path | None) -> None:
    """Answers lifc's device: runs input.npy and writes each wanted variable as raw int32."""
    request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
    if request["program_id"] != tables.spec["program_id"]:
        raise InputError("sdk/network.json comes from another compile than program.lifc")
    wanted = {(p, variable) for p, variable in request["wanted"]}
    records = run(tables, np.load(folder / "input.npy"), wanted, board, custom_neuron)
    for done, record in enumerate(records, 1):
        for (p, variable), values in record.items():
            with (folder / f"{variable}{p}.bin").open("ab") as file:
                file.write(values.astype("<i4").tobytes())
        print(f"\nlifc progress {done}", flush=True)


def run_files(tables: Tables, arguments: argparse.Namespace, board: Board | None) -> None:
    with staged_output(arguments.output, arguments.input) as file:
        levels = tables.quantize(load_input(arguments.input), arguments.allow_loss)
        records = run(tables, levels, tables.output_variables(), board, arguments.custom_neuron)
        np.save(file, np.stack([tables.decode(record) for record in records]))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("input", type=Path, metavar="INPUT.npy", nargs="?")
    parser.add_argument("output", type=Path, metavar="OUTPUT.npy", nargs="?")
    parser.add_argument("--board", help="NAME of a single chip, or NAME/INDEX of a 48-chip board")
    parser.add_argument(
        "--custom-neuron", type=Path, metavar="FOLDER", help="the project made from custom_neuron/"
    )
    parser.add_argument("--allow-loss", action="store_true", help="run input that does not fit")
    parser.add_argument("--serve", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.serve is None and arguments.output is None:
        parser.error("give INPUT.npy and OUTPUT.npy")
    try:
        board = None if arguments.board is None else Board.parse(arguments.board)
        tables = Tables(Path(__file__).parent / "sdk")
        if arguments.serve is not None:
            serve(tables, arguments.serve, board, arguments.custom_neuron)
        else:
            run_files(tables, arguments, board)
    except (InputError, OSError, ValueError, EOFError, SdkError) as error:
        print("error:", *str(error).split(), file=sys.stderr)
        return 3 if isinstance(error, SdkError) else 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
