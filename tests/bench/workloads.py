"""The work that speed.py times, with its goals. Each function takes lifc and a scratch folder."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import brian_peer
import harness
import nir
import numpy as np
import torch
import torch_peers as peers
from contenders import (
    FLOAT_TOLERANCE,
    TARGETS,
    Contender,
    batch_settings,
    json_of,
    lava_python,
    lifc_contenders,
    python_settings,
    run_lifc,
    run_warm,
    timed_by,
)

IMAGES = ("--input", harness.TEST_IMAGES, *harness.PIXEL_SCALE)
CALIBRATION = ("--calibrate", harness.EXAMPLES / "calibration-images.idx.gz", *harness.PIXEL_SCALE)
MLP_STEPS = 16
MLP = (harness.EXAMPLES / "mlp.nir", "--from", "snntorch", "--steps", MLP_STEPS)
MLP += ("--reset", "subtract", "--fire", "ge")
LIFC = "lifc spinnaker2"
LOIHI_SPEED = ("lifc loihi2", LIFC, 0.8)
TWO_THREADS = ("lifc process, 2 threads", "lifc process", 1.8)

# The roofline: synaptic operations in a cycle of one AVX2 core.
BYTE_PRODUCTS = 64
BYTES_FROM_L2 = 32
SCATTERED_ADDS = 1


@dataclass
class Workload:
    title: str
    contenders: list[Contender]
    # The first contender should have at least this multiple of the second one's speed.
    goals: list[tuple[str, str, float]]
    # The fewest cycles that a sample could take.
    roofline_cycles: float
    # The unit of speed, and how many of them a sample has.
    unit: str = "samples/s"
    per_sample: float = 1


def for_each_target(work):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, TARGETS))


@cache
def compile_for_targets(lifc, folder, *arguments):
    folder.mkdir(exist_ok=True)
    command = partial(harness.call, lifc, "compile", *arguments)
    for_each_target(lambda target: command("--target", target, "-o", folder / target))
    return folder


@cache
def images():
    return torch.tensor(harness.read_idx(harness.TEST_IMAGES))[:, None] / 255


def recorded(name):
    return np.load(harness.ROOT / "tests/data/models" / name)


def spikes_of(lifc, folder, model, data, node, samples=100):
    """Returns a node's float spikes in the first samples, as [samples, steps, neurons]."""
    return run_lifc(lifc, folder, *model, *data, "--record", node, "--limit", samples)[1]


def mlp_operations(lifc, folder, samples):
    pixels = images()[:samples].count_nonzero().item()
    return (256 * pixels + 10 * spikes_of(lifc, folder, MLP, IMAGES, "1", samples).sum()) / samples


def time_verify(lifc, program, expected):
    """Times the whole process. It prints no outputs, so its accuracy must be that of `expected`."""
    labels = harness.read_idx(harness.TEST_LABELS)
    start = time.perf_counter()
    report = harness.call(
        lifc, "verify", program, *IMAGES, "--labels", harness.TEST_LABELS, "--threads", 1
    )
    seconds = time.perf_counter() - start
    if report["fixed_accuracy"] != np.mean(expected.argmax(1) == labels):
        raise SystemExit("lifc verify and lifc run give different accuracies")
    return seconds, expected


def mlp(lifc, root):
    folder = compile_for_targets(lifc, root / "mlp", *MLP, *CALIBRATION)
    layers = peers.read_layers(MLP[0], "01", "23")
    samples, expected = images().flatten(1), recorded("mlp.paper.npy")
    contenders = lifc_contenders(lifc, folder, MLP, IMAGES, expected)
    fixed = {contender.name: contender.expected for contender in contenders}
    verify = {"whole process": partial(time_verify, lifc, folder / TARGETS[0], fixed[LIFC])}
    plain = batch_settings(peers.plain_mlp(layers, MLP_STEPS), samples, (64, 128, 256, 512, 1024))
    tutorial = batch_settings(peers.tutorial_mlp(layers, MLP_STEPS), samples, (256, 1000, 2500))
    contenders += [
        Contender("lifc Python", python_settings(lifc, folder / TARGETS[0], samples), fixed[LIFC]),
        Contender("lifc verify", verify, fixed[LIFC]),
        Contender("PyTorch", plain, expected, FLOAT_TOLERANCE),
        Contender("snnTorch", tutorial, recorded("mlp.expected.npy"), FLOAT_TOLERANCE),
    ]
    if python := lava_python():
        np.save(folder / "few.npy", samples[:20])
        script = Path(__file__).with_name("lava_peer.py")
        lava = partial(timed_by, python, script, folder / "loihi2/loihi2", folder / "few.npy")
        contenders.append(Contender("Lava", {"": lava}, fixed["lifc loihi2"]))
    goals = [(LIFC, "PyTorch", 4.5), (LIFC, "snnTorch", 35), LOIHI_SPEED]
    goals += [("lifc loihi2", "Lava", 1000), TWO_THREADS]
    goals += [
        ("lifc Python", LIFC, 0.9),
        ("lifc float", "PyTorch", 1),
        ("lifc verify", "snnTorch", 1),
    ]
    cycles = mlp_operations(lifc, folder, 1000) / BYTE_PRODUCTS
    return Workload("mlp, 784-256-10, 16 steps, 10,000 images", contenders, goals, cycles)


