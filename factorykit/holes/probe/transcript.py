"""The steps of one test, written down as it runs."""

from __future__ import annotations

import dataclasses
import dis
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, is_dataclass
from enum import Enum
from functools import partial
from itertools import count
from types import FunctionType, MethodType, ModuleType
from typing import Any

from factorykit.holes.probe import suites
from factorykit.holes.probe.messages import Job
from factorykit.holes.probe.scripts import (
    Argument,
    Code,
    NotPlain,
    Script,
    Step,
    construction,
    is_plain,
    leaves,
    literal,
    rebuilt,
)
from factorykit.holes.probe.wrapping import OPERATORS, Call

MOST_STEPS, LONGEST_SCRIPT, SHORT_TEST = 600, 40, 12
NOT_SIMPLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
MUTABLE = (list, dict, set, bytearray)


class Names:
    """How a test file spells a function, a class or an object; or else how to import it."""

    def __init__(self, module: ModuleType, imports: dict[str, str]) -> None:
        self.known = vars(module)
        self.imports = imports

    def find(self, value: Any) -> str:
        own = getattr(value, "__name__", "")
        for name, item in self.known.items():
            if item is value and name.isidentifier():
                return self.borrowed(name, item)
        for name, item in self.known.items():
            if isinstance(item, ModuleType) and vars(item).get(own, self) is value:
                return f"{self.borrowed(name, item)}.{own}"
        self.note_import(own, value)
        return own

    def borrowed(self, name: str, item: Any) -> str:
        """A hidden test file may not load without its runner, so its imports are noted too."""
        if self.known["__name__"] != suites.SUITE:
            with suppress(NotPlain):
                self.note_import(name, item)
        return name

    def note_import(self, name: str, value: Any) -> None:
        own = getattr(value, "__name__", "")
        alias = "" if name == own else f" as {name}"
        home = getattr(value, "__module__", "")
        is_a_tests_own = {"support", "test", "conftest"} & {*re.split("[._]", home)}
        if isinstance(value, ModuleType):
            self.imports[name] = f"import {own}{alias}"
        elif getattr(sys.modules.get(home), own, self) is not value or is_a_tests_own:
            raise NotPlain
        elif home != "builtins":
            self.imports[name] = f"from {home} import {own}{alias}"


@dataclass
class Gauge:
    """Something that a test may set between two calls, as in `clock.now += 5`."""

    slot: str
    read: Callable[[], Any]
    last: Any = None

    def has_changed(self) -> bool:
        old = self.last
        with suppress(RecursionError, TypeError):
            self.last = rebuilt(self.read(), lambda leaf: leaf if is_plain(leaf) else id(leaf))
        return bool(self.last is not old and self.last != old)


