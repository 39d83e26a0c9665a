"""No command replaces a user's work, a directory is never half written, and memory has bounds."""

import itertools
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import nir
import numpy as np
import pytest
from graphs import chain, lif
from support import DATA, command, environment, lifc, lifc_json, refusal, run, snapshot

OWN_FILES = {"notes.txt": b"mine", "loihi2/tables/mine.npy": b"too"}


def with_own_files(directory):
    for name, content in OWN_FILES.items():
        (directory / name).write_bytes(content)
    return directory


def limited(megabytes):
    limit = megabytes << 20
    return lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


@pytest.mark.parametrize("name", ["model.nir", "loihi2/run.py", "spinnaker2/run.py"])
def test_a_compile_refuses_to_replace_the_users_file(name, compiled, tiny):
    (compiled / name).parent.mkdir(exist_ok=True)
    (compiled / name).write_text("my work")
    before = snapshot(compiled.parent)
    assert name in refusal(*tiny.compile_arguments(compiled, "spinnaker2"))
    assert snapshot(compiled.parent) == before
    (compiled / name).unlink()
    lifc(*tiny.compile_arguments(compiled, "spinnaker2"))
    assert not (compiled / "loihi2").exists()


def test_a_compile_does_not_rewrite_its_input(compiled, tiny_original):
    assert "input" in refusal("compile", "model.nir", "--target", "loihi2", "-o", ".", cwd=compiled)
    assert snapshot(compiled) == snapshot(tiny_original)


def test_the_directory_and_its_files_keep_their_identity_and_mode(compiled, tiny):
    (compiled / "loihi2/run.py").chmod(0o750)
    (compiled / "model.nir").chmod(0o600)
    inode = compiled.stat().st_ino
    lifc(*tiny.compile_arguments("."), "--weight-bits", 6, cwd=compiled)
    modes = [(compiled / name).stat().st_mode & 0o777 for name in ("loihi2/run.py", "model.nir")]
    assert (modes, compiled.stat().st_ino) == ([0o750, 0o600], inode)
    assert [path.name for path in compiled.parent.iterdir()] == ["compiled"]


