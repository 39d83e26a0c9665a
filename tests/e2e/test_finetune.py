"""`lifc.finetune` and its command, on networks small enough to train in a second or two."""

import json
import sys
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import nir
import numpy as np
import pytest
import snntorch as snn
import torch
from graphs import chain, li, lif
from modules import network, trained
from support import NO_SHARED, PACKAGE, SHARED, lifc_json, refusal, run
from support import lifc as lifc_command
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, TensorDataset
from trained_modules import ZOO, load

import lifc
from lifc._training import fitting, job
from lifc._training.twin import Twin

pytestmark = pytest.mark.filterwarnings("ignore::lifc.LifcWarning")

TARGETS = ("loihi2", "spinnaker2")
RANDOM = np.random.default_rng(0)
X = RANDOM.random((1024, 16), np.float32)
GRAPH = chain(
    16,
    fc1=nir.Affine(RANDOM.normal(0, 0.4, (32, 16)), np.full(32, 0.2)),
    hidden=lif(32),
    fc2=nir.Linear(RANDOM.normal(0, 0.3, (4, 32))),
    out=li(4),
)
MODEL = {"dt": 1, "reset": "subtract", "steps": 8}
QUICK = MODEL | {"weight_bits": 2, "epochs": 3, "batch_size": 32, "progress": False, "threads": 1}
OTHER_CLASSES = X[:, :4].argmax(1)


def weights_of(program, folder):
    program.export(folder / "arrays.npz", "npz")
    with np.load(folder / "arrays.npz") as arrays:
        return {key: arrays[key] for key in arrays if key.endswith("weights")}


def twin_error(model, x, target, **options):
    """Returns how far the untrained twin is from the program of its values, relatively."""
    options |= {"calibrate": x, "target": target, "weight_bits": 4}
    with ExitStack() as stack:
        trainer, _ = job._started(model, options, stack)
        twin = Twin(trainer.network, torch.device("cpu"))
        folder = stack.enter_context(TemporaryDirectory())
        trainer.step("read", {"input": x, "validation": 0.1, "output": folder})
        trainer.step("offer", twin.trained())
        program = trainer.finish()
    values = torch.tensor(x).reshape(len(x), -1, program.input_size).transpose(0, 1)
    with torch.no_grad():
        found = twin(values, torch.full((len(x),), program.steps), program.steps).numpy()
    expected = program.run(x)
    return np.sqrt(np.square(found - expected).mean()) / expected.std()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("reset", ["subtract", "subtract-delayed", "zero", "none"])
def test_the_twin_computes_what_its_program_does(target, reset):
    assert twin_error(GRAPH, X[:64], target, **MODEL | {"reset": reset}) < 0.03


@pytest.mark.parametrize("decode", ["count", "rate", "first-spike", "potential", "max"])
def test_the_twin_decodes_as_the_program(decode):
    graph = chain(16, fc=GRAPH.nodes["fc1"], out=lif(32))
    assert twin_error(graph, X[:64], "spinnaker2", **MODEL, decode=decode, classes=4) < 0.03


@pytest.mark.parametrize("target", TARGETS)
def test_the_twin_convolves_and_pools(target):
    torch.manual_seed(0)
    net = nn.Sequential(
        *(nn.Conv2d(1, 4, 3, padding=1), nn.MaxPool2d(2), snn.Leaky(0.8, init_hidden=True)),
        *(nn.Conv2d(4, 4, 2, stride=2), snn.Leaky(0.8, init_hidden=True), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(4, 3), snn.Leaky(0.8, init_hidden=True, output=True)),
    )
    x = np.random.default_rng(0).random((64, 1, 8, 8), np.float32)
    assert twin_error(trained(net), x, target, steps=12) < 0.15


@pytest.mark.parametrize("name", [name for name in ZOO if "adaptive" in name] + ["summed_events"])
def test_the_twin_adapts_and_counts(name):
    if not SHARED.is_dir():
        pytest.skip(NO_SHARED)
    case = load(name, 1, 16)
    assert twin_error(case.module, case.calibration, "spinnaker2") < 0.1


