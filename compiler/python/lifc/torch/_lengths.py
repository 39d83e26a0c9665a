"""Finds the numbers of steps and samples that a module holds, and shortens its loop over time."""

from __future__ import annotations

import inspect
import re
import types
from collections.abc import Iterator
from typing import Any

STEPS = re.compile(
    r"_?((n|nb|num|sim|total)_?)?(time_?)?steps|_?T|time_?(step|window)|seq(uence)?_?len(gth)?"
    r"|(n|num)_?(frames|bins|t)",
    re.IGNORECASE,
)
BATCH = re.compile(r".*batch.*|bs", re.IGNORECASE)

_LARGEST = 10**6


def _own_forward(part: Any) -> Any:
    forward = type(part).forward
    is_own = inspect.isfunction(forward) and not forward.__module__.startswith(
        ("torch.", "snntorch.")
    )
    return forward if is_own else None


def _seen_by(part: Any) -> Iterator[tuple[str, Any]]:
    yield from vars(part).items()
    if forward := _own_forward(part):
        forward = inspect.unwrap(forward)
        yield from inspect.getclosurevars(forward).nonlocals.items()
        yield from forward.__globals__.items()
        yield from (
            (name, given.default) for name, given in inspect.signature(forward).parameters.items()
        )


def numbers_named(module: Any, pattern: re.Pattern[str]) -> list[int]:
    """Returns the integers with such a name that the module holds or its `forward` sees."""
    named = (pair for part in module.modules() for pair in _seen_by(part))
    return list(
        dict.fromkeys(
            n
            for name, n in named
            if type(n) is int and 1 < n <= _LARGEST and pattern.fullmatch(name)
        )
    )


def literals(module: Any) -> list[int]:
    code = getattr(inspect.unwrap(type(module).forward), "__code__", None)
    return [n for n in getattr(code, "co_consts", ()) if type(n) is int and 3 < n <= _LARGEST]


def change_steps(twin: Any, old: int, new: int) -> None:
    """Changes a copy of a module. Its `forward` gets globals of its own, so the user's stay."""

    def changed(name: str, value: Any) -> Any:
        return new if type(value) is int and value == old and STEPS.fullmatch(name) else value

    for part in twin.modules():
        vars(part).update({name: changed(name, value) for name, value in vars(part).items()})
        forward = _own_forward(part)
        if not forward or "forward" in vars(part):
            continue
        scope = {name: changed(name, value) for name, value in forward.__globals__.items()}
        outer = inspect.getclosurevars(forward).nonlocals
        cells = [
            types.CellType(new) if changed(name, outer[name]) is not outer[name] else cell
            for name, cell in zip(
                forward.__code__.co_freevars, forward.__closure__ or (), strict=True
            )
        ]
        copy = types.FunctionType(forward.__code__, scope, None, forward.__defaults__, tuple(cells))
        copy.__kwdefaults__ = forward.__kwdefaults__
        vars(copy).update(vars(forward))
        part.forward = types.MethodType(copy, part)
