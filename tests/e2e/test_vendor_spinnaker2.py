"""The route through py-spinnaker2: its refusals for real, and its runs against a stand-in."""

import importlib.util
import json
import shutil
import sys
from pathlib import Path

import nir
import numpy as np
import pytest
from graphs import chain, li, lif
from processes import Watched, wait_until
from support import CASES, DATA, EXAMPLE_MODELS, lifc, lifc_json, refusal, run, snapshot

STAND_IN = Path(__file__).parent / "stand_ins/sdk"
SDK = {
    "PYTHONPATH": str(STAND_IN),
    "PYTHONDONTWRITEBYTECODE": "1",
    "LIFC_SPINNAKER2_PYTHON": sys.executable,
}
STEPS = 20


def script(directory, data, output, *options, env=None, status=0):
    words = [sys.executable, directory / "spinnaker2/run.py", data, output, *options]
    return run(words, status=status, env=SDK | (env or {})).stderr


@pytest.fixture(scope="session")
def small(tiny, tmp_path_factory):
    directory = tmp_path_factory.mktemp("small") / "compiled"
    lifc(*tiny.compile_arguments(directory, "spinnaker2"))
    return directory


@pytest.fixture(scope="session")
def custom_neuron(small, tmp_path_factory):
    """The emitted C, built for this machine in the stand-in's loop over neurons."""
    project = tmp_path_factory.mktemp("custom")
    emitted, chip_side = small / "spinnaker2/custom_neuron", STAND_IN / "chip_side"
    flags = ("-std=c11", "-Wall", "-Wextra", "-Wconversion", "-Werror", "-shared", "-fPIC")
    checks = ("-fsanitize=undefined", "-fsanitize-undefined-trap-on-error")
    sources = (emitted / "neuron_model_impl.c", chip_side / "neuron.c")
    run(
        [
            "cc",
            *flags,
            *checks,
            "-I",
            emitted,
            "-I",
            chip_side,
            *sources,
            "-o",
            project / "model.so",
        ]
    )
    return project


def compile_mixed(folder, reset, varying, delay=3, decoder="potential"):
    """Compiles recurrent current-based neurons, then a delay and LIF neurons that the input also
    reaches. The decays, leaks and thresholds differ between neurons, and the input has a sign."""
    random = np.random.RandomState(3)

    def affine(size, inputs):
        return nir.Affine(random.uniform(-0.4, 0.5, (size, inputs)), random.uniform(0, 0.3, size))

    def lif(size):
        tau = random.uniform(2, 9, size)
        leak, threshold = random.uniform(-0.3, 0.3, size), random.uniform(0.8, 1.2, size)
        return tau, tau, leak, threshold

    tau_syn = random.uniform(1.2, 2, 9)
    nodes = {
        "input": nir.Input(np.array([5])),
        "fc1": affine(9, 5),
        "hidden": nir.CubaLIF(tau_syn, *lif(9), w_in=tau_syn),
        "loop": nir.Linear(random.uniform(-0.3, 0.2, (9, 9))),
        "fc2": affine(4, 9),
        "wait": nir.Delay(np.full(4, float(delay))),
        "skip": affine(4, 5),
        "out": nir.LIF(*lif(4)),
        "output": nir.Output(np.array([4])),
    }
    paths = ("input fc1 hidden fc2 wait out output", "hidden loop hidden", "input skip out")
    edges = [e for path in paths for e in zip(path.split(), path.split()[1:], strict=False)]
    nir.write(folder / "model.nir", nir.NIRGraph(nodes, edges))
    np.save(folder / "in.npy", random.uniform(-0.5, 1, (4, STEPS, 5) if varying else (4, 5)))
    settings = ("--dt", 1, "--steps", STEPS, "--reset", reset, "--u0", 0.4, "--decode", decoder)
    target = ("--calibrate", "in.npy", "--target", "spinnaker2", "-o", "out")
    lifc("compile", "model.nir", *settings, *target, cwd=folder)
    lifc("run", "out", "--input", "in.npy", "-o", "lifc.npy", cwd=folder)
    return folder / "out", folder / "in.npy", np.load(folder / "lifc.npy")


