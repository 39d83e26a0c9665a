"""Each way to install lifc, in a folder of the test's own. full_install.py goes further."""

import os
import re
import shutil
import sys
import sysconfig

import pytest
from installed import (
    BUILD,
    DATA_HOME,
    DEVICES,
    as_user,
    check_c_projects,
    check_command_line,
    check_python,
    make_deb,
    workspace,
)
from support import ROOT, lifc, run

# Types two lines with Tab into a real zsh, in which `lifc` reports its arguments.
ZSH_SESSION = r"""
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'fpath=($FOLDER $fpath); autoload compinit; compinit -uD; print rea""dy'
zpty -r shell text '*ready*'
for line in 'lifc ver' 'lifc compile --target spi'; do
  zpty -w shell "$line"$'\t\C-aprint -r got""= \C-e e""nd'
  zpty -r shell text '*got= * end*'
  print -r -- ${=${${text##*got= }%% end*}}
done
"""


@pytest.fixture
def folder(tmp_path, require_device):
    for device in DEVICES.values():
        require_device(device)
    return workspace(tmp_path / "work")


def check_completions(prefix, zsh_folder):
    share = prefix / "share"
    assert (share / "bash-completion/completions/lifc").read_text() == script("bash")
    assert (share / "fish/vendor_completions.d/lifc.fish").read_text() == script("fish")
    env = {"FOLDER": share / "zsh" / zsh_folder, "PATH": f"{prefix}/bin:/usr/bin", "TERM": "vt100"}
    typed = as_user("zsh", "-fc", ZSH_SESSION, env=env | {"EDITOR": "", "VISUAL": ""})
    assert typed == "lifc verify\nlifc compile --target spinnaker2\n"


def script(shell):
    return lifc("completion", shell).stdout


def test_an_installation_can_be_moved(tmp_path, folder):
    run(["cmake", "--install", BUILD, "--prefix", tmp_path / "first"])
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    check_command_line(prefix / "bin/lifc", folder)
    check_c_projects(prefix, folder)
    check_completions(prefix, "site-functions")

    for path in (prefix / "lib/cmake/lifc").iterdir():
        assert not re.search(r"(?m)^\s*find_|LINK_\w*LIBRARIES", path.read_text())
    for name in ("bin/lifc", "lib/liblifc.so.0", "libexec/lifc/lifc-python-worker"):
        search = re.findall(r"R\w*PATH.*\[(.*)\]", run(["readelf", "-d", prefix / name]).stdout)
        for entry in (entry for path in search for entry in path.split(":")):
            assert entry.startswith("/") and not entry.startswith(str(ROOT))
    for page in (prefix / "share/doc/lifc/docs").rglob("*.md"):
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"


def test_the_deb(tmp_path, folder):
    deb = make_deb(tmp_path)
    depends = run(["dpkg-deb", "--field", deb, "Depends"]).stdout
    packages = {entry.split()[0] for entry in depends.split(",")}
    assert {"qemu-system-arm", "gcc-arm-none-eabi", "make", "libhdf5-103-1"} <= packages

    run(["dpkg-deb", "--extract", deb, tmp_path / "root"])
    prefix = tmp_path / "root/usr"
    for name in ("bin/lifc", "lib/liblifc.so.0"):
        assert ".symtab" not in run(["readelf", "--sections", prefix / name]).stdout
    check_completions(prefix, "vendor-completions")
    (folder / "lifc").symlink_to(prefix / "lib/python3/dist-packages/lifc")
    check_python(sys.executable, tmp_path, folder, env={"LD_LIBRARY_PATH": prefix / "lib"})


def test_a_wheel_from_the_sdist(tmp_path, folder):
    builder = DATA_HOME / "package/bin/python"
    if not builder.exists():
        pytest.skip("./bootstrap test or package installs the tools that build a wheel")
    run([builder, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT])
    (wheel,) = tmp_path.glob("*.whl")
    version = lifc("--version").stdout.split()[1]
    assert wheel.name.startswith(f"lifc-{version}-py3-none-linux_")

    # It borrows numpy, nir and pip from this Python, and so needs no network.
    venv = tmp_path / "venv"
    run([sys.executable, "-m", "venv", "--without-pip", venv])
    (site,) = venv.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    as_user(venv / "bin/python", "-m", "pip", "install", "--no-index", wheel)
    check_command_line(venv / "bin/lifc", folder)
    assert check_python(venv / "bin/python", venv, folder) == version
    sources = ROOT / "compiler/python"
    assert all((site / path.relative_to(sources)).exists() for path in sources.rglob("*.py"))


def failed_configuration(folder, *options, env):
    words = [shutil.which("cmake"), "-S", ROOT, "-B", folder / "build", "-G", "Ninja", *options]
    message = run([*words, "-DLIFC_TESTS=OFF"], status=1, env=env).stderr
    (packages,) = re.findall(r"^ *sudo apt install (.*)$", message, re.MULTILINE)
    assert {"g++", "libeigen3-dev", "libzip-dev"} <= set(packages.split())
    run(["dpkg-query", "--show", *packages.split()])
    return " ".join(message.split())


def test_missing_libraries_are_named_and_a_conda_on_path_is_ignored(tmp_path):
    conda = tmp_path / "conda"
    (conda / "lib/cmake/fmt").mkdir(parents=True)
    (conda / "lib/cmake/fmt/fmt-config.cmake").write_text("message(FATAL_ERROR conda)")
    env = {"PKG_CONFIG_LIBDIR": tmp_path, "PATH": f"{conda}/bin:{os.environ['PATH']}"}
    message = failed_configuration(tmp_path, "-DCMAKE_DISABLE_FIND_PACKAGE_Eigen3=ON", env=env)
    assert "without: Eigen3, Gmp, Highway, Lzf, Zip On Debian or" in message


def test_a_missing_compiler_is_named(tmp_path):
    assert "without: CXX_COMPILER On" in failed_configuration(tmp_path, env={"CXX": "no-such-c++"})
