"""Each simulator as something to time: a name, its settings, and the output that it must give."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import harness
import numpy as np
import torch

TARGETS = ("spinnaker2", "loihi2")
# Distances from the expected spike counts; see `distance`. Float sums differ by their order.
FLOAT_TOLERANCE = 0.005
# Rounded weights move spikes in a recurrent network: B is 9% off, and another sample 49%.
FIXED_TOLERANCE = 0.15


@dataclass
class Contender:
    name: str
    # Each setting's run returns its seconds and its output, a row per sample. The fastest counts.
    settings: dict[str, Callable[[], tuple[float, np.ndarray]]]
    # A run may take only the first of these samples.
    expected: np.ndarray
    tolerance: float = 0


def distance(output, expected):
    """Returns the summed difference in spike counts, as a share of the expected spikes."""
    expected = expected[: len(output)].astype(np.float64)
    return np.abs(output - expected).sum() / np.abs(expected).sum()


def require_close(name, output, expected, tolerance):
    if not (found := distance(output, expected)) <= tolerance:
        sys.exit(f"{name}: spike counts are off by {found:.2%}; at most {tolerance:.2%} may be")


def json_of(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr}")
    return json.loads(result.stdout)


def timed_by(*command):
    """Runs a program that prints its own seconds and output."""
    report = json_of(*command)
    return report["seconds"], np.atleast_2d(report["output"])


def run_lifc(lifc, scratch, *arguments):
    output = scratch / "output.npy"
    return harness.call(lifc, "run", *arguments, "-o", output)["seconds"], np.load(output)


def run_process(lifc, scratch, *arguments):
    """Times all of `lifc run`: starting, reading, simulating and writing."""
    start = time.perf_counter()
    _, output = run_lifc(lifc, scratch, *arguments)
    return time.perf_counter() - start, output


def process_contenders(lifc, program, data, name="lifc process"):
    _, expected = run_lifc(lifc, program.parent, program, *data)
    run = partial(run_process, lifc, program.parent, program, *data, "--threads")
    pair = ((1, name), (2, f"{name}, 2 threads"))
    return [Contender(name, {"": partial(run, threads)}, expected) for threads, name in pair]


def lifc_contenders(lifc, folder, model, data, expected, targets=TARGETS):
    """Returns the float simulator, and the programs in `folder`."""
    run = partial(run_lifc, lifc, folder)
    floating = {"": partial(run, *model, *data, "--threads", 1)}
    contenders = [Contender("lifc float", floating, expected, FLOAT_TOLERANCE)]
    for target in targets:
        program = (folder / target, *data)
        _, fixed = run(*program)
        require_close(target, fixed, expected, FIXED_TOLERANCE)
        _, reference = run(*program, "--engine", "reference", "--limit", 2)
        require_close(f"the reference for {target}", reference, fixed, 0)
        settings = {"": partial(run, *program, "--threads", 1)}
        contenders.append(Contender(f"lifc {target}", settings, fixed))
    return contenders + process_contenders(lifc, folder / targets[0], data)


def import_lifc(binary):
    os.environ["LIFC_LIBRARY"] = str(binary.with_name("liblifc.so"))
    sys.path.insert(0, str(harness.ROOT / "compiler/python"))
    import lifc

    return lifc


def python_settings(binary, directory, samples):
    """Times the whole call of the Python package's `run`, on one thread."""
    program = import_lifc(binary).load(directory)

    def run():
        start = time.perf_counter()
        output = program.run(samples, threads=1)
        return time.perf_counter() - start, output

    return {"": run}


def run_batches(forward, samples, size):
    with torch.inference_mode():
        forward(samples[:size])
        start = time.perf_counter()
        counts = [forward(batch) for batch in samples.split(size)]
        return time.perf_counter() - start, torch.cat(counts).numpy()


def batch_settings(forward, samples, sizes, prefix=""):
    return {f"{prefix}batch {size}": partial(run_batches, forward, samples, size) for size in sizes}


def run_warm(forward, sample):
    """Times one call as `bench_library time` does."""

    def seconds_for(calls):
        start = time.perf_counter()
        for _ in range(calls):
            forward(sample)
        return time.perf_counter() - start

    with torch.inference_mode():
        output = forward(sample).numpy()
        calls = 1
        while (seconds := seconds_for(calls)) < 0.02:
            calls *= 2
        stretches = [seconds]
        while sum(stretches) < 0.2:
            stretches.append(seconds_for(calls))
    return min(stretches) / calls, output


def lava_python():
    """Returns the interpreter that lifc itself would use for Lava, if it exists."""
    home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    path = Path(os.environ.get("LIFC_LAVA_PYTHON") or home / "lifc/lava/bin/python")
    return path if path.exists() else None
