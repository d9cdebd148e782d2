"""A script is a few statements, such as a test would hold, whose arguments can be varied."""

from __future__ import annotations

import base64
import math
import pickle
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

VARIABLE = re.compile(r"\b_v\d+_\b")
LIBRARIES = ("datetime", "decimal", "fractions", "pathlib", "zoneinfo")
MOST_ITEMS, MOST_LETTERS = 300, 5000


class NotPlain(Exception):
    """A value that cannot be written as source."""


class Code:
    """Source that stands for a value: a variable, a name in the suite, a member of an enum."""

    def __init__(self, text: str, choices: tuple[str, ...] = ()) -> None:
        self.text, self.choices = text, choices

    def __repr__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Code) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)


class Argument(NamedTuple):
    value: Any
    slot: str  # the function and parameter; values of one slot are alike
    keyword: str = ""

    def source(self) -> str:
        return f"{self.keyword}={literal(self.value)}" if self.keyword else literal(self.value)


class Step(NamedTuple):
    """`name = before + arguments + after`. A step without a name is a bare statement."""

    name: str
    label: str  # what is called; variables from steps with one label can stand for each other
    before: str
    arguments: tuple[Argument, ...] = ()
    after: str = ""
    between: str = ", "
    containers: tuple[str, ...] = ()  # paths from `name` to the lists, dicts and sets it held
    makes_an_object: bool = False  # it calls a class

    def source(self) -> str:
        words = [argument.source() for argument in self.arguments]
        return self.before + self.between.join(words) + self.after

    def uses(self) -> list[str]:
        return VARIABLE.findall(self.source())

    @property
    def is_value(self) -> bool:
        return not self.before and not self.after

    @property
    def is_call(self) -> bool:
        """Of something under test, as against the steps that only make its arguments."""
        return not (self.is_value or self.makes_an_object or self.before.endswith("= "))

    def renamed(self, names: dict[str, str]) -> Step:
        def rename(text: str) -> str:
            return VARIABLE.sub(lambda found: names.get(found[0], found[0]), text)

        def leaf(value: Any) -> Any:
            return Code(rename(value.text), value.choices) if isinstance(value, Code) else value

        arguments = tuple(old._replace(value=rebuilt(old.value, leaf)) for old in self.arguments)
        before, after, name = map(rename, (self.before, self.after, self.name))
        return self._replace(name=name, before=before, after=after, arguments=arguments)

    def passing(self, index: int, value: Any) -> Step:
        arguments = list(self.arguments)
        arguments[index] = arguments[index]._replace(value=value)
        return self._replace(arguments=tuple(arguments))


def construction(name: str, kind: type, spelling: str, arguments: tuple[Argument, ...]) -> Step:
    return Step(name, kind.__name__, f"{spelling}(", arguments, ")", makes_an_object=True)


class Script(NamedTuple):
    steps: tuple[Step, ...]
    owner: str = ""  # the test class whose instance is `self`, if a step needs that
    home: str = ""  # the hidden test file whose names it uses, if not the suite's

    def lines(self) -> list[tuple[str, str]]:
        return [(step.name, step.source()) for step in self.steps]

    def fingerprint(self) -> str:
        """The same for scripts that differ only in their variables' numbers."""
        order = {step.name: f"v{index}" for index, step in enumerate(self.steps)}
        text = "\n".join(step.source() for step in self.steps)
        return self.owner + VARIABLE.sub(lambda found: order.get(found[0], "?"), text)

    def given(self, step: Step) -> dict[str, Any]:
        """A step's arguments by slot, with the lists and dicts that variables stand for."""
        values = {one.name: one.arguments[0].value for one in self.steps if one.is_value}
        return {
            slot: values.get(value.text, value) if isinstance(value, Code) else value
            for value, slot, _ in step.arguments
        }

    def spliced(self, start: int, end: int, *steps: Step) -> Script:
        return self._replace(steps=(*self.steps[:start], *steps, *self.steps[end:]))

    def without(self, index: int) -> Script:
        """Less one step, and the steps that need it."""
        gone, kept = {self.steps[index].name}, list(self.steps[:index])
        for step in self.steps[index + 1 :]:
            gone.add(step.name) if gone.intersection(step.uses()) else kept.append(step)
        return self._replace(steps=tuple(kept))


def rebuilt(value: Any, leaf: Callable[[Any], Any]) -> Any:
    """A copy of nested containers, with `leaf` applied to all else."""
    if type(value) is dict:
        return {rebuilt(key, leaf): rebuilt(item, leaf) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(rebuilt(item, leaf) for item in value)
    return leaf(value)


def leaves(value: Any) -> list[Any]:
    found: list[Any] = []
    with suppress(RecursionError):
        rebuilt(value, found.append)
    return found


def pack(value: object) -> str:
    """As text, which the kit hands from one of the probe's verbs to the next without reading it."""
    return base64.b64encode(zlib.compress(pickle.dumps(value), 1)).decode()


def unpack(text: str) -> Any:
    return pickle.loads(zlib.decompress(base64.b64decode(text)))


def literal(value: Any, loose: bool = False, depth: int = 0) -> str:
    """Source for a value. `loose` is for comparing: there 1, 1.0 and True are alike."""
    if type(value) in (str, bytes, bytearray) and len(value) <= MOST_LETTERS:
        return repr(value)
    if value is None or isinstance(value, Code):
        return repr(value)
    if type(value) in (int, bool) and value.bit_length() < MOST_LETTERS:
        return repr(int(value) if loose else value)
    if type(value) is float:
        if not math.isfinite(value):
            return f"float('{value}')"
        is_whole = value.is_integer() and abs(value) < 1e15
        return repr(int(value) if loose and is_whole else value)
    if isinstance(value, (list, tuple, dict, set, frozenset)):
        if len(value) > MOST_ITEMS or depth > 8:
            raise NotPlain
        return container_literal(value, lambda item: literal(item, loose, depth + 1), loose)
    return library_literal(value)


def container_literal(value: Any, write: Callable[[Any], str], loose: bool) -> str:
    if isinstance(value, dict):
        pairs = [f"{write(key)}: {write(item)}" for key, item in value.items()]
        return "{" + ", ".join(sorted(pairs) if loose else pairs) + "}"
    items = [write(item) for item in value]
    if isinstance(value, (set, frozenset)):
        text = "{" + ", ".join(sorted(items)) + "}" if items else "set()"
        return text if loose or isinstance(value, set) else f"frozenset({text})"
    if isinstance(value, tuple):
        return f"({', '.join(items)}{',' * (len(items) == 1)})"
    return f"[{', '.join(items)}]"


def library_literal(value: Any) -> str:
    module = type(value).__module__.partition(".")[0]
    if module == "pathlib" and not value.is_absolute():  # an absolute one belongs to a single run
        return f"pathlib.Path({value.as_posix()!r})"
    if module in ("decimal", "fractions"):
        return f"{module}.{value!r}"
    if (module in ("datetime", "zoneinfo") or type(value) is range) and "<" not in repr(value):
        return repr(value)
    raise NotPlain


def is_plain(value: Any) -> bool:
    try:
        literal(value)
    except NotPlain:
        return False
    return True
