"""`python -m unittest` with a JUnit report: python unitreport.py REPORT [ARGUMENTS]"""

from __future__ import annotations

import os
import re
import sys
import unittest
from typing import Any
from xml.etree import ElementTree


class Result(unittest.TextTestResult):
    """Remembers the passes too: a test that stops the run has not passed."""

    def startTestRun(self) -> None:
        self.passes: list[tuple[unittest.TestCase, str]] = []

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        self.passes.append((test, ""))


class Runner(unittest.TextTestRunner):
    resultclass = Result  # type: ignore[assignment]


def write(result: Any, path: str) -> None:
    surprises = [(test, "unexpected success") for test in result.unexpectedSuccesses]
    kinds = {"": result.passes, "skipped": result.skipped + result.expectedFailures}
    kinds |= {"failure": result.failures + surprises, "error": result.errors}
    suite = ElementTree.Element("testsuite", name="unittest")
    for tag, entries in kinds.items():
        for test, text in entries:
            whole = test.test_case if hasattr(test, "_subDescription") else test
            name = re.sub(r"^unittest\.loader\.(_FailedTest|ModuleSkipped)\.", "", whole.id())
            case = ElementTree.SubElement(suite, "testcase", name=name)
            if tag:
                ElementTree.SubElement(case, tag).text = text
    ElementTree.ElementTree(suite).write(path, encoding="utf-8")


def main(report: str, *arguments: str) -> None:
    sys.path[0] = os.getcwd()  # as -m does
    argv = ["python -m unittest", *arguments]
    result = unittest.main(module=None, argv=argv, testRunner=Runner, exit=False).result
    write(result, report)
    sys.stdout.flush()
    os._exit(not result.wasSuccessful())  # a thread left running must not spoil a finished run


if __name__ == "__main__":
    main(*sys.argv[1:])
