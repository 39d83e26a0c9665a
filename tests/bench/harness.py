"""What the benchmarks share: the command line, the data set and the machine's name."""

import argparse
import contextlib
import gzip
import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "models/examples"
FASHION = Path("/usr/share/datasets/fashion-mnist")
TEST_IMAGES = FASHION / "t10k-images-idx3-ubyte.gz"
TEST_LABELS = FASHION / "t10k-labels-idx1-ubyte.gz"
PIXEL_SCALE = ("--input-scale", "1/255")

# Held to AVX2, lifc meets peers that are too. PyTorch reads these as it loads.
if os.environ.get("LIFC_SIMD") == "AVX2":
    os.environ.update(
        ATEN_CPU_CAPABILITY="avx2", ONEDNN_MAX_CPU_ISA="AVX2", MKL_ENABLE_INSTRUCTIONS="AVX2"
    )


def parse_options(description, names, rounds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--lifc", type=Path, default=ROOT / "build/bin/lifc")
    parser.add_argument("--rounds", type=int, default=rounds, help="the best of these counts")
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    return parser.parse_args()


def call(lifc, *arguments):
    """Runs lifc and returns its JSON."""
    result = subprocess.run([lifc, *map(str, arguments), "--json"], capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"lifc {arguments[0]} failed:\n{result.stderr}")
    return json.loads(result.stdout)


def compile_example(lifc, model, folder, *settings):
    calibration = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXEL_SCALE)
    target = ("--target", "loihi2", "-o", folder)
    call(lifc, "compile", EXAMPLES / model, "--from", "snntorch", *settings, *calibration, *target)


def read_idx(path):
    """Reads a gzip IDX file of bytes."""
    data = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(data, ">u4", data[3], 4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)


def processor():
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def note_peaks(pid, peaks):
    """Records the peak resident kB of a process and of its descendants, any of which may end."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peaks[pid] = int(line.split()[1])
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                note_peaks(int(child), peaks)


def peak_megabytes(command):
    """Sums the peaks of processes that run together; getrusage gives only the largest."""
    most = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peaks = {}
            note_peaks(process.pid, peaks)
            most = max(most, sum(peaks.values()))
            time.sleep(0.001)
    return most / 1024
