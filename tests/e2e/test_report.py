"""The HTML report, as Chromium shows it."""

import os
import re
import shutil

import nir
import numpy as np
import pytest
import report_models
from browser import Browser
from support import EXAMPLES, PIXELS, change_weights, lifc, lifc_json, refusal, snapshot

SECTIONS = ["verdict", "network", "accuracy", "loss", "ranges", "rasters", "cores", "cost", "notes"]
IMAGES = ("--input", EXAMPLES / "test-images.idx.gz", *PIXELS, "--limit", 200)
LABELS = ("--labels", EXAMPLES / "test-labels.idx.gz")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromium"):
        pytest.skip("Debian's chromium is not installed")
    with Browser(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Returns a function that opens a report, checks what holds of all, and gives its JSON."""

    def show_report(*arguments):
        page = tmp_path / "report.html"
        found = lifc_json("report", *arguments, "-o", page)
        text = page.read_text(encoding="utf-8")
        assert len(text) < 700_000
        assert str(tmp_path.parent) not in text and str(EXAMPLES) not in text
        assert not re.search(r"\b(nan|inf)\b", text)
        browser.open(page)
        assert browser.each("section", "e.id") == SECTIONS
        assert browser.each("script, img, iframe, link, [src], [href]:not([href^='#'])") == []
        browser.each("details", "e.open = true")
        for width in (1200, 1010, 770, 360):
            browser.resize(width)
            assert browser.value("document.documentElement.scrollWidth") == width
            assert max(browser.each("section", "e.scrollWidth - e.clientWidth")) == 0, width
        requests = browser.seen("Network.requestWillBeSent")
        assert [request["request"]["url"] for request in requests] == [page.as_uri()]
        # Malformed SVG, and whatever the policy blocked, would be logged.
        assert browser.seen("Log.entryAdded") == []
        return found

    return show_report


def words(browser, selector):
    return " ".join(browser.each(selector))


def keyed(browser, key):
    return browser.each(f"[data-key='{key}']")


def number(text):
    return float(text.replace(",", "").replace("−", "-"))


def percent(share):
    return f"{100 * share:.2f}%"


@pytest.mark.parametrize(
    ("name", "target", "device"),
    [("recurrent", "loihi2", ()), ("conv", "spinnaker2", ("--device", "host"))],
)
def test_the_figures_are_those_of_verify(name, target, device, compiled_example, show, browser):
    arguments = (compiled_example(name, target), *IMAGES, *LABELS, *device, "--device-samples", 2)
    expected = lifc_json("verify", *arguments, "--explain")
    found = show(*arguments)
    found.pop("output")
    assert found == expected
    for key in ("float_accuracy", "fixed_accuracy", "agreement"):
        assert keyed(browser, key) == [percent(expected[key])]
    for key in ("samples", "overflows"):
        assert keyed(browser, key) == [f"{expected[key]:,}"]
    for key in ("engine", "device"):
        values = [f"{expected[key]['values']:,}"] if key in expected else []
        assert keyed(browser, f"{key}.values") == values
    explanation = expected["explanation"]
    shares = [percent(layer["differing_share"]) for layer in explanation["layers"]]
    assert sorted(keyed(browser, "differing_share")) == sorted(shares)
    for key in ("agreement", "accuracy"):
        causes = [percent(cause[key]) for cause in explanation["causes"]]
        assert keyed(browser, f"cause.{key}") == causes
    cost = expected["cost"]
    for key in ("messages", "synaptic_events", "neuron_updates", "packets", "hops"):
        assert number(*keyed(browser, f"cost.{key}")) == pytest.approx(cost[key], rel=0.005)
    assert keyed(browser, "cost.source") == [cost["source"]]
    microjoules = keyed(browser, "cost.estimated_joules")[0].removesuffix(" µJ")
    assert number(microjoules) == pytest.approx(1e6 * cost["estimated_joules"], rel=0.005)
    changes = [number(text) for text in browser.each(".classes b") if text != "·"]
    assert sum(changes) == round(200 * (expected["fixed_accuracy"] - expected["float_accuracy"]))
    program = lifc_json("inspect", arguments[0])
    assert len(browser.each(".core")) == program["cores"]
    assert browser.each(".notes li") == program["notes"]
    assert ("No device was checked" in words(browser, ".banner")) == (not device)


def test_a_raster_marks_the_spikes_that_run_records(compiled_example, show, browser, tmp_path):
    directory = compiled_example("tutorial")
    spikes = []
    for source in (directory / "model.nir", directory):
        lifc("run", source, *IMAGES, "--record", "1", "-o", tmp_path / "spikes.npy")
        spikes.append(np.load(tmp_path / "spikes.npy")[7])
    show(directory, *IMAGES, "--sample", 7)
    assert keyed(browser, "sample") == ["7"]
    in_float, in_fixed = spikes
    marks = {
        "both": in_float * in_fixed,
        "float": in_float > in_fixed,
        "fixed": in_float < in_fixed,
    }
    for kind, expected in marks.items():
        drawn = np.zeros_like(in_float)
        path = browser.each(f".raster .{kind}", "e.getAttribute('d')")[0]
        for step, first, count in np.array(re.findall(r"M(\d+) (\d+)v(\d+)", path), int):
            drawn[step, first : first + count] = 1
        assert drawn.any()
        np.testing.assert_array_equal(drawn, expected)


def test_headroom_on_the_calibration_data_is_the_compilers(compiled_example, show, browser):
    directory = compiled_example("tutorial")
    show(directory, "--input", EXAMPLES / "calibration-images.idx.gz", *PIXELS)
    shown = dict(zip(browser.each("#ranges bdi"), keyed(browser, "headroom"), strict=False))
    proofs = lifc_json("inspect", directory)["overflow_proofs"]
    unproven = {proof["population"]: proof["headroom"] for proof in proofs if not proof["proven"]}
    assert unproven
    for population, headroom in unproven.items():
        assert number(shown[population]) == pytest.approx(headroom, rel=0.005)


def test_overflows_are_shown(compiled_example, show, browser, tmp_path):
    weights = nir.read(EXAMPLES / "tutorial.nir").nodes["0"].weight
    np.save(tmp_path / "worst.npy", np.concatenate([weights > 0, weights < 0]).astype(np.float32))
    found = show(compiled_example("tutorial"), "--input", tmp_path / "worst.npy")
    assert found["overflows"] > 0
    assert f"{found['overflows']:,} neuron-steps overflowed" in words(browser, ".banner.caution")
    counts = [number(text.split()[1]) for text in browser.each("#ranges b.bad")]
    assert sum(counts) == found["overflows"]
    assert browser.each(".gauge i.bad")
    assert browser.each(".warnings li") == found["warnings"]


def test_without_data_it_says_what_needs_data(compiled, show, browser):
    found = show(compiled)
    assert (found["samples"], found["passed"], found["changed_tables"]) == (0, None, [])
    assert "Not verified" in words(browser, ".banner")
    needy = browser.each(".absent", "e.closest('section').id")
    assert needy == ["verdict", "accuracy", "loss", "ranges", "rasters", "cost"]
    assert browser.each(".box bdi") == ["hidden", "out"]
    assert browser.each(".core") and browser.each(".histogram")


def test_a_mismatch_and_a_changed_table_are_reported(tiny, show, browser, tmp_path):
    directory = tmp_path / "compiled"
    lifc(*tiny.compile_arguments(directory, "spinnaker2"))
    tables = directory / "spinnaker2/tables/cores.bin"
    change_weights(tables)
    found = show(directory, "--input", tiny.input, "--device", "host")
    assert found["passed"] is False and "Failed" in words(browser, ".banner.bad")
    assert keyed(browser, "device.mismatches") == [str(found["device"]["mismatches"])]
    first = found["device"]["first_mismatch"]
    assert f"sample {first['sample']}, step {first['step']}" in words(browser, "li.bad")
    assert "cores.bin" in words(browser, "li.bad")
    assert show(directory)["passed"] is False
    tables.unlink()
    show(directory)
    assert "cores.bin" in words(browser, "li.caution")
    assert "match their checksums" not in words(browser, "#verdict")


def test_a_table_that_the_device_cannot_run_is_reported(lava, compiled, tiny, show, browser):
    np.save(compiled / "loihi2/tables/connection0_weights.npy", np.zeros((1, 1, 1), np.int16))
    found = show(compiled, "--input", tiny.input, "--device", "lava")
    assert found["passed"] is False and "device" not in found
    assert "could not run the changed tables" in words(browser, ".warnings")


def test_too_much_loss_fails_the_verdict_alone(show, browser, tmp_path):
    model = (EXAMPLES / "tutorial.nir", "--from", "snntorch", "--steps", 8, "--target", "loihi2")
    lifc("compile", *model, "--weight-bits", 2, "-o", tmp_path / "coarse")
    arguments = (tmp_path / "coarse", *IMAGES, *LABELS, "--max-drop")
    assert show(*arguments, 1)["passed"] is False
    assert browser.each("li.bad b") == ["Limit on the loss"]
    assert show(*arguments, 100)["passed"] is True
    assert browser.each(".bad") == []


def test_names_stay_text(show, browser, tmp_path):
    directory, _, samples, _ = report_models.hostile(tmp_path)
    renamed = tmp_path / os.fsdecode(b"<b onclick=x>caf\xe9.npy")
    np.save(renamed, 1.5 * np.load(samples))
    show(directory, "--input", renamed)
    *whole, long = browser.each(".box:not(.helper) bdi")
    names = report_models.HOSTILE_NAMES
    escapes = str.maketrans({"\\": r"\\", "\n": r"\n", "é": r"\xe9"})
    assert whole == [name.translate(escapes) for name in names[:-1]]
    assert re.fullmatch("W{80}…W{40}", long)
    assert browser.each(".box bdi", "e.title") == browser.each(".box bdi")
    attributes = {name for names in browser.each("*", "e.getAttributeNames()") for name in names}
    assert not any(name.startswith("on") for name in attributes)
    assert "'<b onclick=x>caf\\xe9.npy'" in words(browser, ".warnings")


@pytest.mark.parametrize(
    ("model", "remarks"),
    [
        (report_models.single, ["RMSE"]),
        (report_models.deep, ["first 63 of 70 nodes", "of 70 layers are drawn", "says little"]),
        (report_models.long, ["128 of 300 neurons and 100 of 1,000 steps", "10 of 30 neurons"]),
        (report_models.spread, ["first 12 of 14 chips"]),
    ],
)
def test_a_picture_says_when_it_shows_a_part(model, remarks, show, browser, tmp_path):
    show(*model(tmp_path))
    for remark in remarks:
        assert remark in words(browser, "main")


def test_the_page_follows_the_colour_scheme_and_may_load_nothing(compiled, browser, tmp_path):
    lifc("report", compiled, "-o", tmp_path / "report.html")
    for scheme in ("light", "dark"):
        browser.open(tmp_path / "report.html", scheme=scheme)
        colour = browser.value("getComputedStyle(document.body).backgroundColor")
        assert (int(re.findall(r"\d+", colour)[0]) > 128) == (scheme == "light")
    browser.value("document.body.append(Object.assign(new Image, {src: 'picture.png'}))")
    while not browser.seen("Log.entryAdded"):
        browser.receive()
    assert "Content Security Policy" in browser.seen("Log.entryAdded")[0]["entry"]["text"]


def test_the_same_inputs_give_the_same_bytes(compiled_example, tmp_path):
    original = compiled_example("readout")
    copy = shutil.copytree(original, tmp_path / "elsewhere")
    lifc("report", original, *IMAGES, *LABELS, "--threads", 1, "-o", tmp_path / "a.html")
    lifc("report", copy, *IMAGES, *LABELS, "--threads", 3, "-o", tmp_path / "b.html")
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes()


def test_a_refusal_writes_nothing(compiled, tiny, tmp_path):
    samples = shutil.copy(tiny.input, tmp_path)
    labels = shutil.copy(tiny.labels, tmp_path)
    before = snapshot(tmp_path)
    data = ("--input", samples, "--labels", labels)
    for taken in (samples, labels, compiled / "program.lifc", compiled / "loihi2/run.py"):
        assert "name another file" in refusal("report", compiled, *data, "-o", taken)
    report = ("report", compiled, "-o", tmp_path / "report.html")
    for option in (("--labels", labels), ("--device", "lava"), ("--sample", 0)):
        assert f"{option[0]} needs --input" in refusal(*report, *option)
    assert "--sample" in refusal(*report, *data, "--sample", 5)
    assert "needs -o" in refusal("report", compiled)
    assert "cannot write" in refusal("report", compiled, "-o", tmp_path / "no/report.html")
    assert snapshot(tmp_path) == before
