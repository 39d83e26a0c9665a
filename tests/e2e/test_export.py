"""`lifc export --format c`, built and linked as a user would."""

import ctypes
import shutil

import nir
import numpy as np
import pytest
from graphs import chain, integrate_and_fire, li, lif
from support import NO_SHARED, ROOT, SHARED, lifc, lifc_json, refusal, run, snapshot

import lifc as package

STRICT = ("-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror")
RANDOM = np.random.RandomState(0)
X = RANDOM.uniform(-1, 1, (40, 12, 5)).astype(np.float32)


def linear(outputs, inputs, seed=0):
    return nir.Linear(np.random.RandomState(seed).normal(0.1, 2 / inputs**0.5, (outputs, inputs)))


def regression(name="hidden"):
    return chain(5, fc1=linear(21, 5), **{name: lif(21)}, fc2=linear(3, 21), out=li(3))


def compiled(graph, target="spinnaker2", x=X, **options):
    return package.compile(graph, target, calibrate=x, **{"dt": 1, "reset": "subtract"} | options)


def library_of(*folders):
    path = folders[0].parent / "models.so"
    sources = [source for folder in folders for source in folder.glob("*.c")]
    run(["cc", *STRICT, "-O2", "-shared", "-fPIC", *sources, "-o", path])
    return ctypes.CDLL(str(path))


def stepped(step, rows, outputs, *state):
    found = np.zeros((len(rows), outputs), np.float32)
    for row, output in zip(np.ascontiguousarray(rows), found, strict=True):
        step(*state, ctypes.c_void_p(row.ctypes.data), ctypes.c_void_p(output.ctypes.data))
    return found


@pytest.mark.parametrize("target", ["spinnaker2", "loihi2"])
def test_the_float_calls_give_the_rows_of_run(target, tmp_path):
    program = compiled(regression(), target)
    program.export(tmp_path / "c")
    code = library_of(tmp_path / "c")
    expected = program.run(X, decode="none")
    assert np.ptp(expected) > 1
    for sample, rows in zip(X, expected, strict=True):
        code.model_reset()
        assert (stepped(code.model_step, sample, 3) == rows).all()


def test_two_models_and_two_instances_are_linked_together(tmp_path):
    programs = {"left": compiled(regression()), "right": compiled(regression(), reset="zero")}
    for name, program in programs.items():
        program.export(tmp_path / name, name=name)
    code = library_of(tmp_path / "left", tmp_path / "right")
    instances = [
        (name, k, ctypes.create_string_buffer(1 << 16), []) for name in programs for k in (0, 1)
    ]
    for name, _, state, _ in instances:
        code[f"{name}_state_reset"](state)
    for step in range(X.shape[1]):
        for name, k, state, rows in instances:
            rows.extend(stepped(code[f"{name}_state_step"], X[k, step : step + 1], 3, state))
    for name, k, _, rows in instances:
        assert (rows == programs[name].run(X, decode="none")[k]).all()


def test_the_folder_tests_itself_and_keeps_names_as_text(tmp_path):
    hostile = 'a*/ \\\n#error "??/" é\\'
    graph = chain(5, fc=linear(9, 5), **{hostile.replace("/", ""): lif(9)})
    compiled(graph).export(tmp_path / "c", input=X)
    flags = f"-DCMAKE_C_FLAGS={' '.join(STRICT)}"
    run(["cmake", "-S", tmp_path / "c", "-B", tmp_path / "build", flags])
    run(["cmake", "--build", tmp_path / "build"])
    assert "100% tests passed" in run(["ctest", "--test-dir", tmp_path / "build"]).stdout

    test = tmp_path / "c/test/test_model.c"
    test.write_text(test.read_text().replace("0x1p+0F,", "0,"))
    run(["cmake", "--build", tmp_path / "build"])
    run([tmp_path / "build/test_model"], status=1)


