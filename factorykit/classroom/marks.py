"""A score as a mark, and what the gradebook and the notes take and give."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from factorykit.base.core import records
from factorykit.runs.saved import SavedRun

DEFAULT_POINTS = 100

HandIn = tuple[str, SavedRun]  # with its name in the report


@dataclass
class Remarks:
    summary: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # each is a mark that could not be given


class Mark(NamedTuple):
    """What a note is to say of the mark, so that it agrees with the gradebook."""

    points: float  # full marks
    entered: str = ""  # what the teacher gave, in place of the tests' mark
    is_astray: bool = False  # there is a gradebook, but the tests' mark is not found in it

    def line(self, score: float) -> str:
        if self.entered:
            return f"Mark: {self.entered}, set by your teacher"
        title = "The tests' mark" if self.is_astray else "Mark"
        return f"{title}: {mark(score, self.points)} out of {mark(1, self.points)}"


def mark(score: float, points: float) -> str:
    """To two decimals at most, with a half rounded up as teachers do."""
    exact = Decimal(f"{score * points:.8f}")
    return f"{exact.quantize(Decimal('0.01'), ROUND_HALF_UP).normalize():f}"


def all_verdicts(run: SavedRun) -> list[records.Record]:
    """Those that an earlier gradebook or note may show."""
    return list(filter(None, [run.verdict, *run.earlier.values(), *run.replaced]))
