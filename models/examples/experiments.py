"""Repeats two experiments of Nguyen et al., "Time to Spike?", and prints Markdown tables.

Run it from the project's root: python -m models.examples.experiments
"""

import argparse
import json
import subprocess
from itertools import pairwise, product
from pathlib import Path

import torch

from models.examples.train import (
    Data,
    Recipe,
    SpikingNetwork,
    accuracy,
    add_fashion_options,
    positive,
    read_fashion,
    train,
)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---" * len(titles) + "|")


def train_on_plane(
    width: int, steps: int, seed: int, epochs: int, before: Path, after: Path
) -> None:
    """Trains on 256 points of the square from -1 to 1, whose classes a diagonal separates."""
    points = 2 * torch.rand(256, 2, generator=torch.Generator().manual_seed(0)) - 1
    torch.manual_seed(seed)
    network = SpikingNetwork([2, width, 2], steps)
    network.export(before)
    recipe = Recipe(epochs, batch_size=256, learning_rate=5e-4, decays=False)
    train(network, Data(points, (points.sum(dim=1) > 0).long()), recipe)
    network.export(after)


def most_regions(lifc: str, models: list[Path], steps: int, *options: str) -> str:
    """Returns the largest count of each layer among the models."""
    counts = []
    for model in models:
        words = [lifc, "analyze", "regions", str(model), "--steps", str(steps), *options, "--json"]
        found = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
        counts.append([int(count) for count in found["regions_per_layer"]])
    return ", ".join(str(max(layer)) for layer in zip(*counts, strict=True))


def regions(options: argparse.Namespace) -> None:
    """Table 1. Models that the folder already holds are not trained again."""
    options.folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for steps, width in product((1, 2), (2, 3, 4)):
        before, after = [], []
        for seed in range(options.seeds):
            stem = f"steps{steps}-width{width}-seed{seed}"
            before.append(options.folder / f"{stem}-epochs0.nir")
            after.append(options.folder / f"{stem}-epochs{options.epochs}.nir")
            if not (before[-1].exists() and after[-1].exists()):
                train_on_plane(width, steps, seed, options.epochs, before[-1], after[-1])
        rows.append((steps, width, before, after))
    print_header("T", "n₁", "Plane, before", "Plane, after", "Square, before", "Square, after")
    for steps, width, before, after in rows:
        areas = product(([], ["--box=-1,1,-1,1"]), (before, after))
        print_row(steps, width, *(most_regions(options.lifc, m, steps, *box) for box, m in areas))


def relu_network(widths: list[int]) -> torch.nn.Module:
    layers = [
        part for a, b in pairwise(widths) for part in (torch.nn.Linear(a, b), torch.nn.ReLU())
    ]
    return torch.nn.Sequential(*layers[:-1])


def bottleneck(options: argparse.Namespace) -> None:
    """Section 5.1: training accuracy behind a first layer of 20 neurons, by later layers' width."""
    data = read_fashion(options.data, "train", options.samples)
    print_header("Network", *(f"Width {width}" for width in options.widths), "Gain, points")
    for steps in (None, *options.steps):
        scores = []
        for width in options.widths:
            torch.manual_seed(0)
            widths = [784, 20, width, width, 10]
            network = SpikingNetwork(widths, steps) if steps else relu_network(widths)
            train(network, data, Recipe(options.epochs))
            scores.append(accuracy(network, data))
        name = f"Spiking, T = {steps}" if steps else "ReLU"
        print_row(name, *(f"{s:.1%}" for s in scores), f"{100 * (scores[-1] - scores[0]):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    experiments = parser.add_subparsers(required=True, dest="experiment")
    table = experiments.add_parser("regions", help="count regions before and after training")
    table.add_argument("folder", type=Path, help="where the models are kept")
    table.add_argument("--lifc", default="build/bin/lifc")
    table.add_argument("--seeds", type=positive, default=5)
    table.add_argument("--epochs", type=positive, default=1000)
    table.set_defaults(run=regions)
    narrow = experiments.add_parser("bottleneck", help="widen the layers behind a narrow one")
    narrow.add_argument("--widths", type=positive, nargs="+", default=[20, 200])
    narrow.add_argument("--steps", type=positive, nargs="+", default=[1, 2, 4, 8])
    add_fashion_options(narrow, samples=4096, epochs=60)
    narrow.set_defaults(run=bottleneck)
    options = parser.parse_args()
    try:
        options.run(options)
    except (OSError, subprocess.CalledProcessError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    main()
