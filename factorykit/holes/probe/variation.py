"""Values near the suite's own: neighbours, boundaries, and constants from the code."""

from __future__ import annotations

import datetime
import string
from collections.abc import Iterator
from contextlib import suppress
from random import Random
from typing import Any, NamedTuple

from factorykit.holes.probe import rules
from factorykit.holes.probe.habits import KINDS, SEQUENCES, TOKEN, Habits, Slot, is_number
from factorykit.holes.probe.scripts import VARIABLE, Code, literal

WIDE_LETTERS = " \t\n-_.,;:/\\'\"%0189aAzZ\u00e9\u0130"
LETTERS = string.ascii_letters + string.digits
ATTEMPTS = 8


class Nearby(NamedTuple):
    """What else the script holds."""

    values: list[Any]
    objects: dict[str, list[str]]  # the variables made so far, by class


class Variation:
    def __init__(self, habits: Habits, random: Random) -> None:
        self.habits = habits
        self.random = random
        self.wide = False  # whether to make values unlike the suite's too
        self.nearby = Nearby([], {})
        constants = habits.job.constants
        self.numbers = [value for value in constants if is_number(value)] or [1]
        self.texts = [value for value in constants if isinstance(value, str)] or [" "]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def vary(self, value: Any, slot: str) -> Any:
        """Another value for the slot."""
        habits = self.habits[slot]
        for _ in range(ATTEMPTS):
            with suppress(ArithmeticError, ValueError, TypeError, LookupError):
                other = self.propose(value, habits)
                if not self.wide or self.chance(0.5):
                    other = repaired(other, habits)
                if self.wide or not habits.objection(other):
                    return other
        return value

    def any_of(self, slot: Slot) -> Any:
        """One of the suite's values, or else one of the script's objects."""
        if slot.name in self.habits.holds and not (None in slot.values and self.chance(0.2)):
            return Code(self.random.choice(self.nearby.objects[self.habits.holds[slot.name]]))
        return self.random.choice(plain_values(slot))

    def afresh(self, slot: str) -> Any:
        value = self.any_of(self.habits[slot])
        return self.vary(value, slot) if self.chance(0.7) else value

    def propose(self, value: Any, slot: Slot) -> Any:
        choose = self.random.choice
        if isinstance(value, Code) and value.choices:
            return Code(choose(value.choices), value.choices)
        if isinstance(value, Code):
            return self.any_of(slot) if slot.name in self.habits.holds else value
        if value is None or self.chance(0.1):
            return self.any_of(slot)
        if isinstance(value, bool):
            return not value
        if self.chance(0.12):
            with suppress(IndexError):
                return choose([one for one in self.nearby.values if type(one) is type(value)])
        if is_number(value):
            return self.number(value, slot)
        if isinstance(value, str):
            return self.text(value, slot)
        if isinstance(value, bytes):
            return self.text(value.decode("latin-1"), slot).encode("latin-1")
        if isinstance(value, dict):
            return self.mapping(value, slot)
        if isinstance(value, SEQUENCES):
            return type(value)(self.items(value, slot))
        unit = choose(["microseconds", "seconds", "hours", "days"])
        return value + datetime.timedelta(**{unit: choose([-1, 1])})

    def number(self, value: Any, slot: Slot) -> Any:
        random, kind = self.random, type(value)
        constant = kind(random.choice(self.numbers))
        second = kind(random.choice(self.numbers))
        other = kind(random.choice([*filter(is_number, self.nearby.values), 1]))
        small = random.randint(0, 12)
        low, high = int(slot.floor), int(slot.ceiling)
        bases = [
            *[value, value, value * 2, value // 2, -value, value * 10],
            *[constant, value + constant, value - constant, constant * other],
            *[constant * second, constant // (second or 1), constant * small],
            *[other, value + other, other - value, other * random.randint(2, 4)],
            *[small, small, small, -small, 0, small**2, small * random.randint(2, 12)],
            *[random.choice([2, 2, 3, 10]) ** random.randint(1, 6), slot.low, slot.high],
            *[random.randint(low, high), random.randint(low, high), random.randint(10, 130)],
        ]
        step = random.choice([0, 0, 0, 0, 1, -1, 1, -1, 2, -2, random.randint(-50, 50)])
        if kind is int:
            return int(random.choice(bases)) + step
        result = kind(random.choice(bases)) + kind(step) / random.choice([1, 2, 2, 4, 10, 100])
        return round(result, 6) if kind is float else result

    def letter(self, slot: Slot) -> str:
        """Of the suite's, or of the same kinds. The ends of the alphabet come up more often."""
        alike = [one for one in LETTERS + "azAZ09" * 3 if one.translate(KINDS) in slot.kinds]
        sources = [slot.letters, slot.letters, alike, list("".join(self.texts))]
        sources += [list(WIDE_LETTERS)] * 2 * self.wide
        return self.random.choice(self.random.choice(sources) or slot.letters or "a")

    def text(self, value: str, slot: Slot) -> str:
        random = self.random
        if slot.vocabulary and self.chance(0.6):
            return random.choice(slot.vocabulary)
        if self.chance(0.12):  # of few letters, so that they repeat
            letters = [self.letter(slot) for _ in range(random.randint(1, 5))]
            return "".join(random.choices(letters, k=random.randint(0, 9)))
        if self.chance(0.12):
            return self.spliced(value, slot)
        tokens = random.choice([TOKEN.findall(value), list(value), value.splitlines(True)]) or [""]
        index = random.randrange(len(tokens))
        tokens[index] = self.token(tokens[index], tokens, slot)
        return "".join(tokens)

    def spliced(self, value: str, slot: Slot) -> str:
        """Whole pieces: of itself, of another input of the suite's, or of another argument."""
        random = self.random
        texts = [one for one in [*slot.values, *self.nearby.values] if isinstance(one, str)]
        donor = TOKEN.findall(random.choice([value, *texts]))
        start, end = sorted(random.choices(range(len(donor) + 1), k=2))
        piece, whole = "".join(donor[start:end]), "".join(donor)
        cut = random.randint(0, len(value))
        space = " " * (" " in slot.letters)
        options = [piece, piece, value[:cut], value[cut:], value[::-1], value[cut:] + value[:cut]]
        options += [value[:cut] + piece + value[cut:], value + space + whole, value + value[::-1]]
        return random.choice(options)

    def token(self, old: str, others: list[str], slot: Slot) -> str:
        random = self.random
        letters = [self.letter(slot), self.letter(slot)]
        new = random.choice(random.choice([slot.tokens or letters, letters, others, self.texts]))
        edits = ["", new, new, old + new, new + old, old * 2, old.swapcase(), new[:1] + old[1:]]
        if old.isdecimal():
            near = [int(old) + 1, int(old) - 1, int(random.choice(self.numbers)), 0, int(old) * 10]
            near += [int(random.choice(self.numbers)) + 1, random.randint(1, 12)]
            edits += [str(abs(one)).zfill(len(old) * old.startswith("0")) for one in near]
        elif len(old) == 1 and old.isalpha():
            edits += [chr(ord(old) + 1), chr(ord(old) - 1)]
        return random.choice(edits)

    def items(self, value: Any, slot: Slot) -> list[Any]:
        random, items = self.random, list(value)
        if not items:
            return [self.afresh(f"{slot.name}[]") for _ in range(random.randint(1, 5))]
        index = random.randrange(len(items))
        inner = self.habits.inner(slot.name, value, index)
        if not inner.endswith("[]") or self.chance(0.35):
            items[index] = self.vary(items[index], inner)
            return items
        if self.chance(0.25):  # from few values, so that they tie
            pool = [self.afresh(inner) for _ in range(random.randint(1, 8))]
            size = random.choice([len(items), random.randint(0, 9)])
            return random.choices(pool, k=size) if self.chance(0.6) else pool
        if rules.is_rectangular(items) and self.chance(0.3):
            return self.reshaped(items, inner)
        return self.rearranged(items, slot, self.vary(items[index], inner))

    def rearranged(self, items: list[Any], slot: Slot, new: Any) -> list[Any]:
        random = self.random
        index = random.randrange(len(items))
        start, end = sorted(random.choices(range(len(items) + 1), k=2))
        donor = list(random.choice([one for one in slot.values if isinstance(one, SEQUENCES)]))
        if VARIABLE.search(repr(donor)):
            donor = items
        piece = donor[random.randint(0, len(donor)) :][: random.randint(1, 4)]
        options = [
            items[:index] + items[index + 1 :],
            items[:start] + [items[index]] + items[start:],
            items[:start] + [new] + items[start:],
            items[:start] + piece + items[start:],
            items + piece,
            items[start:end],
            items[:start] + items[end:],
            items[:start] + items[start:end][::-1] + items[end:],
            random.sample(items, len(items)),
        ]
        with suppress(TypeError):
            options += [sorted(items, reverse=self.chance(0.5))] if self.chance(0.5) else []
        return random.choice(options)

    def reshaped(self, rows: list[Any], inner: str) -> list[Any]:
        """One column more or less; and often one row too, which keeps a square."""
        if self.chance(0.5):
            rows = [row[:-1] for row in rows]
            return rows[:-1] if self.chance(0.5) else rows
        rows = [type(row)([*row, self.afresh(f"{inner}[]")]) for row in rows]
        return [*rows, self.random.choice(rows)[::-1]] if self.chance(0.5) else rows

    def mapping(self, value: dict[Any, Any], slot: Slot) -> dict[Any, Any]:
        random, result = self.random, dict(value)
        action = random.randrange(8) if value else 0
        if action == 0:
            donor = random.choice([one for one in plain_values(slot) if isinstance(one, dict)])
            return result | dict([random.choice(list(donor.items()))])
        key = random.choice(list(value))
        inner = self.habits.inner(slot.name, value, key)
        is_field = not inner.endswith("[]")
        if action == 1:
            del result[key]
        elif action == 2 and not is_field:
            result[self.vary(key, f"{slot.name}.key")] = result.pop(key)
        elif action in (3, 4) and not is_field:
            result[self.vary(key, f"{slot.name}.key")] = self.vary(value[key], inner)
        else:
            result[key] = self.vary(value[key], inner)
        return result

    def simpler(self, value: Any, slot: str) -> Iterator[Any]:
        """Smaller values, the boldest first. A number that the suite uses is simple enough."""
        habits = self.habits[slot]
        if is_number(value) and literal(value) not in habits.known:
            yield from (one for one in habits.values[:8] if type(one) is type(value))
            yield from smaller(value)
        elif isinstance(value, dict):
            for gone in value:
                yield {key: item for key, item in value.items() if key != gone}
            for key, item in value.items():
                for other in self.simpler(item, self.habits.inner(slot, value, key)):
                    yield value | {key: other}
        elif isinstance(value, (str, bytes)):
            if literal(value) not in habits.known or len(value) > 20:
                yield from shorter(value)
        elif isinstance(value, SEQUENCES):
            items = list(value)
            if self.habits.inner(slot, value, 0).endswith("[]"):
                yield from map(type(value), shorter(items))
            for index, item in enumerate(items):
                for other in self.simpler(item, self.habits.inner(slot, value, index)):
                    yield type(value)([*items[:index], other, *items[index + 1 :]])


def plain_values(slot: Slot) -> list[Any]:
    """Those that need no variable of their own script."""
    return [one for one in slot.values if not VARIABLE.search(repr(one))]


def repaired(value: Any, slot: Slot) -> Any:
    """Chance seldom keeps these habits."""
    kept = {rule.holds for rule in slot.rules}
    if isinstance(value, (list, tuple)):
        if rules.is_distinct in kept:
            value = type(value)({literal(item): item for item in value}.values())
        if rules.ascends in kept or rules.descends in kept:
            with suppress(TypeError):
                value = type(value)(sorted(value, reverse=rules.ascends not in kept))
    if type(value) in (list, str) and rules.is_a_palindrome in kept:
        value = value[: (len(value) + 1) // 2] + value[: len(value) // 2][::-1]
    return value


def smaller(number: Any) -> Iterator[Any]:
    steps = [number, number // 2, *(10**power for power in range(6, -1, -1))]
    nearer = [number - abs(step) * (1 if number > 0 else -1) for step in steps]
    return (one for one in [*nearer, round(number, 1)] if rank(one) < rank(number))


def rank(number: Any) -> tuple[int, Any]:
    return len(str(number)), abs(number)


def shorter(items: Any) -> Iterator[Any]:
    size = len(items)
    while size:
        yield from (items[:start] + items[start + size :] for start in range(0, len(items), size))
        size //= 2
