"""The training loop."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .._calls import warn
from ..errors import Error
from .native import Trainer
from .samples import Batch
from .settings import Settings
from .twin import Twin

# Pruning grows over this share of the training, and the rest recovers from it.
_PRUNING_SHARE = 0.5
# Weights settle between these shares of it, and the rest is left to gains and biases.
_SETTLING = 0.5, 0.9
# Autograd keeps about so many bytes for a neuron in a step, and a batch may take so many in all.
_BYTES_PER_STATE = 32
_BATCH_BYTES = 2**31


def batch_size(twin: Twin, samples: int, steps: int) -> int:
    """Small data needs small batches to get enough updates."""
    fitting = _BATCH_BYTES // (_BYTES_PER_STATE * twin.neurons * steps)
    return max(1, min(max(samples // 128, 8), 128, fitting))


class _Loss:
    """The squared error as a share of the variance, and with labels the cross-entropy too."""

    def __init__(self, device: torch.device) -> None:
        self.log_sharpness = torch.zeros((), dtype=torch.float32, device=device, requires_grad=True)
        self._variance: Tensor | None = None

    def __call__(self, outputs: Tensor, batch: Batch) -> Tensor:
        wanted = batch.y.view_as(outputs)
        variance = wanted.var(unbiased=False)
        if batch.has_truth:
            # R² weighs each output alike.
            variance = wanted.flatten(0, -2).var(0, unbiased=False) + 1e-3 * variance
        self._variance = variance if self._variance is None else self._variance.lerp(variance, 0.05)
        spread = torch.where(self._variance > 0, self._variance, 1).sqrt()
        loss = ((outputs - wanted) / spread).square().mean()
        if batch.labels is None:
            return loss
        scores = outputs if outputs.ndim == 2 else outputs.mean(1)
        logits = 3 * self.log_sharpness.exp() * scores / spread
        return loss + functional.cross_entropy(logits, batch.labels)


class Fitting:
    def __init__(self, trainer: Trainer, twin: Twin, settings: Settings) -> None:
        self._trainer, self._twin, self._settings = trainer, twin, settings
        self._loss = _Loss(twin.device)
        groups = twin.parameter_groups(settings.learning_rate)
        self._optimizer = torch.optim.Adam(
            [*groups, {"params": [self._loss.log_sharpness], "lr": 0.02}]
        )
        self._rates = [group["lr"] for group in self._optimizer.param_groups]
        # Each epoch's score on the held-out samples, from the start. None if it gave no program.
        self.scores: list[float | None] = []
        self.best_epoch = 0
        self._share_done = 0.0
        self.metric = ""

    def run(self, epoch_batches: Callable[[], Iterator[Batch]], samples: int) -> None:
        """Ctrl-C ends it early, and the trainer then still has the best program so far."""
        epochs = self._settings.epochs if self._twin.learned else 0
        if not self._twin.learned:
            warn(["the model has no weights to learn, so it was only compiled"])
        self._prune(1)
        self._offer(self._twin.trained() if self._settings.sparsity else {}, time.monotonic())
        try:
            for epoch in range(epochs):
                started, done = time.monotonic(), 0
                for batch in epoch_batches():
                    self._update(batch, min((epoch + done / samples) / epochs, 1))
                    done += len(batch.lengths)
                    self._show(f"epoch {epoch + 1}/{epochs}: {done:,}/{samples:,} samples", "")
                if self._settings.sparsity and (epoch + 1) / epochs <= _PRUNING_SHARE:
                    self._report(None, "still pruning", started)
                else:
                    self._prune(1)
                    self._offer(self._twin.trained(), started)
        except KeyboardInterrupt:
            self._show("", "")
            warn([f"training was stopped; the program is that of epoch {self.best_epoch}"])

    def _update(self, batch: Batch, share_done: float) -> None:
        self._prune(share_done / _PRUNING_SHARE)
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            warmth = min(1, 0.1 + share_done / 0.02)
            group["lr"] = rate * warmth * (1 + math.cos(math.pi * share_done)) / 2
        self._optimizer.zero_grad()
        self._loss(self._twin(batch.x, batch.lengths, batch.steps), batch).backward()
        parameters = [group["params"][0] for group in self._optimizer.param_groups]
        # A recurrent network's gradient can explode.
        if torch.nn.utils.clip_grad_norm_(parameters, 1).isfinite():
            self._optimizer.step()
        first, last = _SETTLING
        for one in self._twin.learned.values():
            one.settle(share_done - self._share_done, (share_done - first) / (last - first) / 2)
        self._share_done = share_done

    def _prune(self, share_done: float) -> None:
        for one in self._twin.learned.values() if self._settings.sparsity else ():
            one.prune(self._settings.sparsity * (1 - (1 - min(share_done, 1)) ** 3))

    def _offer(self, trained: dict[str, Any], started: float) -> None:
        try:
            found = self._trainer.step(
                "offer", trained | {"sparsity": self._settings.sparsity or None}
            )
        except Error as error:
            if not self.scores:
                raise
            warn([f"epoch {len(self.scores)} gave no program: {error.message}"])
            return self._report(None, "no program", started)
        self.metric = found.metric
        if found.is_best:
            self.best_epoch = len(self.scores)
        value = f"{found.score:.2%}" if found.metric == "accuracy" else f"{found.score:.4f}"
        best = ", the best so far" if found.is_best and self.scores else ""
        return self._report(found.score, f"held-out {found.metric} {value}{best}", started)

    def _report(self, score: float | None, text: str, started: float) -> None:
        epoch = f"epoch {len(self.scores)}/{self._settings.epochs}" if self.scores else "calibrated"
        self.scores.append(score)
        self._show(f"{epoch}: {text} ({time.monotonic() - started:.0f} s)", "\n")

    def _show(self, line: str, end: str) -> None:
        """A line without an end is for a terminal, where the next replaces it."""
        if self._settings.progress and (end or sys.stderr.isatty()):
            print("\r\033[K" * sys.stderr.isatty() + line, end=end, file=sys.stderr, flush=True)
