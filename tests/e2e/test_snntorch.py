"""Live snnTorch modules, written as users write them, against the modules' own outputs."""

import copy
import types
import warnings

import nir
import numpy as np
import pytest
import snntorch as snn
import torch
import torch.nn.functional as F
from modules import assert_matches, network, trained
from snntorch import spikegen, surrogate, utils
from torch import nn

import lifc
from lifc.snntorch import to_nir

T = 10
batch_size = 16


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def data(*shape):
    return 2 * torch.rand(batch_size, *shape)


def leaky(beta=0.9, **options):
    return snn.Leaky(beta, init_hidden=True, **options)


def stepped(net, x, index=0, sequence=False):
    """Sums one of a Sequential's results over time."""
    for part in net.modules():
        if hasattr(part, "reset_mem"):
            part.reset_mem()
    results = [net(x[:, t] if sequence else x) for t in range(T)]
    return sum(r[index] if isinstance(r, tuple) else r for r in results)


def settings(graph):
    return graph.metadata["lifc"]


class Readout(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.bn1 = nn.Conv2d(1, 4, 3, padding=1), nn.BatchNorm2d(4)
        self.lif1 = snn.Leaky(beta=0.9, spike_grad=surrogate.fast_sigmoid())
        self.fc1, self.bn2 = nn.Linear(64, 24), nn.BatchNorm1d(24)
        self.lif2 = snn.Leaky(beta=0.8, reset_mechanism="zero")
        self.fc2, self.out = nn.Linear(24, 5), snn.Leaky(beta=0.9, reset_mechanism="none")

    def forward(self, x):
        mem1, mem2, mem3 = self.lif1.init_leaky(), self.lif2.init_leaky(), self.out.init_leaky()
        spk_rec, mem_rec = [], []
        for _ in range(T):
            spk1, mem1 = self.lif1(self.bn1(self.conv(x)), mem1)
            pooled = F.avg_pool2d(spk1, 2).view(x.size(0), -1)
            spk2, mem2 = self.lif2(self.bn2(self.fc1(pooled)), mem2)
            spk3, mem3 = self.out(self.fc2(spk2), mem3)
            spk_rec.append(spk3)
            mem_rec.append(mem3)
        return torch.stack(spk_rec), torch.stack(mem_rec)


@pytest.mark.filterwarnings("ignore:the convolution 'conv' reads graded input")
@pytest.mark.parametrize("target, device", [("loihi2", "lava"), ("spinnaker2", "qemu")])
def test_three_lines_from_a_module_to_a_verified_program(target, device, require_device):
    require_device(device)
    net, x = trained(Readout()), 2 * torch.rand(128, 1, 8, 8)
    expected = net(x)[1].sum(0).detach()

    program = lifc.compile(net, target=target, calibrate=x)
    result = program.verify(x, expected.argmax(1), device=device, device_samples=2)

    assert result["device"]["mismatches"] == 0
    assert result["float_accuracy"] == 1
    assert result["fixed_accuracy"] > 0.9
    assert np.corrcoef(program.run(x).ravel(), expected.ravel())[0, 1] > 0.99
    assert_matches(net, x[:16], expected[:16])


def test_the_graph_has_the_modules_names_and_all_settings(tmp_path):
    graph = to_nir(trained(Readout()), data(1, 8, 8))
    assert settings(graph) == {
        "dt": 1e-4,
        "reset": "subtract-delayed",
        "fire": "gt",
        "u0": 0,
        "decode": "potential",
        "steps": T,
    }
    nir.write(tmp_path / "model.nir", graph)
    nodes = nir.read(tmp_path / "model.nir").nodes
    assert {name: type(node).__name__ for name, node in nodes.items()} == {
        "input": "Input",
        "conv": "Conv2d",
        "lif1": "LIF",
        "avg_pool2d": "AvgPool2d",
        "avg_pool2d.flatten": "Flatten",
        "fc1": "Affine",
        "lif2": "LIF",
        "fc2": "Affine",
        "out": "LI",
        "output": "Output",
    }


def spread(low, high, *shape):
    return torch.linspace(low, high, int(np.prod(shape))).reshape(shape)


class AtThreshold(torch.autograd.Function):
    @staticmethod
    def forward(_, x):
        return (x >= 0).float()


HIDDEN = {"init_hidden": True}
NOW = {"reset_delay": False}
ZERO = {"reset_mechanism": "zero"}
NONE = {"reset_mechanism": "none"}
NEURONS = {
    "subtract": leaky,
    "subtract now": lambda: leaky(**NOW),
    "zero": lambda: leaky(**ZERO),
    "zero now": lambda: leaky(**ZERO, **NOW),
    "none": lambda: leaky(0.5, **NONE),
    "beta 0": lambda: leaky(0.0),
    "beta 1": lambda: leaky(1),
    "clamped": lambda: leaky(spread(-0.3, 1.3, 12), learn_beta=True),
    "thresholds": lambda: leaky(threshold=spread(-0.2, 2, 12), learn_threshold=True),
    "graded": lambda: leaky(graded_spikes_factor=spread(0.5, 2, 12)),
    "graded now": lambda: leaky(graded_spikes_factor=0.5, **NOW),
    "synaptic": lambda: snn.Synaptic(spread(-0.1, 1.1, 12), 0.8, 3, learn_alpha=True, **HIDDEN),
    "synaptic now": lambda: snn.Synaptic(0.5, 0.8, **HIDDEN, **NOW),
    "synaptic zero": lambda: snn.Synaptic(0.5, 0.8, **HIDDEN, **NOW, **ZERO),
    "rleaky": lambda: snn.RLeaky(0.8, linear_features=12, **HIDDEN),
    "rleaky zero": lambda: snn.RLeaky(0.8, linear_features=12, **HIDDEN, **NOW, **ZERO),
    "one to one": lambda: snn.RLeaky(0.8, spread(-1, 1, 12), all_to_all=False, **HIDDEN),
    "one to one by 1": lambda: snn.RLeaky(0.8, all_to_all=False, **HIDDEN),
    "rsynaptic": lambda: snn.RSynaptic(0.5, 0.8, linear_features=12, **HIDDEN),
    "lapicque": lambda: snn.Lapicque(beta=0.7, threshold=0.5, **HIDDEN),
    "lapicque rc": lambda: snn.Lapicque(R=2.0, C=3e-3, time_step=1e-3, **HIDDEN),
    "synaptic zero delayed": lambda: snn.Synaptic(0.5, 0.8, **HIDDEN, **ZERO),
    "rleaky zero delayed": lambda: snn.RLeaky(0.8, linear_features=12, **HIDDEN, **ZERO),
    "rsynaptic zero": lambda: snn.RSynaptic(0.5, 0.8, linear_features=12, **HIDDEN, **ZERO),
    "lapicque zero": lambda: snn.Lapicque(beta=0.7, threshold=0.5, **HIDDEN, **ZERO),
    "alpha": lambda: snn.Alpha(0.9, 0.8, **HIDDEN),
    "alpha subtract": lambda: snn.Alpha(0.9, 0.8, reset_mechanism="subtract", **HIDDEN),
    "alpha none": lambda: snn.Alpha(spread(0.85, 0.95, 12), 0.8, 2, **HIDDEN, **NONE),
    "subclass": lambda: type("Mine", (snn.Leaky,), {})(0.9, **HIDDEN),
}


def around(neuron):
    return trained(nn.Sequential(nn.Linear(6, 12), neuron, nn.Linear(12, 8), leaky(output=True)))


@pytest.mark.parametrize("name", NEURONS)
def test_neurons(name):
    net, x = around(NEURONS[name]()), data(T, 6) - 0.5
    assert_matches(net, x, stepped(net, x, sequence=True))


@pytest.mark.parametrize("beta", [None, 0.8])
def test_parallel_neurons(beta):
    net = nn.Sequential(snn.LeakyParallel(6, 12, beta, threshold=0.3), nn.Linear(12, 3))
    x = data(T, 6)
    assert_matches(net, x, net(x.transpose(0, 1)).sum(0))


def test_a_state_that_is_changed_between_steps():
    net, x, mem, expected = single_step(with_changed_state), 3 * data(6), None, 0
    for _ in range(T):
        spikes, mem = net(x, mem)
        expected += spikes
    net.lif1.reset_mem()
    assert_matches(net, x, expected, steps=T)


def test_a_spike_function_that_fires_at_the_threshold():
    net, x = nn.Sequential(leaky(1, spike_grad=AtThreshold.apply)), (4 * data(6)).round() / 8
    assert_matches(net, x, stepped(net, x), steps=T)


def test_a_reset_that_is_set_later_is_read_as_it_runs():
    net, x = around(leaky()), data(6)
    net[1].reset_mechanism = "zero"
    assert_matches(net, x, stepped(net, x), steps=T)


IMAGE = (2, 6, 6)
LAYERS = {
    "norm after": lambda: [nn.Conv2d(2, 3, 3, bias=False), nn.BatchNorm2d(3, affine=False)],
    "norm before padding": lambda: [nn.BatchNorm2d(2), nn.Conv2d(2, 4, 3, padding=1, groups=2)],
    "norm before pooling": lambda: [nn.BatchNorm2d(2), nn.AvgPool2d(3, 2, 1)],
    "norm alone": lambda: [nn.BatchNorm2d(2)],
    "norm before linear": lambda: [nn.Flatten(), nn.BatchNorm1d(72), nn.Linear(72, 9)],
    "geometry": lambda: [nn.Conv2d(2, 3, (2, 3), (2, 1), (1, 0), (1, 2))],
    "same": lambda: [nn.Conv2d(2, 3, 3, padding="same"), nn.Dropout2d(), nn.Identity()],
    "reflect": lambda: [nn.Conv2d(2, 3, 3, padding=1, padding_mode="reflect")],
    "circular": lambda: [nn.Conv2d(2, 3, 3, padding=1, padding_mode="circular")],
    "constant pad": lambda: [nn.ConstantPad2d((1, 0, 2, 0), 0.5), nn.Conv2d(2, 3, 3)],
    "transposed": lambda: [nn.ConvTranspose2d(2, 1, 2, 2)],
    "upsample": lambda: [nn.Upsample(scale_factor=2), nn.Conv2d(2, 1, 3)],
    "pool after": lambda: [nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.AvgPool2d(2)],
    "pool divisors": lambda: [nn.AvgPool2d(3, 1, 1, count_include_pad=False)],
    "pool ceiling": lambda: [nn.AvgPool2d(4, ceil_mode=True)],
    "adaptive": lambda: [nn.AdaptiveAvgPool2d((2, 3))],
    "adaptive uneven": lambda: [nn.AdaptiveAvgPool2d(4)],
    "global": lambda: [nn.Conv2d(2, 5, 3), nn.AdaptiveAvgPool2d(1)],
    "one axis": lambda: [nn.Flatten(2), nn.Conv1d(2, 3, 4, 2), nn.BatchNorm1d(3), nn.AvgPool1d(2)],
    "relu": lambda: [nn.Conv2d(2, 3, 3), nn.ReLU(inplace=True)],
    "max": lambda: [nn.Conv2d(2, 3, 3), nn.MaxPool2d(2)],
    "max overlapping": lambda: [nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3), nn.MaxPool2d(3, 2, 1)],
    "max of input": lambda: [nn.MaxPool2d((2, 3), ceil_mode=True), nn.Conv2d(2, 3, 1)],
    "max of spikes": lambda: [nn.Conv2d(2, 3, 3), leaky(), nn.MaxPool2d(3, 1, 1)],
    "max on one axis": lambda: [nn.Flatten(2), nn.Conv1d(2, 3, 4), nn.MaxPool1d(3, 2, 1)],
    "max adaptive": lambda: [nn.Conv2d(2, 3, 3), nn.AdaptiveMaxPool2d(1)],
    "last axis": lambda: [nn.Linear(6, 3)],
    "weight norm": lambda: [nn.utils.parametrizations.weight_norm(nn.Conv2d(2, 3, 3))],
}


