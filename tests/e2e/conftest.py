import functools
import gzip
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import nir
import numpy as np
import pytest

pytest.register_assert_rewrite("installed", "support")

import support  # noqa: E402
from support import EXAMPLE_MODELS, EXAMPLES, PIXELS, lifc, lifc_json  # noqa: E402


def pytest_sessionstart():
    if not support.BINARY.is_file():
        pytest.exit(f"there is no {support.BINARY}; run ./bootstrap build, or set LIFC_BINARY", 2)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so there a skip means that something broke."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        reason = str(report.longrepr)
        if support.NO_SHARED not in reason:
            report.outcome = "failed"
            report.longrepr = f"skipped under CI=true: {reason}"
    return report


@pytest.fixture(scope="session")
def require_device():
    """Returns a function that gives what `lifc devices` found of a device, or skips the test."""
    devices = {device["name"]: device for device in lifc_json("devices")["devices"]}

    def require(name):
        if not devices[name]["available"]:
            pytest.skip(devices[name]["detail"])
        return devices[name]["detail"]

    return require


@pytest.fixture(scope="session")
def lava(require_device):
    """The Python interpreter that has Lava."""
    return require_device("lava")


@pytest.fixture(scope="session")
def public():
    if not (support.SHARED / "data/public").is_dir():
        pytest.skip(support.NO_SHARED)
    return support.SHARED / "data/public"


@pytest.fixture(scope="session")
def full_test_set():
    """The options that read all 10,000 test images and their labels."""
    images = support.FASHION / "t10k-images-idx3-ubyte.gz"
    if not images.is_file():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    return ("--input", images, "--labels", support.FASHION / "t10k-labels-idx1-ubyte.gz", *PIXELS)


@pytest.fixture(scope="session")
def twenty_images(tmp_path_factory):
    """The first 20 test images, as an npy file in the models' units."""
    raw = gzip.decompress((EXAMPLES / "test-images.idx.gz").read_bytes())
    pixels = np.frombuffer(raw, np.uint8, 20 * 784, offset=16).reshape(20, 28, 28)
    path = tmp_path_factory.mktemp("images") / "images.npy"
    np.save(path, (pixels / 255).astype(np.float32))
    return path


@pytest.fixture(scope="session")
def compiled_example(tmp_path_factory):
    """Returns a function that compiles an example once. Tests must not change the directory."""

    @functools.cache
    def compile_once(name, target="loihi2"):
        directory = tmp_path_factory.mktemp(name) / target
        model = support.example_arguments(name, EXAMPLE_MODELS[name].paper)
        data = ("--calibrate", EXAMPLES / "calibration-images.idx.gz", *PIXELS)
        lifc("compile", *model, *data, "--target", target, "-o", directory)
        return directory

    return compile_once


@dataclass(frozen=True)
class Tiny:
    """A 6-8-3 LIF network with five static samples, small enough for any device."""

    model: Path
    input: Path
    labels: Path
    settings = ("--dt", "1e-4", "--reset", "zero", "--steps", "12")

    def compile_arguments(self, directory, target="loihi2"):
        options = ("--calibrate", self.input, "--target", target, "-o", directory)
        return ("compile", self.model, *self.settings, *options)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    random = np.random.RandomState(1)

    def layer(inputs, size):
        ones = np.ones(size)
        return (
            nir.Linear(weight=random.uniform(-0.2, 0.5, (size, inputs))),
            nir.LIF(tau=1e-3 * ones, r=10 * ones, v_leak=0 * ones, v_threshold=ones),
        )

    nodes = dict(zip(("fc1", "hidden", "fc2", "out"), layer(6, 8) + layer(8, 3), strict=True))
    nodes = {"input": nir.Input(np.array([6])), **nodes, "output": nir.Output(np.array([3]))}
    names = list(nodes)
    files = Tiny(folder / "tiny.nir", folder / "input.npy", folder / "labels.npy")
    nir.write(files.model, nir.NIRGraph(nodes, list(zip(names, names[1:], strict=False))))
    np.save(files.input, random.uniform(0, 1, (5, 6)).astype(np.float32))
    np.save(files.labels, np.array([0, 1, 2, 0, 1]))
    return files


@pytest.fixture(scope="session")
def tiny_original(tiny, tmp_path_factory):
    directory = tmp_path_factory.mktemp("original") / "compiled"
    lifc(*tiny.compile_arguments(directory))
    return directory


@pytest.fixture
def compiled(tiny_original, tmp_path):
    """The tiny network compiled for Loihi 2, in a copy that the test may change."""
    return shutil.copytree(tiny_original, tmp_path / "compiled")
