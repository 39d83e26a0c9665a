"""What helps at the prompt: suggestions for slips, and completion."""

import re
import shlex

import pytest
from support import BINARY, EXAMPLES, lifc, lifc_json, refusal, run


@pytest.mark.parametrize(
    "words, meant",
    [
        ("complie", "compile"),
        ("analyse", "analyze"),
        ("analyze region", "regions"),
        ("compile --wieght-bits=4", "--weight-bits"),
        ("compile --weight_bits 4", "--weight-bits"),
        ("compile --calib x", "--calibrate"),
        ("compile --calibration x", "--calibrate"),
        ("compile -target x", "--target"),
        ("compile --bits 4", "--weight-bits or --decay-bits or --input-bits"),
        ("run --label x", "--labels"),
        ("run --JSON", "--json"),
    ],
)
def test_a_slip_gets_a_suggestion(words, meant):
    assert f"did you mean {meant}? " in refusal(*words.split())


@pytest.mark.parametrize("words", ["xyzzy", "run --frobnicate", "run -x", "run --" + "a" * 9999])
def test_nonsense_gets_none(words):
    assert "did you mean" not in refusal(*words.split())


def in_bash(line):
    words = re.split(r" |(=)", line)
    words = [word for word in words if word is not None]
    script = f"""{lifc("completion", "bash").stdout}
COMP_WORDS=(lifc {shlex.join(words)}) COMP_CWORD={len(words)}
_lifc {shlex.quote(str(BINARY))} {shlex.quote(words[-1])}
printf '%s\\n' "${{COMPREPLY[@]}}"
"""
    return run(["bash", "-c", script]).stdout.split()


def in_zsh(line):
    words = line.split(" ")
    script = f"""compdef() {{ :; }}; _files() {{ :; }}; compadd() {{ print -l -- ${{(P)2}}; }}
{lifc("completion", "zsh").stdout}
words=({shlex.join([str(BINARY), *words])}) CURRENT={len(words) + 1} PREFIX={shlex.quote(words[-1])}
_lifc
"""
    return run(["zsh", "-fc", script]).stdout.split()


def in_fish(line):
    script = f"lifc completion fish | source; complete -C {shlex.quote('lifc ' + line)}"
    return run(
        ["fish", "--no-config", "-c", script], env={"PATH": f"{BINARY.parent}:/usr/bin"}
    ).stdout.split()


@pytest.mark.parametrize("complete", [in_bash, in_zsh, in_fish])
@pytest.mark.parametrize(
    "line, expected",
    [
        ("co", "compile completion construct"),
        ("analyze re", "regions relu"),
        ("analyze bound --w", "--width"),
        ("compile my.nir --target ", "loihi2 spinnaker2"),
        ("run --input x --input", "--input-array --input-scale"),
        ("verify out --device l", "lava loihi2"),
        ("run --input no-such-fil", ""),
    ],
)
def test_a_shell_completes(complete, line, expected):
    assert sorted(complete(line)) == expected.split()


def test_bash_completes_after_an_equals_sign():
    assert in_bash("compile --target=l") == ["loihi2"]


@pytest.mark.parametrize("option", ["from", "reset", "fire", "decode", "encode", "engine"])
def test_completed_values_are_those_that_a_command_offers(option):
    words = lifc_json("completion", "--after", f"lifc\nrun\n--{option}")["words"]
    model = () if option == "from" else ("--from", "snntorch")
    message = refusal("run", EXAMPLES / "mlp.nir", *model, "--input", "x", f"--{option}", "?")
    offered = set(re.findall(r"[a-z][a-z-]*", message.partition("help:")[2]))
    assert set(words) == offered - {"choose", "one", "of", "or", "from", "takes"}
