"""What the quantizer keeps of the trained models, and the tools that explain and limit the loss."""

import nir
import numpy as np
import pytest
from support import EXAMPLE_MODELS, EXAMPLES, PIXELS, example_arguments, lifc, lifc_json, refusal

TARGETS = ["loihi2", "spinnaker2"]
CALIBRATION = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS)
CALIBRATION_LABELS = ("--labels", EXAMPLES / "calibration-labels.idx.gz")
TEST_IMAGES = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS)
TEST_SET = (*TEST_IMAGES, "--labels", EXAMPLES / "test-labels.idx.gz")


def compile_arguments(name, target, directory, *options):
    model = example_arguments(name, EXAMPLE_MODELS[name].paper)
    return ("compile", *model, *CALIBRATION, "--target", target, "-o", directory, *options)


def loss(found):
    return found["float_accuracy"] - found["fixed_accuracy"]


@pytest.mark.parametrize("target", TARGETS)
def test_eight_bits_lose_next_to_nothing(target, compiled_example, full_test_set):
    agreements = []
    for name in EXAMPLE_MODELS:
        found = lifc_json("verify", compiled_example(name, target), *full_test_set)
        relayed = (name, target) == ("recurrent", "loihi2")
        assert found["samples"] == 10_000 and found["float_accuracy"] > 0.8
        assert loss(found) <= (0.01 if relayed else 0.004), name
        assert found["agreement"] >= (0.95 if relayed else 0.97), name
        agreements.append(found["agreement"])
    assert np.mean(agreements) >= 0.985


@pytest.mark.parametrize("target", TARGETS)
def test_four_bits_keep_accuracy_and_save_memory(target, compiled_example, full_test_set, tmp_path):
    losses, cores = [], np.zeros(2)
    for name in EXAMPLE_MODELS:
        narrow = lifc_json(*compile_arguments(name, target, tmp_path, "--weight-bits", 4))
        wide = lifc_json("inspect", compiled_example(name, target))
        memory = [sum(core["memory_bytes"] for core in one["core_use"]) for one in (narrow, wide)]
        assert memory[0] < memory[1], name
        cores += narrow["cores"], wide["cores"]
        losses.append(loss(lifc_json("verify", tmp_path, *full_test_set)))
    assert np.mean(losses) <= 0.01 and max(losses) <= 0.025
    assert cores[0] < cores[1]


@pytest.mark.parametrize("target", TARGETS)
def test_tuning_halves_the_differing_drives_at_six_decay_bits(target, tmp_path):
    for name in EXAMPLE_MODELS:
        nodes = lifc_json(*compile_arguments(name, target, tmp_path, "--decay-bits", 6))["tuning"]
        rounded, tuned = (
            np.average([node[key] for node in nodes], weights=[node["neurons"] for node in nodes])
            for key in ("rounded_share", "tuned_share")
        )
        # Nothing leaks in mlp, and this target holds a decay of 1 exactly.
        if (name, target) == ("mlp", "spinnaker2"):
            assert tuned == rounded < 1e-4
        else:
            assert 0 < tuned <= rounded / 2, name


def test_max_drop_finds_few_bits_that_hold_on_unseen_data(full_test_set, tmp_path):
    options = (*CALIBRATION_LABELS, "--max-drop", 1.5)
    compiled = lifc_json(*compile_arguments("readout", "spinnaker2", tmp_path, *options))
    search = compiled["bit_search"]
    assert (compiled["calibration_samples"], search["judged_samples"]) == (512, 512)
    assert search["drop"] + search["standard_error"] <= 0.015
    bits = {layer["layer"]: layer["weight_bits"] for layer in search["layers"]}
    assert bits == {one["name"]: one["weight_bits"] for one in compiled["projections"]}
    assert len(bits) == 3 and min(bits.values()) <= 3
    assert loss(lifc_json("verify", tmp_path, *full_test_set)) <= 0.025


def test_max_drop_fails_where_it_cannot_be_met(tmp_path):
    def arguments(*options):
        return compile_arguments("bottleneck", "loihi2", tmp_path / "out", *options)

    narrow = ("--weight-bits", 2, "--max-drop", 0.5)
    assert "--max-drop allows 0.5" in refusal(*arguments(*CALIBRATION_LABELS, *narrow), status=1)
    assert "--labels" in refusal(*arguments(*narrow))
    assert "at least 100" in refusal(*arguments(*CALIBRATION_LABELS, *narrow, "--limit", 50))
    assert not (tmp_path / "out").exists()


