"""Builds a network from the tables with py-spinnaker2, and reads what it records."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from coding import Array, InputError
from custom_neuron import lifc_integer
from sdk_synapses import synapses_of
from tables import Record, Spec, Tables

MAX_WEIGHT = (1 << 20) - 1
SOURCES_PER_CORE = 256
# Up to version 0.8.0, no two networks of a process may share a name.
_NAMES = (f"lifc{number}" for number in itertools.count())
INT32 = np.iinfo(np.int32)

# Rows of source, target, weight and delay. The SDK adds one step to the delay.
Connections = list[list[int]]


def connections(source: Array, target: Array, weight: Array, delay_steps: int = 1) -> Connections:
    """Rounds the weights, which the SDK would truncate."""
    rows = np.column_stack([source, target, np.rint(weight), np.full(len(source), delay_steps - 1)])
    kept: Connections = rows[rows[:, 2] != 0].astype(np.int64).tolist()
    return kept


def shared_out(weights: Array) -> tuple[int, Connections]:
    """Returns how many sources it takes to add up to each neuron's weight, and their synapses."""
    whole = np.rint(weights)
    count = int(np.ceil(np.abs(whole).max() / MAX_WEIGHT))
    source, target = np.indices((count, len(whole))).reshape(2, -1)
    share = np.clip(np.abs(whole[target]) - source * MAX_WEIGHT, 0, MAX_WEIGHT)
    return count, connections(source, target, np.sign(whole[target]) * share)


