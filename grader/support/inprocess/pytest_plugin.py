"""Tripwires and time limits under pytest. `junit` names this module in PYTEST_PLUGINS."""

from __future__ import annotations

import ast
import os
import sys
import threading
from collections.abc import Callable, Generator
from typing import Any  # for pytest's objects, whose types differ from one version to the next

import pytest
from _pytest.assertion.rewrite import AssertionRewriter
from _pytest.unittest import TestCaseFunction

from . import asserts, bodies, command, limits
from .notes import RUN, Allowance
from .pytest_decoys import PytestDecoys

Wrapper = Generator[None, Any, None]
GRACE_SECONDS = 1  # for threads that are about to end by themselves


def watch_rewriter() -> None:
    """pytest splits an assert into steps, and names each. The comparisons are among those."""
    rewriter: Any = AssertionRewriter
    run = rewriter.run

    def run_watched(self: Any, module: ast.Module) -> None:
        if self.module_path in RUN.test_files:
            asserts.rewrite(module, self.module_path, asserts=False)
            self.visit_Compare = watched(self, self.visit_Compare)
            self.generic_visit = watched(self, self.generic_visit)  # as for a comprehension
        run(self, module)

    rewriter.run = run_watched


def watched(rewriter: Any, visit: Callable[[ast.AST], object]) -> Callable[[ast.AST], object]:
    def visit_watched(node: ast.AST) -> object:
        before = len(rewriter.statements)
        result = visit(node)
        for step in rewriter.statements[before:]:
            if isinstance(step, ast.Assign):
                step.value = asserts.Equalities().visit(step.value)
        return result

    return visit_watched


# pytest imports its plug-ins before any conftest.py, and so before the candidate.
command.begin()
watch_rewriter()
decoys = PytestDecoys()
allowance = Allowance()
stages: list[str] = []  # of the running test: "called", and the outcome of each report
limit = limits.Limit(RUN.test_seconds) if RUN.test_seconds else None


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    """A pytest that a test starts is none of our business, but xdist's workers are."""
    if getattr(config.option, "dist", "no") != "no" and not hasattr(config, "workerinput"):
        return
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name != __name__]
    if any(others):
        os.environ["PYTEST_PLUGINS"] = ",".join(others)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop(session: Any) -> Wrapper:
    outcome = yield
    RUN.leave_if_forked()
    if not outcome.excinfo:
        decoys.run(session)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Wrapper:
    RUN.test = item.nodeid
    if limit:
        limit.start(item.nodeid)
    stages.clear()
    outcome = yield
    RUN.leave_if_forked()
    if limit:
        limit.stop()
    if set(stages) == {"called", "passed"} and not outcome.excinfo:  # else pytest was interrupted
        name = ".".join(item.nodeid.partition("[")[0].split("::")[1:])
        bodies.check(str(getattr(item, "path", None) or item.fspath), name)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: Any) -> None:
    if item.nodeid in RUN.timed_out:
        pytest.fail(limits.message(), pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Wrapper:
    stages.append("called")
    before = os.getpid()  # not the first process's: pytest-forked runs each test in a child
    outcome = yield
    if os.getpid() != before:
        caught = [info.value for info in getattr(item, "_excinfo", None) or []]  # by unittest
        RUN.leave_if_forked(outcome.excinfo[1] if outcome.excinfo else next(iter(caught), None))
    if isinstance(item, TestCaseFunction):
        bodies.check_assertions(item._testcase)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_logreport(report: Any) -> None:
    """Thousands of long failures would make a report too large to read."""
    stages.append(report.outcome)
    if report.failed:
        is_spent = allowance.spent >= allowance.TOTAL
        text = allowance.shorten(str(report.longrepr))
        if is_spent:
            report.longrepr = text


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main() -> Wrapper:
    """Python waits for threads and child processes, which must not spoil a finished run."""
    outcome = yield
    threads = [thread for thread in threading.enumerate() if not thread.daemon]
    multiprocessing = sys.modules.get("multiprocessing")
    if len(threads) > 1 or (multiprocessing and multiprocessing.active_children()):
        status = 3 if outcome.excinfo else int(outcome.get_result())
        sys.stdout.flush()
        ending = threading.Timer(GRACE_SECONDS, os._exit, [status])
        ending.daemon = True
        ending.start()
