"""What one sample's values are in one step: a sum of linear maps of sources, plus a constant."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..errors import Error
from ._maps import Array, Map, Scale, Shape


class Misfit(Error):
    """A refusal that may only mean that the module was called in the wrong way.

    Of several, the one with the highest `progress` is the most likely to be the real fault.
    """

    def __init__(self, message: str, help: str, progress: int) -> None:
        super().__init__(message, help)
        self.progress = progress


@dataclass(eq=False)
class Layer:
    """A population of neurons, with a value per neuron in each array, and its recorded steps."""

    name: str
    # Layers are numbered in the order in which the module first calls them.
    index: int
    shape: Shape
    alpha: Array | None
    beta: Array
    threshold: Array
    reset: str
    comparison: str
    # Whether snnTorch's `mem` is the potential that lifc's rule leaves.
    mem_is_potential: bool
    initial_potential: Array
    # Whether the module clears its state before every step.
    forgets: bool = False
    peak_potential: float = 0.0
    drives: list[Signal] = field(default_factory=list)
    # Per step, [samples, neurons]: who fired, and how far each was from deciding otherwise.
    spikes: list[Array] = field(default_factory=list)
    margins: list[Array] = field(default_factory=list)

    @property
    def cannot_fire(self) -> bool:
        """Whether its threshold is only there to switch firing off."""
        return bool(self.threshold.min() >= 1000 * max(1.0, self.peak_potential))

    @property
    def never_resets(self) -> bool:
        return self.reset == "none" or self.forgets or self.cannot_fire


class Source(NamedTuple):
    """The input, which has no layer, or a layer's `spk`, `mem` or `syn`."""

    layer: Layer | None = None
    variable: str = "input"


class Term(NamedTuple):
    source: Source
    # The source's step. In one step's description (see `_steps`), it is the delay instead.
    step: int
    chain: tuple[Map, ...] = ()

    def without_factors(self) -> Term:
        """Returns the term before the factors at the end of its chain."""
        length = len(self.chain)
        while length and isinstance(self.chain[length - 1], Scale):
            length -= 1
        return self._replace(chain=self.chain[:length])


def factors_by_term(signal: Signal) -> dict[Term, Array]:
    """Returns the factor of each term, summed over those that differ in nothing else."""
    factors: dict[Term, Array] = {}
    for term in signal.terms:
        bare = term.without_factors()
        product: Array = np.ones(signal.size)
        for scale in term.chain[len(bare.chain) :]:
            product = scale(product)
        factors[bare] = factors.get(bare, 0) + product
    return factors


# How far along the network a value is: the last layer behind it, and the weights after that.
Depth = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Signal:
    terms: tuple[Term, ...]
    offset: Array
    depth: Depth

    @property
    def size(self) -> int:
        return len(self.offset)

    def through(self, step: Map) -> Signal:
        terms = tuple(term._replace(chain=(*term.chain, step)) for term in self.terms)
        return Signal(terms, step(self.offset), self.depth)


def source_signal(source: Source, step: int, size: int) -> Signal:
    index = -1 if source.layer is None else source.layer.index
    return Signal((Term(source, step),), np.zeros(size), (index, 0))


def total(signals: list[Signal], constant: Array) -> Signal:
    terms = tuple(term for signal in signals for term in signal.terms)
    offset = sum((signal.offset for signal in signals), np.asarray(constant, np.float64))
    return Signal(terms, offset, max((signal.depth for signal in signals), default=(-1, 0)))
