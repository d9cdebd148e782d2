"""Loading a task's suite and running it."""

from __future__ import annotations

import inspect
import os
import re
import sys
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator
from functools import wraps
from importlib import import_module
from types import CodeType, ModuleType
from typing import NoReturn
from unittest import TestCase, TestSuite

from . import imports, rewriting, tripwires
from .decoys import Decoys
from .events import LOAD, RUN, SUITE, exit_status
from .reporting import Loader, Reporter, flatten

__unittest = True  # unittest leaves this module's frames out of a traceback

FOR_PYTEST = "if this is a pytest file, make the task with `factorykit new --runner pytest`"


def run(path: str) -> NoReturn:
    """Until "started" is sent, none of the candidate has run, so nothing is its fault."""
    code = compile_suite(path)
    decoys = None
    if RUN.orders.isolate:
        from .isolation.hooks import IsolatedReporter

        reporter: Reporter = IsolatedReporter()
    else:
        tripwires.install()
        imports.install(RUN.orders)
        decoys = Decoys(path)
        reporter = Reporter(decoys.case)
    if RUN.orders.helpers != "none":
        imports.offer_helpers(os.path.dirname(path))
    if RUN.orders.helpers == "structure":
        import_module("support.reach").remember()
    RUN.send("started")

    try:
        suite = load(path, code)
        check_tests(suite, code)
        reporter.admit(suite)
        suite.run(reporter)
        if decoys:
            decoys.run(reporter, SUITE)
    except BaseException as error:
        give_up(error, reporter, code)
    reporter.stopTestRun()
    RUN.leave("finished")


def give_up(error: BaseException, reporter: Reporter, code: CodeType) -> None:
    RUN.leave_if_forked(error)
    if type(error) is getattr(sys.modules.get("support"), "CannotJudge", None):
        blame_task(str(error))
    lacks_pytest = isinstance(error, ModuleNotFoundError) and error.name == "pytest"
    if lacks_pytest and "pytest" in code.co_names:
        blame_task(f"pytest is not installed; {FOR_PYTEST}")
    message = reporter._exc_info_to_string(sys.exc_info(), TestCase())  # type: ignore[attr-defined]
    if RUN.test:
        RUN.leave("error", RUN.test, message, status=1)
    RUN.send("unloaded")
    RUN.send("error", LOAD, message)
    if isinstance(error, SystemExit):
        RUN.leave(status=exit_status(error))


def blame_task(cause: str) -> NoReturn:
    RUN.leave("unjudged", text=cause)


def compile_suite(path: str) -> CodeType:
    with open(path, "rb") as file:
        return rewriting.compile_tests(file.read(), path)


def load(path: str, code: CodeType | None = None) -> TestSuite:
    code = code or compile_suite(path)
    module = sys.modules[SUITE] = ModuleType(SUITE)
    module.__file__ = path
    exec(code, vars(module))
    adopt_functions(module, list(written_tests(code)))
    return Loader().loadTestsFromModule(module)


def check_tests(suite: TestSuite, code: CodeType) -> None:
    """A test that would never run is the task's fault."""
    tests = list(flatten(suite))
    for test in tests:
        insist_on_running(test)
    if RUN.orders.forgive:
        for name in passed_over(list(written_tests(code)), tests):
            RUN.send("missing", name)  # its class or its decorator could not be made
        return
    if unrun := passed_over(list(written_tests(code)), tests):
        cause = "never run, as it is defined twice or not in a unittest.TestCase"
        blame_task(f"{cause}: {', '.join(unrun)}; {FOR_PYTEST}")
    if not tests and not RUN.has_command:
        blame_task("the suite has no test")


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


def adopt_functions(module: ModuleType, written: list[str]) -> None:
    """Plain test functions become methods of a nameless class, unless the candidate wrote them."""
    holder = type("", (TestCase,), {"__module__": SUITE})
    for name, function in vars(module).items():
        if not is_test(name):
            continue
        origin = str(getattr(function, "__module__", type(function).__module__))
        if name in written and needs_arguments(function):
            blame_task(f"{name} takes arguments, which nothing passes; {FOR_PYTEST}")
        is_bound_here = name in tripwires.written.get(str(module.__file__), ())
        is_ours = origin.startswith((SUITE, "support")) or (origin == "functools" and is_bound_here)
        if name in written or is_ours:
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
            blame_task(f"a test's body was never run: nothing drives {result}")

    setattr(test, test._testMethodName, checked)


def passed_over(written: list[str], tests: list[TestCase]) -> list[str]:
    collected = set()
    for test in tests:
        for owner in type(test).__mro__:
            collected.add(f"{owner.__qualname__}.{test._testMethodName}".lstrip("."))
    return list(Counter(written) - Counter(collected))  # so a name written twice is left over
