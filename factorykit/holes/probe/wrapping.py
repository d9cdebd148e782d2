"""Standing between the tests and the code, to hear of each call that a test makes."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property, wraps
from importlib.machinery import SourceFileLoader
from types import FrameType, FunctionType, ModuleType
from typing import Any

from factorykit.holes.probe import suites
from factorykit.holes.probe.messages import GENERATED, Job

FIXTURES = ("test", "setUp", "tearDown", "asyncSetUp", "asyncTearDown", "load_tests", "pytest_")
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


@dataclass
class Callee:
    function: Any
    name: str
    is_helper: bool  # it belongs to the tests, not to the workspace
    owner: type | None = None  # of a static method
    bound: bool = False  # its first argument is the receiver
    wrapper: Any = None  # what stands in its place

    @cached_property
    def awaits(self) -> bool:
        return inspect.iscoroutinefunction(self.function)

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())


@dataclass
class Call:
    """A listener may change the arguments before the call, and the result after it."""

    callee: Callee
    args: list[Any]
    keywords: dict[str, Any]
    result: Any = None

    @property
    def label(self) -> str:
        if self.callee.name == "__init__":
            return type(self.args[0]).__name__
        label = str(self.callee.function.__qualname__)
        if self.callee.is_helper and self.args and inspect.isfunction(self.args[0]):
            return f"{label} {self.args[0].__name__}"  # each scenario has arguments of its own
        return label

    def arguments(self) -> list[tuple[int | str, str, Any]]:
        """The position or keyword, slot and value of each. Those that go to *args share a slot."""
        names = [one.name for one in self.callee.parameters if one.kind <= one.VAR_POSITIONAL]
        names += names[-1:] * len(self.args)
        given: list[tuple[int | str, str, Any]] = [
            (index, f"{self.label}.{name}", value)
            for index, (name, value) in enumerate(zip(names, self.args))
        ]
        given += [(key, f"{self.label}.{key}", value) for key, value in self.keywords.items()]
        return given[self.callee.bound :]

    def replace(self, key: int | str, value: Any) -> None:
        if isinstance(key, int):
            self.args[key] = value
        else:
            self.keywords[key] = value


class Listener:
    def calling(self, call: Call) -> AbstractContextManager[None]:
        return nullcontext()

    def reading(self, place: str, value: Any) -> Any:
        """What a test gets when it reads an attribute."""
        return value


class Wrapper:
    """Wraps functions and classes. What the workspace's code does to itself passes unheard."""

    def __init__(self, job: Job, listener: Listener) -> None:
        self.job = job
        self.listener = listener
        self.own_tests = set(job.own_tests)

    def is_product(self, path: str) -> bool:
        name = suites.name_in_workspace(path)
        return bool(name) and name not in self.own_tests

    def is_from_a_test(self, frame: FrameType) -> bool:
        return not self.is_product(frame.f_code.co_filename)

    def wrap_imports(self, also: Callable[[ModuleType], None] = lambda module: None) -> None:
        """Wrap the workspace's modules as they are imported. `also` gets the others."""
        execute = SourceFileLoader.exec_module

        def execute_and_wrap(loader: Any, module: ModuleType) -> None:
            execute(loader, module)
            if self.is_product(loader.path):
                self.wrap_module(module, is_helper=False)
            else:
                also(module)

        SourceFileLoader.exec_module = execute_and_wrap  # type: ignore[method-assign,assignment]

    def wrap_module(self, module: ModuleType, is_helper: bool) -> None:
        for name, item in list(vars(module).items()):
            if isinstance(item, type) and item.__module__ == module.__name__:
                self.wrap_methods(item, is_helper)
                if not hasattr(item, "assertEqual"):
                    self.wrap_attributes(item)
            elif is_function(item) and item.__module__ == module.__name__:
                is_a_tests = name.startswith(FIXTURES) or GENERATED.search(name)
                if not (is_helper and is_a_tests):
                    setattr(module, name, self.wrap(Callee(item, name, is_helper)))

    def wrap_methods(self, kind: type, is_helper: bool) -> None:
        for name, item in list(vars(kind).items()):
            inner = item.__func__ if isinstance(item, (staticmethod, classmethod)) else item
            is_hidden = name.startswith((*FIXTURES, "__") if is_helper else "_")
            is_public = not is_hidden or name in ("__init__", *OPERATORS)
            if isinstance(inner, FunctionType) and is_public:
                owner = kind if isinstance(item, staticmethod) else None
                wrapper = self.wrap(Callee(inner, name, is_helper, owner, bound=not owner))
                with suppress(AttributeError, TypeError):
                    setattr(kind, name, wrapper if inner is item else type(item)(wrapper))

    def wrap_attributes(self, kind: Any) -> None:
        original = getattr(kind.__getattribute__, "original", kind.__getattribute__)

        def read(instance: Any, name: str) -> Any:
            value = original(instance, name)
            if name.startswith("_") or callable(value) or not self.is_from_a_test(sys._getframe(1)):
                return value
            return self.listener.reading(f"{type(instance).__name__}.{name}", value)

        read.original = original  # type: ignore[attr-defined]
        with suppress(AttributeError, TypeError):
            kind.__getattribute__ = read

    def wrap(self, callee: Callee) -> Any:
        function = callee.function

        @wraps(function)
        def plain(*args: Any, **keywords: Any) -> Any:
            if not self.is_from_a_test(sys._getframe(1)):
                return function(*args, **keywords)
            call = Call(callee, list(args), keywords)
            with self.listener.calling(call):
                call.result = function(*call.args, **call.keywords)
            return call.result

        @wraps(function)
        async def awaited(*args: Any, **keywords: Any) -> Any:
            if not self.is_from_a_test(sys._getframe(1)):
                return await function(*args, **keywords)
            call = Call(callee, list(args), keywords)
            with self.listener.calling(call):
                call.result = await function(*call.args, **call.keywords)
            return call.result

        callee.wrapper = awaited if callee.awaits else plain
        return callee.wrapper


def is_function(item: Any) -> bool:
    """One under a decorator such as `cache` too."""
    return isinstance(item, FunctionType) or (callable(item) and hasattr(item, "cache_info"))
