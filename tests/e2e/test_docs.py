"""Runs each page's sh, python and c blocks in order, as a reader would.

A comment `<!-- not run: REASON -->` before a block leaves it out. The pages' placeholders, such as
model.nir, are made from the examples. The lines of `output` blocks must be printed, in order; a
line `…` stands for any others.
"""

import gzip
import os
import re
import shutil
import sys

import nir
import numpy as np
import pytest
from support import BINARY, DATA, EXAMPLES, PACKAGE, ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
INDEX = ROOT / "docs/README.md"
BLOCK = re.compile(
    r"^(<!-- not run: [^\n]+ -->\n)?```(sh|python|c)\n(.*?)^```$", re.MULTILINE | re.DOTALL
)


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks_of(page):
    return [(kind, code) for skip, kind, code in BLOCK.findall(page.read_text()) if not skip]


def read_idx(name, header_bytes):
    raw = gzip.decompress((EXAMPLES / f"{name}.idx.gz").read_bytes())
    return np.frombuffer(raw, np.uint8, offset=header_bytes)


@pytest.fixture
def folder(tmp_path, compiled_example):
    for name in ("models", "compiler", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copy(EXAMPLES / "tutorial.nir", tmp_path / "model.nir")
    shutil.copytree(compiled_example("tutorial", "spinnaker2"), tmp_path / "out")
    for name, part in (("train", "calibration"), ("validation", "test"), ("test", "test")):
        pixels = read_idx(f"{part}-images", 16).reshape(-1, 784)
        labels = read_idx(f"{part}-labels", 8)
        np.save(tmp_path / f"{name}.npy", (pixels / 255).astype(np.float32))
        np.save(tmp_path / ("labels.npy" if name == "test" else f"{name}-labels.npy"), labels)
    np.savez(
        tmp_path / "mnist.npz", x_train=pixels[:9], y_train=labels[:9], x_test=pixels, y_test=labels
    )
    for part in ("train", "test"):
        shutil.copy(DATA / "field/event_data/shd.h5", tmp_path / f"shd_{part}.h5")
    weights, ones = np.random.RandomState(0).normal(0.02, 0.1, (20, 700)), np.ones(20)
    cells = nir.LIF(tau=1e-3 * ones, r=10 * ones, v_leak=0 * ones, v_threshold=ones)
    nir.write(tmp_path / "speech.nir", nir.NIRGraph.from_list(nir.Linear(weights), cells))
    return tmp_path


def as_python(kind, code):
    if kind == "python":
        return code
    if kind == "c":
        flags = f"-I '{ROOT}/compiler/capi/include' -L '{BINARY.parent}' -llifc"
        code = f"""cc -std=c99 -Wall -Werror -x c - {flags} <<'END'\n{code}END
LD_LIBRARY_PATH='{BINARY.parent}' ./a.out"""
    return f"__import__('subprocess').run(['bash', '-exc', {code!r}], check=True)\n"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks_of(page) or "```output" in page.read_text()],
    ids=name_of,
)
def test_the_commands_of_a_page_run(page, folder, require_device):
    script = "".join(as_python(*block) for block in blocks_of(page))
    for device in {"lava", "qemu"} & set(re.findall(r"device[ =]\"?(\w+)", script)):
        require_device(device)
    python = require_device("lava") if "from lava" in script else sys.executable
    (folder / "page.py").write_text(script)
    path = f"{BINARY.parent}:{os.path.dirname(python)}:{os.environ['PATH']}"
    env = PACKAGE | {"PATH": path, "OMP_NUM_THREADS": 1, "PYTHONUNBUFFERED": 1}
    printed = run([python, "page.py"], cwd=folder, env=env).stdout
    shown = "…\n".join(re.findall(r"^```output\n(.*?)^```$", page.read_text(), re.M | re.S))
    for part in shown.split("…\n"):
        assert part in printed
        printed = printed[printed.index(part) + len(part) :]


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", *sorted(ROOT.glob("models/*/README.md"))], ids=name_of
)
def test_the_links_of_a_page_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]


def test_the_index_lists_every_page():
    listed = {INDEX.parent / link for link in re.findall(r"\]\((.*?)\)", INDEX.read_text())}
    assert listed == set(PAGES[1:]) - {INDEX}