def test_verify_blames_coarse_weights_and_fails_on_their_loss(tmp_path):
    coarse = ("--weight-bits", 4, "--plain-rounding")
    lifc(*compile_arguments("bottleneck", "loihi2", tmp_path, *coarse))
    found = lifc_json("verify", tmp_path, *TEST_SET, "--explain", "--max-drop", 1, status=1)
    assert not found["passed"] and found["engine"]["mismatches"] == 0
    causes = {cause["cause"]: cause for cause in found["explanation"]["causes"]}
    assert list(causes) == ["input", "lowering", "decay", "threshold", "weights", "arithmetic"]
    assert sum(cause["accuracy_lost"] for cause in causes.values()) == pytest.approx(loss(found))
    assert causes["weights"]["agreement_lost"] > 0.8 * (1 - found["agreement"]) > 0.05
    lifc("verify", tmp_path, *TEST_SET, "--max-drop", f"{100 * loss(found):.1f}")
    assert "--labels" in refusal("verify", tmp_path, *TEST_IMAGES, "--max-drop", 1)


@pytest.mark.parametrize(
    ("cause", "reset", "options"),
    [
        ("input", "subtract", ("--input-bits", 2)),
        ("lowering", "subtract-no-delay", ()),
        ("decay", "subtract", ("--decay-bits", 2, "--plain-rounding")),
    ],
)
def test_explain_names_the_planted_cause(cause, reset, options, tmp_path):
    model = (EXAMPLES / "bottleneck.nir", "--dt", "1e-4", "--steps", 8, "--reset", reset)
    lifc("compile", *model, *CALIBRATION, "--target", "loihi2", "-o", tmp_path, *options)
    causes = lifc_json("verify", tmp_path, *TEST_IMAGES, "--explain")["explanation"]["causes"]
    assert max(causes, key=lambda one: one["agreement_lost"])["cause"] == cause


def test_explain_agrees_with_the_rasters(compiled_example, tmp_path):
    directory = compiled_example("zero")
    data = (*TEST_IMAGES, "--limit", 200)
    found = lifc_json("verify", directory, *data, "--explain")["explanation"]
    firsts, k = [], found["sample"]["sample"]
    for order, layer in enumerate(found["layers"]):
        rasters = []
        for source in (directory / "model.nir", directory):
            lifc("run", source, *data, "--record", layer["node"], "-o", tmp_path / "raster.npy")
            rasters.append(np.load(tmp_path / "raster.npy").astype(bool))
        a, b = rasters
        assert (layer["float_rate"], layer["fixed_rate"]) == pytest.approx((a.mean(), b.mean()))
        assert layer["differing_share"] == pytest.approx((a ^ b).sum() / (a | b).sum())
        assert layer["fixed_silent"] == (~b.any(axis=(0, 1))).sum()
        assert layer["fixed_saturated"] == b.all(axis=(0, 1)).sum()
        firsts += [(step, order, layer["node"], i) for step, i in np.argwhere(a[k] ^ b[k])]
    counts = b.sum(axis=1)
    ties = (counts == counts.max(axis=1, keepdims=True)).sum(axis=1) > 1
    assert found["ties"]["fixed_share"] == pytest.approx(ties.mean())
    step, _, node, neuron = min(firsts)
    divergence = found["sample"]["divergence"]
    assert (divergence["step"], divergence["node"], divergence["neuron"]) == (step, node, neuron)


def test_explain_counts_silent_and_saturated_neurons(tmp_path):
    ones = np.ones(3)
    graph = nir.NIRGraph.from_list(
        nir.Affine(weight=np.array([[-1.0], [0.6], [0.1]]), bias=np.array([0, 0, 2.0])),
        nir.IF(r=ones, v_threshold=ones),
    )
    nir.write(tmp_path / "model.nir", graph)
    np.save(tmp_path / "x.npy", np.ones((2, 1), np.float32))
    settings = ("--dt", 1, "--reset", "zero", "--steps", 6, "--target", "spinnaker2")
    lifc("compile", tmp_path / "model.nir", *settings, "-o", tmp_path / "out")
    found = lifc_json("verify", tmp_path / "out", "--input", tmp_path / "x.npy", "--explain")
    (layer,) = found["explanation"]["layers"]
    assert (layer["fixed_silent"], layer["fixed_saturated"], layer["fixed_rate"]) == (1, 1, 0.5)
    assert found["explanation"]["sample"] is None


def test_decay_groups_limit_the_populations_of_a_node(tmp_path):
    ones = np.ones(6)
    tau = np.arange(2.0, 8.0)
    graph = nir.NIRGraph.from_list(
        nir.Linear(weight=np.ones((6, 1))),
        nir.LIF(tau=tau, r=tau, v_leak=0 * ones, v_threshold=ones),
    )
    nir.write(tmp_path / "model.nir", graph)
    settings = ("--dt", 1, "--reset", "zero", "--steps", 8, "--target", "loihi2")
    arguments = ("compile", tmp_path / "model.nir", *settings, "-o", tmp_path / "out")
    assert lifc_json(*arguments)["cores"] == 6
    found = lifc_json(*arguments, "--decay-groups", 2)
    assert found["cores"] == 2
    assert any("6 different decays" in note for note in found["notes"])