@pytest.mark.parametrize("name", LAYERS)
def test_linear_layers(name):
    front, x = trained(nn.Sequential(*LAYERS[name]())), data(*IMAGE)
    back = trained(nn.Sequential(nn.Flatten(), nn.Linear(front(x)[0].numel(), 3)))
    net = nn.Sequential(front, leaky(), back)
    assert_matches(net, x, stepped(net, x), steps=T)


def test_recurrent_convolution_with_a_decay_per_channel():
    neuron = snn.RLeaky(spread(0.3, 0.9, 3, 1, 1), conv2d_channels=3, kernel_size=3, **HIDDEN)
    net, x = trained(nn.Sequential(nn.Conv2d(2, 3, 3), neuron)), data(*IMAGE)
    assert_matches(net, x, stepped(net, x), steps=T)


def looped(inputs=lambda net, x: [x] * T, result=lambda net, spk, mem: (spk, mem), **options):
    def forward(self, x):
        mem1, mem2 = self.lif1.reset_mem(), self.lif2.init_leaky()
        spk_rec, mem_rec = [], []
        for frame in inputs(self, x):
            spk1, mem1 = self.lif1(self.fc1(frame), mem1)
            spk2, mem2 = self.lif2(self.fc2(spk1), mem2)
            spk_rec.append(spk2)
            mem_rec.append(mem2)
        return result(self, torch.stack(spk_rec), torch.stack(mem_rec))

    layers = {"fc1": nn.Linear(6, 12), "fc2": nn.Linear(12, 4), "head": nn.Linear(4, 3)}
    return network(forward, **layers, lif1=snn.Leaky(0.9), lif2=snn.Leaky(0.8, **options))


