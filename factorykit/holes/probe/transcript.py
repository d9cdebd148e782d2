"""The steps of one test, written down as it runs."""

from __future__ import annotations

import dis
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from itertools import count
from types import FunctionType, MethodType, ModuleType
from typing import Any

from factorykit.holes.probe import suites
from factorykit.holes.probe.scripts import (
    Argument,
    Code,
    NotPlain,
    Script,
    Step,
    is_plain,
    literal,
    rebuilt,
)

MOST_STEPS, LONGEST_SCRIPT = 600, 40
NOT_SIMPLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
MUTABLE = (list, dict, set, bytearray)


class Names:
    """How the suite spells a function, a class or an object; or else how to import it."""

    def __init__(self, suite: ModuleType) -> None:
        self.suite = suite
        self.imports: dict[str, str] = {}

    def find(self, value: Any) -> str:
        known = [(name, item) for name, item in vars(self.suite).items() if name[0] != "@"]
        for name, item in known:
            if item is value:
                return name
        own, home = getattr(value, "__name__", ""), getattr(value, "__module__", "")
        for name, item in known:
            if isinstance(item, ModuleType) and vars(item).get(own, self) is value:
                return f"{name}.{own}"
        module = sys.modules.get(home)
        is_a_tests_own = {"support", "test", "conftest"} & {*re.split("[._]", home)}
        if getattr(module, own, self) is not value or is_a_tests_own:
            raise NotPlain
        if home not in ("builtins", getattr(vars(self.suite).get(own), "__module__", "")):
            in_src = str(getattr(module, "__file__", "")).startswith(f"{suites.workspace()}src")
            path = "import sys\nsys.path.insert(0, 'src')\n" if in_src else ""
            self.imports[own] = f"{path}from {home} import {own}"
        return own


