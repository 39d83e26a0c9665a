"""The rules for includes of docs/internals/architecture.md, checked on the source tree."""

import graphlib
import posixpath
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
MAY_INCLUDE = {
    "runtime": {"runtime"},
    "models": {"runtime", "models"},
    "backends": {"runtime", "backends"},
    "compiler": {"runtime", "models", "backends", "compiler"},
}
TARGET_LIST = "compiler/targets/targets.cpp"
HEAVY = re.compile(r"Eigen/|google/protobuf/|.*\.pb\.h|hdf5\.h|H5|hwy/|boost/|nlohmann/")


def read_tree():
    return {
        path.relative_to(ROOT).as_posix(): path.read_text()
        for top in MAY_INCLUDE
        for path in (ROOT / top).rglob("*")
        if path.suffix in (".c", ".cpp", ".h") or path.name == "CMakeLists.txt"
    }


def reachable(graph, starts):
    found, waiting = set(), list(starts)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting.extend(graph.get(node, ()))
    return found


class Layout:
    def __init__(self, tree):
        self.tree = tree
        self.names = {
            file: re.findall(r'^#\s*include ["<](.*?)[">]', text, re.MULTILINE)
            for file, text in tree.items()
        }
        self.includes = {
            file: {
                path
                for name in names
                for path in (name, posixpath.normpath(f"{posixpath.dirname(file)}/{name}"))
                if path in tree
            }
            for file, names in self.names.items()
        }
        self.edges = [(file, path) for file, paths in self.includes.items() for path in paths]
        self.libraries, self.uses = {}, {}
        for file, text in tree.items():
            for name, folder, rest in re.findall(r"^lifc_library\((\w+) (\S+)([^)]*)", text, re.M):
                self.libraries[f"{posixpath.dirname(file)}/{folder}"] = name
                self.uses[name] = set(rest.partition("PRIVATE")[0].split()[1:])

    def owner(self, file):
        """Returns the folder of the file's library, or its own if it is in none."""
        folders = [folder for folder in self.libraries if file.startswith(f"{folder}/")]
        return max(folders, key=len, default=posixpath.dirname(file))

    def cycles(self):
        folders = {}
        for file, path in self.edges:
            if self.owner(file) != self.owner(path):
                folders.setdefault(self.owner(file), set()).add(self.owner(path))
        for graph in self.includes, folders:
            try:
                graphlib.TopologicalSorter(graph).prepare()
            except graphlib.CycleError as error:
                yield " <- ".join(error.args[1])

    def crossed_layers(self):
        for file, path in self.edges:
            (top, part, *_), (other_top, other_part, *_) = file.split("/"), path.split("/")
            is_chip = other_top == "backends" and other_part not in ("target", "c")
            if other_top not in MAY_INCLUDE[top] or (
                is_chip and file != TARGET_LIST and (top, part) != (other_top, other_part)
            ):
                yield f"{file} includes {path}"

    def joined_ways_in(self):
        ways = ("compiler/cli/", "compiler/capi/")
        for file, path in self.edges:
            if any(path.startswith(way) and not file.startswith(way) for way in ways):
                yield f"{file} includes {path}"

    def code(self, *excepted):
        for file, text in self.tree.items():
            if not file.startswith(excepted) and not file.endswith(".txt"):
                yield file, re.sub(r"//.*", "", text)

    def misspelled_options(self):
        """Below the command line, a message mentions a declared option and spells no flag."""
        declared = set(re.findall(r'\w\{\s*"([\w-]+)"', self.tree["compiler/api/options.h"]))
        for file, text in self.code("compiler/cli/"):
            flags = set(re.findall(r'"[^"\n]*--([a-z][a-z0-9-]*)', text)) & declared
            mentions = set(re.findall(r'\b(?:option|flag)\("([^"]*)"', text))
            yield from (f"{file}: {name}" for name in flags | (mentions - declared))

    def capabilities_past_lowering(self):
        for file, text in self.code("compiler/lower/", "backends/"):
            if re.search(r"\.(stock_neuron|rigid_convolution)\b", text):
                yield file

    def missing_uses(self):
        for file, path in self.edges:
            user, used = (self.libraries.get(self.owner(end)) for end in (file, path))
            if user and used and used not in reachable(self.uses, [user]):
                yield f"{file} includes {path}, but {user} does not use {used}"

    def heavy_public_headers(self):
        exported = [path for file, path in self.edges if self.owner(file) != self.owner(path)]
        for header in reachable(self.includes, exported):
            yield from (f"{header} includes {n}" for n in self.names[header] if HEAVY.match(n))


@pytest.mark.parametrize(
    ("rule", "file", "breach"),
    [
        (Layout.cycles, "runtime/program/weights.h", '"runtime/program/program.h"'),
        (Layout.cycles, "runtime/base/text.cpp", '"runtime/trace/trace.h"'),
        (Layout.crossed_layers, "backends/target/links.cpp", '"models/network/network.h"'),
        (Layout.crossed_layers, "compiler/passes/prune.cpp", '"backends/loihi2/chip/target.h"'),
        (Layout.joined_ways_in, "compiler/capi/commands.cpp", '"compiler/cli/dispatch.h"'),
        (Layout.misspelled_options, "models/nir/model.cpp", '"give --dt"'),
        (Layout.misspelled_options, "models/nir/model.cpp", 'option("time-step")'),
        (Layout.capabilities_past_lowering, "compiler/quantize/scales.cpp", "chip.stock_neuron"),
        (Layout.missing_uses, "runtime/reference/reference.cpp", '"runtime/engine/engine.h"'),
        (Layout.heavy_public_headers, "runtime/hdf5/object.h", "<hdf5.h>"),
    ],
)
def test_the_tree_keeps_a_rule_that_one_line_would_break(rule, file, breach):
    tree = read_tree()
    assert sorted(rule(Layout(tree))) == []
    tree[file] += f"#include {breach}\n"
    assert list(rule(Layout(tree)))


def test_the_python_modules_import_in_no_cycle():
    package = ROOT / "compiler/python"
    graph = {}
    for path in package.rglob("*.py"):
        parts = path.relative_to(package).with_suffix("").parts
        # Imports inside functions count, but not those that only a type checker follows.
        text = re.sub(r"if .*TYPE_CHECKING:\n(    .*\n)*", "", path.read_text())
        graph[".".join(parts).removesuffix(".__init__")] = {
            ".".join([*parts[: -len(dots)], name])
            for dots, name in re.findall(r"from (\.+)([\w.]+) import", text)
        }
    assert "lifc.torch" in graph["lifc._models"]
    graphlib.TopologicalSorter(graph).prepare()
