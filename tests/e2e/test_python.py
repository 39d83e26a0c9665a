"""The Python package, against the command line."""

import copy
import gzip
import json
import pickle
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction

import nir
import numpy as np
import pytest
import support
from support import EXAMPLES, PACKAGE, PIXELS, lifc_json, run, snapshot

import lifc

pytestmark = pytest.mark.filterwarnings("error", "ignore:fewer than 16 calibration samples")
SETTINGS = {"dt": 1e-4, "reset": "zero", "steps": 12}


@pytest.fixture(scope="module")
def x(tiny):
    return np.load(tiny.input)


@pytest.fixture(scope="module")
def program(tiny, x):
    return lifc.compile(tiny.model, target="spinnaker2", calibrate=x, **SETTINGS)


@pytest.fixture(scope="module")
def images():
    raw = gzip.decompress((EXAMPLES / "test-images.idx.gz").read_bytes())
    return np.frombuffer(raw, np.uint8, offset=16).reshape(-1, 28, 28)


def cli_outputs(folder, *arguments):
    support.lifc("run", *arguments, "-o", folder / "out.npy")
    return np.load(folder / "out.npy")


@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
def test_compile_gives_the_bytes_of_the_command_line(target, tiny, x, tmp_path):
    options = ("--weight-bits", 6, "--no-overflow", "--input-range", "-1:2")
    found = lifc_json(*tiny.compile_arguments(tmp_path / "cli", target), *options)
    keywords = {"weight_bits": np.int64(6), "no_overflow": True, "input_range": (-1, 2)}
    keywords |= {"plain_rounding": False, "decay_bits": None, **SETTINGS}
    for model, data in ((tiny.model, x), (nir.read(tiny.model), tiny.input)):
        program = lifc.compile(model, target=target, calibrate=data, **keywords)
        program.save(tmp_path / "python")
        assert snapshot(tmp_path / "python") == snapshot(tmp_path / "cli")
        assert program.info == found
    assert (program.target, program.steps) == (target, 12)
    assert (program.input_size, program.output_size) == (6, 3)


def test_notes_are_warnings_at_the_callers_line():
    with pytest.warns(lifc.LifcWarning) as caught:
        program = lifc.compile(EXAMPLES / "mlp.nir", "loihi2", 16, source="snntorch")
    assert program.notes and len(caught) > len(program.notes)
    assert any("decay of 1" in str(warning.message) for warning in caught)
    assert {warning.filename for warning in caught} == {__file__}


@pytest.mark.parametrize("name", ["tutorial", "readout", "conv", "recurrent"])
def test_run_gives_the_outputs_of_the_command_line(name, compiled_example, images, tmp_path):
    directory = compiled_example(name)
    data = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS)
    program = lifc.load(directory)
    expected = cli_outputs(tmp_path, directory, *data)
    outputs = program.run(images, input_scale=Fraction(1, 255))
    assert outputs.dtype == np.float32 and outputs.any()
    np.testing.assert_array_equal(outputs, expected)
    np.testing.assert_array_equal(program.run(images * (1 / 255), threads=3), expected)
    np.testing.assert_array_equal(
        lifc.simulate(directory / "model.nir", images[:50], input_scale="1/255"),
        cli_outputs(tmp_path, directory / "model.nir", *data, "--limit", 50),
    )


@pytest.mark.parametrize(
    "options",
    [
        {"decode": "none"},
        {"record": "hidden"},
        {"encode": "rate", "seed": 3},
        {"engine": "reference", "limit": 2},
        {"time_weights": "mean"},
    ],
    ids=str,
)
def test_run_takes_the_options_of_the_command_line(options, program, tiny, x, tmp_path):
    program.save(tmp_path / "program")
    words = [
        word for name, value in options.items() for word in ("--" + name.replace("_", "-"), value)
    ]
    expected = cli_outputs(tmp_path, tmp_path / "program", "--input", tiny.input, *words)
    np.testing.assert_array_equal(program.run(x, **options), expected)
    np.testing.assert_array_equal(
        program.run(tiny.input, output=tmp_path / "o", **options), expected
    )


def test_a_decoder_takes_arrays(program, x):
    raster = program.run(x, decode="none")
    weights, readout = np.arange(12), [[1, 0, 2], [0, 1, 0]]
    found = program.run(x, time_weights=weights, readout_weights=readout)
    np.testing.assert_array_equal(found, np.einsum("t,stn,on->so", weights, raster, readout))