# How the module takes its input, the data's shape, and the module's input for that data.
INPUTS = {
    "time first": (lambda _, x: [x[t] for t in range(T)], (T, 6), lambda x: x.transpose(0, 1)),
    "any length": (lambda _, x: x, (T, 6), lambda x: x.transpose(0, 1)),
    "batch first": (lambda _, x: [x[:, t] for t in range(x.size(1))], (T, 6), lambda x: x),
    "square": (lambda _, x: x.unbind(1), (6, 6), lambda x: x),
    "frames": (lambda _, x: x.flatten(2).permute(1, 0, 2), (T, 2, 3), lambda x: x),
    "repeated outside": (lambda _, x: [x[t] for t in range(T)], (6,), lambda x: [x] * T),
    "repeated inside": (lambda _, x: (x / 2 + 0.1).repeat(T, 1, 1), (6,), lambda x: x),
    "flattened outside": (lambda _, x: [x] * T, (2, 3), lambda x: x.flatten(1)),
    "fixed batch": (lambda _, x: [x.view(batch_size, -1)] * T, (2, 3), lambda x: x),
    "first step apart": (lambda _, x: [x + (t == 0) for t in range(T)], (6,), lambda x: x),
    "sliced": (lambda _, x: [x[:, 1::2].float()] * T, (12,), lambda x: x),
}


