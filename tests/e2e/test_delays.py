"""Live modules that learn a delay for each synapse, as a causal convolution along time."""

import numpy as np
import pytest
import snntorch as snn
import torch
from graphs import summed_error
from torch.nn.functional import conv1d, pad

import lifc


class Delayed(torch.nn.Module):
    """Builds its kernel from a weight and a position for each synapse, as DCLS does."""

    def __init__(self, inputs, outputs, taps, style):
        super().__init__()
        self.weight = torch.nn.Parameter((torch.randn(outputs, inputs) + 0.3) * 1.2 / inputs**0.5)
        self.position = torch.nn.Parameter(torch.randint(taps, (outputs, inputs)).float())
        self.bias = torch.nn.Parameter(0.02 * torch.randn(outputs))
        self.taps, self.style = taps, style

    def forward(self, x):
        kernel = self.weight[..., None] * (self.position[..., None] == torch.arange(self.taps))
        if self.style == "chomp":
            return conv1d(x, kernel, self.bias, padding=self.taps - 1)[..., : x.shape[-1]]
        if self.style == "centred":
            return conv1d(x, kernel, self.bias, padding=self.taps // 2)
        return conv1d(pad(x, (self.taps - 1, 0)), kernel, self.bias)


class Network(torch.nn.Module):
    def __init__(self, sizes, taps=25, style="pad"):
        super().__init__()
        torch.manual_seed(0)
        pairs = list(zip(sizes, sizes[1:], strict=False))
        self.synapses = torch.nn.ModuleList(Delayed(a, b, taps, style) for a, b in pairs)
        self.neurons = torch.nn.ModuleList(snn.Leaky(0.8, reset_mechanism="zero") for _ in pairs)

    def forward(self, x):
        for synapses, neurons in zip(self.synapses, self.neurons, strict=True):
            potential, spikes = neurons.reset_mem(), []
            for current in synapses(x.transpose(1, 2)).unbind(2):
                spike, potential = neurons(current, potential)
                spikes.append(spike)
            x = torch.stack(spikes, 1)
        return x


X = np.float32(
    np.random.RandomState(0).rand(96, 60, 32) < np.random.RandomState(1).rand(96, 1, 32) / 4
)


def own_output(module):
    with torch.no_grad():
        return module(torch.tensor(X[64:])).numpy()


@pytest.mark.parametrize("style", ["pad", "chomp"])
def test_delays_are_read_as_the_module_computes_them(style):
    module = Network((32, 48, 10), style=style)
    expected = own_output(module)
    assert 0.02 < expected.mean() < 0.5
    assert (lifc.simulate(module, X[64:], decode="none") == expected).all()


@pytest.mark.parametrize(("target", "device"), [("spinnaker2", "host"), ("loihi2", "lava")])
def test_each_delayed_synapse_is_stored_once_and_runs_on_a_device(target, device, require_device):
    require_device(device)
    module = Network((32, 48, 10))
    program = lifc.compile(module, target, calibrate=X[:64], weight_bits=8)
    assert summed_error(own_output(module), program.run(X[64:], decode="none")) < 0.08
    assert program.info.weights <= 1.1 * (32 * 48 + 48 * 10)
    assert program.verify(X[64:], device=device, device_samples=2).device.mismatches == 0


def test_a_convolution_that_reads_the_future_is_refused():
    with pytest.raises(lifc.Error, match="synapses.0.* is not causal"):
        lifc.simulate(Network((32, 8), 5, "centred"), X[:8])
