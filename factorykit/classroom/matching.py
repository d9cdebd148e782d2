"""Finding a hand-in's row in a roster. A mark for the wrong person is worse than none.

The platform's id decides where there is one. Otherwise the name must fit a column that says who
a row is, letter for letter or, failing that, but for punctuation and lost accents.
"""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from factorykit.classroom.rosters import Roster

FIRST_NAME = re.compile(r"(first|given|fore)[ _-]?(name)?s?|vorname|prénom")
LAST_NAME = re.compile(r"(last|family|sur)[ _-]?(name)?s?|nachname|nom de famille")
NAME = re.compile(r"name|student$")
LOGIN = re.compile(r"login|user|ident|id$|\bid\b|mail|github|account|student.?n(o|r|um)")
GITHUB = re.compile(r"github([ _-]?(username|user|login))?")
SOMETHING_ELSE = re.compile(
    r"partner|tutor|teacher|instructor|advis|supervis|review|parent|guardian|\bta\b|middle|nick"
    r"|group|team|section|course|class|grade|mark|score|point|comment|note|paid|\(\d+\)$"
)
# Also Moodle's "Participant 510001" in any language, and "4101.0" from a script that saw a number.
ID = re.compile(r"(?:\D{3,})?(\d+)(?:\.0+)?")

Rows = frozenset[int]
NONE: Rows = frozenset()


class Person(NamedTuple):
    names: list[str]  # as handed in, and then without what may be the assignment's name
    ids: list[str]


class Match(NamedTuple):
    rows: Rows  # just one, if all is well
    is_loose: bool = False  # the roster spells the name otherwise


def exact(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def squashed(text: str) -> str:
    """Without spaces and punctuation."""
    return "".join(sign for sign in exact(text) if unicodedata.category(sign)[0] not in "PZ")


def without_accents(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))


def index(entries: Iterable[tuple[str, int]]) -> dict[str, Rows]:
    found = defaultdict(set)
    for key, number in entries:
        found[key].add(number)
    return {key: frozenset(numbers) for key, numbers in found.items() if key}