@pytest.mark.parametrize("name", INPUTS)
def test_ways_to_take_input(name):
    inputs, shape, own = INPUTS[name]
    net, x = looped(inputs), data(*shape)
    assert_matches(net, x, net(own(x))[0].sum(0))


# What the module returns, its last neuron's options, the decoder, and the output that it means.
RESULTS = {
    "sum": (lambda _, s, m: s.sum(0), {}, "count", lambda r: r),
    "mean": (lambda _, s, m: s.mean(dim=0), {}, "rate", lambda r: r),
    "divided": (lambda _, s, m: sum(s) / T, {}, "rate", lambda r: r),
    "batch first": (lambda _, s, m: s.permute(1, 2, 0), {}, "count", lambda r: r.sum(2)),
    "lists": (lambda _, s, m: (list(m), list(s)), {}, "count", lambda r: sum(r[1])),
    "dict": (lambda _, s, m: {"loss": s.mean(), "s": s}, {}, "count", lambda r: r["s"].sum(0)),
    "with classes": (lambda _, s, m: (s.sum(0).argmax(1), s), {}, "count", lambda r: r[1].sum(0)),
    "resetting mem": (lambda _, s, m: m, {}, "potential", lambda r: r.sum(0)),
    "mean mem": (lambda _, s, m: m.mean(0), NONE, "potential", lambda r: r),
    "last mem": (lambda _, s, m: m[-1], NONE, "potential", lambda r: r),
    "huge": (lambda _, s, m: (s, m), {"threshold": 1e9}, "potential", lambda r: r[1].sum(0)),
    "large": (lambda _, s, m: (s, m), {"threshold": 100}, "potential", lambda r: r[1].sum(0)),
    "head": (lambda n, s, m: (s, n.head(s)), {}, "potential", lambda r: r[1].sum(0)),
    "head on rates": (lambda n, s, m: n.head(s.mean(0)), {}, "potential", lambda r: r),
    "head on mem": (lambda n, s, m: n.head(m[-1]), NONE, "potential", lambda r: r),
    "votes": (lambda _, s, m: s.sum(0).view(-1, 2, 2).sum(2), {}, "potential", lambda r: r),
}


@pytest.mark.filterwarnings("ignore:'lif2' stays far below")
@pytest.mark.parametrize("name", RESULTS)
def test_what_a_result_means(name):
    result, options, decoder, meant = RESULTS[name]
    net, x = looped(result=result, **options), data(6)
    assert settings(to_nir(net))["decode"] == decoder
    assert_matches(net, x, meant(net(x)))


