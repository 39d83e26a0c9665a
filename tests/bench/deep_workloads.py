"""The workloads of speed.py that are deep, convolutional or long. The modules are in ../shared."""

import importlib
import sys
import time
from functools import partial
from itertools import pairwise

import harness
import nir
import numpy as np
import torch
from contenders import (
    FIXED_TOLERANCE,
    FLOAT_TOLERANCE,
    TARGETS,
    Contender,
    batch_settings,
    import_lifc,
    lifc_contenders,
    process_contenders,
    run_lifc,
)
from plain_zoo import PLAIN
from workloads import BYTES_FROM_L2, LIFC, TWO_THREADS, Workload, write_recurrent

sys.path.append(str(harness.ROOT / "tests/e2e"))
CALIBRATION_SAMPLES = 256


def time_compile(lifc, folder, arguments, data):
    """Times the whole process on one thread, and returns the outputs of what it made."""
    start = time.perf_counter()
    harness.call(lifc, "compile", *arguments, "--threads", 1, "-o", folder / "timed")
    seconds = time.perf_counter() - start
    return seconds, run_lifc(lifc, folder, folder / "timed", *data)[1]


def own_library(name, module):
    if name != "keywords":
        return partial(importlib.import_module("networks").ZOO[name].call, module)

    def forward(x):
        for neurons in module[1::2]:
            neurons.reset_mem()
        return sum(module(frame)[0] for frame in x.unbind(1))

    return forward


def trained(name, library, samples, batches, goals, lifc, root):
    folder = root / name
    folder.mkdir()
    package = import_lifc(lifc)
    case = importlib.import_module("trained_modules").load(name, samples, CALIBRATION_SAMPLES)
    # Few recordings are repeated, so that start-up counts for little.
    x, expected = (np.resize(v, (samples, *v.shape[1:])) for v in (case.x, case.expected))
    np.save(folder / "x.npy", x)
    np.save(folder / "calibration.npy", case.calibration)
    targets = TARGETS[: 1 if name == "adaptive_current" else 2]
    for target in targets:
        package.compile(case.module, target, calibrate=case.calibration).save(folder / target)
    model, data = next((folder / TARGETS[0]).glob("model.*")), ("--input", folder / "x.npy")
    contenders = lifc_contenders(lifc, folder, (model,), data, expected, targets)

    few = torch.tensor(x[: 2 * max(batches)])
    own = batch_settings(own_library(name, case.module), few, batches)
    contenders.append(Contender(library, own, expected, FLOAT_TOLERANCE))
    if name in PLAIN:
        plain = batch_settings(PLAIN[name](case.module, lambda f: f), few, batches)
        compiled = PLAIN[name](case.module, partial(torch.compile, dynamic=False))
        plain |= batch_settings(compiled, few, batches[1:2], "torch.compile, ")
        contenders.append(Contender("PyTorch", plain, expected, 4 * FLOAT_TOLERANCE))
    if name == "residual":
        arguments = (model, "--target", TARGETS[0], "--calibrate", folder / "calibration.npy")
        run = partial(
            time_compile, lifc, folder, arguments, (*data, "--limit", CALIBRATION_SAMPLES)
        )
        contenders.append(Contender("lifc compile", {"": run}, expected, FIXED_TOLERANCE))
    figures = harness.call(lifc, "measure", folder / TARGETS[0], *data, "--limit", 64)
    operations = figures["effective_acs"] + figures["effective_macs"]
    return Workload(f"{name}, {samples:,} samples", contenders, goals, operations / BYTES_FROM_L2)


def write_chain(path, depth, width=64):
    random = np.random.default_rng(depth)
    ones = np.ones(width)
    nodes = {"input": nir.Input(np.array([width]))}
    for k in range(depth):
        weights = random.normal(0, 0.3, (width, width)).astype(np.float32)
        nodes[f"fc{k}"] = nir.Affine(weights, np.full(width, 0.1, np.float32))
        nodes[f"lif{k}"] = nir.LIF(tau=1e-3 * ones, r=10 * ones, v_leak=0 * ones, v_threshold=ones)
    nodes["output"] = nir.Output(np.array([width]))
    nir.write(path, nir.NIRGraph(nodes, list(pairwise(nodes))))


def depth(lifc, root):
    folder = root / "depth"
    folder.mkdir()
    np.save(
        folder / "x.npy", np.random.default_rng(0).random((CALIBRATION_SAMPLES, 64), np.float32)
    )
    contenders = []
    for layers in (40, 160):
        write_chain(folder / f"{layers}.nir", layers)
        # So many random layers are chaotic, and no precision follows them.
        arguments = (folder / f"{layers}.nir", "--from", "snntorch", "--steps", 16, "--allow-loss")
        arguments += ("--target", TARGETS[0], "--calibrate", folder / "x.npy")
        run = partial(time_compile, lifc, folder, arguments, ("--input", folder / "x.npy"))
        contenders.append(Contender(f"{layers} layers", {"": run}, run()[1]))
    goals = [("160 layers", "40 layers", 0.2)]
    return Workload("compiling layers of 64 neurons", contenders, goals, 0, "calibration samples/s")


def stream(lifc, root):
    folder = root / "stream"
    folder.mkdir()
    spikes = write_recurrent(folder, 700, 512, 20).view(np.uint8)
    np.save(folder / "calibration.npy", spikes[:32])
    np.save(folder / "x.npy", np.tile(spikes.reshape(1, -1, 700), (1, 3, 1)))
    model = (folder / "model.nir", "--from", "snntorch", "--continuous", "--target", TARGETS[0])
    harness.call(
        lifc, "compile", *model, "--calibrate", folder / "calibration.npy", "-o", folder / "program"
    )
    contenders = process_contenders(lifc, folder / "program", ("--input", folder / "x.npy"))
    goals = [(*TWO_THREADS[:2], 1.1)]
    return Workload("one stream through B", contenders, goals, 0, "steps/s", 300_000)


def deep_goals(library):
    return [(LIFC, library, 8), ("lifc loihi2", library, 4)]


def long_goals(library):
    return [(LIFC, library, 8), (LIFC, "PyTorch", 4)]


JELLY = "SpikingJelly"
RESIDUAL_GOALS = [*deep_goals(JELLY), ("lifc compile", JELLY, 0.25), TWO_THREADS]
DEEP_WORKLOADS = {
    "F": partial(trained, "residual", JELLY, 1024, (4, 8, 16, 32), RESIDUAL_GOALS),
    "G": partial(trained, "gesture", JELLY, 1024, (4, 8, 16, 32), long_goals(JELLY)),
    "H": partial(
        trained, "adaptive_current", "its module", 8192, (64, 256, 512), long_goals("its module")
    ),
    "I": partial(trained, "keywords", "snnTorch", 1024, (64, 256, 512), long_goals("snnTorch")),
    "J": partial(trained, "pooled_spikes", JELLY, 2000, (4, 16, 64), deep_goals(JELLY)),
    "depth": depth,
    "stream": stream,
}
