"""Which `support` package a suite gets.

Helpers belong to the grader, so a fix to one reaches every task. Tasks of format 1 may still pin
a copy in acceptance/support/. released-helpers.json tells such a copy from an author's own work.
"""

from __future__ import annotations

import json
import re
from functools import cache
from pathlib import Path
from typing import Literal

from . import files
from .files import File

FOLDER = "acceptance/support/"  # in a task set, and beside the suite when it runs
HERE = Path(__file__).resolve().parent
IMPORT = re.compile(rb"(from|import).*\bsupport\b")
# All that the runner needs for a suite that calls no helper.
BARE = ["__init__.py", "blame.py", "deadlines.py", "inprocess/__init__.py"]
BARE += [f"inprocess/{name}.py" for name in ("plain", "cases", "notes", "limits")]
BARE += [f"inprocess/{name}.py" for name in ("asserts", "bodies", "equality", "decoys")]

Needed = Literal["none", "some", "structure"]


@cache
def released() -> dict[str, str]:
    """The SHA-256 of each helper that task sets were once given to pin."""
    hashes = json.loads((HERE / "released-helpers.json").read_bytes())
    return {FOLDER + name: pin for name, pin in hashes.items()}


def is_released(name: str, pin: str) -> bool:
    return released().get(name) == pin


def is_forked(pins: dict[str, str]) -> bool:
    """Whether an author changed one of our helpers. It then needs the others as they were."""
    return any(name in released() and not is_released(name, pin) for name, pin in pins.items())


def without_retired(pins: dict[str, str], root: Path) -> dict[str, str]:
    """A set may delete its copy of the released helpers, since nothing runs that copy."""
    if is_forked(pins):
        return pins
    return {
        name: pin
        for name, pin in pins.items()
        if not is_released(name, pin) or (root / name).exists()
    }


def needed(suite: str, pinned: dict[str, File], is_isolated: bool) -> Needed:
    """Which helpers a suite may call. For `structure`, the runner reads the source beforehand."""
    own = [name for name in pinned if name.startswith(FOLDER) and name not in released()]
    sources = [file.data for name, file in pinned.items() if name.endswith(".py")]
    if not any(map(IMPORT.search, [pinned[suite].data, *sources])):
        return "some" if is_isolated or own else "none"
    measures = any(b"structure" in pinned[name].data for name in [suite, *own])
    return "structure" if measures else "some"


def beside(
    pins: dict[str, str], pinned: dict[str, File], needs: Needed = "some"
) -> dict[str, File | Path]:
    """The pinned files, and today's helpers wherever the author has none of their own."""
    if needs == "none":
        todays = {FOLDER + name: HERE / "support" / name for name in BARE}
    else:
        todays = files.walk(HERE / "support", FOLDER)
    if is_forked(pins):
        return {**todays, **pinned}
    own = {name: file for name, file in pinned.items() if not is_released(name, pins[name])}
    return {**todays, **own}
