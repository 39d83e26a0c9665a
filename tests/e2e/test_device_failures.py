"""A missing, hung or failing Lava exits 3, and no ending leaves anything behind."""

import os
import signal
import sys

import pytest
from processes import Watched, wait_until
from support import lifc_json, refusal, run


@pytest.fixture
def verify(compiled, tiny):
    return ("verify", compiled, "--input", tiny.input, "--device", "lava")


def edit_script(compiled, line, replacement):
    texts = {path: path.read_text(encoding="utf-8") for path in compiled.glob("loihi2/*.py")}
    (script,) = (path for path, text in texts.items() if line in text)
    script.write_text(texts[script].replace(line, replacement), encoding="utf-8")


def start_inside_lava(compiled, folder, statement, *arguments):
    """Starts lifc, and has one of Lava's processes run `statement` once the test has looked."""
    reached, seen = folder / "reached", folder / "seen"
    lines = [
        f"import time; from pathlib import Path; Path({str(reached)!r}).touch()",
        f"while not Path({str(seen)!r}).exists(): time.sleep(0.05)",
        statement,
    ]
    edit_script(compiled, "on_step(model.time_step)", "\n        ".join(lines))
    watched = Watched(folder, *arguments)
    wait_until(lambda: reached.exists() or watched.process.poll() is not None)
    watched.note_shared_memory()
    seen.touch()
    return watched


@pytest.mark.parametrize("interpreter", ["/no/such/python", "false", sys.executable, ""])
def test_a_missing_lava_exits_3(interpreter, verify, tmp_path):
    env = {"LIFC_LAVA_PYTHON": interpreter, "XDG_DATA_HOME": tmp_path}
    message = refusal(*verify, status=3, env=env)
    assert "Lava is missing" in message and "LIFC_LAVA_PYTHON" in message
    devices = lifc_json("devices", env=env)["devices"]
    assert [device["available"] for device in devices if device["name"] == "lava"] == [False]


@pytest.mark.parametrize("prelude", ["", "trap '' TERM"], ids=["plain", "ignoring SIGTERM"])
def test_a_hung_interpreter_is_ended(prelude, verify, tmp_path):
    fake = tmp_path / "python"
    fake.write_text(f"#!/bin/sh\n{prelude}\nsleep 900 &\nsleep 900\n")
    fake.chmod(0o755)
    env = {"LIFC_LAVA_PYTHON": str(fake)}
    with Watched(tmp_path, *verify, "--device-timeout", 0.5, env=env) as watched:
        status, message = watched.finish()
        assert status == 3 and "timed out" in message
        # A process takes a moment to die of SIGKILL.
        wait_until(lambda: not watched.leftovers(), 10)


def test_a_hung_script_is_ended(lava, compiled, verify, tmp_path):
    edit_script(
        compiled, "    import_lava()\n    folder", "    import time; time.sleep(900)\n    folder"
    )
    with Watched(tmp_path, *verify, "--device-timeout", 3) as watched:
        status, message = watched.finish()
        assert status == 3 and "Lava timed out" in message
        assert watched.leftovers() == []


def test_an_exception_inside_lava_is_reported(lava, compiled, verify, tmp_path):
    with start_inside_lava(compiled, tmp_path, "raise KeyError('planted')", *verify) as watched:
        status, message = watched.finish()
        assert status == 3 and "planted" in message
        assert watched.shared_memory
        assert watched.leftovers() == []


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("raise KeyError('planted')", "planted"), ("os._exit(1)", "ended early")],
)
def test_run_py_reports_a_failed_process(statement, cause, lava, compiled, tiny, tmp_path):
    edit_script(compiled, "on_step(model.time_step)", f"import os; {statement}")
    done = run([lava, compiled / "loihi2/run.py", tiny.input, tmp_path / "out.npy"], status=3)
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["compiled"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_an_interrupt_leaves_nothing(number, lava, compiled, verify, tmp_path):
    with start_inside_lava(compiled, tmp_path, "time.sleep(900)", *verify) as watched:
        watched.process.send_signal(number)
        assert watched.finish() == (-number, "")
        assert watched.shared_memory
        assert watched.leftovers() == []


def test_killing_lifc_ends_lava(lava, compiled, verify, tmp_path):
    with start_inside_lava(compiled, tmp_path, "time.sleep(900)", *verify) as watched:
        assert len(watched.members()) > 3
        watched.process.kill()
        wait_until(lambda: not watched.members(), 30)
        assert [path for path in watched.shared_memory if os.path.exists(path)] == []
