"""What a module computes for its first sample, as a graph of vectors in which each occurs once.

Every element of a traced tensor has a label: a vector's number and a place in it, or one of the
negative codes below.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from ..errors import Error
from ._maps import Array, Delays, Map, MaxPool, sparse

CONSTANT = -1
OTHER_SAMPLE = -2
# From here down, a label stands for the reason why an element cannot be followed.
FIRST_FAULT = -3
PLACE_BITS = 28

# The progress of a misfit that shows the layout to be the right one.
CERTAIN = 9

COMPARISONS = ("gt", "ge")

_EVALUATORS: dict[str, Callable[..., Any]] = {
    "add": lambda *terms: sum(terms),
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "gt": np.greater,
    "ge": np.greater_equal,
    "max": np.maximum,
    "min": np.minimum,
    "where": np.where,
}

_Shared = TypeVar("_Shared", bound=Map | MaxPool | Delays)


class Misfit(Error):
    """The module may expect its input in another layout. `progress` says how far this one got."""

    def __init__(self, message: str, help: str, progress: int = 1) -> None:
        super().__init__(message, help)
        self.progress = progress


class Place(NamedTuple):
    """The innermost module that was running."""

    path: str
    kind: str
    is_leaf: bool

    def __str__(self) -> str:
        return f"{self.kind} '{self.path}'" if self.path else f"forward() of {self.kind}"

    def name_for(self, operation: str) -> str:
        return self.path if self.is_leaf and self.path else f"{self.path}.{operation}".lstrip(".")


@dataclass(eq=False)
class Value:
    # "input", "constant", "map", "pool", a key of `_EVALUATORS`, or another pointwise operator.
    op: str
    operands: tuple[Value, ...]
    # An input's step, a map, or a `Call`.
    detail: Any
    # What the module computed. A constant that is the same throughout has one.
    numbers: Array
    place: Place
    index: int
    # A bit for each layer of weights that it has passed.
    passed: int

    @property
    def size(self) -> int:
        return len(self.numbers)

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    def compute(self, operands: list[Array]) -> Array:
        """Applies its operation, in float64."""
        with np.errstate(all="ignore"):
            return np.asarray(_EVALUATORS.get(self.op, self.detail)(*operands), np.float64)


class Call(NamedTuple):
    """A pointwise operator, whose tensors stand as `...` among its arguments."""

    function: Any
    arguments: tuple[Any, ...]
    options: tuple[tuple[str, Any], ...]

    def __call__(self, *operands: Array) -> Any:
        tensors = (torch.tensor(operand, dtype=torch.float64) for operand in operands)
        arguments = [next(tensors) if given is ... else given for given in self.arguments]
        return self.function(*arguments, **dict(self.options)).numpy()


class Values:
    def __init__(self) -> None:
        self.all: list[Value] = []
        self.faults: list[Error] = []
        self.place = Place("", "", False)
        self._known: dict[Any, Value] = {}
        self._maps: dict[Any, Any] = {}
        # The maps that hold trained weights, numbered by their first use.
        self.weights: dict[Any, int] = {}

    def find(self, op: str, operands: tuple[Value, ...], detail: Any) -> Value | None:
        return self._known.get((op, operands, detail))

    def make(
        self,
        op: str,
        operands: tuple[Value, ...],
        detail: Any,
        numbers: Array,
        has_weights: bool = False,
    ) -> Value:
        if op == "where" and operands[0].op in COMPARISONS:
            # A choice between the two values that are compared is the larger, or the smaller.
            compared, chosen = operands[0].operands, operands[1:]
            if compared in (chosen, chosen[::-1]):
                op, operands = "max" if compared == chosen else "min", chosen
        if (value := self.find(op, operands, detail)) is None:
            passed = 1 << self.weights.setdefault(detail, len(self.weights)) if has_weights else 0
            for operand in operands:
                passed |= operand.passed
            value = Value(op, operands, detail, numbers, self.place, len(self.all), passed)
            self._known[op, operands, detail] = value
            self.all.append(value)
        return value

    def constant(self, numbers: Array) -> Value:
        numbers = np.asarray(numbers, np.float64).ravel() + 0.0
        numbers = numbers[:1].copy() if (numbers == numbers[0]).all() else numbers
        return self.make("constant", (), numbers.tobytes(), numbers)

    def shared(self, new: _Shared) -> _Shared:
        """Gives equal maps one identity, so that steps can be compared."""
        parts = [getattr(new, field.name) for field in fields(new)[1:]]
        key = (
            type(new),
            *((p.shape, p.tobytes()) if isinstance(p, np.ndarray) else p for p in parts),
        )
        known: _Shared = self._maps.setdefault(key, new)
        if known is new and not np.isfinite(getattr(new, "weight", 0)).all():
            raise Error(f"'{new.name}' holds a NaN or an infinite value", "train the model again")
        return known

    def labels(self, value: Value) -> Array:
        return (value.index << PLACE_BITS) + np.arange(value.size)

    def fault(self, error: Error, labels: list[Array]) -> int:
        """Returns the label for what is computed from `labels` in a way that cannot be followed."""
        lowest = min((int(part.min(initial=0)) for part in labels), default=0)
        if lowest <= FIRST_FAULT:
            return lowest
        self.faults.append(error)
        return FIRST_FAULT + 1 - len(self.faults)

    def depth_of(self, labels: Array) -> int:
        """Returns the number of layers of weights behind the elements."""
        if labels.min(initial=0) <= FIRST_FAULT:
            # What follows a fault has no depth of its own, and may be the output.
            return len(self.weights)
        passed = 0
        for owner in np.unique(labels[labels >= 0] >> PLACE_BITS):
            passed |= self.all[owner].passed
        return passed.bit_count()

    def summed(self, labels: Array, numbers: Array) -> Value:
        """Returns the sums of the rows, whose elements are constant or the first sample's."""
        owners = labels >> PLACE_BITS
        lowest, highest = int(owners.min()), int(owners.max())
        parts = []
        for owner in [lowest] if lowest == highest else np.unique(owners):
            own = owners == owner
            part = np.where(own, numbers, 0).sum(axis=1)
            if owner == CONSTANT:
                parts.append(self.constant(part))
                continue
            source = self.all[owner]
            rows, columns = np.nonzero(own)[0], labels[own] - (owner << PLACE_BITS)
            every = np.arange(len(labels))
            if not (
                source.size == len(rows) == len(every)
                and (rows == every).all()
                and (columns == every).all()
            ):
                moves = sparse(
                    self.place.name_for("select"), (len(labels), source.size), rows, columns
                )
                source = self.make("map", (source,), self.shared(moves), part)
            parts.append(source)
        return parts[0] if len(parts) == 1 else self.make("add", tuple(parts), None, numbers.sum(1))

    def gathered(self, labels: Array, numbers: Array) -> Value:
        labels = labels.ravel()
        if labels[0] >= 0:
            owner = self.all[int(labels[0]) >> PLACE_BITS]
            if np.array_equal(labels, self.labels(owner)):
                return owner
        return self.summed(labels[:, None], numbers.reshape(-1, 1))
