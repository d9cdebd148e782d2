"""Values near the suite's own: neighbours, boundaries, and constants from the code."""

from __future__ import annotations

import datetime
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from random import Random
from typing import Any

from factorykit.holes.probe.scripts import Code, Script, inner_slot, literal, parts

NUMBERS = (int, float, Decimal, Fraction)
SEQUENCES = (list, tuple, set, frozenset)
WIDE_LETTERS = " \t\n-_.,;:/\\'\"%0189aAzZ\u00e9\u0130"
KINDS = str.maketrans(string.ascii_letters + string.digits, "a" * 26 + "A" * 26 + "0" * 10)
TOKEN = re.compile(r"\d+|[^\W\d]+|.", re.DOTALL)


class Habits:
    """What the suite's values in one slot have in common."""

    def __init__(self, values: list[Any]) -> None:
        self.values = list({literal(value): value for value in values}.values())
        self.known = {literal(value) for value in self.values}
        numbers = [value for value in self.values if is_number(value)]
        self.low, self.high = min(numbers, default=0), max(numbers, default=0)
        texts = [value for value in self.values if isinstance(value, str)]
        self.pairs = {pair for text in texts for pair in letter_pairs(text)}
        self.tokens = [token for text in texts for token in TOKEN.findall(text)][:2000]
        sized = [
            value for value in self.values if isinstance(value, (str, bytes, dict, *SEQUENCES))
        ]
        lengths = [len(value) for value in sized] or [0]
        fixed = len(set(lengths)) == 1 and len(sized) > 2
        self.lengths = range(min(lengths), max(lengths) + 1 if fixed else 2 * max(lengths) + 4)
        several = [value for value in sized if len(value) > 1]
        rules = [is_sorted, is_distinct, is_balanced, is_binary] if len(several) > 2 else []
        self.rules = [rule for rule in rules if all(map(rule, several))]

    def allow(self, value: Any) -> bool:
        if is_number(value):
            floor = min(self.low, 1) if self.low >= 0 else 2 * self.low - 10
            return bool(floor <= value <= 2 * max(self.high, 0) + 10)
        if isinstance(value, str) and not self.pairs.issuperset(letter_pairs(value)):
            return False
        if isinstance(value, (str, bytes, dict, *SEQUENCES)):
            return len(value) in self.lengths and all(rule(value) for rule in self.rules)
        return True


def is_number(value: Any) -> bool:
    return type(value) in NUMBERS and str(value).lstrip("-")[:1].isdigit()


def letter_pairs(text: str) -> Iterator[tuple[str, str]]:
    """Which kinds of character follow which, and which begin and end the text."""
    kinds = ["", *text.translate(KINDS), ""]
    return zip(kinds, kinds[1:])


def is_sorted(items: Any) -> bool:
    with suppress(TypeError):
        return isinstance(items, list) and items == sorted(items)
    return False


def is_distinct(items: Any) -> bool:
    return isinstance(items, (list, tuple)) and len({*map(literal, items)}) == len(items)


def is_binary(text: Any) -> bool:
    return isinstance(text, str) and not text.strip("01")


def is_balanced(text: Any) -> bool:
    if not isinstance(text, str):
        return False
    brackets = re.sub(r"[^()\[\]]", "", text)
    while (shorter := brackets.replace("()", "").replace("[]", "")) != brackets:
        brackets = shorter
    return not brackets


