"""Running the test files that a suite hands to another process: hidden and public ones."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from types import FunctionType, ModuleType
from typing import Any

from factorykit.holes.probe import suites

Recording = Callable[[], AbstractContextManager[Any]]  # around one test


def run(job: suites.Job, recording: Recording) -> None:
    paths = [os.path.join(job["private"], "set", name) for name in job["hidden_tests"]]
    paths += [suites.workspace() + name for name in job["public_tests"]]
    if paths and any("pytest" in text.split() for text in job["texts"]):
        with suppress(ImportError):
            run_with_pytest(paths, recording)
            return
    for path in paths:
        sys.path.append(os.path.dirname(path))
        with suppress(Exception):
            for test in tests_of(load(path)):
                with recording():
                    run_one(test)


def run_with_pytest(paths: list[str], recording: Recording) -> None:
    pytest = import_module("pytest")

    def around_a_test() -> Iterator[None]:
        with recording():
            yield

    hook = staticmethod(pytest.hookimpl(hookwrapper=True)(around_a_test))
    options = ["-q", "-s", "-p", "no:cacheprovider", "--continue-on-collection-errors"]
    pytest.main([*options, *paths], [type("Plugin", (), {"pytest_runtest_protocol": hook})()])


def load(path: str) -> ModuleType:
    spec: Any = spec_from_file_location("_test_file", path)
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def tests_of(module: ModuleType) -> Iterator[Any]:
    for name, item in list(vars(module).items()):
        if isinstance(item, type) and issubclass(item, unittest.TestCase):
            yield from unittest.defaultTestLoader.loadTestsFromTestCase(item)
        elif name.startswith("test") and isinstance(item, FunctionType):
            yield unittest.FunctionTestCase(item)


def run_one(test: Any) -> None:
    """With its class's fixtures. The outcome does not matter here."""
    with suppress(BaseException):
        unittest.TestSuite([test]).run(unittest.TestResult())
