"""Uses lifc.lava as its users do. test_lava_process.py starts this in Lava's own Python:

python lava_pipelines.py FUNCTION DIRECTORY INPUT.npy
"""

import multiprocessing
import re
import runpy
import sys
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from lava.magma.core.decorator import implements
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.run_conditions import RunContinuous, RunSteps
from lava.magma.core.run_configs import Loihi1SimCfg, Loihi2SimCfg
from lava.proc.dense.process import Dense
from lava.proc.io.sink import RingBuffer as Sink
from lava.proc.io.source import RingBuffer as Source
from lava.proc.lif.process import LIF
from lava.proc.monitor.process import Monitor
from numpy.testing import assert_array_equal

import lifc
from lifc.lava import Network

FLOAT = Loihi2SimCfg(select_tag="floating_pt")
FIXED = Loihi2SimCfg(select_tag="fixed_pt")


def assert_same(actual, expected):
    assert len(np.unique(expected)) > 1
    assert actual.shape == expected.shape, (actual.shape, expected.shape)
    assert_array_equal(actual, expected)


@contextmanager
def refused(pattern):
    try:
        yield
    except lifc.Error as error:
        assert re.search(pattern, str(error)), error
    else:
        raise AssertionError(f"nothing was refused: {pattern}")


def sink_of(port, steps):
    sink = Sink(shape=port.shape, buffer=steps)
    port.connect(sink.a_in)
    return sink


def between_buffers(network, data):
    Source(data=data).s_out.connect(network.s_in)
    return sink_of(network.s_out, data.shape[-1])


def run(process, config, steps, *variables):
    with process:
        process.run(RunSteps(num_steps=steps), config)
        return [variable.get() for variable in variables]


def rasters(network, x, config):
    data = network.stimulus(x)
    sink = between_buffers(network, data)
    return network.rasters(*run(sink, config, data.shape[-1], sink.data))


def equals_the_emitted_network(directory, x):
    """Both get the same levels in the same steps, and are compared on Lava's own clock."""
    script = runpy.run_path(str(directory / "loihi2/run.py"))
    emitted = script["Network"]()
    output = {**emitted.output(None), "decoder": "none"}
    # Static samples, then sequences.
    steps = emitted.steps
    static = np.repeat(x[:2, None], steps, axis=1)
    varying = x[np.random.RandomState(0).randint(len(x), size=(2, steps))]
    np.save(directory / "both.npy", np.concatenate([static, varying]))
    levels = emitted.quantize(directory / "both.npy", allow_loss=False)
    (record,) = emitted.simulate(levels, emitted.variables(output), lambda step: None)
    (part,) = output["parts"]
    start = emitted.populations[part["population"]]["start_step"]
    rows = np.arange(4)[:, None] * emitted.period + start + np.arange(steps)
    expected = emitted.decode(output, {key: values[rows] for key, values in record.items()})

    network = Network(directory, chip_timing=True, input_levels=True)
    data = emitted.stimuli(levels, 0, 4 * emitted.period + start)["input0"]
    assert_same(network.stimulus(np.concatenate([static, varying])), data)
    assert_same(network.stimulus(x[:2])[:, : 2 * emitted.period], data[:, : 2 * emitted.period])
    sink = between_buffers(network, data)
    (sent,) = run(network, FIXED if network.spiking else FLOAT, data.shape[-1], sink.data)
    assert_same(sent.T[rows], expected)
    assert_same(network.rasters(sent), expected)
    assert not np.delete(sent.T, rows.ravel(), axis=0).any()


def runs_under_every_configuration(directory, x):
    program = lifc.load(directory)
    expected = program.run(x, decode="none")
    with warnings.catch_warnings(record=True) as caught:
        for config in (Loihi1SimCfg(), FLOAT):
            assert_same(rasters(Network(program), x, config), expected)
    assert not [warning for warning in caught if "Cannot import" in str(warning.message)]
    pixels = np.rint(255 * x).astype(np.uint8)
    network = Network(program, record="hidden", input_scale=1 / 255, period=5, latency=7)
    expected = program.run(pixels, input_scale="1/255", record="hidden")[:, :5]
    assert_same(rasters(network, pixels, Loihi1SimCfg(select_tag="fixed_pt")), expected)


def reads_potentials_and_counts(directory, x):
    program = lifc.load(directory)
    x = x.copy()
    x[[0, 3], 0] = 2
    network = Network(program, input_levels=True, output_scale=2**16)
    data = network.stimulus(x)
    steps = data.shape[-1]
    sink, monitor = between_buffers(network, data), Monitor()
    monitor.probe(network.output, steps)
    with network:
        # Neither pause falls between samples.
        for part in (5, 17, steps - 22):
            network.run(RunSteps(num_steps=part), FIXED)
        sent, seen = sink.data.get(), monitor.get_data()[network.name]["output"]
        assert network.altered_inputs.get() == 2 * program.steps
    expected = program.run(x, decode="none", allow_loss=True)
    assert_same(network.rasters(seen.T), expected)
    assert_same(network.rasters(sent), np.rint(expected * 2**16))


