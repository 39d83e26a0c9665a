"""Runs clang-tidy on the given sources, from the project's top folder, after CMake has run.

Nearly all of clang-tidy's time goes into matching system headers, so the sources of a folder are
checked as one translation unit. A pass is remembered under XDG_CACHE_HOME, for all clones.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lifc" / "clang-tidy"
# The fuzzers are not in the release build, which therefore has no flags for them.
FUZZ_FLAGS = ['-DLIFC_FUZZ_FORMAT="npy"']


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )


def read_flags() -> dict[str, list[str]]:
    """Returns each source's macros and include folders, without the clone's path."""
    flags = {}
    for entry in json.loads(Path("build/compile_commands.json").read_text()):
        words = iter(word.replace(os.getcwd(), ".") for word in shlex.split(entry["command"]))
        flags[os.path.relpath(entry["file"])] = [
            word + next(words) if word == "-isystem" else word
            for word in words
            if word.startswith(("-D", "-I", "-isystem"))
        ]
    return flags


def unit_of(sources: list[str], folder: str) -> str:
    """Returns a file that holds all the sources."""
    if len(sources) == 1:
        return sources[0]
    unit = Path(folder) / "unit.cpp"
    unit.write_text("".join(f'#include "{source}"  // NOLINT\n' for source in sources))
    return str(unit)


def tidy(sources: list[str], flags: list[str]) -> str:
    """Returns the findings, or nothing if there are none."""
    with tempfile.TemporaryDirectory() as folder:
        unit = unit_of(sources, folder)
        if len(sources) > 1:
            # Files may use the same private name. Those that clash are checked apart.
            parsed = run("clang", "-fsyntax-only", "-ferror-limit=0", *flags, unit)
            if parsed.returncode != 0:
                faulty = re.findall(r"^\./(\S+?):\d+:\d+: error", parsed.stdout, re.MULTILINE)
                apart = [source for source in sources if source in faulty]
                if len(apart) in (0, len(sources)):
                    apart = sources[len(sources) // 2 :]
                rest = [source for source in sources if source not in apart]
                return tidy(rest, flags) + tidy(apart, flags)
        result = run("clang-tidy", "--quiet", "--config-file=.clang-tidy", unit, "--", *flags)
    return f"{result.stdout}clang-tidy failed on {' '.join(sources)}\n" if result.returncode else ""


def tidy_unless_cached(sources: list[str], flags: list[str], setup: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        unit = unit_of(sources, folder)
        rule = run("clang", "-M", *flags, unit)
        if rule.returncode != 0:
            return f"{rule.stdout}cannot list the headers of {' '.join(sources)}\n"
        headers = set(rule.stdout.split()[1:]) - {"\\", unit}
    key = hashlib.sha256(repr((setup, flags)).encode())
    for name in sorted({*sources, *headers}):
        key.update(name.encode() + hashlib.sha256(Path(name).read_bytes()).digest())
    stamp = CACHE / key.hexdigest()
    if stamp.exists():
        return ""
    findings = tidy(sources, flags)
    if not findings:
        stamp.touch()
    return findings


def main() -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    version = run("clang-tidy", "--version").stdout.split("Host CPU")[0]
    setup = version + Path(".clang-tidy").read_text() + Path(__file__).read_text()
    known_flags = read_flags()
    groups = defaultdict(list)
    for source in sorted(sys.argv[1:]):
        is_c = source.endswith(".c")
        language = ["-std=gnu17"] if is_c else ["-std=c++20"]
        flags = ("-w", "-I.", *language, *known_flags.get(source, FUZZ_FLAGS))
        # Highway includes such a file once more for each instruction set.
        alone = is_c or b"hwy/foreach_target.h" in Path(source).read_bytes()
        groups[source if alone else os.path.dirname(source), flags].append(source)
    failures = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(
            lambda group: tidy_unless_cached(groups[group], list(group[1]), setup), groups
        ):
            print(findings, end="", flush=True)
            failures += bool(findings)
    print(f"{len(sys.argv) - 1} files in {len(groups)} groups, of which {failures} have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
