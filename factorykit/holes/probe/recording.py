"""Run the suite on the reference, and write down the calls that its tests make.

It runs twice. First a helper of the suite, such as a scenario, counts as one call, since it may
set up what no script could. Then the helpers that call the workspace's code are looked through.
"""

from __future__ import annotations

import inspect
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial, wraps
from importlib.machinery import SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from factorykit.holes.probe import suites, testfiles
from factorykit.holes.probe.calls import OPERATORS, Call, Callee
from factorykit.holes.probe.scripts import VARIABLE, Argument, Code, Script
from factorykit.holes.probe.transcript import Names, Transcript

MOST_SCRIPTS = 600
FACTS = ("raised", "phrases", "opaque", "returning")  # of the suite, for the search
ASSERTING = ("support.gates", "support.speed", "support.structure")  # slow, and nothing to record
FIXTURES = ("test", "setUp", "tearDown", "asyncSetUp", "asyncTearDown", "load_tests")


class Recorder:
    def __init__(self, job: suites.Job) -> None:
        self.job = job
        self.transcript: Transcript | None = None
        self.inside: ContextVar[Any] = ContextVar("inside", default=None)  # the call under way
        self.callers: set[Any] = set()  # the suite's helpers that call the workspace's code
        self.blocking: Any = None  # the same, for the threads and event loops that it starts
        self.active: set[Any] = set()  # the workspace's functions, and helpers that start programs
        self.helpers: dict[Any, Any] = {}  # by their code
        self.functions: dict[str, Any] = {}  # by the label of their steps
        self.look_through = False
        self.spelt: set[str] = set()
        self.scripts: dict[str, Script] = {}
        self.found: dict[str, set[str]] = {key: set() for key in FACTS}

    def instrument(self, module: ModuleType, is_helper: bool) -> None:
        """Wrap the functions and classes that a module defines."""
        for name, item in list(vars(module).items()):
            if isinstance(item, type) and item.__module__ == module.__name__:
                self.instrument_class(item, is_helper)
            elif (
                is_function(item)
                and item.__module__ == module.__name__
                and not (is_helper and name.startswith(FIXTURES))
            ):
                setattr(module, name, self.wrap(Callee(item, name, is_helper)))

    def instrument_class(self, kind: type, is_helper: bool) -> None:
        for name, item in list(vars(kind).items()):
            inner = item.__func__ if isinstance(item, (staticmethod, classmethod)) else item
            hidden = name.startswith((*FIXTURES, "__") if is_helper else "_")
            if isinstance(inner, FunctionType) and (not hidden or name in ("__init__", *OPERATORS)):
                owner = kind if isinstance(item, staticmethod) else None
                wrapper = self.wrap(Callee(inner, name, is_helper, owner, bound=not owner))
                with suppress(AttributeError, TypeError):
                    setattr(kind, name, wrapper if inner is item else type(item)(wrapper))

    def wrap(self, callee: Callee) -> Any:
        function = callee.function
        if not callee.is_helper:
            self.active.add(function)
        elif hasattr(function, "__code__"):
            self.helpers[function.__code__] = function

        @wraps(function)
        def plain(*args: Any, **keywords: Any) -> Any:
            with self.calling(callee, args, keywords) as returned:
                return returned(function(*args, **keywords))

        @wraps(function)
        async def awaited(*args: Any, **keywords: Any) -> Any:
            with self.calling(callee, args, keywords) as returned:
                return returned(await function(*args, **keywords))

        callee.wrapper = awaited if callee.awaits else plain
        return callee.wrapper

    def calling(self, callee: Callee, args: Any, keywords: Any) -> AbstractContextManager[Any]:
        """Only the outermost call is recorded: the rest are not the test's."""
        outer = self.inside.get() or self.blocking
        if outer and not callee.is_helper:
            self.note_callers(outer)
        is_transparent = self.look_through and callee.is_helper and callee.function in self.callers
        if outer or is_transparent or not self.transcript:
            return nullcontext(lambda result: result)
        return self.record(Call(self.transcript, callee), args, keywords)

    def note_callers(self, outer: Any) -> None:
        """The outermost call, and every helper between it and the workspace's code."""
        self.callers.add(outer)
        frame: Any = sys._getframe(3)
        while frame and not suites.is_in_workspace(frame.f_code.co_filename):
            if frame.f_code in self.helpers:
                self.callers.add(self.helpers[frame.f_code])
            frame = frame.f_back

    @contextmanager
    def record(self, call: Call, args: Any, keywords: Any) -> Iterator[Any]:
        with self.within(self, blocks=False):  # reading a value is no call of the test's
            call.begin(args, keywords)
            self.functions[call.label] = call.callee.function
            results: list[Any] = []

            def returned(result: Any) -> Any:
                results.append(result)
                self.found["returning"].update([] if result is None else [call.label])
                return result

            try:
                with self.within(call.callee.function, blocks=not call.callee.awaits):
                    yield returned
            except Exception as error:
                self.found["raised"].add(type(error).__name__)
                self.found["phrases"].update(call.phrases(error))
                raise
            finally:
                call.end(results)

    @contextmanager
    def within(self, function: Any, blocks: bool) -> Iterator[None]:
        token, before = self.inside.set(function), self.blocking
        if blocks:
            self.blocking = function
        try:
            yield
        finally:
            if blocks:
                self.blocking = before
            with suppress(ValueError):  # an abandoned coroutine is closed from another context
                self.inside.reset(token)

    def notice(self, event: str, _: Any) -> None:
        """A helper that starts a program may be running the workspace's code."""
        if event == "subprocess.Popen":
            self.active.add(self.inside.get() or self.blocking)

    @contextmanager
    def recording(self, names: Names, case: Any = None) -> Iterator[None]:
        """Around one test."""
        transcript = Transcript(names, self.job, case)

        def set_up_first(set_up: Any) -> None:
            """A helper may use what setUp made, so there the script starts after setUp."""
            self.transcript = None
            set_up()
            self.transcript = transcript
            for name, item in vars(case).items():
                if not name.startswith("_") and not isinstance(item, partial):
                    transcript.adopt(f"self.{name}", item, name, depth=2)

        if not self.look_through:
            case.setUp = partial(set_up_first, case.setUp)
        self.transcript = transcript
        yield
        self.transcript = None
        self.found["opaque"] |= transcript.passed_back
        self.spelt |= transcript.spelt
        for script in filter(self.is_worth_keeping, transcript.scripts()):
            self.scripts.setdefault(repr((script.lines(), script.owner)), script)

    def is_worth_keeping(self, script: Script) -> bool:
        functions = [self.functions.get(step.label) for step in script.steps]
        if self.look_through:
            return any(one and (one in self.active or one in self.callers) for one in functions)
        return any(
            function in self.callers
            and (" " in step.label or not all(map(is_a_name, step.arguments)))
            for step, function in zip(script.steps, functions)
        )