def test_run_takes_any_array_of_real_numbers(program):
    spikes = np.random.RandomState(2).uniform(size=(4, 12, 6)) < 0.5
    expected = program.run(spikes.astype(np.float32))
    assert expected.any()
    types = ("?", "i1", "u2", "i4", "u4", "i8", "f2", "f8", ">f4", ">i8", np.longdouble)
    unaligned = np.frombuffer(b"x" + spikes.astype(np.float32).tobytes(), np.float32, offset=1)
    forms = [spikes.astype(kind) for kind in types]
    forms += [spikes.tolist(), np.asfortranarray(spikes), spikes.repeat(2, 2)[:, :, ::2]]
    for form in (*forms, unaligned.reshape(spikes.shape)):
        np.testing.assert_array_equal(program.run(form), expected)


def test_tensors_go_in(program, x):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(x, requires_grad=True)
    np.testing.assert_array_equal(program.run(tensor), program.run(x))
    narrow = tensor.bfloat16()
    np.testing.assert_array_equal(program.run(narrow), program.run(narrow.float()))
    assert program.verify(tensor, torch.tensor(program.run(x)).argmax(1)).fixed_accuracy == 1


def test_verify_deploy_certify_and_sweep_equal_their_commands(program, tiny, x, tmp_path):
    program.save(tmp_path)
    data, labels = ("--input", tiny.input, "--labels", tiny.labels), np.load(tiny.labels)
    found = program.verify(x, labels, device="host", explain=True)
    assert found == lifc_json("verify", tmp_path, *data, "--device", "host", "--explain")
    assert found and found.device.mismatches == 0 and "bit-exact" in str(found)
    assert not found.device_measurements
    assert json.loads(json.dumps(found)) == pickle.loads(pickle.dumps(found)) == found
    np.testing.assert_array_equal(program.deploy(x, device="host"), program.run(x))
    assert program.sweep(x, labels) == lifc_json("sweep", tmp_path, *data)
    np.testing.assert_array_equal(program.certify(x, 0), program.run(x).argmax(1))
    assert lifc.load(tmp_path).info == lifc_json("inspect", tmp_path)
    found, printed = lifc.inspect(tiny.model), lifc_json("inspect", tiny.model)
    assert {**found, "needs": None} == {**printed, "needs": None}
    assert [need.option for need in found.needs] == ["--dt", "--reset"]
    assert lifc.command("analyze relu", widths=[2, 3]) == lifc_json(
        "analyze", "relu", "--widths", "2,3"
    )


def test_lava_runs_from_python(lava, compiled, x):
    assert lifc.load(compiled).verify(x[:2], device="lava").device["mismatches"] == 0


def test_a_failed_check_raises_with_its_result(compiled, x):
    table = next((compiled / "loihi2/tables").iterdir())
    table.write_bytes(table.read_bytes() + b"x")
    program = lifc.load(compiled)
    with pytest.raises(lifc.CheckError, match=table.name) as caught:
        program.verify(x)
    assert pickle.loads(pickle.dumps(caught.value)).result == program.verify(x, check=False)
    assert not caught.value.result


def test_a_program_needs_its_directory_no_more(compiled, x, tmp_path):
    files, program = snapshot(compiled), lifc.load(compiled)
    shutil.rmtree(compiled)
    for other in (pickle.loads(pickle.dumps(program)), copy.deepcopy(program)):
        assert other.verify(x).passed
        other.save(tmp_path / "again")
        assert snapshot(tmp_path / "again") == files


@pytest.mark.parametrize(
    "name, record", [("recurrent", None), ("readout", None), ("tutorial", "1")]
)
def test_stepping_gives_the_raster(name, record, compiled_example, images):
    program = lifc.load(compiled_example(name))
    samples = images[:3] / 255
    rasters = program.run(samples, **({"record": record} if record else {"decode": "none"}))
    stepper = program.stepper(record)
    for sample, raster in zip(samples, rasters, strict=True):
        stepper.reset()
        rows = sample if name == "recurrent" else [sample] * program.steps
        np.testing.assert_array_equal([stepper.step(row) for row in rows], raster)
    with pytest.warns(lifc.LifcWarning, match="clipped"):
        stepper.step(np.eye(1, program.input_size) * 1.5)
    with pytest.raises(TypeError, match="pickle its Program"):
        pickle.dumps(stepper)


