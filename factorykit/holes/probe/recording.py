"""Run the suite on the reference, and write down the calls that its tests make.

It runs twice. First a helper of the suite, such as a scenario, counts as one call, since it may
set up what no script could. Then the helpers that call the workspace's code are looked through.
"""

from __future__ import annotations

import inspect
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial, wraps
from importlib.machinery import SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from factorykit.holes.probe import suites, testfiles
from factorykit.holes.probe.scripts import VARIABLE, Argument, Code, NotPlain, Script, Step
from factorykit.holes.probe.transcript import Names, Transcript

MOST_SCRIPTS = 600
# How a special method is spelt: before, between and after its arguments.
OPERATORS = {
    "__call__": ("{}(", ", ", ")"),
    "__len__": ("len({}", "", ")"),
    "__iter__": ("list({}", "", ")"),
    "__contains__": ("", "", " in {}"),
    "__getitem__": ("{}[", "", "]"),
    "__setitem__": ("{}[", "] = ", ""),
    "__delitem__": ("del {}[", "", "]"),
}
FIXTURES = ("test", "setUp", "tearDown", "asyncSetUp", "asyncTearDown", "load_tests")


class Recorder:
    def __init__(self, job: suites.Job) -> None:
        self.job = job
        self.transcript: Transcript | None = None
        self.inside: ContextVar[Any] = ContextVar("inside", default=None)  # the call under way
        self.callers: set[Any] = set()  # the suite's helpers that call the workspace's code
        self.look_through = False
        self.scripts: dict[str, Script] = {}
        self.found: dict[str, set[str]] = {"raised": set(), "phrases": set(), "opaque": set()}

    def instrument(self, holder: Any, is_helper: bool) -> None:
        """Wrap the functions and methods that a module or a class defines."""
        home = holder.__module__ if isinstance(holder, type) else holder.__name__
        for name, item in list(vars(holder).items()):
            inner = item.__func__ if isinstance(item, (staticmethod, classmethod)) else item
            private = name.startswith("__" if is_helper else "_")
            if (
                isinstance(item, type)
                and item.__module__ == home
                and isinstance(holder, ModuleType)
            ):
                self.instrument(item, is_helper)
            elif not isinstance(inner, FunctionType) or (is_helper and name.startswith(FIXTURES)):
                continue
            elif isinstance(holder, type) and (name in ("__init__", *OPERATORS) or not private):
                owner = holder if isinstance(item, staticmethod) else None
                wrapper = self.wrap(inner, name, is_helper, owner, bound=not owner)
                with suppress(AttributeError, TypeError):
                    setattr(holder, name, wrapper if inner is item else type(item)(wrapper))
            elif isinstance(holder, ModuleType) and inner.__module__ == home:
                setattr(holder, name, self.wrap(inner, name, is_helper))

    def wrap(
        self, function: Any, name: str, is_helper: bool, owner: Any = None, bound: bool = False
    ) -> Any:
        def begin(args: Any, keywords: Any) -> Call | None:
            outer = self.inside.get()
            if outer and not is_helper:
                self.callers.add(outer)
            if (
                outer
                or not self.transcript
                or (self.look_through and is_helper and wrapper in self.callers)
            ):
                return None
            call = Call(self, self.transcript, wrapper, name)
            call.begin(args[0] if bound and args else owner, args, keywords, bound)
            return call

        @wraps(function)
        def plain(*args: Any, **keywords: Any) -> Any:
            with begin(args, keywords) or Unrecorded() as call:
                return call.returned(function(*args, **keywords))

        @wraps(function)
        async def awaited(*args: Any, **keywords: Any) -> Any:
            with begin(args, keywords) or Unrecorded() as call:
                return call.returned(await function(*args, **keywords))

        wrapper = awaited if inspect.iscoroutinefunction(function) else plain
        return wrapper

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
                    transcript.adopt(f"self.{name}", item, depth=2)

        if not self.look_through:
            case.setUp = partial(set_up_first, case.setUp)
        self.transcript = transcript
        yield
        self.transcript = None
        self.found["opaque"] |= transcript.passed_back
        for script in filter(self.is_worth_keeping, transcript.scripts()):
            self.scripts.setdefault(repr((script.lines(), script.owner)), script)

    def is_worth_keeping(self, script: Script) -> bool:
        if self.look_through:
            return not script.steps[-1].is_value
        helpers = {helper.__qualname__ for helper in self.callers}
        return any(
            step.label.partition(" ")[0] in helpers
            and (" " in step.label or not all(map(is_a_name, step.arguments)))
            for step in script.steps
        )


def is_a_name(argument: Argument) -> bool:
    """As in `check(function)`, which holds the suite's assertions and nothing to vary."""
    return (
        isinstance(argument.value, Code)
        and argument.value.text.isidentifier()
        and not VARIABLE.match(argument.value.text)
    )