class Matcher:
    """Made for a whole class, which shows what one hand-in cannot: the columns that are meant."""

    def __init__(self, roster: Roster, people: list[Person], marks_column: int | None) -> None:
        self.body = roster.body
        self.headings = [exact(heading) for heading in roster.headings]
        self.usable = [
            column
            for column, heading in enumerate(self.headings)
            if column != marks_column and not SOMETHING_ELSE.search(heading)
        ]
        self.first = self.columns(FIRST_NAME, whole=True)
        self.last = self.columns(LAST_NAME, whole=True)
        self.logins = self.columns(LOGIN)
        taken = {*self.first, *self.last, *self.logins}
        self.names = [column for column in self.columns(NAME) if column not in taken]
        self.names += self.unnamed_column(people)

        self.by_exact = index(self.exact_keys())
        self.by_loose = index(self.loose_keys())
        self.by_canvas_name = index([*self.loose_keys(), *self.turned_keys()])
        github = self.columns(GITHUB, whole=True)
        usernames = self.cells(github or self.logins)
        self.by_username = index((exact(cell), number) for cell, number in usernames)
        self.expects_clones = bool(github) and len(people) > 1
        self.prefix = self.assignment_prefix(people)
        self.by_id = self.id_index(people)

    def match(self, person: Person) -> Match:
        named = self.by_name(person)
        if not person.ids or self.by_id is None:
            return named
        # The same name under another id is a namesake. Another's name under this id is a mix-up.
        rows = NONE.union(*(self.by_id.get(number, NONE) for number in person.ids))
        if rows and named.rows and rows.isdisjoint(named.rows):
            return Match(rows | named.rows)
        return Match(rows, is_loose=not named.rows)

    def by_name(self, person: Person) -> Match:
        name = person.names[0]
        if person.ids and name == squashed(name):  # Canvas: a login that looks so is a coincidence
            return Match(self.by_canvas_name.get(name, NONE), is_loose=True)
        rows = self.by_exact.get(exact(name), NONE)
        if self.prefix and self.prefix in self.prefixes(person):
            rows |= self.by_username.get(exact(name.removeprefix(self.prefix)), NONE)
        if rows:
            return Match(rows)
        return Match(self.by_loose.get(squashed(name), NONE), is_loose=True)

    def columns(self, pattern: re.Pattern[str], whole: bool = False) -> list[int]:
        fits = pattern.fullmatch if whole else pattern.search
        return [column for column in self.usable if fits(self.headings[column])]

    def cells(self, columns: list[int]) -> Iterator[tuple[str, int]]:
        return ((row[column], number) for number, row in self.body.items() for column in columns)

    def unnamed_column(self, people: list[Person]) -> list[int]:
        """Under a heading that we do not know, the column that holds most of the class's names."""
        wanted = {squashed(person.names[0]) for person in people} - {""}

        def hits(*columns: int) -> int:
            return len(wanted & {squashed(cell) for cell, _ in self.cells([*columns])})

        known = {*self.names, *self.logins}
        others = set(self.usable) - known - {*self.first, *self.last}
        best = max(sorted(others), key=hits, default=None)
        if best is None or hits(best) <= max(hits(*known), len(wanted) / 2):
            return []
        return [best]

    def full_names(self) -> Iterator[tuple[str, int]]:
        """In both orders, but only where the roster says which part is the last name."""
        for cell, number in self.cells(self.names):
            last, comma, first = cell.partition(",")
            yield cell, number
            if comma:
                yield f"{first} {last}", number
        for number, row in self.body.items() if self.first and self.last else ():
            first, last = row[self.first[0]], row[self.last[0]]
            yield f"{first} {last}", number
            yield f"{last}, {first}", number

    def exact_keys(self) -> Iterator[tuple[str, int]]:
        for text, number in [*self.full_names(), *self.cells(self.logins)]:
            yield exact(text), number
            yield exact(text.partition("@")[0]), number

    def loose_keys(self) -> Iterator[tuple[str, int]]:
        """Names only: the logins ann-e and anne are two people."""
        for name, number in self.full_names():
            yield squashed(name), number
            yield without_accents(squashed(name)), number

    def turned_keys(self) -> Iterator[tuple[str, int]]:
        """Canvas puts the last name first, and a last name may have several words."""
        for name, number in self.full_names():
            words = without_accents(name).split()
            for split in range(1, min(len(words), 6)):
                yield squashed("".join(words[split:] + words[:split])), number

    def prefixes(self, person: Person) -> set[str]:
        """What may stand before a username: GitHub Classroom names a clone ASSIGNMENT-USERNAME."""
        name, *readings = person.names
        if self.expects_clones and not readings:
            readings = [name[dash.end() :] for dash in re.finditer("-", name)]
        return {name.removesuffix(reading) for reading in readings if name.endswith(reading)}

    def assignment_prefix(self, people: list[Person]) -> str:
        """The one that leaves the most usernames. Both parts may hold dashes, so a tie is none."""
        votes = Counter(
            prefix
            for person in people
            for prefix in {"", *self.prefixes(person)}
            if exact(person.names[0].removeprefix(prefix)) in self.by_username
        )
        best, second, *_ = [*votes.most_common(2), ("", 0), ("", 0)]
        return best[0] if best[1] > second[1] else ""

    def id_index(self, people: list[Person]) -> dict[str, Rows] | None:
        """The rows by the platform's id, if a column holds that. A school's numbers are others."""
        if "id" in self.headings and {"student", "sis login id", "sis user id"} & {*self.headings}:
            return self.numbers_in(self.headings.index("id"))
        if any(cell.startswith("Participant ") for cell, _ in self.cells([0])):
            return self.numbers_in(0)
        indexes = [self.numbers_in(column) for column in self.usable]
        best = max(indexes, key=lambda found: self.agreement(found, people), default={})
        return best if self.agreement(best, people) else None

    def numbers_in(self, column: int) -> dict[str, Rows]:
        found = [(ID.fullmatch(cell.strip()), number) for cell, number in self.cells([column])]
        return index((digits[1], number) for digits, number in found if digits)

    def agreement(self, by_number: dict[str, Rows], people: list[Person]) -> int:
        """How many people have their id in this column of a row that has their name."""
        return sum(
            not by_number[number].isdisjoint(self.by_name(person).rows)
            for person in people
            for number in person.ids
            if number in by_number
        )
