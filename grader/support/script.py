"""Test a program that reads stdin and prints. Each case is a pair of files, NAME.in and NAME.out.

    load_tests = script.suite("python main.py", cases="acceptance/my_task")

Line ends, spaces at the end of a line and blank lines at the end do not count. Nor do the
prompts of Python's input(), unless the expected output has them, or a float's last digits.
"""

from __future__ import annotations

import json
import math
import os
import re
import shutil
import tempfile
import unittest
from itertools import zip_longest
from pathlib import Path
from typing import Callable

from _runner.command import prompting
from support import CannotJudge, commands, files, isolate
from support.commands import Command

__unittest = True  # unittest leaves this module's frames out of a failure's traceback
SHOWN_LINES = 5
SHOWN_WIDTH = 80
FLOAT = re.compile(r"(-?\d+(?:\.\d+(?:e[-+]\d+)?|e[-+]\d+))")
PROMPT = re.compile(f"{prompting.OPENS}(.*?){prompting.CLOSES}", re.DOTALL)
SITECUSTOMIZE = Path(prompting.__file__).read_bytes()

LoadTests = Callable[[object, unittest.TestSuite, object], unittest.TestSuite]


class ScriptCase(unittest.TestCase):
    def __init__(self, name: str, words: list[str], given: str, expected: str) -> None:
        super().__init__()
        self.name = name
        self.words = words
        self.given = given
        self.expected = expected

    def id(self) -> str:
        return self.name

    def runTest(self) -> None:
        status, out, err = isolate.run(feed, self.words, self.given.encode())
        if len(out) > commands.MAX_OUTPUT:
            self.fail("the program printed more than 8 MB, and was stopped")
        if err == commands.FLOOD:
            self.fail(err)
        if status:
            self.fail(f"the program exited with status {status}\n{err}")
        printed = out.decode(errors="replace")
        if found := compare(self.expected, printed):
            self.fail(found)


def suite(command: Command, *, cases: str) -> LoadTests:
    """A `load_tests` function that adds a test for each case in a pinned folder."""

    def load_tests(loader: object, tests: unittest.TestSuite, _: object) -> unittest.TestSuite:
        words = commands.parse(command)
        for name, (given, expected) in read_cases(cases).items():
            tests.addTest(ScriptCase(name, words, given, expected))
        return tests

    return load_tests


def read_cases(cases: str) -> dict[str, tuple[str, str]]:
    """Any other file is an error, so that a misnamed case is not passed over."""
    folder = files.pinned(cases)
    present = {name for name in files.listing(folder) if not Path(name).name.startswith(".")}
    found = {}
    for name in sorted(present):
        stem = re.sub(r"\.(in|out)$", "", name)
        pair = [f"{stem}.in", f"{stem}.out"]
        if stem == name or not present.issuperset(pair):
            raise CannotJudge(f"{cases}/{name} is not one of a pair NAME.in and NAME.out")
        if name == pair[0]:
            given, expected = (read_text(f"{cases}/{file}") for file in pair)
            found[stem] = given, expected
    if not found:
        raise CannotJudge(f"{cases} is no folder of cases: each is a pair NAME.in and NAME.out")
    return found


def read_text(name: str) -> str:
    """As if typed at a terminal, with a line feed after every line."""
    data = files.pinned(name).read_bytes()
    try:
        text = data.decode(json.detect_encoding(data))  # PowerShell's > writes UTF-16
    except UnicodeDecodeError:
        raise CannotJudge(f"{name} is not UTF-8 text; save it as that") from None
    text = re.sub(r"\r\n?", "\n", text)
    return text + "\n" if text and not text.endswith("\n") else text


def feed(words: list[str], given: bytes) -> tuple[int, bytes, str]:
    """Run the program in a copy of the workspace, so that no case finds what another has left."""
    scratch = tempfile.mkdtemp()
    try:
        workspace, tools, temporary = (os.path.join(scratch, at) for at in ("work", "tools", "tmp"))
        shutil.copytree(".", workspace, symlinks=True)
        os.mkdir(tools)
        os.mkdir(temporary)
        Path(tools, "sitecustomize.py").write_bytes(SITECUSTOMIZE)
        paths = [commands.python_path(tools), os.environ.get("PYTHONPATH", "")]
        env = {"PYTHONUTF8": "1", "PYTHONPATH": os.pathsep.join(filter(None, paths))}
        env.update(PWD=workspace, TMPDIR=temporary)
        return commands.execute(words, workspace, env, given)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def compare(expected: str, printed: str) -> str:
    """How the output differs, with its prompts or without them, whichever comes closer."""
    readings = dict.fromkeys([PROMPT.sub(r"\1", printed), PROMPT.sub("", printed)])
    return describe_all(min((differences(expected, text) for text in readings), key=len))


def lines_of(text: str) -> list[str]:
    text = text.rstrip()
    return [line.rstrip() for line in re.split(r"\r*\n|\r", text)] if text else []


def differences(expected: str, printed: str) -> list[tuple[int, str | None, str | None]]:
    pairs = enumerate(zip_longest(lines_of(expected), lines_of(printed)), 1)
    return [(number, *pair) for number, pair in pairs if not are_alike(*pair)]


def are_alike(expected: str | None, printed: str | None) -> bool:
    if expected == printed or expected is None or printed is None:
        return expected == printed
    ours, theirs = FLOAT.split(expected), FLOAT.split(printed)
    return ours[::2] == theirs[::2] and all(map(is_same_float, ours[1::2], theirs[1::2]))


def is_same_float(one: str, other: str) -> bool:
    """Only where Python chose the digits, and one runs to the last: 1.50 spells out a format."""
    if one == other:
        return True
    is_unformatted = all(repr(float(text)) == text for text in (one, other))
    digits = max(len(re.sub(r"e.*|\D", "", text).lstrip("0")) for text in (one, other))
    is_close = math.isclose(float(one), float(other), rel_tol=1e-13, abs_tol=1e-15)
    return is_unformatted and digits > 15 and is_close


def describe_all(wrong: list[tuple[int, str | None, str | None]]) -> str:
    said = [describe(*line) for line in wrong[:SHOWN_LINES]]
    if len(wrong) > SHOWN_LINES:
        said.append(f"and {len(wrong) - SHOWN_LINES} more lines differ")
    return "\n".join(said)


def describe(number: int, expected: str | None, printed: str | None) -> str:
    """Of long lines, the part around their first difference."""
    pairs = enumerate(zip_longest(expected or "", printed or ""))
    column = next((at for at, (ours, theirs) in pairs if ours != theirs), 0)
    start = max(0, column - SHOWN_WIDTH // 2)
    return f"line {number}: expected {excerpt(expected, start)}, got {excerpt(printed, start)}"


def excerpt(line: str | None, start: int) -> str:
    if line is None:
        return "the end of the output"
    end = start + SHOWN_WIDTH
    return "..." * (start > 0) + repr(line[start:end]) + "..." * (len(line) > end)
