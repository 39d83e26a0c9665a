"""The options of training itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import Error


@dataclass(frozen=True)
class Settings:
    epochs: int
    # 0 leaves it to the data and the network.
    batch_size: int
    learning_rate: float
    sparsity: float
    validation: float
    seed: int
    device: str
    progress: bool


def take_settings(options: dict[str, Any]) -> Settings:
    """Removes them from `options`, but for the seed, which the library uses too."""

    def number(name: str, default: float, wanted: str, is_valid: Callable[[float], bool]) -> float:
        given = options.get(name) if name == "seed" else options.pop(name, None)
        try:
            value = default if given is None else float(given)
        except (TypeError, ValueError):
            value = math.nan
        if given is not None and not (math.isfinite(value) and is_valid(value)):
            raise Error(f"`{name}` cannot be {given!r}", f"give {wanted}", name.replace("_", "-"))
        return value

    def whole(name: str, default: int, least: int) -> int:
        wanted = f"a whole number from {least} on"
        return int(number(name, default, wanted, lambda v: v >= least and v % 1 == 0))

    return Settings(
        whole("epochs", 12, 0),
        whole("batch_size", 0, 1),
        number("learning_rate", 0.02, "a share above 0, such as 0.02", lambda v: v > 0),
        number("sparsity", 0, "a share from 0 to below 1, such as 0.8", lambda v: 0 <= v < 1),
        number("validation", 0.1, "a share between 0 and 1, such as 0.1", lambda v: 0 < v < 1),
        whole("seed", 0, 0),
        str(options.pop("device", None) or "cpu"),
        bool(options.pop("progress", True)),
    )
