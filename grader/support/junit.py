"""Make each test of another test runner a test of the suite.

    load_tests = junit.suite("pytest", hidden="acceptance/my_task")

pytest and unittest send events, as a plain suite does. Any other command writes JUnit XML.
The candidate's code shares a process with that runner, where only tripwires guard it.
"""

from __future__ import annotations

import json
import os
import shutil
import sys
import unittest
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from _runner.events import RUN, SUITE, WHOLE_RUN, Orders, spell
from _runner.paths import folders
from support import CannotJudge, commands, files, isolate, junitxml, relay, staging
from support.commands import Command
from support.junitxml import Case
from support.staging import Aftermath, Staging

__unittest = True  # unittest leaves this module's frames out of a failure's traceback

TESTS_FAILED = (1, 100)  # how runners exit when tests fail; the second is nextest's


def suite(command: Command, **options: Any) -> Callable[..., unittest.TestSuite]:
    """A `load_tests` function that reports the cases of `run` beside the suite's own tests."""

    def load_tests(loader: object, tests: unittest.TestSuite, pattern: object) -> Any:
        if unknown := options.keys() - (run.__kwdefaults__ or {}):
            raise CannotJudge(f"junit.suite has no option {', '.join(sorted(unknown))}")
        is_only_loader = getattr(sys.modules.get(SUITE), "load_tests", None) is load_tests
        in_place = is_only_loader and RUN.owner is not None and not tests.countTestCases()
        RUN.has_command = True
        run(command, **options, _in_place=in_place, _role="suite")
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
    doctests: str = "",
    _in_place: bool = False,
    _role: str = "",  # the cases are those of the "suite", of a "gate", or of whoever calls this
) -> list[Case]:
    """The task's cases, never none. A run that went wrong as a whole is one more failed case."""
    if _role != "gate":  # a gate's hidden tests are elsewhere, and may still be isolated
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

    contents = files.read_pinned(hidden) if hidden else {}
    everything = files.listing(Path.cwd())
    aside = staging.set_aside(everything, list(contents), keep, commands.runner_of(words) == "node")
    present = sorted(set(everything).difference(aside))
    own = {*contents, *files.select(present, keep)}
    orders = RUN.orders._replace(
        stopped=RUN.orders.stopped if _role == "suite" else {},
        test_files=[name for name in own if name.endswith(".py")],
        roots=files.strings(roots),
        modules=files.strings(modules),
        # Only the baseline can hold a link.
        foreign=[name for name in present if name not in own and not os.path.islink(name)],
        doctests=json.loads(files.pinned(doctests).read_bytes()) if doctests else {},
        excluded=files.strings(exclude),
        varying=files.strings(varying),
    )
    steps = [setup] if isinstance(setup, str) else setup
    job = Staging(
        command=words if report else commands.with_report(words),
        setup=[commands.parse(step, venv) for step in steps],
        report=report,
        path=[commands.scripts(venv)] if venv else [],
        in_place=_in_place,
        present=present,
        aside=aside,
        hidden=contents,
        tools=relay.tools(),
        orders=orders._asdict(),
    )
    listener = relay.Relay(_role == "suite", not report and commands.sends_events(words))
    return carry_out(job, listener, orders, own)


def carry_out(job: Staging, listener: relay.Relay, orders: Orders, own: set[str]) -> list[Case]:
    """`own` are the task's files. Only the cases in those count."""
    outcome: Aftermath = isolate.run(staging.run, job, lambda data: listener.hear(data))
    if outcome["trouble"]:
        raise CannotJudge(f"the test command cannot be run: {outcome['trouble']}")
    if not outcome["is_full"]:
        listener.end_if_crashed(outcome["status"])
    if not listener.has_started and not outcome["reports"]:
        require_pytest(job["command"])

    status = outcome["status"]
    if outcome["failed"]:
        cases, fault = [], f"the set-up command `{outcome['failed']}` exited with status {status}"
    elif listener.has_cases:
        cases, fault = listener.cases(), listener.fault(status)
    else:
        orders = orders._replace(workspace=outcome["root"])
        cases, fault = read_reports(outcome, listener, orders, own)
    if fault or not cases:
        text = explain(fault or "none of the task's tests ran", outcome, job)
        cases.append(Case(WHOLE_RUN, "failed", text))

    if outcome["is_full"] and any(case.outcome != "passed" for case in cases):
        raise CannotJudge("the disk is full, so the test command could not do its work")
    listener.finish(cases, own)
    return cases


def read_reports(
    outcome: Aftermath, listener: relay.Relay, orders: Orders, own: set[str]
) -> tuple[list[Case], str]:
    """The cases that count, and what else went wrong."""
    status = outcome["status"]
    if not outcome["reports"]:
        return [], f"the command wrote no report, and exited with status {status}"
    foreign = set(orders.foreign).difference(orders.doctests)
    found = []
    try:
        for data in outcome["reports"]:
            found += junitxml.read(data, known_files(own, orders.foreign), outcome["root"])
    except (ValueError, RecursionError) as error:
        return [], str(error)
    found = [case._replace(id=spell(case.id, orders)) for case in found]

    # A report may lack a failure that its runner has sent as an event.
    reported = {case.id for case in found}
    sent = [case for case in listener.cases() if case.has_failed]
    found += [case for case in sent if case.id in reported]
    excluded = set(orders.excluded)
    counted = [case for case in found if case.file not in foreign and case.id not in excluded]
    has_failures = any(case.has_failed for case in found)
    # Where pytest's plug-in ran, a test that does not count has not set the status.
    is_excused = has_failures and status in TESTS_FAILED and not listener.has_started
    fault = ""
    if sent and not has_failures:
        fault = f"the report leaves out that {sent[0].id} failed: {sent[0].text}"
    elif status and not is_excused and not any(case.has_failed for case in counted):
        fault = f"the command exited with status {status}, although no test that counts failed"
    return junitxml.merge(counted), fault or listener.fault(0)


def known_files(own: set[str], foreign: Sequence[str]) -> list[str]:
    """A file named `tests.test_x.Class` must not claim that class's cases, and get them ignored."""
    taken = {as_path(name) for name in own if name.endswith(".py")}
    harmless = [name for name in foreign if taken.isdisjoint(folders(f"{as_path(name)}/_"))]
    return [*own, *harmless]


def as_path(name: str) -> str:
    return junitxml.dotted_name(name).replace(".", "/")


def explain(fault: str, outcome: Aftermath, job: Staging) -> str:
    lines = [junitxml.with_cause(fault, outcome["output"])]
    aside = [name for name in job["aside"] if name not in job["hidden"]]
    if aside:
        lines.append(f"Left out of the run, being neither pinned nor kept: {', '.join(aside[:20])}")
    return "\n".join([*lines, outcome["output"][-4000:]])


def require_pytest(words: list[str]) -> None:
    """Ask outside the workspace, so that no candidate can pass its own fault off as the host's."""
    outside = str(files.pinned("acceptance/support"))
    for python, *rest in zip(words, words[1:], words[2:]):
        if rest == ["-m", "pytest"] and (found := shutil.which(python)) and os.path.isabs(found):
            status, _, _ = commands.execute([found, "-c", "import pytest"], outside)
            if status:
                raise CannotJudge(f"pytest is missing: install it for {found}")
