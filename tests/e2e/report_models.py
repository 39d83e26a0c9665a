"""Networks of awkward shapes and names, for the report to draw."""

import h5py
import nir
import numpy as np
from support import lifc

HOSTILE_NAMES = [
    "<script>document.title='owned'<\\script>",
    '"><img src=x onerror=alert(1)>',
    "' onmouseover='alert(1) {} &amp; <!--",
    "two\nlines \u202e\u795e\u7d4c",
    "caf\u00e9 in Latin-1",
    "W" * 3000,
]


def lif(size):
    ones = np.ones(size)
    return nir.LIF(tau=1e-3 * ones, r=10 * ones, v_leak=0 * ones, v_threshold=ones)


def integrator(size):
    ones = np.ones(size)
    return nir.LI(tau=1e-3 * ones, r=10 * ones, v_leak=0 * ones)


def break_encoding(model):
    """Turns each é of a name into a byte that is not UTF-8, which Python's nir cannot write."""

    def broken(name):
        return name.replace("é".encode(), b"\xe9")

    with h5py.File(model, "r+") as file:
        graph = file["node"]
        for name in [name for name in graph["nodes"] if "é" in name]:
            graph["nodes"].move(name, broken(name.encode()))
        graph["edges"][...] = [[broken(name) for name in edge] for edge in graph["edges"]]


def compile_layers(folder, target, layers, steps=12, links=(), options=()):
    """Compiles a chain of named neurons, with further links between those at two positions.

    Returns the directory and the options that read its data.
    """
    random = np.random.RandomState(2)
    names = ["input", *layers]
    sizes = [6, *(len(layer.tau) for layer in layers.values())]
    nodes = {
        "input": nir.Input(np.array([6])),
        **layers,
        "output": nir.Output(np.array(sizes[-1:])),
    }
    edges = [(names[-1], "output")]
    chain = [(k, k + 1) for k in range(len(layers))]
    for source, sink in [*chain, *links]:
        weight = random.uniform(-1, 3, (sizes[sink], sizes[source])) / sizes[source]
        synapses = f"{names[sink]} from {source}"
        nodes[synapses] = nir.Linear(weight=weight if (source, sink) in chain else weight / 8)
        edges += [(names[source], synapses), (synapses, names[sink])]
    model, samples, directory = folder / "model.nir", folder / "input.npy", folder / "compiled"
    nir.write(model, nir.NIRGraph(nodes, edges, type_check=False))
    break_encoding(model)
    np.save(samples, random.uniform(0, 1, (4, 6)).astype(np.float32))
    settings = ("--dt", "1e-4", "--reset", "subtract", "--steps", steps, "--target", target)
    # Spikes need not reach the end of these chains.
    options = (*options, "--allow-loss")
    lifc("compile", model, *settings, "--calibrate", samples, *options, "-o", directory)
    return directory, "--input", samples, "--allow-loss"


def hostile(folder, target="loihi2"):
    return compile_layers(folder, target, {name: lif(5) for name in HOSTILE_NAMES})


def single(folder):
    return compile_layers(folder, "spinnaker2", {"only": lif(1)}, steps=1)


def deep(folder):
    layers = {f"block{k}": lif(8) for k in range(70)}
    skips = [(k, k + 3) for k in range(1, 60, 2)]
    return compile_layers(folder, "spinnaker2", layers, links=[*skips, (4, 4), (9, 9)])


def long(folder):
    layers = {"hidden": lif(300), "readout": integrator(30)}
    return compile_layers(folder, "loihi2", layers, steps=1000, links=[(1, 1), (0, 2)])


def spread(folder):
    layers = {"wide": lif(2000), "out": lif(4)}
    return compile_layers(folder, "spinnaker2", layers, options=("--neurons-per-core", 1))
