"""What the folder holds so far, whoever put it there: verdicts and money spent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from factorykit import runs
from factorykit.run.store import Slot
from factorykit.run.transcript import UNMEASURED

DECIDED = ("ACCEPT", "REJECT")


@dataclass(frozen=True)
class Entry:
    result: str  # ACCEPT, REJECT, "not measured" or "missing"
    stop: str | None
    why: str
    cost: float | None  # of the tries whose cost is known
    unpriced: int  # how many tries may have cost more


class Ledger:
    def __init__(self, planned: list[Slot]) -> None:
        self.planned = planned
        self.settled: dict[Slot, Entry] = {}

    def entry(self, slot: Slot) -> Entry:
        entry = self.settled.get(slot) or read_entry(slot)
        if entry.result in DECIDED:
            self.settled[slot] = entry
        return entry

    def spent(self) -> float:
        return round(sum(self.entry(slot).cost or 0 for slot in self.planned), 10)


def read_entry(slot: Slot) -> Entry:
    record, tries = slot.record(), slot.tries()
    known = [each["cost"] for each in tries if each.get("cost") is not None]
    cost, unpriced = sum(known) if known else None, sum(map(is_unpriced, tries))
    if not record:
        return Entry("missing", None, "", cost, unpriced)
    if not record["measured"]:
        return Entry("not measured", record["stop"], record.get("error") or "", cost, unpriced)
    decision = runs.read_decision(slot.folder)
    crash = [record["error"]] if record["stop"] == "failed" and record.get("error") else []
    why = "; ".join([*crash, *decision["reasons"]])
    return Entry(decision["decision"], record["stop"], why, cost, unpriced)


def is_unpriced(record: dict[str, Any]) -> bool:
    turned_away = record["stop"] in UNMEASURED and not record.get("requests")
    return record.get("cost") is None and bool(record.get("tokens") or not turned_away)
