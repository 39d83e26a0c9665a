"""The chip's update, in the documented order."""

import ctypes
import os

import numpy as np

from spinnaker2.neuron_models import CUSTOM_MODELS

# Tutorial 05 fits 26 neurons, with six parameters and 784 two-byte synapses each, on a core. A
# source costs 24 bytes on each core that it reaches.
SOURCE_BYTES = 24
CORE_BYTES = 784 * (SOURCE_BYTES + 2 * 26) + 26 * 4 * 6
# In a millisecond a core handles about 16,000 events beside few neurons, and 12,000 beside 1,024.
EVENT_SECONDS = 1e-3 / 16_000
NEURON_SECONDS = (1e-3 - 12_000 * EVENT_SECONDS) / 1024
BOARD = {"was reset": False}


def log(line, variable="STAND_IN_LOG"):
    with open(os.environ.get(variable, os.devnull), "a") as file:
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


def neurons_by_core(population):
    return np.bincount(np.arange(population.size) // population.per_core)


def check_memory(network, population):
    """Parameters and state share the memory of the synapses, which have 32 bits."""
    custom = CUSTOM_MODELS.get(population.model)
    words = len(custom.default_params if custom else population.params) + 3
    used = 4 * words * neurons_by_core(population)
    for projection in network.projections:
        if projection.post is population:
            core = projection.target // population.per_core
            heard = np.unique(core * projection.pre.size + projection.source) // projection.pre.size
            used += 4 * np.bincount(core, minlength=len(used))
            used += SOURCE_BYTES * np.bincount(heard, minlength=len(used))
    if used.max() > CORE_BYTES or (population.record and not population.record_on_dram):
        raise MemoryError(population.name)


def place(network, cores):
    """Each population gets cores of its own, spike sources too."""
    assert len({population.name for population in network.populations}) == len(network.populations)
    assert sum(len(neurons_by_core(p)) for p in network.populations) <= cores, "too few cores"
    for population in network.populations:
        if population.model != "spike_list":
            check_memory(network, population)


def run(network, time_steps):
    """Returns the seconds of the longest step of any core."""
    steppers = {}
    for population in network.populations:
        population.fired = np.zeros((time_steps, population.size), bool)
        population.voltages = np.zeros((time_steps, population.size), np.float32)
        if population.model == "spike_list":
            for neuron, train in population.params.items():
                population.fired[train, neuron] = True
        else:
            make = custom_neurons if population.model in CUSTOM_MODELS else stock_neurons
            steppers[population] = make(population)
    longest = 0
    for t in range(time_steps):
        sums = {population: np.zeros((2, population.size)) for population in steppers}
        seconds = {p: NEURON_SECONDS * neurons_by_core(p) for p in steppers}
        for p in network.projections:
            sent = t - 1 - p.delay
            active = (sent >= 0) & p.pre.fired[np.maximum(sent, 0), p.source]
            seconds[p.post] += EVENT_SECONDS * np.bincount(
                p.target // p.post.per_core, active, len(seconds[p.post])
            )
            for total, sign in zip(sums[p.post], (1, -1), strict=True):
                total += np.bincount(p.target, np.maximum(sign * p.weight * active, 0), p.post.size)
        for population, step in steppers.items():
            population.fired[t], population.voltages[t] = step(*sums[population].astype(np.float32))
            longest = max(longest, seconds[population].max())
    return longest
