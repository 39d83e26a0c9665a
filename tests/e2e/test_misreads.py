"""Data that could be misread is read rightly, or refused with its line or its axis."""

import numpy as np
import pytest
from support import DATA, EXAMPLES, lifc_json, refusal

TABLES = DATA / "faults/csv"
MODEL = TABLES / "model.nir"
CLEAN = np.loadtxt(TABLES / "wavelengths.csv", delimiter=",", skiprows=1)
ROWS = [",".join(map(str, row)) for row in CLEAN]


def table(folder, lines):
    (folder / "table.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / "table.csv"


def outputs(folder, path):
    lifc_json("run", MODEL, "--input", path, "-o", folder / "output.npy")
    return np.load(folder / "output.npy")


def named(names):
    return [f"{name},{row}" for name, row in zip(names, ROWS, strict=True)]


@pytest.mark.parametrize(
    ("name", "line"), [("excel-de", 6), ("total-row", 14), ("units-row", 2), ("wavelengths", 1)]
)
def test_an_odd_line_is_named(name, line):
    assert f"line {line}" in refusal("run", MODEL, "--input", TABLES / f"{name}.csv")


@pytest.mark.parametrize(
    ("lines", "line"),
    [
        ([*ROWS[:3], "########,1,2,3", *ROWS[3:]], 4),
        (["#WERT!,1,2,3", *ROWS], 1),
        ([*ROWS, "#NV,#NV,#NV,#NV"], 13),
        ([*ROWS, ",".join(f"{x:.2f}" for x in CLEAN.sum(axis=0))], 13),
        ([*named("abcdefghijkl"), "合計," + ",".join(f"{x:.4f}" for x in CLEAN.mean(axis=0))], 13),
        (["name,a,b,c,d", "Total,1,2,3,4", *named("abcdefghijkl")], 2),
        (["2019,2020,2021,2022", *ROWS], 1),
        (["name,0.5,100,900,2000", *named("abcdefghijkl")], 1),
    ],
)
def test_a_row_that_is_no_sample_is_named(lines, line, tmp_path):
    assert f"line {line}" in refusal("run", MODEL, "--input", table(tmp_path, lines))


@pytest.mark.parametrize(
    "lines",
    [
        (TABLES / "text-symbols.csv").read_text(encoding="utf-8").splitlines(),
        ["##########", "#a,b,c,d", *ROWS[:5], "# 1,2,3,4", "#TODO check", *ROWS[5:]],
        named(["#tag", "b", "#ff0000", *"defghijkl"]),
        named(f"2026-01-{k + 1:02}" for k in range(12)),
        [",400,450,500,550", *named(range(12))],
        ["name,a,b,c,d", ",mV,1/s,%,°C", *named(["3rd run", *"bcdefghijkl"])],
    ],
)
def test_an_ordinary_table_is_read(lines, tmp_path):
    np.save(tmp_path / "clean.npy", CLEAN)
    expected = outputs(tmp_path, tmp_path / "clean.npy")
    np.testing.assert_array_equal(outputs(tmp_path, table(tmp_path, lines)), expected)


def test_small_whole_numbers_that_add_up_are_samples(tmp_path):
    lines = ["0,0,0,0", "0,1,0,1", "1,0,1,0", "1,1,1,1"]
    assert len(outputs(tmp_path, table(tmp_path, lines))) == 4


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_keeps_surrogate_pairs(encoding, tmp_path):
    # The long name puts a pair across the edge of a buffer.
    lines = ["\ufeff" + "😀" * 20_000 + ",a,b,c,d,😀", *(f"x,{row},y" for row in ROWS)]
    (tmp_path / "table.csv").write_bytes("\n".join(lines).encode(encoding))
    found = lifc_json("run", MODEL, "--input", tmp_path / "table.csv")
    assert found["samples"] == 12 and "6 ('😀')" in found["warnings"][0]


@pytest.mark.parametrize("batch", [1, 5])
def test_time_first_data_contradicts_the_models_steps(batch, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((16, batch, 4)))
    assert "swapaxes" in refusal("run", MODEL, "--input", tmp_path / "x.npy")
    options = ("--target", "loihi2", "-o", tmp_path / "out")
    assert "swapaxes" in refusal("compile", MODEL, "--calibrate", tmp_path / "x.npy", *options)


def test_a_sequence_may_have_another_length_than_the_model_records(tmp_path):
    np.save(tmp_path / "x.npy", np.ones((3, 5, 4)))
    assert lifc_json("run", MODEL, "--input", tmp_path / "x.npy")["steps"] == 5


@pytest.mark.parametrize(("peak", "warns"), [(254, True), (200.5, True), (4, False)])
def test_unscaled_pixels_get_a_warning(peak, warns, twenty_images, tmp_path):
    np.save(tmp_path / "x.npy", peak * np.load(twenty_images))
    model = (EXAMPLES / "tutorial.nir", "--from", "snntorch", "--steps", 4)
    warnings = lifc_json("run", *model, "--input", tmp_path / "x.npy")["warnings"]
    assert any("--input-scale 1/255" in warning for warning in warnings) == warns
