import sys

from spinnaker2 import machine

assert "spinnaker2.hardware" in sys.modules, "version 0.8.0 must import `hardware` first"


class Brian2Backend:
    """Computes as the chip does, which the real simulator does not."""

    def run(self, net, time_steps, *, sys_tick_in_s=1e-3):
        assert not any(population.model in machine.CUSTOM_MODELS for population in net.populations)
        machine.log("simulator")
        machine.run(net, time_steps)