class Transcript:
    def __init__(self, names: Names, job: suites.Job, case: Any = None) -> None:
        self.names, self.case, self.words = names, case, set(job["words"])
        self.texts = set(job["texts"])
        self.steps: list[Step] = []
        self.numbers = count()
        self.objects: dict[int, tuple[str, Any]] = {}  # by id; holding each keeps its id taken
        self.tokens: dict[str, tuple[str, str]] = {}  # text that the code made up, as a cursor
        self.passed_back: set[str] = set()  # the places that such text came from
        self.spelt: set[str] = set()  # places whose text the suite spells out: no tokens, then
        self.gauges: dict[str, tuple[Callable[[], Any], Any]] = {}

    def variable(self) -> str:
        if len(self.steps) > MOST_STEPS:
            raise NotPlain
        return f"_v{next(self.numbers)}_"

    def argument(self, value: Any, slot: str, keyword: str) -> Argument:
        """A list, dict or set gets a variable, so that what becomes of it can be seen."""
        if type(value) in MUTABLE and id(value) not in self.objects:
            copy, name = self.describe(value), self.variable()
            paths = tuple(self.containers(value))
            self.steps.append(Step(name, slot, "", (Argument(copy, slot),), containers=paths))
            return Argument(Code(name), slot, keyword)
        known = self.objects.get(id(value))
        return Argument(Code(known[0]) if known else self.describe(value), slot, keyword)

    def describe(self, value: Any) -> Any:
        try:
            literal(copy := rebuilt(value, self.describe_leaf))
        except (RecursionError, TypeError):
            raise NotPlain from None
        return copy

    def describe_leaf(self, value: Any) -> Any:
        if type(value) is str and value in self.tokens:
            path, place = self.tokens[value]
            self.passed_back.add(place)
            return Code(path)
        if id(value) in self.objects:
            return Code(self.objects[id(value)][0])
        if isinstance(value, Enum):
            kind = self.names.find(type(value))
            return Code(f"{kind}.{value.name}", tuple(f"{kind}.{one.name}" for one in type(value)))
        temporary = type(value) is str and value.startswith(suites.scratch_folders())
        if is_plain(value) and not temporary and not isinstance(value, (list, tuple, dict)):
            return value
        if isinstance(value, MethodType):
            return Code(f"{self.receiver(value.__self__)}.{value.__name__}")
        with suppress(NotPlain):
            return Code(self.names.find(value))
        return Code(self.build(value))

    def receiver(self, value: Any) -> str:
        if id(value) in self.objects:
            return self.objects[id(value)][0]
        return "self" if value is self.case else literal(self.describe_leaf(value))

    def build(self, value: Any) -> str:
        """Source for an object that no recorded call made."""
        if is_dataclass(value) or hasattr(value, "_fields"):
            kind: Any = type(value)
            keys = getattr(kind, "_fields", None) or [one.name for one in fields(kind) if one.init]
            label = self.names.find(kind)
            given = [self.argument(getattr(value, key), f"{label}.{key}", key) for key in keys]
            self.steps.append(Step(name := self.variable(), label, f"{label}(", tuple(given), ")"))
            self.objects[id(value)] = name, value
            return name
        if is_gauge(value):  # a clock such as `lambda: self.now`
            start = Argument(self.describe(value()), "now")
            self.steps.append(Step(name := self.variable(), "now", "[", (start,), "]"))
            self.gauges[f"{name}[0]"] = value, value()
            self.objects[id(value)] = f"(lambda: {name}[0])", value
            return self.objects[id(value)][0]
        for name, item in getattr(self.case, "__dict__", {}).items():
            if item is value and not name.startswith("_"):
                return f"self.{name}"
        raise NotPlain

    def adopt(self, path: str, value: Any, place: str, depth: int = 0) -> None:
        """Remember where a result and its parts can be found, in case they are passed back.

        `place` is the function that returned it, or the field that held it.
        """
        if type(value) is str and value in self.texts:
            self.spelt.add(place)
        elif type(value) is str and re.fullmatch(r"(?=.*\d)(?=.*[a-zA-Z])\S{16,}", value):
            if not any(value in step.source() for step in self.steps):
                self.tokens.setdefault(value, (path, place))
        elif not is_plain(value) and not isinstance(value, (Enum, list, tuple, dict)):
            self.objects.setdefault(id(value), (path, value))
            self.watch(self.objects[id(value)][0], value)
        for suffix, member in suites.members(value, self.words) if depth < 2 else ():
            self.adopt(path + suffix, member, suffix, depth + 1)

    def watch(self, path: str, value: Any) -> None:
        for name, item in getattr(value, "__dict__", {}).items() if suites.is_custom(value) else ():
            if name in self.words and not name.startswith("_") and is_plain(item):
                self.gauges[f"{path}.{name}"] = (lambda key=name: vars(value).get(key)), item  # type: ignore[misc]

    def containers(self, value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
        if isinstance(value, MUTABLE):
            yield path
        if depth < 2 and (depth or not suites.is_custom(value) or is_dataclass(value)):
            for suffix, member in list(suites.members(value, self.words))[:4]:
                yield from self.containers(member, path + suffix, depth + 1)

    def read_gauges(self, by_test: bool) -> None:
        """What changed between two calls was set by the test, as in `clock.now += 5`."""
        for path, (read, old) in self.gauges.items():
            new = read()
            if by_test and new is not old and new != old and is_plain(new):
                label = path.rpartition("_")[2]
                grew = type(new) is type(old) and hasattr(new, "__sub__") and new > old
                sign, value = ("+=", new - old) if grew and new is not True else ("=", new)
                self.steps.append(
                    Step("", label, f"{path} {sign} ", (Argument(value, label + sign),))
                )
            self.gauges[path] = read, new

    def scripts(self) -> Iterator[Script]:
        """Each group of steps that share variables; and a short test whole, for global state."""
        groups: list[tuple[set[str], list[int]]] = []
        for index, step in enumerate(self.steps):
            names = {step.name, *step.uses(), *(["self"] if "self." in step.source() else [])} - {
                ""
            }
            joined = [group for group in groups if group[0] & names]
            groups = [group for group in groups if not group[0] & names]
            indexes = sorted([index, *(other for group in joined for other in group[1])])
            groups.append((names.union(*(group[0] for group in joined)), indexes))
        if len(self.steps) <= 12 and len({self.steps[group[-1]].label for _, group in groups}) > 1:
            groups.append(
                ({name for group in groups for name in group[0]}, [*range(len(self.steps))])
            )
        for names, indexes in groups:
            steps = tuple(self.steps[index] for index in indexes[:LONGEST_SCRIPT])
            order = {step.name: f"_v{index}_" for index, step in enumerate(steps) if step.name}
            owner = type(self.case).__name__ if "self" in names else ""
            yield Script(tuple(step.renamed(order) for step in steps), owner)


def is_gauge(value: Any) -> bool:
    """A function without parameters that only reads something, so calling it does no harm."""
    if not isinstance(value, FunctionType) or inspect.signature(value).parameters:
        return False
    acts = ("CALL", "STORE", "RAISE", "YIELD", "DELETE", "RETURN_GENERATOR", "GEN_START")
    reads = not any(step.opname.startswith(acts) for step in dis.get_instructions(value))
    return reads and not value.__code__.co_flags & NOT_SIMPLE and is_plain(value())
