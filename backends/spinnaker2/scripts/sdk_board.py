"""Claims a board through py-spinnaker2, and runs one network after another on it."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from coding import InputError

# After a missed deadline the SDK only prints a warning of corrupt results, in unknown words.
_ALARM = re.compile(r"deadline|corrupt", re.IGNORECASE)
_ALL_CLEAR = re.compile(r"\b(no|0) (missed )?deadline|deadlines?( missed)?: 0\b", re.IGNORECASE)


class SdkError(Exception):
    """py-spinnaker2 is missing, or it or the board failed."""


@dataclass(frozen=True)
class Board:
    """A board that the user named. Without a name the SDK would claim the first that is free."""

    machine: str
    # Of a 48-chip board within its machine; None for a single chip.
    index: int | None

    @staticmethod
    def parse(text: str) -> Board:
        match = re.fullmatch(r"([^/\s]+)(?:/([0-9]{1,6}))?", text)
        if match is None:
            raise InputError(
                f"{text!r} names no board; write NAME for a single chip, "
                "or NAME/INDEX for a 48-chip board"
            )
        return Board(match[1], None if match[2] is None else int(match[2]))

    def claim(self, hardware: Any) -> Any:
        if self.index is None:
            return hardware.SpiNNaker2Chip(machine_name=self.machine)
        return hardware.SpiNNcloud48NodeBoard(machine_name=self.machine, board_id=self.index)


@contextmanager
def _heard(lines: list[str]) -> Iterator[None]:
    """Collects all that is printed, also by the SDK's compiled parts, and then passes it on."""
    streams = {1: sys.stdout, 2: sys.stderr}
    with tempfile.TemporaryFile("w+", errors="replace") as file:
        saved = {number: os.dup(number) for number in streams}
        for number, stream in streams.items():
            stream.flush()
            os.dup2(file.fileno(), number)
        try:
            yield
        finally:
            for number, stream in streams.items():
                stream.flush()
                os.dup2(saved[number], number)
                os.close(saved[number])
            file.seek(0)
            lines += file.read().splitlines()
            sys.stderr.writelines(f"sdk: {line}\n" for line in lines if line.strip())


class Session:
    """The runs on one board, or on the simulator."""

    def __init__(
        self, claim: Callable[[], Any], is_board: bool, ticks: int, tick_seconds: float
    ) -> None:
        self.claim, self.is_board = claim, is_board
        self.ticks, self.tick_seconds = ticks, tick_seconds
        self.backend = claim()
        self.runs = 0
        # Up to version 0.8.0 a board object serves one run, and the simulator's always does.
        self.reuses = is_board

    def fits(self, network: Any) -> bool:
        """Maps a network without running it."""
        try:
            if self.is_board:
                self.backend.run(network, self.ticks, mapping_only=True)
        except MemoryError:
            return False
        return True

    def run(self, build: Callable[[], tuple[Any, list[Any]]]) -> list[Any]:
        """Runs the network that `build` makes, and returns its populations."""
        if self.runs > 0 and self.reuses:
            try:
                return self._run_once(*build())
            except (InputError, MemoryError, SdkError):
                raise
            except Exception:
                self.reuses = False
        if self.runs > 0:
            del self.backend  # Frees the board.
            self.backend = self.claim()
        return self._run_once(*build())

    def _run_once(self, network: Any, neurons: list[Any]) -> list[Any]:
        # A reset takes seconds, and the vendor allows skipping it after a run that made one.
        options = {"reset_board": False} if self.is_board and self.runs > 0 else {}
        lines: list[str] = []
        with _heard(lines):
            self.backend.run(network, self.ticks, sys_tick_in_s=self.tick_seconds, **options)
        self.runs += 1
        for line in lines:
            if _ALARM.search(line) and not _ALL_CLEAR.search(line):
                raise SdkError(
                    f"a core missed its deadline, so the results are void: {line.strip()!r}; "
                    f"compile with a --tick longer than {self.tick_seconds:g}"
                )
        return neurons
