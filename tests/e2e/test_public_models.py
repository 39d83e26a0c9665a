"""The models and recordings published with NIR's paper."""

import numpy as np
import pytest
from support import lifc, refusal


def output_of(folder, *arguments):
    lifc("run", *arguments, "-o", folder / "out.npy")
    return np.load(folder / "out.npy")


@pytest.mark.parametrize("library", ["norse", "snntorch", "sinabs", "rockpool", "spyx"])
def test_the_single_lif_gives_the_recorded_spikes(library, public, tmp_path):
    folder = public / "lif"
    reset = ("--reset", "zero") if library == "snntorch" else ()
    model = (folder / "lif_norse.nir", "--from", library, "--dt", "1e-4", *reset)
    spikes = output_of(tmp_path, *model, "--input", folder / "input.npy", "--decode", "none")
    recorded = np.loadtxt(folder / f"lif_{library}.csv", delimiter=",")[:, 2]
    assert recorded.any()
    np.testing.assert_array_equal(spikes[0, :, 0], recorded)


@pytest.mark.parametrize("library", ["snntorch", "norse"])
def test_braille_gives_the_recorded_raster(library, public, tmp_path):
    folder = public / "braille"
    model = (folder / "braille_noDelay_bias_zero.nir", "--from", library, "--dt", "1e-4")
    options = ("--reset", "zero", "--input", folder / "sample0.input.npy", "--record", "lif1.lif")
    recorded = np.load(folder / f"{library}_activity_noDelay_bias_zero.npy")
    np.testing.assert_array_equal(output_of(tmp_path, *model, *options)[0], recorded)


@pytest.mark.parametrize("name", ["cnn_sinabs", "cnn_sinabs_batch_axis"])
@pytest.mark.parametrize("settings", ["--dt 1 --reset zero", "--from sinabs"])
def test_the_cnn_classifies_the_sample(name, settings, public, tmp_path):
    data = ("--input", public / "cnn/nmnist_sample.input.npy")
    counts = output_of(tmp_path, public / f"cnn/{name}.nir", *settings.split(), *data)
    assert counts.argmax(axis=1).tolist() == [4]


@pytest.mark.parametrize("variant", ["bias_zero", "noBias_subtract"])
def test_a_dangling_edge_is_named(variant, public):
    model = public / f"braille/braille_noDelay_{variant}_subgraph.nir"
    data = ("--input", public / "braille/sample0.input.npy")
    message = refusal("run", model, "--from", "snntorch", *data)
    assert "edge" in message and "'lif'" in message
