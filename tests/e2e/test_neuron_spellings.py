"""One neuron, written by hand in many equivalent ways, and neurons that only look like it."""

import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from modules import assert_matches, network
from torch import nn

import lifc
from lifc.snntorch import to_nir

STEPS, SIZE = 12, 9
BETA, THETA = torch.linspace(0.55, 0.95, SIZE), torch.linspace(1.3, 0.7, SIZE)


class Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        out = torch.zeros_like(x)
        out[x > 0] = 1.0
        return out


def straight_through(v):
    soft = torch.sigmoid(4 * (v - THETA))
    return (v > THETA).float() + (soft - soft.detach())


def zeroed_in_place(v, s):
    v = v.clone()
    v[s.bool()] = 0
    return v


LEAKS = [
    lambda v, i: BETA * v + i,
    lambda v, i: v - (1 - BETA) * v + i,
    lambda v, i: v + (i / (1 - BETA) - v) * (1 - BETA),
    lambda v, i: torch.lerp(v, i / (1 - BETA), 1 - BETA),
    lambda v, i: torch.addcmul(i, BETA, v),
    lambda v, i: v.clone().mul_(BETA).add_(i),
    lambda v, i: torch.exp(torch.log(BETA)) * (v + i / BETA),
    lambda v, i: torch.sigmoid(torch.logit(BETA)).clamp(0, 1) * v + i,
    lambda v, i: v @ torch.diag(BETA) + i,
]
SPIKES = [
    lambda v: (v > THETA).float(),
    lambda v: torch.lt(THETA, v).to(v.dtype),
    lambda v: 1 - (v <= THETA).float(),
    lambda v: (~(v <= THETA)).float(),
    lambda v: Step.apply(v - THETA),
    lambda v: Step.apply(v / THETA - 1),
    lambda v: torch.heaviside(v - THETA, torch.zeros(1)),
    lambda v: torch.where(v > THETA, 1.0, 0.0),
    lambda v: F.relu(torch.sign(v - THETA)),
    lambda v: torch.sign(F.relu(v - THETA)),
    lambda v: (v - THETA).ceil().clamp(0, 1),
    straight_through,
]
RESETS = {
    "zero": [
        lambda v, s: v * (1 - s),
        lambda v, s: v - v * s.detach(),
        lambda v, s: torch.where(s > 0, torch.zeros_like(v), v),
        lambda v, s: v.masked_fill(s.bool(), 0),
        lambda v, s: v * (v <= THETA),
        lambda v, s: v * (s == 0),
        zeroed_in_place,
    ],
    "subtract": [
        lambda v, s: v - THETA * s,
        lambda v, s: torch.where(s.bool(), v - THETA, v),
        lambda v, s: (1 - s) * v + s * (v - THETA),
        lambda v, s: torch.addcmul(v, s, THETA, value=-1),
        lambda v, s: THETA * (v / THETA - s),
    ],
}
LOOPS = [
    lambda fc, x: (fc(x[:, t]) for t in range(x.shape[1])),
    lambda fc, x: fc(x).unbind(1),
    lambda fc, x: iter(fc(x.transpose(0, 1))),
    lambda fc, x: fc(x.flatten(0, 1)).view(len(x), -1, SIZE).permute(1, 0, 2),
]
TOTALS = [sum, lambda s: torch.stack(s).sum(0), lambda s: torch.stack(s, 2).sum(-1)]


def spelled(
    leak=LEAKS[0], spike=SPIKES[0], reset=RESETS["zero"][0], loop=LOOPS[0], total=TOTALS[0]
):
    def forward(self, x):
        v, spikes = torch.zeros(len(x), SIZE), []
        for current in loop(self.fc, x):
            v = leak(v, current)
            spikes.append(spike(v))
            v = reset(v, spikes[-1])
        return total(spikes)

    torch.manual_seed(0)
    torch.set_num_threads(1)
    return network(forward, fc=nn.Linear(5, SIZE)), torch.randn(16, STEPS, 5) + 0.3


@pytest.mark.parametrize("rule", RESETS)
@pytest.mark.parametrize("seed", range(len(SPIKES)))
def test_every_spelling_is_read_as_the_same_neuron(seed, rule):
    draw = random.Random(f"{rule}{seed}")
    net, x = spelled(
        LEAKS[(seed + len(rule)) % len(LEAKS)],
        SPIKES[seed],
        RESETS[rule][seed % len(RESETS[rule])],
        draw.choice(LOOPS),
        draw.choice(TOTALS),
    )
    graph = to_nir(net, x)
    settings = graph.metadata["lifc"]
    (neuron,) = (node for node in graph.nodes.values() if hasattr(node, "v_threshold"))
    assert (type(neuron).__name__, settings["reset"], settings["fire"]) == ("LIF", rule, "gt")
    np.testing.assert_allclose(1 - settings["dt"] / neuron.tau, BETA, rtol=1e-5)
    np.testing.assert_allclose(neuron.v_threshold, THETA, rtol=1e-5)
    assert_matches(net, x, spelled(reset=RESETS[rule][0])[0](x))


# The last ones differ only at potentials that the samples never reach.
NEAR_MISSES = {
    "quadratic leak": {"leak": lambda v, i: BETA * v - 0.001 * v * v + i},
    "saturating leak": {"leak": lambda v, i: BETA * 20 * torch.tanh(v / 20) + i},
    "conductance": {"leak": lambda v, i: BETA * v + i * (1 - v / 100)},
    "linear leak": {"leak": lambda v, i: v - 0.1 * torch.sign(v) + i},
    "rounded potential": {"leak": lambda v, i: torch.round(4096 * (BETA * v + i)) / 4096},
    "leak between neighbours": {"leak": lambda v, i: BETA * v + 0.01 * v.roll(1, 1) + i},
    "steep sigmoid": {"spike": lambda v: torch.sigmoid(1e4 * (v - THETA))},
    "two-sided threshold": {"spike": lambda v: (v.abs() > THETA).float()},
    "spike that carries the potential": {"spike": lambda v: v * (v > THETA)},
    "reset of the whole layer": {"reset": lambda v, s: v * (1 - s.amax(1, keepdim=True))},
    "ceiling": {"leak": lambda v, i: (BETA * v + i).clamp(max=500), "reset": RESETS["subtract"][0]},
    "window": {"spike": lambda v: ((v > THETA) & (v < 500)).float()},
    "second decay": {"leak": lambda v, i: torch.where(v < -500, 0.5 * v, BETA * v) + i},
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_refused(name):
    net, x = spelled(**NEAR_MISSES[name])
    with pytest.raises(lifc.Error) as raised:
        lifc.simulate(net, x)
    assert raised.value.help and "misreads" not in str(raised.value)


@pytest.mark.parametrize(
    "change",
    [
        {"spike": lambda v: (v >= THETA + 0.2).float()},
        {"reset": lambda v, s: v - 0.9 * THETA * s},
        {"reset": lambda v, s: v * (1 - 0.5 * s)},
        {"reset": lambda v, s: torch.where(s.bool(), -0.3, v)},
        {"leak": lambda v, i: (BETA * v + i).clamp(min=-0.2)},
        {"leak": lambda v, i: BETA * (v + 0.2) + i},
    ],
)
def test_a_variation_is_read_as_it_is_written(change):
    net, x = spelled(**change)
    assert not torch.equal(net(x), spelled()[0](x))
    assert_matches(net, x, net(x))
