"""What the tests of live PyTorch modules share."""

import importlib
from unittest import mock

import numpy as np
import torch
from torch import nn

import lifc


def import_norse():
    """Norse 1.1.0 needs `torch.jit.script`, which PyTorch 2.16 lacks."""
    with mock.patch("torch.jit.script", lambda function: function, create=True):
        return importlib.import_module("norse.torch")


def trained(net):
    """Gives a network weights that make it fire, and batch norms that change their input."""
    with torch.no_grad():
        for part in net.modules():
            if isinstance(part, nn.Linear | nn.Conv1d | nn.Conv2d):
                part.weight.mul_(2).add_(0.03)
            if isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d) and part.track_running_stats:
                part.running_mean.uniform_(-0.5, 0.2)
                part.running_var.uniform_(0.5, 2)
                for parameter in part.parameters():
                    parameter.uniform_(0.3, 1.2)
    return net.eval()


def network(forward, **parts):
    net = type("Net", (nn.Module,), {"forward": forward})()
    for name, part in parts.items():
        setattr(net, name, part)
    return trained(net)


def assert_matches(net, x, expected, **options):
    expected = expected.detach().flatten(1).numpy()
    assert expected.std(axis=0).max() > 0, "the outputs must depend on the input"
    np.testing.assert_allclose(lifc.simulate(net, x, **options), expected, rtol=1e-4, atol=1e-4)
