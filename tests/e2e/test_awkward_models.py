"""Models that defeat a simple quantizer stay faithful under the default options, or are refused."""

import json
import sys

import nir
import numpy as np
import pytest
from graphs import chain, integrate_and_fire, li, lif, summed_error
from support import DATA, NO_SHARED, SHARED, lifc_json

import lifc

pytestmark = pytest.mark.filterwarnings("ignore::lifc.LifcWarning")

FAULTS = DATA / "faults"
CASES = json.loads((FAULTS / "cases.json").read_text())
DEVICES = {"loihi2": "lava", "spinnaker2": "host"}


def cases(check):
    chosen = [case for case in CASES if case["check"] == check]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


def raster(model, case, folder, *options):
    data = ("--input", FAULTS / f"{case['name']}.npz", "--input-array", "input")
    lifc_json("run", model, *options, *data, "--decode", "none", "-o", folder / "raster.npy")
    return np.load(folder / "raster.npy")


def error_of(program, x):
    return summed_error(lifc.simulate(program, x, decode="none"), program.run(x, decode="none"))


@cases("float")
def test_an_exported_file_gives_its_librarys_raster(case, tmp_path):
    found = raster(FAULTS / f"{case['name']}.nir", case, tmp_path, *case["options"])
    expected = np.load(FAULTS / f"{case['name']}.npz")["expected"]
    np.testing.assert_allclose(found, expected.reshape(found.shape), atol=1e-5)


@cases("fixed")
@pytest.mark.parametrize("target", DEVICES)
def test_a_case_is_within_its_error(case, target, tmp_path):
    model, arrays = (FAULTS / f"{case['name']}.{kind}" for kind in ("nir", "npz"))
    data = ("--calibrate", arrays, "--input-array", "calibration")
    lifc_json("compile", model, *case["options"], *data, "--target", target, "-o", tmp_path / "out")
    expected = raster(model, case, tmp_path, *case["options"])
    assert summed_error(expected, raster(tmp_path / "out", case, tmp_path)) <= case["most_error"]


def awkward_network(seed):
    """Returns a graph, its settings, and data to calibrate and to test on."""
    random = np.random.default_rng(seed)
    inputs, hidden, outputs = random.integers((4, 12, 2), (16, 40, 6))
    steps = int(random.choice([12, 24, 60]))
    units = 10 ** random.uniform(-3, 3, inputs)
    scales = 10 ** random.uniform(-3, 3, hidden)
    x = random.random((192, 1, inputs)) * random.uniform(0.5, 1.5, (192, steps, inputs)) * units
    drive = random.choice([0.25, 0.5, 1.0])  # The least makes spikes rare.
    first = drive * random.normal(0.5 / inputs, 1 / inputs**0.5, (hidden, inputs)) / units
    if random.random() < 0.5:
        x[..., 0] = 0
        first[:, 0] *= 1000
    if random.random() < 0.5:
        x[random.integers(128), 0, 1] *= 1000
    if random.random() < 0.5:
        first[0] *= 300
    graph = chain(
        inputs,
        fc1=nir.Linear(first * scales[:, None]),
        hidden=lif(hidden, random.uniform(0.6, 0.95), scales),
        fc2=nir.Linear(random.normal(0.1, 0.3, (outputs, hidden))),
        out=li(outputs) if random.random() < 0.5 else lif(outputs),
    )
    reset = str(random.choice(["zero", "subtract", "subtract-delayed"]))
    x = x.astype(np.float32)
    return graph, {"dt": 1, "reset": reset}, x[:128], x[128:]


@pytest.mark.parametrize("target", DEVICES)
def test_the_default_is_faithful_or_refused_and_never_clearly_worse_than_plain(target):
    refused = 0
    for seed in range(40):
        graph, settings, calibration, x = awkward_network(seed)
        try:
            program = lifc.compile(graph, target, calibrate=calibration, **settings)
        except lifc.CheckError:
            refused += 1
            continue
        plain = lifc.compile(graph, target, calibrate=calibration, plain_rounding=True, **settings)
        error = error_of(program, x)
        assert error <= 0.05, seed
        assert error <= 1.5 * error_of(plain, x) + 0.005, seed
    assert refused <= 4


def several_spikes(random):
    graph = chain(
        (2, 6, 6),
        conv=nir.Conv2d((6, 6), random.normal(0.1, 0.3, (3, 2, 3, 3)), 1, 0, 1, 1, np.zeros(3)),
        maps=integrate_and_fire((3, 4, 4)),
        flat=nir.Flatten({"input": np.array([3, 4, 4])}, start_dim=0),
        fc=nir.Linear(random.normal(0.03, 0.05, (4, 48))),
        out=integrate_and_fire(4),
    )
    return graph, {"source": "sinabs"}, random.poisson(1, (64, 8, 2, 6, 6))


def mixed_units(random):
    units = np.array([1e-3, 1, 1, 1e3])
    weights = random.normal(0.2, 0.3, (6, 4)) / units
    graph = chain(4, fc=nir.Linear(weights), out=lif(6))
    x = random.random((64, 8, 4)) * units
    return graph, {"dt": 1, "reset": "subtract", "classes": 3, "decode": "max"}, x


def zero_threshold(random):
    graph = chain(5, fc=nir.Linear(random.normal(0, 0.5, (6, 5))), out=lif(6, threshold=0))
    return graph, {"dt": 1, "reset": "zero", "fire": "ge"}, random.random((64, 8, 5)) < 0.2


@pytest.mark.parametrize("build", [several_spikes, mixed_units, zero_threshold])
@pytest.mark.parametrize("target", DEVICES)
def test_a_special_lowering_is_faithful_and_exact_on_a_device(build, target, require_device):
    require_device(DEVICES[target])
    graph, settings, x = build(np.random.default_rng(0))
    x = x.astype(np.float32)
    program = lifc.compile(graph, target, calibrate=x, **settings)
    assert error_of(program, x) <= 0.03
    assert program.verify(x, device=DEVICES[target], device_samples=3).device.mismatches == 0


def test_bad_calibration_data_is_refused():
    graph, settings, x = mixed_units(np.random.default_rng(0))
    with pytest.raises(lifc.Error, match="all zero"):
        lifc.compile(graph, "loihi2", calibrate=0 * x, **settings)
    with pytest.raises(lifc.Error, match="outside"):
        lifc.compile(graph, "loihi2", calibrate=x + 2, input_range=(0, 1), **settings)


@pytest.mark.parametrize("target", DEVICES)
def test_the_keyword_network_agrees_with_snntorch(target, monkeypatch):
    if not (SHARED / "data/neurobench").is_dir():
        pytest.skip(NO_SHARED)
    monkeypatch.syspath_prepend(SHARED / "data/neurobench")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    import baselines

    from lifc.snntorch import to_nir

    train, test = (baselines.inputs("keywords", split, 900) for split in ("train", "test"))
    graph = to_nir(baselines.load("keywords"), train[:8, :10])
    program = lifc.compile(graph, target, 200, train[:256])
    if target == "spinnaker2":
        assert program.info.longest_step_seconds < program.info.tick_seconds == 1e-3
    expected = baselines.run("keywords", test).sum(axis=1).argmax(axis=1)
    assert len(test) == 900 and (program.run(test).argmax(axis=1) == expected).mean() >= 0.975
