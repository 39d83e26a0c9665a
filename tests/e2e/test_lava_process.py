"""lifc.lava in real Lava. The checks are in lava_pipelines.py, since Lava has its own Python."""

import sys
from pathlib import Path

import nir
import numpy as np
import pytest
from support import PACKAGE, lifc, run

KINDS = {
    "feed-forward": ("--reset", "zero", "--u0", "0.4"),
    "recurrent": ("--reset", "subtract-delayed"),
    "readout": ("--reset", "subtract"),
}


def write_model(path, kind):
    """A 6-6-3 network with biases."""
    random = np.random.RandomState(2)

    def affine(size):
        return nir.Affine(random.uniform(-0.3, 0.5, (size, 6)), random.uniform(0, 0.1, size))

    def leaky(size):
        return {"tau": np.full(size, 1e-3), "r": np.full(size, 10.0), "v_leak": np.zeros(size)}

    last = nir.LI(**leaky(3)) if kind == "readout" else nir.LIF(**leaky(3), v_threshold=np.ones(3))
    nodes = {
        "input": nir.Input(np.array([6])),
        "fc1": affine(6),
        "hidden": nir.LIF(**leaky(6), v_threshold=np.ones(6)),
        "fc2": affine(3),
        "out": last,
        "output": nir.Output(np.array([3])),
    }
    edges = list(zip(nodes, list(nodes)[1:], strict=False))
    if kind == "recurrent":
        nodes["back"] = nir.Linear(random.uniform(-0.4, 0.3, (6, 6)))
        edges += [("hidden", "back"), ("back", "hidden")]
    nir.write(path, nir.NIRGraph(nodes, edges))


@pytest.fixture
def check(lava, tiny, tmp_path):
    def compile_and_check(function, kind, *options, target="loihi2", calibrate=tiny.input):
        model, directory = tmp_path / "model.nir", tmp_path / "compiled"
        write_model(model, kind)
        settings = ("--dt", "1e-4", "--steps", 12, *KINDS[kind], "--calibrate", calibrate)
        lifc("compile", model, *settings, *options, "--target", target, "-o", directory)
        script = Path(__file__).with_name("lava_pipelines.py")
        return run([lava, "-B", script, function, directory, tiny.input], env=PACKAGE)

    return compile_and_check


@pytest.mark.parametrize("kind", KINDS)
def test_the_process_equals_the_emitted_network(check, kind):
    check("equals_the_emitted_network", kind)


def test_it_runs_under_every_configuration(check):
    check("runs_under_every_configuration", "feed-forward", target="spinnaker2")


def test_potentials_and_counts_are_read_over_several_runs(check):
    check("reads_potentials_and_counts", "readout")


def test_overflows_add_up_over_the_samples(check, tiny, tmp_path):
    np.save(tmp_path / "faint.npy", np.load(tiny.input) / 1000)
    options = ("--input-range", "0:1", "--allow-loss")
    check("counts_overflows", "readout", *options, calibrate=tmp_path / "faint.npy")


def test_it_closes_loops(check):
    check("closes_loops", "recurrent", "--input-range", "0:2", target="spinnaker2")


def test_a_failure_in_a_run_raises_and_leaves_no_process(check):
    assert "error: 'net' failed in Lava's step 4" in check("failures_raise", "readout").stderr


def test_bad_arguments_are_refused(check):
    check("bad_arguments_are_refused", "feed-forward")


def test_importing_lifc_does_not_import_lava(lava):
    run([lava, "-B", "-c", "import sys, lifc; assert 'lava' not in sys.modules"], env=PACKAGE)


def test_a_python_without_lava_is_told_what_to_install():
    done = run([sys.executable, "-c", "import lifc.lava"], status=1, env=PACKAGE)
    assert "lifc.lava needs Lava 0.10" in done.stderr
