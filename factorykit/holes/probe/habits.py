"""What the suite's inputs have in common. An input that keeps to it is *like the suite's*.

A *slot* is a parameter, or a part of one such as `grid[][]`. Habits are learnt for each slot.
"""

from __future__ import annotations

import re
import string
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import permutations
from typing import Any

from factorykit.holes.probe import rules
from factorykit.holes.probe.rules import Rule
from factorykit.holes.probe.scripts import REFUSAL, Brief, is_in
from factorykit.holes.probe.values import SEQUENCES, Code, Site, sites_of

SIZED = (str, bytes, dict, *SEQUENCES)
KINDS = str.maketrans(string.ascii_letters + string.digits, "a" * 26 + "A" * 26 + "0" * 10)
TOKEN = re.compile(r"\d+|[^\W\d]+|.", re.DOTALL)
MANY = 5  # different values, which are taken to show a slot's whole range
UPPER_LIMIT = r"at most|up to|(less|smaller|more|larger) than \d|between \d|\d (to|and) \d|exceed"
SPAN = r"(?:in [({\[]|between |from )(-?\d+)(?:, \d+)*(?:, | and | to )(\d+)\b(?![*^,]\S)"
MAY_BE_EMPTY = r"\bof 0 to \d|(may|can) be empty|possibly empty|(if|for) (\w+ ){1,3}empty"
AT_LEAST_TWO = r"at least (two|2)\b|(two|2) or more|\bpairs? of|second (small|large)|two \w+ that"


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def letter_pairs(text: str) -> set[tuple[str, str]]:
    """Which kinds of character follow which, and which begin and end the text."""
    kinds = ["", *text.lower().translate(KINDS), ""]
    return set(zip(kinds, kinds[1:]))


