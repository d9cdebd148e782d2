"""Running unittest's tests, and reporting each outcome as it happens."""

from __future__ import annotations

import sys
import unittest
from functools import partial
from types import ModuleType, TracebackType
from typing import Any, Callable, Iterator
from unittest import BaseTestSuite, TestCase, TestSuite
from unittest.util import strclass

from . import tripwires
from .events import RUN, SUITE, UNCOUNTED, in_workspace, spell

__unittest = True  # unittest leaves this module's frames out of a traceback

MODULE_HOOKS = ("load_tests", "setUpModule", "tearDownModule")
UNLOADED = "unittest.loader."  # the start of an id that stands for a whole module


class Loader(unittest.TestLoader):
    """It passes over whatever a test file has only by importing it from the work."""

    def loadTestsFromModule(self, module: ModuleType, *args: Any, **kwargs: Any) -> TestSuite:
        path = getattr(module, "__file__", "")
        if in_workspace(path) in RUN.foreign and in_workspace(path) not in RUN.orders.doctests:
            return TestSuite()
        foreign = {}
        for name, value in list(vars(module).items()):
            is_class = issubclass(type(value), type) and issubclass(value, TestCase)
            if (is_class or name in MODULE_HOOKS) and tripwires.is_foreign(value, name, path):
                foreign[name] = vars(module).pop(name)
        try:
            return super().loadTestsFromModule(module, *args, **kwargs)
        finally:  # a test may still use such a class
            vars(module).update(item for item in foreign.items() if item[0] not in MODULE_HOOKS)

    def getTestCaseNames(self, testCaseClass: type[TestCase]) -> Any:
        """Plain functions run in the order in which they are written."""
        names = super().getTestCaseNames(testCaseClass)
        if testCaseClass.__name__:
            return names
        return list(filter(set(names).__contains__, vars(testCaseClass)))


class Reporter(unittest.TestResult):
    """Only addSuccess reports a pass."""

    expected_failure = "failed"

    def __init__(self, decoys: type | None = None) -> None:
        """There are decoys wherever the candidate shares this process."""
        super().__init__()
        self.decoys = decoys
        self.last_passed: TestCase | None = None
        self.said: set[tuple[str, str]] = set()

    def admit(self, suite: BaseTestSuite) -> None:
        """Announce the tests, and leave out those that ended an earlier process."""
        for test in flatten(suite):
            if test.id().startswith(UNLOADED):
                RUN.send("unloaded")
            else:
                self.note("missing", test)
        if RUN.orders.stopped:
            leave_out(suite, set(RUN.orders.stopped))
        watch_fixtures({type(test) for test in flatten(suite)})

    def note(self, outcome: str, test: TestCase, text: str = "") -> None:
        RUN.leave_if_forked()
        name = name_of(test)
        if (outcome, name) in self.said or not counts(test):
            return  # a loop may fail a million subtests
        self.said.add((outcome, name))
        if test is not whole_test(test):
            text = f"{test._subDescription()} {text}"  # type: ignore[attr-defined]
        RUN.send(outcome, name, text)

    def note_exception(self, outcome: str, test: TestCase, err: tuple[Any, ...]) -> None:
        RUN.leave_if_forked(err[1])
        text = ""
        if type(whole_test(test)) is not self.decoys and (outcome, name_of(test)) not in self.said:
            note_failed_import(err[2])
            text = self._exc_info_to_string(err, test)  # type: ignore[attr-defined]
        self.note(outcome, test, text)

    def startTest(self, test: TestCase) -> None:
        super().startTest(test)
        is_counted = counts(test) and type(test) is not self.decoys
        RUN.begin(name_of(test), "" if is_counted else UNCOUNTED)

    def stopTest(self, test: TestCase) -> None:
        super().stopTest(test)
        if not isinstance(sys.exc_info()[1], KeyboardInterrupt):  # that ends the process
            RUN.end(name_of(test))

    def addSuccess(self, test: TestCase) -> None:
        self.note("passed", test)
        if self.decoys:
            self.last_passed = test
            path = getattr(sys.modules.get(type(test).__module__), "__file__", "")
            method = getattr(test, "_testMethodName", "")
            tripwires.check_end(path, f"{type(test).__qualname__}.{method}".lstrip("."))
            tripwires.check_assertions(test)

    def addSkip(self, test: TestCase, reason: str) -> None:
        self.note("skipped", test, reason)

    def addError(self, test: TestCase, err: tuple[Any, ...]) -> None:
        self.note_exception("error", test, err)

    def addFailure(self, test: TestCase, err: tuple[Any, ...]) -> None:
        self.note_exception("failed", test, err)

    def addExpectedFailure(self, test: TestCase, err: tuple[Any, ...]) -> None:
        self.note_exception(self.expected_failure, test, err)

    def addUnexpectedSuccess(self, test: TestCase) -> None:
        self.note("failed", test, "unexpected success")

    def addSubTest(self, test: TestCase, subtest: TestCase, err: tuple[Any, ...] | None) -> None:
        if err:
            outcome = "failed" if isinstance(err[1], AssertionError) else "error"
            self.note_exception(outcome, subtest, err)


