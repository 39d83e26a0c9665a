"""`lifc export --format npz`, read as someone who builds hardware would."""

import nir
import numpy as np
import pytest
from support import lifc, lifc_json, refusal


def exported(tiny, folder, target):
    lifc(*tiny.compile_arguments(folder / "out", target), "--plain-rounding")
    lifc("export", folder / "out", "--format", "npz", "-o", folder / "arrays.npz")
    return dict(np.load(folder / "arrays.npz"))


def test_the_integers_suffice_to_run_the_program(tiny, tmp_path):
    arrays = exported(tiny, tmp_path, "spinnaker2")
    levels = np.rint(np.load(tiny.input) * arrays["input.levels_per_unit"]).astype(np.int64)
    messages = [levels] * int(arrays["steps"])
    for layer, node in ("fc1", "hidden"), ("fc2", "out"):
        own = {
            key.split(".")[1]: arrays[key] for key in arrays if key.startswith((layer, node + "."))
        }
        voltage, sent = own["voltage_initial"].astype(np.int64), []
        for step in messages:
            sums = np.floor(step @ own["weights"].T * 2.0 ** own["shift"])
            voltage = np.trunc(voltage * own["voltage_keep"] / 2 ** own["voltage_decay_bits"])
            voltage = voltage + sums + own.get("bias_from_step_0", 0) + own["voltage_bias"]
            sent.append(1 * (voltage > own["threshold"]))
            voltage = np.where(sent[-1], own["reset_value"], voltage)
        messages = sent
    lifc("run", tmp_path / "out", "--input", tiny.input, "-o", tmp_path / "counts.npy")
    assert sum(messages).any() and (sum(messages) == np.load(tmp_path / "counts.npy")).all()


@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
def test_the_scales_lead_back_to_the_model(tiny, tmp_path, target):
    arrays, nodes = exported(tiny, tmp_path, target), nir.read(tiny.model).nodes
    for layer, levels in ("fc1", arrays["input.levels_per_unit"]), ("fc2", 1):
        weights = arrays[f"{layer}.weights"] * arrays[f"{layer}.scale"][:, None] * levels
        np.testing.assert_allclose(weights, nodes[layer].weight, atol=0.01)


def test_inspect_shows_the_outputs_scale(compiled_example):
    folder = compiled_example("readout", "spinnaker2")
    (output,) = lifc_json("inspect", folder)["outputs"]
    assert 0 < np.max(output["scale"]) < 1e-3
    assert ", scale " in lifc("inspect", folder).stdout


def test_only_its_own_file_is_replaced(compiled, tmp_path):
    words = ("export", compiled, "--format", "npz", "-o", path := tmp_path / "arrays.npz")
    lifc(*words)
    first = path.read_bytes()
    lifc(*words)
    assert path.read_bytes() == first
    np.savez(path, mine=[1])
    assert "no npz file that lifc wrote" in refusal(*words)
    assert list(np.load(path)) == ["mine"]
