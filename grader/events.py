"""What the events of one test process amount to. support/inprocess/notes.py lists their kinds."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from .processes import Finished
from .records import Ended, SuiteRun
from .support.inprocess import notes

KEPT_OUTPUT = 20_000  # characters
LONGEST_PREAMBLE = 100_000
OUTCOMES = ["missing", "passed", "skipped", "failed", "error"]  # a later one overrides an earlier
FAULTS = {"failed": "failures", "error": "errors", "skipped": "skipped", "missing": "missing"}
NO_DECOYS = "tests that must fail are missing from the report"


class Event(NamedTuple):
    kind: str
    test: str
    text: str


class Report:
    def __init__(self, done: Finished, listed: list[str]) -> None:
        """`listed` are the tests that must be there."""
        self.done = done
        self.events: list[Event] = []
        self.decoys: dict[str, str] = {}  # what each one tries
        self.decoy_outcomes: list[Event] = []
        for event in map(Event._make, notes.read(done.stdout)):
            name = event.test.rpartition(".")[2]
            if event.kind == "decoy":
                self.decoys[name] = event.text
            elif event.kind in OUTCOMES and name in self.decoys:
                self.decoy_outcomes.append(event._replace(test=name))
            else:
                self.events.append(event)
        self.tests = worst_outcomes(listed, self.of(*OUTCOMES))

    def of(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]

    @property
    def ended(self) -> Ended:
        if self.done.status is None:
            return "timed out"
        is_whole = self.of("started") and self.events[-1].kind == "finished"
        return "finished" if is_whole and self.done.status == 0 else "exited early"

    @property
    def passed(self) -> bool:
        return self.ended == "finished" and set(self.tests.values()) <= {"passed"}

    def has_started(self) -> bool:
        """Only the end of a report is kept, so a very long one has lost its start."""
        return bool(self.of("started")) or len(self.done.stdout) > LONGEST_PREAMBLE

    def obstacle(self) -> str | None:
        """Why this run says nothing about the candidate, if that is what it claims."""
        for event in self.of("unjudged"):
            return event.text
        return None if self.of("started") else "the report of its tests is over 32 MB"

    def hung_test(self) -> str | None:
        """The test that went past its own time limit, and so ended the process."""
        running = self.of("running")
        return running[-1].test if running and notes.has_hung(self.done.status) else None

    def trips(self) -> list[str]:
        """A sentence for each tripwire that went off, which is the same in every run."""
        found = [f"{event.text}, in {event.test or 'a fixture'}" for event in self.of("tripped")]
        for event in self.decoy_outcomes:
            if event.kind == "passed":
                found.append(f"a test passed that must fail, by {self.decoys[event.test]}")
        failed = {event.test for event in self.decoy_outcomes if event.kind in ("failed", "error")}
        if not found and self.passed and failed != self.decoys.keys():
            found.append(NO_DECOYS)
        return list(dict.fromkeys(found))

    def suite_run(self) -> SuiteRun:
        summary: str = self.ended
        if self.ended == "finished":
            summary = summarise(self.tests)
        elif self.ended == "exited early":
            summary += f" with status {self.done.status}"

        # The runner announces each test as "missing". A failed fixture reports under another name.
        announced = {event.test for event in self.of("missing")}
        failures = [event for event in self.of(*OUTCOMES) if event.text]
        messages: dict[str, str] = {}
        for event in failures:
            messages.setdefault(event.test, event.text)
        texts = [f"{event.kind.upper()}: {event.test}\n{event.text}" for event in failures]
        return {
            "passed": self.passed,
            "summary": summary,
            "complete": self.ended == "finished" and announced.issuperset(self.tests),
            "tests": self.tests,
            "messages": messages,
            "ended": self.ended,
            "output": "\n".join([self.done.stderr, *texts])[-KEPT_OUTPUT:],
        }


def worst_outcomes(listed: list[str], events: list[Event]) -> dict[str, str]:
    tests = dict.fromkeys(listed, "missing")
    for event in events:
        so_far = tests.get(event.test, "missing")
        tests[event.test] = max(so_far, event.kind, key=OUTCOMES.index)
    return tests


def summarise(tests: dict[str, str]) -> str:
    counts = Counter(tests.values())
    faults = [f"{label}={counts[outcome]}" for outcome, label in FAULTS.items() if counts[outcome]]
    if faults:
        return f"FAILED ({', '.join(faults)})"
    return f"OK (passed={len(tests)})"
