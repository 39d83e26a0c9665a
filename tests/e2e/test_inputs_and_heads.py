"""A network with two inputs and two heads compiles once, and each head is right everywhere."""

import sys
from pathlib import Path

import nir
import numpy as np
import pytest
from graphs import li, lif
from support import NO_SHARED, SHARED, lifc, lifc_json, refusal, run

import lifc as package

STEPS = 12
SETTINGS = ("--dt", 1, "--reset", "subtract")
INPUTS = ("--input", "camera=camera.npy", "--input", "gyro=gyro.npy")
HEADS = {"digit": "count", "angle": "potential"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Events through a convolution, and a static vector in other units, with numpy's outputs."""
    folder, random = tmp_path_factory.mktemp("two"), np.random.RandomState(0)
    kernel = random.normal(0.1, 0.3, (2, 1, 3, 3))
    seen, felt = random.normal(0.03, 0.15, (24, 18)), random.normal(0, 0.004, (24, 3))
    classes, angle = random.normal(0.1, 0.25, (4, 24)), random.normal(0, 0.3, (2, 24))
    ones = np.ones((2, 3, 3))
    nodes = {
        "camera": nir.Input(np.array([1, 5, 5])),
        "conv": nir.Conv2d((5, 5), kernel, 1, 0, 1, 1, np.zeros(2)),
        "retina": nir.LIF(tau=5 * ones, r=5 * ones, v_leak=0 * ones, v_threshold=ones),
        "flat": nir.Flatten({"input": np.array([2, 3, 3])}, 0),
        "seen": nir.Linear(seen),
        "gyro": nir.Input(np.array([3])),
        "felt": nir.Linear(felt),
        "hidden": lif(24),
        "fc1": nir.Linear(classes),
        "votes": lif(4),
        "digit": nir.Output(np.array([4])),
        "fc2": nir.Linear(angle),
        "readout": li(2),
        "angle": nir.Output(np.array([2])),
    }
    paths = (
        "camera conv retina flat seen hidden fc1 votes digit",
        "gyro felt hidden fc2 readout angle",
    )
    edges = [e for path in paths for e in zip(path.split(), path.split()[1:], strict=False)]
    nir.write(folder / "model.nir", nir.NIRGraph(nodes, edges, type_check=False))
    camera, gyro = random.rand(96, STEPS, 1, 5, 5) < 0.3, random.normal(0, 60, (96, 3))
    np.save(folder / "camera.npy", camera)
    np.save(folder / "gyro.npy", gyro)
    np.savez(folder / "both.npz", camera=camera[:3], gyro=gyro[:3])

    v, sums = [0] * 4, [0, 0]

    def step(k, drive):
        v[k] = 0.8 * v[k] + drive
        spikes = v[k] > 1
        v[k] = v[k] - spikes
        return spikes

    for frame in camera.swapaxes(0, 1):
        windows = np.lib.stride_tricks.sliding_window_view(frame[:, 0], (3, 3), (1, 2))
        retina = step(0, np.einsum("nyxij,cij->ncyx", windows, kernel[:, 0]))
        hidden = step(1, retina.reshape(96, -1) @ seen.T + gyro @ felt.T)
        v[3] = 0.8 * v[3] + hidden @ angle.T
        sums = [sums[0] + step(2, hidden @ classes.T), sums[1] + v[3]]
    np.savez(folder / "expected.npz", digit=sums[0], angle=sums[1])
    data = ("--calibrate", "camera=camera.npy", "--calibrate", "gyro=gyro.npy")
    for target in ("loihi2", "spinnaker2"):
        lifc("compile", "model.nir", *SETTINGS, *data, "--target", target, "-o", target, cwd=folder)
    return folder


def outputs(folder, *arguments):
    lifc(*arguments, "-o", "out.npy", cwd=folder)
    return np.load(folder / "out.npy")


@pytest.mark.parametrize("head", HEADS)
def test_float_equals_numpy_and_fixed_point_follows(head, folder):
    expected = np.load(folder / "expected.npz")[head]
    reading = (*INPUTS, "--output-node", head)
    np.testing.assert_allclose(
        outputs(folder, "run", "model.nir", *SETTINGS, *reading), expected, atol=1e-3
    )
    for target in ("loihi2", "spinnaker2"):
        assert (
            np.abs(outputs(folder, "run", target, *reading) - expected).sum()
            < 0.05 * np.abs(expected).sum()
        )


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize(
    ("target", "device"), [("spinnaker2", "host"), ("spinnaker2", "qemu"), ("loihi2", "lava")]
)
def test_each_head_is_exact_on_a_device(head, target, device, folder, require_device):
    require_device(device)
    reading = (target, *INPUTS, "--output-node", head, "--limit", 3)
    np.testing.assert_array_equal(
        outputs(folder, "deploy", *reading, "--device", device), outputs(folder, "run", *reading)
    )
    assert (
        lifc_json("verify", *reading, "--device", device, cwd=folder)["device"]["mismatches"] == 0
    )


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
def test_the_scripts_run_on_the_vendors_stand_ins(head, target, folder, lava):
    stand_in = Path(__file__).parent / "stand_ins" / ("extension" if target == "loihi2" else "sdk")
    python, *options = (lava, "--chip") if target == "loihi2" else (sys.executable, "--board", "b")
    words = [python, f"{target}/{target}/run.py", "both.npz", "script.npy", "--output-node", head]
    run([*words, *options], cwd=folder, env={"PYTHONPATH": stand_in, "PYTHONDONTWRITEBYTECODE": 1})
    expected = outputs(folder, "run", target, "--input", "both.npz", "--output-node", head)
    np.testing.assert_allclose(np.load(folder / "script.npy"), expected, atol=0.02)


def test_each_input_keeps_its_form_and_levels(folder):
    found = lifc_json("inspect", folder / "spinnaker2")
    camera, gyro = found["inputs"]
    assert (camera["name"], camera["levels"]["min"], camera["levels"]["max"]) == ("camera", 0, 1)
    assert gyro["name"] == "gyro" and gyro["levels"]["min"] < -100
    assert {p["input"]: p["form"] for p in found["projections"] if p["input"]} == {
        "camera": "convolution",
        "gyro": "dense",
    }
    assert {output["name"]: output["decoder"] for output in found["outputs"]} == HEADS


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (INPUTS, "several outputs"),
        ((*INPUTS, "--output-node", "speed"), "no Output node 'speed'"),
        (INPUTS[:2], "no data for the input 'gyro'"),
        ((*INPUTS, "--input", "imu=gyro.npy"), "'imu', which the model lacks"),
        ((*INPUTS, *INPUTS[2:]), "--input is given twice"),
        ((*INPUTS[:2], "--input", "gyro=both.npz", "--input-array", "gyro=gyro"), "has 3 samples"),
        ((*INPUTS, "--output-node", "angle", "--input-scale", "gyro=50"), "the input 'gyro'"),
    ],
)
def test_what_is_unclear_is_an_error(arguments, cause, folder):
    assert cause in refusal("run", "spinnaker2", *arguments, cwd=folder)


