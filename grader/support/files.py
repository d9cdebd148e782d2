"""The files that helpers read: the task's pinned ones, and the workspace's, as text only."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path

from _runner.paths import covers
from support import CannotJudge


def pinned(name: str) -> Path:
    """A pinned file or folder, by its path in the task set."""
    path = Path(__file__).resolve().parents[2] / name
    if not path.exists():
        raise CannotJudge(f"{name} is not pinned: check the path, then run the kit's `pin`")
    return path


def read_pinned(name: str) -> dict[str, bytes]:
    """The files of a pinned folder, by relative name."""
    folder = pinned(name)
    contents = {}
    for file in listing(folder):  # on thousands of files, pathlib costs more than reading does
        with open(f"{folder}/{file}", "rb", buffering=0) as source:
            contents[file] = source.read()
    return contents


def listing(folder: Path | str, skipped: Container[str] = ("__pycache__", ".git")) -> list[str]:
    """Every file and link under a folder, by relative name. No link is followed."""
    found = []
    waiting = [(os.fspath(folder), "")]
    for path, above in waiting:  # it grows
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    found.append(above + entry.name)
                elif entry.name not in skipped:
                    waiting.append((entry.path, f"{above}{entry.name}/"))
    return sorted(found)


def strings(value: str | Iterable[str]) -> list[str]:
    """One string stands for a list of one, not for its letters."""
    return [value] if isinstance(value, str) else list(value)


def select(names: Iterable[str], paths: Iterable[str]) -> list[str]:
    """The names that one of the files, folders or patterns covers."""
    patterns = tuple(paths)
    return [name for name in names if covers(patterns, name)] if patterns else []
