"""An emulated STM32F405 on a serial port, and devices that die, stall or garble their frames."""

import contextlib
import os
import re
import select
import signal
import subprocess
import threading
import tty
from pathlib import Path

import numpy as np
import pytest
from processes import Watched, wait_until
from support import lifc, lifc_json, refusal, run


@pytest.fixture(scope="module")
def directory(tiny, tmp_path_factory):
    path = tmp_path_factory.mktemp("failures") / "compiled"
    lifc(*tiny.compile_arguments(path, "spinnaker2"))
    return path


@pytest.fixture(scope="module")
def image(require_device, directory, tmp_path_factory):
    """What the docs say to flash."""
    require_device("qemu")
    build = tmp_path_factory.mktemp("build")
    binary = build / "stm32f405.bin"
    run(["make", "-C", directory / "spinnaker2/firmware", f"BUILD={build}", binary])
    return binary


class Board:
    def __init__(self, process):
        self.process = process
        self.port = re.search(r"/dev/pts/\d+", process.stdout.readline()).group()


@pytest.fixture
def board(require_device, image):
    machine = ("-machine", "netduinoplus2", "-nodefaults", "-display", "none")
    usart6 = (*5 * ("-serial", "null"), "-serial", "pty")
    words = [require_device("qemu"), *machine, *usart6, "-kernel", image]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            yield Board(process)
        finally:
            process.kill()


@contextlib.contextmanager
def cable(board, tamper):
    """Yields a port that leads to the board through tamper(to_board, frame number, frame)."""
    near, port = os.openpty()
    far = os.open(board.port, os.O_RDWR | os.O_NOCTTY)
    tty.setraw(port)
    tty.setraw(far)
    done = threading.Event()

    def carry():
        held, numbers = {near: b"", far: b""}, {near: 0, far: 0}
        with contextlib.suppress(OSError):
            while not done.is_set():
                for end in select.select([near, far], [], [], 0.05)[0]:
                    *frames, held[end] = (held[end] + os.read(end, 65536)).split(b"~")
                    for frame in filter(None, frames):
                        numbers[end] += 1
                        passed = tamper(end == near, numbers[end], b"~" + frame + b"~")
                        os.write(far if end == near else near, passed)

    thread = threading.Thread(target=carry)
    thread.start()
    try:
        yield os.ttyname(port)
    finally:
        done.set()
        thread.join()
        for descriptor in (near, port, far):
            os.close(descriptor)


def flipped(frame):
    middle = len(frame) // 2
    return frame[:middle] + bytes([frame[middle] ^ 1]) + frame[middle + 1 :]


def over(port, directory, tiny):
    return ("verify", directory, "--input", tiny.input, "--device", f"serial:{port}")


def test_the_board_is_exact_and_can_be_used_again(board, directory, tiny):
    for _ in range(2):
        device = lifc_json(*over(board.port, directory, tiny))["device"]
        assert (device["samples"], device["mismatches"]) == (5, 0)
        assert device["values"] > 0


def test_damaged_and_doubled_frames_change_nothing(board, directory, tiny):
    faults = []

    def tamper(to_board, number, frame):
        if number % (7 if to_board else 11) != 0:
            return frame
        faults.append(to_board)
        return (flipped(frame), frame[:4] + frame[6:], frame + frame)[len(faults) % 3]

    with cable(board, tamper) as port:
        device = lifc_json(*over(port, directory, tiny))["device"]
    assert (device["samples"], device["mismatches"]) == (5, 0)
    assert faults.count(True) >= 10 and faults.count(False) >= 5


def test_a_line_that_stays_bad_exits_3(board, directory, tiny):
    with cable(board, lambda _, number, frame: flipped(frame) if number > 20 else frame) as port:
        assert "damaged frame" in refusal(*over(port, directory, tiny), status=3)


def test_a_board_that_dies_in_mid_run_exits_3(board, directory, tiny):
    def tamper(_, number, frame):
        if number == 20:
            board.process.kill()
        return frame

    with cable(board, tamper) as port:
        message = refusal(*over(port, directory, tiny), "--device-timeout", 3, status=3)
    assert "timed out" in message and board.process.wait(10) == -signal.SIGKILL


def test_a_network_that_outgrows_the_board_is_refused(board, compiled_example, twenty_images):
    options = ("--input", twenty_images, "--device", f"serial:{board.port}")
    message = refusal("deploy", compiled_example("mlp", "spinnaker2"), *options)
    assert re.search(r"needs \d+ bytes .* has 122880", message), message


def test_what_is_no_port_is_refused_and_left_alone(directory, tiny, tmp_path):
    path = tmp_path / "notes"
    assert "No such file" in refusal(*over(path, directory, tiny), status=3)
    path.write_text("mine")
    assert "not a serial port" in refusal(*over(path, directory, tiny), status=3)
    assert path.read_text() == "mine"


def test_a_missing_qemu_says_how_to_get_it(directory, tiny, tmp_path):
    deploy = ("deploy", directory, "--input", tiny.input, "--device", "qemu")
    assert "apt-get install qemu-system-arm" in refusal(*deploy, status=3, env={"PATH": tmp_path})
    devices = lifc_json("devices", env={"PATH": tmp_path})["devices"]
    available = {device["name"]: device["available"] for device in devices}
    assert available["host"] and not available["qemu"]


def answering_qemu(watched):
    """Returns the id of lifc's QEMU once the firmware has sent many replies."""
    for pid in watched.members():
        with contextlib.suppress(OSError):
            is_qemu = Path(f"/proc/{pid}/comm").read_text().startswith("qemu")
            writes = re.search(r"syscw: (\d+)", Path(f"/proc/{pid}/io").read_text())
            if is_qemu and int(writes.group(1)) > 500:
                return pid
    return None


@pytest.fixture
def in_mid_run(require_device, directory, tmp_path):
    """A long `deploy` on QEMU, and QEMU's process id. Nothing may be left of it afterwards."""
    require_device("qemu")
    np.save(tmp_path / "many.npy", np.ones((200_000, 6), np.float32))
    options = ("--device", "qemu", "--device-timeout", 3, "-o", tmp_path / "out.npy")
    with Watched(
        tmp_path, "deploy", directory, "--input", tmp_path / "many.npy", *options
    ) as watched:
        wait_until(lambda: answering_qemu(watched) or watched.process.poll() is not None)
        yield watched, answering_qemu(watched)
        wait_until(lambda: not watched.members(), 10)
        assert not (tmp_path / "out.npy").exists()
        assert watched.leftovers() == []


@pytest.mark.parametrize(
    ("number", "cause"),
    [(signal.SIGKILL, "QEMU ended early: signal 9"), (signal.SIGSTOP, "QEMU timed out")],
    ids=["killed", "stalled"],
)
def test_a_failing_qemu_exits_3(number, cause, in_mid_run):
    watched, qemu = in_mid_run
    os.kill(qemu, number)
    status, message = watched.finish()
    assert status == 3 and cause in message, message


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "SIGKILL"])
def test_ending_lifc_ends_qemu(number, in_mid_run):
    watched, qemu = in_mid_run
    assert qemu is not None
    watched.process.send_signal(number)
    assert watched.finish() == (-number, "")
