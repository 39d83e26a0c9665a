"""The example that spreads a sweep over a Dask cluster."""

import sys
import warnings

import pytest
from distributed import LocalCluster
from support import EXAMPLES, PACKAGE, PIXELS, ROOT, run, snapshot

import lifc

MODEL = EXAMPLES / "tutorial.nir"
CALIBRATION = EXAMPLES / "calibration-images.idx.gz"
IMAGES, LABELS = EXAMPLES / "test-images.idx.gz", EXAMPLES / "test-labels.idx.gz"
SETTINGS = {"dt": "1e-4", "reset": "subtract-delayed", "limit": 64}


def sweep(output, *options, status=0):
    data = ("--calibrate", CALIBRATION, "--input", IMAGES, "--labels", LABELS, *PIXELS)
    settings = [f"{name}={value}" for name, value in SETTINGS.items()]
    script = (sys.executable, ROOT / "compiler/examples/sweep_with_dask.py", MODEL)
    words = [*script, *data, "--set", *settings, "-o", output, *options]
    return run(words, status=status, env=PACKAGE)


def test_a_sweep_equals_serial_calls_and_outlives_failed_points(tmp_path):
    done = sweep(tmp_path / "best", "--bits", 2, 6, 99, "--steps", 2, 8, "--workers", 2, status=1)
    rows = [line.split() for line in done.stdout.splitlines()[1:7]]
    table = {(int(bits), int(steps)): rest for bits, steps, *rest in rows}
    for steps in (2, 8):
        failure = " ".join(table.pop((99, steps)))
        assert failure.startswith("failed:") and "99" in failure and "help:" in failure

    programs = {}
    for (bits, steps), row in table.items():
        with warnings.catch_warnings(action="ignore", category=lifc.LifcWarning):
            program = lifc.compile(
                MODEL,
                "loihi2",
                steps,
                CALIBRATION,
                weight_bits=bits,
                input_scale="1/255",
                **SETTINGS,
            )
            result = program.verify(IMAGES, LABELS, input_scale="1/255")
        shares = (result.float_accuracy, result.fixed_accuracy, result.agreement)
        counts = (result.overflows, program.info.cores, len(program.notes))
        assert row == [f"{share:.2%}" for share in shares] + [str(count) for count in counts]
        programs[result.fixed_accuracy] = program
    assert len(programs) == 4
    programs[max(programs)].save(tmp_path / "serial")
    assert snapshot(tmp_path / "best") == snapshot(tmp_path / "serial")


def test_a_running_cluster_is_used_and_left_running(tmp_path):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **options) as cluster:
        point = ("--steps", 4, "--scheduler", cluster.scheduler_address)
        assert "failed:" in sweep(tmp_path / "best", "--bits", 99, *point, status=2).stdout
        assert not (tmp_path / "best").exists()
        assert "saved 8 bits" in sweep(tmp_path / "best", "--bits", 8, *point).stdout
        assert cluster.workers[0].state.executed_count == 2
    assert lifc.load(tmp_path / "best").steps == 4


@pytest.mark.parametrize("options", [("--labels", "absent.npy"), ("-o", "absent/best")])
def test_a_missing_file_is_named(options, tmp_path):
    assert "absent" in sweep(tmp_path / "best", "--steps", 4, *options, status=2).stderr