@pytest.fixture(scope="module")
def exported_conv(compiled_example, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "c"
    lifc("export", compiled_example("conv", "spinnaker2"), "--format", "c", "-o", folder)
    return folder


@pytest.mark.parametrize("cpu", ["host", "cortex-m0", "cortex-m4", "cortex-m33"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_it_builds_without_warnings_or_a_library(compiler, cpu, exported_conv, tmp_path):
    command = [compiler]
    if cpu != "host":
        cross = ["arm-none-eabi-gcc"] if compiler == "gcc" else ["clang", "--target=arm-none-eabi"]
        command = [*cross, f"-mcpu={cpu}", "-mthumb", "-ffreestanding"]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    for level in ("-O0", "-O2"):
        run([*command, *STRICT, level, "-c", exported_conv / "model.c", "-o", tmp_path / "model.o"])
        symbols = [
            line.split()[-2:] for line in run(["nm", tmp_path / "model.o"]).stdout.splitlines()
        ]
        needed = [name for kind, name in symbols if kind == "U"]
        assert all(name.startswith(("__", "mem", "_GLOBAL")) for name in needed), needed
        assert all(name.startswith("model_") for kind, name in symbols if kind in "TRDB")
        if cpu != "host":
            assert not [name for kind, name in symbols if kind in "dD" and name[0] != "$"]


def test_few_bits_take_little_flash(tmp_path):
    x = RANDOM.uniform(0, 1, (20, 4, 600)).astype(np.float32)
    graph = chain(600, fc=linear(64, 600), out=lif(64, threshold=20))
    for bits in (2, 4):
        program = compiled(graph, x=x, weight_bits=bits, allow_loss=True)
        size = program.export(tmp_path / str(bits)).table_bytes
        assert 0 < size - 600 * 64 * bits / 8 < 2000


def test_an_export_replaces_only_its_own_files(compiled_example, tmp_path):
    arguments = ("export", compiled_example("recurrent", "spinnaker2"), "--format", "c")
    lifc(*arguments, "-o", tmp_path)
    (tmp_path / "main.c").write_text("mine")
    before = snapshot(tmp_path)
    assert lifc_json(*arguments, "-o", tmp_path)["ram_bytes"] > 0
    assert snapshot(tmp_path) == before
    (tmp_path / "model.h").write_text("mine too")
    assert "model.h" in refusal(*arguments, "-o", tmp_path)
    assert (tmp_path / "model.h").read_text() == "mine too"
    assert "'a-b'" in refusal(*arguments, "-o", tmp_path / "other", "--name", "a-b")


def convolutions(seed):
    """A stack in which every layer fires, with kernels, strides and channels of all kinds."""
    random = np.random.RandomState(seed)
    shape = first = (random.choice([1, 3]), random.randint(15, 20), random.randint(15, 20))
    nodes = {}
    for k in range(4):
        channels, kernel = random.choice([3, 4, 8, 12, 20, 36]), random.choice([1, 2, 3, 5, 9], 2)
        stride, padding = random.choice([1, 1, 2], 2), kernel // 2
        fan_in = shape[0] * kernel.prod()
        weight = random.normal(2 / fan_in, fan_in**-0.5, (channels, shape[0], *kernel))
        bias = random.uniform(0, 0.2, channels)
        nodes[f"conv{k}"] = nir.Conv2d(shape[1:], weight, stride, padding, 1, 1, bias)
        shape = (channels, *((shape[1:] + 2 * padding - kernel) // stride + 1))
        beta = (0.9, 1, 0.5, 0.3)[(k + seed) % 4]
        nodes[f"lif{k}"] = integrate_and_fire(shape) if beta == 1 else lif(shape, beta)
    return chain(first, **nodes), (random.rand(8, 6, *first) < 0.3) * random.rand(8, 6, *first)


def dense_layers(seed):
    random, nodes, size = np.random.RandomState(seed), {}, 30
    for k, kind in enumerate(("leaky", "integrating", "current", "learned", "learned")):
        inputs, size = size, random.randint(1, 20) * 2 + (k + seed) % 2
        nodes[f"fc{k}"] = nir.Linear(random.normal(2 / inputs, inputs**-0.5, (size, inputs)))
        ones = np.ones(size)
        nodes[f"lif{k}"] = {
            "leaky": lif(size),
            "learned": lif(size, random.uniform(0.5, 0.95, size)),
            "integrating": integrate_and_fire(size),
            "current": nir.CubaLIF(3 * ones, 5 * ones, 5 * ones, 0 * ones, ones, w_in=2 * ones),
        }[kind]
    return chain(30, **nodes), random.rand(8, 12, 30)


@pytest.mark.parametrize("build", [convolutions, dense_layers])
@pytest.mark.parametrize("seed", range(6))
def test_the_kernels_in_assembly_equal_the_reference(build, seed, require_device):
    require_device("c-qemu")
    graph, x = build(seed)
    reset = ("subtract", "subtract-delayed", "zero")[seed % 3]
    fire = ("gt", "ge")[seed % 2]
    program = compiled(graph, x=x, reset=reset, fire=fire, weight_bits=8, allow_loss=True)
    assert all(program.run(x, record=f"lif{k}").any() for k in range(3))
    assert program.verify(x, device="c-qemu", device_samples=2, check=False).device.mismatches == 0


@pytest.mark.skipif(not SHARED.is_dir(), reason=NO_SHARED)
def test_a_keyword_network_classifies_on_a_bare_board(tmp_path, require_device):
    from trained_modules import load

    require_device("c-qemu")
    case = load("keywords", 4, 32)
    program = package.compile(case.module, "spinnaker2", calibrate=case.calibration, weight_bits=8)
    program.export(tmp_path)
    case.x.tofile(tmp_path / "recordings.bin")
    board = ROOT / "tests/e2e/boards/classifier"
    flags = (
        "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -O2 -ffreestanding -nostdlib"
    )
    sources = f"-I. -T {board}.ld {board}.c model.c -lgcc -o image.elf"
    run(["arm-none-eabi-gcc", *flags.split(), *sources.split()], cwd=tmp_path)
    machine = "-machine netduinoplus2 -nodefaults -display none -semihosting -kernel image.elf"
    printed = run(["qemu-system-arm", *machine.split()], cwd=tmp_path).stderr
    classes = [int(line) for line in printed.splitlines() if line.isdigit()]
    assert classes == list(program.run(case.x).argmax(1)) == list(case.expected.argmax(1))
