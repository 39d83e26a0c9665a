"""lava-dl's NetX files: reading them exactly, and writing them."""

import shutil

import h5py
import nir
import numpy as np
import pytest
from graphs import chain, li, lif
from support import DATA, NO_SHARED, SHARED, lifc, lifc_json, refusal

import lifc as package

OWN = ("delays", "recurrent")
SMALL = (*OWN, "tiny", "mnist", "oxford")
TARGETS = ("loihi2", "spinnaker2")


class Case:
    def __init__(self, name):
        folder = DATA / "netx" if name in OWN else SHARED / "data/netx"
        if not folder.is_dir():
            pytest.skip(NO_SHARED)
        self.model = folder / f"{name}.net"
        self.x, self.expected = (np.load(folder / f"{name}.{k}.npy") for k in ("input", "expected"))
        self.steps = self.expected.shape[1]
        self.layers = {
            "layer/" + path.name.split(".")[1][5:]: np.load(path)
            for path in folder.glob(f"{name}.layer*.npy")
        }

    def compile(self, target, model=None):
        return package.compile(model or self.model, target, steps=self.steps)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", [*SMALL, "pilotnet_lif", "pilotnet_sdnn"])
def test_a_file_gives_the_integers_of_lava(name, target):
    case = Case(name)
    program = case.compile(target)
    for engine in ("fast", "reference"):
        assert (program.run(case.x, decode="none", engine=engine) == case.expected).all()
    for layer, messages in case.layers.items():
        assert (program.run(case.x, record=layer) == messages).all()
    for device in ("c", "host")[: 1 + (target == "spinnaker2")] if name in SMALL else ():
        assert (program.deploy(case.x, device, decode="none") == case.expected).all()


@pytest.mark.parametrize("name", SMALL)
def test_the_emitted_lava_network_gives_them_too(name, lava):
    case = Case(name)
    found = case.compile("loihi2").deploy(case.x[:2], "lava", decode="none")
    assert (found == case.expected[:2]).all()


def write(path, *layers):
    with h5py.File(path, "w") as file:
        for k, layer in enumerate(layers):
            for field, value in layer.items():
                file[f"layer/{k}/{field}"] = value
    return path


def cuba(current=4096, voltage=400, threshold=100):
    fields = {"type": "CUBA", "iDecay": current, "vDecay": voltage, "vThMant": threshold}
    return {f"neuron/{name}": value for name, value in fields.items()}


def dense(weight, **more):
    return {"type": "dense", "shape": [len(weight)], "weight": np.float32(weight), **more}


def sigma_delta_file(path):
    random = np.random.RandomState(0)
    neuron = {"neuron/type": "SDNN", "neuron/vThMant": 2}
    conv = {"type": "conv", "shape": [4, 3, 4], "weight": 2 * random.randint(-9, 12, (4, 2, 3, 3))}
    conv |= {"stride": [2, 1], "padding": [1, 0], "bias": [-3, 0, 4, 9]}
    return write(
        path,
        {"type": "input", "shape": [2, 5, 6], **neuron},
        conv | neuron,
        {"type": "flatten", "shape": [48]},
        dense(random.randint(-20, 30, (9, 48)), delay=random.randint(0, 3, 9), **neuron),
        dense(random.randint(0, 30, (2, 9)), **neuron, **{"neuron/sigma_output": True}),
    )


@pytest.mark.parametrize(
    ("target", "device"), [("loihi2", "lava"), ("spinnaker2", "qemu"), ("loihi2", "c-qemu")]
)
def test_sigma_delta_neurons_are_exact_on_a_device(target, device, tmp_path, require_device):
    require_device(device)
    program = package.compile(sigma_delta_file(tmp_path / "a.net"), target, steps=9)
    x = np.random.RandomState(1).randint(-12, 13, (2, 9, 2, 5, 6)).cumsum(1) / 64
    assert len(np.unique(program.run(x, decode="none"))) > 20
    result = program.verify(x, device=device)
    assert result.device.mismatches == 0 and result.cost.spikes > 0
    assert "layer/3" in program.report(x)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("reach", [100, 255, 3000])
def test_weights_that_netx_would_corrupt_are_kept(reach, target, tmp_path):
    weight = np.random.RandomState(reach).randint(-reach, reach, (4, 6))
    model = write(tmp_path / "a.net", dense(weight))
    x = np.random.RandomState(0).randint(0, 2, (3, 5, 6))
    result = lifc_json("compile", model, "--target", target, "--steps", 5, "-o", tmp_path / "out")
    assert any("NetX differs" in warning for warning in result["warnings"]) == (reach > 127)
    found = package.load(tmp_path / "out").run(x, decode="none")
    assert (found == 64 * (x @ weight.T).cumsum(1)).all()


