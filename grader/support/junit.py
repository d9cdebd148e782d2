"""Make each case of a command that writes JUnit XML a test of the suite.

    load_tests = junit.suite("pytest", hidden="acceptance/my_task")

The candidate's code shares a process with that command's runner, and could forge its report.
"""

from __future__ import annotations

import json
import os
import shutil
import unittest
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from support import CannotJudge, commands, files, isolate, junitxml, pyguard, staging, unitreport
from support.commands import Command
from support.junitxml import Case

__unittest = True  # unittest leaves this module's frames out of a failure's traceback
WHOLE_RUN = "(the test command)"


class Reported(unittest.TestCase):
    """Repeats what the report says of one case, under the case's own id."""

    def __init__(self, case: Case) -> None:
        super().__init__()
        self.case = case

    def id(self) -> str:
        return self.case.id

    def runTest(self) -> None:
        if self.case.outcome == "skipped":
            self.skipTest(self.case.text or "skipped")
        if self.case.outcome != "passed":
            kind = AssertionError if self.case.outcome == "failed" else RuntimeError
            raise kind(self.case.text[:6000])


def suite(command: Command, **options: Any) -> Callable[..., unittest.TestSuite]:
    """A `load_tests` function that adds the cases of `run` to the suite's own tests."""

    def load_tests(loader: object, tests: unittest.TestSuite, pattern: object) -> Any:
        if unknown := options.keys() - (run.__kwdefaults__ or {}):
            raise CannotJudge(f"junit.suite has no option {', '.join(sorted(unknown))}")
        tests.addTests(map(Reported, run(command, **options)))
        return tests

    return load_tests


def run(
    command: Command,
    *,
    hidden: str = "",
    keep: Iterable[str] = (),
    setup: Sequence[Command] = (),
    report: str = "",
    exclude: Iterable[str] = (),
    roots: Iterable[str] = (".", "src"),
    modules: Iterable[str] = (),
    venv: str = "",
) -> list[Case]:
    """The task's cases, never none. A run that went wrong as a whole is one more failed case."""
    keep, words = files.strings(keep), commands.parse(command, venv)
    if not hidden and not keep:
        raise CannotJudge(
            "name the task's tests: hidden= a pinned folder, or keep= protected paths"
        )
    if Path(report).is_absolute() or ".." in Path(report).parts:
        raise CannotJudge(f"report={report!r} must lie in the workspace")
    job: dict[str, Any] = plan(hidden, keep, commands.runner_of(words)) | {
        "command": words if report else commands.with_report(words),
        "setup": [
            commands.parse(at, venv) for at in ([setup] if isinstance(setup, str) else setup)
        ],
        "report": report,
        "path": [commands.scripts(venv)] if venv else [],
        "env": {pyguard.SETTINGS: json.dumps([files.strings(roots), files.strings(modules)])},
    }
    result = isolate.run(staging.run, job)
    if not result["reports"]:
        require_pytest(words)
    foreign = {at for at in job["copied"] if not (files.under(at, keep) or Path(at).is_symlink())}
    names = known_files({*job["copied"], *job["hidden"]} - foreign, foreign)
    found, fault = read(result, names, commands.runner_of(words))
    excluded = set(files.strings(exclude))
    cases = junitxml.merge(at for at in found if at.id not in excluded and at.file not in foreign)
    if fault or not cases:
        cases.append(
            Case(WHOLE_RUN, "failed", explain(fault or "none of the task's tests ran", result, job))
        )
    return cases


def plan(hidden: str, keep: list[str], runner: str) -> dict[str, Any]:
    """Which files to copy from the workspace, and which to write beside them."""
    names = files.listing(files.pinned(hidden)) if hidden else []
    present = files.listing(Path.cwd())
    aside = set(staging.set_aside(present, names, keep, runner == "node"))
    tools = {"sitecustomize.py": pyguard.__file__, "unitreport.py": unitreport.__file__}
    return {
        "copied": [name for name in present if name not in aside],
        "aside": sorted(aside.difference(names)),
        "hidden": {name: files.pinned(f"{hidden}/{name}").read_bytes() for name in names},
        "tools": {name: Path(path).read_bytes() for name, path in tools.items()},
    }


def known_files(own: set[str], foreign: set[str]) -> list[str]:
    """A file named `tests.test_x.Class` must not claim that class's cases, and get them ignored."""
    taken = {junitxml.dotted_name(name).replace(".", "/") for name in own if name.endswith(".py")}
    paths = {name: junitxml.dotted_name(name).replace(".", "/") for name in foreign}
    return [*own, *(name for name in foreign if not taken & {*files.folders(f"{paths[name]}/_")})]


def read(result: dict[str, Any], names: list[str], runner: str) -> tuple[list[Case], str]:
    """Every case reported, and what went wrong with the run as a whole."""
    status = result["status"]
    if result["failed"]:
        return [], f"the set-up command `{result['failed']}` exited with status {status}"
    if not result["reports"]:
        return [], f"the command wrote no report, and exited with status {status}"
    try:
        found = [
            at for data in result["reports"] for at in junitxml.read(data, names, result["root"])
        ]
    except (ValueError, RecursionError) as error:
        return [], str(error)
    # Exit 0 proves nothing, but another status that no case explains means a run cut short.
    explained = any(case.outcome in ("failed", "error") for case in found)
    explained |= "Required test coverage of" in result["output"]  # pytest-cov's floor is no test
    if status and (not explained or (runner == "pytest" and status != 1)):
        return found, f"the command exited with status {status}"
    return found, ""


def explain(fault: str, result: dict[str, Any], job: dict[str, Any]) -> str:
    aside = ", ".join(job["aside"][:20])
    note = f"\nLeft out of the run, being neither pinned nor kept: {aside}" if aside else ""
    return f"{fault}{note}\n{result['output'][-4000:]}"


def require_pytest(words: list[str]) -> None:
    """Ask outside the workspace, so that no candidate can pass its own fault off as the host's."""
    outside = str(files.pinned("acceptance/support"))
    for python, *rest in zip(words, words[1:], words[2:]):
        if rest == ["-m", "pytest"] and (found := shutil.which(python)) and os.path.isabs(found):
            status, _, _ = commands.execute([found, "-c", "import pytest"], outside)
            if status:
                raise CannotJudge(f"pytest is missing: install it for {found}")
