"""Installs lifc as its users do. It needs the network, root for apt, and `./bootstrap package`.

pytest runs it only when it is named: pytest -n0 tests/e2e/full_install.py
"""

import os
import shutil
from pathlib import Path

import pytest
from installed import (
    BUILD,
    as_user,
    check_c_projects,
    check_command_line,
    check_python,
    workspace,
)
from support import ROOT, run

APT = [*(["sudo"] if os.geteuid() else []), "apt-get", "--yes"]


def package(pattern):
    (path,) = (BUILD / "packages").glob(pattern)
    return path


def pip_install(venv, requirement, python="/usr/bin/python3", *options):
    run([python, "-m", "venv", *options, venv])
    as_user(venv / "bin/pip", "install", requirement)


def check_venv(venv, folder):
    check_command_line(venv / "bin/lifc", workspace(folder))
    check_python(venv / "bin/python", venv, folder)


def test_the_wheel(tmp_path):
    pip_install(tmp_path / "venv", package("*.whl"))
    check_venv(tmp_path / "venv", tmp_path / "work")
    as_user(tmp_path / "venv/bin/pip", "uninstall", "--yes", "lifc")
    assert [path for path in (tmp_path / "venv").rglob("*lifc*") if path.is_file()] == []


def test_the_wheel_beside_lava(tmp_path, lava):
    venv = tmp_path / "venv"
    pip_install(venv, package("*.whl"), lava, "--system-site-packages")
    check_venv(venv, tmp_path / "work")
    script = "import lifc.lava, nir, numpy, lava.proc.lif.models; print(numpy.__version__)"
    assert as_user(venv / "bin/python", "-c", script).startswith("1.26.")


def test_pip_from_git(tmp_path):
    run(["git", "clone", ROOT, tmp_path / "clone"])
    pip_install(tmp_path / "venv", f"git+file://{tmp_path}/clone")
    shutil.rmtree(tmp_path / "clone")
    check_venv(tmp_path / "venv", tmp_path / "work")


def test_the_deb(tmp_path):
    if Path("/usr/bin/lifc").exists():
        pytest.skip("lifc is installed already, and this would remove it")
    run([*APT, "install", package("*.deb")])
    try:
        check_command_line(Path("/usr/bin/lifc"), workspace(tmp_path))
        check_python("/usr/bin/python3", "/usr", tmp_path)
        check_c_projects(Path("/usr"), tmp_path)
    finally:
        run([*APT, "purge", "lifc"])
    assert not Path("/usr/lib/python3/dist-packages/lifc").exists()
