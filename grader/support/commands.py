"""Commands as people type them, and one way to run them."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.machinery import PathFinder
from itertools import takewhile
from typing import Union

from support import CannotJudge

Command = Union[str, Sequence[str]]
REPORT, TOOLS = "{report}", "{tools}"
MAX_OUTPUT = 8_000_000
SHELL_WORDS = "cd export set unset exit exec if then else elif fi for do done while source . ! { }"
# An excluded test or a file that cannot be imported must not stop the others.
PYTEST = [f"--junitxml={REPORT}", "--continue-on-collection-errors", "--maxfail=0", "--rootdir=."]
NODE = ["--test-reporter=junit", f"--test-reporter-destination={REPORT}"]


def parse(command: Command, venv: str = "") -> list[str]:
    """An argument list whose program is there. Text with pipes or the like goes to `sh`."""
    try:
        words = shlex.split(command) if isinstance(command, str) else list(command)
    except ValueError as error:
        raise CannotJudge(f"cannot read the command {command!r}: {error}") from None
    if not words:
        raise CannotJudge("a command is empty")
    if isinstance(command, str) and needs_shell(command):
        for program in programs(command):
            # The shell looks on PATH alone, and knows nothing of the interpreter that grades.
            resolve(program, venv) if venv else require(program)
        return [*resolve("sh"), "-c", command]
    settings = assignments(words)
    prefix = ["env", *settings] if settings else []
    program, *arguments = words[len(settings) :] or [""]
    return [*prefix, *resolve(program, venv), *arguments]


def assignments(words: list[str]) -> list[str]:
    """The NAME=value words before a program."""
    return list(takewhile(re.compile(r"\w+=").match, words))


def unquoted(command: str) -> str:
    return re.sub(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""", "''", command)


def needs_shell(command: str) -> bool:
    return bool(re.search(r"[|&;<>`$\n]", unquoted(command)))


def programs(command: str) -> list[str]:
    """The plainly named programs of a shell line."""
    found = re.findall(
        r"(?:^|[|;(\n]|&&)\s*(?:\w+=\S*\s+)*([\w./+-]+)(?=\s|;|$)", unquoted(command)
    )
    return [program for program in found if program not in SHELL_WORDS.split()]


def resolve(program: str, venv: str = "") -> list[str]:
    """The words that start a program, the virtual environment's if it has one."""
    if venv and program in ("python", "python3", "pytest", "py.test"):
        if not (python := shutil.which("python", path=scripts(venv))):
            raise CannotJudge(f"the virtual environment {venv} is missing, or has no python")
        return [python] if program.startswith("python") else [python, "-m", "pytest"]
    if venv and (found := shutil.which(program, path=scripts(venv))) and "/" not in program:
        return [found]
    if program == "python":
        return [sys.executable]
    installed = [folder for folder in sys.path if folder.endswith("-packages")]
    if program == "pytest" and PathFinder.find_spec("pytest", installed):
        return [sys.executable, "-m", "pytest"]
    return require(program)


def require(program: str) -> list[str]:
    """A missing program is the host's fault, unless it is a script in the workspace."""
    if "/" in program and not os.path.isabs(program):
        return [program]
    if found := shutil.which(program):
        return [found if os.name == "nt" else program]  # Popen would not find npm.cmd
    raise CannotJudge(f"the program {program} is missing: install it, or put it on PATH")


def scripts(venv: str) -> str:
    return os.path.join(os.path.expanduser(venv), "Scripts" if os.name == "nt" else "bin")


def runner_of(words: Sequence[str]) -> str:
    """Which known test runner an argument list starts: pytest, unittest, node or none."""
    names = [os.path.basename(word).removesuffix(".exe") for word in words]
    if any(name in ("pytest", "py.test", "pytest-3") for name in names):
        return "pytest"
    if ("-m", "unittest") in zip(words, words[1:]):
        return "unittest"
    return "node" if {"node", "nodejs"} & {*names} and "--test" in words else ""


def starts_pytest(words: Sequence[str]) -> bool:
    """Directly or in a shell line, and so that it finds what is on PYTHONPATH."""
    if words[:2] == ["sh", "-c"]:
        words = unquoted(words[2]).split()
    ignores_environment = {"-I", "-E", "-i"} & {
        *takewhile(lambda word: "pytest" not in word, words)
    }
    return runner_of(words) == "pytest" and not ignores_environment


def with_report(words: list[str]) -> list[str]:
    """Add the flags that make a known runner write JUnit XML."""
    runner = runner_of(words)
    if runner == "pytest":
        end = words.index("--") if "--" in words else len(words)
        return [*words[:end], *PYTEST, *words[end:]]
    if any(REPORT in word for word in words):
        return words
    if runner == "unittest":
        at = words.index("unittest")
        rest = [word for word in words[at + 1 :] if word not in ("-f", "--failfast")]
        return [*words[: at - 1], TOOLS, REPORT, *rest]
    if runner == "node":
        text = re.sub(r"\0--test-reporter(-destination)?[=\0][^\0]*", "", "\0".join(words))
        return text.replace("\0--test", "\0".join(["", "--test", *NODE]), 1).split("\0")
    raise CannotJudge(
        f"cannot tell where `{shlex.join(words)}` writes JUnit XML: put {REPORT} in the command"
    )


def execute(
    words: list[str], cwd: str = ".", env: dict[str, str] | None = None
) -> tuple[int, bytes, str]:
    """The exit status and the tails of stdout and stderr. Files, since a child may hold a pipe."""
    env = {**os.environ, **(env or {})}
    if words[0] == "env" and os.name == "nt":  # Windows has no such program
        settings = assignments(words[1:])
        for setting in settings:
            name, _, value = setting.partition("=")
            env[name] = value
        words = words[1 + len(settings) :]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        try:
            status = subprocess.call(
                words, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err
            )
        except OSError as error:
            return 127, b"", str(error)
        for file, size in ((out, MAX_OUTPUT), (err, 4000)):
            length = file.seek(0, os.SEEK_END)
            file.seek(max(0, length - size))
        return status, out.read(), err.read().decode(errors="replace")
