"""One call of `finetune`, from the user's data to the best program."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from .._datasets import gathered
from .._models import model_file
from ..errors import Error
from ..program import Program
from ..results import Result
from .fitting import Fitting, batch_size
from .native import Trainer
from .samples import Batch, Loaded, Stored
from .settings import Settings
from .twin import Twin

_OF_SAMPLES = ("input", "labels", "truth")


def _device(name: str) -> torch.device:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise Error(
            f"PyTorch cannot train on {name!r}: {reason}",
            "use 'cpu' or a GPU such as 'cuda'",
            "device",
        ) from None
    return torch.device(name)


def _without(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


def _started(
    model: Any, options: dict[str, Any], stack: ExitStack
) -> tuple[Trainer, dict[str, Any]]:
    """Also returns the options that remain once a live module has taken its own."""
    with gathered("compile", options) as ready:
        path = stack.enter_context(model_file(model, ready["calibrate"], ready))
        return Trainer(path, ready), {name: options[name] for name in options if name in ready}


def train(model: Any, options: dict[str, Any], settings: Settings) -> Program:
    device = _device(settings.device)
    random = np.random.default_rng(settings.seed)
    with ExitStack() as stack:
        # A loader's transforms draw from PyTorch's generator, which the caller gets back unchanged.
        stack.enter_context(torch.random.fork_rng(devices=[]))
        torch.default_generator.manual_seed(settings.seed)
        stack.enter_context(torch.inference_mode(False))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lifc-")))

        loaded = None
        is_labelled = options.get("labels") is not None or options.get("truth") is not None
        if isinstance(options["input"], DataLoader) and not is_labelled:
            loaded = Loaded(
                options["input"], settings.validation, options.pop("limit", None), random
            )
            _check_count(loaded.count, loaded.held)
            typical = next(loaded.pieces())["input"]
        else:
            options = stack.enter_context(gathered("finetune", options))
            typical = options["input"]
        data = {name: options.get(name) for name in _OF_SAMPLES}
        calibrate = typical if options.get("calibrate") is None else options["calibrate"]
        trainer, options = _started(
            model, _without(options, *_OF_SAMPLES) | {"calibrate": calibrate}, stack
        )
        del typical, calibrate

        def read(samples: dict[str, Any], share: float) -> Stored:
            return Stored(
                trainer, _without(options, "calibrate") | samples | {"validation": share}, folder
            )

        for piece in loaded.pieces(held=True) if loaded else [data]:
            stored = read(piece, 1 if loaded else settings.validation)
        count = loaded.count if loaded else stored.count
        _check_count(count, stored.held)
        twin = Twin(trainer.network, device)
        size = settings.batch_size or batch_size(twin, count, stored.steps)

        def epoch_batches() -> Iterator[Batch]:
            for part in (read(piece, 0) for piece in loaded.pieces()) if loaded else [stored]:
                yield from part.batches(size, random, device)

        if (threads := options.get("threads")) is not None:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(int(threads))
        fitting = Fitting(trainer, twin, settings)
        fitting.run(epoch_batches, count)
        program = trainer.finish()
    program.info["training"] = Result(
        samples=count,
        held_out=stored.held,
        metric=fitting.metric,
        scores=fitting.scores,
        best_epoch=fitting.best_epoch,
    )
    return program


def _check_count(trained: int, held: int) -> None:
    if trained < 1:
        raise Error(
            f"no samples are left to train on, after holding out {held}",
            "give more samples, or cut a long recording into several",
        )
