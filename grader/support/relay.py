"""Hearing the events of a test command, and passing them on to the grader as they come."""

from __future__ import annotations

from pathlib import Path

from _runner import events
from _runner.events import END, OUTCOMES, RUN, STEP, WHOLE_RUN, Event
from support import files, junitxml
from support.junitxml import Case

SITECUSTOMIZE = b"from _runner.command import startup\n\nstartup.begin()\n"


def tools() -> dict[str, bytes]:
    """The runner, for the command's processes: they may be unable to see this one's copy."""
    package = Path(events.__file__).parent
    found = {"sitecustomize.py": SITECUSTOMIZE}
    for name in files.listing(package, skipped=["isolation"]):
        found[f"{package.name}/{name}"] = (package / name).read_bytes()
    return found


class Relay:
    def __init__(self, is_suite: bool, has_cases: bool) -> None:
        self.is_suite = is_suite  # whether the command's tests are the suite's, or part of one
        self.has_cases = has_cases  # whether the events hold the outcomes, or a report does
        self.unread = b""
        self.outcomes: list[Event] = []
        self.running: set[str] = set()
        self.decoys: dict[str, str] = {}  # what each one tries
        self.has_started = self.has_finished = self.has_tested = self.has_decoys = False

    def hear(self, data: bytes) -> None:
        whole, end, self.unread = (self.unread + data).rpartition(END.encode())
        for event in events.read((whole + end).decode(errors="replace")):
            if events.last_name(event.test) in self.decoys:
                self.take_decoy(event)
            else:
                self.take(event)

    def take(self, event: Event) -> None:
        kind, test, text = event
        if kind == "decoy":
            self.decoys[test] = text
        elif kind == "finished":
            self.has_finished = True
        elif kind == "running":
            self.has_tested |= text != STEP
            self.running.add(test)
            if self.is_suite:
                RUN.begin(test, text)
        elif kind == "ran":
            self.running.discard(test)
            if self.is_suite:
                RUN.end(test)
        elif kind in OUTCOMES:
            self.outcomes.append(event)
            if self.is_suite and self.has_cases:
                RUN.send(*event)
            elif self.is_suite and kind == "passed":
                RUN.send("early pass", test)
        elif kind in ("looked", "tripped") or (self.is_suite and kind in ("started", "unloaded")):
            RUN.send(*event)
        self.has_started |= kind == "started"

    def take_decoy(self, event: Event) -> None:
        """The grader hears only of those that ran: a script may start pytest for other ends too."""
        if event.kind in OUTCOMES:
            name = events.last_name(event.test)
            self.has_decoys = True
            RUN.send("decoy", name, self.decoys[name])
            RUN.send(event.kind, name)

    def cases(self) -> list[Case]:
        return junitxml.merge(Case(test, kind, text) for kind, test, text in self.outcomes)

    def end_if_crashed(self, status: int) -> None:
        """End the suite's process too. The grader then starts it again, without that test."""
        waiting = {case.id for case in self.cases() if case.outcome == "missing"}
        suspects = self.running if self.has_finished else self.running | waiting
        if self.is_suite and suspects.difference(RUN.orders.stopped):
            RUN.leave(status=status if status >= 0 else 128 - status)
        for test in self.running if self.is_suite else ():
            RUN.end(test)

    def fault(self, status: int) -> str:
        """What went wrong outside any test. A test that does not count never sets the status."""
        if (self.has_cases or self.has_started) and not self.has_finished:
            return f"the tests did not reach their end, and the command exited with status {status}"
        has_failed = any(case.has_failed for case in self.cases())
        if status and not (status == 1 and has_failed):
            return f"the command exited with status {status}"
        return ""

    def finish(self, cases: list[Case], files: set[str]) -> None:
        """Pass on what the events did not say."""
        has_passed = all(case.outcome == "passed" for case in cases)
        if has_passed and self.has_tested and not self.has_decoys:
            for name, tries in self.decoys.items():
                RUN.send("decoy", name, tries)  # so that the grader misses them
        if not self.is_suite:
            return
        if self.has_started and not self.has_tested and cases[-1].id == WHOLE_RUN:
            RUN.send("unloaded")
        for case in cases:
            is_test = case.id != WHOLE_RUN and case.id not in files
            if is_test and not self.has_cases:
                RUN.send("missing", case.id)
            if case.id == WHOLE_RUN or not self.has_cases:
                RUN.send(case.outcome, case.id, case.text)