def is_function(item: Any) -> bool:
    """One under a decorator such as `cache` too."""
    return isinstance(item, FunctionType) or (callable(item) and hasattr(item, "cache_info"))


def is_a_name(argument: Argument) -> bool:
    """As in `check(function)`, which holds the suite's assertions and nothing to vary."""
    return (
        isinstance(argument.value, Code)
        and argument.value.text.isidentifier()
        and not VARIABLE.match(argument.value.text)
    )


def instrument_imports(recorder: Recorder) -> None:
    execute = SourceFileLoader.exec_module

    def execute_and_wrap(loader: Any, module: ModuleType) -> None:
        with recorder.within(recorder, blocks=False):
            execute(loader, module)
        if module.__name__ == "support.isolate":
            vars(module)["run"] = recorder.wrap(Callee(module.run, "run", is_helper=True))
        elif module.__name__ in ASSERTING:
            for name, _ in inspect.getmembers(module, inspect.isfunction):
                setattr(module, name, lambda *_, **__: None)
        elif suites.is_in_workspace(loader.path):
            name = os.path.relpath(loader.path, suites.workspace()).replace(os.sep, "/")
            if name not in recorder.job["tests"]:
                recorder.instrument(module, is_helper=False)

    SourceFileLoader.exec_module = execute_and_wrap  # type: ignore[method-assign,assignment]


def main(job: suites.Job, _: Any, answer: Callable[[object], None]) -> None:
    recorder = Recorder(job)
    instrument_imports(recorder)
    sys.addaudithook(recorder.notice)
    suite = suites.load(job)
    recorder.instrument(suite, is_helper=True)
    names = Names(suite)
    for recorder.look_through in (False, True):
        for test in testfiles.tests_of(suite):
            with recorder.recording(names, test):
                testfiles.run_one(test)
    testfiles.run(job, partial(recorder.recording, names))
    scripts = list(recorder.scripts.values())
    scripts = scripts[:: len(scripts) // MOST_SCRIPTS + 1]
    recorder.found["opaque"] -= recorder.spelt
    found = {key: sorted(value) for key, value in recorder.found.items()}
    facts = found | {"imports": names.imports, "scripts": pickle.dumps(scripts).hex()}
    answer(
        {"calls": sum(not step.is_value for one in scripts for step in one.steps), "facts": facts}
    )
