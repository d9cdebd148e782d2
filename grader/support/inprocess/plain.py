"""Loading a task's suite, running it, and reporting each outcome as it happens."""

from __future__ import annotations

import inspect
import os
import re
import sys
import unittest
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator
from functools import wraps
from types import CodeType, ModuleType
from unittest import TestCase, TestSuite

from . import asserts, bodies, equality
from .cases import flatten, whole_test
from .notes import RUN, Allowance

__unittest = True  # unittest leaves this module's frames out of a traceback

SUITE = "_acceptance_suite"
FOR_PYTEST = "if this is a pytest file, make the task with `factorykit new --runner pytest`"
SHADOWED = "{} cannot be imported, since a standard module of the same name wins; rename it"
NAME_ORDER = "test functions run in name order: {} ran before {}. That matters if they share data"


class Reporter(unittest.TestResult):
    """Only addSuccess reports a pass."""

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path
        self.allowance = Allowance()
        self.said: set[tuple[str, str]] = set()
        self.decoys: list[str] = []
        self.limit = None
        if RUN.test_seconds:
            from . import limits  # slow to import, and seldom needed

            self.limit = limits.Limit(RUN.test_seconds)

    def note(self, outcome: str, test: TestCase, text: str = "") -> None:
        RUN.leave_if_forked()
        name = name_of(test)
        if (outcome, name) in self.said:
            return  # a loop may fail a million subtests
        self.said.add((outcome, name))
        if test is not whole_test(test):
            text = f"{test._subDescription()} {text}"  # type: ignore[attr-defined]
        RUN.send(outcome, name, self.allowance.shorten(text))

    def note_exception(self, outcome: str, test: TestCase, err: tuple[object, ...]) -> None:
        RUN.leave_if_forked(err[1])
        text = ""
        if name_of(test) not in self.decoys and (outcome, name_of(test)) not in self.said:
            text = self._exc_info_to_string(err, test)  # type: ignore[attr-defined]
        self.note(outcome, test, text)

    def startTest(self, test: TestCase) -> None:
        RUN.test = name_of(test)
        if self.limit:
            self.limit.start(RUN.test)

    def stopTest(self, test: TestCase) -> None:
        RUN.test = ""
        if self.limit:
            self.limit.stop()

    def addSuccess(self, test: TestCase) -> None:
        self.note("passed", test)
        if self.decoys:
            bodies.check(self.path, name_of(test))
            bodies.check_assertions(test)

    def addSkip(self, test: TestCase, reason: str) -> None:
        self.note("skipped", test, reason)

    def addError(self, test: TestCase, err: tuple[object, ...]) -> None:
        self.note_exception("error", test, err)

    def addFailure(self, test: TestCase, err: tuple[object, ...]) -> None:
        self.note_exception("failed", test, err)

    def addExpectedFailure(self, test: TestCase, err: tuple[object, ...]) -> None:
        self.note_exception("failed", test, err)

    def addUnexpectedSuccess(self, test: TestCase) -> None:
        self.note("failed", test)

    def addSubTest(self, test: TestCase, subtest: TestCase, err: tuple[object, ...] | None) -> None:
        if err:
            outcome = "failed" if isinstance(err[1], AssertionError) else "error"
            self.note_exception(outcome, subtest, err)


