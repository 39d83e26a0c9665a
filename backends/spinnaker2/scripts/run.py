"""Runs a network that lifc compiled for SpiNNaker 2 through py-spinnaker2. Untested on hardware.

    python run.py INPUT.npy OUTPUT.npy [--board BOARD] [--custom-neuron FOLDER]

The input is float, in the model's units: [samples, features...] to repeat each sample at every
step, or [samples, steps, features...]. Without --board this uses the SDK's simulator. The SDK's
stock neurons compute in float32, so the output is close to that of `lifc run`, and `lifc verify`
predicts how close. The custom neuron computes in lifc's integers. The script is the same for every
network; sdk/ holds the numbers. Several inputs are the arrays of an npz file.
"""

from __future__ import annotations

import argparse
import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

sys.dont_write_bytecode = True  # Leaves the compiled directory as it is.

from array_files import staged_output  # noqa: E402
from coding import Array, InputError  # noqa: E402
from custom_neuron import lifc_integer  # noqa: E402
from sdk_board import Board, SdkError, Session  # noqa: E402
from sdk_network import SdkNetwork  # noqa: E402
from tables import Record, Tables, append_record  # noqa: E402

CORES_PER_CHIP = 148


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
    claim = brian2_sim.Brian2Backend if board is None else functools.partial(board.claim, hardware)
    try:
        session = Session(claim, board is not None, network.ticks, tables.spec["tick_seconds"])
        while not session.fits(network.build(snn, levels[0], wanted)[0]):
            network.spread()
        for sample in levels:
            while True:
                try:
                    neurons = session.run(functools.partial(network.build, snn, sample, wanted))
                    break
                except MemoryError:
                    network.spread()
            yield network.read(neurons, wanted)
    except (InputError, SdkError):
        raise
    except Exception as error:
        raise SdkError(f"py-spinnaker2 failed: {type(error).__name__}: {error}") from error


def serve(tables: Tables, folder: Path, board: Board | None, custom_neuron: Path | None) -> None:
    """Answers lifc's device: runs input.npy and writes each wanted variable as raw int32."""
    request, levels, wanted = tables.read_request(folder)
    if request["program_id"] != tables.spec["program_id"]:
        raise InputError("sdk/network.json comes from another compile than program.lifc")
    for done, record in enumerate(run(tables, levels, wanted, board, custom_neuron), 1):
        append_record(folder, record)
        print(f"\nlifc progress {done}", flush=True)


def run_files(tables: Tables, arguments: argparse.Namespace, board: Board | None) -> None:
    with staged_output(arguments.output, arguments.input) as file:
        output = tables.output(arguments.output_node)
        levels = tables.quantize(arguments.input, arguments.allow_loss)
        records = run(tables, levels, tables.variables(output), board, arguments.custom_neuron)
        np.save(file, np.stack([tables.decode(output, record) for record in records]))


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
    parser.add_argument("--output-node", metavar="NAME", help="which of several outputs to write")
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
