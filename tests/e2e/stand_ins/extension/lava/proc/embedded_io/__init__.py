"""A stand-in for Intel's Loihi extension, whose "chip" is Lava's fixed-point CPU models.

It enforces what public sources say of a chip:

- Lava uses three embedded cores, each with 900 spike counters (lava-nc/lava,
  magma/compiler/subcompilers/constants.py), and an adapter takes one core.
- Every convolution on a chip feeds neurons of its own (x, y, channel) shape (lava-dl's PilotNet).
- A probe reads 128 from the potential of a neuron that has fired
  (https://github.com/lava-nc/lava/issues/282).

STAND_IN_FAULT is "no models", so that Lava's own Loihi2HwCfg would fall back to the CPU, or
"products", for a chip whose Dense shifts each product as Loihi 1 does.
"""

import os

import numpy as np
from lava.magma.core import run_configs

EMBEDDED_CORES = 3
SPIKE_COUNTERS = 900
POTENTIAL_AFTER_A_SPIKE = 128
FAULT = os.environ.get("STAND_IN_FAULT")

# Lava takes these from the extension.
run_configs.CLoihiProcessModel = type("CLoihiProcessModel", (), {})
run_configs.AbstractNcProcessModel = type("AbstractNcProcessModel", (), {})
LavaHwCfg = run_configs.Loihi2HwCfg


def shift_each_product(model):
    model.a_out.send(model.a_buff)
    products = model.weights * model.s_in.recv()
    model.a_buff = np.floor(products * 2.0 ** model.proc_params.get("weight_exp", 0)).sum(axis=1)


def probed(model, probes):
    def reset_voltage(neurons, spike_vector):
        model.reset_voltage(neurons, spike_vector)
        shown = {"u": neurons.u, "v": np.where(spike_vector, POTENTIAL_AFTER_A_SPIKE, neurons.v)}
        for probe in probes:
            probe.record(shown[probe.variable.name])

    return reset_voltage


class StandInHwCfg(LavaHwCfg):
    def __init__(self, *, exception_proc_model_map, callback_fxs):
        self.probes = callback_fxs
        self.adapters = set()
        super().__init__(select_tag="fixed_pt", exception_proc_model_map=exception_proc_model_map)

    def select(self, process, proc_models):
        kind = type(process).__name__
        if kind.endswith("Adapter"):
            self.adapters.add(process)
            assert len(self.adapters) <= EMBEDDED_CORES, "no embedded core is left for an adapter"
            if kind == "NxToPyAdapter":
                assert process.inp.size <= SPIKE_COUNTERS, "too few spike counters"
            return proc_models[0]
        for port in (*process.in_ports, *process.out_ports):
            for peer in (*port.get_src_ports(), *port.get_dst_ports()):
                assert peer.process not in self.exception_proc_model_map, "an adapter is missing"
        model = super().select(process, proc_models)
        members = {"required_resources": []}
        if kind == "Conv":
            shapes = {port.shape for port in process.a_out.get_dst_ports()}
            assert shapes == {process.a_out.shape}, "a convolution's neurons lack its shape"
        if kind == "Dense" and FAULT == "products":
            members["run_spk"] = shift_each_product
        if probes := [probe for probe in self.probes if probe.variable.process is process]:
            assert kind in ("LIF", "LIFReset"), "only a neuron's state can be probed"
            members["reset_voltage"] = probed(model, probes)
        return type(model.__name__, (model,), members)


if FAULT != "no models":
    run_configs.Loihi2HwCfg = StandInHwCfg