class SdkNetwork:
    """One of the tables' plans: for stock or integer neurons, and constant or varying input."""

    def __init__(self, tables: Tables, integer: bool, constant: bool) -> None:
        self.tables = tables
        self.integer = integer
        plans = tables.spec["plans"]["integer" if integer else "stock"]
        self.plan: Spec = plans["constant" if constant else "varying"]
        if self.plan["obstacle"]:
            raise InputError(
                f"py-spinnaker2 cannot run this network on {'custom' if integer else 'its stock'} "
                f"neurons: {self.plan['obstacle']}"
            )
        # One spare, since the simulator drops a step from the record of a current-based neuron.
        self.ticks: int = tables.steps + self.plan["extra_ticks"] + 1
        self.populations: list[Spec] = self.plan["populations"]
        self.projections: list[Spec] = tables.spec["projections"]
        self.bit_values = np.array(tables.spec["bit_values"])
        self.on_chip = {
            k: self.connect(self.projections[k], spec["unit_exponent"], spec["input_bits"])
            for spec in self.populations
            for k in spec["projections"]
        }
        self.on_host = {
            k: synapses_of(tables, projection)
            for k, projection in enumerate(self.projections)
            if projection["source"] in tables.columns
        }

    def spread(self) -> None:
        """Halves the neurons per core, after the SDK has found them too many."""
        if all(spec["neurons_per_core"] == 1 for spec in self.populations):
            raise MemoryError("a neuron's synapses do not fit a core")
        for spec in self.populations:
            spec["neurons_per_core"] = (spec["neurons_per_core"] + 1) // 2

    def connect(self, projection: Spec, unit_exponent: int, bits: int) -> Connections:
        source, target, weight = synapses_of(self.tables, projection)
        weight = weight * 2.0 ** (projection["shift"] - unit_exponent)
        if projection["source"] not in self.tables.columns:
            return connections(source, target, weight, projection["delay_steps"])
        return connections(
            (source[:, None] * bits + np.arange(bits)).ravel(),
            np.repeat(target, bits),
            np.outer(weight, self.bit_values[:bits]).ravel(),
        )

    def own(self, k: int, levels: Array) -> Array:
        """Returns the levels of the input that projection k reads."""
        return levels[:, self.tables.columns[self.projections[k]["source"]]]

    def drive_values(self, drive: Spec, size: int, levels: Array) -> Array:
        """Returns a drive for one sample, in the program's units."""
        values = self.tables.per_neuron(drive["values"], size)
        for k in drive["inputs"]:
            source, target, weight = self.on_host[k]
            sums = np.bincount(target, weight * self.own(k, levels)[0, source], size)
            values = values + np.floor(sums * 2.0 ** self.projections[k]["shift"])
        return values

    def parameters(self, spec: Spec, levels: Array) -> Spec:
        size = spec["size"]
        values = {
            name: self.tables.per_neuron(entry, size) for name, entry in spec["parameters"].items()
        }
        unit = 1.0 if self.integer else 2.0 ** spec["unit_exponent"]
        for drive in spec["drives"]:
            if drive["parameter"]:
                values[drive["parameter"]] = self.drive_values(drive, size, levels) / unit
        if self.integer:
            if any(v.min() < INT32.min or v.max() > INT32.max for v in values.values()):
                raise InputError(f"this input drives {spec['name']!r} beyond 32 bits")
            return {name: v.astype(np.int32) for name, v in values.items()}
        lists = {name: v.astype(np.float32).tolist() for name, v in values.items()}
        if "t_refract" in values:
            lists["t_refract"] = values["t_refract"].astype(int).tolist()
        return {**lists, "reset": spec["reset"]}

    def stimuli(self, spec: Spec, levels: Array) -> Iterator[tuple[list[list[int]], Connections]]:
        """Yields a population's groups of spike sources: when each fires, and their synapses."""
        # A spike acts one step after it is sent.
        origin = spec["start_tick"] - 1
        for drive in spec["drives"]:
            if not drive["parameter"]:
                values = self.drive_values(drive, spec["size"], levels)
                count, synapses = shared_out(values / 2.0 ** spec["unit_exponent"])
                first = origin + drive["first_step"]
                yield (
                    [list(range(first, min(first + drive["steps"], self.ticks)))] * count,
                    synapses,
                )
        for k in spec["projections"]:
            if self.projections[k]["source"] in self.tables.columns:
                lag = self.projections[k]["lag_steps"]
                sent = self.own(k, levels)[: max(len(levels) - lag, 0)]
                bits = (sent[..., None] >> np.arange(spec["input_bits"])) & 1
                trains = bits.reshape(len(sent), bits.shape[1] * bits.shape[2]).T
                yield [(np.flatnonzero(t) + origin + lag).tolist() for t in trains], self.on_chip[k]
                if spec["input_bits"] < len(self.bit_values):
                    yield self.host_sums(spec, k, sent, origin + lag)

    def host_sums(
        self, spec: Spec, k: int, sent: Array, origin: int
    ) -> tuple[list[list[int]], Connections]:
        """Returns sources that each bring one step's sums of the input's higher bits."""
        source, target, weight = self.on_host[k]
        gain = 2.0 ** (self.projections[k]["shift"] - spec["unit_exponent"])
        high = sent & -(1 << spec["input_bits"])
        trains: list[list[int]] = []
        synapses: Connections = []
        for step in np.flatnonzero(high.any(axis=1)).tolist():
            count, rows = shared_out(
                gain * np.bincount(target, weight * high[step, source], spec["size"])
            )
            synapses += [[row[0] + len(trains), *row[1:]] for row in rows]
            trains += [[origin + step]] * count
        return trains, synapses

    def build(self, snn: Any, levels: Array, wanted: set[tuple[int, str]]) -> tuple[Any, list[Any]]:
        """Returns the SDK's network for one sample, and its populations of neurons."""
        network = snn.Network(next(_NAMES))
        neurons = []
        for p, spec in enumerate(self.populations):
            asked = {name for population, name in wanted if population == p}
            record = ["spikes"] if asked and spec["fires"] else []
            record += ["v"] if "v" in asked or (asked and not spec["fires"]) else []
            population = snn.Population(
                size=spec["size"],
                neuron_model=spec["model"],
                params=self.parameters(spec, levels),
                name=f"population{p}",
                record=record,
                record_on_dram=bool(record),  # The cores' own memory is planned for synapses.
            )
            population.set_max_atoms_per_core(spec["neurons_per_core"])
            network.add(population)
            neurons.append(population)
        for p, spec in enumerate(self.populations):
            incoming = [
                (neurons[self.projections[k]["source"]], self.on_chip[k])
                for k in spec["projections"]
                if self.projections[k]["source"] not in self.tables.columns
            ]
            own = np.arange(spec["size"])
            for feedback in spec["feedback"]:
                weights = self.tables.per_neuron(feedback["weights"], spec["size"])
                weights = weights / 2.0 ** spec["unit_exponent"]
                incoming += [(neurons[p], connections(own, own, weights, feedback["delay_steps"]))]
            for n, (trains, synapses) in enumerate(self.stimuli(spec, levels)):
                if synapses:
                    source = snn.Population(
                        size=len(trains),
                        neuron_model="spike_list",
                        params=dict(enumerate(trains)),
                        name=f"source{p}_{n}",
                    )
                    source.set_max_atoms_per_core(min(len(trains), SOURCES_PER_CORE))
                    network.add(source)
                    incoming.append((source, synapses))
            for source, synapses in incoming:
                if synapses:
                    network.add(snn.Projection(pre=source, post=neurons[p], connections=synapses))
        return network, neurons

    def spikes(self, spec: Spec, population: Any) -> Array:
        raster = np.zeros((self.ticks, spec["size"]), np.int32)
        for neuron, ticks in population.get_spikes().items():
            raster[np.asarray(ticks, dtype=int), neuron] = 1
        return raster[spec["start_tick"] : spec["start_tick"] + self.tables.steps]

    def potentials(self, spec: Spec, population: Any) -> Array:
        """Returns them in the program's units."""
        traces = population.get_voltages()
        own_steps = np.arange(self.tables.steps) + spec["start_tick"]
        recorded: Array = np.array([traces[i] for i in range(spec["size"])], float).T[own_steps]
        if self.integer:
            exact: Array = lifc_integer.potentials(recorded)
            return exact
        if spec["records_early_reset"]:
            thresholds = self.tables.per_neuron(spec["parameters"]["threshold"], spec["size"])
            recorded += thresholds * self.spikes(spec, population)
        scaled = np.rint(recorded * 2.0 ** spec["unit_exponent"])
        values: Array = np.clip(scaled, INT32.min, INT32.max).astype(np.int32)
        return values

    def read(self, neurons: list[Any], wanted: set[tuple[int, str]]) -> Record:
        record = {}
        for p, name in wanted:
            spec = self.populations[p]
            reader = self.spikes if name == "s" and spec["fires"] else self.potentials
            record[p, name] = reader(spec, neurons[p])
        return record
