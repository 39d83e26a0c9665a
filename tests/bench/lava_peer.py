"""Times the Lava network that lifc emitted, and prints JSON. Run it with Lava's Python.

python lava_peer.py DIR/loihi2 INPUT.npy
"""

import importlib
import json
import multiprocessing
import os
import sys
import time
from pathlib import Path

import numpy as np


def main():
    folder, data = map(Path, sys.argv[1:])
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    emitted = importlib.import_module("run")
    emitted.import_lava()
    network = emitted.Network()
    read = network.output(None)
    seconds = multiprocessing.RawValue("d")
    last_step = {}

    def on_step(_samples):
        # Each Lava run calls this from a new process, so its start and first step are left out.
        now = time.perf_counter()
        seconds.value += now - last_step.get(os.getpid(), now)
        last_step[os.getpid()] = now

    records = network.run(network.quantize(data, False), network.variables(read), on_step)
    output = np.concatenate([network.decode(read, record) for record in records])
    print(json.dumps({"seconds": seconds.value, "output": output.tolist()}))


if __name__ == "__main__":
    main()
