import os
import signal
import subprocess

import spinnaker2
from spinnaker2 import machine


class SpiNNaker2Chip:
    cores = 148
    used = False

    def __init__(self, *, machine_name):
        assert isinstance(machine_name, str) and machine_name
        machine.log(f"chip {machine_name}")

    def run(self, net, time_steps, *, sys_tick_in_s=1e-3, mapping_only=False, reset_board=True):
        machine.place(net, self.cores)
        if mapping_only:
            return
        assert spinnaker2.__version__ != "0.8.0" or not self.used, "a board object serves one run"
        assert reset_board or machine.BOARD["was reset"], "the board is in an unknown state"
        self.used = machine.BOARD["was reset"] = True
        if reset_board:
            machine.log("reset", "STAND_IN_RESETS")
        fault = os.environ.get("STAND_IN_FAULT")
        if fault == "raise":
            raise RuntimeError("the board\nis locked")
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "stall":
            subprocess.run(["sleep", "600"])
        if machine.run(net, time_steps) * (1e6 if fault == "slow" else 1) > sys_tick_in_s:
            print("WARNING: cores missed their deadline. The results may be corrupt.")


class SpiNNcloud48NodeBoard(SpiNNaker2Chip):
    cores = 48 * 148

    def __init__(self, *, machine_name, board_id):
        assert isinstance(machine_name, str) and machine_name and type(board_id) is int
        machine.log(f"board {machine_name} {board_id}")
