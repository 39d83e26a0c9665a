"""For docs/guide/lava-dl.md: times PilotNet beside Lava, and a delay per synapse."""

import sys
import tempfile
import time
import warnings
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "compiler/python")]

import numpy as np  # noqa: E402
from support import SHARED  # noqa: E402
from test_netx import Case, cuba, dense, write  # noqa: E402

import lifc  # noqa: E402


def least_seconds(program, x):
    times = []
    for _ in range(5):
        start = time.perf_counter()
        program.run(x, threads=1)
        times.append(time.perf_counter() - start)
    return min(times)


def print_delays(folder):
    random = np.random.RandomState(0)
    shapes = [(256, 700), (256, 256), (20, 256)]
    weights = [2 * random.randint(-20, 22, shape) for shape in shapes]
    x = random.rand(100, 100, 700) < 0.02
    seconds = []
    for most in (1, 25):
        layers = [dense(w, delay=random.randint(0, most, w.shape), **cuba()) for w in weights]
        program = lifc.compile(write(folder / f"{most}.net", *layers), "loihi2", steps=100)
        seconds.append(least_seconds(program, x))
    print(f"700-256-256-20 with 25 delays takes {seconds[1] / seconds[0]:.1f} times as long")


def print_pilotnets():
    print("| Network | Lava, s | lifc, ms | Ratio |")
    for name in ("pilotnet_sdnn", "pilotnet_lif"):
        case = Case(name)
        program = case.compile("loihi2")
        start = time.perf_counter()
        found = program.deploy(case.x, "lava", decode="none", device_timeout=600)
        lava, own = time.perf_counter() - start, least_seconds(program, case.x)
        assert (found == case.expected).all()
        print(f"| `{name}` | {lava:.1f} | {1000 * own:.0f} | {lava / own:.0f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary:
        print_delays(Path(temporary))
    if SHARED.is_dir():
        print_pilotnets()
