"""The trained modules again, as tuned plain PyTorch.

Norms are folded into the weights, channels come last, all steps share each product, constant input
is multiplied once, and torch.compile can fuse the neurons.
"""

import torch
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights, fuse_linear_bn_weights


def statistics(norm):
    return norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias


def convolution(conv, norm):
    """The result takes [steps * samples, channels, rows, columns]."""
    weight, bias = fuse_conv_bn_weights(conv.weight, None, *statistics(norm))
    weight, bias = weight.detach().contiguous(memory_format=torch.channels_last), bias.detach()
    return lambda x: functional.conv2d(x, weight, bias, conv.stride, conv.padding)


def fire(currents, gain, keep):
    """SpikingJelly's neuron, for a list of steps."""
    voltage, spikes = 0, []
    for current in currents:
        voltage = keep * voltage + gain * current
        fired = voltage >= 1
        spikes.append(fired.float())
        voltage = torch.where(fired, 0, voltage)
    return torch.cat(spikes)


def residual(module):
    steps, body = module.steps, module.body

    def unit(parts):
        conv = convolution(*parts[:2])
        return lambda x: fire(conv(x).chunk(steps), 0.5, 0.5)

    stem = convolution(*body[:2])
    blocks = [
        (
            unit(b.first),
            unit(b.second),
            b.skip if isinstance(b.skip, torch.nn.Identity) else unit(b.skip),
        )
        for b in body[3:-3]
    ]

    def forward(x):
        x = fire([stem(x).contiguous(memory_format=torch.channels_last)] * steps, 0.5, 0.5)
        for first, second, skip in blocks:
            x = second(first(x)) + skip(x)
        rates = x.mean((2, 3)).unflatten(0, (steps, -1)).mean(0)
        return functional.linear(rates, body[-1].weight, body[-1].bias)

    return forward


def gesture(module):
    body = module.body
    convolutions = [convolution(*body[k : k + 2]) for k in (0, 4, 8)]
    gains = [body[k].w.sigmoid().item() for k in (2, 6, 10, 15, 17)]

    def forward(x):
        steps = x.shape[1]
        x = x.transpose(0, 1).flatten(0, 1).contiguous(memory_format=torch.channels_last)
        for conv, gain in zip(convolutions, gains, strict=False):
            x = functional.max_pool2d(fire(conv(x).chunk(steps), gain, 1 - gain), 2)
        for linear, gain in zip((body[14], body[16]), gains[3:], strict=True):
            x = functional.linear(x.flatten(1), linear.weight, linear.bias)
            x = fire(x.chunk(steps), gain, 1 - gain)
        return x.view(steps, -1, 10, 10).mean((0, 3))

    return forward


def adaptive_step(drive, u, w, s, alpha, beta, a, b):
    w = beta * w + a * u + b * s
    u = alpha * (u - s) + (1 - alpha) * (drive - w)
    return u, w, (u > 1).float()


def adaptive_current(module, prepare):
    """`prepare` gets the step, since compiling a long sequence whole takes too long."""
    step = prepare(adaptive_step)
    layers = []
    for layer in module.layers:
        folded = fuse_linear_bn_weights(layer.linear.weight, None, *statistics(layer.norm))
        decays = layer.alpha.clamp(0.8, 0.96), layer.beta.clamp(0.96, 0.99)
        layers.append((folded, (*decays, layer.a.clamp(0, 1), layer.b.clamp(0, 2))))

    def forward(x):
        states = [[torch.zeros(len(x), len(weight)) for _ in range(3)] for (weight, _), _ in layers]
        total = 0
        for spikes in x.unbind(1):
            for k, (folded, constants) in enumerate(layers):
                states[k] = step(functional.linear(spikes, *folded), *states[k], *constants)
                spikes = states[k][2]
            total = total + spikes
        return module.readout(total / x.shape[1])

    return forward


def keywords(module, prepare):
    linears = [(layer.weight, layer.bias) for layer in module[::2]]

    @prepare
    def step(spikes, voltages, total):
        after = []
        for linear, voltage in zip(linears, voltages, strict=True):
            after.append(0.9 * voltage + functional.linear(spikes, *linear) - (voltage > 1).float())
            spikes = (after[-1] > 1).float()
        return after, total + spikes

    def forward(x):
        voltages = [torch.zeros(len(x), len(bias)) for _, bias in linears]
        total = torch.zeros_like(voltages[-1])
        for frame in x.transpose(0, 1).contiguous():
            voltages, total = step(frame, voltages, total)
        return total

    return forward


# Each takes the module, and torch.compile or a function that changes nothing.
PLAIN = {
    "residual": lambda module, prepare: prepare(residual(module)),
    "gesture": lambda module, prepare: prepare(gesture(module)),
    "adaptive_current": adaptive_current,
    "keywords": keywords,
}
