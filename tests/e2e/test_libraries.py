"""Live modules of SpikingJelly, Norse and Sinabs, and the features that they need, on devices."""

import copy

import numpy as np
import pytest
import sinabs.activation
import sinabs.layers as sl
import snntorch as snn
import torch
from modules import assert_matches, import_norse, network, trained
from sinabs.from_torch import from_model
from sinabs.nir import to_nir
from spikingjelly.activation_based import functional, layer, neuron
from torch import nn

import lifc

pytestmark = pytest.mark.filterwarnings("ignore::lifc.LifcWarning")
norse = import_norse()
T = 8


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def fresh(net, x):
    return copy.deepcopy(net)(x)


JELLY = {
    "IF": neuron.IFNode,
    "IF, soft reset": lambda: neuron.IFNode(v_reset=None),
    "LIF": lambda: neuron.LIFNode(tau=2.0, v_threshold=0.5),
    "LIF, whole input": lambda: neuron.LIFNode(tau=3.0, decay_input=False, v_reset=-0.2),
    "parametric": lambda: neuron.ParametricLIFNode(init_tau=3.0, v_threshold=0.3, v_reset=None),
}


@pytest.mark.parametrize("mode", "sm")
@pytest.mark.parametrize("kind", JELLY)
def test_spikingjelly(kind, mode):
    body = (layer.Conv2d(2, 4, 3), layer.BatchNorm2d(4), JELLY[kind](), layer.MaxPool2d(2))
    head = (layer.Flatten(), layer.Dropout(), layer.Linear(16, 6), JELLY[kind]())
    net, x = trained(nn.Sequential(*body, *head)), torch.randn(16, T, 2, 6, 6)
    functional.set_step_mode(net, mode)
    twin, frames = copy.deepcopy(net), x.transpose(0, 1)
    assert_matches(net, x, sum(twin(frames) if mode == "m" else map(twin, frames)))


def test_spikingjelly_with_static_input_and_a_vote():
    body = nn.Sequential(layer.Linear(7, 20), neuron.LIFNode(v_threshold=0.3), layer.VotingLayer(5))
    functional.set_step_mode(body, "m")
    net = network(lambda self, x: self.body(x.expand(T, -1, -1)).mean(0), body=body)
    x = 2 * torch.rand(16, 7)
    assert_matches(net, x, fresh(net, x))


NORSE = {
    "LIFCell": lambda: norse.LIFCell(norse.LIFParameters(v_th=torch.tensor(0.3))),
    "LIFBoxCell": lambda: norse.LIFBoxCell(norse.LIFBoxParameters(v_th=torch.tensor(0.3))),
    "IAFCell": norse.IAFCell,
    "LIFRecurrentCell": lambda: norse.LIFRecurrentCell(10, 10),
    "LSNNCell": norse.LSNNCell,
    "LSNNRecurrentCell": lambda: norse.LSNNRecurrentCell(10, 10),
}


@pytest.mark.parametrize("kind", NORSE)
def test_norse_cells_that_return_their_state(kind):
    parts = (nn.Linear(6, 10), NORSE[kind](), nn.Linear(10, 3), norse.LICell())
    net, x = trained(norse.SequentialState(*parts)), 4 * torch.rand(16, 20, 6)
    total, state = 0, None
    for frame in x.unbind(1):
        potential, state = net(frame, state)
        total = total + potential
    assert_matches(net, x, total)


def test_norse_over_a_whole_sequence():
    net = network(
        lambda self, x: self.out(self.fc(self.lif(x)[0]))[0][-1],
        lif=norse.LIFRecurrent(6, 10),
        fc=nn.Linear(10, 3),
        out=norse.LI(),
    )
    x = 4 * torch.rand(16, 20, 6)
    assert_matches(net, x, net(x.transpose(0, 1)))


SINABS = {
    "IAF": sl.IAF,
    "floor": lambda: sl.IAF(min_v_mem=-0.5),
    "one spike": lambda: sl.IAF(spike_fn=sinabs.activation.SingleSpike),
    "capped": lambda: sl.IAF(spike_fn=sinabs.activation.MaxSpike(2)),
    "zero reset": lambda: sl.IAF(reset_fn=sinabs.activation.MembraneReset()),
    "LIF": lambda: sl.LIF(tau_mem=3.0, tau_syn=2.0),
    "ALIF": lambda: sl.ALIF(tau_mem=3.0, tau_adapt=10.0),
}


@pytest.mark.parametrize("kind", SINABS)
def test_sinabs(kind):
    net = trained(nn.Sequential(nn.Linear(6, 10), SINABS[kind](), nn.Linear(10, 4), sl.IAF()))
    x = 3 * torch.randn(16, T, 6)
    assert_matches(net, x, fresh(net, x).sum(1))


def converted():
    parts = (nn.Conv2d(2, 3, 3, bias=False), nn.ReLU(), nn.Flatten())
    ann = trained(nn.Sequential(*parts, nn.Linear(48, 4, bias=False), nn.ReLU()))
    net, x = from_model(ann, batch_size=16).spiking_model, torch.randn(16, T, 2, 6, 6) + 0.3
    return net, x, fresh(net, x.flatten(0, 1)).unflatten(0, (16, T)).sum(1)


def test_sinabs_with_time_folded_into_the_batch():
    assert_matches(*converted())


def test_the_graph_that_sinabs_exports_for_a_convolution():
    net, x, expected = converted()
    graph = to_nir(net, x[:, 0])
    assert_matches(graph, x, expected, source="sinabs", floor=-1)
    with pytest.warns(lifc.LifcWarning, match="min_v_mem"):
        lifc.simulate(graph, x, source="sinabs")


