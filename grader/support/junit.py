"""Make each case of a command that writes JUnit XML a test of the suite.

    load_tests = junit.suite("pytest", hidden="acceptance/my_task")

The candidate's code shares a process with that command's runner, where only tripwires guard it.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import unittest
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from support import CannotJudge, commands, files, isolate, junitxml, pyguard, staging
from support.commands import Command
from support.inprocess.notes import RUN, TIMED_OUT
from support.junitxml import Case
from support.staging import Job, Result
from support.wiring import Wiring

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
            raise kind(self.case.text)


def suite(command: Command, **options: Any) -> Callable[..., unittest.TestSuite]:
    """A `load_tests` function that adds the cases of `run` to the suite's own tests."""

    def load_tests(loader: object, tests: unittest.TestSuite, pattern: object) -> Any:
        if unknown := options.keys() - (run.__kwdefaults__ or {}):
            raise CannotJudge(f"junit.suite has no option {', '.join(sorted(unknown))}")
        module = sys.modules.get("_acceptance_suite")
        is_only_loader = getattr(module, "load_tests", None) is load_tests
        in_place = is_only_loader and RUN.owner is not None and not tests.countTestCases()
        tests.addTests(map(Reported, run(command, **options, _in_place=in_place)))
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
    varying: Iterable[str] = (),
    roots: Iterable[str] = (".", "src"),
    modules: Iterable[str] = (),
    venv: str = "",
    _in_place: bool = False,
    _is_gate: bool = False,  # the hidden tests are elsewhere, and may still be isolated
) -> list[Case]:
    """The task's cases, never none. A run that went wrong as a whole is one more failed case."""
    if not _is_gate:
        RUN.send("shared")
    keep = files.strings(keep)
    venv = venv or os.environ.get("FACTORY_VENV", "")
    words = commands.parse(command, venv)
    if not hidden and not keep:
        raise CannotJudge(
            "name the task's tests: hidden= a pinned folder, or keep= protected paths"
        )
    if Path(report).is_absolute() or ".." in Path(report).parts:
        raise CannotJudge(f"report={report!r} must lie in the workspace")

    job = plan(words if report else commands.with_report(words), hidden, keep)
    steps = [setup] if isinstance(setup, str) else setup
    job["setup"] = [commands.parse(step, venv) for step in steps]
    job["report"] = report
    job["in_place"] = _in_place
    job["path"] = [commands.scripts(venv)] if venv else []
    job["env"][pyguard.SETTINGS] = json.dumps([files.strings(roots), files.strings(modules)])
    own = {*job["hidden"], *files.select(job["present"], keep)}
    return carry_out(job, own, set(files.strings(exclude)), files.strings(varying))


def carry_out(job: Job, own: set[str], excluded: set[str], varying: list[str]) -> list[Case]:
    """`own` are the task's files. Only the cases in those count."""
    runner = commands.runner_of(job["command"])
    wiring = Wiring(job, own)
    result: Result = isolate.run(staging.run, job)
    if result["trouble"]:
        raise CannotJudge(f"the test command cannot be run: {result['trouble']}")
    rename = renaming(result["root"], varying)
    wiring.pass_on(result["notes"], result["status"], rename)
    if not result["reports"]:
        require_pytest(job["command"])

    foreign = set(job["present"]) - own
    found, fault = read(result, known_files(own, foreign))
    found = wiring.without_decoys(found)
    fault = fault or unexplained_status(result, found, runner)
    found = [as_failure_if_slow(case) for case in found if not is_foreign(case, foreign)]
    found = [case._replace(id=rename(case.id)) for case in found]
    cases = junitxml.merge(case for case in found if case.id not in excluded)
    if fault or not cases:
        text = explain(fault or "none of the task's tests ran", result, job)
        cases.append(Case(WHOLE_RUN, "failed", text))

    has_passed = all(case.outcome == "passed" for case in cases)
    if result["is_full"] and not has_passed:
        raise CannotJudge("the disk is full, so the test command could not do its work")
    wiring.report_decoys(must_be_there=has_passed)
    return cases