def write_recurrent(folder, inputs, hidden, outputs):
    """Writes a random network, and returns input in which each sample uses its own channels."""
    random = np.random.default_rng(1)

    def linear(targets, sources, mean, deviation):
        return nir.Linear(random.normal(mean, deviation, (targets, sources)).astype(np.float32))

    def lif(size):
        zero, one = np.zeros(size), np.ones(size)
        return nir.LIF(tau=10 * peers.DT * one, r=10 * one, v_leak=zero, v_threshold=one)

    nodes = {
        "input": nir.Input(np.array([inputs])),
        "feed": linear(hidden, inputs, 0.0009, 0.05),
        "hidden": lif(hidden),
        "loop": linear(hidden, hidden, 0, 0.02),
        "out": linear(outputs, hidden, 0.007, 0.05),
        "cells": lif(outputs),
        "output": nir.Output(np.array([outputs])),
    }
    path = ["input", "feed", "hidden", "loop", "hidden", "out", "cells", "output"]
    nir.write(folder / "model.nir", nir.NIRGraph(nodes, list(zip(path, path[1:], strict=False))))
    active = random.random((1000, 1, inputs)) < 0.25
    return active & (random.integers(0, 5, (1000, 100, inputs), np.uint8) == 0)


def recurrent(lifc, root):
    folder = root / "recurrent"
    folder.mkdir()
    spikes = write_recurrent(folder, 700, 512, 20)
    np.save(folder / "input.npy", spikes.view(np.uint8))
    np.save(folder / "calibration.npy", spikes[:32].view(np.uint8))
    model, data = (folder / "model.nir", "--from", "snntorch"), ("--input", folder / "input.npy")
    calibrated = (*model, "--calibrate", folder / "calibration.npy")
    compile_for_targets(lifc, folder, *calibrated, "--weight-bits", 8)
    # The self-check gives this network 16 bits.
    harness.call(lifc, "compile", *calibrated, "--target", TARGETS[0], "-o", folder / "wide")
    wide = partial(run_lifc, lifc, folder, folder / "wide", *data, "--threads", 1)
    _, expected = run_lifc(lifc, folder, *model, *data)
    layers = peers.read_layers(model[0], ("feed", "hidden"), ("loop", "hidden"), ("out", "cells"))
    # The peers read one step of a batch at a time, so that is how their input lies in memory.
    bits = torch.from_numpy(spikes).transpose(0, 1).contiguous().transpose(0, 1)
    floats = bits[:256].float()
    plain = batch_settings(
        peers.plain_recurrent(layers, True), bits, (64, 125, 250, 500), "sparse, "
    )
    plain |= batch_settings(peers.plain_recurrent(layers, False), floats, (256,), "dense, ")
    tutorial = batch_settings(peers.tutorial_recurrent(layers), floats, (64, 128, 256))
    contenders = lifc_contenders(lifc, folder, model, data, expected) + [
        Contender("lifc with default bits", {"": wide}, wide()[1]),
        Contender("PyTorch", plain, expected, FLOAT_TOLERANCE),
        Contender("snnTorch", tutorial, expected, FLOAT_TOLERANCE),
    ]
    rate = spikes_of(lifc, folder, model, data, "hidden").mean()
    operations = 100 * 512 * (700 * spikes.mean() + (512 + 20) * rate)
    return Workload(
        f"700-512 recurrent-20, 100 steps, 1,000 samples; {spikes.mean():.1%} of inputs "
        f"and {rate:.1%} of hidden neurons spike",
        contenders,
        [(LIFC, "PyTorch", 4.5), LOIHI_SPEED, TWO_THREADS],
        operations / BYTES_FROM_L2,
    )


