"""Test a program that reads stdin and prints. Each case is a pair of files, NAME.in and NAME.out.

    load_tests = script.suite("python main.py", cases="acceptance/my_task")

Line ends, spaces at the end of a line and blank lines at the end do not count.
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import tempfile
import threading
import unittest
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import zip_longest
from pathlib import Path

from support import CannotJudge, commands, files, isolate
from support.commands import Command

__unittest = True  # unittest leaves this module's frames out of a failure's traceback
MAX_OUTPUT = 8_000_000  # bytes
SHOWN_LINES = 5
SHOWN_WIDTH = 80

LoadTests = Callable[[object, unittest.TestSuite, object], unittest.TestSuite]


class Case(unittest.TestCase):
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
        if len(out) > MAX_OUTPUT:
            self.fail("the program printed more than 8 MB, and was stopped")
        if status:
            self.fail(f"the program exited with status {status}\n{err}")
        if found := differences(self.expected, out.decode(errors="replace")):
            self.fail(found)


def suite(command: Command, *, cases: str) -> LoadTests:
    """A `load_tests` function that adds a test for each case in a pinned folder."""

    def load_tests(loader: object, tests: unittest.TestSuite, _: object) -> unittest.TestSuite:
        words = commands.parse(command)
        for name, (given, expected) in read_cases(cases).items():
            tests.addTest(Case(name, words, given, expected))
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
    return text.removesuffix("\n") + "\n" if text else ""


def feed(words: list[str], given: bytes) -> tuple[int, bytes, str]:
    """The exit status, stdout and the end of stderr. Endless printing fills no disk or memory."""
    with tempfile.TemporaryFile() as stdin:
        stdin.write(given)
        stdin.seek(0)
        env = {**os.environ, "PYTHONUTF8": "1"}
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(words, env=env, stdin=stdin, stdout=pipe, stderr=pipe)
        except OSError as error:
            return 127, b"", str(error)

    assert process.stdout and process.stderr
    last_blocks: deque[bytes] = deque(maxlen=2)
    blocks = iter(partial(process.stderr.read, 2000), b"")
    reader = threading.Thread(target=last_blocks.extend, args=[blocks], daemon=True)
    reader.start()
    with process.stdout:
        out = process.stdout.read(MAX_OUTPUT + 1)
        if len(out) > MAX_OUTPUT:
            process.kill()
    reader.join()
    process.stderr.close()
    return process.wait(), out, b"".join(last_blocks).decode(errors="replace")


def lines_of(text: str) -> list[str]:
    text = text.rstrip()
    return [line.rstrip() for line in re.split(r"\r*\n|\r", text)] if text else []


def differences(expected: str, printed: str) -> str:
    """The first few lines that differ, or nothing."""
    pairs = enumerate(zip_longest(lines_of(expected), lines_of(printed)), 1)
    wrong = [(number, pair) for number, pair in pairs if pair[0] != pair[1]]
    said = [describe(number, *pair) for number, pair in wrong[:SHOWN_LINES]]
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
