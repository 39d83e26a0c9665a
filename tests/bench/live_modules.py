"""Prints the tables of docs/reference/pytorch.md. Arguments choose among the networks."""

import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "compiler/python")]

import numpy as np  # noqa: E402
import snntorch as snn  # noqa: E402
import support  # noqa: E402, F401 (it finds the library)
import torch  # noqa: E402
from modules import network  # noqa: E402
from trained_modules import BASELINES, ZOO, load  # noqa: E402

import lifc  # noqa: E402
from lifc.torch import read  # noqa: E402

DEVICES = {"spinnaker2": "host", "loihi2": "lava"}
SAMPLES, CALIBRATION_SAMPLES = 1000, 256


def score(case, found):
    if found.ndim == 3:
        spread = ((case.expected - case.expected.mean((0, 1))) ** 2).sum()
        return f"R² {1 - ((found - case.expected) ** 2).sum() / spread:.3f}"
    classes, own = found.argmax(1), case.expected.argmax(1)
    agreement = f"{(classes == own).mean():.1%}"
    if case.labels is None:
        return agreement
    lost = (own == case.labels).mean() - (classes == case.labels).mean()
    return f"{100 * lost:.1f}, {agreement}"


def compiled(case, target, **options):
    try:
        program = lifc.compile(
            case.module, target, calibrate=case.calibration, **case.options, **options
        )
    except lifc.Error as error:
        print(error, file=sys.stderr)
        return "refused"
    program.verify(case.x[:8], device=DEVICES[target], device_samples=1, allow_loss=True)
    return score(case, program.run(case.x))


def print_row(name):
    case = load(name, SAMPLES, CALIBRATION_SAMPLES)
    found = lifc.simulate(case.module, case.x, **case.options)
    error = np.abs(found - case.expected).sum() / np.abs(case.expected).sum()
    cells = [name, len(case.x), f"{score(case, found).split(', ')[-1]}, {error:.2%}"]
    cells += [compiled(case, target, weight_bits=8) for target in DEVICES]
    print("", *cells, "", sep=" | ", flush=True)


def print_reading_cost(steps):
    def forward(self, x):
        mem1, mem2, total = self.lif1.reset_mem(), self.lif2.reset_mem(), 0
        for frame in x.unbind(1):
            spikes, mem1 = self.lif1(self.fc1(frame), mem1)
            spikes, mem2 = self.lif2(self.fc2(spikes), mem2)
            total = total + spikes
        return total

    torch.manual_seed(0)
    layers = {"fc1": torch.nn.Linear(700, 256), "fc2": torch.nn.Linear(256, 20)}
    net = network(forward, lif1=snn.Leaky(0.9), lif2=snn.Leaky(0.9), **layers)
    x = (torch.rand(8, steps, 700) < 0.02).float()
    read(net, x[:, :10])
    times = []
    for work in (lambda: read(net, x), lambda: net(x[:3])):
        start = time.perf_counter()
        with torch.no_grad():
            work()
        times.append(f"{time.perf_counter() - start:.2f}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print("", steps, *times, peak, "", sep=" | ", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--steps"]:
        print_reading_cost(int(sys.argv[2]))
        sys.exit()
    print("| Steps | Reading, s | The module itself, s | Peak memory, MiB |", flush=True)
    for steps in ("10", "1000"):
        subprocess.run([sys.executable, __file__, "--steps", steps], check=True)
    print("\n| Network | Samples | Float | spinnaker2 | loihi2 |")
    for name in sys.argv[1:] or ZOO + BASELINES:
        print_row(name)
