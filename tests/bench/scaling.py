"""Measures what ten times the samples cost in each data format. Exits 1 if above a limit."""

import gzip
import sys
import tempfile
import time
from pathlib import Path

import harness
import nir
import numpy as np

SAMPLES = 2_000
MOST_TIME = 11
MOST_MEMORY = 1.2


def idx(images):
    return b"\0\0\x08\x03" + np.array(images.shape, ">u4").tobytes() + images.tobytes()


def gridded(images):
    """One row of bright pixels a step."""
    return nir.TimeGriddedData(images > 200, 1e-4)


def events(images):
    spikes = (images > 200).reshape(len(images), -1)
    places = np.argsort(~spikes, axis=1, kind="stable")
    real = np.take_along_axis(spikes, places, axis=1)
    neurons = np.where(real, places % 28, -1)
    return nir.EventData(neurons, np.where(real, places // 28 * 1e-4, np.inf), 28, 28e-4)


def write_nir(path, recording):
    nir.write_data(path, nir.NIRGraphData({"input": nir.NIRNodeData({"spikes": recording})}))


WRITERS = {
    "c-order.npy": np.save,
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "stored.npz": np.savez,
    "compressed.npz": np.savez_compressed,
    "plain.idx": lambda path, x: path.write_bytes(idx(x)),
    "idx.gz": lambda path, x: path.write_bytes(gzip.compress(idx(x), 1)),
    "plain.csv": lambda path, x: np.savetxt(path, x.reshape(len(x), -1), "%d", ","),
    "gridded.h5": lambda path, x: write_nir(path, gridded(x)),
    "events.h5": lambda path, x: write_nir(path, events(x)),
}


def measure(options, program, path, samples):
    """Returns the whole process's seconds and megabytes."""
    scale = () if path.suffix == ".h5" else harness.PIXEL_SCALE
    command = [options.lifc, "run", program, "--input", path, *scale, "--threads", "1"]
    seconds = []
    for _ in range(options.rounds):
        start = time.perf_counter()
        report = harness.call(*command)
        seconds.append(time.perf_counter() - start)
        if report["samples"] != samples:
            sys.exit(f"lifc read {report['samples']} of the {samples} samples in {path.name}")
    return min(seconds), harness.peak_megabytes(command)


def main():
    options = harness.parse_options(__doc__, list(WRITERS), rounds=3)
    images = harness.read_idx(harness.FASHION / "train-images-idx3-ubyte.gz")
    print(f"{harness.processor()}, {SAMPLES:,} and {10 * SAMPLES:,} samples\n")
    print("| File | Seconds | Ratio | Peak MiB | Ratio |\n|---|--:|--:|--:|--:|")
    missed = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        harness.compile_example(options.lifc, "tutorial.nir", folder / "static", "--steps", 25)
        harness.compile_example(options.lifc, "recurrent.nir", folder / "rows", "--steps", 28)
        for name in options.only:
            path = folder / name
            program = folder / ("rows" if path.suffix == ".h5" else "static")
            results = []
            for samples in (SAMPLES, 10 * SAMPLES):
                WRITERS[name](path, images[:samples])
                results.append(measure(options, program, path, samples))
                path.unlink()
            (short, small), (long, large) = results
            print(
                f"| `{name}` | {short:.2f}, {long:.2f} | {long / short:.1f} "
                f"| {small:.1f}, {large:.1f} | {large / small:.2f} |",
                flush=True,
            )
            if long > MOST_TIME * short or large > MOST_MEMORY * small:
                missed.append(name)
    if missed:
        print(f"\nAbove {MOST_TIME}× the time or {MOST_MEMORY}× the memory: {', '.join(missed)}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
