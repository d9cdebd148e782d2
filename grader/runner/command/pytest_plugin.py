"""Events and tripwires under pytest. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import ast
import os
import sys
import threading
from functools import partial
from typing import Any, Generator  # Any is for pytest's objects, whose types differ by version

import pytest
from _pytest.assertion.rewrite import AssertionRewriter

from .. import rewriting, tripwires
from ..events import ALL_MESSAGES, RUN, SHORT, STEP, UNCOUNTED, WATCH, spell
from ..reporting import note_failed_import
from .pytest_decoys import PytestDecoys

Wrapper = Generator[None, Any, None]
GRACE_SECONDS = 1  # for threads that are about to end by themselves


def pytest_addoption(pluginmanager: Any) -> None:
    """pytest calls this as it loads its plug-ins: before any conftest.py, and the candidate."""
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name != __name__]
    if any(others):
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    RUN.send("started")
    watch_rewriter()
    pluginmanager.register(Plugin())


def watch_rewriter() -> None:
    rewriter: Any = AssertionRewriter
    run = rewriter.run

    def run_watched(self: Any, module: ast.Module) -> None:
        if self.module_path not in RUN.test_files:
            return run(self, module)  # type: ignore[no-any-return]
        rewriting.prepare(module, self.module_path)
        run(self, module)
        rewriting.rewrite(module)

    rewriter.run = run_watched


def counts(nodeid: str) -> bool:
    """Not if it is excluded, or lies in a file that the candidate may have written."""
    test, (file, _, name) = spell(nodeid, RUN.orders), nodeid.partition("::")
    if name and file in RUN.orders.doctests:
        return test not in RUN.excluded
    return test not in RUN.excluded and file not in RUN.foreign


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


class Plugin:
    def __init__(self) -> None:
        self.decoys = PytestDecoys()
        self.stopped = set(RUN.orders.stopped)
        self.stages: dict[str, set[str]] = {}  # by running test: the outcomes of its reports
        self.excused = 0  # failures that are not reported, and so must not set the exit status
        self.was_called = self.is_worker = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: Any) -> None:
        config = session.config
        self.is_worker = hasattr(config, "workerinput")  # of xdist, whose controller reports
        if self.is_worker or getattr(config.option, "dist", "no") == "no":
            os.environ.pop(WATCH, None)
        if coverage := config.pluginmanager.get_plugin("_cov"):
            coverage.options.cov_fail_under = 0  # that floor is no test

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: Any, name: str, obj: object) -> Any:
        if not isinstance(collector, pytest.Module):
            return None
        is_source = collector.nodeid in RUN.foreign
        return [] if is_source or tripwires.is_foreign(obj, name, path_of(collector)) else None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and counts(report.nodeid):
            RUN.send("unloaded")
        if not report.passed:
            self.send("error" if report.failed else "skipped", report)

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            if counts(item.nodeid):
                RUN.send("missing", spell(item.nodeid, RUN.orders))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Wrapper:
        outcome = yield
        RUN.leave_if_forked()
        session.testsfailed -= min(self.excused, session.testsfailed)
        if not outcome.excinfo:
            self.decoys.run(session)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        test = spell(item.nodeid, RUN.orders)
        is_counted = counts(item.nodeid) and item.name not in self.decoys.names
        RUN.begin(test, "" if is_counted else UNCOUNTED)
        self.was_called = False
        outcome = yield
        RUN.leave_if_forked()
        if outcome.excinfo:  # pytest was interrupted, and this test is why
            return
        if self.was_called and self.stages.pop(item.nodeid, None) == {"passed"}:
            name = ".".join(item.nodeid.partition("[")[0].split("::")[1:])
            tripwires.check_end(path_of(item), name)
        RUN.end(test)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: Any) -> None:
        if spell(item.nodeid, RUN.orders) in self.stopped:
            pytest.fail("it ended an earlier run", pytrace=False)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        """A fixture that several tests share is a step, and so is its teardown."""
        is_forked = RUN.owner != os.getpid()
        if request.scope == "function" or is_forked or RUN.test in RUN.excluded:
            yield
            return
        name = f"{request.node.nodeid}::{fixturedef.argname}[{request.param_index}]"
        step, function = f"the fixture {spell(name, RUN.orders)}", fixturedef.func
        if step in self.stopped:  # raised from within, so that pytest keeps its books
            fixturedef.func = lambda *_, **__: RUN.begin(step, STEP)
            yield
            fixturedef.func = function
            return
        before = len(fixturedef._finalizers)
        RUN.begin(step, STEP)
        yield
        RUN.end(step)
        teardown = partial(partial, RUN.take_step, f"the teardown of {step}")
        fixturedef._finalizers[before:] = map(teardown, fixturedef._finalizers[before:])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: Any) -> Wrapper:
        self.was_called = True
        before = os.getpid()  # not the first process's: pytest-forked runs each test in a child
        outcome = yield
        errors = [info.value for info in getattr(item, "_excinfo", None) or []]  # unittest's
        error = outcome.excinfo[1] if outcome.excinfo else next(iter(errors), None)
        if os.getpid() != before:
            RUN.leave_if_forked(error)
        if error is None:
            tripwires.check_assertions(getattr(item, "_testcase", None))
        else:
            note_failed_import(error.__traceback__)

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        """A test has passed once its teardown has. A retry starts it afresh."""
        if report.outcome == "rerun" or report.when == "setup":
            self.stages[report.nodeid] = set()
        stages = self.stages.setdefault(report.nodeid, set())
        if report.when == "call" or not report.passed:
            stages.add(report.outcome)
        if report.failed:
            self.send("failed" if report.when not in ("setup", "teardown") else "error", report)
        elif report.skipped:
            self.send("skipped", report)
        elif report.when == "teardown" and stages == {"passed"}:
            self.send("passed", report)

    def send(self, outcome: str, report: Any) -> None:
        test = spell(report.nodeid, RUN.orders)
        if not counts(report.nodeid) or test in self.stopped:
            self.excused += report.failed
        elif not self.is_worker:
            RUN.send(outcome, test, message_of(report))
        if report.failed and RUN.said > ALL_MESSAGES:  # pytest would print them all at its end
            report.longrepr = str(report.longrepr)[-SHORT:]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self) -> Wrapper:
        """Python waits for threads and child processes, which must not spoil a finished run."""
        outcome = yield
        status = 3 if outcome.excinfo else int(outcome.get_result())
        RUN.send("finished")
        threads = [thread for thread in threading.enumerate() if not thread.daemon]
        multiprocessing = sys.modules.get("multiprocessing")
        if len(threads) > 1 or (multiprocessing and multiprocessing.active_children()):
            sys.stdout.flush()
            ending = threading.Timer(GRACE_SECONDS, os._exit, [status])
            ending.daemon = True
            ending.start()


def message_of(report: Any) -> str:
    """The exception comes first, since a reader is often shown one line."""
    if isinstance(report.longrepr, tuple):  # where a test was skipped, and why
        return str(report.longrepr[-1])
    details = str(report.longrepr or "")
    causes = [line[1:].strip() for line in details.splitlines() if line.startswith("E ")]
    crash = getattr(report.longrepr, "reprcrash", None)
    return "\n".join([crash.message if crash else "".join(causes[-1:]), details]).strip()
