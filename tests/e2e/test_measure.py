"""`lifc measure`, against NeuroBench's definitions worked out with PyTorch's hooks."""

import nir
import numpy as np
import pytest
import snntorch as snn
import torch
from graphs import chain, li, lif
from modules import trained
from snntorch import utils
from support import EXAMPLES, NO_SHARED, PIXELS, SHARED, lifc_json
from torch import nn
from trained_modules import load

import lifc

pytestmark = pytest.mark.filterwarnings("ignore::lifc.LifcWarning")
STEPS = 6


def cell(**options):
    return snn.Leaky(0.8, init_hidden=True, **options)


def dense():
    return nn.Sequential(
        nn.Flatten(), nn.Linear(128, 20), cell(), nn.Linear(20, 5), cell(output=True)
    )


def convolutional():
    return nn.Sequential(
        *(nn.Conv2d(2, 4, 3, padding=1), cell(), nn.AvgPool2d(2)),
        *(nn.Conv2d(4, 6, 3, stride=2, padding=1, groups=2), cell(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(6, 5), cell(output=True)),
    )


def pruned(build):
    torch.manual_seed(0)
    net = trained(build())
    for name, values in net.named_parameters():
        if name.endswith("weight"):
            values.data *= torch.rand_like(values) < 0.7
    return net


def by_definition(net, x):
    layers = [part for part in net if isinstance(part, nn.Linear | nn.Conv2d)]
    found, spikes = dict.fromkeys(("dense", "effective_acs", "effective_macs"), 0), []

    def uses(layer, weight, messages):
        if isinstance(layer, nn.Linear):
            return (messages @ weight.T).sum().item() / len(x)
        return layer._conv_forward(messages, weight, None).sum().item() / len(x)

    utils.reset(net)
    for _ in range(STEPS):
        values = x
        for part in net:
            if part in layers:
                found["dense"] += uses(part, torch.ones_like(part.weight), torch.ones_like(values))
                kind = "acs" if ((values == 0) | (values.abs() == 1)).all() else "macs"
                found[f"effective_{kind}"] += uses(
                    part, 1.0 * (part.weight != 0), 1.0 * (values != 0)
                )
            values = part(values)
            if isinstance(part, snn.Leaky):
                spikes.append((values[0] if part.output else values).flatten())
    weights = torch.cat([layer.weight.flatten() for layer in layers])
    found["connection_sparsity"] = (weights == 0).double().mean().item()
    return found | {"activation_sparsity": (torch.cat(spikes) == 0).double().mean().item()}


@pytest.mark.parametrize("build", [dense, convolutional])
@pytest.mark.parametrize("is_binary", [False, True])
def test_the_figures_of_a_float_model(build, is_binary):
    net = pruned(build)
    x = (3 * torch.rand(32, 2, 8, 8) - 1).clamp(min=0)
    x = 1.0 * (x > 0) if is_binary else x
    found, expected = lifc.measure(net, x, STEPS), by_definition(net, x)
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_the_keyword_network_has_its_published_operations():
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)
    case = load("keywords", 2)
    assert lifc.measure(case.module, case.x).dense == 29_030_400


@pytest.mark.parametrize("name", ["readout", "conv"])
def test_both_targets_count_the_models_own_layers(name, compiled_example):
    data = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS, "--limit", 100)
    folders = [compiled_example(name, target) for target in ("loihi2", "spinnaker2")]
    model = lifc_json("measure", folders[0] / "model.nir", *data)
    assert model["samples"] == 100 and "energy_joules" not in model
    for folder in folders:
        found = lifc_json("measure", folder, *data)
        assert found["dense"] == model["dense"]
        for key in ("spikes", "effective_acs", "effective_macs"):
            assert found[key] == pytest.approx(model[key], rel=0.1)
        assert found["footprint_bytes"] < model["footprint_bytes"]
        assert found["latency_seconds"] > 0 < found["energy_joules"]


@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
def test_spikes_are_those_of_the_rasters(tiny, target):
    x = np.load(tiny.input)
    program = lifc.compile(tiny.model, target, 12, x, dt=1e-4, reset="subtract")
    spikes = sum(program.run(x, record=node).sum() for node in ("hidden", "out"))
    found = program.measure(x)
    assert found.spikes == pytest.approx(spikes / 5)
    assert found.activation_sparsity == pytest.approx(1 - spikes / (5 * 12 * 11))


def test_a_readout_counts_as_silent_neurons():
    graph = chain(
        1,
        fc1=nir.Linear(np.full((3, 1), 2.0)),
        cells=lif(3),
        fc2=nir.Linear(np.ones((1, 3))),
        out=li(1),
    )
    found = lifc.measure(graph, np.ones((1, 1)), 4, dt=1, reset="zero")
    assert (found.spikes, found.activation_sparsity) == (12, 0.25)
