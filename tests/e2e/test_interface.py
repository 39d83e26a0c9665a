"""What scripts rely on: help, JSON keys, options and the terminal."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest
from support import EXAMPLES, PIXELS, ROOT, command, example_arguments, lifc, lifc_json

COMMANDS = ["inspect", "compile", "finetune", "run", "verify", "measure", "deploy", "export"]
COMMANDS += ["devices", "certify", "report", "analyze", "construct", "sweep", "demo", "completion"]
IMAGES = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS)


def test_the_overview_lists_the_commands():
    assert re.findall(r"^  (\w+) ", lifc("--help").stdout, re.MULTILINE) == COMMANDS
    assert re.fullmatch(r"lifc \d+\.\d+\.\d+\n", lifc("--version").stdout)


@pytest.mark.parametrize("name", COMMANDS)
def test_help_and_the_manual_cover_the_options(name):
    text = lifc(name, "--help").stdout
    assert text.startswith(f"usage: lifc {name}")
    assert lifc_json(name, "--help")["help"] == text
    options = set(re.findall(r"--[a-z][a-z0-9-]*", text))
    manual = (ROOT / "docs/reference/cli.md").read_text(encoding="utf-8")
    assert {"--json", "--help"} <= options <= set(re.findall(r"--[a-z][a-z0-9-]*", manual))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_failure_is_json_too(name):
    found = lifc_json(name, "--no-such-option", status=2)
    assert "--no-such-option" in found["error"]
    assert f"lifc {name} --help" in found["help"]


def test_json_survives_a_name_that_is_not_utf8():
    assert "error" in lifc_json("inspect", os.fsdecode(b"caf\xe9.nir"), status=2)


def test_inspect_says_what_a_model_needs(tiny):
    found = lifc_json("inspect", tiny.model)
    assert (found["input_shape"], found["neurons"]) == ([6], 11)
    assert {"--dt", "--reset"} <= {need["option"] for need in found["needs"]}
    assert lifc_json("inspect", tiny.model, *tiny.settings)["needs"] == []


def test_compile_and_inspect_describe_the_same_program(tiny, tmp_path):
    found = lifc_json(*tiny.compile_arguments(tmp_path))
    assert (found["target"], found["chips"], found["steps"]) == ("loihi2", 1, 12)
    assert found["cores"] == len(found["core_use"]) > 0
    assert isinstance(found["notes"], list)
    assert found.pop("calibration_samples") == 5
    assert found.pop("cost")["spikes"] > 0
    assert found.pop("self_check")["samples"] == 5
    assert lifc_json("inspect", tmp_path) == found
    assert "hidden" in lifc("inspect", tmp_path / "program.lifc").stdout


def test_run_and_verify_report_what_the_outputs_show(compiled, tiny, tmp_path):
    data = ("--input", tiny.input, "--labels", tiny.labels)
    classes, accuracy = {}, {}
    for kind, source in {"float": compiled / "model.nir", "fixed": compiled}.items():
        found = lifc_json("run", source, *data, "-o", tmp_path / "out.npy")
        classes[kind] = np.load(tmp_path / "out.npy").argmax(axis=1)
        accuracy[kind] = (classes[kind] == np.load(tiny.labels)).mean()
        assert (found["samples"], found["accuracy"]) == (5, accuracy[kind])
        assert found["seconds"] > 0
    found = lifc_json("verify", compiled, *data, "--device-samples", 3)
    assert (found["samples"], found["overflows"], found["engine"]["samples"]) == (5, 0, 3)
    assert found["agreement"] == (classes["float"] == classes["fixed"]).mean()
    assert [found["float_accuracy"], found["fixed_accuracy"]] == list(accuracy.values())
    assert "device" not in found


def test_deploy_equals_run(lava, compiled, tiny, tmp_path):
    data = ("--input", tiny.input, "--labels", tiny.labels, "--decode", "none")
    ran = lifc_json("run", compiled, *data, "-o", tmp_path / "run.npy")
    found = lifc_json("deploy", compiled, "--device", "lava", *data, "-o", tmp_path / "lava.npy")
    assert (found["samples"], found["accuracy"]) == (5, ran["accuracy"])
    assert found["seconds"] > 0
    assert (tmp_path / "lava.npy").read_bytes() == (tmp_path / "run.npy").read_bytes()


def test_limit_cuts_samples_and_labels(compiled, tiny):
    data = ("--input", tiny.input, "--labels", tiny.labels, "--limit")
    assert lifc_json("run", compiled, *data, 2)["samples"] == 2
    assert lifc_json("verify", compiled, *data, 99)["samples"] == 5


def test_decoders_follow_from_the_raster(compiled, tiny, tmp_path):
    def decoded(name):
        lifc("run", compiled, "--input", tiny.input, "--decode", name, "-o", tmp_path / "out.npy")
        return np.load(tmp_path / "out.npy")

    raster = decoded("none")
    assert raster.shape == (5, 12, 3) and raster.any()
    np.testing.assert_array_equal(decoded("count"), raster.sum(axis=1))
    np.testing.assert_allclose(decoded("rate"), raster.mean(axis=1))
    first = np.where(raster.any(axis=1), raster.argmax(axis=1), 12)
    np.testing.assert_allclose(decoded("first-spike"), 1 / (first + 1))


@pytest.mark.parametrize("encoding", ["direct", "rate"])
@pytest.mark.parametrize("kind", ["float", "fixed"])
def test_outputs_do_not_depend_on_threads(kind, encoding, compiled_example, tmp_path):
    source = example_arguments("readout") if kind == "float" else [compiled_example("readout")]
    outputs = set()
    for threads in (1, 2, 7):
        options = ("--encode", encoding, "--limit", 301, "--threads", threads)
        lifc("run", *source, *IMAGES, *options, "-o", tmp_path / "out.npy")
        outputs.add((tmp_path / "out.npy").read_bytes())
    assert len(outputs) == 1


def test_progress_shows_only_on_a_terminal(compiled_example):
    directory = compiled_example("tutorial")
    arguments = ("run", directory, *IMAGES, "--engine", "reference", "--limit", 200, "--json")
    ours, theirs = pty.openpty()
    with subprocess.Popen(command(*arguments), stdout=subprocess.PIPE, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:  # Linux ends a terminal's output with an error.
                shown += terminal.read(4096)
        assert json.load(process.stdout)["samples"] == 200
    assert re.search(rb"running \[[# ]+\] \d+/200", shown)
    assert shown.endswith(b"\r\x1b[K")
    assert lifc(*arguments).stderr == ""
