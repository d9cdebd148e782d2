"""What the suite's inputs have in common. An input that keeps to it is *like the suite's*.

A *slot* is a parameter, or a part of one such as `grid[][]`. Habits are learnt for each slot.
"""

from __future__ import annotations

import re
import string
from collections import defaultdict
from collections.abc import Collection, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import permutations
from typing import Any

from factorykit.holes.probe import graphs, replay, rules, tracing
from factorykit.holes.probe.messages import Job
from factorykit.holes.probe.rules import Rule
from factorykit.holes.probe.scripts import VARIABLE, Code, Script, Step, literal, rebuilt

NUMBERS = (int, float, Decimal, Fraction)
SEQUENCES = (list, tuple, set, frozenset)
SIZED = (str, bytes, dict, *SEQUENCES)
KINDS = str.maketrans(string.ascii_letters + string.digits, "a" * 26 + "A" * 26 + "0" * 10)
TOKEN = re.compile(r"\d+|[^\W\d]+|.", re.DOTALL)
MANY = 5  # different values, which are taken to show a slot's whole range
OUTWEIGH_A_STRAY = 5  # inputs that keep a rule, for each that breaks it
PRECISION = r"\.(eps\w*|tol\w*|precision)$"
UPPER_LIMIT = r"at most|up to|(less|smaller|more|larger) than \d|between \d|\d (to|and) \d|exceed"
AT_LEAST_TWO = r"at least (two|2)\b|(two|2) or more|\bpairs? of|second (small|large)|two \w+ that"


def is_number(value: Any) -> bool:
    return type(value) in NUMBERS and str(value).lstrip("-")[:1].isdigit()


def letter_pairs(text: str) -> set[tuple[str, str]]:
    """Which kinds of character follow which, and which begin and end the text."""
    kinds = ["", *text.lower().translate(KINDS), ""]
    return set(zip(kinds, kinds[1:]))


def keeps(rule: Rule, examples: list[tuple[Any, ...]], is_named: bool) -> bool:
    verdicts = [rule.judge(*example) for example in examples]
    kept, broken = verdicts.count(True), verdicts.count(False)
    if is_named:  # a stray test does not undo what the request says
        return kept >= OUTWEIGH_A_STRAY * broken
    return not broken and kept >= rule.examples


