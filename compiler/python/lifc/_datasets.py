"""Gathers PyTorch's data sets, loaders and (x, labels) pairs into arrays or files."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_array, is_instance
from ._calls import warn
from ._files import unnamed_file
from ._recordings import (
    SERIES,
    Recordings,
    is_events,
    is_nir_data,
    items_of,
    labels_of,
    write_nir_data,
    write_series,
)
from .errors import Error

_TORCH_DATA = "torch.utils.data"
_SAMPLES_PER_READ = 64

_Batch = tuple[NDArray[Any], NDArray[Any] | None]


def _is_pair(value: object) -> bool:
    """Tells samples with their labels from a list of two samples, whose shapes are equal."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    x, labels = (getattr(part, "shape", ()) for part in value)
    return len(x) > len(labels) > 0


def loader_of(data: Any, what: str) -> Any:
    """Returns a loader whose batches have a sample axis."""
    if is_instance(data, _TORCH_DATA, "DataLoader"):
        if data.batch_sampler is None:
            raise Error(f"{what} is a loader without batches", "give it a batch_size")
        return data
    # A generator of its own leaves PyTorch's random state alone.
    generator = sys.modules["torch"].Generator()
    return sys.modules[_TORCH_DATA].DataLoader(data, _SAMPLES_PER_READ, generator=generator)


def _keeps_order(loader: Any) -> bool:
    sampler = getattr(loader.batch_sampler, "sampler", loader.batch_sampler)
    return is_instance(loader.dataset, _TORCH_DATA, "IterableDataset") or is_instance(
        sampler, _TORCH_DATA, "SequentialSampler"
    )


def split(batch: Any, what: str, most_samples: int | None = None) -> _Batch:
    """Returns the samples, and what comes with them if that is one class number for each."""
    x, *rest = batch if isinstance(batch, tuple | list) and batch else (batch,)
    x = as_array(x, f"a batch of {what}")
    labels = rest[0] if rest and getattr(rest[0], "ndim", 0) == 1 else None
    labels = None if labels is None else as_array(labels, f"the labels of {what}")
    if (
        x.ndim == 0
        or (labels is not None and len(labels) != len(x))
        or len(x) > (most_samples or len(x))
    ):
        raise Error(
            f"a batch of {what} has the shape {list(x.shape)}, whose first axis is not the sample",
            "put samples before time, as with batch_first=True, or give the data set itself",
        )
    return x, labels if labels is not None and (labels % 1 == 0).all() else None


def _batches(loader: Any, what: str, limit: int | None) -> Iterator[_Batch]:
    if limit is None and not hasattr(loader.dataset, "__len__"):
        raise Error(f"{what} has no length, so it may never end", "give `limit`")
    samples = 0
    try:
        for batch in loader:
            yield (part := split(batch, what, loader.batch_size))
            samples += len(part[0])
            if limit is not None and samples >= limit:
                return
    except (TypeError, RuntimeError) as error:
        raise Error(
            f"{what} cannot be read in batches: {error}",
            "make each sample a tensor of the same shape, as with transform=ToTensor()",
        ) from error


def joined(batches: list[_Batch], what: str) -> _Batch:
    shapes = sorted({x.shape[1:] for x, _ in batches})
    if not shapes:
        raise Error(f"{what} gives no samples", "check its length, and a loader's drop_last")
    if len(shapes) > 1:
        raise Error(
            f"{what} has samples of the shapes {list(shapes[0])} and {list(shapes[-1])}",
            "put samples before time, and pad all sequences to one length",
        )
    labels = [part for _, part in batches if part is not None]
    x = np.concatenate([x for x, _ in batches])
    return x, np.concatenate(labels) if len(labels) == len(batches) else None


