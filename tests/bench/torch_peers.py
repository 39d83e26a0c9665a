"""The peers that run on PyTorch: snnTorch as its tutorials write it, and tuned plain PyTorch.

Each takes a batch and returns its output spike counts.
"""

from dataclasses import dataclass

import h5py
import numpy as np
import snntorch
import torch
from torch.nn import functional

DT = 1e-4

torch.set_num_threads(1)
torch.set_grad_enabled(False)


@dataclass
class Layer:
    weight: torch.Tensor
    bias: torch.Tensor | None
    beta: float
    threshold: float

    def module(self):
        if self.weight.dim() == 4:
            outputs, inputs, size, _ = self.weight.shape
            module = torch.nn.Conv2d(inputs, outputs, size)
        else:
            module = torch.nn.Linear(*reversed(self.weight.shape), bias=self.bias is not None)
        module.weight.copy_(self.weight)
        if self.bias is not None:
            module.bias.copy_(self.bias)
        return module

    def leaky(self, **options):
        return snntorch.Leaky(beta=self.beta, threshold=self.threshold, **options)


def read_layers(path, *pairs):
    """Reads pairs of a NIR file's nodes: weights, and the neurons that they feed."""
    layers = []
    with h5py.File(path) as file:
        for names in pairs:
            weights, neurons = (file["node/nodes"][name] for name in names)
            bias = torch.tensor(weights["bias"][()]) if "bias" in weights else None
            # Both are the same throughout a layer, and scalars are the peers' faster case.
            beta = float(np.clip(1 - DT / np.unique(neurons["tau"][()]).item(), 0, 1))
            threshold = np.unique(neurons["v_threshold"][()]).item()
            layers.append(Layer(torch.tensor(weights["weight"][()]), bias, beta, threshold))
    return layers


def tutorial_mlp(layers, steps):
    fc1, fc2 = (layer.module() for layer in layers)
    lif1, lif2 = (layer.leaky(reset_delay=False) for layer in layers)

    def forward(x):
        mem1, mem2 = lif1.reset_mem(), lif2.reset_mem()
        spikes = []
        for _ in range(steps):
            spk1, mem1 = lif1(fc1(x), mem1)
            spk2, mem2 = lif2(fc2(spk1), mem2)
            spikes.append(spk2)
        return torch.stack(spikes).sum(0)

    return forward


def tutorial_recurrent(layers):
    feed, loop, out = layers
    fc1, fc2, lif2 = feed.module(), out.module(), out.leaky()
    lif1 = snntorch.RLeaky(feed.beta, linear_features=len(loop.weight), threshold=feed.threshold)
    lif1.recurrent = loop.module()

    def forward(x):
        (spk1, mem1), mem2 = lif1.reset_mem(), lif2.reset_mem()
        spikes = []
        for frame in x.unbind(1):
            spk1, mem1 = lif1(fc1(frame), spk1, mem1)
            spk2, mem2 = lif2(fc2(spk1), mem2)
            spikes.append(spk2)
        return torch.stack(spikes).sum(0)

    return forward


def tutorial_conv(layers, steps):
    conv1, conv2, fc = (layer.module() for layer in layers)
    lif1, lif2, lif3 = (layer.leaky() for layer in layers)

    def forward(x):
        mem1, mem2, mem3 = lif1.reset_mem(), lif2.reset_mem(), lif3.reset_mem()
        spikes = []
        for _ in range(steps):
            spk1, mem1 = lif1(functional.avg_pool2d(conv1(x), 2), mem1)
            spk2, mem2 = lif2(conv2(spk1), mem2)
            spk3, mem3 = lif3(fc(functional.avg_pool2d(spk2, 2).flatten(1)), mem3)
            spikes.append(spk3)
        return torch.stack(spikes).sum(0)

    return forward


