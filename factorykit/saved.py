"""All the records of one saved run. What cannot be read is named, and the rest still counts."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from factorykit import runs
from factorykit.files import read_json
from factorykit.verdicts import Record

TOKENS = ["input", "cached", "output", "reasoning"]
AMOUNTS = ["seconds", "cost", *TOKENS]
MOST_EARLIER = 1000
MAYBE_TEXT = (str, type(None))
ATTEMPT: dict[str, Any] = {"task": str, "condition": str, "repeat": int, "request_sha256": str}
ATTEMPT |= {"measured": bool, "stop": str, "earlier_tries": (list, type(None))}
ATTEMPT |= dict.fromkeys(["agent", "model", "label", "final_message"], MAYBE_TEXT)


@dataclass
class SavedRun:
    path: Path
    is_attempt: bool = False  # it has an attempt.json, readable or not
    decision: Record | None = None
    attempt: Record = field(default_factory=dict)
    steps: list[Record] | None = None
    earlier: dict[str, Record] = field(default_factory=dict)  # by file name, oldest first
    damage: list[str] = field(default_factory=list)

    @staticmethod
    def read(path: Path) -> SavedRun:
        run = SavedRun(path, os.path.lexists(path / "attempt.json"))
        if run.is_attempt:
            run.attempt = run.load(read_attempt, "attempt.json") or {}
            run.steps = run.load(read_steps, "trace.json")
        if run.attempt.get("measured", not run.is_attempt or (path / "decision.json").exists()):
            run.decision = run.load(runs.read_decision, "decision.json")
        # The record's own count is the guide: an interrupted rescore leaves one copy too many.
        for number in range(1, min((run.decision or {}).get("rescored", 0), MOST_EARLIER) + 1):
            if record := run.load(runs.read_decision, name := f"decision.{number}.json"):
                run.earlier[name] = record
        return run

    def load(self, reader: Callable[[Path, str], Any], name: str) -> Any:
        try:
            if not (self.path / name).is_file():  # opening a pipe would wait for ever
                raise ValueError(f"{self.path / name}: damaged: there is no such file")
            return reader(self.path, name)
        except (OSError, ValueError) as error:
            self.damage.append(str(error))
            return None

    @property
    def task(self) -> str:
        return str((self.decision or self.attempt).get("task", ""))

    @property
    def unmeasured(self) -> str:
        """Why this run says nothing about its builder; empty if it has a verdict that counts."""
        if self.attempt and not self.attempt["measured"]:
            return str(self.attempt["stop"]) or "unknown"
        if not self.decision or (self.is_attempt and not self.attempt):
            return "damaged"
        return "" if self.decision["checks"]["pin"]["passed"] else "failed_pin"

    @property
    def score_before(self) -> float | None:
        """The score that the last rescoring replaced. A failed pin gave none."""
        last = self.earlier.get(f"decision.{(self.decision or {}).get('rescored')}.json")
        return last["score"] if last and last["checks"]["pin"]["passed"] else None

    def spending(self) -> dict[str, list[float | None]]:
        """Time, cost and tokens, with one amount for each try. None is unknown."""
        tries = [*(self.attempt.get("earlier_tries") or []), self.attempt]
        return {name: [amount(one, name) for one in tries] for name in AMOUNTS}


def read_versioned(path: Path) -> Record:
    record = read_json(path)
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        raise ValueError(f"{path}: damaged: it is no record with a format number")
    if record["format"] != runs.FORMAT:
        raise ValueError(f"{path}: format {record['format']} needs a newer factorykit")
    return record


def read_attempt(run: Path, name: str) -> Record:
    record = read_versioned(run / name)
    if bad := [key for key, kind in ATTEMPT.items() if not isinstance(record.get(key), kind)]:
        raise ValueError(f"{run / name}: damaged: {bad[0]} is missing or mistyped")
    if not all(map(is_try, [record, *(record.get("earlier_tries") or [])])):
        raise ValueError(f"{run / name}: damaged: its time, tokens or cost cannot be read")
    return record


def is_try(one: object) -> bool:
    if not isinstance(one, dict) or not isinstance(one.get("tokens") or {}, dict):
        return False
    known = [value for name in AMOUNTS if (value := amount(one, name)) is not None]
    return all(type(value) in (int, float) and 0 <= value < 1e18 for value in known)


def amount(one: Record, name: str) -> Any:
    return ((one.get("tokens") or {}) if name in TOKENS else one).get(name)


def read_steps(run: Path, name: str) -> list[Record]:
    steps = read_versioned(run / name).get("steps")
    if not isinstance(steps, list) or not all(map(is_step, steps)):
        raise ValueError(f"{run / name}: damaged: its steps cannot be read")
    return steps


def is_step(step: object) -> bool:
    return (
        isinstance(step, dict)
        and isinstance(step.get("request"), int)
        and isinstance(step.get("calls"), list)
        and all(isinstance(call, dict) for call in step["calls"])
    )


def total(amounts: list[float | None]) -> float | None:
    """Unknown if any part is: an unknown amount is not zero."""
    return None if None in amounts or not amounts else at_least(amounts)


def at_least(amounts: list[float | None]) -> float:
    return round(sum(filter(None, amounts)), 9)


def describe(whole: float | None, floor: float | None) -> str:
    """An amount in words, given what is known of it."""
    if whole is None:
        return f"at least {describe(floor, None)}" if floor else "unknown"
    if isinstance(whole, int) or whole >= 1000:
        return f"{whole:,.0f}"
    return f"{whole:.2f}" if whole >= 0.1 or not whole else f"{Decimal(f'{whole:.2g}'):f}"