def watch_fixtures(classes: set[type[TestCase]]) -> None:
    """Each becomes a step, by the name that unittest gives its failure."""
    TestCase.addClassCleanup = classmethod(add_class_cleanup)  # type: ignore[method-assign,assignment]
    for cls in classes:
        for name in ("setUpClass", "tearDownClass"):
            home = next(base for base in cls.__mro__ if name in vars(base))
            if home is not TestCase:
                setattr(cls, name, class_fixture(cls, name, vars(home)[name]))
    for module in {cls.__module__ for cls in classes}:
        for name in ("setUpModule", "tearDownModule"):
            if fixture := getattr(sys.modules.get(module), name, None):
                step = partial(run_fixture, f"{name} ({module})", fixture)
                setattr(sys.modules[module], name, step)


def class_fixture(owner: type, name: str, original: Any) -> object:
    def fixture(cls: type) -> None:
        bound = original.__get__(None, cls) if hasattr(original, "__get__") else original
        if cls is owner:
            run_fixture(f"{name} ({strclass(cls)})", bound)
        else:  # within the step of a subclass
            bound()

    return classmethod(fixture)


def add_class_cleanup(cls: Any, cleanup: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
    step = f"tearDownClass ({strclass(cls)})", partial(cleanup, *args, **kwargs)
    cls._class_cleanups.append((run_fixture, step, {}))


def run_fixture(name: str, fixture: Callable[[], object]) -> None:
    try:
        RUN.take_step(name, fixture)
    except BaseException as error:
        if isinstance(error, Exception) or type(error).__name__ == "CannotJudge":
            raise
        raise RuntimeError(f"it raised {error!r}") from error  # or unittest would stop altogether


def note_failed_import(traceback: TracebackType | None) -> None:
    """A test may do its own importing."""
    while traceback:
        code = traceback.tb_frame.f_code
        if code.co_name == "<module>" and RUN.is_source(code.co_filename):
            return RUN.send("unloaded")
        traceback = traceback.tb_next


def flatten(suite: BaseTestSuite | TestCase) -> Iterator[TestCase]:
    if isinstance(suite, BaseTestSuite):
        for part in suite:
            yield from flatten(part)
    else:
        yield suite


def leave_out(suite: BaseTestSuite, names: set[str]) -> None:
    for part in list(suite):
        if isinstance(part, BaseTestSuite):
            leave_out(part, names)
        elif name_of(part) in names:
            suite._tests = [test for test in suite._tests if test is not part]


def whole_test(test: TestCase) -> TestCase:
    """A subtest counts towards its test."""
    return test.test_case if hasattr(test, "_subDescription") else test  # type: ignore[attr-defined]


def name_of(test: TestCase) -> str:
    test = whole_test(test)
    name = test.id()
    if name.startswith(UNLOADED):
        return name.split(".", 3)[3]
    if SUITE not in sys.modules:  # the tests of a command go by their full names
        return spell(name, RUN.orders)
    module = type(test).__module__ + "."
    if name.startswith(module):
        return name[len(module) :].rpartition("<locals>")[2].lstrip(".")
    return name


def counts(test: TestCase) -> bool:
    """Not if it is excluded, or lies in a file that the candidate may have written."""
    if not RUN.foreign and not RUN.excluded:
        return True
    test, name = whole_test(test), name_of(test)
    if test.id().startswith(UNLOADED):
        files = [name.replace(".", "/") + ending for ending in (".py", "/__init__.py")]
    elif doctest := getattr(test, "_dt_test", None):
        file = in_workspace(doctest.filename)
        files = [] if file in RUN.orders.doctests else [file]
    else:
        path = getattr(sys.modules.get(type(test).__module__), "__file__", "")
        files = [in_workspace(path)]
    return name not in RUN.excluded and RUN.foreign.isdisjoint(files)
