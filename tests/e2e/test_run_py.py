"""The emitted Lava script, started by hand."""

import sys

import numpy as np
import pytest
from support import lifc, run


@pytest.mark.parametrize("decoder", ["count", "rate", "first-spike", "potential", "none"])
def test_a_moved_script_equals_lifc(decoder, lava, tiny, tmp_path):
    directory = tmp_path / "compiled"
    lifc(*tiny.compile_arguments(directory), "--decode", decoder)
    lifc("run", directory, "--input", tiny.input, "-o", tmp_path / "lifc.npy")
    moved = (directory / "loihi2").rename(tmp_path / "another 'place' é")
    run([lava, "run.py", tiny.input, "out.npy"], cwd=moved)
    expected = np.load(tmp_path / "lifc.npy")
    assert len(np.unique(expected)) > 1
    np.testing.assert_array_equal(np.load(moved / "out.npy"), expected, strict=True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.zeros((2, 7)), "[samples, 6]"),
        (np.zeros((2, 11, 6)), "[samples, 12, 6]"),
        (np.zeros((0, 6)), "no array of numbers"),
        (np.full((2, 6), 255), "far outside"),
        (np.full((2, 6), np.nan), "nan"),
    ],
    ids=["width", "steps", "empty", "unscaled", "nan"],
)
def test_bad_input_is_refused(data, cause, compiled, tmp_path):
    np.save(tmp_path / "in.npy", data)
    script = (sys.executable, compiled / "loihi2/run.py")
    assert cause in run([*script, "in.npy", "out.npy"], status=2, cwd=tmp_path).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["compiled", "in.npy"]


def test_the_input_is_never_overwritten(compiled, tiny, tmp_path):
    data = tmp_path / "in.npy"
    data.write_bytes(tiny.input.read_bytes())
    done = run([sys.executable, compiled / "loihi2/run.py", data, data], status=2)
    assert "also the input" in done.stderr
    assert data.read_bytes() == tiny.input.read_bytes()


def test_a_python_without_lava_exits_3(compiled, tiny, tmp_path):
    script = (sys.executable, compiled / "loihi2/run.py")
    assert "Lava 0.10" in run([*script, tiny.input, tmp_path / "out.npy"], status=3).stderr
