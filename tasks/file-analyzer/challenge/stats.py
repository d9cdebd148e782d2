"""What is measured in one file."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Stats:
    lines: int
    words: int
    size: int


@dataclass(frozen=True)
class Report:
    path: str
    stats: Stats | None
    error: str | None = None


def measure(data):
    """The counts for a file's bytes. Raises UnicodeDecodeError unless they are UTF-8."""
    text = data.decode()
    return Stats(len(text.splitlines()), len(text.split()), len(data))