def test_python_takes_a_dict_and_a_default_head(folder):
    x = {name: np.load(folder / f"{name}.npy") for name in ("gyro", "camera")}
    options = dict(dt=1, reset="subtract", output_node="digit", input_range={"gyro": (-250, 250)})
    program = package.compile(
        nir.read(folder / "model.nir", type_check=False), "spinnaker2", calibrate=x, **options
    )
    assert program.output_size == 4 and program.run(x).shape == (96, 4)
    assert program.verify(x, output_node="angle", device="host", explain=True).output_r2 > 0.99
    assert "angle" in program.report(x, output_node="angle")
    assert len(program.sweep(x).sweep) == STEPS
    stepper = program.stepper("angle")
    rows = [stepper.step(np.append(frame, x["gyro"][0])) for frame in x["camera"][0]]
    np.testing.assert_array_equal(rows, program.run(x, output_node="angle", decode="none")[0])
    with pytest.raises(package.Error, match="an array serves one"):
        program.run(x["gyro"])


def test_a_graph_that_its_exporter_cut_is_refused():
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)
    case = SHARED / "data/field/export_cut"
    message = refusal(
        "run", case / "model.nir", "--from", "snntorch", "--input", case / "input.npy"
    )
    assert (
        "the exporter cut the graph before Affine node 'fc'" in message and "live module" in message
    )