@pytest.mark.filterwarnings("ignore::lifc.LifcWarning")
@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
@pytest.mark.parametrize("name", ["last mem", "large", "head on rates", "resetting mem"])
def test_readouts_compile(name, target):
    result, options, _, meant = RESULTS[name]
    net, x = looped(result=result, **options), data(6)
    outputs, expected = (
        lifc.compile(net, target, calibrate=x).run(x),
        meant(net(x)).detach().numpy(),
    )
    assert np.abs(outputs - expected).mean() < 0.05 * np.abs(expected).mean()


def test_spikes_that_differ_only_by_rounding_are_no_misreading():
    front, x = trained(nn.Sequential(nn.Linear(6, 200), nn.BatchNorm1d(200))), data(6)[:5]
    net = nn.Sequential(front, leaky(0.0, threshold=front(x)[0].detach(), **NONE))
    outputs, expected = lifc.simulate(net, x, steps=T), stepped(net, x).detach().numpy()
    assert (outputs[0] != expected[0]).any()
    np.testing.assert_array_equal(outputs[1:], expected[1:])


def test_a_wrapped_module_in_inference_mode():
    net, x = trained(Readout()), data(1, 8, 8)
    net.forward = types.MethodType(torch.inference_mode()(Readout.forward), net)
    assert_matches(nn.DataParallel(net), x, net(x)[1].sum(0))


def test_a_value_that_leaves_pytorch_is_warned_of():
    with pytest.warns(lifc.LifcWarning, match="reads a value that depends on the input"):
        to_nir(looped(lambda _, x: [x / 255 if x.max() > 9 else x] * T))


def test_channels_that_are_joined_stay_a_convolution():
    def forward(self, x):
        first = self.lif1(self.conv1(x))
        return self.lif2(self.conv2(torch.cat([first, x], 1)) + first)

    layers = {"conv1": nn.Conv2d(2, 3, 3, padding=1), "conv2": nn.Conv2d(5, 3, 1)}
    net, x = network(forward, **layers, lif1=leaky(), lif2=leaky()), data(*IMAGE)
    kinds = {type(node) for node in to_nir(net, x).nodes.values()}
    assert kinds == {nir.Input, nir.Conv2d, nir.LIF, nir.Flatten, nir.Output}
    assert_matches(net, x, stepped(net, x), steps=T)


@pytest.mark.parametrize("index", [0, 1, 2])
def test_each_variable_of_a_synaptic_readout(index):
    neuron = snn.Synaptic(0.5, 0.8, output=True, **HIDDEN, **NONE)
    net, x = trained(nn.Sequential(nn.Linear(6, 8), leaky(), nn.Linear(8, 3), neuron)), data(6)
    assert_matches(net, x, stepped(net, x, index), steps=T, output_index=index)


def test_the_output_can_be_chosen():
    net, x = looped(), data(6)
    assert_matches(net, x, net(x)[1].sum(0), output_index=1)


def test_skips_branches_feedback_and_a_shared_neuron():
    def forward(self, x, num_steps=3):
        mem1, mem2 = self.start.expand(len(x), 8), self.lif.init_leaky()
        mem3 = self.last.init_leaky()
        spk2, total = x.new_zeros(len(x), 8), 0
        record = torch.zeros(num_steps, len(x), 8)
        for step in range(num_steps):
            spk1, mem1 = self.lif(self.fc1(torch.cat([x, spk2], 1)) - 0.3 * self.back(spk2), mem1)
            current = spk1 @ self.weight
            current += spk1 + spk1
            spk2, mem2 = self.lif(current, mem2)
            spk3, mem3 = self.last(torch.cat([spk1[:, :2], self.fc3(spk2)], dim=1), mem3)
            record[step] = spk1
            total += spk3
        return record, total

    layers = {"fc1": nn.Linear(14, 8), "back": nn.Linear(8, 8), "fc3": nn.Linear(8, 3)}
    values = {"weight": nn.Parameter(torch.randn(8, 8) / 2), "start": torch.rand(8)}
    net, x = network(forward, **layers, **values, lif=snn.Leaky(0.9), last=snn.Leaky(0.5)), data(6)
    assert_matches(net, x, net(x, T)[1], steps=T)


