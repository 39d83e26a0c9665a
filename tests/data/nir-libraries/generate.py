"""Regenerates this folder: small models as their libraries export them, and what they compute.

For each model it writes NAME.nir and NAME.expected.npy, the output's raster for input.npy. It needs
snnTorch 1.0.0, Norse 1.1.0, Sinabs 3.1.3 and h5py, and two runs, because no one version of nir
suits all three exporters:

    python generate.py snntorch    with nir 1.0.8
    python generate.py others      with nir 1.0.4
"""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import nir
import numpy as np
import sinabs
import sinabs.layers as sl
import snntorch as snn
import torch
from snntorch.export_nir import export_to_nir
from torch import Tensor, nn

# Norse 1.1.0 decorates functions with TorchScript, which recent PyTorch lacks. They run without it.
vars(torch.jit).setdefault("script", lambda function: function)
norse = importlib.import_module("norse.torch")

FOLDER = Path(__file__).parent
SAMPLES, STEPS, INPUTS, WIDTH = 3, 40, 6, 5


def uniform(low: float, high: float) -> Tensor:
    return torch.empty(WIDTH).uniform_(low, high)


def linear(inputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, WIDTH)
    layer.weight.data = gain * (torch.rand(WIDTH, inputs) - 0.3)
    return layer


def save(name: str, graph: Any, output: Tensor) -> None:
    assert output.shape == (SAMPLES, STEPS, WIDTH) and output.std() > 0.1, name
    nir.write(FOLDER / f"{name}.nir", graph)
    np.save(FOLDER / f"{name}.expected.npy", output.detach().numpy().astype(np.float32))


def snntorch_model(name: str, make: Callable[..., Any], data: Tensor, **options: Any) -> None:
    neurons = make(
        beta=uniform(0.6, 0.95), threshold=uniform(0.7, 1.3), init_hidden=True, **options
    )
    model = nn.Sequential(linear(INPUTS, 0.6), neurons)
    samples = []
    for sample in data:
        neurons.reset_mem()
        samples.append(torch.cat([model(step[None]) for step in sample]))
    save(name, export_to_nir(model, data[0, :1], ignore_dims=[0]), torch.stack(samples))


def norse_model(name: str, layers: list[Any], data: Tensor) -> None:
    model = norse.SequentialState(*layers)
    state, steps = None, []
    for step in range(STEPS):
        output, state = model(data[:, step], state)
        steps.append(output)
    save(name, norse.to_nir(model, data[:1, 0]), torch.stack(steps, 1))


def sinabs_model(name: str, layers: list[Any], data: Tensor) -> None:
    model = nn.Sequential(*layers)
    output = model(data)
    save(name, sinabs.to_nir(model, data[:1, :1]), output)


def storage_forms() -> None:
    """Writes the ways of storing data that lifc's own HDF5 writer cannot produce."""
    values = np.arange(-30, 30).reshape(20, 3)
    with h5py.File(FOLDER / "storage.h5", "w", libver=("v110", "v110"), userblock_size=512) as file:
        file["half"] = values.astype(np.float16)
        file["big_endian"] = values.astype(">i2")
        for compression in ("gzip", "lzf"):
            file.create_dataset(
                compression,
                data=values.astype("f8"),
                chunks=(8, 3),
                compression=compression,
                shuffle=True,
                fletcher32=True,
            )
        file["alias"] = h5py.SoftLink("/half")
        file["fixed"] = np.array([b"ab", b"cdef"])
        file["compound"] = np.zeros(2, dtype="i4,f4")
        file.create_dataset("unwritten", shape=(1 << 13, 1 << 14), dtype="f4", chunks=(1, 1 << 14))
        file.create_dataset("huge", shape=(1 << 40, 1 << 20), dtype="f4", chunks=(1, 64))
        file.create_dataset("huge_chunk", (4,), "f4", maxshape=(None,), chunks=(1 << 27,))
        file.create_dataset("plugin", (4,), "f4", compression=32015, allow_unknown_filter=True)

    def refused(name: str) -> Any:
        return h5py.File(FOLDER / f"{name}.h5", "w", libver=("v110", "v110"))

    with refused("external_link") as file:
        file["data"] = h5py.ExternalLink("storage.h5", "/half")
    with refused("soft_external_link") as file:
        file["a"] = h5py.SoftLink("/z")
        file["z"] = h5py.ExternalLink("storage.h5", "/half")
    with refused("external_storage") as file:
        file.create_dataset("data", (4,), "u1", external=[("input.npy", 0, 4)])
    with refused("virtual") as file:
        layout = h5py.VirtualLayout((20, 3), "f2")
        layout[:] = h5py.VirtualSource("storage.h5", "half", (20, 3))
        file.create_virtual_dataset("data", layout)
    with refused("cycle") as file:
        file["a/b"] = file.create_group("a")
    with refused("huge_weight") as file:
        file["node/type"] = "Linear"
        file.create_dataset("node/weight", shape=(1 << 13, 1 << 14), dtype="f4")


def snntorch_models(data: Tensor) -> None:
    recurrent = {"linear_features": WIDTH}
    snntorch_model("snntorch_leaky", snn.Leaky, data)
    snntorch_model("snntorch_leaky_zero", snn.Leaky, data, reset_mechanism="zero")
    snntorch_model("snntorch_leaky_no_delay", snn.Leaky, data, reset_delay=False)
    snntorch_model("snntorch_synaptic", snn.Synaptic, data, alpha=uniform(0.1, 0.5))
    snntorch_model("snntorch_rleaky", snn.RLeaky, data, **recurrent)
    snntorch_model("snntorch_rsynaptic", snn.RSynaptic, data, alpha=uniform(0.1, 0.5), **recurrent)


def other_models(data: Tensor) -> None:
    def membrane() -> dict[str, Tensor]:
        return {"tau_mem_inv": uniform(100, 300), "v_leak": uniform(-0.2, 0.3)}

    lif = norse.LIFParameters(tau_syn_inv=uniform(200, 500), v_th=uniform(0.7, 1.3), **membrane())
    box = norse.LIFBoxParameters(v_th=uniform(0.7, 1.3), **membrane())
    readout = norse.LIBoxCell(norse.LIBoxParameters(**membrane()))
    iaf = norse.IAFCell(norse.IAFParameters(v_th=uniform(0.7, 1.3)))
    norse_model("norse_lif", [linear(INPUTS, 2), norse.LIFCell(lif)], data)
    norse_model(
        "norse_box", [linear(INPUTS, 5), norse.LIFBoxCell(box), linear(WIDTH, 4), readout], data
    )
    norse_model("norse_iaf", [linear(INPUTS, 1), iaf], data)

    sinabs_model("sinabs_iaf", [linear(INPUTS, 3), sl.IAF(spike_threshold=uniform(0.7, 1.3))], data)
    leaky = sl.LIF(tau_mem=uniform(2, 6), spike_threshold=uniform(0.7, 1.3))
    sinabs_model(
        "sinabs_lif", [linear(INPUTS, 8), leaky, linear(WIDTH, 1), sl.ExpLeak(uniform(2, 6))], data
    )


def main() -> None:
    torch.manual_seed(1)
    data = (torch.rand(SAMPLES, STEPS, INPUTS) < 0.4).float()
    np.save(FOLDER / "input.npy", data.numpy().astype(np.uint8))
    {"snntorch": snntorch_models, "others": other_models}[sys.argv[1]](data)
    storage_forms()


if __name__ == "__main__":
    main()
