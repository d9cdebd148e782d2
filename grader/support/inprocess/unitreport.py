"""`python -m unittest` with a JUnit report, tripwires and time limits."""

from __future__ import annotations

import os
import re
import sys
import unittest
from collections.abc import Iterator
from xml.etree import ElementTree

from . import bodies, command, limits
from .cases import flatten, whole_test
from .decoys import Decoys
from .notes import RUN, Allowance


class Result(unittest.TextTestResult):
    """Remembers the passes too: a test that stops the run has not passed."""

    def startTestRun(self) -> None:
        self.passes: list[tuple[unittest.TestCase, str]] = []
        self.allowance = Allowance()
        self.limit = limits.Limit(RUN.test_seconds) if RUN.test_seconds else None

    def startTest(self, test: unittest.TestCase) -> None:
        super().startTest(test)
        RUN.test = test.id()
        if self.limit:
            self.limit.start(RUN.test)

    def stopTest(self, test: unittest.TestCase) -> None:
        RUN.leave_if_forked()
        super().stopTest(test)
        if self.limit:
            self.limit.stop()

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        self.passes.append((test, ""))
        module = type(test).__module__
        path = getattr(sys.modules.get(module), "__file__", "")
        bodies.check(path, test.id().removeprefix(module + "."))
        bodies.check_assertions(test)

    def _exc_info_to_string(self, err: tuple[type, BaseException, object], test: object) -> str:
        RUN.leave_if_forked(err[1])
        return self.allowance.shorten(super()._exc_info_to_string(err, test))  # type: ignore[misc]

    def entries(self) -> Iterator[tuple[str, unittest.TestCase, str]]:
        """Each outcome, with the tag that JUnit has for it."""
        surprises = [(test, "unexpected success") for test in self.unexpectedSuccesses]
        by_tag = {
            "": self.passes,
            "skipped": self.skipped + self.expectedFailures,
            "failure": self.failures + surprises,
            "error": self.errors,
        }
        for tag, entries in by_tag.items():
            for test, text in entries:
                yield tag, whole_test(test), text


class Runner(unittest.TextTestRunner):
    resultclass = Result  # type: ignore[assignment]

    def run(self, test: unittest.TestSuite | unittest.TestCase) -> unittest.TextTestResult:
        for case in flatten(test):
            if case.id() in RUN.timed_out:
                limits.fail_at_once(case)
        return super().run(test)


def write(result: Result, path: str) -> None:
    suite = ElementTree.Element("testsuite", name="unittest")
    for tag, test, text in result.entries():
        name = re.sub(r"^unittest\.loader\.(_FailedTest|ModuleSkipped)\.", "", test.id())
        case = ElementTree.SubElement(suite, "testcase", name=name)
        if tag:
            ElementTree.SubElement(case, tag).text = text
    ElementTree.ElementTree(suite).write(path, encoding="utf-8")


def main() -> None:
    """The arguments are the report's path, and then unittest's own."""
    report, *arguments = sys.argv[1:]
    command.begin()
    decoys = Decoys()
    sys.path[0] = os.getcwd()  # as -m does
    argv = ["python -m unittest", *arguments]
    result = unittest.main(module=None, argv=argv, testRunner=Runner, exit=False).result
    assert isinstance(result, Result)
    status = 0 if result.wasSuccessful() else 1
    if result.passes:
        result.dots = result.showAll = False
        decoys.run(result, type(result.passes[-1][0]).__module__)
    write(result, report)
    sys.stdout.flush()
    os._exit(status)  # at once: a thread left running must not spoil a finished run