FAULTS = {
    "did you mean `threads`": lambda p, x: p.run(x, treads=2),
    "`threads` cannot be '1.5'": lambda p, x: p.run(x, threads=1.5),
    "`threads` needs a value": lambda p, x: p.run(x, threads=True),
    "add the sample axis": lambda p, x: p.run(x[0]),
    "holds no samples": lambda p, x: p.run(x[:0]),
    "sample 3 of the input array holds NaN": lambda p, x: p.run(np.where(x == x[3, 1], np.nan, x)),
    "`input_scale` 1/255": lambda p, x: p.run(x * 255),
    "holds complex": lambda p, x: p.run(x * 1j),
    "is not an array": lambda p, x: p.run([[1, 2], [3]]),
    "is of type generator": lambda p, x: p.run(row for row in x),
    "masked values": lambda p, x: p.run(np.ma.masked_greater(x, 0.5)),
    "cannot read '--x.npy'": lambda p, x: p.run("--x.npy"),
    "null character": lambda p, x: p.run("a\0b"),
    "the labels array has 2 labels": lambda p, x: p.verify(x, [0, 1]),
    "the model is of type int": lambda p, x: lifc.compile(3, "loihi2"),
    "with `source` snntorch": lambda p, x: lifc.compile(EXAMPLES / "mlp.nir", "loihi2", 4),
    "the model is the class dict": lambda p, x: lifc.compile(dict, "loihi2"),
    "load_state_dict()": lambda p, x: lifc.compile({"fc.weight": x}, "loihi2"),
    "unknown option `num_steps`": lambda p, x: p.run(x, num_steps=3),
    "`readout_weights` has the shape": lambda p, x: p.run(x, readout_weights=np.ones((2, 2))),
    "as in deploy(x, 'host')": lambda p, x: p.deploy("host", x),
    "not a compiled directory": lambda p, x: lifc.load(EXAMPLES),
    "the directory cannot be of type NoneType": lambda p, x: p.save(None),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_fault_is_an_exception_with_a_remedy(words, program, x):
    with pytest.raises(lifc.Error) as caught:
        FAULTS[words](program, x)
    assert words in str(caught.value) and caught.value.help


def test_no_message_names_a_temporary_file(tiny, x):
    graph = nir.read(tiny.model)
    assert str(lifc.compile(graph, "loihi2", calibrate=x, **SETTINGS).info).startswith(
        "compiled the model for loihi2"
    )
    with pytest.raises(lifc.Error, match=r"^the model needs `dt`"):
        lifc.compile(graph, "loihi2", 12, x)


def test_a_program_simulates_in_float_and_describes_itself(tiny, x, tmp_path):
    with pytest.warns(lifc.LifcWarning, match="loses clearly"):
        coarse = lifc.compile(tiny.model, "spinnaker2", calibrate=x, weight_bits=2, **SETTINGS)
    coarse.save(tmp_path)
    expected = lifc.simulate(tiny.model, x, 12, dt=1e-4, reset="zero")
    assert (coarse.run(x) != expected).any()
    for model in (coarse, tmp_path):
        np.testing.assert_array_equal(lifc.simulate(model, x), expected)
    found = lifc_json("inspect", tmp_path)
    assert lifc.inspect(coarse) == found
    assert (coarse.cores, coarse.chips) == (found["cores"], found["chips"])


def test_subpackages_need_no_import_and_cost_none():
    script = "import lifc, sys; print('torch' in sys.modules, lifc.snntorch.to_nir.__name__)"
    assert support.run([sys.executable, "-c", script], env=PACKAGE).stdout == "False to_nir\n"


def test_a_missing_device_is_its_own_exception(compiled, x, monkeypatch):
    monkeypatch.setenv("LIFC_LAVA_PYTHON", "no-such-python")
    with pytest.raises(lifc.DeviceError, match="Lava is missing"):
        lifc.load(compiled).deploy(x, "lava")


# Each would take hours.
ENDLESS = {
    "run": "program.run(images, engine='reference')",
    "threads": "program.certify(images, 0.002, threads=2)",
    "device": "program.verify(images[:9000], device='qemu', device_samples=9000)",
}


@pytest.mark.parametrize("work", ENDLESS)
def test_ctrl_c_stops_a_call_and_the_next_works(work, compiled_example, tmp_path):
    script = f"""
import lifc, numpy as np, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
program = lifc.load(sys.argv[1])
images = np.tile(np.arange(784) % 2, (1, 1)).astype(np.uint8).repeat(400_000, 0)
try:
    print("ready", flush=True)
    {ENDLESS[work]}
except KeyboardInterrupt:
    print("stopped", program.run(images[:2]).shape)
"""
    words = [sys.executable, "-c", script, compiled_example("tutorial", "spinnaker2")]
    environment = support.environment(PACKAGE | {"TMPDIR": tmp_path})
    with subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "stopped (2, 10)\n"
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())


