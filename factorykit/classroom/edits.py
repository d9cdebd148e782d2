"""Telling what the teacher wrote from what we wrote, so that only ours is brought up to date."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from factorykit.base import schemas
from factorykit.base.files import write_json
from factorykit.classroom.rosters import Roster, value

Column = tuple[str, int]  # its heading, and how many before it have that one too


class Written(TypedDict):
    """What we last wrote, before the teacher's edits were laid over it."""

    texts: dict[str, dict[str, str]]  # by task and run: each mark, or each note
    rows: list[list[str]]  # of a gradebook that is not the roster itself, from its headings on


def memory_of(gradebook: Path) -> Path:
    return gradebook.resolve().with_name(f".{gradebook.resolve().name}.written")


def recall(memory: Path | None) -> Written:
    with suppress(OSError, ValueError):  # without it, more is taken for the teacher's
        if memory:
            return schemas.read(memory, Written, ["texts", "rows"])
    return {"texts": {}, "rows": []}


def remember(memory: Path, written: Written) -> None:
    memory.parent.mkdir(parents=True, exist_ok=True)
    memory.touch(0o600)
    write_json(memory, {"format": schemas.FORMAT, **written})


def columns(sheet: Roster) -> dict[Column, int]:
    headings = [heading.strip() for heading in sheet.headings]
    return {(each, headings[:at].count(each)): at for at, each in enumerate(headings)}


def keyed(sheet: Roster, identity: list[Column], rest: list[Column]) -> dict[object, int]:
    """The rows by who they are, however they were sorted. All else tells namesakes apart."""
    places = columns(sheet)

    def values(row: int, wanted: list[Column]) -> tuple[float | str, ...]:
        return tuple(value(sheet.rows[row][places[column]]) for column in wanted)

    holders = Counter(values(row, identity) for row in sheet.column(0))
    found: dict[object, int] = {}
    seen: Counter[object] = Counter()  # rows that are alike in every way keep their order
    for row in sheet.column(0):
        key = values(row, identity if holders[values(row, identity)] == 1 else rest)
        seen[key] += 1
        found[key, seen[key]] = row
    return found


def in_gradebook(
    found: Roster, written: Roster, book: Roster, identity: list[int], marks: list[int]
) -> Iterator[tuple[int, int, str]]:
    """The cells that are not as we wrote them, each with its row and column in the new book.

    The book gains a row or a column where it has none for such a cell.
    """
    theirs, old, new = columns(found), columns(written), columns(book)
    rest = [each for each in new if each in theirs and each in old and new[each] not in marks]
    who = [each for each in rest if new[each] in identity] or rest
    before, after = keyed(written, who, rest), keyed(book, who, rest)
    for key, row in keyed(found, who, rest).items():
        cells = {column: found.rows[row][at] for column, at in theirs.items()}
        was = dict(zip(old, written.rows[before[key]])) if key in before else {}
        for column, cell in cells.items():
            if value(cell) in ("", value(was.get(column, ""))):
                continue
            if column not in new:
                new[column] = book.add_column(column[0])
            if key not in after:
                after[key] = len(book.rows)
                book.rows.append([cells.get(each, "") for each in new])
            yield after[key], new[column], cell


def in_note(found: str, written: str, note: str) -> str | None:
    """The new note with the lines that were added to the old; None if ours were changed too."""
    awaited = written.splitlines()
    above: list[str] = []
    below: list[str] = []
    for line in found.splitlines():
        if awaited and line.rstrip() == awaited[0].rstrip():
            del awaited[0]
        else:
            (above if awaited == written.splitlines() else below).append(line + "\n")
    return None if awaited else "".join([*above, note, *below])