def leaky(**options):
    return snn.Leaky(0.8, init_hidden=True, **options)


def readout():
    return leaky(reset_mechanism="none", output=True)


def pooled(pool, first=None, **options):
    """Channels of very different sizes, of which one is dead."""
    conv = nn.Conv2d(2, 5, 3, padding=1)
    order = (pool, leaky(**options)) if first is None else (first, pool)
    size = pool(torch.zeros(1, 5, 6, 6)).numel()
    net = trained(nn.Sequential(conv, *order, nn.Flatten(), nn.Linear(size, 4), readout()))
    conv.weight.data *= torch.tensor([1, 3, 0.3, 1e-9, 1]).view(5, 1, 1, 1)
    return net, torch.rand(96, T, 2, 6, 6)


def pooled_padding():
    """Most windows see nothing but padding, and thresholds are tiny."""
    parts = (nn.Conv1d(6, 20, 2, padding=4), nn.MaxPool1d(2), leaky(threshold=0.002), nn.Flatten())
    return trained(nn.Sequential(*parts, nn.Linear(80, 4), readout())), torch.randn(96, T, 6, 1)


def pooled_line():
    parts = (nn.Linear(6, 24), nn.Unflatten(1, (2, 12)), nn.MaxPool1d(3, 2, 1), nn.Flatten())
    return trained(nn.Sequential(*parts, leaky(output=True))), torch.rand(96, T, 6)


def pooled_input():
    parts = (nn.MaxPool2d(2), nn.Flatten(), nn.Linear(18, 8), leaky(output=True))
    return trained(nn.Sequential(*parts)), torch.rand(96, T, 2, 6, 6)


def residual():
    def forward(self, x):
        a = self.lif1(self.conv1(x))
        b = a + self.lif2(self.conv2(a))
        return self.fc(self.pool(b + self.lif3(self.conv3(b))).flatten(1))

    convs = {f"conv{k}": nn.Conv2d(2, 2, 3, padding=1) for k in (1, 2, 3)}
    cells = {f"lif{k}": leaky() for k in (1, 2, 3)}
    net = network(forward, pool=nn.MaxPool2d(2), fc=nn.Linear(18, 4), **convs, **cells)
    return net, torch.rand(96, T, 2, 6, 6)


def dense(neurons, kind=nn.Sequential):
    return trained(kind(nn.Linear(6, 16), neurons)), 3 * torch.rand(96, 3 * T, 6)


STOCK = {
    "maximum of currents": lambda: pooled(nn.MaxPool2d(2)),
    "overlapping, before a zero reset": lambda: pooled(
        nn.MaxPool2d(3, 2, 1), reset_mechanism="zero"
    ),
    "maximum of spikes": lambda: pooled(nn.MaxPool2d(3, 2, 1), leaky()),
    "maximum in one dimension": pooled_line,
    "maximum of padding": pooled_padding,
    "maximum of the input": pooled_input,
    "residual sums": residual,
}
BEYOND_STOCK = {
    "adaptation": lambda: dense(norse.LSNNCell(), norse.SequentialState),
    "floor": lambda: dense(sl.IAF(min_v_mem=-0.5, spike_fn=sinabs.activation.MaxSpike(2))),
    "zero-delayed": lambda: dense(snn.Synaptic(0.5, 0.8, reset_mechanism="zero", init_hidden=True)),
}


@pytest.mark.parametrize(
    "name, target, device",
    [(name, "loihi2", "lava") for name in STOCK]
    + [(name, "spinnaker2", "host") for name in STOCK | BEYOND_STOCK],
)
def test_a_feature_compiles_faithfully_and_runs_exactly(name, target, device, require_device):
    require_device(device)
    net, x = (STOCK | BEYOND_STOCK)[name]()
    program = lifc.compile(net, target, calibrate=x[:64], weight_bits=8)
    expected = lifc.simulate(net, x[64:])
    assert np.abs(program.run(x[64:]) - expected).sum() < 0.06 * np.abs(expected).sum()
    result = program.verify(x[64:], device=device, device_samples=1, explain=True)
    assert (result["device"]["mismatches"], result["overflows"]) == (0, 0)


@pytest.mark.parametrize("name", ["maximum of currents", *BEYOND_STOCK])
def test_a_feature_is_proven_not_to_overflow_and_is_reported(name, tmp_path):
    net, x = (STOCK | BEYOND_STOCK)[name]()
    lifc.compile(net, "spinnaker2", calibrate=x, no_overflow=True).save(tmp_path / "out")
    program = lifc.load(tmp_path / "out")
    assert all(proof["proven"] for proof in program.info.overflow_proofs)
    program.report(x, tmp_path / "report.html")
    assert "</html>" in (tmp_path / "report.html").read_text()
    np.testing.assert_array_equal(lifc.simulate(program, x), lifc.simulate(net, x))


@pytest.mark.parametrize("name", BEYOND_STOCK)
def test_loihi2_refuses_by_name_what_no_stock_process_has(name):
    net, x = BEYOND_STOCK[name]()
    with pytest.raises(lifc.Error, match=f"'1' has .*{name}.*'loihi2'"):
        lifc.compile(net, "loihi2", calibrate=x)


def test_an_average_that_would_exceed_a_cores_axons_stays_apart():
    parts = (nn.Conv2d(1, 17, 1), leaky(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(17, 3))
    net, x = trained(nn.Sequential(*parts)), torch.rand(8, 1, 32, 32) * torch.rand(8, 1, 1, 1)
    program = lifc.compile(net, "loihi2", steps=4, calibrate=x)
    np.testing.assert_allclose(program.run(x), lifc.simulate(net, x, steps=4), atol=0.05)