def prediction_and_device(directory, data, samples):
    """The device's mismatches set the exit status, and the prediction does not."""
    arguments = ("verify", directory, "--input", data, "--limit", samples)
    predicted = lifc_json(*arguments)["vendor_prediction"]
    assert predicted["obstacle"] is None and predicted["samples"] == samples
    status = 1 if predicted["differing_spikes"] else 0
    found = lifc_json(*arguments, "--device", "spinnaker2:b/0", env=SDK, status=status)
    return predicted, found["device"]


@pytest.mark.parametrize("name", EXAMPLE_MODELS)
def test_every_example_is_lowered_and_keeps_its_classes(
    name, compiled_example, twenty_images, tmp_path
):
    directory = compiled_example(name, "spinnaker2")
    data = tmp_path / "in.npy"
    np.save(data, np.load(twenty_images)[:2])
    found = lifc_json("inspect", directory)
    assert found["routes"]["sdk"]["runs"]
    assert found["longest_step_seconds"] < found["tick_seconds"] == 1e-3
    assert "note: " in script(directory, data, tmp_path / "sdk.npy", "--board", "b")
    lifc("run", directory, "--input", data, "-o", tmp_path / "lifc.npy")
    expected = np.load(tmp_path / "lifc.npy")
    np.testing.assert_allclose(np.load(tmp_path / "sdk.npy"), expected, atol=1e-3, strict=True)
    predicted = lifc_json("verify", directory, "--input", twenty_images)["vendor_prediction"]
    assert predicted["agreement"] == 1
    assert predicted["differing_spikes"] < predicted["spikes"] / 100


@pytest.mark.parametrize("varying", [False, True], ids=["constant", "varying"])
@pytest.mark.parametrize("reset", ["subtract", "subtract-delayed", "zero", "none"])
def test_stock_neurons_follow_the_reference(reset, varying, tmp_path):
    directory, data, expected = compile_mixed(tmp_path, reset, varying)
    notes = script(directory, data, tmp_path / "sdk.npy")
    assert ("onto itself" in notes) == (reset in ("subtract-delayed", "none"))
    assert ("one for each bit" in notes) == varying
    np.testing.assert_allclose(np.load(tmp_path / "sdk.npy"), expected, rtol=1e-3, atol=0.01)


@pytest.mark.parametrize("varying", [False, True], ids=["constant", "varying"])
def test_the_prediction_equals_the_script_where_both_differ_from_the_reference(varying, tmp_path):
    directory, data, _ = compile_mixed(tmp_path, "subtract-no-delay", varying, decoder="count")
    predicted, device = prediction_and_device(directory, data, 4)
    assert any("'subtract'" in note for note in predicted["notes"])
    assert device["mismatches"] == predicted["differing_spikes"] > 0
    assert "(not a measurement)" in lifc("verify", directory, "--input", data).stdout


@pytest.mark.parametrize(
    ("reset", "varying"),
    [
        ("subtract", True),
        ("subtract-delayed", False),
        ("subtract-no-delay", True),
        ("zero", False),
        ("none", True),
    ],
)
def test_the_custom_neuron_equals_the_reference(reset, varying, custom_neuron, tmp_path):
    directory, data, _ = compile_mixed(tmp_path, reset, varying)
    env = SDK | {"LIFC_SPINNAKER2_NEURON": custom_neuron}
    found = lifc_json("verify", directory, "--input", data, "--device", "spinnaker2:b", env=env)
    assert found["device"]["mismatches"] == 0
    assert found["device"]["values"] == 4 * STEPS * (9 + 4 + 4)


@pytest.mark.parametrize("decoder", ["rate", "first-spike", "none"])
def test_a_moved_script_decodes_as_lifc_does(decoder, custom_neuron, tmp_path):
    directory, data, expected = compile_mixed(tmp_path, "zero", True, decoder=decoder)
    moved = directory.rename(tmp_path / "another 'place' é")
    before = snapshot(moved)
    options = ("--board", "b", "--custom-neuron", custom_neuron)
    sdk = shutil.copytree(STAND_IN, tmp_path / "sdk")
    env = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": sdk}
    script(moved, data, tmp_path / "sdk.npy", *options, env=env)
    assert len(np.unique(expected)) > 1
    np.testing.assert_array_equal(np.load(tmp_path / "sdk.npy"), expected, strict=True)
    assert snapshot(moved) == before


