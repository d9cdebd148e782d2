"""Commands as people type them, and one way to run them."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from importlib.machinery import PathFinder
from itertools import takewhile
from typing import Sequence, Union

from _runner.deadlines import TICK
from _runner.events import RUN
from support import CannotJudge

Command = Union[str, Sequence[str]]
REPORT = "{report}"
MAX_OUTPUT, MAX_COMPLAINTS = 8_000_000, 160_000_000  # bytes, on stdout and on stderr
FLOOD = "the program printed more than 160 MB on stderr, and was stopped"
SHELL_WORDS = "cd export set unset exit exec if then else elif fi for do done while source . ! { }"
# An excluded test or a file that cannot be imported must not stop the others.
PYTEST = ["--continue-on-collection-errors", "--maxfail=0", "--rootdir=."]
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
    names = [re.sub(r"\.exe$", "", os.path.basename(word)) for word in words]
    if any(name in ("pytest", "py.test", "pytest-3") for name in names):
        return "pytest"
    if ("-m", "unittest") in zip(words, words[1:]):
        return "unittest"
    return "node" if {"node", "nodejs"} & {*names} and "--test" in words else ""


def sends_events(words: Sequence[str]) -> bool:
    """Whether the outcomes will come as events, so that no report is needed."""
    runner = runner_of(words)
    has_report = any(REPORT in word for word in words)
    return runner == "pytest" or (runner == "unittest" and not has_report)


def with_report(words: list[str]) -> list[str]:
    """Make a known runner tell its outcomes."""
    runner = runner_of(words)
    if runner == "pytest":
        end = words.index("--") if "--" in words else len(words)
        # A module may set up stdin or stdout anew, which pytest's stand-ins do not survive.
        streams = ["--capture=no"] if RUN.orders.forgive == "modules" else []
        return [*words[:end], *PYTEST, *streams, *words[end:]]
    if any(REPORT in word for word in words):
        return words
    if runner == "unittest":
        at = words.index("unittest")
        return [*words[:at], "_runner.command.unittest_main", *words[at + 1 :]]
    if runner == "node":
        text = re.sub(r"\0--test-reporter(-destination)?[=\0][^\0]*", "", "\0".join(words))
        words = text.split("\0")
        at = words.index("--test")
        return [*words[:at], *NODE, *words[at:]]
    raise CannotJudge(
        f"cannot tell where `{shlex.join(words)}` writes JUnit XML: put {REPORT} in the command"
    )


def execute(
    words: list[str],
    cwd: str = ".",
    env: dict[str, str] | None = None,
    given: bytes | None = None,
    meanwhile: Callable[[], object] = tuple,
) -> tuple[int, bytes, str]:
    """The exit status and the tails of stdout and stderr. Files, since a child may hold a pipe.

    A command that is `given` input is stopped once it has printed far too much.
    """
    env = {**os.environ, **(env or {})}
    if words[0] == "env" and os.name == "nt":  # Windows has no such program
        settings = assignments(words[1:])
        env.update(setting.partition("=")[::2] for setting in settings)
        words = words[1 + len(settings) :]
    new_file = tempfile.TemporaryFile
    with new_file() as stdin, new_file() as out, new_file() as err:
        stdin.write(given or b"")
        stdin.seek(0)
        try:
            process = subprocess.Popen(words, cwd=cwd, env=env, stdin=stdin, stdout=out, stderr=err)
        except OSError as error:
            return 127, b"", str(error)
        waiter = threading.Thread(target=process.wait)  # Popen.wait(timeout) would poll, and lag
        waiter.start()
        is_flooding = False
        while waiter.is_alive():
            waiter.join(TICK)
            meanwhile()
            printed, complained = (os.fstat(file.fileno()).st_size for file in (out, err))
            if given is not None and (printed > MAX_OUTPUT or complained > MAX_COMPLAINTS):
                process.kill()
                is_flooding = complained > MAX_COMPLAINTS
        meanwhile()  # the command may have ended during the last call, or before the first
        for file, size in ((out, MAX_OUTPUT + 1), (err, 4000)):
            length = file.seek(0, os.SEEK_END)
            file.seek(max(0, length - size))
        complaints = FLOOD if is_flooding else err.read().decode(errors="replace")
        return process.returncode, out.read(), complaints


def python_path(folder: str) -> str:
    """PYTHONPATH with a folder that holds a sitecustomize. The audit sandbox's own stays first."""
    first = os.environ["PYTHONPATH"].split(os.pathsep)[:1] if "FACTORY_AUDIT" in os.environ else []
    return os.pathsep.join([*first, folder])
