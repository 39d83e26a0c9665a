"""Prints what each example model keeps on each target, for docs/guide/fewer-bits.md."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/e2e"))

from support import (  # noqa: E402
    BINARY,
    EXAMPLE_MODELS,
    EXAMPLES,
    FASHION,
    PIXELS,
    example_arguments,
)

TARGETS = ("loihi2", "spinnaker2")


def lifc(*arguments):
    words = [str(word) for word in (BINARY, *arguments, *PIXELS, "--json")]
    return json.loads(subprocess.run(words, check=True, capture_output=True).stdout)


def compile_example(name, target, directory, *options):
    model = example_arguments(name, EXAMPLE_MODELS[name].paper)
    data = ("--calibrate", EXAMPLES / "calibration-images.idx.gz")
    return lifc("compile", *model, *data, "--target", target, "-o", directory, *options)


def accuracy_row(name, target, directory):
    cells = []
    for options in ((), ("--weight-bits", 4), ("--weight-bits", 4, "--plain-rounding")):
        start = time.perf_counter()
        cores = compile_example(name, target, directory, *options)["cores"]
        if not options:
            seconds = time.perf_counter() - start
        images, labels = FASHION.glob("t10k-images*"), FASHION.glob("t10k-labels*")
        found = lifc("verify", directory, "--input", next(images), "--labels", next(labels))
        loss = 100 * (found["float_accuracy"] - found["fixed_accuracy"])
        cells.append(f"{loss:.2f}, {found['agreement']:.1%}, {cores}")
    return [f"{found['float_accuracy']:.2%}", *cells, f"{seconds:.1f}"]


def tuning_cell(name, target, directory):
    nodes = compile_example(name, target, directory, "--decay-bits", 6)["tuning"]
    neurons = sum(node["neurons"] for node in nodes)
    rounded, tuned = (
        sum(node[key] * node["neurons"] for node in nodes) / neurons
        for key in ("rounded_share", "tuned_share")
    )
    return f"{rounded:.2%} → {tuned:.2%}"


def main():
    with tempfile.TemporaryDirectory() as directory:
        print("| Model | Target | Float | 8 bits | 4 bits | 4 bits, plain | Compile, s |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for target in TARGETS:
            for name in EXAMPLE_MODELS:
                print(
                    f"| {name} | {target} |", " | ".join(accuracy_row(name, target, directory)), "|"
                )
        print("\n| Model |", " | ".join(TARGETS), "|\n|---|--:|--:|")
        for name in EXAMPLE_MODELS:
            print(
                f"| {name} |", " | ".join(tuning_cell(name, one, directory) for one in TARGETS), "|"
            )


if __name__ == "__main__":
    main()