def _from_loader(command: str, data: Any, what: str, options: dict[str, Any]) -> _Batch:
    loader, limit = loader_of(data, what), _limit(options)
    if not _keeps_order(loader):
        if options.get("labels") is not None:
            raise Error(
                f"{what} is a loader that may shuffle, so `labels` would not match its samples",
                "leave `labels` out to use the loader's own, or make it with shuffle=False",
            )
        if options.get("truth") is not None:
            raise Error(
                f"{what} is a loader that may shuffle, so `truth` would not match its samples",
                "make it with shuffle=False",
            )
        if command in ("run", "deploy", "certify"):
            warn([f"{what} is a loader that may shuffle, and the outputs are in its order"])
    x, labels = joined(list(_batches(loader, what, limit)), what)
    if limit is not None and limit > 0:
        return x[:limit], None if labels is None else labels[:limit]
    return x, labels


def _limit(options: dict[str, Any]) -> int | None:
    return int(limit) if isinstance(limit := options.get("limit"), Integral) else None


def _from_items(
    items: Iterator[tuple[Any, int | None]],
    file: Callable[[], IO[bytes]],
    what: str,
    step_size: tuple[int, int] | None,
) -> tuple[Any, NDArray[Any] | None]:
    """Returns an array if the samples are alike, unless they are short sequences for a program."""
    first = next(items)
    rest: Iterable[tuple[Any, int | None]] = items
    if not is_events(first[0]):
        rest = list(items)
        arrays = [as_array(x, f"a sample of {what}") for x, _ in (first, *rest)]
        # So many arrays may be the steps of time-first data, which the library refuses.
        steps, size = step_size or (0, 0)
        is_short = 1 < len(arrays[0]) < steps != len(arrays) and arrays[0][0].size == size
        if len({x.shape for x in arrays}) == 1 and not is_short:
            return np.stack(arrays), labels_of([label for _, label in (first, *rest)])
    written = write_series(file(), itertools.chain([first], rest), what)
    return written, written.labels


@contextmanager
def gathered(
    command: str, options: dict[str, Any], step_size: tuple[int, int] | None = None
) -> Iterator[dict[str, Any]]:
    """Yields the options with such data converted, and its labels if the command uses them.

    `step_size` is a program's steps, and the values in one of them.
    """
    key, name = ("calibrate", "calibrate") if command == "compile" else ("input", "x")
    given, what = options.get(key), f"`{name}`"
    # Labels that are given apart go with all the samples.
    is_labelled = options.get("labels") is not None or options.get("truth") is not None
    limit = None if is_labelled else _limit(options)
    uses_labels = (
        command in ("verify", "report", "sweep", "finetune") or options.get("max_drop") is not None
    )
    with ExitStack() as stack:

        def converted(data: Any) -> tuple[Any, NDArray[Any] | None]:
            def file() -> IO[bytes]:
                # A data set may be larger than the memory.
                on_disk = not isinstance(data, list | tuple | np.ndarray) and not is_nir_data(data)
                return stack.enter_context(unnamed_file(what, on_disk))

            if _is_pair(data):
                return split(data, what)
            if is_nir_data(data):
                return write_nir_data(file(), data), None
            if (items := items_of(data, limit)) is not None:
                return _from_items(items, file, what, step_size)
            if any(is_instance(data, _TORCH_DATA, kind) for kind in ("DataLoader", "Dataset")):
                return _from_loader(command, data, what, options)
            return data, None

        is_named = isinstance(given, Mapping)
        parts = {
            n: converted(data)
            for n, data in (given if isinstance(given, Mapping) else {"": given}).items()
        }
        xs = {n: x for n, (x, _) in parts.items()}
        series = {n: SERIES for n, x in xs.items() if isinstance(x, Recordings) and x.is_series}
        labels = [found for _, found in parts.values() if found is not None]
        if series:
            options = options | {"input_array": series if is_named else SERIES}
        if uses_labels and labels and not is_labelled:
            options = options | {"labels": labels[0]}
        yield options | {key: xs if is_named else xs[""]} if key in options else options
