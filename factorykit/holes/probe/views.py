"""What the suite's tests look at, found by experiment.

A *place* is where a test gets a value: a function's result, an attribute, or a part of either.
The tests run again while each value at one place is changed a little. What they do not notice,
such as the order of a list or the third decimal, a new test must not notice either.
"""

from __future__ import annotations

import copy
import math
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterator, KeysView, ValuesView
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

from factorykit.holes.probe import suites
from factorykit.holes.probe.messages import Job
from factorykit.holes.probe.scripts import is_plain, leaves, rebuilt
from factorykit.holes.probe.testfiles import Test
from factorykit.holes.probe.wrapping import Call, Listener

MOST_TESTS, MOST_ITEMS, MOST_PARTS, DEEPEST = 6, 1000, 12, 3
TEST_SECONDS, MOST_RELATIVE = 3, 0.05
TOLERANCES = [digit * 10.0**power for power in range(-12, 1) for digit in (1, 2, 5)]
ANY_ORDER = r"any order|order (\w+ ){0,3}(does not|doesn't) matter|no particular order"
ANY_ANSWER = r"\bany (one|valid|such|of (them|these|those))\b|(any|either)( \w+)? (will do|is fine)"
OWN_RULE = "the suite checks this result by a rule of its own, so others may be right too"
Change = Callable[[Any], Any]  # returns its argument where it does not apply


class View(NamedTuple):
    lens: str = "{}"  # the source to put around a value before it is compared
    absolute: float = 0  # how far a number may be off
    relative: float = 0
    in_parts: bool = False  # each part has a place and a view of its own
    by_identity: bool = False  # it matters which objects it holds
    doubt: str = ""


class Lens(NamedTuple):
    """A way to look at less than the whole, and a change that it would miss."""

    source: str
    kinds: tuple[type, ...]
    words: set[str]  # a suite that looks this way holds one of these
    change: Change


def backwards(items: Any) -> Any:
    return type(items)(reversed(items)) if type(items) in (list, tuple) else items


def all_backwards(items: Any) -> Any:
    return backwards(type(items)(map(backwards, items)))


SEQUENCES = (list, tuple)
PLAIN: list[type] = [float, int, str, bytes, list, tuple, set, frozenset, dict]
SORTING = {"sorted", "sort", "assertCountEqual", "Counter", "set", "frozenset"}
LENSES = [
    Lens("set({})", SEQUENCES, {"set", "frozenset"}, lambda items: items + items[:1]),
    Lens("sorted(map(sorted, {}))", SEQUENCES, SORTING, all_backwards),
    Lens("sorted({})", (*SEQUENCES, set), SORTING, backwards),
    Lens("{}.lower().split()", (str,), {"lower", "upper", "casefold"}, str.swapcase),
    Lens("float({})", (str,), {"int", "float"}, lambda text: f" 0{text}"),
    Lens("{}.split()", (str, bytes), {"split"}, lambda text: padded(text, text.split())),
    Lens("{}.strip()", (str, bytes), {"strip", "rstrip", "splitlines"}, lambda text: text.strip()),
]


def padded(text: Any, words: list[Any]) -> Any:
    space = " " if isinstance(text, str) else b" "
    return (space * 2).join([*words, text[:0]])


def opposite(value: Any) -> Any:
    return None if value else object()


def as_true(value: Any) -> Any:
    """Something else that is as true, or as false."""
    if value:
        return object()
    return 0 if value is None else None


def as_long(value: Any) -> Any:
    return [object() for _ in value] if is_sized(value) else value


def longer(text: Any) -> Any:
    return text + ("~" if isinstance(text, str) else b"~")


def nudged(step: float, value: Any) -> Any:
    return rebuilt(value, lambda leaf: leaf + step if type(leaf) in (int, float) else leaf)


def copied(value: Any) -> Any:
    return rebuilt(value, lambda leaf: copy.copy(leaf) if suites.is_custom(leaf) else leaf)


def is_sized(value: Any) -> bool:
    return isinstance(value, (str, bytes, list, tuple, dict, set, frozenset))


def within(keys: tuple[Any, ...], change: Change, value: Any) -> Any:
    """The value, with the change made at the part that the keys lead to. `...` is every item."""
    if not keys:
        return change(value)
    key, inner = keys[0], partial(within, keys[1:], change)
    if isinstance(value, dict) and key in value:
        return {**value, key: inner(value[key])}
    if type(value) in SEQUENCES:
        return type(value)(
            inner(item) if key in (..., index) else item for index, item in enumerate(value)
        )
    return value


