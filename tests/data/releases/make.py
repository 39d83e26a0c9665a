"""Stores what this release writes as VERSION.tar.gz, which every later release must open.

Run it once for a release, with the package importable. Never replace a released archive.
"""

import json
import pickle
import sys
import tarfile
import tempfile
from pathlib import Path

import nir
import numpy as np

import lifc


def network(random):
    """Has each kind of weights, a current, a loop, a delay, and both kinds of output."""

    def neurons(*shape):
        ones = np.ones(shape)
        return {"r": 4 * ones, "v_leak": 0 * ones, "v_threshold": ones}

    def weights(*shape):
        return random.uniform(-0.4, 0.6, shape)

    tau = np.full(6, 4e-4)
    nodes = {
        "input": nir.Input(np.array([1, 5, 5])),
        "conv": nir.Conv2d((5, 5), weights(2, 1, 3, 3), 1, 0, 1, 1, weights(2)),
        "lif": nir.LIF(tau=np.full((2, 3, 3), 4e-4), **neurons(2, 3, 3)),
        "flat": nir.Flatten({"input": np.array([2, 3, 3])}, start_dim=0),
        "fc": nir.Affine(weights(6, 18) / 2, weights(6) / 4),
        "cuba": nir.CubaLIF(tau_syn=tau / 2, tau_mem=tau, w_in=np.full(6, 2.0), **neurons(6)),
        "loop": nir.Linear(weights(6, 6) / 4),
        "delay": nir.Delay(np.full(6, 2e-4)),
        "out": nir.Linear(weights(3, 6)),
        "li": nir.LI(tau=tau[:3], r=np.full(3, 4.0), v_leak=np.zeros(3)),
        "output": nir.Output(np.array([3])),
    }
    path = [*nodes]
    path.insert(path.index("delay"), "cuba")
    return nir.NIRGraph(nodes, list(zip(path, path[1:], strict=False)))


def write(folder):
    random = np.random.RandomState(1)
    graph, x = network(random), random.uniform(0, 1, (32, 1, 5, 5)).astype(np.float32)
    np.save(folder / "input.npy", x[:4])
    for target in ("loihi2", "spinnaker2"):
        program = lifc.compile(graph, target, 12, x, source="snntorch")
        program.save(folder / target)
        (folder / f"{target}.pickle").write_bytes(pickle.dumps(program, protocol=4))
        (folder / f"{target}.json").write_text(json.dumps(lifc.load(folder / target).info))
        np.savez(
            folder / f"{target}.npz",
            output=program.run(x[:4]),
            cuba=program.run(x[:4], record="cuba"),
            in_float=lifc.simulate(folder / target / "model.nir", x[:4]),
        )


def without_owner(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"{lifc.__version__}.tar.gz")
    if archive.exists():
        sys.exit(f"{archive} exists; raise the version in CMakeLists.txt first")
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch))
        with tarfile.open(archive, "w:gz") as packed:
            packed.add(scratch, ".", filter=without_owner)
