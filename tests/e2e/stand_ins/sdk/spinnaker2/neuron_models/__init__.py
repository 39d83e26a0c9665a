import types

import numpy as np

from spinnaker2.neuron_models.neuron_application import BaseNeuronApplication

REGIONS = (
    *("RoutingTable", "TimerConfig", "GlobalParams", "Synapse", "NeuronParams"),
    *("Spikes", "Voltages", "TimeDone", "Log", "Profiling"),
)
regions = types.SimpleNamespace(**{f"{name}Region": name for name in REGIONS})
CUSTOM_MODELS = {}


def register_custom_model(model_class):
    assert issubclass(model_class, BaseNeuronApplication)
    assert tuple(model_class.layout) == REGIONS and model_class.sw_spec
    kinds = {type(value) for value in model_class.default_params.values()}
    assert kinds <= {np.int32, np.uint32, np.float32}
    CUSTOM_MODELS[model_class.app_name] = model_class
