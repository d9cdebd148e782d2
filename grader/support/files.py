"""The files that helpers read: the task's pinned ones, and the workspace's, as text only."""

from __future__ import annotations

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from posixpath import normpath

from support import CannotJudge


def pinned(name: str) -> Path:
    """A pinned file or folder, by its path in the task set."""
    path = Path(__file__).resolve().parents[2] / name
    if not path.exists():
        raise CannotJudge(f"{name} is not pinned: check the path, then run the kit's `pin`")
    return path


def listing(folder: Path) -> list[str]:
    """Every file and link under a folder, by relative name. No link is followed."""
    found = []
    for at, inner, names in os.walk(folder):
        inner[:] = [name for name in inner if name not in ("__pycache__", ".git")]
        links = [name for name in inner if os.path.islink(os.path.join(at, name))]
        found += [Path(at, name).relative_to(folder).as_posix() for name in names + links]
    return sorted(found)


def strings(value: str | Iterable[str]) -> list[str]:
    """One string stands for a list of one, not for its letters."""
    return [value] if isinstance(value, str) else list(value)


def folders(name: str) -> list[str]:
    """The folders above a path, nearest first, without the root."""
    return [str(folder) for folder in PurePosixPath(name).parents][:-1]


def under(name: str, paths: Iterable[str]) -> bool:
    """Whether one of the files, folders or patterns names this path or a folder above it."""
    patterns = [normpath(path.replace("\\", "/")) for path in paths]
    return any(
        pattern in (".", name, *folders(name)) or fnmatchcase(f"{name}/", f"{pattern}/*")
        for pattern in patterns
    )