class Transcript:
    def __init__(self, names: Names, job: Job) -> None:
        self.names = names
        self.job = job
        self.case: Any = None
        self.steps: list[Step] = []
        self.numbers = count()
        self.objects: dict[int, tuple[str, Any]] = {}  # by id; holding each keeps its id taken
        self.tokens: dict[str, tuple[str, str]] = {}  # text that the code made up, as a cursor
        self.passed_back: set[str] = set()  # the places that such text came from
        self.spelt: set[str] = set()  # places whose text the suite spells out: no tokens, then
        self.gauges: dict[str, Gauge] = {}
        self.unbuilt: dict[int, list[tuple[Any, str]]] = {}  # by id, with the links that wait

    def begin(self, call: Call) -> int:
        """Write a call down, and return the index of its step."""
        self.read_gauges(by_test=True)
        if call.callee.function.__module__ == "subprocess":
            self.steps.append(self.program_step(call))
        else:
            self.steps.append(self.call_step(call))
        return len(self.steps) - 1

    def call_step(self, call: Call) -> Step:
        before, between, after = self.spelling(call)
        arguments = tuple(
            self.argument(value, slot, key if isinstance(key, str) else "")
            for key, slot, value in call.arguments()
        )
        has_result = call.callee.name not in ("__setitem__", "__delitem__")
        name = self.variable() if has_result else ""
        before = "await " * call.callee.awaits + before
        step = Step(name, call.label, before, arguments, after, between)
        return step._replace(makes_an_object=call.callee.name == "__init__")

    def spelling(self, call: Call) -> list[str]:
        callee = call.callee
        receiver = call.args[0] if callee.bound and call.args else callee.owner
        if callee.name == "__init__":
            return [f"{self.names.find(type(receiver))}(", ", ", ")"]
        if receiver is None:
            return [f"{self.names.find(callee.wrapper)}(", ", ", ")"]
        parts = OPERATORS.get(callee.name, (f"{{}}.{callee.name}(", ", ", ")"))
        return [part.format(self.receiver(receiver)) for part in parts]

    def program_step(self, call: Call) -> Step:
        """Only a Python script's own arguments and its input are varied."""
        [command] = call.args
        python, *rest = map(os.fspath, command)
        if python not in (sys.executable, "python", "python3"):
            raise NotPlain
        fixed = 2 if rest[:1] == ["-m"] else 1
        script = [suites.name_in_workspace(word) or word for word in rest[:fixed]]
        self.names.imports.update(sys="import sys", subprocess="import subprocess")
        before = f"subprocess.{call.callee.name}([sys.executable, {literal(script)[1:]} + "
        arguments = [Argument(self.describe(rest[fixed:]), f"{call.label}.args")]
        after = ""
        for key, value in call.keywords.items():
            if key == "input":
                arguments.append(Argument(self.describe(value), f"{call.label}.input", key))
            else:
                after += f", {key}={literal(self.describe(value))}"
        return Step(self.variable(), call.label, before, tuple(arguments), f"{after})")

    def end(self, index: int, call: Call) -> None:
        """After a call that returned."""
        step = self.steps[index]
        name = call.callee.name
        value = call.args[0] if name == "__init__" else call.result
        if isinstance(value, Iterator) and name not in ("__iter__", "__init__"):
            step = self.listed(step)
        elif step.name:
            self.adopt(step.name, value, call.label)
            step = step._replace(containers=tuple(self.containers(value)))
        self.steps[index] = step

    def listed(self, step: Step) -> Step:
        """A generator's items. A suite that takes only some may know that there is no end."""
        if self.job.words.isdisjoint(["islice", "next", "takewhile"]):
            return step._replace(before=f"list({step.before}", after=f"{step.after})")
        self.names.imports["itertools"] = "import itertools"
        before = f"list(itertools.islice({step.before}"
        return step._replace(before=before, after=f"{step.after}, 12))")

    def variable(self) -> str:
        if len(self.steps) > MOST_STEPS:
            raise NotPlain
        return f"_v{next(self.numbers)}_"

    def argument(self, value: Any, slot: str, keyword: str) -> Argument:
        """A list, dict or set gets a variable, so that what becomes of it can be seen."""
        if type(value) in MUTABLE and id(value) not in self.objects:
            copy = Argument(self.describe(value), slot)
            name = self.variable()
            paths = tuple(self.containers(value))
            self.steps.append(Step(name, slot, "", (copy,), containers=paths))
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
        if is_record(value):
            return Code(self.build_record(value))
        with suppress(NotPlain):
            return Code(self.names.find(value))
        return Code(self.build(value))

    def receiver(self, value: Any) -> str:
        if id(value) in self.objects:
            return self.objects[id(value)][0]
        return "self" if value is self.case else literal(self.describe_leaf(value))

    def build(self, value: Any) -> str:
        """Source for a clock, or for what setUp made."""
        if is_gauge(value):  # a clock such as `lambda: self.now`
            start = Argument(self.describe(value()), "now")
            name = self.variable()
            self.steps.append(Step(name, "now", "[", (start,), "]"))
            self.gauges[f"{name}[0]"] = Gauge("now", value, value())
            self.objects[id(value)] = f"(lambda: {name}[0])", value
            return self.objects[id(value)][0]
        for name, item in getattr(self.case, "__dict__", {}).items():
            if item is value and not name.startswith("_"):
                return f"self.{name}"
        raise NotPlain

    def build_record(self, value: Any) -> str:
        """A call of its class. A link back to an object that is still being built is set later."""
        kind = type(value)
        spelling = self.names.find(kind)
        self.unbuilt[id(value)] = []
        arguments: list[Argument] = []
        try:
            for index, (key, parameter) in enumerate(inspect.signature(kind).parameters.items()):
                member = getattr(value, key)
                slot = f"{kind.__name__}.{key}"
                if waiting := [one for one in leaves(member) if id(one) in self.unbuilt]:
                    first = min(waiting, key=lambda one: list(self.unbuilt).index(id(one)))
                    self.unbuilt[id(first)].append((value, key))
                elif not is_plain(member) or member != parameter.default:
                    is_in_place = (
                        len(arguments) == index and parameter.kind < parameter.KEYWORD_ONLY
                    )
                    arguments.append(self.argument(member, slot, "" if is_in_place else key))
        finally:
            links = self.unbuilt.pop(id(value))
        name = self.variable()
        self.steps.append(construction(name, kind, spelling, tuple(arguments)))
        self.objects[id(value)] = name, value
        for owner, key in links:
            slot = f"{type(owner).__name__}.{key}"
            argument = Argument(self.describe(getattr(owner, key)), slot)
            self.steps.append(Step("", slot, f"{self.receiver(owner)}.{key} = ", (argument,)))
        return name

    def adopt_case(self, case: Any) -> None:
        for name, item in vars(case).items():
            if not name.startswith("_") and not isinstance(item, partial):
                self.adopt(f"self.{name}", item, name, depth=2)

    def adopt(self, path: str, value: Any, place: str, depth: int = 0) -> None:
        """Remember where a result and its parts can be found, in case they are passed back."""
        if type(value) is str and value in self.job.texts:
            self.spelt.add(place)
        elif type(value) is str and len(value) > 1 and not path.startswith("self."):
            if not any(value in step.source() for step in self.steps):
                self.tokens.setdefault(value, (path, place))
        elif not is_plain(value) and not isinstance(value, (Enum, list, tuple, dict)):
            self.objects.setdefault(id(value), (path, value))
            self.watch(self.objects[id(value)][0], value)
        if depth < 2:
            for suffix, member in suites.members(value, self.job.words):
                owner = type(value).__name__ if suffix.startswith(".") else place
                self.adopt(path + suffix, member, owner + suffix, depth + 1)

    def watch(self, path: str, value: Any) -> None:
        if not suites.is_custom(value):
            return
        for name in getattr(value, "__dict__", {}):
            if name in self.job.words and not name.startswith("_"):
                read = partial(getattr, value, name, None)
                self.gauges[f"{path}.{name}"] = Gauge(f"{type(value).__name__}.{name}", read)

    def containers(self, value: Any, path: str = "", depth: int = 0) -> Iterator[str]:
        if isinstance(value, MUTABLE):
            yield path
        if depth < 2 and (depth or not suites.is_custom(value) or is_dataclass(value)):
            for suffix, member in list(suites.members(value, self.job.words))[:4]:
                yield from self.containers(member, path + suffix, depth + 1)

    def read_gauges(self, by_test: bool) -> None:
        """What changed between two calls was set by the test."""
        for path, gauge in self.gauges.items():
            old = gauge.last
            if not gauge.has_changed() or not by_test:
                continue
            new = gauge.read()
            sign, slot = "=", gauge.slot
            if type(new) is type(old) in (int, float) and new > old:
                sign, slot, new = "+=", f"{slot}+=", new - old
            with suppress(NotPlain):
                argument = Argument(self.describe(new), slot)
                self.steps.append(Step("", slot, f"{path} {sign} ", (argument,)))

    def scripts(self) -> Iterator[Script]:
        """Each group of steps that share variables; and a short test whole, for global state."""
        groups = self.groups()
        endings = {self.steps[group[-1]].label for group in groups}
        if len(self.steps) <= SHORT_TEST and len(endings) > 1:
            groups.append(list(range(len(self.steps))))
        for group in groups:
            steps = [self.steps[index] for index in group[:LONGEST_SCRIPT]]
            order = {step.name: f"_v{index}_" for index, step in enumerate(steps) if step.name}
            uses_case = any("self." in step.source() for step in steps)
            owner = type(self.case).__name__ if uses_case else ""
            yield Script(tuple(step.renamed(order) for step in steps), owner)

    def groups(self) -> list[list[int]]:
        groups: list[tuple[set[str], list[int]]] = []
        for index, step in enumerate(self.steps):
            names = {step.name, *step.uses()} - {""}
            if "self." in step.source():
                names.add("self")
            indexes = [index]
            for group in [group for group in groups if group[0] & names]:
                groups.remove(group)
                names |= group[0]
                indexes += group[1]
            groups.append((names, sorted(indexes)))
        return [indexes for _, indexes in groups]


def is_gauge(value: Any) -> bool:
    """A function without parameters that only reads something, so calling it does no harm."""
    if not isinstance(value, FunctionType) or inspect.signature(value).parameters:
        return False
    acts = ("CALL", "STORE", "RAISE", "YIELD", "DELETE", "RETURN_GENERATOR", "GEN_START")
    reads = not any(step.opname.startswith(acts) for step in dis.get_instructions(value))
    return reads and not value.__code__.co_flags & NOT_SIMPLE and is_plain(value())


def is_record(value: Any) -> bool:
    """Whether it holds its constructor's arguments and nothing else, and is no constant."""
    kind = type(value)
    if not suites.is_custom(value) or callable(value):
        return False
    fields = getattr(kind, "_fields", None) or getattr(value, "__dict__", ())
    if is_dataclass(kind):
        fields = [field.name for field in dataclasses.fields(kind) if field.init]
    module = sys.modules[kind.__module__]
    is_constant = module.__name__ != suites.SUITE and id(value) in map(id, vars(module).values())
    return bool(fields) and not is_constant and {*fields} == {*inspect.signature(kind).parameters}
