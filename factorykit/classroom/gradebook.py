"""The roster with marks in it. A cell that the teacher filled is never written over."""

from __future__ import annotations

import re
from collections import defaultdict
from copy import deepcopy
from pathlib import Path
from unicodedata import normalize

from factorykit.base import files
from factorykit.base.terminal import listing
from factorykit.classroom import addresses, edits
from factorykit.classroom.addresses import Address
from factorykit.classroom.marks import DEFAULT_POINTS, HandIn, Remarks, all_verdicts, mark
from factorykit.classroom.matching import Matcher, Student, Unplaced, exact
from factorykit.classroom.rosters import Roster, value
from factorykit.runs.saved import SavedRun

Placed = dict[tuple[int, str], list[HandIn]]  # by row and task


class Gradebook:
    """Raises ValueError, before anything is written, for a file or a column that will not do."""

    def __init__(self, out: Path, roster: Path | None, people: list[HandIn], said: Remarks) -> None:
        self.out, self.roster, self.people, self.said = out, roster, people, said
        self.was = files.version(out)
        self.is_in_place = bool(roster and out.exists() and out.samefile(roster))
        self.memory = edits.memory_of(out)
        self.written = edits.recall(self.memory if out.exists() else None)
        self.given = deepcopy(self.written["texts"])
        names = Roster([["name"], *([name] for name, _ in people)])
        self.book = Roster.read(roster) if roster else names
        self.has_commas = self.book.has_decimal_commas()
        self.columns: dict[str, int] = {}  # these two by task
        self.points: dict[str, float] = {}
        self.ours: dict[tuple[int, int], set[float | str]] = {}  # the marks that a cell has had
        self.rows: dict[str, list[int]] = defaultdict(list)  # these two by the run's name
        self.earned: dict[str, str] = {}  # the tests' mark
        self.identity: list[int] = []  # the columns that say who a row is

    def write(self, column: str | None, points: float | None) -> None:
        tasks = sorted({run.task for _, run in self.people} - {""})
        for task in tasks:
            self.columns[task] = self.column_for(task, column)
            self.points[task] = self.full_marks(self.columns[task], points)
        if len(set(self.columns.values())) < len(tasks):
            raise ValueError(f"one column takes one task's marks, not those of {listing(tasks)}")
        students = [student_of(run) for _, run in self.people]
        matcher = Matcher(self.book, students, list(self.columns.values()))
        self.identity = matcher.identity
        placed = self.place(matcher)
        self.fill(placed)
        self.name_absent(placed)

        rows = [] if self.is_in_place else deepcopy(self.book.rows[self.book.top :])
        if self.out.is_file() and self.out.stat().st_size and not self.is_in_place:
            self.keep_edits()
        if self.roster and not self.out.exists():  # it is to be as private as the roster
            self.out.parent.mkdir(parents=True, exist_ok=True)
            self.out.touch(self.roster.stat().st_mode & 0o666 | 0o600)
            self.was = files.version(self.out)
        files.write_whole(self.out, self.book.as_bytes(), self.was)
        if self.out.is_file():  # and not a pipe
            edits.remember(self.memory, {"texts": self.given, "rows": rows})
        for task, at in self.columns.items():
            count = sum(run.task == task and name in self.earned for name, run in self.people)
            where = f"{self.book.headings[at]}, out of {self.points[task]:g}"
            self.said.summary.append(f"Wrote {self.out}: {count} marks in the column {where}")

    def column_for(self, task: str, name: str | None) -> int:
        """The one that is named, or the platform's own, or else a new one."""
        book = self.book
        if name is None and book.participants:
            if "scale" in map(exact, book.headings):
                raise ValueError("this worksheet takes a scale's words; set the grade to points")
            if "grade" in map(exact, book.headings):
                name = "Grade"
            elif maximum := book.maximum_column():
                return maximum - 1
            elif not all(any(book.column(at).values()) for at in range(len(book.headings))):
                raise ValueError("Moodle reads only its own column of marks; name it with --column")
        wanted = name or task
        fits = [at for at, heading in enumerate(book.headings) if heading == wanted]
        fits = fits or [at for at, each in enumerate(book.headings) if title(each) == title(wanted)]
        if len(fits) > 1 or (name is not None and not fits):
            choices = listing([book.headings[at] for at in fits] or book.headings, 30)
            raise ValueError(f"{wanted!r} fits {len(fits)} columns; --column takes {choices}")
        if not fits and (book.participants or points_rows(book)):
            remedy = "to fill one that the platform has, name it with --column"
            self.said.summary.append(f"warning: {task} is a new column; {remedy}")
        return fits[0] if fits else book.add_column(task)

    def full_marks(self, column: int, given: float | None) -> float:
        book = self.book
        cells = [row[column] for row in points_rows(book)]
        maximum = book.maximum_column()
        if book.participants and maximum is not None:
            is_grade = column == maximum - 1 or exact(book.headings[column]) == "grade"
            cells = [book.rows[row][maximum] for row in book.participants[1] if is_grade]
        stated = next(filter(None, map(value, cells)), None)
        if isinstance(stated, str) and not given:
            raise ValueError(f"the roster gives full marks as {stated!r}; say them with --points")
        if given and stated and given != stated:
            self.said.summary.append(f"warning: the roster says that full marks are {stated}")
        points = given or float(stated or DEFAULT_POINTS)
        for row in points_rows(book):
            row[column] = row[column] or self.in_style(mark(1, points))
        return points

    def in_style(self, number: str) -> str:
        return number.replace(".", ",") if self.has_commas else number

    def place(self, matcher: Matcher) -> Placed:
        placed = defaultdict(list)
        for own_row, (name, run) in enumerate(self.people, 1):
            student = student_of(run)
            try:
                rows = matcher.rows_of(student) if self.roster else {own_row}
            except Unplaced as cause:
                self.said.problems.append(f"{name} has no mark: {cause}")
                continue
            for row in sorted(rows):
                placed[row, run.task].append((name, run))
                if self.roster and not matcher.is_plain_fit(student, row):
                    self.said.summary.append(f"took {name} for {self.label(row)}")
        if self.said.problems and re.search(r"\\udc[89a-f]", ascii(self.book.rows)):
            self.said.problems.append("the roster's accents cannot be read; save it as CSV UTF-8")
        return placed

    def label(self, row: int) -> str:
        return f"row {row + 1} ({listing(list(filter(None, self.book.rows[row]))[:2])})"

    def fill(self, placed: Placed) -> None:
        for (row, task), [(name, run), *others] in placed.items():
            if others:
                names = ", ".join([name, *(name for name, _ in others)])
                self.said.problems.append(f"{names} have no mark: they all fit {self.label(row)}")
                continue
            self.rows[name].append(row)
            if not run.verdict:
                self.said.summary.append(f"{name} was not judged, so row {row + 1} is as it was")
                continue
            self.earned[name] = mark(run.verdict["score"], self.points[task])
            self.enter(row, name, run, self.earned[name])
            if run.receipt and run.receipt.error:
                self.said.summary.append(f"{name} keeps a mark: newer work was not judged")

    def name_absent(self, placed: Placed) -> None:
        """Everyone whose cell is left alone because no hand-in is theirs."""
        book, others = self.book, points_rows(self.book)
        named = {row for at in self.identity or [0] for row, who in book.column(at).items() if who}
        people = [row for row in sorted(named) if book.rows[row] not in others]
        for task in self.columns if self.roster else ():
            if absent := [self.label(row) for row in people if (row, task) not in placed]:
                self.said.summary.append(f"{task} has no hand-in for {', '.join(absent)}")

    def enter(self, row: int, name: str, run: SavedRun, new: str) -> None:
        at, given = self.columns[run.task], self.written["texts"].get(run.task, {})
        # A roster that was exported again holds whichever of our marks was last uploaded.
        had = [mark(record["score"], self.points[run.task]) for record in all_verdicts(run)]
        had = [new] if self.is_in_place and name in given else had
        self.ours[row, at] = {value(each) for each in ["", *had, given.get(name, "")]}
        self.given.setdefault(run.task, {})[name] = new
        cell = self.book.rows[row][at]
        if value(cell) not in self.ours[row, at]:
            self.say_kept(row, cell, new)
        elif value(cell) != value(new):
            self.book.rows[row][at] = self.in_style(new)
            if cell.strip():
                self.said.summary.append(f"changed {cell} to {new} in {self.label(row)}")

    def address(self, name: str, task: str) -> Address:
        book = self.book
        who = [book.headings[at].strip() for at in sorted({0, *self.identity})]
        return Address(
            gradebook=str(self.out.resolve()),
            column=book.headings[self.columns[task]].strip(),
            who=who,
            rows=[addresses.key_of(book, row, who) for row in self.rows[name]],
            points=self.points[task],
            earned=self.earned.get(name, ""),
        )

    def say_kept(self, row: int, cell: str, ours: str) -> None:
        instead = f"; empty the cell for the tests' {ours}" if ours else ""
        self.said.summary.append(f"kept your mark {cell} in {self.label(row)}{instead}")

    def keep_edits(self) -> None:
        """Lay what the teacher typed into the last gradebook over the new one."""
        found, book, marks = Roster.read(self.out), self.book, list(self.columns.values())
        is_known = bool(self.written["rows"])
        is_other = self.written["texts"].keys() - self.columns.keys() or not (
            is_known or {book.headings[at] for at in marks} <= {*found.headings}
        )
        refusal = ValueError(
            f"{self.out} holds other data, and is left as it is; to fill it in, give it as "
            "--roster too, or else name a new file"
        )
        if is_other or not (self.roster or found.headings[0] == "name"):
            raise refusal
        written = Roster(self.written["rows"]) if is_known else deepcopy(book)
        size = len(book.rows)
        for row, at, cell in edits.in_gradebook(found, written, book, self.identity, marks):
            if not is_known and value(cell) in self.ours.get((row, at), ()):
                continue
            if not is_known and at not in marks and book.rows[row][at].strip() not in ("", cell):
                raise refusal  # either may be the newer
            if at in marks and value(cell) != value(book.rows[row][at]):
                self.say_kept(row, cell, book.rows[row][at])
            book.rows[row][at] = cell
        # Unless that row was added, its person may be there twice, under two spellings.
        is_added = len(found.column(0)) > len(written.column(0))
        lines = self.said.summary if is_added else self.said.problems
        lines += [
            f"kept your {self.label(row)}, which the roster lacks"
            for row in range(size, len(book.rows))
        ]


def title(heading: str) -> str:
    """Less letter case, the number that Canvas adds, and signs that do not part two numbers."""
    return re.sub(
        r"(?<!\d)[\W_]+|[\W_]+(?!\d)",
        "",
        re.sub(r" \(\d+\)$", "", exact(normalize("NFKC", heading))),
    )


def points_rows(roster: Roster) -> list[list[str]]:
    """Canvas states what each assignment is worth in a row before the students."""
    first_rows = roster.rows[roster.top + 1 :][:3]
    return [row for row in first_rows if "points possible" in map(exact, row)]


def student_of(run: SavedRun) -> Student:
    if run.receipt and run.receipt.names:
        return Student(run.receipt.names[0], "".join(run.receipt.ids[:1]))
    return Student(run.path.resolve().name, "")
