"""Paths, the example models, and a way to start lifc as a user does."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("LIFC_BINARY", ROOT / "build/bin/lifc")).resolve()
# The Python package, here and in child processes, uses the library that was built with it.
os.environ.setdefault("LIFC_LIBRARY", str(BINARY.with_name("liblifc.so.0")))
PACKAGE = {"PYTHONPATH": ROOT / "compiler/python"}
EXAMPLES = ROOT / "models/examples"
DATA = ROOT / "tests/data"
CASES = DATA / "nir-cases"
SHARED = ROOT.parent / "shared"
FASHION = Path("/usr/share/datasets/fashion-mnist")
NO_SHARED = "../shared is absent"
PIXELS = ("--input-scale", "1/255")
# Only a guard against hangs: nothing comes near it.
TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Example:
    steps: int
    # The rule under which snnTorch computed the expected outputs.
    reset: str
    # Whether the paper's rule is the one to compile.
    paper: bool = False


EXAMPLE_MODELS = {
    "mlp": Example(16, "subtract-no-delay", paper=True),
    "bottleneck": Example(8, "subtract-no-delay", paper=True),
    "tutorial": Example(25, "subtract-delayed"),
    "zero": Example(16, "zero"),
    "readout": Example(4, "subtract-delayed"),
    "conv": Example(8, "subtract-delayed"),
    "recurrent": Example(28, "subtract-delayed"),
}


def example_arguments(name, paper=False):
    example = EXAMPLE_MODELS[name]
    rule = ("subtract", "--fire", "ge") if paper else (example.reset,)
    return (EXAMPLES / f"{name}.nir", "--dt", "1e-4", "--steps", example.steps, "--reset", *rule)


def command(*arguments):
    return [str(word) for word in (BINARY, *arguments)]


def environment(added):
    return os.environ | {name: str(value) for name, value in added.items()}


def run(words, status=0, env=None, **options):
    """Runs a program with `env` added to the environment, and requires its exit status."""
    done = subprocess.run(
        [str(word) for word in words],
        env=environment(env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        **options,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def lifc(*arguments, **options):
    return run(command(*arguments), **options)


def lifc_json(*arguments, **options):
    return json.loads(lifc(*arguments, "--json", **options).stdout)


def refusal(*arguments, status=2, **options):
    """Requires a failure that gives a cause and a remedy, and returns both."""
    done = lifc(*arguments, status=status, **options)
    assert done.stdout == ""
    assert done.stderr.startswith("error: ") and "\n  help: " in done.stderr, done.stderr
    assert "internal error" not in done.stderr
    return done.stderr


def snapshot(folder):
    """Returns every entry under a folder: a file's bytes, or None for a folder."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def change_weights(tables):
    """Changes the last core's first weights in the tables of a spinnaker2 program."""
    data = bytearray(tables.read_bytes())
    word = np.frombuffer(bytes(data), "<u4")
    # A layer starts with its size, and ends with its projections, whose fifth word leads there.
    start = max(k for k in range(len(word) - 40) if word[k] == len(data) - 4 * k)
    weights = 4 * start + word[-4]
    data[weights : weights + 24] = b"\x7f" * 24
    tables.write_bytes(data)