class Habit:
    def __init__(self, name: str, seen: list[Any], job: Brief) -> None:
        self.name = name
        self.job = job
        self.known = {repr(value): value for value in seen}
        self.values = list(self.known.values())
        self.learn_numbers([value for value in seen if is_number(value)])
        self.learn_text([value for value in self.values if isinstance(value, str)])
        self.learn_sizes([value for value in self.values if isinstance(value, SIZED)])
        examples = [(value,) for value in self.values]
        self.rules = [
            rule
            for rule in rules.RULES
            if rule.is_kept(examples, bool(rule.words) and job.says(rule.words))
            and not (rule.unless and is_in(rule.unless, f"{name} {job.request}"))
        ]

    def learn_numbers(self, numbers: list[Any]) -> None:
        low, high = min(numbers, default=1), max(numbers, default=1)
        self.floor = min(low, 1) if low >= 0 else 2 * low - 10
        self.ceiling = 2 * max(high, 0) + 10
        if not numbers:
            return
        is_item, different = self.name.endswith("]"), len(set(numbers))
        stated = set(map(int, re.findall(r"(?<![<=]) (\d{1,9})\b(?! ?<)", self.job.request)))
        if different >= MANY and not is_item:
            self.floor = low
            self.ceiling = high if self.job.says(UPPER_LIMIT) else self.ceiling
        elif 1 < different <= 3 and high <= 3 and len(numbers) >= 3 * different:  # a code
            self.floor, self.ceiling = low, high
        elif 0 <= low <= high <= 1 and float in map(type, numbers):  # a share
            self.ceiling = 1
        elif is_item and high <= 9 and self.job.says("digits"):
            self.ceiling = 9
        # A number in both the request and the code is one to cross.
        if not self.job.says(UPPER_LIMIT) and (thresholds := stated & {*self.job.constants}):
            self.ceiling = max(self.ceiling, 2 * max(thresholds) * (high > 9))
        self.read_bounds(low, high)

    def read_bounds(self, low: float, high: float) -> None:
        """As in `1 <= n <= 9` or `n is from 1 to 9`. A request's only span is every number's."""
        word, request = rf"\b{re.escape(self.name.rpartition('.')[2])}\b", self.job.request
        bounds = re.findall(rf"{word} ?([<>])(=?) ?(-?\d+)\b(?! ?[*^.]\S)", request)
        bounds += [(">", same, n) for n, same in re.findall(rf"(-?\d+) ?<(=?) ?{word}", request)]
        spans = re.findall(rf"{word}\W+(?:\w+ ){{0,4}}{SPAN}", request)
        unnamed = re.findall(rf"(?<! is an )\b(?:int|integer|number)s? {SPAN}", request)
        for least, most in spans or (unnamed if len(unnamed) == 1 else []):
            bounds += [(">", "=", least), ("<", "=", most)]
        for sign, same, number in bounds:
            if sign == "<" and high <= (most := int(number) - (not same)):
                self.ceiling = min(most, 10 * self.ceiling)
            elif sign == ">" and low >= (least := int(number) + (not same)):
                self.floor = max(least, -self.ceiling)

    def learn_text(self, texts: list[str]) -> None:
        whole = "".join(texts)
        self.tokens = [token for text in texts for token in TOKEN.findall(text)][:2000]
        self.lines = [line for text in texts if "\n" in text for line in text.splitlines(True)]
        self.letters = sorted(set(whole))
        self.kinds = set(whole.translate(KINDS))
        self.pairs = {pair for text in texts for pair in letter_pairs(text)} | {("a", "a")}
        used = [letter for letter in whole if letter.isalnum()]
        is_binary = used[1:] and set(used) <= {"0", "1"}
        self.has_alphabet = is_binary or 5 * len(set(used)) + 2 <= len(used) and len(set(used)) < 5
        has_units = self.kinds > {"0"} and 0 < len(set(filter(str.isalpha, whole))) < 5
        self.forms = {re.sub(r"\d+", "0", text) for text in texts if has_units}  # as in 1h30m
        listed = [group for group in self.job.siblings if group.intersection(texts)]
        self.vocabulary = sorted(set(texts).union(*listed)) if listed else []
        self.is_choice = bool(listed) and set(texts) <= set().union(*listed)

    def learn_sizes(self, sized: list[Any]) -> None:
        lengths = [len(value) for value in sized] or [0]
        is_item = self.name.endswith(("]", ".key"))
        is_fixed = len(set(lengths)) == 1 and (len(sized) > 3 or (is_item and len(sized) > 1))
        if is_fixed and lengths[0] <= 3 or all(type(one) is tuple for one in sized) and is_item:
            self.lengths = range(min(lengths), max(lengths) + 1)
        else:
            shortest = min(*lengths, 2 if self.job.says(AT_LEAST_TWO) else 1)
            shortest = 0 if not is_item and self.job.says(MAY_BE_EMPTY) else shortest
            self.lengths = range(shortest, max(2 * max(lengths) + 4, 10))
        records = [set(value) for value in sized if isinstance(value, dict)]
        self.keys = set.intersection(*records, {*self.job.constants}) if records else set()

    def objection(self, value: Any, is_lenient: bool = False) -> str:
        """How a value is unlike the suite's. Lenient, it minds only what may be no input at all."""
        if isinstance(value, Code) or repr(value) in self.known:
            return ""
        if type(value) not in map(type, self.values):
            return "is of another type"
        breaches = (rule.breach for rule in self.rules if rule.judge(value) is False)
        if is_lenient:  # a width or a count of 0 is none, but an item may be anything
            is_setting = is_number(value) and not self.name.endswith("]")
            is_too_low = is_setting and value <= 0 <= self.floor and value < self.floor
            return "is out of their range" if is_too_low else next(breaches, "")
        if is_number(value) and re.search(r"\.(eps\w*|tol\w*|precision)$", self.name):
            return "is another precision"
        if is_number(value) and not self.floor <= value <= self.ceiling:
            return "is out of their range"
        if isinstance(value, str) and value not in self.vocabulary and self.is_strange(value):
            return "has other characters, or another form"
        if isinstance(value, SIZED) and len(value) not in self.lengths:
            return "has another length" if value else "is empty"
        if isinstance(value, dict) and not self.keys <= value.keys():
            return "lacks a key"
        return next(breaches, "")

    def is_strange(self, text: str) -> bool:
        if self.is_choice or not self.kinds.issuperset(text.translate(KINDS)):
            return True
        if self.has_alphabet and not set(text) <= set(self.letters):
            return True
        if self.forms and re.sub(r"\d+", "0", text) not in self.forms:
            return True
        new_pairs = letter_pairs(text) - self.pairs if text else set()
        has_words = not self.kinds.isdisjoint("aA0")
        return any(has_words or " " in pair for pair in new_pairs)


