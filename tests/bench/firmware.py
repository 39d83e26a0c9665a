"""For docs/reference/export.md: measures instructions on a Cortex-M4, and a long stream."""

import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "compiler/python")]

import numpy as np  # noqa: E402
from support import (  # noqa: E402
    EXAMPLE_MODELS,
    EXAMPLES,
    PIXELS,
    SHARED,
    example_arguments,
    lifc,
    lifc_json,
)
from test_streams import peak_kib  # noqa: E402

import lifc as package  # noqa: E402

IMAGES = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS, "--limit", 20)


def float_instructions():
    """Returns the fewest that a sample takes in any style of the float C."""
    if not SHARED.is_dir():
        return {}
    command = [sys.executable, SHARED / "baseline/count.py", EXAMPLES]
    text = subprocess.check_output([*command, "--flags=-O3 -funroll-loops"], text=True)
    rows = re.findall(r"^\| (\w+) \| [^|]+ \| ([\d,]+) \|", text, re.MULTILINE)
    counts = sorted(((int(count.replace(",", "")), name) for name, count in rows), reverse=True)
    return {name: count for count, name in counts}


def print_instructions(folder):
    baseline = float_instructions()
    print("| Model | Float C | Firmware | Exported C | Flash, KiB | RAM, KiB |")
    for name, example in EXAMPLE_MODELS.items():
        out = folder / name
        data = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS, "--weight-bits", 8)
        model = example_arguments(name, example.paper)
        info = lifc_json("compile", *model, *data, "--target", "spinnaker2", "-o", out)
        divisor = example.steps + info["latency_steps"]
        firmware, exported = (
            lifc_json("verify", out, *IMAGES, "--device", device, "--device-samples", 20)[
                "device_measurements"
            ]["instructions_per_step"]
            for device in ("qemu", "c-qemu")
        )
        sizes = lifc_json("export", out, "--format", "c", "-o", folder / f"{name}-c")
        cells = [f"{baseline[name] / divisor:,.0f}" if name in baseline else ""]
        cells += [f"{firmware:,.0f}", f"{exported * example.steps / divisor:,.0f}"]
        cells += [f"{sizes[key] / 1024:.0f}" for key in ("flash_bytes", "ram_bytes")]
        print("", f"`{name}`", *cells, "", sep=" | ", flush=True)


def print_streams(folder):
    from trained_modules import load

    case = load("reaching", 2000, 256)
    print("\n| Target | Steps | R² against float | Overflows | Peak memory, MiB |")
    for target in ("spinnaker2", "loihi2"):
        program = package.compile(
            case.module, target, calibrate=case.calibration, continuous=True, **case.options
        )
        program.save(folder / target)
        for steps in (100_000, 1_000_000):
            np.save(folder / "x.npy", case.x.reshape(1, -1, 96)[:, :steps].astype(np.uint8))
            arguments = ("verify", folder / target, "--input", folder / "x.npy")
            result, peak = lifc_json(*arguments), peak_kib(*arguments) // 1024
            cells = (target, f"{steps:,}", f"{result['output_r2']:.3f}", result["overflows"], peak)
            print("", *cells, "", sep=" | ", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(lifc("--version").stdout)
    with tempfile.TemporaryDirectory() as temporary:
        print_instructions(Path(temporary))
        if SHARED.is_dir():
            print_streams(Path(temporary))