class Unrecorded:
    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: Any) -> None:
        pass

    def returned(self, result: Any) -> Any:
        return result


class Call(Unrecorded):
    """One call from a test. What it calls in turn is not recorded."""

    def __init__(
        self, recorder: Recorder, transcript: Transcript, function: Any, name: str
    ) -> None:
        self.recorder, self.transcript, self.function, self.name = (
            recorder,
            transcript,
            function,
            name,
        )
        self.index: int | None = None
        self.made: Any = None
        self.token = recorder.inside.set(recorder)  # reading an argument is no call of the test's

    def begin(self, receiver: Any, args: Any, keywords: Any, bound: bool) -> None:
        with suppress(NotPlain, TypeError, ValueError):  # the test goes on, without this step
            self.transcript.read_gauges(by_test=True)
            self.transcript.steps.append(self.step(receiver, args, keywords, bound))
            self.index = len(self.transcript.steps) - 1
        self.recorder.inside.set(self.function)

    def step(self, receiver: Any, args: Any, keywords: Any, bound: bool) -> Step:
        transcript, label = self.transcript, self.function.__qualname__
        if self.name == "__init__":
            self.made, label = receiver, type(receiver).__name__
            shape = f"{transcript.names.find(type(receiver))}(", ", ", ")"
        elif receiver is None:
            shape = f"{transcript.names.find(self.function)}(", ", ", ")"
        else:
            spelling = OPERATORS.get(self.name, (f"{{}}.{self.name}(", ", ", ")"))
            before, between, after = (
                part.format(transcript.receiver(receiver)) for part in spelling
            )
            shape = before, between, after
        if label == "run" and args:  # isolate.run: each scenario takes arguments of its own
            label += f" {getattr(args[0], '__name__', '')}"
        names = [*inspect.signature(self.function).parameters, *map(str, range(len(args)))]
        given = [(name, "", value) for name, value in zip(names, args)][bound:]
        given += [(key, key, value) for key, value in keywords.items()]
        arguments = [
            transcript.argument(value, f"{label}.{name}", key) for name, key, value in given
        ]
        wait = "await " * inspect.iscoroutinefunction(self.function)
        name = "" if self.name in ("__setitem__", "__delitem__") else transcript.variable()
        return Step(name, label, wait + shape[0], tuple(arguments), shape[2], shape[1])

    def returned(self, result: Any) -> Any:
        if self.index is not None:
            self.recorder.inside.set(self.recorder)
            step = self.transcript.steps[self.index]
            value = result if self.made is None else self.made
            if inspect.isgenerator(value) and self.name != "__iter__":
                step = step._replace(before=f"list({step.before}", after=f"{step.after})")
            elif step.name:
                self.transcript.adopt(step.name, value)
                step = step._replace(containers=tuple(self.transcript.containers(value)))
            self.transcript.steps[self.index] = step
        return result

    def __exit__(self, *raised: Any) -> None:
        if isinstance(error := raised[1], Exception) and self.index is not None:
            source, found = self.transcript.steps[self.index].source(), self.recorder.found
            found["raised"].add(type(error).__name__)
            quoted = {
                text for text in self.transcript.texts if len(text) > 5 and text in str(error)
            }
            found["phrases"] |= {
                text for text in quoted if text not in source and " " in text.strip()
            }
        self.transcript.read_gauges(by_test=False)
        with suppress(ValueError):  # an abandoned coroutine is closed from another context
            self.recorder.inside.reset(self.token)


def instrument_imports(recorder: Recorder) -> None:
    execute = SourceFileLoader.exec_module

    def execute_and_wrap(loader: Any, module: ModuleType) -> None:
        token = recorder.inside.set(recorder)
        try:
            execute(loader, module)
        finally:
            recorder.inside.reset(token)
        if module.__name__ == "support.isolate":
            vars(module)["run"] = recorder.wrap(module.run, "run", is_helper=True)
        elif suites.is_in_workspace(loader.path):
            name = os.path.relpath(loader.path, suites.workspace()).replace(os.sep, "/")
            if name not in recorder.job["tests"]:
                recorder.instrument(module, is_helper=False)

    SourceFileLoader.exec_module = execute_and_wrap  # type: ignore[method-assign,assignment]


def main(job: suites.Job, _: Any, answer: Callable[[object], None]) -> None:
    recorder = Recorder(job)
    instrument_imports(recorder)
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
    found = {key: sorted(value) for key, value in recorder.found.items()}
    facts = found | {"imports": names.imports, "scripts": pickle.dumps(scripts).hex()}
    answer(
        {"calls": sum(not step.is_value for one in scripts for step in one.steps), "facts": facts}
    )