@pytest.mark.parametrize("target", TARGETS)
def test_two_bits_learn_the_float_model(target, tmp_path):
    calibrated = lifc.compile(GRAPH, target, calibrate=X, weight_bits=2, **MODEL)
    program = lifc.finetune(GRAPH, X, target=target, **QUICK)
    unseen = np.random.default_rng(1).random((256, 16))
    before, after = (one.verify(unseen).output_rmse for one in (calibrated, program))
    assert after < 0.95 * before
    weights = weights_of(program, tmp_path)
    assert len(weights) == 2 and all(len(np.unique(one)) <= 4 for one in weights.values())
    assert program.verify(unseen, device="c").device.mismatches == 0


@pytest.mark.parametrize("target", TARGETS)
def test_the_trained_integers_are_emitted(target, tmp_path, monkeypatch):
    offered = []
    original = Twin.trained
    monkeypatch.setattr(Twin, "trained", lambda twin: offered.append(original(twin)) or offered[-1])
    program = lifc.finetune(GRAPH, X, target=target, **QUICK)
    best = program.info.training.best_epoch
    assert best > 0
    emitted = weights_of(program, tmp_path)
    for name, steps in zip(("fc1", "fc2"), offered[best - 1]["steps"].values(), strict=True):
        values = emitted[f"{name}.weights"].ravel()
        assert (values == np.gcd.reduce(values) * steps.detach().numpy()).all()


def test_labels_and_targets_teach_what_the_model_did_not_know():
    options = QUICK | {"target": "spinnaker2", "weight_bits": 4, "epochs": 8, "learning_rate": 0.1}
    truth = 10 * X[:, :4]
    assert lifc.finetune(GRAPH, X, truth, **options).verify(X, truth=truth).fixed_r2 > 0.5
    learned = lifc.finetune(GRAPH, X, OTHER_CLASSES, **options).verify(X, OTHER_CLASSES)
    assert learned.fixed_accuracy > learned.float_accuracy + 0.1


def test_training_that_only_harms_leaves_the_calibrated_program():
    options = QUICK | {"target": "spinnaker2", "weight_bits": 8}
    harmed = lifc.finetune(GRAPH, X, **options, learning_rate=5)
    assert harmed.info.training.best_epoch == 0
    assert (harmed.run(X) == lifc.finetune(GRAPH, X, **options | {"epochs": 0}).run(X)).all()


def test_a_seed_fixes_the_result_and_pytorchs_own_is_untouched():
    state = torch.get_rng_state()
    first, again, other = (
        lifc.finetune(GRAPH, X, target="loihi2", **QUICK, seed=seed).run(X) for seed in (1, 1, 2)
    )
    assert (first == again).all() and (first != other).any()
    assert torch.get_rng_state().equal(state)


@pytest.mark.parametrize("target", TARGETS)
def test_pruned_weights_cost_nothing(target):
    options = QUICK | {"target": target, "weight_bits": 8, "epochs": 4}
    full, pruned = (lifc.finetune(GRAPH, X, **options, sparsity=share) for share in (0, 0.9))
    assert pruned.measure(X).connection_sparsity >= 0.9
    memory = [sum(core.memory_bytes for core in one.info.core_use) for one in (full, pruned)]
    assert memory[1] < memory[0]
    costs = [one.verify(X, check=False).cost for one in (full, pruned)]
    events = [cost.synaptic_events + cost.host_synaptic_events for cost in costs]
    assert events[1] < 0.25 * events[0]


class Stream(IterableDataset):
    def __iter__(self):
        while True:
            yield from zip(X, OTHER_CLASSES, strict=True)