def plan(command: list[str], hidden: str, keep: list[str]) -> Job:
    """Which of the workspace's files take part, and which files to write beside them."""
    contents = {}
    if hidden:
        folder = files.pinned(hidden)
        for name in files.listing(folder):
            with open(os.path.join(folder, name), "rb") as file:
                contents[name] = file.read()
    present = files.listing(Path.cwd())
    is_node = commands.runner_of(command) == "node"
    aside = staging.set_aside(present, list(contents), keep, is_node)
    return Job(
        command=command,
        setup=[],
        report="",
        path=[],
        env={},
        in_place=False,
        present=sorted(set(present).difference(aside)),
        aside=aside,
        hidden=contents,
        tools={},
    )


def renaming(root: str, varying: list[str]) -> Callable[[str], str]:
    """How to spell an id so that it is the same in every run."""
    patterns = {text: re.escape(text).replace(r"\*", ".*") for text in varying}

    def rename(test: str) -> str:
        test = test.replace(root + os.sep, "").replace(root, ".")
        for text, pattern in patterns.items():
            if re.fullmatch(pattern, test, re.DOTALL):
                return text
        return test

    return rename


def known_files(own: set[str], foreign: set[str]) -> list[str]:
    """A file named `tests.test_x.Class` must not claim that class's cases, and get them ignored."""
    taken = {as_path(name) for name in own if name.endswith(".py")}
    harmless = [name for name in foreign if taken.isdisjoint(files.folders(f"{as_path(name)}/_"))]
    return [*own, *harmless]


def as_path(name: str) -> str:
    return name.removesuffix(".py").replace(".", "/")


def is_foreign(case: Case, foreign: set[str]) -> bool:
    """Whether the candidate may have written it, as it may a doctest. It cannot add a link."""
    return case.file in foreign and not os.path.islink(case.file)


def as_failure_if_slow(case: Case) -> Case:
    """pytest stops such a test before its fixtures, and calls that an error."""
    if not RUN.timed_out:
        return case
    message = TIMED_OUT.format(RUN.test_seconds)
    return case._replace(outcome="failed", text=message) if message in case.text else case


def read(result: Result, names: list[str]) -> tuple[list[Case], str]:
    """Every case reported, or else why there is none."""
    status = result["status"]
    if result["failed"]:
        return [], f"the set-up command `{result['failed']}` exited with status {status}"
    if not result["reports"]:
        return [], f"the command wrote no report, and exited with status {status}"
    found = []
    try:
        for data in result["reports"]:
            found += junitxml.read(data, names, result["root"])
    except (ValueError, RecursionError) as error:
        return [], str(error)
    return found, ""


def unexplained_status(result: Result, found: list[Case], runner: str) -> str:
    """Exit 0 proves nothing, but another status that no case explains means a run cut short."""
    status = result["status"]
    explained = any(case.outcome in ("failed", "error") for case in found)
    explained |= "Required test coverage of" in result["output"]  # pytest-cov's floor is no test
    if status and (not explained or (runner == "pytest" and status != 1)):
        return f"the command exited with status {status}"
    return ""


def explain(fault: str, result: Result, job: Job) -> str:
    lines = [junitxml.with_cause(fault, result["output"])]
    aside = [name for name in job["aside"] if name not in job["hidden"]]
    if aside:
        lines.append(f"Left out of the run, being neither pinned nor kept: {', '.join(aside[:20])}")
    return "\n".join([*lines, result["output"][-4000:]])


def require_pytest(words: list[str]) -> None:
    """Ask outside the workspace, so that no candidate can pass its own fault off as the host's."""
    outside = str(files.pinned("acceptance/support"))
    for python, *rest in zip(words, words[1:], words[2:]):
        if rest == ["-m", "pytest"] and (found := shutil.which(python)) and os.path.isabs(found):
            status, _, _ = commands.execute([found, "-c", "import pytest"], outside)
            if status:
                raise CannotJudge(f"pytest is missing: install it for {found}")
