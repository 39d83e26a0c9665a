"""Decoders with parameters and the latency sweep, held against the raster."""

import numpy as np
import pytest
from support import EXAMPLES, PIXELS, lifc, lifc_json, refusal

IMAGES = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS, "--limit", 200)
LABELS = ("--labels", EXAMPLES / "test-labels.idx.gz")


def outputs(folder, *words):
    lifc(*words, "-o", folder / "out.npy")
    return np.load(folder / "out.npy")


@pytest.mark.parametrize("part", [".", "model.nir"])
def test_decoders_with_parameters(part, compiled, tiny, tmp_path):
    def decoded(*options):
        return outputs(tmp_path, "run", compiled / part, "--input", tiny.input, *options)

    raster = decoded("--decode", "none")
    assert raster.any()
    random = np.random.RandomState(0)
    a, v, c = random.randn(12), random.randn(5, 3), random.randn(5)
    for name, values in {"a": a, "v": v, "c": c}.items():
        np.save(tmp_path / f"{name}.npy", values)
    readout = ("--readout-weights", tmp_path / "v.npy", "--readout-bias", tmp_path / "c.npy")
    drive = raster @ v.T + c
    general = decoded("--time-weights", tmp_path / "a.npy", *readout)
    np.testing.assert_allclose(general, np.einsum("t,sto->so", a, drive), rtol=1e-6)

    potentials = [drive[:, 0]]
    for step in range(1, 12):
        potentials.append(0.8 * potentials[-1] + drive[:, step])
    leaky = decoded("--time-weights", "leak:0.8", *readout)
    np.testing.assert_allclose(leaky, np.mean(potentials, axis=0), rtol=1e-6)

    np.testing.assert_allclose(decoded("--time-weights", "mean"), raster.mean(axis=1), rtol=1e-6)
    np.testing.assert_array_equal(decoded("--time-weights", "last"), raster[:, -1])
    times = decoded("--first-spike-values", ",".join(map(str, [*range(1, 13), 99])))
    first = np.where(raster.any(axis=1), raster.argmax(axis=1) + 1, 99)
    np.testing.assert_array_equal(times, first)


def test_classes_follow_the_readout(compiled, tiny, tmp_path):
    np.save(tmp_path / "v.npy", np.zeros((5, 3)))
    np.save(tmp_path / "labels.npy", np.array([4, 4, 4, 4, 0]))
    data = ("--input", tiny.input, "--labels", tmp_path / "labels.npy")
    readout = ("--readout-weights", tmp_path / "v.npy", "--readout-bias", "0,0,0,0,1")
    assert lifc_json("run", compiled, *data, *readout)["accuracy"] == 0.8


def test_deploy_decodes_as_run_does(lava, compiled, tiny, tmp_path):
    options = (compiled, "--input", tiny.input, "--time-weights", "leak:0.5")
    deployed = outputs(tmp_path, "deploy", *options, "--device", "lava")
    np.testing.assert_array_equal(deployed, outputs(tmp_path, "run", *options))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--time-weights 1,2", "12 values"),
        ("--time-weights average", "no such file"),
        ("--time-weights leak:2", "decay"),
        ("--first-spike-values 1", "13 values"),
        ("--readout-bias 1,2", "3 values"),
        ("--time-weights mean --decode rate", "--decode"),
        ("--time-weights mean --first-spike-values 1", "both"),
    ],
)
def test_a_decoder_that_does_not_fit_is_refused(words, cause, compiled, tiny):
    assert cause in refusal("run", compiled, "--input", tiny.input, *words.split())


@pytest.mark.parametrize(
    ("name", "decoder"),
    [("bottleneck", "count"), ("bottleneck", "first-spike"), ("readout", "potential")],
)
def test_each_point_is_a_prefix_of_the_raster(name, decoder, compiled_example, tmp_path):
    directory = compiled_example(name)
    raster = outputs(tmp_path, "run", directory, *IMAGES, "--decode", "none")
    scores = raster.cumsum(axis=1, dtype=float)
    if decoder == "first-spike":
        scores = (scores > 0).cumsum(axis=1)
    classes = scores.argmax(axis=2)
    np.save(tmp_path / "labels.npy", classes[:, 1])
    options = ("--labels", tmp_path / "labels.npy", "--decode", decoder)
    points = lifc_json("sweep", directory, *IMAGES, *options)["sweep"]
    assert [point["steps"] for point in points] == list(range(1, raster.shape[1] + 1))
    for key, column in {"accuracy": 1, "agreement": -1}.items():
        expected = (classes == classes[:, [column]]).mean(axis=0)
        assert [point[key] for point in points] == expected.tolist()


def test_costs_are_those_of_a_shorter_compile(tiny, tmp_path):
    for steps in (5, 12):
        settings = ("--dt", "1e-4", "--reset", "zero", "--steps", steps, "--target", "spinnaker2")
        lifc("compile", tiny.model, *settings, "-o", tmp_path / str(steps))
    points = lifc_json("sweep", tmp_path / "12", "--input", tiny.input)["sweep"]
    assert "accuracy" not in points[0]
    for steps in (5, 12):
        cost = lifc_json("verify", tmp_path / str(steps), "--input", tiny.input)["cost"]
        for key in ("spikes", "synaptic_events", "estimated_joules"):
            assert points[steps - 1][key] == cost[key] > 0


def test_max_drop_names_the_fewest_steps(compiled_example):
    words = ("sweep", compiled_example("bottleneck"), *IMAGES, *LABELS, "--max-drop", 3)
    found = lifc_json(*words)
    accuracies = [point["accuracy"] for point in found["sweep"]]
    assert accuracies[-1] == lifc_json("run", *words[1:-2])["accuracy"]
    enough = [accuracy >= accuracies[-1] - 0.0301 for accuracy in accuracies]
    assert found["fewest_steps"] == enough.index(True) + 1 > 1
    assert f"--steps {found['fewest_steps']}\n" in lifc(*words).stdout
