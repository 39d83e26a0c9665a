"""Fine-tunes for docs/guide/fewer-bits.md. Arguments choose among names, targets and bits."""

import sys
import tempfile
import time
import warnings
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "compiler/python")]

import numpy as np  # noqa: E402
from harness import read_idx  # noqa: E402
from support import EXAMPLE_MODELS, EXAMPLES, FASHION  # noqa: E402
from trained_modules import load  # noqa: E402

import lifc  # noqa: E402

TARGETS = ("loihi2", "spinnaker2")
TRAINING_SAMPLES = 30_000
# A network's bits, training samples and targets.
MODULES = {
    "adaptive_threshold": (3, 4096, TARGETS[1:]),
    "pooled_currents": (3, 4096, TARGETS),
    "pooled_spikes": (3, 4096, TARGETS),
    "reaching": (4, 512, TARGETS),
}


def chosen(values):
    return [one for one in values if str(one) in sys.argv] or list(values)


def fashion(part, count):
    images, labels = (
        read_idx(next(FASHION.glob(f"{part}-{name}*")))[:count] for name in ("images", "labels")
    )
    return images / np.float32(255), labels


def most_values(program):
    """Returns how many values the weights of a trained layer take at most."""
    with tempfile.TemporaryDirectory() as folder:
        program.export(path := f"{folder}/weights.npz", format="npz")
        with np.load(path) as arrays:
            return max(len(np.unique(arrays[key])) for key in arrays if key.endswith("weights"))


def print_row(model, target, bits, train, score, name, **options):
    options |= {"target": target, "weight_bits": bits}
    calibrated = lifc.compile(model, calibrate=train[0], **options)
    started = time.monotonic()
    trained = lifc.finetune(model, *train, progress=False, **options)
    seconds = f"{time.monotonic() - started:.0f}"
    cells = name, target, bits, score(calibrated), score(trained), most_values(trained), seconds
    print("", *cells, "", sep=" | ", flush=True)


def loss_on(x, labels):
    def loss(program):
        found = program.verify(x, labels, check=False)
        return f"{100 * (found.float_accuracy - found.fixed_accuracy):.2f}"

    return loss


def print_example(name):
    example = EXAMPLE_MODELS[name]
    rule = {"reset": "subtract", "fire": "ge"} if example.paper else {"reset": example.reset}
    train, score = fashion("train", TRAINING_SAMPLES), loss_on(*fashion("t10k", None))
    for bits in chosen((2, 3)):
        for target in chosen(TARGETS):
            model = EXAMPLES / f"{name}.nir"
            print_row(model, target, bits, train, score, name, dt=1e-4, steps=example.steps, **rule)


def print_module(name):
    bits, samples, targets = MODULES[name]
    case = load(name, 1000 if name != "reaching" else 64, samples)

    def r2(program):
        return f"R² {program.verify(case.x, check=False).output_r2:.3f}"

    score = r2 if case.labels is None else loss_on(case.x, case.labels)
    for target in chosen(targets):
        train = case.calibration, case.calibration_labels
        print_row(case.module, target, bits, train, score, name, **case.options)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Model | Target | Bits | Calibrated | Fine-tuned | Values | Seconds |")
    for network in chosen([*EXAMPLE_MODELS, *MODULES]):
        (print_module if network in MODULES else print_example)(network)