def part_keys(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(filter(is_plain, value))
    if isinstance(value, tuple):
        return list(range(len(value)))
    return [...] if isinstance(value, list) else []


class Spies:
    """Stand-ins for plain values, which note how a test uses them."""

    def __init__(self, is_from_a_test: Callable[[Any], bool]) -> None:
        self.is_from_a_test = is_from_a_test
        self.uses: Counter[str] = Counter()
        self.kinds: dict[tuple[type, str], type] = {}

    def plant(self, value: Any, role: str = "whole") -> Any:
        kind = next((kind for kind in PLAIN if isinstance(value, kind)), None)
        if not kind or isinstance(value, bool):
            return value
        if role == "whole" and kind in (list, tuple, set):
            value = [self.plant(item, "item") for item in value]
        self.uses[role] += 1
        if (kind, role) not in self.kinds:
            self.kinds[kind, role] = self.spy_for(kind, role)
        return self.kinds[kind, role](value)

    def spy_for(self, kind: Any, role: str) -> type:
        def equals(spy: Any, other: Any) -> bool:
            answer = bool(kind(spy) == other) if kind is not str else str.__str__(spy) == other
            if type(other) not in self.kinds.values() and self.is_from_a_test(sys._getframe(1)):
                self.uses[f"{role} {'equal' if answer else 'unequal'}"] += 1
            return answer

        def noting(name: str, use: str) -> Any:
            def method(*arguments: Any) -> Any:
                self.uses[f"{role} {use}"] += 1
                return getattr(kind, name)(*arguments)

            return method

        uses = {"__hash__": "hashed", "__sub__": "near", "__rsub__": "near", "__round__": "near"}
        methods = {name: noting(name, use) for name, use in uses.items() if getattr(kind, name, 0)}
        return type(kind.__name__, (kind,), {**methods, "__eq__": equals})

    def were_compared(self, role: str) -> bool:
        """With one expected value each, and not as in `result in [this, that]`."""
        return bool(self.uses[f"{role} equal"]) and not self.uses[f"{role} unequal"]


class Meddler(Listener):
    """Changes what passes at one place, and notes every place."""

    def __init__(self) -> None:
        self.places: dict[str, None] = {}  # in the order in which they came up
        self.slots: dict[str, None] = {}  # the parameters whose arguments could be changed in place
        self.place = ""
        self.change: Change = lambda value: value
        self.slot = ""
        self.scrambles = False
        self.undo = ExitStack()
        self.depth = 0  # of calls into the workspace. What library code reads there is no test's

    def reading(self, place: str, value: Any) -> Any:
        if self.depth:
            return value
        self.places[place] = None
        if place != self.place:
            return value
        if isinstance(value, Iterator):
            return chain(self.change(list(islice(value, MOST_ITEMS))), value)
        return self.change(
            list(value) if isinstance(value, (deque, KeysView, ValuesView)) else value
        )

    @contextmanager
    def calling(self, call: Call) -> Iterator[None]:
        originals = []
        for key, slot, value in call.arguments():
            if isinstance(value, (list, dict, set, bytearray)) or suites.is_custom(value):
                self.slots[slot] = None
            if slot == self.slot:
                originals.append(value)
                call.replace(key, twin := copy.deepcopy(value))
        enters = not call.callee.is_helper and not call.callee.awaits
        self.depth += enters
        try:
            yield
        finally:
            self.depth -= enters
        if self.scrambles and originals and originals[-1] == twin:
            self.scramble(originals[-1])
        if call.callee.name != "__init__":
            call.result = self.reading(call.label, call.result)

    def scramble(self, argument: Any) -> None:
        if isinstance(argument, list) and argument != argument[::-1]:
            argument.reverse()
            self.undo.callback(argument.reverse)
        elif isinstance(argument, (dict, set)):
            self.undo.callback(argument.update, argument.copy())
            argument.clear()


class Experiments:
    def __init__(self, job: Job, meddler: Meddler, is_from_a_test: Callable[[Any], bool]) -> None:
        self.job = job
        self.meddler = meddler
        self.is_from_a_test = is_from_a_test
        self.tests: list[Test] = []  # those that use the place in hand
        self.keys: tuple[Any, ...] = ()  # which lead to the part in hand

    def passes(self, test: Test) -> bool:
        with suppress(suites.Overrun), self.meddler.undo, suites.time_limit(TEST_SECONDS):
            return test.run(lambda case: None)
        return False

    def notices_argument(self, slot: str, tests: list[Test]) -> bool:
        """Whether a test looks at what became of an argument."""
        self.meddler.place, self.meddler.slot = "", slot
        noticed = False
        for self.meddler.scrambles in (False, True):
            noticed = noticed or not all(map(self.passes, tests[: 4 * MOST_TESTS]))
        self.meddler.slot = ""
        return noticed

    def misses(self, change: Change, tests: list[Test] | None = None) -> bool:
        self.meddler.change = partial(within, self.keys, change)
        return all(map(self.passes, tests or self.tests))

    def values(self, tests: list[Test]) -> list[Any]:
        found = []

        def keep(value: Any) -> Any:
            found.append(copy.copy(value) if is_sized(value) else value)
            return value

        for test in tests:
            self.misses(keep, [test])
        return found

    def views(self, place: str, tests: list[Test]) -> Iterator[tuple[str, View]]:
        """For the place and its parts. One that no test looks at gets none."""
        self.meddler.place = place
        self.tests = tests[:: math.ceil(len(tests) / MOST_TESTS)]
        waiting: list[tuple[str, tuple[Any, ...]]] = [(place, ())]
        while waiting:
            name, self.keys = waiting.pop()
            values = self.values(self.tests)
            if not values or self.misses(opposite):
                continue
            view = self.view(values)
            yield name, view
            if view.in_parts and len(self.keys) < DEEPEST:
                keys = dict.fromkeys(key for value in values for key in part_keys(value))
                for key in list(keys)[:MOST_PARTS]:
                    waiting.append((name + suffix(key), (*self.keys, key)))

    def view(self, values: list[Any]) -> View:
        if self.misses(as_true):
            return View("bool({})")
        spies = Spies(self.is_from_a_test)
        is_fooled = self.misses(spies.plant)
        view = View("{}", *self.tolerance(values))
        if any(suites.is_custom(leaf) for value in values for leaf in leaves(value)):
            view = view._replace(by_identity=not self.misses(copied))
        is_near = spies.uses["whole near"] or (view.absolute and "isclose" in self.job.words)
        if not is_fooled or not spies.uses["whole"] or spies.were_compared("whole") or is_near:
            return self.as_requested(view, values)
        return self.partial_view(view, values, spies)

    def partial_view(self, view: View, values: list[Any], spies: Spies) -> View:
        """For a value that no test compares whole."""
        sized = [value for value in values if is_sized(value)]
        if any(sized) and "len" in self.job.words and self.misses(as_long):
            return View("len({})")
        if any(isinstance(value, dict) for value in sized):
            return View(in_parts=True)

        are_texts = all(isinstance(value, (str, bytes)) for value in sized)
        if not sized or (are_texts and self.misses(longer)):
            return View(doubt=OWN_RULE)
        is_near = spies.uses["item near"] or (view.absolute and "isclose" in self.job.words)
        items_count = spies.were_compared("item") or bool(is_near)
        each_counts = spies.uses["item equal"] + spies.uses["item near"] >= spies.uses["item"]
        if are_texts or not any(sized) or (items_count and (each_counts or view.absolute)):
            return self.through_a_lens(view, sized, spies)
        if view.by_identity or self.misses(backwards) and any(len(one) > 1 for one in sized):
            return self.through_a_lens(view, sized, spies) if items_count else View(doubt=OWN_RULE)
        return View(doubt=OWN_RULE) if spies.uses["item unequal"] else View(in_parts=True)

    def through_a_lens(self, view: View, values: list[Any], spies: Spies) -> View:
        for lens in LENSES:
            fits = all(isinstance(value, lens.kinds) for value in values)
            if not fits or lens.words.isdisjoint(self.job.words):
                continue
            if lens.change is all_backwards and not any(map(is_nested, values)):
                continue
            if self.misses(lens.change):
                return self.as_requested(view._replace(lens=lens.source), values)
        if spies.uses["item hashed"] or not all(isinstance(one, SEQUENCES) for one in values):
            return View(doubt=OWN_RULE)
        return self.as_requested(view._replace(lens="list({})"), values)

    def as_requested(self, view: View, values: list[Any]) -> View:
        """A request may allow more than the suite's few examples show."""
        if self.job.says(ANY_ANSWER) and not all(isinstance(value, bool) for value in values):
            return view._replace(doubt="the request allows more than one answer")
        is_ordered = view.lens in ("{}", "list({})") and isinstance(values[0], SEQUENCES)
        if is_ordered and self.job.says(ANY_ORDER):
            return view._replace(lens="sorted({})")
        return view

    def tolerance(self, values: list[Any]) -> tuple[float, float]:
        """The widest of any test, and the narrowest as a share of the value."""
        if not any(type(leaf) in (int, float) for value in values for leaf in leaves(value)):
            return 0, 0
        widest, shares = 0.0, []
        for test in self.tests:
            if width := self.width(test):
                numbers = [leaf for value in self.values([test]) for leaf in leaves(value)]
                sizes = [abs(one) for one in numbers if type(one) in (int, float) and one]
                widest = max(widest, width)
                shares += [width / min(sizes)] if sizes else []
        return widest, min(min(shares, default=0), MOST_RELATIVE)

    def width(self, test: Test) -> float:
        """The first of the TOLERANCES that the test notices both ways; 0 if it notices all."""
        low, high = 0, len(TOLERANCES)
        while low < high:
            middle = (low + high) // 2 if low else 0
            step = TOLERANCES[middle] * 1.001
            if any(self.misses(partial(nudged, one), [test]) for one in (step, -step)):
                low = middle + 1
            else:
                high = middle
        return TOLERANCES[low] if 0 < low < len(TOLERANCES) else 0


def is_nested(items: Any) -> bool:
    return any(type(item) in SEQUENCES and len(item) > 1 for item in items)


def suffix(key: Any) -> str:
    return "[]" if key is ... else f"[{key!r}]"