@pytest.mark.parametrize(
    "case",
    [case for case in json.loads((CASES / "cases.json").read_bytes()) if case["outcome"] == "runs"],
    ids=lambda case: case["name"],
)
def test_every_kind_of_node_is_lowered_or_refused(case, tmp_path):
    name, directory = case["name"], tmp_path / "out"
    data = CASES / f"{name}.input.npy"
    model = (CASES / f"{name}.nir", "--dt", case["dt"], "--reset", "zero", "--calibrate", data)
    lifc("compile", *model, "--decode", "none", "--target", "spinnaker2", "-o", directory)
    if obstacle := lifc_json("verify", directory, "--input", data)["vendor_prediction"]["obstacle"]:
        assert obstacle in script(directory, data, tmp_path / "sdk.npy", status=2)
        return
    script(directory, data, tmp_path / "sdk.npy")
    lifc("run", directory, "--input", data, "-o", tmp_path / "lifc.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "sdk.npy"), np.load(tmp_path / "lifc.npy"))


def test_deploy_passes_on_the_notes(small, tiny):
    arguments = ("deploy", small, "--input", tiny.input, "--device", "spinnaker2:b")
    assert "stock neurons compute in float" in lifc(*arguments, env=SDK).stderr


def test_a_long_delay_compiles_and_is_refused_before_a_board_is_claimed(tmp_path):
    directory, data, _ = compile_mixed(tmp_path, "zero", False, delay=12)
    env = SDK | {"STAND_IN_LOG": tmp_path / "log"}
    reason = "the SDK's synapses allow 1 to 8"
    assert reason in script(directory, data, tmp_path / "o.npy", "--board", "b", env=env, status=2)
    arguments = ("verify", directory, "--input", data)
    assert reason in refusal(*arguments, "--device", "spinnaker2:b", env=env)
    assert reason in lifc_json(*arguments)["vendor_prediction"]["obstacle"]
    routes = lifc_json("inspect", directory)["routes"]
    assert routes["firmware"]["runs"] and not routes["sdk"]["runs"]
    assert reason in routes["sdk"]["obstacle"] and "shorten" in routes["sdk"]["obstacle"]
    assert not (tmp_path / "log").exists() and not (tmp_path / "o.npy").exists()


@pytest.mark.parametrize(
    ("options", "backend"),
    [((), "simulator"), (("--board", "b2"), "chip b2"), (("--board", "f/3"), "board f 3")],
)
def test_only_a_named_board_is_claimed(options, backend, small, tiny, tmp_path):
    script(small, tiny.input, tmp_path / "o.npy", *options, env={"STAND_IN_LOG": tmp_path / "log"})
    assert set((tmp_path / "log").read_text().splitlines()) == {backend}


@pytest.mark.parametrize(
    ("options", "shape", "cause"),
    [
        (("--board", ""), (2, 6), "names no board"),
        (("--board", "/0"), (2, 6), "names no board"),
        (("--custom-neuron", "."), (2, 6), "runs no custom neuron"),
        (("--board", "b"), (2, 7), "[samples, 6]"),
        (("--board", "b"), (0, 6), "no array of numbers"),
    ],
)
def test_bad_usage_claims_nothing(options, shape, cause, small, tmp_path):
    np.save(tmp_path / "in.npy", np.zeros(shape))
    env = {"STAND_IN_LOG": tmp_path / "log"}
    assert cause in script(
        small, tmp_path / "in.npy", tmp_path / "o.npy", *options, env=env, status=2
    )
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


def test_without_the_sdk_or_a_name_nothing_runs(small, tiny, tmp_path):
    if importlib.util.find_spec("spinnaker2"):
        pytest.skip("py-spinnaker2 is installed")
    bare = {"PYTHONPATH": "", "LIFC_SPINNAKER2_PYTHON": sys.executable}
    message = script(small, tiny.input, tmp_path / "o.npy", env=bare, status=3)
    assert "needs py-spinnaker2" in message
    arguments = ("verify", small, "--input", tiny.input, "--device")
    for env in (bare, {"LIFC_SPINNAKER2_PYTHON": tmp_path / "absent"}):
        message = refusal(*arguments, "spinnaker2:b", status=3, env=env)
        assert "py-spinnaker2 is missing" in message and "LIFC_SPINNAKER2_PYTHON" in message
    assert "BOARD" in refusal(*arguments, "spinnaker2", env=SDK)


@pytest.mark.parametrize(
    ("fault", "cause", "seconds"),
    [
        ("raise", "the board is locked", 600),
        ("die", "failed", 600),
        ("stall", "timed out", 2),
        ("slow", "missed its deadline", 600),
    ],
)
def test_a_failing_board_exits_3_and_leaves_nothing(fault, cause, seconds, small, tiny, tmp_path):
    arguments = ("verify", small, "--input", tiny.input, "--device", "spinnaker2:b")
    env = SDK | {"STAND_IN_FAULT": fault}
    with Watched(tmp_path, *arguments, "--device-timeout", seconds, env=env) as watched:
        status, messages = watched.finish()
        assert status == 3 and cause in messages
        wait_until(lambda: not watched.leftovers(), 10)


@pytest.mark.parametrize(("version", "claims"), [("0.8.0", 5), ("0.8.5", 1)])
def test_a_board_is_reset_once_and_reused_where_the_sdk_allows(
    version, claims, small, tiny, tmp_path
):
    logs = {"STAND_IN_LOG": tmp_path / "claims", "STAND_IN_RESETS": tmp_path / "resets"}
    env = logs | {"STAND_IN_VERSION": version}
    script(small, tiny.input, tmp_path / "o.npy", "--board", "b", env=env)
    assert [len(path.read_text().splitlines()) for path in logs.values()] == [claims, 1]


def test_the_stand_in_refuses_what_the_first_release_emitted(tmp_path):
    run(["tar", "-xf", DATA / "releases/0.1.0.tar.gz", "-C", tmp_path])
    files = (tmp_path / "spinnaker2", tmp_path / "input.npy", tmp_path / "o.npy")
    assert "name is taken" in script(*files, "--board", "b", status=3)


def test_the_check_runs_a_trial_of_each_assumption():
    found = lifc_json("devices", "--check", "spinnaker2:b", env=SDK)["assumptions"]
    assert [trial["holds"] for trial in found] == [True] * 4
    slow = lifc(
        "devices", "--check", "spinnaker2:b", env=SDK | {"STAND_IN_FAULT": "slow"}, status=1
    )
    assert "FAILS" in slow.stdout and "missed its deadline" in slow.stdout


def compile_and_compare(folder, model, x):
    nir.write(folder / "model.nir", model)
    np.save(folder / "in.npy", x)
    settings = ("--dt", 1, "--reset", "subtract", "--calibrate", "in.npy", "--target", "spinnaker2")
    found = lifc_json("compile", "model.nir", *settings, "-o", "out", cwd=folder)
    assert found["routes"]["sdk"]["runs"], found["routes"]["sdk"]["obstacle"]
    np.save(folder / "in.npy", x[:2])
    lifc("run", "out", "--input", "in.npy", "-o", "lifc.npy", cwd=folder)
    script(folder / "out", folder / "in.npy", folder / "sdk.npy", "--board", "b")
    expected = np.load(folder / "lifc.npy")
    assert len(np.unique(expected)) > 4
    np.testing.assert_allclose(np.load(folder / "sdk.npy"), expected, atol=0.02 * expected.std())


def test_the_usual_network_for_spoken_digits_fits_one_chip(tmp_path):
    random = np.random.RandomState(0)
    fc1, fc2 = (nir.Linear(random.normal(0, 0.05, shape)) for shape in ((128, 700), (20, 128)))
    counts = random.poisson(0.2, (16, 30, 700))
    counts[:, 3, :5] = 21
    compile_and_compare(tmp_path, chain(700, fc1=fc1, hidden=lif(128), fc2=fc2, out=li(20)), counts)


def test_a_factor_after_the_readout_joins_the_decoder(tmp_path):
    random = np.random.RandomState(0)
    fc1, fc2 = (nir.Linear(random.normal(0.1, 0.3, shape)) for shape in ((16, 8), (4, 16)))
    mean = nir.Scale(np.full(4, 1 / 20))
    model = chain(8, fc1=fc1, hidden=lif(16), fc2=fc2, out=li(4), mean=mean)
    compile_and_compare(tmp_path, model, random.rand(16, 20, 8) < 0.4)
