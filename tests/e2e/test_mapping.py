"""Whether a network fits, and what a sample costs."""

import numpy as np
import pytest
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


def test_an_overrun_is_warned_of_until_cores_hold_fewer_neurons(tmp_path):
    arguments = (
        "compile",
        *example_arguments("conv"),
        *DATA,
        "--target",
        "spinnaker2",
        "-o",
        tmp_path,
    )
    (warning,) = [text for text in lifc_json(*arguments)["warnings"] if "overrun" in text]
    assert warning.split()[-2] == "--neurons-per-core"
    relieved = lifc_json(*arguments, "--neurons-per-core", 32)
    assert relieved["cost"]["estimated_worst_step_seconds"] < 1e-3
    assert not any("overrun" in text for text in relieved["warnings"])