def test_layers_that_take_all_steps_at_once():
    def forward(self, x):
        def run(lif, currents):
            utils.reset(self)
            return torch.stack([lif(current) for current in currents])

        steps, batch = x.shape[:2]
        images = self.bn(self.conv(x.flatten(0, 1)))
        spikes = run(self.lif1, images.view(steps, batch, *images.shape[1:]))
        return run(self.lif2, self.fc(spikes.mean((3, 4))))

    layers = {"conv": nn.Conv2d(2, 5, 3), "bn": nn.BatchNorm2d(5), "fc": nn.Linear(5, 4)}
    net, x = network(forward, **layers, lif1=leaky(), lif2=leaky()), data(T, *IMAGE)
    assert_matches(net, x, net(x.transpose(0, 1)).sum(0))


def required_state(self, x, mem1, syn2, mem2):
    spk1, mem1 = self.lif1(self.fc1(x), mem1)
    spk2, syn2, mem2 = self.lif2(self.fc2(spk1), syn2, mem2)
    return mem2, syn2, spk2, mem1


def optional_state(self, x, state=None):
    mem2, syn2, spk2, mem1 = required_state(self, x, *(state or [torch.zeros(0)] * 3))
    return spk2, (mem1, syn2, mem2)


def kept_state(self, x):
    spikes, self.state = optional_state(self, x, self.state)
    return spikes


def single_step(forward):
    neurons = {"lif1": snn.Leaky(0.9), "lif2": snn.Synaptic(0.5, 0.8)}
    return network(forward, fc1=nn.Linear(6, 12), fc2=nn.Linear(12, 4), **neurons)


@pytest.mark.parametrize("forward", [required_state, optional_state, kept_state])
def test_modules_that_take_one_step(forward):
    net, x = single_step(forward), data(6)
    net.state, expected = None, 0
    for _ in range(T):
        expected += kept_state(net, x)
    assert_matches(net, x, expected, steps=T)


def test_a_module_that_makes_its_own_state():
    net, x = single_step(lambda self, x, state: optional_state(self, x, tuple(state))), data(6)
    type(net).init_state = lambda _, batch: [torch.zeros(batch, size) for size in (12, 4, 4)]
    net.state = None
    assert_matches(net, x, sum(kept_state(net, x) for _ in range(T)), steps=T)

    type(net).reset = lambda self: self.fc1.reset_parameters()
    with pytest.raises(lifc.Error, match=r"reset\(\) of Net changes its weights"):
        to_nir(net)


def test_state_that_is_cleared_in_every_step():
    net, x = single_step(lambda self, x: optional_state(self, x)[0]), data(6)
    with pytest.warns(lifc.LifcWarning, match="remembers nothing"):
        assert_matches(net, x, T * net(x), steps=T)


def test_other_steps_than_the_modules_own():
    with pytest.warns(lifc.LifcWarning, match="takes 10 steps, and lifc will take 4"):
        assert settings(to_nir(looped(), steps=4))["steps"] == 4
    assert "steps" not in settings(to_nir(around(leaky())))


def test_the_input_shape_without_data():
    net = trained(Readout())
    with pytest.raises(lifc.Error, match="input_shape="):
        to_nir(net)
    for graph in to_nir(net, input_shape=(1, 8, 8)), to_nir(net, data(8, 8)), to_nir(net, data(64)):
        assert graph.nodes["input"].input_type["input"].tolist() == [1, 8, 8]


def test_the_module_is_left_as_it_was():
    def forward(self, x):
        utils.reset(self.layers)
        return torch.stack([self.layers(x) for _ in range(T)])

    layers = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.Dropout(), leaky())
    net, x = network(forward, layers=layers), data(6)
    net.train()(x).sum().backward()
    state, mem = copy.deepcopy(net.state_dict()), layers[3].mem
    instances, random = list(snn.SpikingNeuron.instances), torch.get_rng_state()
    with torch.inference_mode(), warnings.catch_warnings():
        warnings.simplefilter("error")
        outputs = lifc.simulate(net, x)
    assert all(part.training and not part._forward_hooks for part in net.modules())
    assert all(torch.equal(value, state[name]) for name, value in net.state_dict().items())
    assert layers[3].mem is mem and mem.grad_fn and mem.any()
    assert snn.SpikingNeuron.instances == instances and torch.equal(random, torch.get_rng_state())
    np.testing.assert_array_equal(outputs, net.eval()(x).sum(0).detach())


def before_neuron(*layers):
    return trained(nn.Sequential(nn.Linear(6, 6), *layers, leaky()))