class Habits:
    def __init__(self, job: Brief) -> None:
        self.job = job
        self.fields = {one for one in job.constants if isinstance(one, str) and len(one) > 1}
        self.slots: dict[str, Habit] = {}
        self.seen: dict[str, list[Any]] = defaultdict(list)
        self.nested = {  # slots whose lists hold both lists and other values, to any depth
            site.slot
            for seed in job.seeds
            for site in sites_of(seed, job)
            if isinstance(site.value, list) and {list} < set(map(type, site.value))
        }
        examples: dict[tuple[str, str], dict[str, tuple[Any, ...]]] = defaultdict(dict)
        for seed in job.seeds:
            sites = sites_of(seed, job)
            for site in sites:
                for slot, value in self.parts(site.slot, site.value):
                    self.seen[slot].append(value)
            for slots, values in pairs_in(sites):
                if seed.lines[-1].kind != REFUSAL:
                    examples[slots][repr(values)] = values
        # A project tests a few odd inputs, but a fix may change what becomes of the others.
        sites = [site for seed in job.demands for site in sites_of(seed, job)]
        own = [(value,) for site in sites for _, value in self.parts(site.slot, site.value)]
        kept = [rule for rule in rules.FLAWS if rule.is_kept(own, is_named=False)]
        self.flaws = [rules.BLANKS, *kept] if job.demands else []
        self.relations = {
            slots: list(self.kept_between(slots, list(pairs.values())))
            for slots, pairs in examples.items()
        }

    def __getitem__(self, name: str) -> Habit:
        if name not in self.slots:
            self.slots[name] = Habit(name, self.seen.get(name, []), self.job)
        return self.slots[name]

    def parts(self, slot: str, value: Any) -> Iterator[tuple[str, Any]]:
        """A value and all within it, each with its slot."""
        yield slot, value
        if isinstance(value, dict):
            for key, item in value.items():
                if key not in self.fields:
                    yield from self.parts(f"{slot}.key", key)
                yield from self.parts(self.inner(slot, value, key), item)
        elif isinstance(value, SEQUENCES):
            for index, item in enumerate(value):
                yield from self.parts(self.inner(slot, value, index), item)

    def inner(self, slot: str, container: Any, key: Any) -> str:
        """The fields of a record have a slot each; the items of a collection share one."""
        if slot in self.nested:
            return slot
        if isinstance(container, dict):
            is_field = key in self.fields or len(set(map(type, container.values()))) > 1
        else:
            kinds = set(map(type, container))
            is_mixed = len(kinds - {float}) > 1 and list not in kinds and len(container) <= 4
            is_field = is_mixed and isinstance(container, tuple)
        return f"{slot}[{key}]" if is_field else f"{slot}[]"

    def kept_between(self, slots: tuple[str, str], pairs: list[tuple[Any, ...]]) -> Iterator[Rule]:
        names = [re.escape(slot.rpartition(".")[2]) for slot in slots]
        for rule in rules.RELATIONS:
            is_named = bool(rule.names and re.search(rule.names, " ".join(names)))
            is_named |= bool(rule.words) and self.job.says(rule.words.format(*names))
            if rule.is_kept(pairs, is_named):
                yield rule

    def objection(
        self, sites: list[Site], ruled: Collection[str] = (), is_lenient: bool = False
    ) -> str:
        """How a script is unlike the suite's, but for the functions that domain.py rules on."""
        sites = [site for site in sites if site.slot.partition(".")[0] not in ruled]
        for site in sites:
            for slot, value in self.parts(site.slot, site.value):
                flaws = (rule.breach for rule in self.flaws if rule.judge(value) is False)
                if objection := self[slot].objection(value, is_lenient) or next(flaws, ""):
                    return f"{short(slot)} {objection}"
        for (one, other), values in pairs_in(sites):
            for rule in self.relations.get((one, other), ()):
                if rule.judge(*values) is False:
                    return f"{short(one)} {rule.breach} {short(other)}"
        return ""


def short(slot: str) -> str:
    callee, _, name = slot.partition(".")
    return f"argument {int(name[0]) + 1} of {callee}" if name[:1].isdigit() else name


def pairs_in(sites: list[Site]) -> Iterator[tuple[tuple[str, str], tuple[Any, Any]]]:
    """Each two arguments of one call: their slots, and their values."""
    variables = {site.key: site.value for site in sites if site.callee == "="}
    calls = defaultdict(list)
    for site in (site for site in sites if site.call_end and not isinstance(site.value, bool)):
        value = variables.get(repr(site.value)) if isinstance(site.value, Code) else site.value
        calls[site.line, site.call_end].append((site.slot, value))
    for arguments in calls.values():
        for (one, first), (other, second) in permutations(arguments[:6], 2):
            yield (one, other), (first, second)
