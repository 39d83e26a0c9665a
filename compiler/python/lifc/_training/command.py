"""`lifc finetune`, which the command hands over with its options as words."""

import json
import re
import signal
import sys
import warnings
from typing import Any

from ..errors import CheckError, Error, LifcWarning
from ..training import finetune


def _options(words: list[str]) -> dict[str, Any]:
    """A word is a flag, or NAME=VALUE. An option that is repeated has a value for each input."""
    values: dict[str, list[str]] = {}
    for name, _, value in (word.partition("=") for word in words):
        values.setdefault(name.replace("-", "_"), []).append(value)
    flags = {word.replace("-", "_") for word in words if "=" not in word}
    options: dict[str, Any] = {}
    for name, given in values.items():
        is_named = len(given) > 1 and all("=" in value for value in given)
        options[name] = dict(value.split("=", 1) for value in given) if is_named else ",".join(given)
    return options | dict.fromkeys(flags, True)


def _as_typed(text: str) -> str:
    return re.sub(r"`(\w+)`", lambda name: "--" + name[1].replace("_", "-"), text.replace("`x`", "--input"))


def main(model: str, words: list[str]) -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    options = _options(words)
    wants_json = options.pop("json", False)
    warnings.simplefilter("always", LifcWarning)
    warnings.showwarning = lambda text, *_: print(f"warning: {_as_typed(str(text))}", file=sys.stderr)  # type: ignore[assignment]
    try:
        info = finetune(model, options.pop("input"), **options).info
    except Error as error:
        print(f"error: {_as_typed(str(error))}", file=sys.stderr)
        return 1 if isinstance(error, CheckError) else 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(json.dumps(info) if wants_json else _as_typed(str(info)))
    return 0