class Variation:
    def __init__(self, scripts: Iterable[Script], constants: list[Any], random: Random) -> None:
        self.random, self.wide = random, False  # wide: also values unlike the suite's
        self.numbers = [value for value in constants if is_number(value)] or [1]
        self.texts = [value for value in constants if isinstance(value, str)] or [" "]
        seen = defaultdict(list)
        for script in scripts:
            for slot, value in values_of(script):
                seen[slot].append(value)
        self.slots = defaultdict(lambda: Habits([]), {key: Habits(seen[key]) for key in seen})

    def is_like_the_suite(self, script: Script) -> bool:
        return all(self.slots[slot].allow(value) for slot, value in values_of(script))

    def vary(self, value: Any, slot: str, nearby: list[Any]) -> Any:
        """Another value for the slot. `nearby` holds the numbers elsewhere in the same script."""
        habits = self.slots[slot]
        for _ in range(8):
            with suppress(ArithmeticError, ValueError, TypeError, IndexError):
                other = self.propose(value, slot, nearby)
                if self.wide or habits.allow(other):
                    return other
        return value

    def propose(self, value: Any, slot: str, nearby: list[Any]) -> Any:
        choose = self.random.choice
        if isinstance(value, Code):
            return Code(choose(value.choices), value.choices) if value.choices else value
        if value is None or self.random.random() < 0.15:
            return choose([one for one in self.slots[slot].values if "_v" not in literal(one)])
        if isinstance(value, bool):
            return not value
        if is_number(value):
            return self.number(value, self.slots[slot], nearby)
        if isinstance(value, str):
            return self.text(value, self.slots[slot])
        if isinstance(value, bytes):
            return self.text(value.decode("latin-1"), self.slots[slot]).encode("latin-1")
        if isinstance(value, dict):
            return self.mapping(value, slot, nearby)
        if isinstance(value, SEQUENCES):
            return type(value)(self.items(value, slot, nearby))
        unit = choose(["microseconds", "seconds", "hours", "days"])
        return value + datetime.timedelta(**{unit: choose([-1, 1])})

    def number(self, value: Any, habits: Habits, nearby: list[Any]) -> Any:
        random, kind = self.random, type(value)
        constant = kind(random.choice(self.numbers))
        other = kind(random.choice(nearby or [1]))
        anywhere = habits.low + (habits.high - habits.low) * random.randrange(1000) // 999
        bases = [value, value, value, constant, other, value + constant, value - constant]
        bases += [value + other, other - value, value * 2, value // 2, constant * other, -value]
        bases += [anywhere, anywhere, random.randint(0, 12), 0, 10 ** random.randint(1, 4)]
        bases += [constant * kind(random.choice(self.numbers))]
        step = random.choice([0, 0, 1, -1, 1, -1, 2, -2, random.randint(-50, 50)])
        if kind is int:
            return int(random.choice(bases)) + step
        result = kind(random.choice(bases)) + kind(step) / random.choice([1, 2, 10, 100])
        return round(result, 6) if kind is float else result

    def text(self, value: str, habits: Habits) -> str:
        random = self.random
        tokens = random.choice([TOKEN.findall(value), list(value), value.splitlines(True)]) or [""]
        index = random.randrange(len(tokens))
        old = tokens[index]
        sources = [habits.tokens or [" "], habits.tokens or ["a"], tokens, self.texts]
        new = random.choice(random.choice([*sources, *([WIDE_LETTERS] * 2 * self.wide)]))
        edits = ["", new, old + new, new + old, old * 2, old.swapcase(), new[:1] + old[1:]]
        if old.isdecimal():
            near = [int(old) + 1, int(old) - 1, int(random.choice(self.numbers)), 0, int(old) * 10]
            edits += [str(abs(number)).zfill(len(old)) for number in near]
        elif len(old) == 1 and old.isalpha():
            edits += [chr(ord(old) + 1), chr(ord(old) - 1)]
        tokens[index] = random.choice(edits)
        whole = [new + value, value + new, "".join(tokens[:index]), "".join(tokens[index:])]
        return random.choice([*whole, new, *["".join(tokens)] * 12])

    def items(self, value: Any, slot: str, nearby: list[Any]) -> list[Any]:
        random, items = self.random, list(value)
        if not items:
            return [random.choice(self.slots[f"{slot}[]"].values)]
        index, other = random.randrange(len(items)), random.randrange(len(items))
        inner = inner_slot(slot, value, index)
        action = random.randrange(9) if inner.endswith("[]") else 8
        if action == 0:
            del items[index]
        elif action == 1:
            items.insert(other, items[index])
        elif action == 2:
            items.insert(other, self.vary(items[index], inner, nearby))
        elif action == 3:
            items[index], items[other] = items[other], items[index]
        elif action == 4:
            items = items[min(index, other) : max(index, other)]
        else:
            items[index] = self.vary(items[index], inner, nearby)
        return items

    def mapping(self, value: dict[Any, Any], slot: str, nearby: list[Any]) -> dict[Any, Any]:
        random, result = self.random, dict(value)
        action = random.randrange(6) if value else 0
        if action == 0:
            donor = random.choice([one for one in self.slots[slot].values if isinstance(one, dict)])
            return result | dict([random.choice(list(donor.items()))])
        key = random.choice(list(value))
        if action == 1:
            del result[key]
        elif action == 2:
            result[self.vary(key, f"{slot}.key", nearby)] = result.pop(key)
        else:
            result[key] = self.vary(value[key], inner_slot(slot, value, key), nearby)
        return result

    def simpler(self, value: Any, slot: str) -> Iterator[Any]:
        """Smaller values, the boldest first. A number that the suite uses is simple enough."""
        habits = self.slots[slot]
        if is_number(value) and literal(value) not in habits.known:
            yield from (one for one in habits.values[:8] if type(one) is type(value))
            steps = [value, value // 2, *(10**power for power in range(6, -1, -1))]
            nearer = (value - abs(step) * (1 if value > 0 else -1) for step in steps)
            yield from (one for one in [*nearer, round(value, 1)] if rank(one) < rank(value))
        elif isinstance(value, dict):
            yield from ({key: value[key] for key in value if key != gone} for gone in value)
            for key, item in value.items():
                inner = self.simpler(item, inner_slot(slot, value, key))
                yield from (value | {key: other} for other in inner)
        elif isinstance(value, (str, bytes)):
            if literal(value) not in habits.known or len(value) > 20:
                yield from shorter(value)
        elif isinstance(value, SEQUENCES):
            items = list(value)
            if inner_slot(slot, value, 0).endswith("[]"):
                yield from map(type(value), shorter(items))
            for index, item in enumerate(items):
                for other in self.simpler(item, inner_slot(slot, value, index)):
                    yield type(value)([*items[:index], other, *items[index + 1 :]])


def rank(number: Any) -> tuple[int, Any]:
    return len(str(number)), abs(number)


def shorter(items: Any) -> Iterator[Any]:
    size = len(items)
    while size:
        yield from (items[:start] + items[start + size :] for start in range(0, len(items), size))
        size //= 2


def values_of(script: Script) -> Iterator[tuple[str, Any]]:
    for step in script.steps:
        for argument in step.arguments:
            yield from parts(argument.value, argument.slot)
