"""A stand-in for Intel's Loihi extension, whose "chip" is Lava's fixed-point CPU models.

With STAND_IN_FAULT set it brings no chip models, so that Lava's own Loihi2HwCfg would fall back.
"""

import os

from lava.magma.core import run_configs

# Lava takes these from the extension.
run_configs.CLoihiProcessModel = type("CLoihiProcessModel", (), {})
run_configs.AbstractNcProcessModel = type("AbstractNcProcessModel", (), {})
LavaHwCfg = run_configs.Loihi2HwCfg


class StandInHwCfg(LavaHwCfg):
    def __init__(self, *, exception_proc_model_map, callback_fxs):
        for probe in callback_fxs:
            probe.attach()
        super().__init__(select_tag="fixed_pt", exception_proc_model_map=exception_proc_model_map)

    def select(self, process, proc_models):
        if type(process).__name__.endswith("Adapter"):
            return proc_models[0]
        for port in (*process.in_ports, *process.out_ports):
            for peer in (*port.get_src_ports(), *port.get_dst_ports()):
                assert peer.process not in self.exception_proc_model_map, "an adapter is missing"
        model = super().select(process, proc_models)
        return type(model.__name__, (model,), {"required_resources": []})


if not os.environ.get("STAND_IN_FAULT"):
    run_configs.Loihi2HwCfg = StandInHwCfg