def taking(function):
    return looped(lambda net, x: [function(x, t) for t in range(T)])


def with_norm_per_step():
    norms = trained(snn.BatchNormTT1d(6, T))
    net = looped(lambda net, x: [norm(x) for norm in net.norms])
    net.norms = norms
    return net


def with_changed_state(self, x, mem=None):
    return self.lif1(self.fc1(x), None if mem is None else mem / 2)


def with_state_never_passed_on(self, x):
    return sum(self.lif1(self.fc1(x), self.lif1.init_leaky())[0] for _ in range(T))


def with_nan():
    net = around(leaky())
    net[2].weight.data[0, 0] = torch.nan
    return net


REFUSED = {
    "tanh in Tanh '1'": lambda: before_neuron(nn.Tanh()),
    "LayerNorm '1'.*BatchNorm1d": lambda: before_neuron(nn.LayerNorm(6)),
    "BatchNorm1d '1'.*track_running_stats": lambda: before_neuron(
        nn.BatchNorm1d(6, track_running_stats=False)
    ),
    "'norms.9'.*BatchNormTT": with_norm_per_step,
    "Leaky '1'.*inhibition": lambda: around(leaky(inhibition=True)),
    "Leaky '1'.*state_quant": lambda: around(leaky(state_quant=torch.round)),
    "Leaky '1'.*spike function": lambda: around(leaky(spike_grad=torch.sigmoid)),
    "'1' has the reset 'zero-delayed'": lambda: around(snn.Synaptic(0.5, 0.8, **HIDDEN, **ZERO)),
    "Lapicque '1' has the decay": lambda: around(snn.Lapicque(0.1, **HIDDEN)),
    "'1' has adaptation": lambda: around(snn.Alpha(0.9, 0.8, **HIDDEN)),
    "LSTMCell '1.lstm_cell'.*leaky neurons": lambda: around(snn.SLSTM(12, 12, **HIDDEN)),
    "'2' holds a NaN": with_nan,
    "random numbers.*encode spikes outside": lambda: looped(lambda _, x: spikegen.rate(x, T)),
    "random numbers.*training=": lambda: taking(lambda x, t: F.dropout(x)),
    "mul of two signals": lambda: taking(lambda x, t: x * x),
    "mixes the samples": lambda: network(lambda self, x: self.lif(x - x.mean()), lif=leaky()),
    "softmax.*before it": lambda: looped(result=lambda _, s, m: s.sum(0).log_softmax(1)),
    "steps unequally": lambda: looped(result=lambda _, s, m: s[3:].sum(0)),
    "potential of Leaky 'lif2', which resets": lambda: looped(result=lambda n, s, m: n.head(m)),
    "'lif2'.*use its spikes": lambda: looped(result=lambda _, s, m: m, **ZERO),
    "a state that lasts": lambda: single_step(with_state_never_passed_on),
    "fails on an input of the shape": lambda: nn.Sequential(nn.Linear(7, 2), leaky()),
    # What passes through NumPy looks constant, so only the comparison with the module finds it.
    "misreads the module: neuron": lambda: taking(lambda x, t: x + torch.tensor(x.numpy())),
    "misreads the module: its outputs": lambda: looped(
        result=lambda _, s, m: s.sum(0) + torch.tensor(m[0].numpy())
    ),
}


@pytest.mark.filterwarnings("ignore:Inhibition")
@pytest.mark.parametrize("reason", REFUSED)
def test_refusals(reason):
    with pytest.raises(lifc.Error, match="(?s)" + reason):
        lifc.compile(REFUSED[reason](), "loihi2", T, data(6))


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ({"steps": 0}, "number of steps is 0"),
        ({"input_shape": (6, -1)}, "positive whole numbers"),
        ({"example": np.ones((2, 7)), "input_shape": 6}, "do not fit"),
        ({"example": np.full((2, 6), np.nan)}, "NaN"),
        ({"example": np.ones((0, 6))}, r"shape \(0, 6\)"),
        ({"output_index": 2}, "output_index=2"),
    ],
)
def test_bad_arguments(arguments, reason):
    with pytest.raises(lifc.Error, match=reason):
        to_nir(looped(), **arguments)


