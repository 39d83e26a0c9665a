import os
import signal
import subprocess

from spinnaker2 import machine


class SpiNNaker2Chip:
    def __init__(self, *, machine_name):
        assert isinstance(machine_name, str) and machine_name
        machine.log(f"chip {machine_name}")

    def run(self, net, time_steps, *, sys_tick_in_s=1e-3):
        assert not hasattr(self, "used"), "a board object serves one run"
        self.used = True
        fault = os.environ.get("STAND_IN_FAULT")
        if fault == "raise":
            raise RuntimeError("the board\nis locked")
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "stall":
            subprocess.run(["sleep", "600"])
        machine.run(net, time_steps, sys_tick_in_s)


class SpiNNcloud48NodeBoard(SpiNNaker2Chip):
    def __init__(self, *, machine_name, board_id):
        assert isinstance(machine_name, str) and machine_name and type(board_id) is int
        machine.log(f"board {machine_name} {board_id}")