def test_a_loader_is_read_in_pieces(monkeypatch):
    monkeypatch.setattr("lifc._training.samples._PIECE_BYTES", 2**13)
    options = QUICK | {"target": "spinnaker2"}
    data = TensorDataset(torch.tensor(X), torch.tensor(OTHER_CLASSES))
    found = lifc.finetune(GRAPH, DataLoader(data, 32, shuffle=True), **options).info.training
    assert (found.samples, found.held_out, found.metric) == (921, 103, "accuracy")
    assert found.best_epoch > 0
    with pytest.raises(lifc.Error, match="may never end"):
        lifc.finetune(GRAPH, DataLoader(Stream(), 32), **options)
    found = lifc.finetune(GRAPH, DataLoader(Stream(), 32), **options, limit=640).info.training
    assert (found.samples, found.held_out) == (576, 64)


def test_a_recurrent_module_trains_on_sequences_of_any_length():
    def forward(self, x):
        (spikes, mem), total = self.cell.reset_mem(), 0
        for frame in x.unbind(1):
            spikes, mem = self.cell(self.fc1(frame), spikes, mem)
            total = total + self.fc2(spikes)
        return total

    torch.manual_seed(0)
    cell = snn.RLeaky(0.8, linear_features=16)
    net = network(forward, fc1=nn.Linear(16, 16), cell=cell, fc2=nn.Linear(16, 3))
    x = [X[k : k + 8 + k % 5] for k in range(512)]
    options = {"target": "spinnaker2", "weight_bits": 2, "epochs": 3, "batch_size": 32}
    assert lifc.finetune(net, x, **options, progress=False).info.training.best_epoch > 0


def test_ctrl_c_keeps_the_best_program_so_far(monkeypatch):
    update = fitting.Fitting._update

    def interrupted(self, batch, share_done):
        if share_done > 0.5:
            raise KeyboardInterrupt
        update(self, batch, share_done)

    monkeypatch.setattr(fitting.Fitting, "_update", interrupted)
    with pytest.warns(lifc.LifcWarning, match="training was stopped"):
        program = lifc.finetune(GRAPH, X, target="spinnaker2", **QUICK)
    assert len(program.info.training.scores) == 2 and program.run(X).any()


@pytest.mark.parametrize(
    "option", [{"epochs": -1}, {"sparsity": 1}, {"validation": 0}, {"device": "no-such-gpu"}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(lifc.Error) as caught:
        lifc.finetune(GRAPH, X, target="loihi2", **QUICK | option)
    assert [caught.value.option] == list(option)


@pytest.fixture
def words(tmp_path):
    nir.write(tmp_path / "model.nir", GRAPH)
    np.save(tmp_path / "x.npy", X)
    model = (tmp_path / "model.nir", "--dt", 1, "--reset", "subtract", "--steps", 8)
    data = ("--input", tmp_path / "x.npy", "-o", tmp_path / "out")
    return ("finetune", *model, *data, "--target", "loihi2", "--epochs", 1, "--batch-size", 64)


def test_the_command(words, tmp_path):
    env = PACKAGE | {"LIFC_PYTHON": sys.executable}
    done = lifc_command(*words, "--weight-bits", "2,fc2=3", "--json", env=env)
    assert "epoch 1/1: held-out r2" in done.stderr
    found = json.loads(done.stdout)
    assert len(found["training"]["scores"]) == 2 and "warnings" in found
    bits = {
        one["name"]: one["weight_bits"]
        for one in lifc_json("inspect", tmp_path / "out")["projections"]
    }
    assert (bits["fc1"], bits["fc2"]) == (2, 3)
    found = lifc_json(*words, "--sparsity", 2, env=env, status=2)
    assert found["option"] == "sparsity" and "--sparsity" in found["error"]


def test_without_pytorch_it_says_what_to_install(words):
    assert "lifc[torch]" in refusal(*words, env={"LIFC_PYTHON": "no-such-python"})
    script = "import sys, lifc; sys.modules['torch'] = None; lifc.finetune('a', 'b', target='c')"
    assert "pip install" in run([sys.executable, "-c", script], status=1, env=PACKAGE).stderr
