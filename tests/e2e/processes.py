"""Starts lifc in a session of its own, to see what it leaves behind."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from support import TIMEOUT_SECONDS, command


def wait_until(condition, seconds=TIMEOUT_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the wait timed out"
        time.sleep(0.05)


class Watched:
    """A running lifc whose temporary folder is `folder`/tmp. Use it in a `with` statement."""

    def __init__(self, folder, *arguments, env=None):
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.shared_memory = set()
        self.process = subprocess.Popen(
            command(*arguments),
            env=os.environ | {"TMPDIR": str(self.temporary)} | (env or {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for pid in self.members():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.stderr.close()
        self.process.wait()

    def members(self):
        """Returns the ids of the session's living processes."""
        found = []
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with contextlib.suppress(OSError):
                if os.getsid(pid) == self.process.pid:
                    state = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
                    found += [pid] if state != "Z" else []
        return found

    def note_shared_memory(self):
        """Remembers the session's entries in /dev/shm, which other programs use too."""
        for pid in self.members():
            with contextlib.suppress(OSError):
                maps = Path(f"/proc/{pid}/maps").read_text()
                self.shared_memory.update(re.findall(r"/dev/shm/\S+", maps))

    def finish(self):
        """Returns lifc's exit status and its messages."""
        messages = self.process.communicate(timeout=TIMEOUT_SECONDS)[1]
        return self.process.returncode, messages

    def leftovers(self):
        entries = [path for path in self.shared_memory if os.path.exists(path)]
        return self.members() + entries + list(self.temporary.iterdir())
