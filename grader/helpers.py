"""Which `support` package a suite gets.

Helpers belong to the grader, so a fix to one reaches every task. Tasks of format 1 may still pin
a copy in acceptance/support/. released-helpers.json tells such a copy from an author's own work.
"""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path

from . import files
from .files import File

FOLDER = "acceptance/support/"  # in a task set, and beside the suite when it runs
HERE = Path(__file__).resolve().parent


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


def beside(pins: dict[str, str], pinned: dict[str, File]) -> dict[str, File | Path]:
    """The pinned files, and today's helpers wherever the author has none of their own."""
    todays = files.walk(HERE / "support", FOLDER)
    if is_forked(pins):
        return {**todays, **pinned}
    own = {name: file for name, file in pinned.items() if not is_released(name, pins[name])}
    return {**todays, **own}
