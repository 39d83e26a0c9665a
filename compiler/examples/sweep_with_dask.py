"""Compiles a model at several weight widths and step counts on a Dask cluster, and saves the best.

    python sweep_with_dask.py model.nir --calibrate train.npy --input test.npy --labels labels.npy
        --bits 4 6 8 --steps 8 16 --set source=snntorch -o best

The workers need lifc, but no shared file system. Without --scheduler they run on this machine.
The exit status is 1 if a point failed, and 2 if all did or an argument is unusable.
"""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import Client, LocalCluster, as_completed

import lifc


@dataclass(frozen=True)
class Job:
    """What all points share. Files travel as bytes, so each format that lifc reads will do."""

    # By role: the file's name and content.
    files: dict[str, tuple[str, bytes]]
    target: str
    input_scale: str | None
    options: dict[str, Any]


@dataclass(frozen=True, order=True)
class Point:
    bits: int
    steps: int


def evaluate(job: Job, point: Point) -> tuple[lifc.Program, lifc.Result]:
    """Runs on a worker. Dask gives a task one core, so lifc gets one thread."""
    shared: dict[str, Any] = {"input_scale": job.input_scale, "threads": 1}
    with tempfile.TemporaryDirectory() as folder:
        paths = {}
        for role, (name, content) in job.files.items():
            paths[role] = Path(folder, f"{role}-{name}")
            paths[role].write_bytes(content)
        program = lifc.compile(
            paths["model"],
            job.target,
            point.steps,
            paths["calibrate"],
            weight_bits=point.bits,
            **shared,
            **job.options,
        )
        return program, program.verify(paths["input"], paths["labels"], **shared)


def sweep(
    client: Client, job: Job, points: list[Point]
) -> tuple[dict[Point, tuple[lifc.Program, lifc.Result]], dict[Point, Exception]]:
    """Returns the points that worked, and why the others did not."""
    client.wait_for_workers(1)
    # Sent once; workers then fetch it from each other.
    shared = client.scatter(job, hash=False)
    futures = {client.submit(evaluate, shared, point, pure=False): point for point in points}
    done, failed = {}, {}
    for future in as_completed(futures):
        try:
            done[futures[future]] = future.result()
        except Exception as error:  # Also a worker's death, which Dask reports as KilledWorker.
            failed[futures[future]] = error
    return done, failed


@contextmanager
def connect(scheduler: str | None, workers: int | None) -> Iterator[Client]:
    if scheduler:
        with Client(scheduler) as client:
            yield client
        return
    # lifc releases the GIL, but a process for each core also isolates a point that crashes.
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler serves its health checks over HTTP even without a dashboard.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client:
        yield client


def print_table(done: dict[Point, Any], failed: dict[Point, Exception]) -> None:
    print("bits  steps   float   fixed  agreement  overflows  cores  notes")
    for point in sorted([*done, *failed]):
        print(f"{point.bits:4}  {point.steps:5}", end="  ")
        if point in failed:
            print("failed:", " ".join(str(failed[point]).split()) or repr(failed[point]))
            continue
        program, result = done[point]
        print(
            f"{result.float_accuracy:6.2%}  {result.fixed_accuracy:6.2%}  {result.agreement:9.2%}  "
            f"{result.overflows:9}  {program.info.cores:5}  {len(program.notes):5}"
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    for name in ("--calibrate", "--input", "--labels"):
        parser.add_argument(name, type=Path, required=True, metavar="FILE")
    parser.add_argument("--input-scale", metavar="X", help="multiplies the data, as 1/255 does")
    parser.add_argument("--target", default="loihi2")
    parser.add_argument("--bits", type=int, nargs="+", default=[4, 6, 8])
    parser.add_argument("--steps", type=int, nargs="+", required=True)
    parser.add_argument(
        "--set",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME[=VALUE]",
        help="keywords of lifc.compile, such as dt=1e-4 reset=zero",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--scheduler", metavar="ADDRESS", help="of a running Dask cluster")
    where.add_argument("--workers", type=int, help="local processes; default one per core")
    arguments = parser.parse_args()
    if arguments.workers is not None and arguments.workers < 1:
        parser.error("--workers must be at least 1")
    if not arguments.output.parent.is_dir():
        parser.error(f"there is no folder {arguments.output.parent} for the output")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    paths = {role: getattr(arguments, role) for role in ("model", "calibrate", "input", "labels")}
    settings = (setting.partition("=") for setting in arguments.set)
    options = {name: value if equals else True for name, equals, value in settings}
    points = sorted({Point(*pair) for pair in itertools.product(arguments.bits, arguments.steps)})
    try:
        files = {role: (path.name, path.read_bytes()) for role, path in paths.items()}
        job = Job(files, arguments.target, arguments.input_scale, options)
        with connect(arguments.scheduler, arguments.workers) as client:
            done, failed = sweep(client, job, points)
        print_table(done, failed)
        if not done:
            return 2
        # Among equals, fewer steps and then fewer bits cost less.
        best = min(
            done, key=lambda point: (-done[point][1].fixed_accuracy, point.steps, point.bits)
        )
        program, result = done[best]
        program.save(arguments.output)
    except (OSError, ValueError, lifc.Error) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"saved {best.bits} bits and {best.steps} steps to {arguments.output}")
    for note in (*program.notes, *result.warnings):
        print(f"note: {note}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
