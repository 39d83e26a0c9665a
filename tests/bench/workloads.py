"""The work that speed.py times, and each simulator's way of doing it on one thread."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import h5py
import harness
import numpy as np
import snntorch
import torch

torch.set_num_threads(1)


@dataclass
class Contender:
    name: str
    # Each setting's run returns its seconds of simulation and its accuracy. The fastest counts.
    settings: dict[str, Callable[[], tuple[float, float]]]
    accuracy: float
    tolerance: float
    # How many times faster lifc should be.
    goal: float | None = None


@dataclass
class Workload:
    title: str
    samples: int
    lifc: Contender
    peers: list[Contender]


class TutorialNet(torch.nn.Module):
    """Two layers in the style of snnTorch's tutorials, recording only the output spikes."""

    def __init__(self, nodes, steps):
        super().__init__()
        self.steps = steps
        self.fc1, self.fc2 = (self.linear(nodes[name]) for name in "02")
        self.lif1, self.lif2 = (self.leaky(nodes[name]) for name in "13")

    @staticmethod
    def linear(node):
        layer = torch.nn.Linear(*reversed(node["weight"].shape))
        layer.load_state_dict(
            {"weight": torch.tensor(node["weight"][()]), "bias": torch.tensor(node["bias"][()])}
        )
        return layer

    @staticmethod
    def leaky(node):
        # Both values are the same throughout a layer, and scalars are snnTorch's faster case.
        beta = np.clip(1 - 1e-4 / np.unique(node["tau"][()]).item(), 0, 1).item()
        threshold = np.unique(node["v_threshold"][()]).item()
        return snntorch.Leaky(beta=beta, threshold=threshold, reset_delay=False)

    def forward(self, x):
        mem1, mem2 = self.lif1.reset_mem(), self.lif2.reset_mem()
        spikes = []
        for _ in range(self.steps):
            spk1, mem1 = self.lif1(self.fc1(x), mem1)
            spk2, mem2 = self.lif2(self.fc2(spk1), mem2)
            spikes.append(spk2)
        return torch.stack(spikes).sum(0)


def run_torch(net, images, labels, batch):
    with torch.inference_mode():
        start = time.perf_counter()
        counts = [net(part) for part in images.split(batch)]
        seconds = time.perf_counter() - start
    return seconds, np.mean(torch.cat(counts).numpy().argmax(1) == labels)


def run_lifc(lifc, folder):
    data = ("--input", harness.TEST_IMAGES, "--labels", harness.TEST_LABELS, *harness.PIXEL_SCALE)
    report = harness.call(lifc, "run", folder, *data, "--threads", 1)
    return report["seconds"], report["accuracy"]


def mlp(lifc, folder):
    steps = 16
    rule = ("--reset", "subtract", "--fire", "ge")
    harness.compile_example(lifc, "mlp.nir", folder, "--steps", steps, *rule)
    labels = harness.read_idx(harness.TEST_LABELS)
    images = torch.tensor(harness.read_idx(harness.TEST_IMAGES)).flatten(1) / 255
    with h5py.File(harness.EXAMPLES / "mlp.nir") as model:
        net = TutorialNet(model["node/nodes"], steps).eval()
    batches = {
        f"batch {size}": partial(run_torch, net, images, labels, size)
        for size in (64, 128, 256, 512, 1024, 2500, 10000)
    }

    def recorded_accuracy(name):
        return np.mean(np.load(harness.ROOT / "tests/data/models" / name).argmax(1) == labels)

    return Workload(
        "mlp: 784-256-10, 16 steps, Fashion-MNIST",
        len(labels),
        Contender(
            "lifc",
            {"loihi2": partial(run_lifc, lifc, folder)},
            recorded_accuracy("mlp.paper.npy"),
            tolerance=0.01,
        ),
        [
            Contender(
                f"snnTorch {snntorch.__version__}, PyTorch {torch.__version__}",
                batches,
                recorded_accuracy("mlp.expected.npy"),
                tolerance=0.002,
                goal=10,
            )
        ],
    )


# Each takes the lifc program and a path for the compiled directory.
WORKLOADS = {"mlp": mlp}
