"""Finding saved runs, and reading their decisions."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from factorykit.files import read_json
from factorykit.verdicts import Record

FORMAT = 1
EARLIER = re.compile(r"decision\.(\d+)\.json")
DIGESTS = ["task", "acceptance", "baseline", "candidate", "factory"]
SHAPE: dict[str, Any] = {
    "task": str,
    "reasons": list,
    "score": (int, float),
    "changed": list,
    "checks": dict,
}
SHAPE |= {"isolated": bool, "sandbox": str, **{f"{name}_sha256": str for name in DIGESTS}}


def find(folders: Iterable[Path]) -> list[Path]:
    """Every run at any depth, once. A run that lost its record is listed too, to be named."""
    found: dict[str, Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise ValueError(f"{folder} is not a folder of runs: no such folder")
        found.update(_runs_under(folder, os.path.realpath(folder)))
    return list(found.values())


def _runs_under(folder: Path, real: str) -> Iterator[tuple[str, Path]]:
    with os.scandir(folder) as entries:
        is_folder = {entry.name: entry.is_dir(follow_symlinks=False) for entry in entries}
    # A submission that happens to be called "candidate" is a run itself, not a kept change.
    kept = is_folder.get("candidate") and not (folder / "candidate/candidate").is_dir()
    if kept or "decision.json" in is_folder or "attempt.json" in is_folder:
        yield real, folder  # and no deeper: a candidate's own files are not records
        return
    for name in sorted(name for name in is_folder if is_folder[name] and name[0] != "."):
        yield from _runs_under(folder / name, os.path.join(real, name))


def read_decision(run: Path, name: str = "decision.json") -> Record:
    """Raises ValueError, naming the file, for a record that is missing, damaged or too new."""
    try:
        record = read_json(run / name)
    except OSError as error:
        raise ValueError(f"{run / name}: {error.strerror}") from None
    if not isinstance(record, dict) or record.get("decision") not in ("ACCEPT", "REJECT"):
        raise ValueError(f"{run / name}: damaged: it holds no verdict")
    if record.get("format") != FORMAT:
        raise ValueError(f"{run / name}: format {record.get('format')} needs a newer factorykit")
    if bad := [key for key, kind in SHAPE.items() if not isinstance(record.get(key), kind)]:
        raise ValueError(f"{run / name}: damaged: {bad[0]} is missing or mistyped")
    if not isinstance(record.get("rescored", 0), int):
        raise ValueError(f"{run / name}: damaged: rescored is not a count")
    if not 0 <= record["score"] <= 1 or (record["score"] == 1) != (record["decision"] == "ACCEPT"):
        raise ValueError(f"{run / name}: damaged: its score and its verdict disagree")
    if not all(map(_is_check, record["checks"].values())) or "pin" not in record["checks"]:
        raise ValueError(f"{run / name}: damaged: its checks cannot be read")
    if not all(isinstance(text, str) for text in record["reasons"] + record["changed"]):
        raise ValueError(f"{run / name}: damaged: its reasons or paths are not text")
    return record


def _is_check(check: object) -> bool:
    return (
        isinstance(check, dict)
        and isinstance(check.get("passed"), bool)
        and isinstance(check.get("tests", {}), dict)
        and isinstance(check.get("output", ""), str)
    )


def earlier(run: Path) -> list[str]:
    """The file names of the decisions that rescoring replaced, oldest first."""
    numbered = [
        (int(found[1]), name) for name in os.listdir(run) if (found := EARLIER.fullmatch(name))
    ]
    return [name for _, name in sorted(numbered)]
