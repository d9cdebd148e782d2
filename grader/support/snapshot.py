"""The workspace as it was handed in. Code may rewrite its own files once a suite imports it."""

from __future__ import annotations

import os
from pathlib import Path

from support import files

LARGEST = 1_000_000  # bytes; a larger file is read when it is needed, unless it is Python

remembered: dict[str, bytes | None] = {}


def remember() -> None:
    """The runner calls this before it loads the suite."""
    for name in names():
        is_kept = name.endswith(".py") or os.path.getsize(name) <= LARGEST
        remembered[name] = Path(name).read_bytes() if is_kept else None


def names() -> list[str]:
    return list(remembered) or list(filter(os.path.isfile, files.listing(Path.cwd())))


def read(name: str) -> bytes:
    data = remembered.get(name)
    return Path(name).read_bytes() if data is None else data
