"""All the records of one saved run. What cannot be read is named, and the rest still counts."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

from factorykit import receipts, runs, spending
from factorykit.core import records
from factorykit.files import read_json
from factorykit.runs import ABSENT
from factorykit.shapes import Attempt, Spent, Step

Loaded = TypeVar("Loaded")

MOST_EARLIER = 1000
ATTEMPT: runs.Shape = {
    "task": str,
    "condition": str,
    "repeat": int,
    "request_sha256": str,
    "measured": bool,
    "stop": str,
    "earlier_tries": (list, ABSENT),
    "agent": (str, ABSENT),
    "model": (str, ABSENT),
    "label": (str, ABSENT),
    "final_message": (str, ABSENT),
    "home": (str, ABSENT),
    "network": (str, list, ABSENT),
    "refused_hosts": (list, ABSENT),
}


@dataclass
class SavedRun:
    path: Path
    is_attempt: bool = False  # it has an attempt.json, readable or not
    decision: records.Record | None = None
    attempt: Attempt | None = None
    steps: list[Step] | None = None
    receipt: receipts.Receipt | None = None
    earlier: dict[str, records.Record] = field(default_factory=dict)  # by file name, oldest first
    damage: list[str] = field(default_factory=list)

    @staticmethod
    def read(path: Path) -> SavedRun:
        run = SavedRun(path, os.path.lexists(path / "attempt.json"))
        if run.is_attempt:
            run.attempt = run.load(read_attempt, "attempt.json")
            run.steps = run.load(read_steps, "trace.json")
        elif os.path.lexists(path / receipts.FILE):
            run.receipt = run.load(lambda folder, _: receipts.read(folder), receipts.FILE)
        if run.expects_decision():
            run.decision = run.load(runs.read_decision, "decision.json")
        # The record's own count is the guide: an interrupted rescore leaves one copy too many.
        for number in range(1, min(run.rescored, MOST_EARLIER) + 1):
            name = f"decision.{number}.json"
            if record := run.load(runs.read_decision, name):
                run.earlier[name] = record
        return run

    def expects_decision(self) -> bool:
        if self.attempt:
            return self.attempt["measured"]
        if self.is_attempt or self.receipt:
            return os.path.lexists(self.path / "decision.json")
        return True

    def load(self, reader: Callable[[Path, str], Loaded], name: str) -> Loaded | None:
        try:
            if not (self.path / name).is_file():  # opening a pipe would wait for ever
                raise ValueError(f"{self.path / name}: damaged: there is no such file")
            return reader(self.path, name)
        except (OSError, ValueError) as error:
            self.damage.append(str(error))
            return None

    @property
    def task(self) -> str:
        record = self.decision or self.attempt
        if record:
            return record["task"]
        return self.receipt.task if self.receipt else ""

    @property
    def is_missing(self) -> bool:
        """Whether it only marks the place of a prediction that nobody made."""
        return self.receipt is not None and self.receipt.missing and self.unmeasured == "not_judged"

    @property
    def resubmissions(self) -> int:
        return len(receipts.earlier(self.path)) if self.receipt else 0

    @property
    def label(self) -> str | None:
        return self.attempt.get("label") if self.attempt else None

    @property
    def rescored(self) -> int:
        return self.decision.get("rescored", 0) if self.decision else 0

    @property
    def unmeasured(self) -> str:
        """Why this run says nothing about its builder; empty if it has a verdict that counts."""
        if self.attempt and not self.attempt["measured"]:
            return self.attempt["stop"] or "unknown"
        if self.receipt and not self.decision and not self.damage:
            return "not_judged"
        if not self.decision or (self.is_attempt and not self.attempt):
            return "damaged"
        return "" if self.decision["checks"]["pin"]["passed"] else "failed_pin"

    @property
    def verdict(self) -> records.Record | None:
        """The decision, if it counts."""
        return None if self.unmeasured else self.decision

    @property
    def score_before(self) -> float | None:
        """The score that the last rescoring replaced. A failed pin gave none."""
        last = self.earlier.get(f"decision.{self.rescored}.json")
        return last["score"] if last and last["checks"]["pin"]["passed"] else None

    @property
    def tries(self) -> list[Spent | None]:
        """What each try took. Work that `run` did not make took an unknown amount."""
        if not self.attempt:
            return [None]
        return [*(self.attempt.get("earlier_tries") or []), self.attempt]


def read_versioned(path: Path) -> dict[str, object]:
    record = read_json(path)
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        raise ValueError(f"{path}: damaged: it is no record with a format number")
    if record["format"] != runs.FORMAT:
        raise ValueError(f"{path}: format {record['format']} needs a newer factorykit")
    return record


def read_attempt(run: Path, name: str) -> Attempt:
    data = read_versioned(run / name)
    runs.require_shape(run / name, data, ATTEMPT)
    attempt = cast(Attempt, data)
    tries = [attempt, *(attempt.get("earlier_tries") or [])]
    if not all(map(spending.is_try, tries)):
        raise ValueError(f"{run / name}: damaged: its time, tokens or cost cannot be read")
    hosts = [*(attempt.get("network") or []), *(attempt.get("refused_hosts") or [])]
    if not runs.all_text(hosts):
        raise ValueError(f"{run / name}: damaged: its hosts are not text")
    return attempt


def read_steps(run: Path, name: str) -> list[Step]:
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