class Slot:
    def __init__(self, name: str, seen: list[Any], guessed: list[Any], job: Job) -> None:
        """`guessed` values only stand in where the suite shows none."""
        self.name = name
        self.job = job
        self.values = list({literal(value): value for value in seen + guessed}.values())
        self.known = {literal(value) for value in self.values}
        self.learn_numbers([value for value in seen + guessed if is_number(value)])
        self.learn_text([value for value in seen + guessed if isinstance(value, str)])
        self.learn_sizes([value for value in self.values if isinstance(value, SIZED)])
        function = name.rpartition(".")[0].rpartition(".")[2]
        examples = [(value,) for value in {literal(value): value for value in seen}.values()]
        self.rules = [
            rule
            for rule in rules.RULES
            if not (rule.unless and re.search(rule.unless, function))
            and keeps(rule, examples, bool(rule.words) and job.says(rule.words))
        ]

    def learn_numbers(self, numbers: list[Any]) -> None:
        self.low = min(numbers, default=1)
        self.high = max(numbers, default=1)
        self.floor = min(self.low, 1) if self.low >= 0 else 2 * self.low - 10
        self.ceiling = 2 * max(self.high, 0) + 10
        is_item = self.name.endswith("]")
        different = len(set(numbers))
        is_a_code = 1 < different <= 3 and self.high <= 3 and len(numbers) >= 3 * different
        is_a_share = 0 <= self.low <= self.high <= 1 and float in map(type, numbers)
        if different >= MANY and not is_item:
            self.floor = self.low
            if self.job.says(UPPER_LIMIT):
                self.ceiling = self.high
        elif is_a_code:
            self.floor, self.ceiling = self.low, self.high
        elif is_a_share:
            self.ceiling = 1
        elif is_item and self.high <= 9 and self.job.says("digits"):
            self.ceiling = 9
        if not is_item:
            self.read_bounds(self.name.rpartition(".")[2])

    def read_bounds(self, name: str) -> None:
        """As in `1 <= n <= 9` or `n is from 1 to 9`, unless the suite goes beyond them."""
        word = rf"\b{re.escape(name)}\b"
        bounds = re.findall(rf"{word} ?([<>])(=?) ?(-?\d+)\b(?! ?[*^.]\S)", self.job.request)
        for number, sign, equal in re.findall(rf"(-?\d+) ?(<)(=?) ?{word}", self.job.request):
            bounds.append((sign.replace("<", ">"), equal, number))
        spans = r"(?:in [({\[]|between |from )(\d+)(?:, \d+)*(?:, | and | to )(\d+)\b"
        for least, most in re.findall(rf"{word}\W+(?:\w+ ){{0,3}}{spans}", self.job.request):
            bounds += [(">", "=", least), ("<", "=", most)]
        for sign, equal, number in bounds:
            if sign == "<" and self.high <= (most := int(number) - (not equal)):
                self.ceiling = min(self.ceiling, most)
            elif sign == ">" and self.low >= (least := int(number) + (not equal)):
                self.floor = max(self.floor, least)

    def learn_text(self, texts: list[str]) -> None:
        self.tokens = [token for text in texts for token in TOKEN.findall(text)][:2000]
        self.letters = sorted(set("".join(texts)))
        self.kinds = set("".join(texts).translate(KINDS))
        self.pairs = {pair for text in texts for pair in letter_pairs(text)} | {("a", "a")}
        alphabet = [letter for letter in self.letters if letter.isalnum()]
        total = sum(letter.isalnum() for text in set(texts) for letter in text)
        is_binary = alphabet and set(alphabet) <= {"0", "1"} and total > 1
        self.has_alphabet = is_binary or (len(alphabet) <= 4 and total >= 5 * len(alphabet) + 2)
        forms = {self.form(text) for text in texts}
        has_form = len(forms) == 1 and len(set(texts)) > 1 and self.kinds & {"0"}
        self.forms = forms if has_form else set()
        listed = [group for group in self.job.siblings if group.intersection(texts)]
        self.vocabulary = sorted(set(texts).union(*listed)) if listed else []
        self.is_choice = bool(listed) and set(texts) <= set().union(*listed)

    @staticmethod
    def form(text: str) -> str:
        return re.sub(r"(\w)\1+", r"\1", text.translate(KINDS))

    def learn_sizes(self, sized: list[Any]) -> None:
        lengths = [len(value) for value in sized] or [0]
        is_item = self.name.endswith(("]", ".key"))
        is_fixed = len(set(lengths)) == 1 and (len(sized) > 3 or (is_item and len(sized) > 1))
        is_a_row = self.name.endswith("]") and lengths[0] > 3
        if is_fixed and not is_a_row and lengths[0] <= 4:
            self.lengths = range(lengths[0], lengths[0] + 1)
        else:
            shortest = min(*lengths, 2 if self.job.says(AT_LEAST_TWO) else 1)
            self.lengths = range(shortest, max(2 * max(lengths) + 4, 10))
        records = [value for value in sized if isinstance(value, dict)]
        self.keys = set.intersection(*map(set, records)) if records else set()

    def objection(self, value: Any) -> str:
        """How a value is unlike the suite's; empty if it is not."""
        if isinstance(value, Code) or literal(value) in self.known:
            return self.broken_rule(value)
        if is_number(value):
            if re.search(PRECISION, self.name):
                return "is another precision"
            is_positive = self.low > 0 and type(value) is not int and value > 0 and self.low < 1
            if value > self.ceiling or (value < self.floor and not is_positive):
                return "is out of their range"
        if isinstance(value, str) and value not in self.vocabulary and self.is_strange(value):
            return "has other characters, or another form"
        if isinstance(value, SIZED) and len(value) not in self.lengths:
            return "has another length" if value else "is empty"
        return self.broken_rule(value)

    def broken_rule(self, value: Any) -> str:
        return next((rule.breach for rule in self.rules if rule.judge(value) is False), "")

    def is_strange(self, text: str) -> bool:
        if self.is_choice or not self.kinds.issuperset(text.translate(KINDS)):
            return True
        if self.has_alphabet and not set(text) <= set(self.letters):
            return True
        if self.forms and self.form(text) not in self.forms:
            return True
        new_pairs = letter_pairs(text) - self.pairs if text else set()
        has_words = not self.kinds.isdisjoint("aA0")
        return any(has_words or " " in pair for pair in new_pairs)


