"""Trains a spiking classifier on Fashion-MNIST in snnTorch, and exports it as NIR.

The recipe is that of Nguyen et al., "Time to Spike?", Appendix C.2: a learned decay and threshold
per layer, the arctan surrogate, cross-entropy on spike counts, and Adam.
"""

import argparse
import gzip
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import nir
import numpy as np
import snntorch
import torch
from snntorch import surrogate

FASHION = Path("/usr/share/datasets/fashion-mnist")
DT = 1e-4


@dataclass(frozen=True)
class Data:
    inputs: torch.Tensor
    labels: torch.Tensor


@dataclass(frozen=True)
class Recipe:
    epochs: int = 200
    batch_size: int = 512
    learning_rate: float = 1e-3
    # Whether the learning rate falls to a tenth halfway.
    decays: bool = True


class SpikingNetwork(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """Dense LIF layers that see the same input at every step, and return spike counts."""

    def __init__(self, widths: Sequence[int], steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.synapses = [torch.nn.Linear(a, b) for a, b in pairwise(widths)]
        self.neurons = [
            snntorch.Leaky(0.9, spike_grad=surrogate.atan(), learn_beta=True, learn_threshold=True)
            for _ in self.synapses
        ]
        self.trained = torch.nn.ModuleList(self.synapses + self.neurons)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        signal = inputs
        for synapses, neurons in zip(self.synapses, self.neurons, strict=True):
            drives = synapses(signal).expand(self.steps, -1, -1)
            potential = torch.zeros_like(drives[0])
            spikes = []
            for drive in drives:
                spike, potential = neurons(drive, potential)
                spikes.append(spike)
            signal = torch.stack(spikes)
        return signal.sum(dim=0)

    def export(self, path: Path) -> None:
        """Writes NIR with lifc's settings as metadata, so that the file needs no options."""
        nodes = {"input": nir.Input(np.array([self.synapses[0].in_features]))}
        for n, (synapses, neurons) in enumerate(zip(self.synapses, self.neurons, strict=True), 1):
            ones = np.ones(synapses.out_features)
            leak = 1 - neurons.beta.clamp(0, 1).item()
            tau = DT / leak if leak > 0 else np.inf
            nodes[f"fc{n}"] = nir.Affine(
                synapses.weight.detach().numpy(), synapses.bias.detach().numpy()
            )
            nodes[f"lif{n}"] = nir.LIF(
                tau=tau * ones,
                r=tau / DT * ones,
                v_leak=0 * ones,
                v_threshold=neurons.threshold.item() * ones,
            )
        nodes["output"] = nir.Output(np.array([self.synapses[-1].out_features]))
        settings = {"dt": DT, "reset": "subtract-delayed", "steps": self.steps}
        partial = path.with_name(path.name + ".partial")
        nir.write(partial, nir.NIRGraph(nodes, list(pairwise(nodes)), metadata={"lifc": settings}))
        partial.replace(path)


def read_fashion(folder: Path, part: str, samples: int | None = None) -> Data:
    """Reads the first samples of the part "train" or "t10k", with pixels from 0 to 1."""

    def read(name: str, header_bytes: int) -> torch.Tensor:
        raw = gzip.decompress((folder / f"{part}-{name}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(raw), dtype=torch.uint8, offset=header_bytes)

    images = read("images-idx3", 16).reshape(-1, 784)
    return Data(images[:samples] / 255, read("labels-idx1", 8)[:samples].long())


def train(network: torch.nn.Module, data: Data, recipe: Recipe) -> None:
    optimizer = torch.optim.Adam(network.parameters(), lr=recipe.learning_rate)
    for epoch in range(recipe.epochs):
        if recipe.decays and epoch == (recipe.epochs + 1) // 2:
            optimizer.param_groups[0]["lr"] /= 10
        for batch in torch.randperm(len(data.labels)).split(recipe.batch_size):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(
                network(data.inputs[batch]), data.labels[batch]
            )
            torch.autograd.backward(loss)
            optimizer.step()


def accuracy(network: torch.nn.Module, data: Data) -> float:
    with torch.no_grad():
        classes = torch.cat([network(part).argmax(dim=1) for part in data.inputs.split(512)])
    return float((classes == data.labels).double().mean())


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not at least 1")
    return int(text)


def add_fashion_options(parser: argparse.ArgumentParser, samples: int, epochs: int) -> None:
    parser.add_argument("--data", type=Path, default=FASHION, help="the folder of the IDX files")
    parser.add_argument("--samples", type=positive, default=samples, help="images to train on")
    parser.add_argument("--epochs", type=positive, default=epochs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the NIR file to write")
    parser.add_argument("--hidden", type=positive, nargs="+", default=[20, 100, 100])
    parser.add_argument("--steps", type=positive, default=8)
    parser.add_argument("--seed", type=int, default=0)
    add_fashion_options(parser, 60_000, Recipe.epochs)
    options = parser.parse_args()
    if not options.output.parent.is_dir():
        parser.error(f"there is no folder {options.output.parent}")
    try:
        data = read_fashion(options.data, "train", options.samples)
        test = read_fashion(options.data, "t10k")
    except OSError as error:
        parser.error(f"{error}; install dataset-fashion-mnist, or give --data")

    torch.manual_seed(options.seed)
    network = SpikingNetwork([784, *options.hidden, 10], options.steps)
    train(network, data, Recipe(options.epochs))
    network.export(options.output)
    print(f"accuracy: {accuracy(network, data):.2%} training, {accuracy(network, test):.2%} test")


if __name__ == "__main__":
    main()
