"""The suite's end, which trusts nothing that the second process says or asks."""

from __future__ import annotations

import os
import sys
import unittest
from enum import EnumMeta
from types import GeneratorType
from typing import Any

from ..events import RUN, SUITE
from . import errors, hooks
from .channel import GONE, USE_A_SCENARIO, IsolationError
from .classes import is_suite
from .handles import SPECIALS, dunders
from .peer import Peer

OPEN_MODULES = ("_io", "array", "random", "re", "tempfile")
LABELS = ("__name__", "__qualname__", "__doc__", "__module__")
ALWAYS = dunders("call iter next eq ne hash bool copy deepcopy")
TEXT = dunders("repr str format")  # which for a partial would show its arguments
ATTRIBUTES = ("__getattr__", "__setattr__", "__delattr__")


class SuiteSide(Peer):
    wary = True

    def __init__(self, reading: int, writing: int) -> None:
        super().__init__(reading, writing)
        self.streams = {"stdout": sys.stdout, "stderr": sys.stderr}
        self.shared = self.surroundings()

    def ask(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if (now := self.surroundings()) != self.shared:
            before, self.shared = self.shared, now
            super().ask("arrange", before, now)
            self.shared = self.surroundings()  # not `now`, which the answer may have changed
        return super().ask(name, *args, **kwargs)

    def fault(self, text: str) -> IsolationError:
        if self.channel.broken and RUN.steps:
            RUN.leave(status=1)  # the tests that do not need this step get a new second process
        return super().fault(text)

    def surroundings(self) -> dict[str, Any]:
        """What a suite sets up for the code under test without passing it."""
        now = {name: getattr(sys, name) for name in self.streams}
        moved = {name: now[name] is not self.streams[name] for name in now}
        found = {name: getattr(now[name], "write", len) if moved[name] else None for name in now}
        found.update(
            {"path": [*map(str, sys.path)], "argv": [*sys.argv], "environ": {**os.environ}}
        )
        try:
            return {**found, "cwd": os.getcwd()}
        except OSError:
            return {**found, "cwd": None}

    def perform(self, name: str, args: Any, kwargs: Any) -> Any:
        """Functions can be called and nothing more: their attributes lead to the whole suite."""
        target = args[0]
        if id(target) not in self.lent or type(name) is not str:
            raise self.fault("a bad message (a request about something that was not passed in)")
        if name in ATTRIBUTES:
            self.check_attribute(name, target, args[1])
        elif not permitted(target, name):
            raise self.refusal(target, name)
        return super().perform(name, args, kwargs)

    def check_attribute(self, operation: str, target: Any, name: str) -> None:
        reading = operation == "__getattr__"
        if type(name) is not str:
            raise TypeError("an attribute's name is a str")
        if readable(target, name) if reading else writable(target, name):
            return
        routine = callable(target) and type(target).__module__ in ("builtins", "functools")
        if routine or name.startswith("_") or not hasattr(target, name):
            raise AttributeError(f"{type(target).__name__!r} object has no attribute {name!r}")
        raise self.refusal(target, name)

    def refusal(self, target: Any, name: str) -> Exception:
        kind = type(target).__name__
        return self.fault(f"the suite's {kind} cannot cross, and {name} was used: {USE_A_SCENARIO}")

    def lend(self, value: Any) -> int:
        cls = value if issubclass(type(value), type) else type(value)
        if issubclass(cls, (unittest.TestCase, unittest.TestSuite, unittest.TestResult)):
            raise ValueError("it is the test itself")
        return super().lend(value)

    def describe(self, cls: type) -> list[Any]:
        module, name, members, *bases = super().describe(cls)
        hidden = TEXT if "__call__" in members and not is_open(cls) else ()
        return [module, name, " ".join(at for at in members.split() if at not in hidden), *bases]

    def attribute(self, handle: Any, name: str) -> Any:
        if name == "__all__" and (reader := sys._getframe(2)).f_code.co_name == "<module>":
            return hooks.star_names(self.ask("star", handle), reader.f_globals)  # import *
        found = super().attribute(handle, name)
        return self.module_name(found) if name == "__module__" else found

    def assign(self, handle: Any, name: str, value: Any) -> None:
        # An import binds a submodule on its parent. That was done over there, and maybe undone.
        if not sys._getframe(2).f_code.co_filename.startswith("<frozen importlib"):
            super().assign(handle, name, value)

    def may_raise(self, cls: type) -> bool:
        return not errors.steers(cls)

    def module_name(self, claimed: Any) -> Any:
        """The runner takes a function that claims to be the suite's for one of its tests."""
        taken = (SUITE, "support", "functools")
        return claimed if type(claimed) is str and not claimed.startswith(taken) else "candidate"

    def ended(self, reason: str) -> None:
        if reason != GONE:
            self.fault(reason)


def is_open(cls: type) -> bool:
    """Whether instances offer their public attributes: the suite's own fakes, files and such."""
    modules = [str(base.__module__) for base in cls.__mro__]
    if any(module.startswith("unittest") for module in modules) or issubclass(cls, type):
        return False
    enums = any(module == "enum" for module in modules)
    return is_suite(modules[0]) or modules[0] in OPEN_MODULES or enums or issubclass(cls, tuple)


def readable(target: Any, name: str) -> bool:
    if name in LABELS or issubclass(type(target), EnumMeta) and name in target.__members__:
        return True
    if type(target) is GeneratorType:
        return name in ("send", "throw", "close")
    template = issubclass(type(target), str) and name.startswith("format")  # "{0.__globals__}"
    return is_open(type(target)) and not name.startswith("_") and not template


def writable(target: Any, name: str) -> bool:
    return is_suite(type(target).__module__) and is_open(type(target)) and name[:1] != "_"


def permitted(target: Any, name: str) -> bool:
    if issubclass(type(target), type):  # it may be lent only as the class of something else
        return is_suite(str(target.__module__)) and name in SPECIALS | {"__instancecheck__"}
    if is_open(type(target)):
        return name in SPECIALS | ALWAYS | {"contents"}
    return name in ALWAYS or name in TEXT and not callable(target)


def attach(reading: int, writing: int) -> SuiteSide:
    peer = SuiteSide(reading, writing)
    peer.channel.start(peer.serve, peer.ended)
    hooks.compare_sets_here()
    return peer
