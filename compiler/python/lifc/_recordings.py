"""Hands the library recordings of events, or of frames that differ in length, as a file."""

import itertools
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_array, is_instance
from ._files import path_of
from .errors import Error

_NIR_RECORDINGS = ("EventData", "TimeGriddedData")
SERIES = "recording_*"


@dataclass
class Recordings:
    """A file that stands in for data."""

    file: IO[bytes]
    is_series: bool = False
    # Samples for a live module to run on, if the recordings are frames.
    example: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None

    def __fspath__(self) -> str:
        return str(path_of(self.file))


def is_events(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.names is not None


def is_nir_data(value: object) -> bool:
    return any(is_instance(value, "nir", name) for name in (*_NIR_RECORDINGS, "NIRGraphData"))


def _is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or is_instance(value, "torch", "Tensor")


def _split(item: Any) -> tuple[Any, int | None]:
    """Returns a data set's sample, and what comes with it if that is a class number."""
    if not isinstance(item, tuple | list) or not item or not _is_array(item[0]):
        return item, None
    label = item[1] if len(item) > 1 else None
    label = label.item() if getattr(label, "ndim", None) == 0 else label  # type: ignore[union-attr]
    return item[0], int(label) if isinstance(label, int | float) and label % 1 == 0 else None


def items_of(data: Any, limit: int | None) -> Iterator[tuple[Any, int | None]] | None:
    """Returns the samples and labels of a list or data set of recordings; None for other data."""
    if is_events(data):
        data = list(data) if data.ndim > 1 else [data]
    if isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1:
        data = list(data)
    is_indexed = hasattr(data, "__len__") and hasattr(data, "__getitem__")
    if not is_indexed or hasattr(data, "__array__") or isinstance(data, str | bytes | Mapping):
        return None
    if is_instance(data, "torch.utils.data", "IterableDataset") or len(data) == 0:
        return None
    is_list = isinstance(data, list | tuple)

    def item(index: int) -> tuple[Any, int | None]:
        # In a list, an item that is itself a list is a sample.
        found = data[index]
        return (found, None) if is_list and not isinstance(found, tuple) else _split(found)

    first = item(0)
    if not is_events(first[0]) and not (_is_array(first[0]) and first[0].ndim > 1):
        return None
    count = len(data) if limit is None or limit < 1 else min(len(data), limit)
    return itertools.chain([first], map(item, range(1, count)))


def labels_of(labels: list[int | None]) -> NDArray[Any] | None:
    return None if None in labels else np.array(labels)


def write_series(file: IO[bytes], items: Iterable[tuple[Any, int | None]], what: str) -> Recordings:
    """Holds one recording at a time."""
    written, labels = Recordings(file, True), []
    with zipfile.ZipFile(file, "w") as archive:
        for index, (sample, label) in enumerate(items):
            if not is_events(sample):
                sample = as_array(sample, f"sample {index} of {what}")
                if written.example is None or sample.shape > written.example.shape[1:]:
                    written.example = sample[None]
            elif sample.dtype.hasobject:
                raise Error(f"sample {index} of {what} holds objects", "give fields of numbers")
            with archive.open(f"{SERIES[:-1]}{index}.npy", "w", force_zip64=True) as member:
                np.save(member, sample)
            labels.append(label)
    written.labels = labels_of(labels)
    return written


def write_nir_data(file: IO[bytes], data: Any) -> Recordings:
    nir = sys.modules["nir"]
    if not isinstance(data, nir.NIRGraphData):
        data = nir.NIRGraphData({"input": nir.NIRNodeData({"spikes": data})})
    nir.write_data(file, data)
    return Recordings(file)
