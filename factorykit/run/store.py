"""Where attempts are kept, and who may work on one.

An attempt is built in a folder named with a dot, which nothing reads, and appears by one rename.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from factorykit.files import read_json

Try = dict[str, Any]  # the contents of try.json


@dataclass(frozen=True)
class Slot:
    """One planned attempt."""

    out: Path
    condition: str
    task: str
    repeat: int

    def __str__(self) -> str:
        return f"{self.condition}/{self.task}/{self.repeat}"

    @property
    def folder(self) -> Path:
        return self.out / str(self)

    @property
    def draft(self) -> Path:
        return self.folder.with_name(f".{self.repeat}")

    @property
    def lock(self) -> Path:
        return self.folder.with_name(f".{self.repeat}.lock")

    def record(self) -> dict[str, Any] | None:
        return read_record(self.folder / "attempt.json", "measured", "stop", "earlier_tries")

    def is_measured(self) -> bool:
        return bool((self.record() or {}).get("measured"))

    def try_folder(self, number: int) -> Path:
        return self.draft / "tries" / str(number)

    def open_tries(self) -> list[Try]:
        """The tries of an attempt that is under way, or was when its run stopped."""
        found: list[Try] = []
        while record := read_record(self.try_folder(len(found) + 1) / "try.json", "stop"):
            found.append(record)
        return found

    def tries(self) -> list[Try]:
        record = self.record()
        return [*record["earlier_tries"], record] if record else self.open_tries()


def read_record(path: Path, *keys: str) -> dict[str, Any] | None:
    try:
        record = read_json(path)
    except FileNotFoundError:
        return None
    if not isinstance(record, dict) or not record.keys() >= {*keys}:
        raise ValueError(f"{path} is damaged; restore it, or move its folder away to do it again")
    return record
