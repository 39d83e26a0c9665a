"""Builds a wheel that needs nothing of a system but its C library. `./bootstrap package` calls it.

Its arguments are two conda environments and the folder to write to. The first has the compilers, an
old glibc to link against, and the C libraries, which the wheel bundles. The second has archives of
the C++ libraries: those are linked in, with the C++ runtime, so that the wheel cannot disturb
another package's copy.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PLATFORM = "manylinux_2_28_x86_64"
# Their licences ask nothing of a binary, and their packages hold no text.
NEED_NO_TEXT = {"gcc_impl_linux-64", "utfcpp"}
# These packages leave no file of their own in the wheel.
LINKED_IN = {"boost-cpp", "eigen", "fmt", "libhwy", "libprotobuf", "nlohmann_json", *NEED_NO_TEXT}
INTRODUCTION = """\
lifc's wheel holds conda-forge's builds of these packages. Their licences are in folders of their
names, and their sources where their recipes at https://github.com/conda-forge say. GMP is a shared
library in lifc.libs, which you may replace. 'lifc demo' uses images of Zalando Research's
Fashion-MNIST, whose licence ends examples.md.

"""


def run(*words: str | Path, **variables: str | Path) -> str:
    added = {name: str(value) for name, value in variables.items()}
    done = subprocess.run(words, env=os.environ | added, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}error: {' '.join(map(str, words))} failed")
    return done.stdout


def build(tools: Path, archives: Path, folder: Path) -> Path:
    defined = {
        "LIFC_SELF_CONTAINED": "ON",
        "CMAKE_PREFIX_PATH": f"{tools};{archives}",
        "CMAKE_IGNORE_PREFIX_PATH": "/usr;/usr/local;/",
        "PKG_CONFIG_EXECUTABLE": shutil.which("pkg-config"),
    }
    run(
        *(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT),
        "-Cbuild-dir=build-manylinux",
        *(f"-Ccmake.define.{name}={value}" for name, value in defined.items()),
        CC=tools / "bin/x86_64-conda-linux-gnu-gcc",
        CXX=tools / "bin/x86_64-conda-linux-gnu-g++",
        PKG_CONFIG_LIBDIR=tools / "lib/pkgconfig",
    )
    return next(folder.glob("*.whl"))


def bundle_zlib(tools: Path, unpacked: Path) -> None:
    """auditwheel takes it for a part of the system."""
    patchelf, own = tools / "bin/patchelf", unpacked / "lifc.libs/libz-lifc.so.1"
    shutil.copy(tools / "lib/libz.so.1", own)
    run(patchelf, "--set-soname", own.name, own)
    for path in unpacked.rglob("*"):
        if path.is_file() and path.read_bytes().startswith(b"\x7fELF"):
            run(patchelf, "--replace-needed", "libz.so.1", own.name, path)


def packages_in(unpacked: Path, *environments: Path) -> list[dict[str, Any]]:
    records = [
        json.loads(path.read_text())
        for folder in environments
        for path in sorted(folder.glob("conda-meta/*.json"))
    ]
    found = [next(one for one in records if one["name"] == name) for name in LINKED_IN]
    for path in (unpacked / "lifc.libs").iterdir():
        name = "lib/" + re.sub(r"-\w+\.so", ".so", path.name)
        found.append(next(one for one in records if name in one["files"]))
    return sorted({one["name"]: one for one in found}.values(), key=lambda one: one["name"])


def write_notices(packages: list[dict[str, Any]], folder: Path) -> None:
    for one in packages:
        texts = Path(one["extracted_package_dir"], "info/licenses")
        if one["name"] not in NEED_NO_TEXT:
            shutil.copytree(texts, folder / one["name"])
    shutil.copy(ROOT / "models/examples/README.md", folder / "examples.md")
    lines = (f"{one['name']} {one['version']}: {one['license']}\n" for one in packages)
    (folder / "NOTICE").write_text(INTRODUCTION + "".join(lines))


def main(tools: Path, archives: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(
            *(sys.executable, "-m", "auditwheel", "repair", "--plat", PLATFORM, "--only-plat"),
            *("--wheel-dir", folder / "repaired", build(tools, archives, folder)),
            PATH=f"{tools}/bin:{os.environ['PATH']}",
        )
        repaired = next(folder.glob("repaired/*.whl"))
        run(sys.executable, "-m", "wheel", "unpack", "--dest", folder / "unpacked", repaired)
        unpacked = next(folder.glob("unpacked/*"))
        bundle_zlib(tools, unpacked)
        notices = next(unpacked.glob("*.dist-info")) / "licenses"
        write_notices(packages_in(unpacked, tools, archives), notices)
        run(sys.executable, "-m", "wheel", "pack", "--dest-dir", output, unpacked)


if __name__ == "__main__":
    main(*(Path(word).resolve() for word in sys.argv[1:]))
