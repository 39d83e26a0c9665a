"""Builds workload D as a Brian2 standalone C++ program, and returns a function that runs it."""

import os
import sys

import brian2
import numpy as np

# Brian2 would present every uncaught exception as its own fault.
sys.excepthook = sys.__excepthook__


def build(arrays, folder, decay, steps):
    """`arrays` is the folder that `bench_library sparse` wrote."""
    drive, sources, weights = (
        np.load(arrays / f"{name}.npy") for name in ("drive", "sources", "weights")
    )
    brian2.set_device("cpp_standalone", build_on_run=False)
    brian2.prefs.core.default_float_dtype = np.float32
    brian2.prefs.devices.cpp_standalone.extra_make_args_unix = [f"-j{os.cpu_count()}"]
    cells = brian2.NeuronGroup(
        len(drive),
        "v : 1\narriving : 1\ndrive : 1 (constant)\nfired : integer\ndecay : 1 (shared, constant)",
        threshold="v > 1",
        reset="v = 0\nfired += 1",
    )
    cells.drive = drive.ravel()
    cells.decay = decay  # As a literal, it would make the update run in double.
    cells.run_regularly("v = decay * v + drive + arriving\narriving = 0")
    synapses = brian2.Synapses(cells, cells, "w : 1 (constant)", on_pre="arriving_post += w")
    # Brian2 keeps synapses in the order given, and is fastest with each source's together.
    order = np.argsort(sources.ravel(), kind="stable")
    synapses.connect(i=sources.ravel()[order], j=order // sources.shape[1])
    synapses.w = weights.ravel()[order]
    brian2.Network(cells, synapses).run(steps * brian2.defaultclock.dt, namespace={})
    brian2.device.build(directory=str(folder), run=False, with_output=False)

    def run():
        """Returns Brian2's own time for its simulation loop, and each cell's spike count."""
        brian2.device.run(with_output=False)
        return brian2.device._last_run_time, np.array(cells.fired[:])[None]

    return run
