"""Events, recordings of different lengths, and plain HDF5, from files and from Python."""

import gzip

import h5py
import nir
import numpy as np
import pytest
import snntorch
import torch
from graphs import chain, li, lif
from support import DATA, lifc_json, refusal

import lifc

pytestmark = pytest.mark.filterwarnings("ignore::lifc.LifcWarning")

SPEECH = DATA / "field/event_data"
WIDTH = DATA / "field/event_bin_width"
CAMERA = np.dtype([("x", "i2"), ("y", "i2"), ("p", "?"), ("t", "i8")], align=True)
SETTINGS = {"dt": 1, "reset": "subtract"}


def output_of(folder, *arguments):
    lifc_json("run", *arguments, "-o", folder / "output.npy")
    return np.load(folder / "output.npy")


def speech_frames(folder, data, *options):
    model = (SPEECH / "model.nir", "--dt", 1, "--decode", "none")
    return output_of(folder, *model, "--input", data, *options)


def frames_of(x, shape, **options):
    """Returns what a network with that input gets."""
    graph = chain(shape, scale=nir.Scale(np.ones(shape)))
    return lifc.simulate(graph, x, decode="none", **options)


def camera_events(seed, duration=50_000, width=5, height=4):
    random = np.random.default_rng(seed)
    events = np.zeros(300, CAMERA)
    for name, end in (("x", width), ("y", height), ("p", 2), ("t", duration)):
        events[name] = random.integers(end, size=len(events))
    return np.sort(events, order="t")


