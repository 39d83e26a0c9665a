"""Mistakes and damaged files end in exit status 2, with the cause and a remedy."""

import resource
import shutil
import struct

import h5py
import numpy as np
import pytest
from support import DATA, EXAMPLES, PIXELS, example_arguments, lifc, refusal

SETTINGS = "--dt 1e-4 --reset zero --steps 12"
RUN = f"run tiny.nir {SETTINGS} --input input.npy"
COMPILE = f"compile tiny.nir {SETTINGS} --target loihi2 -o out"
MISTAKES = {
    "": "no command",
    "simulate": "'simulate'",
    "devices lava": "'lava'",
    "inspect": "needs a NIR model",
    "inspect absent.nir": "absent.nir",
    "inspect empty": "empty",
    "inspect input.npy": "input.npy",
    "inspect .": "not a compiled directory",
    "inspect compiled --reset subtract": "--reset",
    "run compiled": "--input",
    "run compiled --input": "--input",
    "run compiled --input absent.npy": "absent.npy",
    "run compiled --input empty": "empty",
    "run compiled --input cut.npy": "cut.npy",
    "run compiled --input compiled": "compiled",
    "run compiled --input wide.npy": "wide.npy",
    "run compiled --input short.npy": "short.npy",
    "run compiled --input nan.npy": "nan.npy",
    "run compiled --input input.npy --steps 13": "--steps",
    "run compiled --input input.npy --engine slow": "reference",
    "run compiled --input input.npy --record absent": "hidden",
    "run tiny.nir --dt 1e-4 --steps 12 --input input.npy": "subtract-delayed",
    "run tiny.nir --reset zero --steps 12 --input input.npy": "--dt",
    "run tiny.nir --dt 1e-4 --reset zero --input input.npy": "--steps",
    "run tiny.nir --dt 0 --reset zero --steps 12 --input input.npy": "--dt",
    "run tiny.nir --dt 1e-4 --reset soft --steps 12 --input input.npy": "'soft'",
    "run tiny.nir --dt 1e-4 --reset zero --steps -1 --input input.npy": "--steps",
    f"{RUN} --steps 12": "twice",
    f"{RUN} --from keras": "snntorch",
    f"{RUN} --fire eq": "'eq'",
    f"{RUN} --decode most": "first-spike",
    f"{RUN} --u0 nan": "--u0",
    f"{RUN} --limit 0": "--limit",
    f"{RUN} --threads 2.5": "--threads",
    f"{RUN} --input-scale 1/0": "1/0",
    f"{RUN} --labels few.npy": "few.npy",
    f"{RUN} --labels high.npy": "high.npy",
    f"{RUN} --labels-array y": "--labels",
    f"{RUN} -o input.npy": "also an input",
    f"{RUN} -o absent/out.npy": "absent",
    f"{RUN} -o compiled": "compiled",
    f"compile tiny.nir {SETTINGS} -o out": "--target",
    f"compile tiny.nir {SETTINGS} --target loihi2": "needs -o",
    f"compile tiny.nir {SETTINGS} --target loihi3 -o out": "loihi2",
    f"compile tiny.nir {SETTINGS} --target loihi2 -o empty": "not a directory",
    f"compile compiled {SETTINGS} --target loihi2 -o out": "compiled",
    "compile tiny.nir --dt 1e-4 --reset zero --target loihi2 -o out": "--steps",
    f"{COMPILE} --weight-bits 9": "--weight-bits",
    f"{COMPILE} --input-range 1": "LOW:HIGH",
    f"{COMPILE} --calibrate wide.npy": "wide.npy",
    f"{COMPILE} --calibrate nan.npy": "nan.npy",
    "verify tiny.nir --input input.npy": "not a compiled directory",
    "verify compiled --input input.npy --device gpu": "lava",
    "verify compiled --input input.npy --device-samples 0": "--device-samples",
    "verify compiled --input input.npy --device lava --device-timeout 0": "--device-timeout",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_named_and_writes_nothing(line, compiled, tiny, tmp_path):
    shutil.copy(tiny.model, tmp_path)
    shutil.copy(tiny.input, tmp_path)
    (tmp_path / "empty").touch()
    (tmp_path / "cut.npy").write_bytes(tiny.input.read_bytes()[:-5])
    np.save(tmp_path / "wide.npy", np.zeros((5, 7)))
    np.save(tmp_path / "short.npy", np.zeros((5, 11, 6)))
    np.save(tmp_path / "nan.npy", np.full((5, 6), np.nan))
    np.save(tmp_path / "few.npy", np.arange(3))
    np.save(tmp_path / "high.npy", np.arange(5))
    before = set(tmp_path.iterdir())
    assert MISTAKES[line] in refusal(*line.split(), cwd=tmp_path)
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("name", ["run", "verify"])
def test_a_forgotten_input_scale_is_refused(name, compiled_example):
    data = ("--input", EXAMPLES / "test-images.idx.gz")
    assert "--input-scale" in refusal(name, compiled_example("tutorial"), *data)


def test_raw_pixels_draw_a_warning_where_no_range_is_known(tmp_path):
    model = (*example_arguments("bottleneck"), "--limit", 20)
    images = EXAMPLES / "test-images.idx.gz"
    for arguments in (
        ("run", *model, "--input", images),
        ("compile", *model, "--calibrate", images, "--target", "loihi2", "-o", tmp_path),
    ):
        assert "--input-scale 1/255" in lifc(*arguments).stderr
        assert "--input-scale" not in lifc(*arguments, *PIXELS).stderr


def test_a_data_option_without_data_draws_a_warning(tiny, tmp_path):
    arguments = ("compile", tiny.model, *tiny.settings, "--target", "loihi2", "-o", tmp_path)
    assert "--input-scale has no effect" in lifc(*arguments, *PIXELS).stderr
    assert lifc(*arguments).stderr == ""


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def replace_weight(tiny, path, create):
    shutil.copy(tiny.model, path)
    with h5py.File(path, "r+") as file:
        del file["node/nodes/fc1/weight"]
        create(file["node/nodes/fc1"])
    return path


@pytest.mark.parametrize("shape", [(1 << 20, 1 << 20), (1 << 14, 1 << 14)])
def test_a_huge_declared_weight_is_refused(shape, tiny, tmp_path):
    def create(node):
        node.create_dataset("weight", shape, "f4", chunks=(64, 64))

    model = replace_weight(tiny, tmp_path / "huge.nir", create)
    message = refusal("run", model, *tiny.settings, "--input", tiny.input, preexec_fn=cap_memory)
    assert "fc1" in message and "not enough memory" not in message


@pytest.mark.parametrize("name", ["huge.npy", "huge.idx"])
def test_huge_declared_data_is_refused(name, compiled, tmp_path):
    with open(tmp_path / name, "wb") as file:
        if name.endswith("npy"):
            header = {"descr": "<f4", "fortran_order": False, "shape": (1 << 40, 6)}
            np.lib.format.write_array_header_1_0(file, header)
        else:
            file.write(struct.pack(">III", 0x802, (1 << 31) - 1, 6))
        file.write(bytes(600))
    assert name in refusal("run", compiled, "--input", tmp_path / name, preexec_fn=cap_memory)


def test_a_link_to_another_file_is_refused(tiny, tmp_path):
    def create(node):
        node["weight"] = h5py.ExternalLink(str(tiny.model), "node/nodes/fc1/weight")

    assert "external link" in refusal("inspect", replace_weight(tiny, tmp_path / "l.nir", create))


def test_data_with_a_link_to_another_file_is_refused(compiled):
    data = DATA / "nir-libraries/external_link.h5"
    assert "link" in refusal("run", compiled, "--input", data).replace(data.name, "")
