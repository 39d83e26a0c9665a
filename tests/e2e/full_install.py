"""Installs lifc as its users do. It needs the network, root for apt, and `./bootstrap package`.

pytest runs it only when it is named: pytest -n0 tests/e2e/full_install.py
"""

import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from installed import (
    BUILD,
    DATA_HOME,
    as_user,
    check_c_projects,
    check_command_line,
    check_python,
    workspace,
)
from support import ROOT, SHARED, run

APT = [*(["sudo"] if os.geteuid() else []), "apt-get", "--yes"]
LIVE_MODULE = """
import %s
import h5py, snntorch as snn, google.protobuf.message
from torch import nn
torch.manual_seed(0)
cell = lambda **options: snn.Leaky(0.9, init_hidden=True, **options)
net = nn.Sequential(nn.Linear(20, 64), cell(), nn.Linear(64, 4), cell(output=True))
x = 4 * torch.rand(256, 20)
program = lifc.compile(net, "spinnaker2", 25, x)
assert program.verify(x, device="host").device.mismatches == 0
program.export("exported")
"""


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


def test_the_wheel_needs_only_the_c_library(tmp_path):
    shown = run([DATA_HOME / "package/bin/auditwheel", "show", package("*.whl")]).stdout
    assert re.search(r'platform tag: "manylinux_2_(1\d|2[0-8])_', " ".join(shown.split()))
    zipfile.ZipFile(package("*.whl")).extractall(tmp_path)
    for name in ("lifc", "liblifc.so.0", "lifc-python-worker"):
        for found in re.findall(r"=> (\S+)", run(["ldd", tmp_path / "lifc" / name]).stdout):
            assert re.search(r"/lifc\.libs/|/lib(c|m|dl|rt|pthread)\.so", found)
    symbols = run(["nm", "--dynamic", "--defined-only", tmp_path / "lifc/liblifc.so.0"]).stdout
    assert all(line.split()[-1].lower().startswith("lifc_") for line in symbols.splitlines())
    notices = {path.name for path in tmp_path.glob("*.dist-info/licenses/*")}
    assert {"NOTICE", "gmp", "hdf5", "libprotobuf"} <= notices


def test_the_wheel_in_a_new_conda_environment(tmp_path):
    conda, prefix = next(filter(None, map(shutil.which, ("micromamba", "conda")))), tmp_path / "env"
    packages = ("python=3.13", "pip", "pytorch-cpu", "h5py", "protobuf")
    run(
        [
            conda,
            "create",
            "--yes",
            "--prefix",
            prefix,
            "--override-channels",
            "-c",
            "conda-forge",
            *packages,
        ]
    )
    as_user(prefix / "bin/pip", "install", f"{package('*.whl')}[snntorch]", "nir==1.0.4")
    for order in ("lifc, torch", "torch, lifc"):
        as_user(prefix / "bin/python", "-c", LIVE_MODULE % order, cwd=tmp_path)
    assert "passed on 1000 samples" in as_user(prefix / "bin/lifc", "demo", cwd=tmp_path)
    if SHARED.is_dir():
        as_user(prefix / "bin/lifc", "inspect", SHARED / "data/faults/hdf5-latest.nir")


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
