"""Whether a network fits, and what a sample costs."""

import json

import nir
import numpy as np
import pytest
from graphs import chain, lif
from support import EXAMPLES, PIXELS, example_arguments, lifc, lifc_json, refusal

DATA = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", "--limit", 32, *PIXELS)


@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
def test_a_network_spills_onto_further_chips_unless_forbidden(target, tmp_path):
    model = example_arguments("mlp", paper=True)
    arguments = ("compile", *model, "--target", target, "--neurons-per-core", 1, "-o", tmp_path)
    message = refusal(*arguments, "--max-chips", 1)
    assert "needs 266 cores" in message and "neurons (266 needed" in message
    assert not any(tmp_path.iterdir())
    found = lifc_json(*arguments, "--max-chips", 3)
    assert (found["cores"], found["chips"]) == (266, 3 if target == "loihi2" else 2)
    assert len({(core["chip"], core["slot"]) for core in found["core_use"]}) == 266


def test_cost_counts_the_simulated_spikes(tmp_path):
    model = example_arguments("tutorial")
    cost = lifc_json("compile", *model, *DATA, "--target", "spinnaker2", "-o", tmp_path / "out")[
        "cost"
    ]
    spikes = []
    for node in ("1", "3"):
        lifc(
            "run",
            tmp_path / "out",
            "--input",
            *DATA[1:],
            "--record",
            node,
            "-o",
            tmp_path / "x.npy",
        )
        spikes.append(np.load(tmp_path / "x.npy").sum(dtype=float) / 32)
    assert cost["spikes"] == pytest.approx(sum(spikes))
    assert cost["synaptic_events"] == pytest.approx(10 * spikes[0])


def test_work_is_spread_over_cores_to_meet_the_tick(tmp_path):
    arguments = ("compile", *example_arguments("conv"), *DATA, "--target", "spinnaker2")
    by_default, relaxed = (
        lifc_json(*arguments, *tick, "-o", tmp_path) for tick in ((), ("--tick", 0.02))
    )
    assert by_default["longest_step_seconds"] < by_default["tick_seconds"] == 1e-3
    assert 1e-3 < relaxed["longest_step_seconds"] < relaxed["tick_seconds"] == 0.02
    assert relaxed["cores"] < by_default["cores"]
    assert by_default["warnings"] == relaxed["warnings"] == []
    emitted = json.loads((tmp_path / "spinnaker2/sdk/network.json").read_text())
    assert emitted["tick_seconds"] == 0.02


def test_the_tick_grows_only_where_cores_cannot_help(tmp_path):
    weights = np.random.RandomState(0).uniform(0, 1e-4, (2, 20_000))
    nir.write(tmp_path / "wide.nir", chain(20_000, fc=nir.Linear(weights), out=lif(2)))
    np.save(tmp_path / "in.npy", np.random.RandomState(1).rand(8, 6, 20_000) < 0.9)
    settings = ("--dt", 1, "--reset", "zero", "--calibrate", "in.npy", "--target", "spinnaker2")
    arguments = ("compile", "wide.nir", *settings, "--allow-loss", "-o", "out")
    found = lifc_json(*arguments, cwd=tmp_path)
    assert 1e-3 < found["longest_step_seconds"] < found["tick_seconds"] < 2e-3
    assert any("more cores cannot" in note for note in found["notes"])
    message = refusal(*arguments, "--tick", 1e-3, cwd=tmp_path)
    assert f"--tick {found['tick_seconds']:g}" in message


def test_busier_data_than_the_calibration_is_warned_of(tmp_path):
    weights = np.random.RandomState(0).uniform(0, 0.02, (64, 1000))
    nir.write(tmp_path / "model.nir", chain(1000, fc=nir.Linear(weights), out=lif(64)))
    for name, share in (("calm", 0.05), ("busy", 0.9)):
        np.save(tmp_path / f"{name}.npy", np.random.RandomState(1).rand(8, 10, 1000) < share)
    settings = ("--dt", 1, "--reset", "zero", "--calibrate", "calm.npy", "--target", "spinnaker2")
    lifc("compile", "model.nir", *settings, "-o", "out", cwd=tmp_path)
    found = lifc_json("verify", "out", "--input", "busy.npy", "--allow-loss", cwd=tmp_path)
    assert any("overrun" in text for text in found["warnings"])


def test_one_program_and_data_have_one_cost(compiled_example):
    data = ("--input", EXAMPLES / "test-images.idx.gz", "--limit", 300, *PIXELS)
    directory = compiled_example("tutorial", "spinnaker2")
    cost = lifc_json("verify", directory, *data)["cost"]
    assert lifc_json("deploy", directory, *data, "--device", "host")["cost"] == cost
    whole = lifc_json("sweep", directory, *data)["sweep"][-1]
    for key in ("spikes", "synaptic_events", "estimated_joules"):
        assert whole[key] == pytest.approx(cost[key])
    other = lifc_json("verify", compiled_example("tutorial"), *data)["cost"]
    assert other["host_synaptic_events"] == 0
    everywhere = cost["synaptic_events"] + cost["host_synaptic_events"]
    assert everywhere == pytest.approx(other["synaptic_events"], rel=0.05)