def plain_mlp(layers, steps):
    """Fires on >= and subtracts at once, as the compiled program does."""

    def fire(layer, currents, like):
        voltage = torch.zeros_like(like)
        spikes = torch.empty(steps, *like.shape)
        for current, spike in zip(currents, spikes, strict=True):
            torch.add(current, voltage, alpha=layer.beta, out=voltage)
            torch.ge(voltage, layer.threshold, out=spike)
            voltage.sub_(spike, alpha=layer.threshold)
        return spikes

    hidden, out = layers
    first = hidden.weight.T.contiguous()

    def forward(x):
        current = torch.addmm(hidden.bias, x, first)
        currents = functional.linear(fire(hidden, [current] * steps, current), out.weight, out.bias)
        return fire(out, currents, currents[0]).sum(0)

    return forward


def compiled_mlp(layers, steps):
    """The same without in-place operations, which torch.compile fuses best."""

    def fire(layer, currents):
        voltage, spikes = 0, []
        for current in currents:
            voltage = layer.beta * voltage + current
            spikes.append((voltage >= layer.threshold).float())
            voltage = voltage - layer.threshold * spikes[-1]
        return torch.stack(spikes)

    hidden, out = layers

    def forward(x):
        spikes = fire(hidden, [functional.linear(x, hidden.weight, hidden.bias)] * steps)
        return fire(out, functional.linear(spikes, out.weight, out.bias)).sum(0)

    return torch.compile(forward, dynamic=False)


class Neurons:
    """snnTorch's default neuron, in place."""

    def __init__(self, layer):
        self.layer = layer
        self.voltage = self.spikes = None

    def __call__(self, current):
        if self.voltage is None:
            self.voltage, self.spikes = current.clone(), torch.empty_like(current)
        else:
            torch.add(current, self.voltage, alpha=self.layer.beta, out=self.voltage)
            self.voltage.sub_(self.spikes, alpha=self.layer.threshold)
        return torch.gt(self.voltage, self.layer.threshold, out=self.spikes)


def sum_rows(spikes, rows):
    """Returns spikes @ rows for Boolean spikes, reading only the rows that they select."""
    count, width = spikes.shape
    # NumPy finds true values several times faster than torch.nonzero.
    active = torch.from_numpy(np.flatnonzero(spikes.numpy()))
    starts = torch.searchsorted(active, torch.arange(0, count * width, width))
    return functional.embedding_bag(active.remainder_(width), rows, starts, mode="sum")


def plain_recurrent(layers, sparse):
    """Takes Boolean input if `sparse`, and otherwise float."""
    feed, loop, out = layers
    size = len(loop.weight)
    feed_rows = feed.weight.T.contiguous()
    hidden_rows = torch.cat([loop.weight, out.weight]).T.contiguous()
    multiply = sum_rows if sparse else torch.mm

    def forward(x):
        hidden, output = Neurons(feed), Neurons(out)
        counts = torch.zeros(len(x), len(out.weight))
        sums = torch.zeros(len(x), hidden_rows.shape[1])
        for frame in x.unbind(1):
            spikes = hidden(multiply(frame, feed_rows).add_(sums[:, :size]))
            sums = multiply(spikes.bool() if sparse else spikes, hidden_rows)
            counts += output(sums[:, size:])
        return counts

    return forward


def plain_conv(layers, steps, memory_format):
    first, second, out = layers
    kernels = [layer.weight.to(memory_format=memory_format) for layer in (first, second)]

    def forward(x):
        lif1, lif2, lif3 = map(Neurons, layers)
        current = functional.avg_pool2d(functional.conv2d(x, kernels[0], first.bias), 2)
        current = current.contiguous(memory_format=memory_format)
        counts = torch.zeros(len(x), len(out.weight))
        for _ in range(steps):
            spikes = lif2(functional.conv2d(lif1(current), kernels[1], second.bias))
            pooled = functional.avg_pool2d(spikes, 2).flatten(1)
            counts += lif3(functional.linear(pooled, out.weight, out.bias))
        return counts

    return forward