def test_options_for_files_leave_a_module_as_it_is():
    net, x = looped(result=lambda _, s, m: m[-1], reset_mechanism="none"), data(6)
    for options in ({"dt": 1}, {"dt": "1e-3"}, {"source": "snntorch"}, {"fire": "gt"}):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert_matches(net, x, net(x), **options)
    assert_matches(net, 2 * x, net(x), input_scale=np.float32(0.5))
    with pytest.warns(lifc.LifcWarning, match="replaces the module's own 'subtract-delayed'"):
        lifc.simulate(net, x, reset="subtract")


@pytest.mark.parametrize(
    "options, reason",
    [
        ({"input_scale": "1/0"}, "`input_scale` cannot be '1/0'"),
        ({"dt": 0}, "`dt` cannot be 0"),
        ({"calibrate": 3}, "the data has the shape"),
    ],
)
def test_bad_options_with_a_module(options, reason):
    with pytest.raises(lifc.Error, match=reason):
        lifc.compile(looped(), "loihi2", T, **{"calibrate": data(6), **options})


def by_hand(update, result, steps=T):
    def forward(self, x):
        mem, v, potentials = self.lif.reset_mem(), torch.zeros(len(x), 4), []
        for _ in range(steps):
            spikes, mem = self.lif(self.fc(x), mem)
            v = update(v, self.norm(self.head(spikes)))
            potentials.append(v)
        return result(torch.stack(potentials))

    parts = {"fc": nn.Linear(6, 12), "head": nn.Linear(12, 4), "norm": nn.BatchNorm1d(4)}
    return network(forward, lif=snn.Leaky(0.9), **parts)


@pytest.mark.parametrize(
    "update, result",
    [
        (lambda v, i: 0.9 * v + i, lambda v: v.sum(0)),
        (lambda v, i: 0.9 * v + i, lambda v: v[-1]),
        (lambda v, i: 0.8 * v + 0.2 * i, lambda v: v.mean(0)),
        (lambda v, i: torch.tensor([0.1, 0.5, 0.9, 1]) * (v + i), lambda v: v.sum(0)),
        (lambda v, i: v + i, lambda v: v.sum(0)),
    ],
)
def test_a_readout_written_by_hand(update, result):
    net, x = by_hand(update, result), data(6)
    assert_matches(net, x, net(x))


def test_a_readout_written_by_hand_keeps_its_steps_and_compiles():
    net, x = by_hand(lambda v, i: 0.9 * v + i, lambda v: v), data(6)
    expected = net(x).detach().transpose(0, 1).numpy()
    np.testing.assert_allclose(lifc.simulate(net, x, decode="none"), expected, atol=1e-4)
    for target in ("loihi2", "spinnaker2"):
        outputs = lifc.compile(net, target, calibrate=x).run(x)
        assert np.corrcoef(outputs.ravel(), expected.sum(1).ravel())[0, 1] > 0.99


def test_state_that_is_used_twice_in_a_step_takes_no_exponential_time():
    net, x = by_hand(lambda v, i: v + (i - v) / 5, lambda v: v.mean(0), steps=40), data(6)
    assert_matches(net, x, net(x))
    with pytest.raises(lifc.Error, match="decay 1.11"):
        to_nir(by_hand(lambda v, i: v + v @ torch.eye(4) / 9 + i, lambda v: v[-1], steps=40))


@pytest.mark.parametrize("beta", [1.1, -0.5])
def test_a_sum_that_does_not_leak_is_refused(beta):
    with pytest.raises(lifc.Error, match="outside 0 to 1"):
        to_nir(by_hand(lambda v, i: beta * v + i, lambda v: v[-1]))


def test_time_first_data_is_not_taken_for_samples_with_rows():
    def forward(self, x):
        mem, spikes = self.lif.reset_mem(), []
        for t in range(T):
            spk, mem = self.lif(self.fc(x[t]), mem)
            spikes.append(spk)
        return torch.stack(spikes)

    net, x = network(forward, fc=nn.Linear(6, 4), lif=snn.Leaky(0.9)), torch.rand(T, 3, 6)
    with pytest.raises(lifc.Error, match=r"x.swapaxes.*input_shape=\(3, 6\)"):
        lifc.compile(net, "loihi2", T, x)
    assert_matches(net, x.swapaxes(0, 1), net(x).sum(0))
    assert_matches(net, x, net(x.expand(T, -1, -1, -1)).sum(0), input_shape=(3, 6))
    net.fc = nn.Sequential(nn.Flatten(), net.fc)
    with pytest.raises(lifc.Error, match="time seems to be the first axis"):
        lifc.compile(net, "loihi2", T, torch.rand(T, 16, 6))
