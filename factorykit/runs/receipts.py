"""submission.json: whose work a run of `grade` holds, and why it has no verdict if it has none."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypedDict, cast

from factorykit.base import schemas
from factorykit.base.files import write_json

FILE = "submission.json"
EARLIER = "earlier"  # holds 1/, 2/, ...: the hand-ins that a resubmission replaced


class Arrival(TypedDict, total=False):
    sha256: str  # of the change
    upload: int  # the platform's number for it, or 0
    place: str  # where it lay, as seen from the run. Not for an upload that has a number
    named: bool  # on the command line, and so not found in a download


@dataclass(frozen=True)
class Receipt:
    task: str
    source: str = ""  # where the work was found
    names: list[str] = field(default_factory=list)  # of the person, the surest reading first
    ids: list[str] = field(default_factory=list)  # the platform's numbers for the person
    late: bool = False  # the platform says so
    notes: list[str] = field(default_factory=list)  # what was taken for what
    error: str = ""  # why the latest work handed in has no verdict
    missing: bool = False  # the predictions held nothing for this task
    sample: int = 0  # 1 for a model's first prediction for its task, and so on; 0 for a person
    arrivals: list[Arrival] = field(default_factory=list)  # all that was handed in, oldest first
    task_file: str = ""  # so that a report finds the task from any folder


def write(run: Path, receipt: Receipt) -> None:
    write_json(run / FILE, {"format": schemas.FORMAT, **asdict(receipt)})


def read(run: Path) -> Receipt | None:
    """None for a run that has no receipt. Raises ValueError, naming the file, for a damaged one."""
    if not os.path.lexists(run / FILE):
        return None
    given = cast("dict[str, Any]", schemas.read(run / FILE, Receipt, ["task", "sha256", "upload"]))
    return Receipt(**{key: given[key] for key in given.keys() & Receipt.__annotations__})


def earlier(run: Path) -> list[Path]:
    """The folders of the hand-ins that came before the one that counts, oldest first."""
    shelf = run / EARLIER
    names = os.listdir(shelf) if shelf.is_dir() else []
    return [shelf / name for name in sorted(filter(str.isdecimal, names), key=int)]
