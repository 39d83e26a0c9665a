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
        options[name] = (
            dict(value.split("=", 1) for value in given) if is_named else ",".join(given)
        )
    return options | dict.fromkeys(flags, True)


def _as_typed(text: str) -> str:
    return re.sub(
        r"`(\w+)`", lambda name: "--" + name[1].replace("_", "-"), text.replace("`x`", "--input")
    )


def main(model: str, words: list[str]) -> int:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    options = _options(words)
    wants_json = options.pop("json", False)
    status, text = 0, ""
    warned: list[str] = []

    def show(message: Warning | str, *_: Any, **__: Any) -> None:
        warned.append(_as_typed(str(message)))
        print(f"warning: {warned[-1]}", file=sys.stderr)

    warnings.simplefilter("always", LifcWarning)
    warnings.showwarning = show
    try:
        found: dict[str, Any] = finetune(model, options.pop("input"), **options).info
        text = _as_typed(str(found)) + "\n"
    except Error as error:
        message, remedy = _as_typed(error.message), _as_typed(error.help)
        print(f"error: {message}\n  help: {remedy}", file=sys.stderr)
        found = {"error": message, "help": remedy, "option": error.option}
        status = 1 if isinstance(error, CheckError) else 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(json.dumps({**found, "warnings": warned}) + "\n" if wants_json else text, end="")
    return status
