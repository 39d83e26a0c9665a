"""Runs a made-up file of SHD's size, and a tenth of it, beside Tonic's binning alone."""

import sys
import tempfile
import time
from pathlib import Path

import h5py
import harness
import nir
import numpy as np
import tonic

RECORDINGS, EVENTS, CHANNELS, STEPS = 8156, 8000, 700, 100
MOST_MEGABYTES, MOST_TIME, MOST_MEMORY = 200, 12, 1.2


def write_recordings(path, count):
    random = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        times, units = (
            file.create_dataset(f"spikes/{name}", (count,), h5py.vlen_dtype(kind))
            for name, kind in (("times", np.float16), ("units", np.uint16))
        )
        for k in range(count):
            size = random.integers(EVENTS // 2, EVENTS * 3 // 2)
            times[k] = np.sort(random.random(size)).astype(np.float16)
            units[k] = random.integers(CHANNELS, size=size, dtype=np.uint16)


def write_model(path):
    random, layers = np.random.default_rng(0), []
    for sources, size in ((CHANNELS, 128), (128, 20)):
        ones = np.ones(size)
        layers.append(nir.Linear(random.normal(0.002, 0.05, (size, sources))))
        layers.append(nir.LIF(tau=10 * ones, r=10 * ones, v_leak=0 * ones, v_threshold=ones))
    nir.write(path, nir.NIRGraph.from_list(*layers))


def tonic_seconds(path):
    """Counts only the calls of ToFrame, not the reading."""
    to_frame = tonic.transforms.ToFrame((CHANNELS, 1, 1), time_window=10_000)
    total = 0
    with h5py.File(path) as file:
        for times, units in zip(file["spikes/times"], file["spikes/units"], strict=True):
            events = np.ones(len(times), tonic.datasets.SHD.dtype)
            events["t"], events["x"] = times.astype(np.float64) * 1e6, units
            start = time.perf_counter()
            to_frame(events)
            total += time.perf_counter() - start
    return total


def measure(options, program, path):
    """Returns the seconds of the process, those without simulating, and its megabytes."""
    command = [options.lifc, "run", program, "--input", path, "--threads", "1"]
    rounds = []
    for _ in range(options.rounds):
        start = time.perf_counter()
        simulating = harness.call(*command)["seconds"]
        whole = time.perf_counter() - start
        rounds.append((whole, whole - simulating))
    return *min(rounds), harness.peak_megabytes(command)


def main():
    options = harness.parse_options(__doc__, [], rounds=2)
    print(f"{harness.processor()}\n")
    print("| Recordings | `run`, s | Reading and binning, s | Tonic's `ToFrame`, s | Peak MiB |")
    print("|--:|--:|--:|--:|--:|")
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        model, data, program = (Path(temporary) / name for name in ("model.nir", "shd.h5", "out"))
        write_model(model)
        for count in (RECORDINGS // 10, RECORDINGS):
            write_recordings(data, count)
            settings = ("--dt", 1, "--reset", "zero", "--steps", STEPS, "--bin", 0.01)
            calibration = ("--calibrate", data, "--limit", 64, "--target", "spinnaker2")
            harness.call(options.lifc, "compile", model, *settings, *calibration, "-o", program)
            whole, binning, megabytes = measure(options, program, data)
            peer = tonic_seconds(data)
            rows.append((whole, megabytes))
            print(f"| {count:,} | {whole:.2f} | {binning:.2f} | {peer:.2f} | {megabytes:.0f} |")
    (short, small), (long, large) = rows
    met = large < min(MOST_MEGABYTES, MOST_MEMORY * small) and long < MOST_TIME * short
    return 0 if met and binning < peer else 1


if __name__ == "__main__":
    sys.exit(main())
