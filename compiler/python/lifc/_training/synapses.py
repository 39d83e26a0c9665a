"""A projection of lifc's `Network`, whose weights stay on the target's grid."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .neurons import floats

# Maps messages to drives. The last axis of both is the neuron.
Map = Callable[[Tensor], Tensor]

# A matrix is faster than a list of synapses unless it is emptier than this.
_LEAST_DENSITY = 1 / 64
# A weight's recent integers are averaged over about this share of the training.
_MEMORY_SHARE = 0.05


class Synapses:
    def __init__(self, described: Any, targets: int, device: torch.device) -> None:
        self.source: int | None = described.source
        self.target: int = described.target
        self.delay: int = described.delay
        self.columns = slice(described.first, described.first + described.sources)
        self._described, self._shape = described, (targets, described.sources)
        self._weights = floats(described.weights, device)
        if "columns" in described:
            lengths = torch.tensor(described.row_starts, device=device).diff()
            self._rows = torch.repeat_interleave(lengths)
            self._sources = torch.tensor(described.columns, dtype=torch.int64, device=device)
        else:
            # A channel's first neuron stands for all that share its kernel.
            groups = described.channels[1] if "channels" in described else targets
            self._rows = torch.arange(0, targets, targets // groups, device=device)

        # The weights in steps of the grid, before rounding. None if they are not learned.
        self.latent: Tensor | None = None
        if grid := described.get("grid"):
            self._step = floats(grid.step, device)
            self._least, self._most = grid.least, grid.most
            rounded = (floats(grid.rounded, device) / self._step).round()
            # It rounds to the calibrated weight, and leans toward the model's.
            lean = 0.3 * (self._weights / self._step - rounded).clamp(-0.5, 0.5)
            self.latent = (rounded.clamp(grid.least, grid.most) + lean).requires_grad_()
            self._kept = torch.ones_like(self._weights)
            self._recent = self.latent.detach().round()
            self._is_settled = torch.zeros_like(self._kept, dtype=torch.bool)
            self.typical_steps = max(float(self.latent.detach().square().mean().sqrt()), 0.5)
            self.typical_weight = self.typical_steps * float(self._step.mean())

    def steps(self) -> Tensor:
        """Returns the integers, through whose rounding a gradient passes unchanged."""
        assert self.latent is not None
        latent = self.latent.detach()
        rounded = latent.round().clamp(self._least, self._most)
        return (rounded + (self.latent - latent)) * self._kept

    def settle(self, elapsed: float, reach: float) -> None:
        """Follows an update that took the share `elapsed` of the training.

        A weight whose best value lies between two integers keeps flipping, which doubles its error.
        So one whose recent mean is within `reach` of an integer stays there, and others adapt.
        """
        assert self.latent is not None
        # A weight far past the grid's end would take long to come back.
        latent = self.latent.detach().clamp_(self._least - 0.49, self._most + 0.49)
        self._recent.lerp_(latent.round(), min(elapsed / _MEMORY_SHARE, 1.0) * ~self._is_settled)
        if reach > 0:
            nearest = self._recent.round()
            self._is_settled |= (self._recent - nearest).abs() <= reach
            latent.copy_(torch.where(self._is_settled, nearest, latent))

    def prune(self, share: float) -> None:
        """Keeps only the largest weights."""
        assert self.latent is not None
        order = (self.latent.detach() * self._step * self._kept).abs().argsort(stable=True)
        self._kept = torch.ones_like(self._kept)
        self._kept[order[: math.ceil(share * len(order))]] = 0

    def as_map(self, gains: Tensor | None) -> Map:
        """`gains` has a factor for each target neuron, and acts on learned weights."""
        weights = self._weights
        if self.latent is not None:
            weights = self.steps() * self._step
            if gains is not None:
                weights = (weights.view(len(self._rows), -1) * gains[self._rows, None]).flatten()
        if "channels" in self._described:
            return self._convolution(weights)
        if "columns" in self._described:
            return self._sparse(weights)
        return lambda messages: functional.linear(messages, weights.view(self._shape))

    def _sparse(self, weights: Tensor) -> Map:
        targets, sources = self._shape
        each = torch.arange(targets, device=weights.device)
        if targets == sources and each.equal(self._rows) and each.equal(self._sources):
            return lambda messages: messages * weights
        if len(weights) >= _LEAST_DENSITY * targets * sources:
            matrix = weights.new_zeros(self._shape).index_put((self._rows, self._sources), weights)
            return lambda messages: functional.linear(messages, matrix)
        return lambda messages: messages.new_zeros(*messages.shape[:-1], targets).index_add_(
            -1, self._rows, messages.index_select(-1, self._sources) * weights
        )

    def _convolution(self, weights: Tensor) -> Map:
        inputs, outputs, groups = self._described.channels
        rows, columns = axes = self._described.axes
        kernels = weights.view(outputs, inputs // groups, rows.kernel, columns.kernel)
        ends = [
            (a.output - 1) * a.stride + (a.kernel - 1) * a.dilation + 1 - a.input - a.padding
            for a in axes
        ]
        is_even = all(0 <= a.padding - end < a.stride for a, end in zip(axes, ends, strict=True))

        def convolve(messages: Tensor) -> Tensor:
            images = messages.reshape(-1, inputs, rows.input, columns.input)
            if not is_even:
                images = functional.pad(images, (columns.padding, ends[1], rows.padding, ends[0]))
            return functional.conv2d(
                images,
                kernels,
                stride=(rows.stride, columns.stride),
                padding=(rows.padding, columns.padding) if is_even else 0,
                dilation=(rows.dilation, columns.dilation),
                groups=groups,
            ).reshape(*messages.shape[:-1], -1)

        return convolve
