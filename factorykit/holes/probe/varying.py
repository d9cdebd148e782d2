"""Values near the suite's own: neighbours, boundaries, and constants from the code."""

from __future__ import annotations

import re
import string
from contextlib import suppress
from random import Random
from typing import Any

from factorykit.holes.probe import rules
from factorykit.holes.probe.habits import KINDS, TOKEN, Habit, Habits, is_number
from factorykit.holes.probe.values import SEQUENCES, Code

WIDE_LETTERS = "  \t\n\r-+_.,;:/\\'\"%#@=*()[]{}<>|&!?0189aAzZ\u00e9"
LETTERS = string.ascii_letters + string.digits + "azAZ09" * 3  # the ends come up more often
STRAYS: list[Any] = [None, None, "", 0, 1.5, "a", True, []]
MISFITS = (ArithmeticError, ValueError, TypeError, LookupError)
ATTEMPTS = 8


class Variation:
    def __init__(self, habits: Habits, random: Random, constants: list[object]) -> None:
        self.habits = habits
        self.random = random
        self.is_wide = False  # whether to make values unlike the suite's too
        self.nearby: list[Any] = []  # the script's other values
        self.numbers: list[Any] = [value for value in constants if is_number(value)] or [1]
        self.texts = [value for value in constants if isinstance(value, str) and value] or [" "]

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def vary(self, value: Any, name: str) -> Any:
        """Another value for the slot of that name."""
        slot = self.habits[name]
        for _ in range(ATTEMPTS):
            with suppress(*MISFITS):
                other = self.propose(value, slot)
                if not self.is_wide or self.chance(0.5):
                    other = repaired(other, slot)
                if self.is_wide or not slot.objection(other):
                    return other
        return value

    def afresh(self, name: str) -> Any:
        value = self.random.choice(self.habits[name].values)
        return self.vary(value, name) if self.chance(0.7) else value

    def propose(self, value: Any, slot: Habit) -> Any:
        choose = self.random.choice
        if self.is_wide and self.habits.job.files and slot.name[-1] == "]" and self.chance(0.1):
            return choose(STRAYS)
        if value is None or isinstance(value, Code) or self.chance(0.1):
            return choose(slot.values)
        if isinstance(value, bool):
            return not value
        if self.chance(0.12):
            return choose([one for one in self.nearby if type(one) is type(value)])
        if is_number(value):
            return self.number(value, slot)
        if isinstance(value, str):
            return self.text(value, slot)
        if isinstance(value, bytes):
            return self.text(value.decode("latin-1"), slot).encode("latin-1")
        if isinstance(value, dict):
            return self.mapping(value, slot)
        if repr(value).startswith("[sys.executable"):  # only the program's arguments may change
            return value[:2] + self.items(value[2:], slot)
        return type(value)(self.items(value, slot))

    def number(self, value: Any, slot: Habit) -> Any:
        random = self.random
        constant, second = random.choices(self.numbers, k=2)
        other = random.choice([*filter(is_number, self.nearby), 1])
        small = random.randint(0, 12)
        low, high = int(slot.floor), int(slot.ceiling)
        bases = [
            *[value, value, value * 2, value // 2, -value, value * 10],
            *[constant, value + constant, value - constant, constant * other],
            *[constant * second, constant // (second or 1), constant * small],
            *[other, value + other, other - value, other * random.randint(2, 4)],
            *[small, small, small, -small, 0, small**2, small * random.randint(2, 12)],
            *[random.choice([2, 2, 3, 10]) ** random.randint(1, 6), low, high],
            *[random.randint(low, high), random.randint(low, high), random.randint(10, 130)],
        ]
        base = random.choice([one for one in bases if abs(one) <= max(10**7, high)])
        step = random.choice([0, 0, 0, 0, 1, -1, 1, -1, 2, -2, random.randint(-50, 50)])
        if isinstance(value, int):
            return int(base) + step
        return round(base + step / random.choice([1, 2, 2, 4, 10, 100]), 6)

    def letter(self, slot: Habit) -> str:
        """Of the suite's, or of the same kinds."""
        alike = [one for one in LETTERS if one.translate(KINDS) in slot.kinds]
        sources = [slot.letters, slot.letters, alike, list(self.random.choice(self.texts))]
        sources += [list(WIDE_LETTERS)] * 3 * self.is_wide
        return self.random.choice(self.random.choice(sources) or slot.letters or "a")

    def text(self, value: str, slot: Habit) -> str:
        random = self.random
        if slot.vocabulary and self.chance(0.6):
            return random.choice(slot.vocabulary)
        if slot.name == "[].key" and self.chance(0.8):  # one that the script's text may define
            texts = [one for one in self.nearby if isinstance(one, str)]
            return str(random.choice(re.findall(r"[^\W\d]\w*", random.choice(texts))))
        if "\n" in value and self.chance(0.25):  # a line of another test's
            lines, at = value.splitlines(True), random.randint(0, value.count("\n"))
            lines[at : at + random.randint(0, 1)] = [random.choice(slot.lines)]
            return "".join(lines)
        if " " in value and self.chance(0.06):  # other spacing around one kind of mark
            mark = random.choice(re.findall(r"[^\w\s]", value))
            spaced = random.choice(["{}", " {}", "{} ", " {} ", "  {}  "]).format(mark)
            return re.sub(f" *{re.escape(mark)} *", lambda _: spaced, value)
        if self.chance(0.1):  # of few letters, so that they repeat
            letters = [self.letter(slot) for _ in range(random.randint(1, 5))]
            return "".join(random.choices(letters, k=random.randint(0, 12)))
        if self.chance(0.2):
            return self.spliced(value, slot)
        words = TOKEN.findall(value)
        tokens = random.choice([words, words, list(value), value.splitlines(True)]) or [""]
        index = random.randrange(len(tokens))
        if self.chance(0.1):
            tokens.insert(random.randrange(len(tokens)), tokens.pop(index))
        else:
            tokens[index] = self.token(tokens[index], tokens, slot)
        return "".join(tokens)

    def spliced(self, value: str, slot: Habit) -> str:
        """Whole pieces: of itself, of another input of the suite's, or of another argument."""
        random = self.random
        texts = [one for one in [*slot.values, *self.nearby] if isinstance(one, str)]
        donor, own = TOKEN.findall(random.choice([value, *texts])), TOKEN.findall(value)
        start, end = sorted(random.choices(range(len(donor) + 1), k=2))
        piece, whole = "".join(donor[start:end]), "".join(donor)
        cut = random.randint(0, len(own))
        head, tail = "".join(own[:cut]), "".join(own[cut:])
        space = " " * (" " in slot.letters)
        options = [piece, head, tail, value[::-1], tail + head, head + piece + tail, head + piece]
        options += [value + space + whole, whole + space + value, value + value[::-1]]
        options += ["".join(donor[:start]) + value + "".join(donor[end:])]
        return random.choice(options)

    def token(self, old: str, others: list[str], slot: Habit) -> str:
        random = self.random
        letters = [self.letter(slot), self.letter(slot)]
        new = random.choice(random.choice([slot.tokens or letters, letters, others, self.texts]))
        edits = ["", new, new, old + new, new + old, old + letters[0], letters[0] + old, old * 2]
        edits += [old.swapcase(), old * random.randint(3, 12) if len(old) == 1 else old[:-1]]
        if old.isdecimal():
            near = [int(old) + 1, int(old) - 1, int(random.choice(self.numbers)), 0, int(old) * 10]
            near += [int(random.choice(self.numbers)) + 1, random.randint(1, 12)]
            edits += [str(abs(one)).zfill(len(old) * old.startswith("0")) for one in near]
        return random.choice(edits)

    def items(self, value: Any, slot: Habit) -> list[Any]:
        random, items = self.random, list(value)
        if not items:
            return [
                self.afresh(self.habits.inner(slot.name, [], 0))
                for _ in range(random.randint(1, 5))
            ]
        index = random.randrange(len(items))
        inner = self.habits.inner(slot.name, value, index)
        is_a_field = inner not in (slot.name, f"{slot.name}[]")
        if is_a_field or self.chance(0.35):
            items[index] = self.vary(items[index], inner)
            return items
        if self.chance(0.2):
            return self.scattered(items)
        if self.chance(0.25):  # from few values, so that they tie
            pool = [self.afresh(inner) for _ in range(random.randint(1, 8))]
            size = random.choice([len(items), random.randint(0, 9)])
            return random.choices(pool, k=size) if self.chance(0.6) else pool
        if isinstance(items[0], list) and rules.is_rectangular(items) and self.chance(0.3):
            return self.reshaped(items, inner)
        return self.rearranged(items, slot, self.vary(items[index], inner))

    def scattered(self, items: list[Any]) -> list[Any]:
        """Items like these, whose whole numbers are all drawn from one small range."""
        numbers = [one for one in self.nearby if type(one) is int]
        low = self.random.choice([min(numbers), 0, 1])
        high = self.random.choice([max(numbers), max(numbers) - 1, self.random.randint(2, 12)])

        def redrawn(item: Any) -> Any:
            if isinstance(item, SEQUENCES):
                return type(item)(map(redrawn, item))
            return self.random.randint(low, high) if type(item) is int else item

        return list(map(redrawn, self.random.choices(items, k=self.random.randint(2, 9))))

    def rearranged(self, items: list[Any], slot: Habit, new: Any) -> list[Any]:
        random = self.random
        index = random.randrange(len(items))
        start, end = sorted(random.choices(range(len(items) + 1), k=2))
        donor = list(random.choice([items, *(v for v in slot.values if isinstance(v, SEQUENCES))]))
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
        if slot.name in self.habits.nested:
            options += [items[:start] + [items[start:end]] + items[end:]] * 2
        return random.choice(options)

    def reshaped(self, rows: list[Any], inner: str) -> list[Any]:
        """One column more or less; and often one row too, which keeps a square."""
        if self.chance(0.5):
            rows = [row[:-1] for row in rows]
            return rows[:-1] if self.chance(0.5) else rows
        rows = [[*row, self.afresh(f"{inner}[]")] for row in rows]
        return [*rows, self.random.choice(rows)[::-1]] if self.chance(0.5) else rows

    def mapping(self, value: dict[Any, Any], slot: Habit) -> dict[Any, Any]:
        random, result = self.random, dict(value)
        action = random.randrange(9) if value else 0
        if action == 0:
            donor = random.choice([one for one in slot.values if isinstance(one, dict)])
            return dict([*result.items(), random.choice(list(donor.items()))])
        if action == 1:
            return dict(random.sample(list(value.items()), len(value)))
        key = random.choice(list(value))
        inner = self.habits.inner(slot.name, value, key)
        if action == 2:
            del result[key]
        elif action in (3, 4, 5) and inner.endswith("[]"):
            item = result.pop(key) if action == 3 else self.vary(value[key], inner)
            result[self.vary(key, f"{slot.name}.key")] = item
        else:
            result[key] = self.vary(value[key], inner)
        return result


def repaired(value: Any, slot: Habit) -> Any:
    """Chance seldom keeps these habits."""
    kept = {rule.holds for rule in slot.rules}
    if isinstance(value, (list, tuple)) and rules.is_distinct in kept:
        value = type(value)({repr(item): item for item in value}.values())
    if isinstance(value, (list, tuple)) and rules.ascends in kept:
        value = type(value)(sorted(value))
    return value