def counts_overflows(directory, x):
    program = lifc.load(directory)
    network = Network(program)
    data = network.stimulus(x)
    between_buffers(network, data)
    (counted,) = run(network, FLOAT, data.shape[-1], network.overflows)
    assert counted == program.verify(x).overflows > 0


def closes_loops(directory, x):
    """One loop passes through Dense and LIF, and one straight through a LIF."""
    program, steps = lifc.load(directory), 40
    weights = np.random.RandomState(0).randint(0, 2, (6, 3))
    drive = x[0] / 2
    for latency in (0, 1):
        network = Network(
            program, continuous=True, latency=latency, record="hidden" * latency or None
        )
        relay = LIF(shape=(6,), du=1, dv=1, vth=0.5)
        if latency:
            network.s_out.connect(relay.a_in)
        else:
            dense = Dense(weights=weights)
            network.s_out.connect(dense.s_in)
            dense.a_out.connect(relay.a_in)
        relay.s_out.connect(network.s_in)
        Source(data=drive[:, None]).s_out.connect(network.s_in)
        monitor = Monitor()
        monitor.probe(network.s_out, steps)
        with relay:
            relay.run(RunSteps(num_steps=steps), FLOAT)
            seen = monitor.get_data()[network.name]["s_out"]

        stepper = program.stepper("hidden" if latency else None)
        expected = [np.zeros(stepper.output_size)]
        for _ in range(steps):
            back = expected[-1] if latency else weights @ expected[-1]
            expected.append(stepper.step(drive + (back > 0.5)))
        assert_same(seen, np.array(expected[:-1] if latency else expected[1:]))

    network, relay = Network(program, record="hidden", name="loop"), LIF(shape=(6,))
    network.s_out.connect(relay.a_in)
    relay.s_out.connect(network.s_in)
    with refused("'loop' is in a loop.*\n.*latency=1"):
        run(relay, FLOAT, 1)


class Wrapper(AbstractProcess):
    def __init__(self, program):
        super().__init__(program=program)
        self.s_in, self.s_out = InPort(shape=(6,)), OutPort(shape=(3,))


@implements(proc=Wrapper)
class WrapperModel(AbstractSubProcessModel):
    def __init__(self, process):
        self.network = Network(process.proc_params["program"], name="inner")
        process.s_in.connect(self.network.s_in)
        self.network.s_out.connect(process.s_out)


def failures_raise(directory, x):
    program = lifc.load(directory)

    def failing(value, **options):
        data = np.ones((6, 4))
        data[2, 3] = value
        return between_buffers(Network(program, name="net", **options), data)

    # In a run's last step, and with no call of `stop`.
    with refused("'net' failed in Lava's step 4: the step's input holds NaN"):
        failing(np.nan).run(RunSteps(num_steps=4), FLOAT)
    with refused("step 4: .* 255, far outside"), (sink := failing(255)):
        sink.run(RunSteps(num_steps=9, blocking=False), FLOAT)
        sink.wait()
    with refused("0.5, which is no level"), (sink := failing(0.5, input_levels=True)):
        sink.run(RunContinuous(), FLOAT)
        while sink.runtime._is_running:
            time.sleep(0.1)
            sink.pause()
            sink.run(RunContinuous())
    with refused("beyond 32 bits"):
        run(failing(1, input_scale=1, output_scale=2**40), FIXED, 4)
    with refused("fixed_pt Lava sends integers"):
        run(failing(1), FIXED, 4)
    with refused("sends potentials"):
        run(failing(1, input_scale=1), FIXED, 4)
    wrapper = Wrapper(program)
    sink = between_buffers(wrapper, np.full((6, 2), np.inf))
    with refused("'inner' failed in Lava's step 1"):
        run(sink, Loihi2SimCfg(exception_proc_model_map={wrapper: WrapperModel}), 2)
    assert not multiprocessing.active_children()


def bad_arguments_are_refused(directory, x):
    program = lifc.load(directory)
    for pattern, options in [
        ("'nowhere'", {"record": "nowhere"}),
        ("`period` is 0", {"period": 0}),
        ("`period` is 2.5", {"period": 2.5}),
        ("`latency` is -1", {"latency": -1}),
        ("sets the period", {"chip_timing": True, "latency": 1}),
        ("has no `period`", {"continuous": True, "period": 3}),
        ("take no `input_scale`", {"input_levels": True, "input_scale": 2}),
        ("`input_scale` is nan", {"input_scale": np.nan}),
        ("`output_scale` is 'x'", {"output_scale": "x"}),
    ]:
        with refused(pattern):
            Network(program, **options)
    with refused("absent"):
        Network(directory / "absent")
    network = Network(program, input_levels=True)
    for shape in [(), (6,), (0, 6), (2, 7), (2, 11, 6)]:
        with refused(r"give \[samples, 6\] or \[samples, 12, 6\]"):
            network.stimulus(np.zeros(shape))
    with refused("spans nan"):
        network.stimulus(x * np.nan)
    with refused(r"give \[3, steps\]"):
        network.rasters(np.zeros((12, 3)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", lifc.LifcWarning)
    globals()[sys.argv[1]](Path(sys.argv[2]), np.load(sys.argv[3]))
