"""The differentiable twin of a network that lifc has lowered for a target."""

from typing import Any

import torch
from torch import Tensor

from .neurons import Activity, Neurons, floats
from .readout import decoded, raster
from .synapses import Map, Synapses

# A gain moves all of a neuron's weights at once, so it takes smaller steps than they do.
_GAIN_RATE = 0.25


def _loops(count: int, projections: list[Synapses]) -> list[range]:
    """Divides the populations into runs, such that no projection leads to an earlier run."""
    reach = list(range(count))
    for one in projections:
        reach[one.target] = max(reach[one.target], one.source or 0)
    runs: list[range] = []
    first = last = 0
    for index in range(count):
        last = max(last, reach[index])
        if last == index:
            runs.append(range(first, index + 1))
            first = index + 1
    return runs


def _delayed(values: Tensor, delay: int, steps: int) -> Tensor:
    if delay == 0:
        return values
    kept = values.expand(steps, -1, -1)[: max(steps - delay, 0)]
    return torch.cat([values.new_zeros(steps - len(kept), *values.shape[1:]), kept])


class Twin:
    """Signals are [steps, samples, neurons], and have one step if they are constant."""

    def __init__(self, described: Any, device: torch.device) -> None:
        self._described, self.device = described, device
        self._populations = [Neurons(one, device) for one in described.populations]
        self._projections = [
            Synapses(one, described.populations[one.target].size, device)
            for one in described.projections
        ]
        self.learned = {k: one for k, one in enumerate(self._projections) if one.latent is not None}
        self._runs = _loops(len(self._populations), self._projections)
        self._timed_biases = [
            [(bias.step, floats(bias.drive, device)) for bias in one.biases]
            for one in described.populations
        ]
        self._log_gains: dict[int, Tensor] = {}
        self._biases: dict[int, Tensor] = {}
        for p in sorted({one.target for one in self.learned.values()}):
            own = described.populations[p]
            for values, run in (self._log_gains, own.gain_run), (self._biases, own.bias_run):
                if run > 0:
                    values[p] = floats([0] * (own.size // run), device).requires_grad_()

    @property
    def neurons(self) -> int:
        return sum(one.size for one in self._populations)

    def parameter_groups(self, rate: float) -> list[dict[str, Any]]:
        """Each takes steps of the same share of what is typical for it."""
        weights = {one.target: one.typical_weight for one in self.learned.values()}
        shares = [(one.latent, one.typical_steps) for one in self.learned.values()]
        shares += [(values, _GAIN_RATE) for values in self._log_gains.values()]
        shares += [(values, weights[p]) for p, values in self._biases.items()]
        return [{"params": [values], "lr": rate * share} for values, share in shares]

    def trained(self) -> dict[str, dict[int, Tensor]]:
        """Returns the arrays of `Trained`."""
        return {
            "steps": {k: one.steps() for k, one in self.learned.items()},
            "gains": {p: self._per_neuron(p, v.exp()) for p, v in self._log_gains.items()},
            "biases": {p: self._per_neuron(p, v) for p, v in self._biases.items()},
        }

    def __call__(self, x: Tensor, lengths: Tensor, steps: int) -> Tensor:
        levels, least, most = (
            floats(self._described.input[key], self.device) for key in ("levels", "least", "most")
        )
        sent: dict[int | None, Tensor] = {None: (x * levels).round_().clamp_(least, most) / levels}
        gains = {p: self._per_neuron(p, v.exp()) for p, v in self._log_gains.items()}
        maps = {one: one.as_map(gains.get(one.target)) for one in self._projections}
        activities = [Activity() for _ in self._populations]
        for run in self._runs:
            drives = {p: self._outer_drive(p, maps, sent, steps) for p in run}
            inner = {one: maps[one] for one in maps if one.target in run and one.source in run}
            self._step_through(drives, inner, activities, steps)
            for p in run:
                if any(one.source == p and one not in inner for one in maps):
                    sent[p] = torch.stack(activities[p].messages)
        output = self._described.output
        return decoded(output, raster(output, activities, steps), lengths)

    def _per_neuron(self, p: int, values: Tensor) -> Tensor:
        return values.repeat_interleave(self._populations[p].size // len(values))

    def _outer_drive(
        self, p: int, maps: dict[Synapses, Map], sent: dict[int | None, Tensor], steps: int
    ) -> Tensor:
        """Returns the biases and what earlier runs bring, for all steps at once."""
        size = self._populations[p].size
        drive = sent[None].new_zeros(1, 1, size)
        if p in self._biases:
            drive = drive + self._per_neuron(p, self._biases[p])
        for step, values in self._timed_biases[p]:
            drive = drive + _delayed(values.expand(1, 1, size), step, steps)
        for one, apply in maps.items():
            if one.target == p and one.source in sent:
                messages = sent[None][..., one.columns] if one.source is None else sent[one.source]
                drive = drive + _delayed(apply(messages), one.delay, steps)
        return drive.expand(-1, sent[None].shape[1], -1)

    def _step_through(
        self,
        drives: dict[int, Tensor],
        inner: dict[Synapses, Map],
        activities: list[Activity],
        steps: int,
    ) -> None:
        if not inner and not any(self._populations[p].remembers for p in drives):
            steps = max(map(len, drives.values()))
        states = {p: self._populations[p].start() for p in drives}
        rows = {p: drive.unbind() for p, drive in drives.items()}
        for step in range(steps):
            for p, state in states.items():
                drive = rows[p][step % len(rows[p])]
                for one, apply in inner.items():
                    if one.target != p or one.source is None or step < one.delay:
                        continue
                    messages = activities[one.source].messages[step - one.delay]
                    # Spikes that are wired back are a reset.
                    resets = (
                        one.latent is None
                        and one.source >= p
                        and self._populations[one.source].firing
                    )
                    drive = drive + apply(messages.detach() if resets else messages)
                self._populations[p].step(drive, state, activities[p])
