"""What the benchmarks share: the command line, the data set and the machine's name."""

import argparse
import gzip
import json
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "models/examples"
FASHION = Path("/usr/share/datasets/fashion-mnist")
TEST_IMAGES = FASHION / "t10k-images-idx3-ubyte.gz"
TEST_LABELS = FASHION / "t10k-labels-idx1-ubyte.gz"
PIXEL_SCALE = ("--input-scale", "1/255")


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
