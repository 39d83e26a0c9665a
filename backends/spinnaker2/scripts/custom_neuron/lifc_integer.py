"""The host's side of lifc's integer neuron as a custom model of py-spinnaker2."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The integer fields of neuron_params_t in neuron_model_impl.h, in its order.
FIELDS = (
    *("start_tick", "sum_shift"),
    *("bias0", "bias0_step", "bias1", "bias1_step", "bias2", "bias2_step"),
    *("drive_min", "drive_max", "current_min", "current_max", "voltage_min", "voltage_max"),
    *("has_current", "message", "reset_rule", "fires_at_threshold"),
    *("current_keep", "voltage_keep", "voltage_bias"),
    *("firing_threshold", "reset_value", "initial_voltage"),
)
RECORD_ZERO = 0xC000_0000
RECORD_LIMIT = (1 << 30) - (1 << 24)


def register(app_folder: Path) -> None:
    """Makes the model "lifc_integer" known to the SDK. `app_folder` holds its chip-side project."""
    from spinnaker2.neuron_models import regions, register_custom_model
    from spinnaker2.neuron_models.neuron_application import BaseNeuronApplication
    from spinnaker2.synapses import SynapseWordSize, SynapseWordSpec

    class LifcIntegerApplication(BaseNeuronApplication):  # type: ignore[misc]
        app_name = "lifc_integer"
        dir_name = "lifc_integer"
        error_log_address = 0xE000
        first_address = 0xE900
        reset = "reset_to_v_reset"  # Unused: the rule is a parameter of each neuron.
        max_atoms_per_core = 128
        sw_spec = SynapseWordSpec(
            word_size=SynapseWordSize.SIZE_32, weight=20, delay=3, synapse_type=1, target=8
        )
        default_params = {
            "threshold": np.float32(1),
            "v_init": np.float32(0),
            **dict.fromkeys(FIELDS, np.int32(0)),
        }
        # That of the SDK's regions.h.
        layout = [
            regions.RoutingTableRegion,
            regions.TimerConfigRegion,
            regions.GlobalParamsRegion,
            regions.SynapseRegion,
            regions.NeuronParamsRegion,
            regions.SpikesRegion,
            regions.VoltagesRegion,
            regions.TimeDoneRegion,
            regions.LogRegion,
            regions.ProfilingRegion,
        ]

        def get_app_path(self) -> Path:
            return app_folder

    register_custom_model(model_class=LifcIntegerApplication)


def potentials(recorded: NDArray[Any]) -> NDArray[np.int64]:
    """Returns the integer potentials that the neuron has recorded as bit patterns."""
    values = recorded.astype(np.float32).view(np.uint32).astype(np.int64) - RECORD_ZERO
    if np.any(np.abs(values) >= RECORD_LIMIT):
        raise OverflowError(f"a recorded potential is beyond ±{RECORD_LIMIT}")
    return values