class Habits:
    def __init__(self, job: Job, seeds: list[Script], guessed: list[Script]) -> None:
        self.job = job
        self.fields = {one for one in job.constants if isinstance(one, str) and len(one) > 1}
        self.seen = self.by_slot(seeds)
        self.guessed = self.by_slot(guessed)
        self.slots: dict[str, Slot] = {}
        self.traits: set[str] = set()  # those that the suite's own inputs show
        self.relations: dict[tuple[str, str], list[Rule]] = {}
        self.holds: dict[str, str] = {}  # the class of the objects that a slot holds
        for script in seeds + guessed:
            labels = {step.name: step.label for step in script.steps if step.makes_an_object}
            for slot, value in self.values_of(script):
                if isinstance(value, Code) and value.text in labels:
                    self.holds[slot] = labels[value.text]
        self.learn_relations(seeds, guessed)
        self.widen_to_thresholds()

    def __getitem__(self, name: str) -> Slot:
        if name not in self.slots:
            seen = self.seen.get(name, [])
            self.slots[name] = Slot(name, seen, self.guessed.get(name, []), self.job)
        return self.slots[name]

    def by_slot(self, scripts: list[Script]) -> dict[str, list[Any]]:
        found = defaultdict(list)
        for script in scripts:
            for slot, value in self.values_of(script):
                found[slot].append(value)
        return dict(found)

    def values_of(self, script: Script) -> Iterator[tuple[str, Any]]:
        """A list or dict counts where it is made, and in place of its variable within another."""
        containers: dict[Code, Any] = {}

        def spelt_out(leaf: Any) -> Any:
            return containers.get(leaf, leaf) if isinstance(leaf, Code) else leaf

        for step in script.steps:
            for value, slot, _ in step.arguments:
                whole = rebuilt(value, spelt_out)
                if not (isinstance(value, Code) and value in containers):
                    yield from self.parts(whole, slot)
                if step.is_value:
                    containers[Code(step.name)] = whole

    def parts(self, value: Any, slot: str) -> Iterator[tuple[str, Any]]:
        """A value and all within it, each with its slot."""
        yield slot, value
        if isinstance(value, dict):
            for key, item in value.items():
                if key not in self.fields:
                    yield from self.parts(key, f"{slot}.key")
                yield from self.parts(item, self.inner(slot, value, key))
        elif isinstance(value, SEQUENCES):
            for index, item in enumerate(value):
                yield from self.parts(item, self.inner(slot, value, index))

    def inner(self, slot: str, container: Any, key: Any) -> str:
        """The fields of a record have a slot each; the items of a collection share one."""
        if isinstance(container, dict):
            is_field = key in self.fields or len(set(map(type, container.values()))) > 1
        else:
            kinds = set(map(type, container))
            is_mixed = len(kinds - {float}) > 1 and list not in kinds and len(container) <= 4
            is_inside = slot.endswith("]")
            is_field = is_mixed and (is_inside or isinstance(container, tuple))
        return f"{slot}[{key}]" if is_field else f"{slot}[]"

    def learn_relations(self, seeds: list[Script], guessed: list[Script]) -> None:
        examples: dict[tuple[str, str], list[tuple[Any, ...]]] = defaultdict(list)
        for script in seeds:
            for slots, values in pairs_in(script, script.steps):
                if values not in examples[slots]:
                    examples[slots].append(values)
        for slots, pairs in examples.items():
            names = [re.escape(slot.rpartition(".")[2]) for slot in slots]
            for rule in rules.RELATIONS:
                is_named = bool(rule.names and re.search(rule.names, " ".join(names)))
                is_named |= bool(rule.words) and self.job.says(rule.words.format(*names))
                if keeps(rule, pairs, is_named):
                    self.relations.setdefault(slots, []).append(rule)

    def widen_to_thresholds(self) -> None:
        """A number in both the request and the code is one to cross, if the suite stays below."""
        stated = {
            int(one)
            for one in re.findall(r"\d+", re.sub(r"\d+ ?<=?|<=? ?\d+", "", self.job.request))
        }
        thresholds = stated.intersection(self.job.constants)
        numeric = [
            self[name]
            for name, values in self.seen.items()
            if any(map(is_number, values)) and not self.job.says(r"at most|up to|less than|exceed")
        ]
        if thresholds and numeric:
            slot = max(numeric, key=lambda slot: slot.high)
            if max(thresholds) > slot.high:
                slot.ceiling = max(slot.ceiling, 2 * max(thresholds))

    def objection(self, script: Script, exempt: Collection[int] = ()) -> str:
        """How a script is unlike the suite's, leaving out the steps that domain.py covers."""
        steps = [step for at, step in enumerate(script.steps) if at not in exempt]
        for slot, value in self.values_of(script._replace(steps=tuple(steps))):
            if isinstance(value, Code) and VARIABLE.match(value.text):
                continue
            if objection := self[slot].objection(value):
                return f"{slot.partition('.')[2]} {objection}"
            if isinstance(value, dict) and not self[slot].keys & self.fields <= value.keys():
                return f"{slot.partition('.')[2]} lacks a key"
        for (one, other), values in pairs_in(script, steps):
            for rule in self.relations.get((one, other), ()):
                if rule.judge(*values) is False:
                    return f"{one.rpartition('.')[2]} {rule.breach} {other.rpartition('.')[2]}"
        return ""

    def unknown_name(self, script: Script) -> str:
        """A keyword or an attribute that only the reference's author could know."""
        for step in script.steps:
            names = [one.keyword for one in step.arguments if one.keyword]
            names += re.findall(r"\.(\w+) = $", step.before)
            for name in names:
                if not self.job.mentions(name):
                    return f"neither the suite nor the request names {name}"
        return ""

    def strange_trait(self, traits: Collection[str], is_covered: bool) -> str:
        """One that no input of the suite shows, and that the request does not invite."""
        for trait in sorted(set(traits) - self.traits):
            is_about_the_outcome = trait == tracing.CLOSE_CALL or " raise " in trait
            if (is_about_the_outcome or not is_covered) and not self.is_harmless(trait):
                return trait
        return ""

    def is_harmless(self, trait: str) -> bool:
        says = self.job.says
        if trait == graphs.CYCLE:
            return says(rules.GRAPH) and not says(rules.ACYCLIC)
        if trait == graphs.SHARED:
            return says(rf"{rules.GRAPH}|\bdag\b|depend") and not says(r"\btrees?\b")
        if trait.startswith(graphs.ORDER):
            return not says(r"sorted|search tree|\bbst\b|heap|ascending")
        if found := re.fullmatch(graphs.ONE_WAY.format(r"(\w+)", r"(\w+)"), trait):
            return graphs.MIRRORED.format(*found.groups()) not in self.traits
        if found := re.fullmatch(replay.NO_RESULT.format(".*", "(None|inf)"), trait):
            return says(rf"\b{found[1]}(inity)?\b")
        return trait.startswith(graphs.MIRRORED[:5])


def pairs_in(
    script: Script, steps: Collection[Step]
) -> Iterator[tuple[tuple[str, str], tuple[Any, ...]]]:
    """Each two arguments of one call: their slots, and their values."""
    for step in steps:
        if len(step.arguments) > 1:
            for (one, first), (other, second) in permutations(script.given(step).items(), 2):
                yield (one, other), (first, second)
