"""What the kit and the probe tell each other."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

# The kinds of line. A WITH stays open until the script ends.
STEP, WITH = "step", "with"
COPY = "copy"  # the definition of a function of the tests, whose values are varied too
LOOK = "look"  # the suite asserts its value
RULE = "rule"  # the suite asserts that it is true, which may allow several results
ASIDE = "aside"  # a result that the test does not assert, or only by a rule
REFUSAL = "refusal"  # the suite expects an exception
GUESS = "guess"  # a call that only the request names: its result counts unless it is None

# The kinds of outcome. A REPR stands in for a value that has no source; an OBJECT has neither.
DONE, VALUE, REPR, OBJECT, RAISES = "done", "value", "repr", "object", "raises"
WORDS, OTHER = "words", "other"  # what a test may ask: that text in any spacing; any value but that
HANGS, DIES = "does not finish", "ends the process"

SAFE, UNLIKE, UNFAIR = range(3)  # how far an input is in doubt
GENERATED = "test_generated_"
PUBLIC = "public"  # the name of the venue, in the suite, of what public tests do
GUESSED = "guessed"  # the origin of a seed that is no test of the suite's


class Line(NamedTuple):
    source: str
    kind: str = STEP
    tolerance: float = 0
    error: str = ""  # for a refusal: the exception, as the test spells it
    phrase: str = ""  # and the pattern for its wording


class Venue(NamedTuple):
    """The test in whose place a script runs, with its module's names and its fixtures."""

    file: str
    owner: str  # its class
    name: str
    is_pytest: bool = False
    has_set_up: bool = False  # its class prepares something
    fixtures: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()


class Script(NamedTuple):
    venue: Venue
    lines: tuple[Line, ...]
    oddity: str = ""  # how an edit made it unlike the suite's, where its values do not show that

    @property
    def text(self) -> str:
        return "\n".join(line.source for line in self.lines)

    @property
    def awaits(self) -> bool:
        own = [line.source for line in self.lines if not line.source.startswith("async def ")]
        return any("await " in source or "async with" in source for source in own)


class Effect(NamedTuple):
    """Of one line."""

    kind: str
    text: str = ""  # a value's source, or an exception's as a test would spell it
    classes: str = ""  # of an exception
    phrase: str = ""  # the line's, if the exception has that wording
    unasked: str = ""  # why the suite gives no ground to assert this


class Doubt(NamedTuple):
    level: int = SAFE
    why: str = ""


class Trial(NamedTuple):
    """One run of a script. Its outcomes stop where the script could not go on."""

    script: Script
    outcomes: tuple[Effect, ...]
    reached: frozenset[str] = frozenset()  # the watched lines that ran, as `path:number`
    features: frozenset[str] = frozenset()  # what is remarkable in the input and in its way
    is_valid: bool = True  # no accident befell it, such as a TypeError
    is_old_work: bool = False  # most of the code that it ran is the baseline's
    is_well_formed: bool = True  # if it is unlike the suite's, then only as real inputs may be
    doubt: Doubt = Doubt()
    origin: str = ""  # the text of the test that it varies

    @classmethod
    def read(cls, fields: list[Any]) -> Trial:
        """From JSON. Raises ValueError or TypeError if that has another shape."""
        (venue, lines, oddity), outcomes, reached, features, *flags, doubt, origin = fields
        *words, fixtures, marks = venue
        venue = Venue._make([*words, tuple(fixtures), tuple(marks)])
        script = Script(venue, tuple(map(Line._make, lines)), oddity)
        hash(script)
        outcomes = tuple(Effect._make(map(str, outcome)) for outcome in outcomes)
        sets = frozenset(reached), frozenset(features)
        return cls._make([script, outcomes, *sets, *flags, Doubt._make(doubt), origin])


class Parameter(NamedTuple):
    name: str
    annotation: str
    default: str  # its source; empty if it has none


class Quest(NamedTuple):
    """Where to search, and for how long."""

    parents: list[tuple[Script, str]]  # each with its origin
    tries: int
    constants: list[object]  # beside the reference's


@lru_cache(maxsize=None)
def is_in(pattern: str, text: str) -> bool:
    """Each slot asks the same questions, and a request with its docstrings may be long."""
    return bool(re.search(pattern, text, re.IGNORECASE))


@dataclass
class Brief:
    suite: str = ""
    files: dict[str, str] = field(default_factory=dict)  # pinned tests: their workspace paths
    public: list[str] = field(default_factory=list)  # the workspace's tests that the suite runs
    uses_pytest: bool = False
    roots: list[str] = field(default_factory=list)
    watched: dict[str, set[int]] = field(default_factory=dict)  # lines, by path
    waypoints: list[set[str]] = field(default_factory=list)  # of each, a line is to be reached
    request: str = ""  # with the docstrings of what the reference changed
    words: set[str] = field(default_factory=set)  # the names that the tests use
    constants: list[object] = field(default_factory=list)  # the reference's numbers and text
    siblings: list[set[str]] = field(default_factory=list)  # text that its code lists together
    signatures: dict[str, list[Parameter]] = field(default_factory=dict)
    methods: dict[str, list[str]] = field(default_factory=dict)  # public ones, by class
    domain: str = ""  # the source of domain.py
    seeds: list[Script] = field(default_factory=list)  # the scripts that set the habits
    demands: list[Script] = field(default_factory=list)  # of those, the ones that need a real fix
    scripts: list[Script] = field(default_factory=list)  # to run
    quests: list[Quest] = field(default_factory=list)

    def says(self, pattern: str) -> bool:
        return is_in(pattern, self.request)

    def mentions(self, name: str) -> bool:
        """Whether a builder could know this name."""
        return name in self.words or self.says(rf"\b{re.escape(name)}\b")
