"""Puts the library's messages in the terms of a Python caller."""

import re
import tempfile

# What stands in quotes is the user's text, or a command line.
_OPTION = re.compile(r"(?<!\w)'(?:[^'\\]|\\.)*'|(?<![\w-])(--[a-z][a-z0-9-]*|-o\b)")
_UNKNOWN_OPTION = re.compile(r"^unknown option '(--[\w-]+)'")
_KEYWORDS = {"--from": "source", "--input": "x", "-o": "output"}
_STAND_IN_PREFIX = "lifc-argument-"
_STAND_IN = re.compile(rf"'[^'\n]*/{_STAND_IN_PREFIX}\w+/(\w+)\.\w+'(: )?")


def stand_in_folder() -> "tempfile.TemporaryDirectory[str]":
    """Makes a folder for files that stand in for arguments, and are named after them."""
    return tempfile.TemporaryDirectory(prefix=_STAND_IN_PREFIX)


def without_stand_ins(text: str) -> str:
    """Names each argument in place of the file that stood in for it."""

    def argument(match: re.Match[str]) -> str:
        if match[1] == "model":
            return "" if match[2] else "the model"
        return f"`{match[1]}`{match[2] or ''}"

    return _STAND_IN.sub(argument, text)


def in_python_terms(text: str) -> str:
    """Also names the command line's options by their keywords."""

    def keyword(match: re.Match[str]) -> str:
        option = match[1]
        return f"`{_KEYWORDS.get(option, option[2:].replace('-', '_'))}`" if option else match[0]

    return _OPTION.sub(keyword, _UNKNOWN_OPTION.sub(r"unknown option \1", without_stand_ins(text)))
