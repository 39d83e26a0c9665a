"""`lifc demo` and `lifc devices --install`, which a newcomer runs first."""

import shlex

from support import lifc, lifc_json, refusal


def test_the_demo_runs_anywhere_and_leaves_nothing(tmp_path):
    found = lifc_json(
        "demo", cwd=tmp_path, env={"XDG_DATA_HOME": tmp_path, "LIFC_LAVA_PYTHON": "", "PATH": ""}
    )
    assert found["passed"] and found["runs"][1]["device"]["name"] == "host"
    assert all(run["fixed_accuracy"] > 0.87 for run in found["runs"][1::2])
    assert list(tmp_path.iterdir()) == []


def test_the_demo_replaces_no_file_of_the_user(tmp_path):
    (tmp_path / "tutorial.nir").write_text("mine")
    assert "is not the demo's" in refusal("demo", "-o", tmp_path)
    assert (tmp_path / "tutorial.nir").read_text() == "mine"


def test_installing_lava_says_what_it_does_and_cleans_up(tmp_path):
    words = ("devices", "--install", "lava")
    env = {"XDG_DATA_HOME": tmp_path, "LIFC_LAVA_PYTHON": "", "PATH": tmp_path}
    assert "needs micromamba, mamba or conda" in refusal(*words, status=3, env=env)
    folder = tmp_path / "lifc/lava"
    (tmp_path / "conda").write_text(f"#!/bin/sh\n/bin/mkdir -p {shlex.quote(str(folder))}; exit 1")
    (tmp_path / "conda").chmod(0o755)
    said = lifc(*words, status=3, env=env).stderr
    assert said.index(str(folder)) < said.index("lava=0.10.0") < said.index("could not install")
    assert not folder.exists()
    folder.mkdir(parents=True)
    assert "move it away" in refusal(*words, status=3, env=env)
    assert folder.exists()


def test_a_working_lava_is_left_alone(lava):
    assert lifc_json("devices", "--install", "lava")["detail"] == lava
    assert "it installs lava" in refusal("devices", "--install", "qemu")
