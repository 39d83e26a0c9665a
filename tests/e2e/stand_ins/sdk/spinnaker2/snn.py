import numpy as np

from spinnaker2 import __version__
from spinnaker2.neuron_models import CUSTOM_MODELS

LIF = {"threshold", "alpha_decay", "i_offset", "v_init", "v_reset", "reset"}
PARAMETERS = {"lif_32bit": LIF, "lif_curr_exp_32bit": LIF | {"exc_decay", "inh_decay", "t_refract"}}


class Population:
    def __init__(self, size, neuron_model, params, name, record=(), record_on_dram=False):
        self.size, self.model, self.params, self.name = size, neuron_model, params, name
        self.record, self.record_on_dram = record, record_on_dram
        self.per_core = self.most_per_core = 256
        assert set(record) <= {"spikes", "v"}
        if neuron_model == "spike_list":
            assert set(params) <= set(range(size))
            assert all(type(t) is int and t >= 0 for train in params.values() for t in train)
            return
        assert all(np.shape(value) in ((), (size,)) for value in params.values())
        if neuron_model in CUSTOM_MODELS:
            application = CUSTOM_MODELS[neuron_model]
            self.per_core = self.most_per_core = application.max_atoms_per_core
            for key, value in params.items():
                assert value.dtype == application.default_params[key].dtype
        else:
            assert set(params) == PARAMETERS[neuron_model]
            assert params["reset"] in ("reset_by_subtraction", "reset_to_v_reset")
            assert not np.any(params.get("t_refract", 0))

    def set_max_atoms_per_core(self, count):
        assert 1 <= count <= self.most_per_core
        self.per_core = count

    def get_spikes(self):
        assert "spikes" in self.record
        return {i: np.flatnonzero(train).tolist() for i, train in enumerate(self.fired.T)}

    def get_voltages(self):
        assert "v" in self.record
        return dict(enumerate(self.voltages.T))


class Projection:
    def __init__(self, pre, post, connections):
        self.pre, self.post = pre, post
        assert post.model != "spike_list"
        rows = np.array(connections)
        assert rows.dtype.kind == "i"
        self.source, self.target, self.weight, self.delay = rows.T
        assert np.all((self.source >= 0) & (self.source < pre.size))
        assert np.all((self.target >= 0) & (self.target < post.size))
        assert np.all(np.abs(self.weight) < 2**20)
        assert np.all((self.delay >= 0) & (self.delay <= 7))
        assert len(np.unique(self.source * post.size + self.target)) == len(rows)


class Network:
    names = set()  # noqa: RUF012

    def __init__(self, name):
        assert __version__ != "0.8.0" or name not in self.names, "the network's name is taken"
        self.names.add(name)
        self.populations, self.projections = [], []

    def add(self, *parts):
        for part in parts:
            (self.populations if isinstance(part, Population) else self.projections).append(part)
