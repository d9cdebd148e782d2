"""Where a run's mark stands in a gradebook, so that its note agrees with that, whenever written."""

from __future__ import annotations

import os
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from factorykit.base import schemas
from factorykit.base.core import trees
from factorykit.base.files import seen_from, write_json
from factorykit.classroom.marks import Mark, mark
from factorykit.classroom.rosters import Roster, value
from factorykit.runs.saved import SavedRun

FILE = ".gradebook.json"  # in the run


class Address(TypedDict):
    gradebook: str
    column: str  # its heading
    who: list[str]  # the headings of the columns that tell the rows apart
    rows: list[str]  # their keys: one, or a team's, or none
    points: float
    earned: str  # the tests' mark, when the gradebook was written


def key_of(book: Roster, row: int, who: list[str]) -> str:
    """It outlasts sorting. It is a digest, since the roster may be more private than the runs."""
    cells = {heading.strip(): cell for heading, cell in zip(book.headings, book.rows[row])}
    return trees.digest([value(cells.get(heading, "")) for heading in who])


def save(run: Path, address: Address) -> None:
    place = seen_from(run, address["gradebook"])
    with suppress(OSError):  # a report also reads runs that are not one's own
        if run.is_dir():
            write_json(run / FILE, {"format": schemas.FORMAT, **address, "gradebook": place})


def read(run: Path) -> Address | None:
    if not os.path.lexists(run / FILE):
        return None
    address = schemas.read(run / FILE, Address, Address.__annotations__)
    address["gradebook"] = os.path.realpath(run / address["gradebook"])
    return address


class Lookup:
    """Reads each gradebook once, as it now is."""

    def __init__(self) -> None:
        self.columns: dict[tuple[str, ...], dict[str, list[str]]] = {}

    def cells(self, address: Address) -> list[str]:
        """None at all if the gradebook, its column or a row is gone."""
        path, heading, who = Path(address["gradebook"]), address["column"], address["who"]
        which = (str(path), heading, *who)
        if which not in self.columns:
            self.columns[which] = defaultdict(list)
            book = Roster.read(path) if path.is_file() else Roster([[]])
            for at in (at for at, each in enumerate(book.headings) if each.strip() == heading):
                for row, cell in book.column(at).items():
                    self.columns[which][key_of(book, row, who)].append(cell)
        found = [cell for key in set(address["rows"]) for cell in self.columns[which][key]]
        return found if len(found) == len(address["rows"]) else []

    def mark_of(self, run: SavedRun, address: Address) -> Mark:
        points, cells = address["points"], self.cells(address)
        values = set(map(value, cells))
        earned = mark(run.verdict["score"], points) if run.verdict else ""
        if values <= {"", value(earned), value(address["earned"])}:
            return Mark(points, is_astray=values != {value(earned)})
        if len(values) > 1:  # a team's note must not tell one member another's mark
            return Mark(points, "each member's own")
        return Mark(points, f"{cells[0]} out of {mark(1, points)}")