def conv(lifc, root):
    steps = 8
    model = (harness.EXAMPLES / "conv.nir", "--from", "snntorch", "--steps", steps)
    folder = compile_for_targets(lifc, root / "conv", *model, *CALIBRATION)
    layers = peers.read_layers(model[0], "02", "34", "78")
    expected = recorded("conv.expected.npy")
    plain = {}
    for name, layout in (("first", torch.contiguous_format), ("last", torch.channels_last)):
        forward = peers.plain_conv(layers, steps, layout)
        plain |= batch_settings(forward, images()[:4096], (64, 128, 256), f"channels {name}, ")
    tutorial = batch_settings(peers.tutorial_conv(layers, steps), images()[:2048], (64, 128, 256))
    contenders = lifc_contenders(lifc, folder, model, IMAGES, expected) + [
        Contender("PyTorch", plain, expected, FLOAT_TOLERANCE),
        Contender("snnTorch", tutorial, expected, FLOAT_TOLERANCE),
    ]

    def products(messages, layer):
        return torch.conv2d((messages != 0).float(), torch.ones_like(layer.weight)).sum().item()

    first, second = (torch.tensor(spikes_of(lifc, folder, model, IMAGES, node)) for node in "24")
    operations = products(images()[: len(first)], layers[0]) + 10 * second.sum().item()
    operations += products(first.reshape(-1, 8, 12, 12), layers[1])
    return Workload(
        "conv, 8C5-pool-16C5-pool-10, 8 steps, 10,000 images",
        contenders,
        [(LIFC, "PyTorch", 7), LOIHI_SPEED, TWO_THREADS],
        operations / len(first) / BYTE_PRODUCTS,
    )


def sparse(lifc, root):
    neurons, steps = 100_000, 1000
    driver, folder = lifc.with_name("bench_library"), root / "sparse"
    made = for_each_target(
        lambda target: json_of(driver, "sparse", target, folder / target, neurons, steps)
    )
    contenders = []
    for target, report in zip(TARGETS, made, strict=True):
        files = (folder / target / name for name in ("program.lifc", "input.npy"))
        run = partial(timed_by, driver, "time", *files)
        contenders.append(Contender(f"lifc {target}", {"": run}, np.array([report["output"]])))
    counts = np.load(folder / TARGETS[0] / "counts.npy")
    brian = brian_peer.build(folder / TARGETS[0], folder / "brian", made[0]["decay"], steps)
    contenders.append(Contender("Brian2", {"standalone": brian}, counts, 0.05))
    events = made[0]["events"]
    return Workload(
        f"100,000 neurons of 100 synapses, 1,000 steps; {counts.mean() / steps:.1%} spike",
        contenders,
        [(LIFC, "Brian2", 4), LOIHI_SPEED],
        events / SCATTERED_ADDS,
        "million events/s",
        events / 1e6,
    )


def one_sample(lifc, root):
    folder = compile_for_targets(lifc, root / "mlp", *MLP, *CALIBRATION)
    layers = peers.read_layers(MLP[0], "01", "23")
    # The image with the median number of pixels that are not zero.
    index = images().flatten(1).count_nonzero(1).median(0).indices.item()
    sample = images()[index].reshape(1, -1)
    np.save(folder / "one.npy", sample)
    data = ("--input", folder / "one.npy")
    contenders = []
    for target in TARGETS:
        _, exact = run_lifc(lifc, folder, folder / target, *data, "--engine", "reference")
        files = (folder / target / "program.lifc", folder / "one.npy")
        run = partial(timed_by, lifc.with_name("bench_library"), "time", *files)
        contenders.append(Contender(f"lifc {target}", {"": run}, exact))
    plain = {
        "eager": partial(run_warm, peers.plain_mlp(layers, MLP_STEPS), sample),
        "torch.compile": partial(run_warm, peers.compiled_mlp(layers, MLP_STEPS), sample),
    }
    tutorial = {"": partial(run_warm, peers.tutorial_mlp(layers, MLP_STEPS), sample)}
    contenders += [
        Contender("PyTorch", plain, recorded("mlp.paper.npy")[[index]]),
        Contender("snnTorch", tutorial, recorded("mlp.expected.npy")[[index]]),
    ]
    spikes = spikes_of(lifc, folder, MLP, data, "1").sum()
    return Workload(
        "one image through mlp, caches warm",
        contenders,
        [(LIFC, "PyTorch", 30), LOIHI_SPEED],
        (256 * sample.count_nonzero().item() + 10 * spikes) / BYTES_FROM_L2,
    )


SMALL_WORKLOADS = {"A": mlp, "B": recurrent, "C": conv, "D": sparse, "E": one_sample}
