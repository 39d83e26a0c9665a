"""The chip's update, in the documented order."""

import ctypes
import os

import numpy as np

from spinnaker2.neuron_models import CUSTOM_MODELS


def log(line):
    with open(os.environ.get("STAND_IN_LOG", os.devnull), "a") as file:
        print(line, file=file)


def stock_neurons(population):
    def parameter(name):
        return np.asarray(population.params.get(name, 0), np.float32)

    v = parameter("v_init")
    excitation = inhibition = np.float32(0)

    def step(up, down):
        nonlocal v, excitation, inhibition
        excitation = parameter("exc_decay") * excitation + up
        inhibition = parameter("inh_decay") * inhibition + down
        v = parameter("alpha_decay") * v + (excitation - inhibition) + parameter("i_offset")
        fired = v >= parameter("threshold")
        subtracts = population.params["reset"] == "reset_by_subtraction"
        v = np.where(fired, v - parameter("threshold") if subtracts else parameter("v_reset"), v)
        assert v.dtype == np.float32
        return fired, v

    return step


def custom_neurons(population):
    """Runs the model's C, which the test has built with chip_side/ into the model's folder."""
    application = CUSTOM_MODELS[population.model]
    library = ctypes.CDLL(str(application().get_app_path() / "model.so"))
    values = application.default_params | population.params
    columns = [np.broadcast_to(value, population.size).view(np.int32) for value in values.values()]
    params = np.ascontiguousarray(np.column_stack(columns))
    assert params[0].nbytes == library.parameter_bytes()
    # Only the fields that the SDK sets may be relied on.
    states = np.full((population.size, library.state_bytes()), 0x55, np.uint8)

    def call(function, *arrays):
        function(population.size, *(ctypes.c_void_p(array.ctypes.data) for array in arrays))

    call(library.initialise, states, params)

    def step(up, down):
        fired, v = np.zeros(population.size, bool), np.zeros(population.size, np.float32)
        call(library.update, states, params, up, -down, fired, v)
        return fired, v

    return step


def check_cores(network, population, tick_seconds):
    """A source costs 24 bytes on each core that it reaches, and a 32-bit synapse 4."""
    used, synapses = np.zeros((2, -(-population.size // population.per_core)))
    for projection in network.projections:
        if projection.post is population:
            core = projection.target // population.per_core
            heard = np.unique(core * projection.pre.size + projection.source) // projection.pre.size
            synapses += np.bincount(core, minlength=len(used))
            used += 24 * np.bincount(heard, minlength=len(used))
    assert synapses.max() <= 12e6 * tick_seconds, "a core could overrun its tick"
    if (used + 4 * synapses).max() > 58 * 1024 or (
        population.record and not population.record_on_dram
    ):
        raise MemoryError(population.name)


def run(network, time_steps, tick_seconds):
    assert len({population.name for population in network.populations}) == len(network.populations)
    steppers = {}
    for population in network.populations:
        population.fired = np.zeros((time_steps, population.size), bool)
        population.voltages = np.zeros((time_steps, population.size), np.float32)
        if population.model == "spike_list":
            for neuron, train in population.params.items():
                population.fired[train, neuron] = True
        else:
            check_cores(network, population, tick_seconds)
            make = custom_neurons if population.model in CUSTOM_MODELS else stock_neurons
            steppers[population] = make(population)
    for t in range(time_steps):
        sums = {population: np.zeros((2, population.size)) for population in steppers}
        for p in network.projections:
            sent = t - 1 - p.delay
            arriving = p.weight * ((sent >= 0) & p.pre.fired[np.maximum(sent, 0), p.source])
            for total, sign in zip(sums[p.post], (1, -1), strict=True):
                total += np.bincount(p.target, np.maximum(sign * arriving, 0), p.post.size)
        for population, step in steppers.items():
            population.fired[t], population.voltages[t] = step(*sums[population].astype(np.float32))