def test_a_delay_past_the_chips_is_refused_by_name_or_followed(tmp_path):
    model = write(tmp_path / "a.net", dense([[200]], delay=70, **cuba()))
    options = ("--steps", 80, "-o", tmp_path / "out")
    assert "'layer/0/weight'" in refusal("compile", model, "--target", "loihi2", *options)
    lifc("compile", model, "--target", "spinnaker2", *options)
    spikes = package.load(tmp_path / "out").run(np.eye(80)[:1, :, None], decode="none")
    assert list(np.flatnonzero(spikes)) == [70]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("type", "pool"),
        ("shape", [0]),
        ("weight", np.ones((3, 3))),
        ("weight", np.full((18, 24), np.nan)),
        ("weight", None),
        ("delay", np.ones(5)),
        ("delay", -1),
        ("bias", np.ones(4)),
        ("neuron/type", "ALIF"),
        ("neuron/iDecay", 5000),
        ("neuron/vThMant", "high"),
        ("neuron/refDelay", 3),
    ],
)
def test_a_damaged_file_names_its_layer_and_field(field, value, tmp_path):
    model = shutil.copyfile(DATA / "netx/delays.net", tmp_path / "a.net")
    with h5py.File(model, "r+") as file:
        file["layer/1"].pop(field, None)
        if value is not None:
            file["layer/1"][field] = value
    assert f"a.net': '{field}' of 'layer/1'" in refusal("inspect", model)


def test_inspect_lists_the_layers_and_float_options_are_refused(tmp_path):
    model = DATA / "netx/recurrent.net"
    found = lifc_json("inspect", model)
    assert [node["type"] for node in found["nodes"]] == ["input", "dense_rec", "dense"]
    assert (found["neurons"], found["parameters"]) == (37, 32 * 57)
    options = ("compile", model, "--target", "loihi2", "-o", tmp_path / "out")
    assert "--steps" in refusal(*options)
    assert "--weight-bits" in refusal(*options, "--steps", 9, "--weight-bits", 4)
    assert "lifc compile" in refusal("run", model, "--input", DATA / "netx/recurrent.input.npy")


def check_rules_for_writing(path):
    with h5py.File(path) as file:
        shape = None
        for layer in (file["layer"][str(k)] for k in range(len(file["layer"]))):
            kind = layer["type"][()].decode("ascii")
            assert all(value.shape == () for value in layer.get("neuron", {}).values())
            if kind == "conv":
                assert len(shape) == 3 and layer["groups"].shape == ()
            elif kind == "flatten":
                assert len(shape) == 3
            elif kind != "input":
                assert shape is None or len(shape) == 1
                assert all(np.max(layer[w]) > 0 for w in ("weight", "weight_rec") if w in layer)
            assert kind == "dense" or "delay" not in layer
            assert "neuron/sigma_output" not in layer or "bias" not in layer
            shape = layer["shape"][()]


@pytest.mark.parametrize("name", [*OWN, "tiny", "pilotnet_sdnn"])
def test_a_file_is_written_as_it_was_read(name, tmp_path):
    case = Case(name)
    case.compile("loihi2").export(tmp_path / "a.net", "netx")
    check_rules_for_writing(tmp_path / "a.net")
    again = case.compile("loihi2", tmp_path / "a.net")
    assert (again.run(case.x, decode="none") == case.expected).all()


def trained(readout, reset="zero", target="loihi2"):
    random = np.random.RandomState(0)
    graph = chain(
        (2, 6, 6),
        conv=nir.Conv2d((6, 6), random.normal(0.05, 0.3, (4, 2, 3, 3)), 1, 0, 1, 1, np.zeros(4)),
        maps=lif((4, 4, 4)),
        flat=nir.Flatten({"input": np.array([4, 4, 4])}, 0),
        fc=nir.Affine(random.normal(0.02, 0.2, (20, 64)), random.normal(0, 0.1, 20)),
        hidden=lif(20),
        last=nir.Linear(random.normal(0.05, 0.3, (5, 20))),
        out=readout(5),
    )
    x = random.rand(60, 14, 2, 6, 6) < random.rand(60, 1, 2, 6, 6) / 2
    return package.compile(graph, target, calibrate=x, dt=1, reset=reset, weight_bits=8), x


@pytest.mark.filterwarnings("ignore:NetX gives")
@pytest.mark.parametrize("readout", [lif, li])
def test_a_model_from_another_library_is_written(readout, tmp_path):
    program, x = trained(readout)
    for _ in range(2):
        program.export(tmp_path / "a.net", "netx")
    check_rules_for_writing(tmp_path / "a.net")
    again = package.compile(tmp_path / "a.net", "loihi2", steps=14)
    assert np.ptp(program.run(x)) > 3
    assert (again.run(x, decode="none") == program.run(x, decode="none")).all()
    with pytest.raises(package.Error, match="no NetX file that lifc wrote"):
        program.export(shutil.copyfile(DATA / "netx/delays.net", tmp_path / "mine.net"), "netx")


@pytest.mark.parametrize("options", [{"reset": "subtract"}, {"target": "spinnaker2"}])
def test_what_netx_lacks_is_named(options, tmp_path):
    with pytest.raises(package.Error, match="'maps' needs .*, which NetX lacks"):
        trained(lif, **options)[0].export(tmp_path / "a.net", "netx")
    assert not (tmp_path / "a.net").exists()