class Suite:
    """Making one runs none of the candidate, so what goes wrong there is never its fault."""

    def __init__(self, path: str, channel: int, orders: dict[str, object], is_isolated: bool):
        RUN.open(channel, {**orders, "test_files": [path]})
        with open(path, "rb") as file:
            self.code = asserts.compile_tests(file.read(), path)
        self.written = list(written_tests(self.code))
        self.reporter = Reporter(path)
        self.decoys = None
        if not is_isolated:
            from .decoys import Decoys

            equality.watch_unittest()
            self.decoys = Decoys(path)
            self.reporter.decoys = [f"{self.decoys.case.__name__}.{at}" for at in self.decoys.names]

    def run(self, hints: list[str]) -> None:
        RUN.send("started")
        for hint in hints:
            RUN.send("hint", text=hint)
        try:
            self.load().run(self.reporter)
            if self.decoys:
                self.decoys.run(self.reporter, SUITE)
        except (Exception, KeyboardInterrupt) as error:
            if type(error) is getattr(sys.modules.get("support"), "CannotJudge", None):
                end("unjudged", str(error))
            if isinstance(error, ModuleNotFoundError) and error.name == "pytest":
                end("unjudged", f"pytest is not installed; {FOR_PYTEST}")
            self.reporter.addError(unittest.FunctionTestCase(self.load), sys.exc_info())
        self.hint_at_order()
        end("finished")

    def load(self) -> TestSuite:
        module = import_suite(self.code)
        adopt_functions(module, self.written)
        suite = unittest.defaultTestLoader.loadTestsFromModule(module)
        tests = list(flatten(suite))
        for test in tests:
            self.reporter.note("missing", test)  # until it reports something better
            insist_on_running(test)
            if name_of(test) in RUN.timed_out and not is_repeated(test):
                sys.modules[f"{__package__}.limits"].fail_at_once(test)
        if any(map(is_repeated, tests)):
            RUN.send("shared")
        unrun = passed_over(self.written, tests)
        if unrun:
            cause = "never run, as it is defined twice or not in a unittest.TestCase"
            end("unjudged", f"{cause}: {', '.join(unrun)}; {FOR_PYTEST}")
        if not tests:
            end("unjudged", "the suite has no test")
        return suite

    def hint_at_order(self) -> None:
        """Where a failed function has changed places with one that passed."""
        passed = {name for outcome, name in self.reporter.said if outcome == "passed"}
        failed = {name for outcome, name in self.reporter.said if outcome in ("failed", "error")}
        functions = [name for name in self.written if "." not in name]
        for position, name in enumerate(functions):
            if name not in failed:
                continue
            swaps = [(name, other) for other in functions[:position] if other > name]
            swaps += [(other, name) for other in functions[position:] if other < name]
            for swap in swaps:
                if passed.intersection(swap):
                    RUN.send("hint", text=NAME_ORDER.format(*swap))
                    return


def end(kind: str, text: str = "") -> None:
    RUN.send(kind, text=text)
    os._exit(0)  # at once: a thread left running must not spoil a finished suite


def name_of(test: TestCase) -> str:
    test = whole_test(test)
    name = test.id()
    module = type(test).__module__ + "."
    if name.startswith(module):
        return name.removeprefix(module).rpartition("<locals>")[2].removeprefix(".")
    return name


def is_repeated(test: TestCase) -> bool:
    """Whether it only repeats what another test runner has reported."""
    return type(test).__module__ == "support.junit"


def is_test(name: str) -> bool:
    return bool(re.match("test(?![a-z])", name))


def written_tests(code: CodeType, prefix: str = "") -> Iterator[str]:
    """Each `def test...` in the source, at top level or in a class, whatever became of it."""
    for inner in filter(inspect.iscode, code.co_consts):
        is_class_body = not inner.co_flags & inspect.CO_OPTIMIZED
        if is_class_body:
            yield from written_tests(inner, f"{prefix}{inner.co_name}.")
        elif is_test(inner.co_name):
            yield prefix + inner.co_name


def import_suite(code: CodeType) -> ModuleType:
    module = ModuleType(SUITE)
    module.__file__ = code.co_filename
    sys.modules[SUITE] = module
    exec(code, vars(module))
    return module


def adopt_functions(module: ModuleType, written: list[str]) -> None:
    """Plain test functions become methods of a nameless class, unless the candidate wrote them."""
    holder = type("", (TestCase,), {"__module__": SUITE})
    for name, function in vars(module).items():
        if not is_test(name):
            continue
        origin = str(getattr(function, "__module__", type(function).__module__))
        if name in written and needs_arguments(function):
            end("unjudged", f"{name} takes arguments, which nothing passes; {FOR_PYTEST}")
        if name in written or origin.startswith((SUITE, "support", "functools")):
            setattr(holder, name, staticmethod(function))
    setattr(module, SUITE, holder)


def needs_arguments(function: object) -> bool:
    if type(function) is not type(needs_arguments) or not inspect.isfunction(function):
        return False
    return function.__code__.co_argcount > len(function.__defaults__ or ())


def insist_on_running(test: TestCase) -> None:
    """Calling a coroutine or generator function runs none of it, and unittest calls that a pass."""
    method: Callable[[], object] = getattr(test, test._testMethodName)
    if hasattr(test, "addAsyncCleanup") and inspect.iscoroutinefunction(method):
        return  # an IsolatedAsyncioTestCase awaits it

    @wraps(method)
    def checked() -> None:
        result = method()
        if isinstance(result, (Coroutine, Generator, AsyncGenerator)):
            end("unjudged", f"a test's body was never run: nothing drives {result}")

    setattr(test, test._testMethodName, checked)


def passed_over(written: list[str], tests: list[TestCase]) -> list[str]:
    collected = set()
    for test in tests:
        for owner in type(test).__mro__:
            collected.add(f"{owner.__qualname__}.{test._testMethodName}".lstrip("."))
    return list(Counter(written) - Counter(collected))  # so a name written twice is left over
