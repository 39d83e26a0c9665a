"""Carries an error from a process model to the user's call.

A model that throws leaves Lava waiting for ever, and so can one that asks to stop in a run's last
step. So a model that fails posts its error here, and keeps answering.
"""

import json
import mmap
from collections.abc import Callable
from typing import Any

from lava.magma.core.run_conditions import RunSteps

from lifc.errors import Error


class Mailbox:
    """Holds one error, in memory that Lava's forked processes share."""

    _LONGEST_TEXT = 2000
    # JSON takes up to 12 bytes for a character.
    _SIZE = 1 << 16

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, self._SIZE)

    def post(self, error: Error) -> None:
        texts = [text[: self._LONGEST_TEXT] for text in (error.message, error.help)]
        content = json.dumps(texts).encode()
        self._memory[1 : 1 + len(content)] = content
        self._memory[0] = 1

    def take(self) -> Error | None:
        if not self._memory[0]:
            return None
        self._memory[0] = 0
        return Error(*json.loads(self._memory[1:].rstrip(b"\0")))


def watch(runtime: Any, check: Callable[[], None], mailbox: Mailbox) -> None:
    """Makes the runtime's calls raise what `check` finds before a run, or a model posts in one.

    The runtime is stopped first, since Python cannot exit while Lava's processes live.
    """
    start, stop = runtime.start, runtime.stop

    def checked_start(run_condition: Any) -> None:
        try:
            check()
        except Error:
            start(RunSteps(num_steps=0))  # Lava can only stop what has started.
            stop()
            raise
        start(run_condition)

    def raising(method: Callable[..., None]) -> Callable[..., None]:
        def call(*arguments: Any, **keywords: Any) -> None:
            method(*arguments, **keywords)
            if not runtime._is_running and (error := mailbox.take()):
                stop()
                raise error

        return call

    runtime.start = checked_start
    for name in ("start", "wait", "pause", "stop"):
        setattr(runtime, name, raising(getattr(runtime, name)))
