"""Giving a class its marks and its notes."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from factorykit.base.core import Task
from factorykit.base.terminal import listing
from factorykit.classroom import addresses, feedback
from factorykit.classroom.addresses import Address
from factorykit.classroom.gradebook import Gradebook
from factorykit.classroom.marks import DEFAULT_POINTS, HandIn, Mark, Remarks


class Handback(NamedTuple):
    """Each is a flag of `report`."""

    gradebook: Path | None = None
    roster: Path | None = None
    column: str | None = None
    points: float | None = None
    feedback: Path | None = None

    def write(self, people: list[HandIn], tasks: dict[str, Task]) -> Remarks:
        said = Remarks()
        written: dict[str, Address] = {}
        if self.gradebook:
            book = Gradebook(self.gradebook, self.roster, people, said)
            book.write(self.column, self.points)
            for name, run in people:
                if run.task:
                    written[name] = book.address(name, run.task)
                    addresses.save(run.path, written[name])
        if self.feedback:
            feedback.write(people, self.feedback, tasks, self.marks(people, written, said), said)
        # Marks are about to leave the house, so say if their task has changed since.
        graded = {(run.task, run.verdict["task_sha256"]) for _, run in people if run.verdict}
        for task, version in sorted(graded):
            if task in tasks and tasks[task].sha256 != version:
                remedy = "to bring its marks up to date, run: factorykit rescore DIR"
                said.summary.append(f"warning: {task} has changed; {remedy}")
        return said

    def marks(
        self, people: list[HandIn], written: dict[str, Address], said: Remarks
    ) -> dict[str, Mark]:
        """As the gradebook that was last written for each run has them."""
        found = {name: written.get(name) or addresses.read(run.path) for name, run in people}
        # Someone who has handed in since then has no row yet, but the same full marks.
        known = {run.task: at for name, run in people if (at := found[name])}
        lookup, marks = addresses.Lookup(), {}
        for name, run in people:
            if address := found[name]:
                given = lookup.mark_of(run, address)
            elif run.task in known:
                given = Mark(known[run.task]["points"], is_astray=True)
            else:
                given = Mark(DEFAULT_POINTS)
            marks[name] = given._replace(points=self.points or given.points)
        astray = [name for name, run in people if run.verdict and marks[name].is_astray]
        if astray and not self.gradebook:
            cause = f"the gradebook lacks the marks of {listing(astray)}"
            said.summary.append(f"{cause}; to bring it up to date, add --gradebook")
        return marks
