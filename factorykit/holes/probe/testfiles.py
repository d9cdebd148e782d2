"""The tests of the suite, and of the hidden and public files that it hands to another process."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from factorykit.holes.probe import suites
from factorykit.holes.probe.messages import Job

Prepare = Callable[[unittest.TestCase], None]


class Test(NamedTuple):
    name: str
    module: ModuleType
    run: Callable[[Prepare], bool]  # whether it passed; it may be run any number of times


def with_tests(job: Job, suite: ModuleType, work: Callable[[list[Test]], None]) -> None:
    """The work is handed the tests, since pytest's can only be run during its session."""
    tests = list(tests_of(suite))
    paths = [suites.pinned(job, name) for name in job.hidden_tests]
    paths += [suites.workspace() + name for name in job.public_tests]
    if paths and any("pytest" in text for text in job.texts):
        with suppress(ImportError):
            with_pytest(paths, lambda more: work(tests + more))
            return
    for number, path in enumerate(paths):
        sys.path.append(os.path.dirname(path))
        with suppress(Exception):
            tests += tests_of(suites.load_file(path, f"_test_file_{number}"))
    work(tests)


def tests_of(module: ModuleType) -> Iterator[Test]:
    for name, item in list(vars(module).items()):
        if isinstance(item, type) and issubclass(item, unittest.TestCase):
            for method in unittest.defaultTestLoader.getTestCaseNames(item):
                yield Test(method, module, partial(run_case, partial(item, method)))
        elif name.startswith("test") and isinstance(item, FunctionType):
            yield Test(name, module, partial(run_case, partial(unittest.FunctionTestCase, item)))


def run_case(make: Callable[[], unittest.TestCase], prepare: Prepare) -> bool:
    """With its class's fixtures."""
    result = unittest.TestResult()
    try:
        prepare(case := make())
        unittest.TestSuite([case]).run(result)
    except BaseException:
        return False
    return result.wasSuccessful()


def with_pytest(paths: list[str], work: Callable[[list[Test]], None]) -> None:
    pytest = import_module("pytest")
    runner = import_module("_pytest.runner")

    def run_item(item: Any, _: Prepare) -> bool:
        try:
            reports = runner.runtestprotocol(item, log=False)
        except BaseException:
            return False
        return not any(report.failed for report in reports)

    class Plugin:
        def pytest_runtestloop(self, session: Any) -> bool:
            items = [item for item in session.items if getattr(item, "module", None)]
            work([Test(item.name, item.module, partial(run_item, item)) for item in items])
            return True

    options = ["-q", "-s", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"]
    pytest.main([*options, "--continue-on-collection-errors", *paths], [Plugin()])
