"""What an installed lifc must do, tried with nothing of the checkout."""

import gzip
import json
import os
import shutil
from pathlib import Path

import numpy as np
from support import BINARY, EXAMPLES, PIXELS, ROOT, run

BUILD = BINARY.parents[1]
DEVICES = {"spinnaker2": "qemu", "loihi2": "lava"}
DATA_HOME = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "lifc"

PYTHON_SESSION = """
import json, lifc
scale = dict(input_scale="1/255")
found = {"package": lifc.__file__, "version": lifc.__version__}
for target, device in %r.items():
    program = lifc.compile(
        "tutorial.nir", target, 25, "calibration-images.idx.gz", source="snntorch", **scale)
    found[device] = program.verify(
        "test-images.idx.gz", device=device, limit=20, device_samples=1, **scale)["device"]
found["libraries"] = list({row.split()[-1] for row in open("/proc/self/maps") if "liblifc" in row})
print(json.dumps(found))
"""


def as_user(*words, **options):
    """Runs a program without the variables that lead other tests to the checkout."""
    return run(["env", "-u", "LIFC_LIBRARY", "-u", "PYTHONPATH", *words], **options).stdout


def workspace(folder):
    folder.mkdir(exist_ok=True)
    for name in ("tutorial.nir", "calibration-images.idx.gz", "test-images.idx.gz"):
        shutil.copy(EXAMPLES / name, folder)
    return folder


def check_command_line(lifc, folder):
    """Leaves a compiled directory for each target in the workspace `folder`."""
    model = ("tutorial.nir", "--from", "snntorch", "--steps", 25)
    calibration = ("--calibrate", "calibration-images.idx.gz", *PIXELS)
    data = ("--input", "test-images.idx.gz", *PIXELS, "--limit", 20, "--device-samples", 1)
    for target, device in DEVICES.items():
        as_user(lifc, "compile", *model, *calibration, "--target", target, "-o", target, cwd=folder)
        text = as_user(lifc, "verify", target, *data, "--device", device, "--json", cwd=folder)
        check_equal(json.loads(text)["device"], device)


def check_equal(found, device):
    assert (found["name"], found["samples"], found["mismatches"]) == (device, 1, 0)


def check_python(python, prefix, folder, env=None):
    """Requires that the package and its library come from under `prefix`. Returns its version."""
    found = json.loads(as_user(python, "-c", PYTHON_SESSION % DEVICES, cwd=folder, env=env))
    for device in DEVICES.values():
        check_equal(found[device], device)
    (library,) = found["libraries"]
    assert Path(library).is_relative_to(prefix) and Path(found["package"]).is_relative_to(prefix)
    assert Path(found["package"]).with_name("py.typed").exists()
    return found["version"]


def check_c_projects(prefix, folder):
    """Builds the C example with CMake and with pkg-config. Follows `check_command_line`."""
    source = shutil.copytree(ROOT / "compiler/examples/c", folder / "example")
    as_user("cmake", "-S", source, "-B", source / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    as_user("cmake", "--build", source / "build")
    search = {"PKG_CONFIG_LIBDIR": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
    script = 'eval "cc -std=c99 -Wall -Werror classify.c $(pkg-config --cflags --libs lifc)"'
    as_user("sh", "-c", script, cwd=source, env=search)

    pixels = gzip.decompress((folder / "test-images.idx.gz").read_bytes())[16 : 16 + 784]
    (folder / "sample.txt").write_text(" ".join(str(pixel / 255) for pixel in pixels))
    data = ("--input", "test-images.idx.gz", *PIXELS, "--limit", 1)
    as_user(prefix / "bin/lifc", "run", "loihi2", *data, "-o", "counts.npy", cwd=folder)
    (counts,) = np.load(folder / "counts.npy")
    assert counts.any()
    line = " ".join(f"{count:g}" for count in counts)
    for program, env in ((source / "build/classify", {}), (source / "a.out", search)):
        text = as_user("sh", "-c", '"$0" loihi2 <sample.txt', program, cwd=folder, env=env)
        assert text == f"run: {line}\nstepped: {line}\n"


def make_deb(folder):
    run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder])
    (deb,) = folder.glob("*.deb")
    return deb