def test_ten_thousand_cycles_leak_nothing(tiny_original, tiny):
    script = """
import ctypes, gc, json, lifc, numpy as np, os, sys

class Heap(ctypes.Structure):
    _fields_ = [(f"field{i}", ctypes.c_size_t) for i in range(10)]

libc = ctypes.CDLL(None)
libc.mallinfo2.restype = Heap
x = np.load(sys.argv[2])

def after(cycles):
    for _ in range(cycles):
        lifc.load(sys.argv[1]).run(x, threads=2)
    gc.collect()
    heap = libc.mallinfo2()
    entries = [len(os.listdir(f"/proc/self/{name}")) for name in ("fd", "task")]
    return [heap.field4 + heap.field7, sys.getallocatedblocks(), *entries]

print(json.dumps([after(300), after(10_000)]))
"""
    done = support.run([sys.executable, "-c", script, tiny_original, tiny.input], env=PACKAGE)
    heap_bytes, objects, files, threads = np.diff(json.loads(done.stdout), axis=0)[0]
    # The smallest leak would be 32 bytes, or one object, in each cycle.
    assert heap_bytes < 50_000 and objects < 500 and (files, threads) == (0, 0)


def test_a_report_takes_arrays(program, x, tiny, tmp_path):
    page = program.report(x, np.load(tiny.labels), tmp_path / "report.html")
    assert page == (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "--input (an array)" in page and 'data-key="fixed_accuracy"' in page
    assert "about:srcdoc#verdict" in page._repr_html_()
    assert "Not verified" in program.report()


def test_a_report_takes_its_path_anywhere(program, x, tiny, tmp_path):
    labels, path = np.load(tiny.labels), tmp_path / "r.html"
    expected = program.report(x, labels)
    for write in (
        lambda: program.report(path, x, labels),
        lambda: program.report(str(path), x=x, labels=labels),
        lambda: program.report(path, input=x, labels=labels),
        lambda: program.report(x, path, labels=labels),
        lambda: program.report(x, labels, output=path),
        lambda: expected.save(path),
    ):
        write()
        assert path.read_text(encoding="utf-8") == expected
        path.unlink()
    with pytest.raises(TypeError, match="two values for its output"):
        program.report(path, output=path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(weight_bits=[8, 3]), "`weight_bits` takes a single value, not an array of shape [2]"),
        (dict(weight_bits=4.5), "`weight_bits` cannot be '4.5'"),
        (dict(weight_bits=True), "`weight_bits` needs a value"),
        (dict(input_range=(0, 1, 2)), "`input_range` cannot be '0:1:2'"),
        (dict(tick={"a": 1}), "`tick` takes a single value, not one for each name"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(options, message, tiny):
    with pytest.raises(lifc.Error) as caught:
        lifc.compile(tiny.model, "spinnaker2", 12, dt=1e-4, reset="zero", **options)
    assert caught.value.message == message
    assert caught.value.option == next(iter(options)).replace("_", "-")


def test_only_a_device_needs_a_temporary_directory(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    x = np.load(tiny.input)
    program = lifc.compile(nir.read(tiny.model), "spinnaker2", 12, x, dt=1e-4, reset="zero")
    assert program.verify(x) and program.sweep(x) and lifc.inspect(program)
    assert program.report(x).startswith("<!DOCTYPE")
    assert program.certify(x, 0).tolist() == program.run(x).argmax(axis=1).tolist()
    assert lifc.simulate(program, x, time_weights=np.ones(12)).shape == (5, 3)
    assert program.run([np.tile(x[0], (steps, 1)) for steps in (5, 9)]).shape == (2, 3)
    np.testing.assert_array_equal(program.deploy(x, "host"), program.run(x))


def test_pytorch_loads_after_lifc():
    run([sys.executable, "-c", "import lifc, torch"], env=PACKAGE)
