"""What the kit asks of the probe, and what it gets back."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

GENERATED = re.compile(r"generated_(hole|reach)_[0-9a-f]{6}")  # in the name of a written test

# How far a test can be trusted not to reject a right solution. Only a safe one is ever written.
SAFE, UNLIKE, UNFAIR = 0, 1, 2


class Doubt(NamedTuple):
    level: int = SAFE  # UNLIKE: the input is unlike the suite's. UNFAIR: no test is offered
    why: str = ""


@dataclass
class Job:
    suite: str
    own_tests: list[str]  # the workspace's test files
    hidden_tests: list[str]  # the pinned ones that the suite hands to another process
    public_tests: list[str]
    roots: list[str]  # the workspace's folders from which modules are imported
    changed: dict[str, set[int]]  # the lines that the reference changed, by file
    request: str  # with the docstrings of the changed code
    words: set[str]  # the names and attributes in the author's tests
    given: set[str]  # the parameters of the baseline's constructors
    texts: set[str]  # the text in them
    constants: list[Any]  # the numbers and text in the code
    siblings: list[set[str]]  # text that the reference lists together, as in ("+", "-")
    domain: str  # the source of domain.py
    rights: list[str]  # the right-* candidates, each in a folder of its name
    seconds: float
    private: str = ""  # where the probe's own files are
    recording: str = ""  # packed; so are the corpus and the hints. Only the probe unpacks them
    corpus: str = ""
    hints: list[str] = field(default_factory=list)
    reach: list[str] = field(default_factory=list)  # as PATH:LINE; one must run to meet the mutant

    def mentions(self, name: str) -> bool:
        """Whether a solution's author could know this name."""
        if name in self.words or name in self.given:
            return True
        return bool(re.search(rf"\b{re.escape(name)}\b", self.request))

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, " ".join(self.request.split()), re.IGNORECASE))


class Line(NamedTuple):
    """A statement of a test, and what the test is to assert of it."""

    source: str
    kind: str = "statement"  # or value, object or raises
    expected: str = ""  # the value's source, or the exception's name
    tolerance: float = 0
    phrase: str = ""  # of the exception's wording, if that is the difference


class Draft(NamedTuple):
    """A test as the probe proposes it. It proves nothing until it is graded."""

    lines: tuple[Line, ...]
    imports: tuple[tuple[str, str], ...]  # each name that it may need, and the statement for it
    owner: str  # the test class whose fixtures or helpers it uses
    home: str  # the hidden test file whose calls it varies, if not the suite's
    reference: str  # what the last line gives, for a person to read
    doubt: Doubt
    hint: str  # packed, to try on other rivals

    @staticmethod
    def read(fields: list[Any]) -> Draft:
        """From JSON. Raises ValueError or TypeError if that is damaged."""
        lines, imports, owner, home, reference, (level, why), hint = fields
        return Draft(
            tuple(
                Line(str(source), str(kind), str(expected), float(tolerance), str(phrase))
                for source, kind, expected, tolerance, phrase in lines
            ),
            tuple((str(name), str(statement)) for name, statement in imports),
            str(owner),
            str(home),
            str(reference),
            Doubt(int(level), str(why)),
            str(hint),
        )
