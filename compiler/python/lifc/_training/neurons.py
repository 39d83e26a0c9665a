"""A population of lifc's `Network`, with gradients. `models/simulate` states the arithmetic."""

import math
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

# The order of `TermTarget`, and the first two of `TermSource`.
_VOLTAGE, _ADAPTATION, _THRESHOLD = range(3)


class _Spikes(torch.autograd.Function):  # type: ignore[misc]
    """Fires exactly, and has the slope of an arctangent that is one threshold wide."""

    @staticmethod
    def forward(context: Any, potential: Tensor, firing: "Firing") -> Tensor:
        context.save_for_backward(potential)
        context.firing = firing
        return firing.spikes(potential)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.firing.sloped(gradient, *context.saved_tensors), None


class Firing:
    def __init__(self, described: Any, device: torch.device) -> None:
        self.reset: str = described.reset
        self.threshold = floats(described.threshold, device)
        self.reset_value = floats(described.reset_value, device)
        self._compare = torch.ge if described.fires_at_threshold else torch.gt
        self._most = (described.max_spikes or math.inf) if described.counts else 1
        width = (self.threshold - self.reset_value).abs()
        self._width = torch.where(width > 0, width, 1)

    def spikes(self, potential: Tensor) -> Tensor:
        potential = potential.detach()
        fires = self._compare(potential, self.threshold, out=torch.empty_like(potential))
        if self._most == 1:
            return fires
        return fires * (potential / self.threshold).floor_().clamp_(max=self._most)

    def sloped(self, gradient: Tensor, potential: Tensor) -> Tensor:
        distance = potential - self.threshold
        if self._most > 1:
            distance = potential - potential.clamp(self.threshold, self._most * self.threshold)
        divisor = distance.mul_(distance).mul_(math.pi**2 / self._width).add_(self._width)
        return torch.div(gradient, divisor, out=divisor)


def floats(values: Any, device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)


@dataclass
class State:
    voltage: Tensor
    # The last message, through which no gradient flows: resets teach little, and destabilise.
    sent: Tensor
    current: Tensor | None = None
    adaptation: Tensor | None = None


@dataclass
class Activity:
    """What a population did in each step, or in one if all steps are alike."""

    messages: list[Tensor] = field(default_factory=list)
    voltages: list[Tensor] = field(default_factory=list)
    currents: list[Tensor] = field(default_factory=list)


class Neurons:
    def __init__(self, described: Any, device: torch.device) -> None:
        def unless_zero(values: Any) -> Tensor | None:
            return floats(values, device) if values and any(values) else None

        self.size: int = described.size
        self._current_keep = unless_zero(described.current_keep)
        self._keep = unless_zero(described.keep)
        self._voltage_bias = unless_zero(described.voltage_bias)
        self._initial = floats(described.initial, device)
        self._floor = None if described.floor is None else floats(described.floor, device)
        self.firing = described.firing and Firing(described.firing, device)
        adaptation = described.adaptation
        self._adaptation = floats(adaptation.initial, device) if adaptation else None
        self._terms = [
            (term.to, term.of, term.after_spike, floats(term.factors, device))
            for term in (adaptation.terms if adaptation else ())
        ]

    @property
    def remembers(self) -> bool:
        resets_late = self.firing and self.firing.reset not in ("subtract", "zero", "none")
        decays = self._keep is not None or self._current_keep is not None
        return bool(decays or resets_late or self._terms)

    def start(self) -> State:
        fires = self.firing and not self._terms
        initial = self._initial.expand(self.size)
        sent = self.firing.spikes(initial) if fires else torch.zeros_like(initial)
        return State(initial, sent, adaptation=self._adaptation)

    def step(self, drive: Tensor, state: State, activity: Activity) -> None:
        current = drive
        if self._current_keep is not None and state.current is not None:
            current = drive + self._current_keep * state.current
        voltage = (
            current if self._keep is None else torch.addcmul(current, self._keep, state.voltage)
        )
        if self._voltage_bias is not None:
            voltage = voltage + self._voltage_bias
        if self._terms:
            voltage, message = self._adapt_and_fire(voltage, current, state)
        elif self.firing:
            voltage, message = self._fire(self._floored(voltage), state)
        else:
            voltage = message = self._floored(voltage)
        state.voltage, state.current, state.sent = voltage, current, message.detach()
        activity.messages.append(message)
        activity.voltages.append(voltage)
        activity.currents.append(current)

    def _floored(self, voltage: Tensor) -> Tensor:
        return voltage if self._floor is None else voltage.clamp(min=self._floor)

    def _fire(self, voltage: Tensor, state: State) -> tuple[Tensor, Tensor]:
        firing = self.firing

        def less(spikes: Tensor) -> Tensor:
            return torch.addcmul(voltage, spikes.detach(), firing.threshold, value=-1)

        def cleared(spikes: Tensor) -> Tensor:
            return torch.lerp(voltage, firing.reset_value, spikes.detach().clamp(max=1))

        if firing.reset == "subtract-no-delay":
            spikes = _Spikes.apply(less(firing.spikes(state.voltage)), firing)
            return less(spikes), spikes
        if firing.reset == "subtract-delayed":
            voltage = self._floored(less(state.sent))
        elif firing.reset == "zero-delayed":
            voltage = cleared(state.sent)
        spikes = _Spikes.apply(voltage, firing)
        if firing.reset == "subtract":
            return less(spikes), spikes
        return (cleared(spikes) if firing.reset == "zero" else voltage), spikes

    def _adapt_and_fire(
        self, voltage: Tensor, current: Tensor, state: State
    ) -> tuple[Tensor, Tensor]:
        sources = state.voltage, state.adaptation, current, 1
        sums: list[Any] = [voltage, 0, 0]
        for to, source, after_spike, factors in self._terms:
            sums[to] = (
                sums[to] + (factors * state.sent if after_spike else factors) * sources[source]
            )
        voltage, state.adaptation = self._floored(sums[_VOLTAGE]), sums[_ADAPTATION]
        return voltage, _Spikes.apply(voltage - sums[_THRESHOLD], self.firing)