def counted(events, steps, shape=(2, 4, 5)):
    frames = np.zeros((steps, *shape))
    np.add.at(frames, (events["t"] // 10_000, 1 * events["p"], events["y"], events["x"]), 1)
    return frames.reshape(steps, -1)


def small_network(size, readout=lif):
    random = np.random.default_rng(1)
    first, second = random.normal(0.05, 0.2, (12, size)), random.normal(0.1, 0.3, (3, 12))
    fc1 = nir.Affine(first, np.full(12, 0.3))  # Its bias would act during any padding.
    return chain(size, fc1=fc1, hidden=lif(12), fc2=nir.Linear(second), out=readout(3))


@pytest.mark.parametrize("name", ["shd.h5", "shd.h5.gz", "tonic.npz", "tonic_sample0.npy"])
def test_each_format_gives_the_same_frames(name, tmp_path):
    (tmp_path / "shd.h5.gz").write_bytes(gzip.compress((SPEECH / "shd.h5").read_bytes()))
    path = (tmp_path if name.endswith(".gz") else SPEECH) / name
    found = speech_frames(tmp_path, path, "--bin", 0.01, "--steps", 40)
    count = 1 if name.endswith(".npy") else 5
    np.testing.assert_array_equal(found, np.load(SPEECH / "expected.npy")[:count])


@pytest.mark.parametrize("name", ["shd.h5", "tonic.npz"])
def test_frames_equal_tonics(name, tmp_path):
    expected = np.load(SPEECH / "expected_tonic_defaults.npz")
    found = speech_frames(tmp_path, SPEECH / name, "--bin", 0.01, "--bin-origin", "first")
    np.testing.assert_array_equal(found, expected["time_window"])
    found = speech_frames(tmp_path, SPEECH / name, "--bin", "fit", "--steps", 25)
    np.testing.assert_array_equal(found, expected["n_time_bins"])


def test_events_can_count_once_and_a_cut_is_named(tmp_path):
    options = ("--bin", 0.01, "--steps", 20, "--events", "binary")
    expected = np.load(SPEECH / "expected.npy")
    found = speech_frames(tmp_path, SPEECH / "shd.h5", *options)
    np.testing.assert_array_equal(found, expected[:, :20] > 0)
    (warning,) = lifc_json("run", SPEECH / "model.nir", "--input", SPEECH / "shd.h5", *options)[
        "warnings"
    ]
    assert f"{expected[:, 20:].sum()} of the 2600 events" in warning


def test_the_width_of_a_bin_is_never_guessed(tmp_path):
    model = (WIDTH / "model.nir", "--from", "snntorch", "--input")
    assert "--bin" in refusal("run", *model, WIDTH / "events.h5")
    assert "--bin 0.01" in refusal("run", *model, WIDTH / "events.h5", "--steps", 30)
    assert "--bin" in refusal("run", SPEECH / "model.nir", "--input", SPEECH / "shd.h5")
    for data in ((WIDTH / "events.h5", "--bin", 0.01), (WIDTH / "grid.h5",)):
        np.testing.assert_array_equal(
            output_of(tmp_path, *model, *data), np.load(WIDTH / "expected.npy")
        )


@pytest.mark.parametrize("data", [("events.h5", "--bin", 0.01), ("grid.h5",)])
def test_a_compile_stores_the_width(data, tmp_path):
    calibration = ("--calibrate", WIDTH / data[0], *data[1:], "--target", "spinnaker2")
    out = tmp_path / "out"
    assert (
        lifc_json("compile", WIDTH / "model.nir", "--from", "snntorch", *calibration, "-o", out)[
            "steps"
        ]
        == 30
    )
    for source in (out, out / "model.nir"):
        found, expected = (
            output_of(tmp_path, source, "--input", WIDTH / name)
            for name in ("events.h5", "input.npy")
        )
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("name", ["shd.h5", "tonic.npz"])
def test_an_event_file_holds_its_labels(name, tmp_path):
    model = (SPEECH / "model.nir", "--bin", 0.01, "--steps", 40)
    found = lifc_json(
        "run", *model, "--input", SPEECH / name, "--labels", SPEECH / name, "--classes", 4
    )
    votes = np.load(SPEECH / "expected.npy").reshape(5, 40, 4, -1).sum(axis=(1, 3))
    assert found["accuracy"] == np.mean(
        votes.argmax(axis=1) == np.load(SPEECH / "tonic.npz")["labels"]
    )


def test_numbered_recordings_are_in_numeric_order(tmp_path):
    recordings = [camera_events(seed) for seed in range(12)]
    np.savez(tmp_path / "x.npz", **{f"rec{k}": recordings[k] for k in sorted(range(12), key=str)})
    found = frames_of(tmp_path / "x.npz", (2, 4, 5), bin=0.01)
    np.testing.assert_array_equal(found, [counted(events, 5) for events in recordings])


@pytest.mark.parametrize("shape", [(2, 4, 5), (40,)])
def test_a_cameras_frame_is_polarity_y_x(shape):
    events = camera_events(0)
    np.testing.assert_array_equal(frames_of(events, shape, bin=0.01)[0], counted(events, 5))


def test_seconds_and_microseconds_give_the_same():
    events = camera_events(0)
    events["t"] = events["t"] // 10_000 * 10_000  # On the edges of the windows.
    for unit, kind in ((1e-6, "f8"), (1e-6, "f4"), (1, "f8"), (1, ">u4")):
        other = events.astype([("x", "u1"), ("y", "u1"), ("p", "i1"), ("t", "f8")])
        other["t"] *= unit
        other = other.astype([("x", "u1"), ("y", "u1"), ("p", "i1"), ("t", kind)])
        other["p"] = 2 * other["p"] - 1
        np.testing.assert_array_equal(frames_of(other, (2, 4, 5), bin=0.01)[0], counted(events, 5))


def changed(field, change):
    events = camera_events(0)
    events[field] = change(events[field])
    return events


@pytest.mark.parametrize(
    ("events", "shape", "cause"),
    [
        (camera_events(0), (2, 4, 4), "is at x = 4"),
        (camera_events(0), (1, 4, 5), "both polarities"),
        (camera_events(0), (4, 5, 2), r"\[polarities, height, width\]"),
        (changed("t", lambda t: t - 100_000), (2, 4, 5), "before 0|one window"),
        (changed("t", lambda t: t + 10**15), (2, 4, 5), "bin_origin"),
        (changed("t", lambda t: t // 1000), (2, 4, 5), "all in one window"),
        (np.zeros(3, [("a", "f4"), ("b", "f4")]), (2,), "fields"),
    ],
)
def test_events_that_do_not_fit_are_refused(events, shape, cause):
    with pytest.raises(lifc.Error, match=cause):
        frames_of(events, shape, bin=0.01, steps=5)


def write_bin(path, events):
    t = events["t"]
    columns = (events["x"], events["y"], 128 * events["p"] + (t >> 16), t >> 8 & 255, t & 255)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(np.stack(columns, axis=1).astype(np.uint8).tobytes())


def test_a_folder_of_bin_files_has_its_classes(tmp_path):
    recordings = [camera_events(seed, 300_000, 34, 34) for seed in range(3)]
    recordings[0][0] = (0, 0, 0, 0)  # As an IDX file starts.
    for name, events in zip(("0/2.bin", "0/10.bin", "2/1.bin"), recordings, strict=True):
        write_bin(tmp_path / name, events)
    (tmp_path / "0/._2.bin").write_text("hidden")
    expected = np.array([counted(events, 30, (2, 34, 34)) for events in recordings])
    np.testing.assert_array_equal(frames_of(tmp_path, (2312,), bin=0.01), expected)
    np.testing.assert_array_equal(
        frames_of(tmp_path / "0/2.bin", (2, 34, 34), bin=0.01), expected[:1]
    )
    program = lifc.compile(
        small_network(2312), "spinnaker2", calibrate=tmp_path, bin=0.01, allow_loss=True, **SETTINGS
    )
    accuracy = np.mean(lifc.simulate(program, expected).argmax(axis=1) == [0, 0, 2])
    assert program.verify(tmp_path, tmp_path, allow_loss=True).float_accuracy == accuracy
    (tmp_path / "2/1.bin").write_bytes((tmp_path / "2/1.bin").read_bytes()[:-1])
    with pytest.raises(lifc.Error, match=r"1\.bin.*5 bytes"):
        program.run(tmp_path)


def test_a_data_set_of_events_brings_its_labels():
    class Recordings:
        def __len__(self):
            return 20

        def __getitem__(self, index):
            return camera_events(index), np.int64(index % 3)

    data = Recordings()
    program = lifc.compile(small_network(40), "spinnaker2", 5, data, bin=0.01, **SETTINGS)
    frames = np.array([counted(data[k][0], 5) for k in range(20)])
    np.testing.assert_array_equal(program.run(data), program.run(frames))
    assert program.verify(data) == program.verify(frames, np.arange(20) % 3)


def test_event_data_needs_a_choice_only_if_events_collide():
    def data(second_time):
        return nir.EventData(
            np.array([[1, 1, -1]]), np.array([[0.011, second_time, np.inf]]), 2, 0.03
        )

    assert frames_of(data(0.02), (2,), bin=0.01).tolist() == [[[0, 0], [0, 1], [0, 1]]]
    with pytest.raises(lifc.Error, match="`events` count"):
        frames_of(data(0.012), (2,), bin=0.01)
    for choice, value in (("count", 2), ("binary", 1)):
        assert frames_of(data(0.012), (2,), bin=0.01, events=choice).sum() == value


@pytest.mark.parametrize("kind", ["events", "frames"])
@pytest.mark.parametrize(
    ("readout", "options"),
    [
        (lif, {}),
        (lif, {"decode": "rate"}),
        (lif, {"decode": "first-spike"}),
        (li, {"decode": "max"}),
        (li, {"time_weights": "last"}),
    ],
)
def test_each_recording_runs_for_its_own_length(kind, readout, options):
    lengths = [3, 9, 6, 2] * 5
    events = [camera_events(seed, 10_000 * steps) for seed, steps in enumerate(lengths)]
    frames = [counted(*pair) for pair in zip(events, lengths, strict=True)]
    x, graph = events if kind == "events" else frames, small_network(40, readout)
    alone = [lifc.simulate(graph, one[None], **SETTINGS, **options)[0] for one in frames]
    np.testing.assert_array_equal(lifc.simulate(graph, x, bin=0.01, **SETTINGS, **options), alone)

    program = lifc.compile(graph, "spinnaker2", calibrate=x, bin=0.01, **SETTINGS)
    found = program.run(x, **options)
    assert program.steps == 9
    np.testing.assert_array_equal(found, [program.run([one], **options)[0] for one in x])
    np.testing.assert_array_equal(program.deploy(x, "host", **options), found)
    assert np.abs(found - alone).sum() < 0.05 * np.abs(alone).sum()
    np.testing.assert_array_equal(lifc.simulate(program, x, **options), alone)


def test_lengths_reach_rasters_verify_and_sweep():
    random = np.random.default_rng(0)
    x = [random.random((steps, 40), np.float32) for steps in (4, 12, 7) * 8]
    program = lifc.compile(small_network(40), "loihi2", 12, np.stack(x[1::3]), **SETTINGS)
    raster, counts = program.run(x, decode="none"), program.run(x)
    assert raster.shape == (24, 12, 3) and not raster[0, 4:].any()
    np.testing.assert_array_equal(raster.sum(axis=1), counts)
    error = np.sqrt(np.mean((counts - lifc.simulate(program, x)) ** 2))
    assert program.verify(x, explain=True).output_rmse == pytest.approx(error)
    assert program.sweep(x, counts.argmax(axis=1)).sweep[-1].accuracy == 1
    with pytest.raises(lifc.Error, match="sample 1 of `x` has 13 steps"):
        program.run([x[0], np.zeros((13, 40))])


def test_a_live_module_takes_events_and_ragged_frames():
    torch.manual_seed(0)
    layers = (torch.nn.Linear(40, 3), snntorch.Leaky(0.9, init_hidden=True, output=True))
    module = torch.nn.Sequential(*layers)
    events = [camera_events(seed, 10_000 * steps) for seed, steps in enumerate((5, 3))]
    frames = [counted(events[0], 5), counted(events[1], 3)]
    expected = [lifc.simulate(module, one[None].astype(np.float32))[0] for one in frames]
    assert np.sum(expected) > 0
    np.testing.assert_array_equal(lifc.simulate(module, frames), expected)
    np.testing.assert_array_equal(lifc.simulate(module, events, bin=0.01), expected)
    np.testing.assert_array_equal(lifc.simulate(module, events, 5, bin=0.01)[0], expected[0])


def test_plain_hdf5_datasets_are_chosen_as_npz_arrays_are(tiny, tmp_path):
    with h5py.File(tmp_path / "data.h5", "w") as file:
        file.create_dataset("test/images", data=np.load(tiny.input), compression="gzip")
        file["test/labels"] = np.load(tiny.labels)
        file["names"] = ["a", "b"]
    model, path = (tiny.model, *tiny.settings), tmp_path / "data.h5"
    expected = lifc_json("run", *model, "--input", tiny.input, "--labels", tiny.labels)["accuracy"]
    assert lifc_json("run", *model, "--input", path, "--labels", path)["accuracy"] == expected
    with h5py.File(path, "a") as file:
        file["train/images"] = np.zeros((2, 6))
    assert "'train/images' [2, 6]" in refusal("run", *model, "--input", path)
    found = output_of(tmp_path, *model, "--input", path, "--input-array", "/test/images")
    np.testing.assert_array_equal(found, output_of(tmp_path, *model, "--input", tiny.input))