OUTPUTS = {
    "run": lambda d, x: ("run", d, "--input", x, "-o"),
    "deploy": lambda d, x: ("deploy", d, "--input", x, "--device", "lava", "-o"),
    "certify": lambda d, x: ("certify", d, "--input", x, "--radius", 0, "-o"),
    "report": lambda d, x: ("report", d, "-o"),
    "regions": lambda d, x: ("analyze", "regions", d, "--input", x, "--box", "0,1,0,1", "--plot"),
    "neuron": lambda d, x: ("analyze", "neuron", "--beta", 0.5, "--steps", 4, "--plot"),
    "construct": lambda d, x: ("construct", "identity", "--width", 2, "--steps", 2, "-o"),
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_an_output_replaces_no_file_of_another_kind(name, compiled, tiny, tmp_path):
    shutil.copy(tiny.model, tmp_path / "trained.nir")
    shutil.copy(tiny.model, tmp_path / "misnamed.npy")
    (tmp_path / "table.csv").write_text("1,2\n")
    (tmp_path / "link.svg").symlink_to(compiled / "program.lifc")
    before = snapshot(tmp_path)
    for output in ("trained.nir", "misnamed.npy", "table.csv", "link.svg", "compiled/model.nir"):
        assert output in refusal(*OUTPUTS[name](compiled, tiny.input), tmp_path / output)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", sorted(set(OUTPUTS) - {"deploy"}))
def test_an_output_replaces_its_own_kind_and_keeps_the_mode(name, compiled, tiny, tmp_path):
    arguments = (*OUTPUTS[name](compiled, tiny.input), tmp_path / "output")
    lifc(*arguments)
    (tmp_path / "output").chmod(0o640)
    lifc(*arguments)
    assert (tmp_path / "output").stat().st_mode & 0o777 == 0o640


def test_run_py_replaces_no_model(lava, compiled, tiny, tiny_original):
    for output in ("model.nir", "program.lifc", "loihi2/tables/connection0_weights.npy"):
        words = [lava, compiled / "loihi2/run.py", tiny.input, compiled / output]
        assert "name another" in run(words, status=2).stderr
    assert snapshot(compiled) == snapshot(tiny_original)


@pytest.fixture(scope="module")
def faulty_renames(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "renames.so"
    source = Path(__file__).with_name("stand_ins") / "faulty_renames.c"
    run(["cc", "-shared", "-fPIC", source, "-o", library])
    return {"LD_PRELOAD": library}


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_compile_may_die_at_each_rename(can_exchange, faulty_renames, compiled, tiny, tmp_path):
    env = faulty_renames | ({} if can_exchange else {"LIFC_NO_EXCHANGE": 1})
    old = snapshot(with_own_files(compiled))
    shutil.copytree(compiled, tmp_path / "new")
    lifc(*tiny.compile_arguments(tmp_path / "new"), "--weight-bits", 6)
    new, seen = snapshot(tmp_path / "new"), []
    for fatal in itertools.count():
        directory = shutil.copytree(compiled, tmp_path / str(fatal) / "out")
        arguments = (*tiny.compile_arguments(directory), "--weight-bits", 6)
        done = subprocess.run(
            command(*arguments), env=environment(env | {"LIFC_KILL_AT": fatal}), capture_output=True
        )
        assert done.returncode in (0, -signal.SIGKILL)
        assert not can_exchange or snapshot(directory) in (old, new)
        lifc("verify", directory, "--input", tiny.input, "--allow-loss")
        seen.append([old, new].index(snapshot(directory)))
        lifc(*arguments, env=env)
        assert snapshot(directory) == new
        if done.returncode == 0:
            break
    assert seen == sorted(seen) and min(seen.count(0), seen.count(1)) > 5


@pytest.mark.parametrize("exists", [True, False])
def test_racing_compiles_leave_one_of_them(exists, compiled, tiny, tmp_path):
    targets = ("loihi2", "spinnaker2") * 2
    for target in targets[:2]:
        lifc(*tiny.compile_arguments(tmp_path / target, target))
    results = [snapshot(tmp_path / target) for target in targets[:2]]
    for _ in range(12):
        if exists:
            (compiled / "notes.txt").write_text("mine")
        else:
            shutil.rmtree(compiled)
        racers = [
            subprocess.Popen(
                command(*tiny.compile_arguments(compiled, target)), stdout=subprocess.DEVNULL
            )
            for target in targets
        ]
        assert [racer.wait() for racer in racers] == [0] * len(racers)
        found = snapshot(compiled)
        assert found.pop("notes.txt", None) == (b"mine" if exists else None)
        assert found in results
    lifc("verify", compiled, "--input", tiny.input)


@pytest.mark.parametrize("target", ["loihi2", "spinnaker2"])
def test_a_network_that_is_too_large_is_refused_from_its_shapes(target, tmp_path):
    model = (DATA / "faults/too-large.nir", "--dt", "1e-4", "--reset", "zero", "--steps", 4)
    options = ("--target", target, "--max-chips", 1, "-o", tmp_path / "out")
    assert "8388608 needed" in refusal("compile", *model, *options, preexec_fn=limited(100))


def long_program(folder, steps):
    random = np.random.default_rng(0)
    first, second = random.normal(0.05, 0.1, (256, 8)), random.normal(0.01, 0.05, (10, 256))
    graph = chain(8, fc1=nir.Linear(first), hidden=lif(256), fc2=nir.Linear(second), out=lif(10))
    nir.write(folder / "model.nir", graph)
    np.save(folder / "x.npy", random.random((2, 8), np.float32))
    settings = ("--dt", 1, "--reset", "subtract", "--steps", steps, "--target", "spinnaker2")
    lifc("compile", folder / "model.nir", *settings, "-o", folder / "out")
    return folder / "out", "--input", folder / "x.npy"


def test_a_long_certificate_takes_little_memory(tmp_path):
    options = ("--radius", 0.01, "--threads", 1, "--limit", 1)
    found = lifc_json("certify", *long_program(tmp_path, 2500), *options, preexec_fn=limited(150))
    assert found["samples"] == 1


def test_whole_traces_have_a_limit(tmp_path):
    data = long_program(tmp_path, 70_000)
    for words in (
        ("certify", *data, "--radius", 0.01),
        ("verify", *data, "--explain"),
        ("report", *data, "-o", tmp_path / "report.html"),
    ):
        assert "neuron-steps; the limit is" in refusal(*words, preexec_fn=limited(150))
