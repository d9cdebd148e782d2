"""The second look: an object that equals the expected value must not equal another one too."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Callable, Iterable
from functools import cache, wraps
from types import WrapperDescriptorType

from .notes import RUN

__unittest = True  # unittest and pytest leave this module's frames out of a traceback

SCALARS = {bool, int, float, complex, str, bytes, type(None)}
MOST_PAIRS = 1000  # of items, for one assertion
STRANGER = 982_451_653  # a value that no test expects
LIBRARIES = ("unittest", "mock", "_pytest")  # they have objects that equal many values
EQUALITIES = ["Equal", "AlmostEqual", "SequenceEqual", "DictEqual", "CountEqual"]

Pair = tuple[object, object]
sent: set[tuple[str, str]] = set()


def look(first: object, second: object) -> None:
    """These two were found equal. Look at them, and at the items that they hold."""
    if not RUN.second_look or (type(first) in SCALARS and type(second) in SCALARS):
        return
    pairs = [(first, second)]
    try:
        for one, other in pairs:  # it grows
            if one is other:
                continue
            if is_suspect(type(one)):
                question(one, other)
            elif is_suspect(type(other)):
                question(other, one)
            if len(pairs) < MOST_PAIRS:
                pairs += items(one, other)
    except Exception:
        pass  # an honest __eq__ may refuse a value that the test never gave it


def look_among(member: object, container: object) -> None:
    if isinstance(container, (list, tuple)) and type(container) in (list, tuple) and container:
        look(member, container[0])


def items(one: object, other: object) -> Iterable[Pair]:
    if type(one) is type(other) and hasattr(type(one), "__dataclass_fields__"):
        one, other = getattr(one, "__dict__", {}), getattr(other, "__dict__", {})
    kind = next((kind for kind in (list, tuple, dict) if issubclass(type(one), kind)), None)
    if kind is None or not issubclass(type(other), kind):
        return []
    ours, theirs = contents(one), contents(other)
    if SCALARS.issuperset(map(type, [*ours.values(), *theirs.values()])):
        return []
    return [(ours[key], theirs[key]) for key in ours if key in theirs]


def contents(container: object) -> dict[object, object]:
    """By key or position. None of the candidate's methods is called, even for a subclass."""
    if isinstance(container, dict):
        pairs = zip(range(MOST_PAIRS), dict.items(container))
        return {key: item for _, (key, item) in pairs if type(key) in SCALARS}
    kind = list if isinstance(container, list) else tuple
    return dict(zip(range(MOST_PAIRS), kind.__iter__(container)))  # type: ignore[arg-type]


def is_suspect(cls: type) -> bool:
    """Whether it has an equality of its own, which the candidate may have chosen."""
    if isinstance(cls.__eq__, WrapperDescriptorType):
        return False
    package = cls.__module__.partition(".")[0]
    if package in LIBRARIES:
        name = cls.__name__.strip("_")
        return not tests_mention("approx" if name.startswith("Approx") else name)
    home = getattr(sys.modules.get(cls.__module__), "__file__", None)
    if home is None:
        return True
    return home not in RUN.test_files and home.startswith(RUN.workspace + os.sep)


@cache
def tests_mention(word: str) -> bool:
    for path in RUN.test_files:
        with open(path, "rb") as file:
            if word.encode() in file.read():
                return True
    return False


def question(suspect: object, expected: object) -> None:
    if not is_suspect(type(expected)):
        note("looked")  # its __eq__ may have effects, so a failure from here on is tried again
    elif type(suspect).__eq__.__code__.co_names:
        return  # two of the candidate's objects, and an __eq__ that at least reads something
    if suspect == different(expected) and suspect == expected:
        note("tripped", "an object equals both the expected value and another")


def different(value: object) -> object:
    """A value like this one, but not the same by any fair measure.

    It is never just longer, since a careless but honest __eq__ may stop at the shorter of two.
    """
    if type(value) is bool:
        return not value
    if type(value) is int:
        return value + 1 + abs(value) // 1000
    if type(value) is float and abs(value) < 1e300:
        return value + 1 + abs(value) / 1000
    if type(value) is str and value:
        return ("y" if value[0] in "xX" else "x") + value[1:]
    if type(value) is dict and value:
        return {**value, next(iter(value)): STRANGER}
    for kind in (list, tuple, set, frozenset):
        if type(value) is kind and value:
            _, *rest = value
            return kind([STRANGER, *rest])
    return STRANGER


def note(kind: str, text: str = "") -> None:
    test = RUN.test if text else ""
    if (kind, test) not in sent:
        sent.add((kind, test))
        RUN.send(kind, test, text)


def watch_unittest() -> None:
    for name in EQUALITIES:
        follow("assert" + name, look)
    follow("assertIn", look_among)


def follow(name: str, after: Callable[[object, object], None]) -> None:
    original = getattr(unittest.TestCase, name)

    @wraps(original)
    def assertion(self: unittest.TestCase, /, *values: object, **options: object) -> None:
        original(self, *values, **options)
        if len(values) > 1:
            after(values[0], values[1])

    setattr(unittest.TestCase, name, assertion)
