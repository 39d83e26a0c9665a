"""Reads network.json and its arrays, and turns samples into levels and records into outputs."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from array_files import load_inputs
from coding import Array, InputError, as_samples, decoded, reads_potentials, to_levels

Spec = dict[str, Any]
# By population and variable ("s" for messages, "u" or "v"): [..., steps, neurons].
Record = dict[tuple[int, str], Array]

TABLE_FORMAT = 2


class Tables:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.spec: Spec = json.loads((folder / "network.json").read_text(encoding="utf-8"))
        if self.spec.get("format") != TABLE_FORMAT:
            raise InputError("network.json comes from another version of lifc; compile again")
        # Where the program has none, the input sets them.
        self.steps: int = self.spec["steps"] or 0
        # By its name as a source, an input's place in a step of levels.
        self.columns: dict[str, slice] = {}
        self.width = 0
        for k, spec in enumerate(self.spec["inputs"]):
            self.columns[f"input{k}"] = slice(self.width, self.width + spec["size"])
            self.width += spec["size"]

    def table(self, name: str) -> Array:
        table: Array = np.load(self.folder / name, allow_pickle=False)
        return table

    def per_neuron(self, entry: str | float, size: int) -> Array:
        return self.table(entry) if isinstance(entry, str) else np.full(size, float(entry))

    def quantize(self, source: Path, allow_loss: bool) -> Array:
        """Returns integer levels as [samples, 1 or steps, the values of all inputs]."""
        arrays = load_inputs(source, [spec["name"] for spec in self.spec["inputs"]])
        self.steps = self.steps or int(np.atleast_3d(arrays[0]).shape[1])
        parts = []
        for spec, data in zip(self.spec["inputs"], arrays, strict=True):
            scale = self.per_neuron(spec["levels_per_unit"], spec["size"])
            samples = as_samples(data, self.steps, spec["size"])
            parts.append(to_levels(samples, scale, spec["min"], spec["max"], allow_loss))
        steps = max(part.shape[1] for part in parts)
        return np.concatenate([part.repeat(steps // part.shape[1], 1) for part in parts], axis=2)

    def output(self, name: str | None) -> Spec:
        outputs: list[Spec] = self.spec["outputs"]
        for output in outputs:
            if output["name"] == name if name else output["is_default"] or len(outputs) == 1:
                return output
        raise InputError(f"give --output-node one of {[output['name'] for output in outputs]}")

    def variables(self, output: Spec) -> set[tuple[int, str]]:
        states = output["parts"] if reads_potentials(output) else []
        wanted = {(part["population"], "s") for part in output["parts"]}
        return wanted | {(part["population"], part["variable"]) for part in states}

    def decode(self, output: Spec, record: Record) -> Array:
        raster = np.zeros((*next(iter(record.values())).shape[:-1], output["size"]))
        for part in output["parts"]:
            values = record[part["population"], "s"]
            names = ("positions", "gain", "offset", "spike_gain")
            positions, gain, offset, spike_gain = (
                self.per_neuron(part[name], values.shape[-1]) for name in names
            )
            if reads_potentials(output):
                values = (
                    gain * record[part["population"], part["variable"]]
                    + offset
                    + spike_gain * values
                )
            # Copies of a neuron share a position.
            np.add.at(raster.T, positions.astype(int), values.T)
        return decoded(raster, output)

    def read_request(self, folder: Path) -> tuple[Spec, Array, set[tuple[int, str]]]:
        """Returns what lifc's device asks, the levels to run, and the variables that it wants."""
        request = json.loads((folder / "request.json").read_text(encoding="utf-8"))
        self.steps = request["steps"]
        levels = np.load(folder / "input.npy", mmap_mode="r")
        return request, levels, {(p, name) for p, name in request["wanted"]}


def append_record(folder: Path, record: Record) -> None:
    """Answers lifc's device with each variable as raw int32."""
    for (p, variable), values in record.items():
        with (folder / f"{variable}{p}.bin").open("ab") as file:
            file.write(values.astype("<i4").tobytes())
