"""Feeds training with batches, from data that the library has read or from a stream of them."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from .._arrays import as_array
from .._datasets import joined, loader_of, split
from ..errors import Error
from .native import Trainer

# A stream is read in pieces of about so many bytes, and holds out at most so many samples.
_PIECE_BYTES = 2**26
_MOST_HELD = 4096


@dataclass
class Batch:
    # [steps, samples, values], with one step if they are all alike.
    x: Tensor
    lengths: Tensor
    steps: int
    # The given targets if `has_truth`, and otherwise the float model's outputs.
    y: Tensor
    has_truth: bool
    labels: Tensor | None


class Stored:
    """Samples as the model takes them, in files that are mapped and not loaded."""

    def __init__(self, trainer: Trainer, options: dict[str, Any], folder: Path) -> None:
        self._read = trainer.step("read", options | {"output": folder})
        self.count: int = self._read.samples
        self.held: int = self._read.held
        self.steps: int = self._read.steps

        def mapped(name: str, kind: type) -> NDArray[Any] | None:
            is_empty = (folder / name).stat().st_size == 0
            return None if is_empty else np.memmap(folder / name, kind, "r").reshape(self.count, -1)

        kinds = {"x": np.float32, "y": np.float32, "labels": np.int64, "lengths": np.int64}
        self._arrays = {name: mapped(name, kind) for name, kind in kinds.items()}

    def batches(
        self, size: int, random: np.random.Generator, device: torch.device
    ) -> Iterator[Batch]:
        for chosen in np.array_split(random.permutation(self.count), math.ceil(self.count / size)):
            x, y, labels, lengths = (
                None if array is None else torch.from_numpy(array[chosen]).to(device)
                for array in self._arrays.values()
            )
            assert x is not None
            yield Batch(
                x.view(len(x), 1 if self._read.is_constant else self.steps, -1).transpose(0, 1),
                torch.full((len(x),), self.steps, device=device)
                if lengths is None
                else lengths[:, 0],
                self.steps,
                y,
                self._read.has_truth,
                None if labels is None else labels[:, 0],
            )


def _pieces(batches: Iterable[Any], most_samples: int | None) -> Iterator[dict[str, Any]]:
    """Yields a loader's batches, joined, as options. What comes with samples is labels or truth."""

    def options(parts: list[tuple[Any, Any, Any]]) -> dict[str, Any]:
        x, labels = joined([part[:2] for part in parts], "`x`")
        if labels is not None or any(part[2] is None for part in parts):
            return {"input": x, "labels": labels}
        return {
            "input": x,
            "truth": np.concatenate([as_array(part[2], "a target") for part in parts]),
        }

    parts: list[tuple[Any, Any, Any]] = []
    size = 0
    for batch in batches:
        has_target = isinstance(batch, tuple | list) and len(batch) > 1
        parts.append((*split(batch, "`x`", most_samples), batch[1] if has_target else None))
        size += parts[-1][0].nbytes
        if size >= _PIECE_BYTES:
            yield options(parts)
            parts, size = [], 0
    if parts:
        yield options(parts)


class Loaded:
    """A DataLoader, which is run anew in each epoch, without the samples that are held out."""

    def __init__(
        self, loader: Any, share: float, limit: int | None, random: np.random.Generator
    ) -> None:
        self._loader = loader_of(loader, "`x`")
        self._random = random
        self._is_indexed = not isinstance(loader.dataset, IterableDataset)
        if self._is_indexed:
            self._pool = random.permutation(np.unique(self._drawn()))[:limit]
            total = len(self._pool)
        elif limit is None and not hasattr(loader.dataset, "__len__"):
            raise Error("`x` has no length, so it may never end", "give `limit`")
        else:
            total = limit or len(loader.dataset)
        self.held = min(math.ceil(share * total), _MOST_HELD)
        if not self._is_indexed:
            self.held = math.ceil(self.held / loader.batch_size) * loader.batch_size
        self.count = total - self.held

    def pieces(self, held: bool = False) -> Iterator[dict[str, Any]]:
        loader, size = self._loader, self._loader.batch_size
        if not self._is_indexed:
            first, end = self.held // size, math.ceil((self.held + self.count) / size)
            return _pieces(itertools.islice(loader, *((first,) if held else (first, end))), size)
        indices = self._pool[: self.held]
        if not held:
            drawn = self._drawn()
            indices = self._random.permutation(drawn[np.isin(drawn, self._pool[self.held :])])
        step = size or 64
        batches = [indices[k : k + step].tolist() for k in range(0, len(indices), step)]
        alike = {
            name: getattr(loader, name) for name in ("num_workers", "collate_fn", "worker_init_fn")
        }
        return _pieces(DataLoader(loader.dataset, batch_sampler=batches, **alike), step)

    def _drawn(self) -> NDArray[np.int64]:
        return np.fromiter(itertools.chain.from_iterable(self._loader.batch_sampler), np.int64)
