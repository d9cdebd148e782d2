"""What is laid out beside a workspace: the pinned files, the runner, and the helpers.

Helpers belong to the grader, so a fix to one reaches every task. A task of the first release pins
a copy of them in acceptance/support/. released-helpers.json tells that from an author's own work.
"""

from __future__ import annotations

import json
import marshal
import re
import sys
from functools import cache
from hashlib import sha256
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from . import trees
from .trees import File

FOLDER = "acceptance/support/"  # in a task set, and beside the suite when it runs
HERE = Path(__file__).resolve().parent
IMPORT = re.compile(rb"(from|import).*\bsupport\b")
EMPTY = sha256(b"").hexdigest()
UNCHECKED = (1).to_bytes(4, "little") + bytes(8)  # a .pyc's flags and hash: trust it as it is


@cache
def released() -> dict[str, str]:
    """The SHA-256 of each helper that task sets were once given to pin."""
    hashes = json.loads((HERE / "released-helpers.json").read_bytes())
    return {FOLDER + name: pin for name, pin in hashes.items()}


def is_released(name: str, pin: str) -> bool:
    return released().get(name) == pin


def without_retired(pins: dict[str, str], root: Path) -> dict[str, str]:
    """A set may delete its copy of the released helpers, since nothing runs that copy."""
    gone = {name for name in pins if is_released(name, pins[name]) and not (root / name).exists()}
    return {name: pins[name] for name in pins if name not in gone}


def needed(suite: str, pinned: dict[str, File]) -> str:
    """Which helpers a suite may call. For `structure`, the runner reads the source beforehand."""
    own = [name for name in pinned if name.startswith(FOLDER) and name not in released()]
    sources = [pinned[name].data for name in pinned.keys() - released() if name.endswith(".py")]
    if not own and not any(map(IMPORT.search, [pinned[suite].data, *sources])):
        return "none"
    measures = any(b"structure" in pinned[name].data for name in [suite, *own])
    return "structure" if measures else "some"


def private_files(
    pins: dict[str, str], pinned: dict[str, File], helpers: bool = True, isolation: bool = True
) -> dict[str, File | Path]:
    """What a test process finds in ../private."""
    for name in released().keys() & pins.keys():
        if pins[name] not in (released()[name], EMPTY):
            raise ValueError(
                f"{name} is an edited copy of one of the grader's helpers, and would not be used. "
                "Move your edit into a helper with a name of its own, delete that file, and run pin"
            )
    files = {**runner_files("runner"), "runner.py": HERE / "runner/entry.py"}
    if isolation:
        files.update(runner_files("runner/isolation"))
    if helpers:
        files.update(runner_files("runner/command"))
        files.update(trees.walk(HERE / "support", f"set/{FOLDER}"))
    return files | {f"set/{name}": pinned[name] for name in pinned if name not in released()}


@cache
def runner_files(folder: str) -> dict[str, File | Path]:
    """Each module comes with its .pyc, or every run would compile it again."""
    files: dict[str, File | Path] = {}
    for path in (HERE / folder).glob("*.*"):
        files[f"_{folder}/{path.name}"] = path
        if path.suffix == ".py":
            code = SourceFileLoader(path.stem, str(path)).get_code(path.stem)
            name = f"_{folder}/__pycache__/{path.stem}.{sys.implementation.cache_tag}.pyc"
            files[name] = File(MAGIC_NUMBER + UNCHECKED + marshal.dumps(code))
    return files
