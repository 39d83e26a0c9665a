"""Compares `lifc measure` with the neurobench package, on NeuroBench's own networks."""

import math
import sys
import warnings
from pathlib import Path
from unittest import mock

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/e2e"), str(ROOT / "compiler/python")]
# The package imports these for its preprocessors, which are not used here.
sys.modules |= {name: mock.Mock() for name in ("torchaudio", "torchaudio.transforms")}

import support  # noqa: E402, F401 (it finds the library)
import torch  # noqa: E402
from neurobench.benchmarks import Benchmark  # noqa: E402
from neurobench.metrics.static import ConnectionSparsity  # noqa: E402
from neurobench.metrics.workload import ActivationSparsity, SynapticOperations  # noqa: E402
from neurobench.models import SNNTorchModel  # noqa: E402
from torch.utils.data import DataLoader, TensorDataset  # noqa: E402
from trained_modules import BASELINES, load  # noqa: E402

import lifc  # noqa: E402

SAMPLES = 8
# The package rounds to four places.
KEYS = {"connection_sparsity": 1e-3, "activation_sparsity": 1e-6}
KEYS |= dict.fromkeys(("dense", "effective_acs", "effective_macs"), 0)


def published_figures(module, x):
    loader = DataLoader(TensorDataset(torch.tensor(x), torch.zeros(len(x))), len(x))
    metrics = [[ConnectionSparsity], [ActivationSparsity, SynapticOperations]]
    with torch.no_grad():
        found = Benchmark(SNNTorchModel(module), loader, [], [], metrics).run(quiet=True)
    operations = {key.lower(): value for key, value in found["SynapticOperations"].items()}
    return operations | {
        "connection_sparsity": found["ConnectionSparsity"],
        "activation_sparsity": found["ActivationSparsity"],
    }


def main():
    warnings.simplefilter("ignore")
    print("| Network | Figure | lifc | neurobench |\n|---|---|--:|--:|")
    differing = 0
    for name in BASELINES:
        case = load(name, SAMPLES)
        own = lifc.measure(case.module, case.x)
        theirs = published_figures(case.module, case.x)
        for key, margin in KEYS.items():
            equal = math.isclose(own[key], theirs[key], rel_tol=1e-6, abs_tol=margin)
            differing += not equal
            cells = name, key, f"{own[key]:.10g}", f"{theirs[key]:.10g}{' (differs)' * (not equal)}"
            print("", *cells, "", sep=" | ", flush=True)
    sys.exit(differing > 0)


if __name__ == "__main__":
    main()
