"""What the events of a suite's processes amount to. runner/events.py lists their kinds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from .processes import Finished
from .records import Ended, SuiteRun
from .runner import events
from .runner.events import LOAD, OUTCOMES, STEP, UNCOUNTED, Event

KEPT_OUTPUT = 20_000  # characters
LONGEST_PREAMBLE = 100_000
PROFILING_ALARM = (-27, 128 + 27)  # the exit status when the system stops a loop in C
FAULTS = {"failed": "failures", "error": "errors", "skipped": "skipped", "missing": "missing"}
NO_DECOYS = "tests that must fail are missing from the report"


class Report:
    """It starts with one process. Where a test ended that, the next process is added."""

    def __init__(self, listed: list[str]) -> None:
        self.listed = listed  # the tests that must be there
        self.events: list[Event] = []  # of all processes
        self.stopped: dict[str, str] = {}  # the tests and steps that ended one, and how
        self.slow: list[str] = []  # those of them that hung
        self.early_status: int | None = None  # of the first process that a test brought down
        self.is_late = False  # whether the suite's whole time ran out

    def add(self, done: Finished) -> None:
        self.done = done
        self.latest: list[Event] = []
        self.decoys: dict[str, str] = {}  # what each one tries
        self.failed_decoys: set[str] = set()
        for event in events.read(done.stdout):
            name = events.last_name(event.test) if self.decoys else ""
            if event.kind == "decoy":
                self.decoys[event.test] = event.text
            elif name not in self.decoys:
                self.latest.append(event)
            elif event.kind == "passed":
                trick = f"a test passed that must fail, by {self.decoys[name]}"
                self.latest.append(Event("tripped", "", trick))
            elif event.kind in ("failed", "error"):
                self.failed_decoys.add(name)
        self.events += self.latest
        self.is_late |= done.status is None

    def of(self, *kinds: str) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]

    @property
    def tests(self) -> dict[str, str]:
        tests = worst_outcomes(self.listed, self.of(*OUTCOMES))
        for event in self.of("early pass") if self.is_late else ():
            # The report might have spelt it otherwise, so it must be one of the listed tests.
            if tests.get(event.test, "" if self.listed else "missing") == "missing":
                tests[event.test] = "passed"
        return tests

    @property
    def reached_end(self) -> bool:
        last = self.latest[-1].kind if self.latest else ""
        return last == "finished" and self.done.status == 0 and bool(self.of("started"))

    @property
    def ended(self) -> Ended:
        if self.is_late:
            return "timed out"
        return "finished" if self.reached_end and self.early_status is None else "exited early"

    @property
    def passed(self) -> bool:
        return self.ended == "finished" and set(self.tests.values()) <= {"passed"}

    def has_started(self) -> bool:
        """Only the end of a report is kept, so a very long one has lost its start."""
        return bool(self.of("started")) or len(self.done.stdout) > LONGEST_PREAMBLE

    def has_failed_to_load(self) -> bool:
        is_python = len(self.of("started")) > len(self.of("shared"))
        ends_at_once = not self.reached_end and is_python and not self.of("running")
        return bool(self.of("unloaded")) or ends_at_once

    def running(self) -> dict[str, str]:
        """When the latest process ended: the innermost step, or else the tests. With their kind."""
        running: dict[str, str] = {}
        for event in self.latest:
            if event.kind == "running":
                running[event.test] = event.text
            elif event.kind == "ran":
                running.pop(event.test, None)
        steps = [name for name in running if running[name] == STEP]
        return {steps[-1]: STEP} if steps else running

    def obstacle(self) -> str | None:
        """Why this run says nothing about the candidate, if that is what it claims."""
        for event in self.of("unjudged"):
            return event.text
        return None if self.of("started") else "the report of its tests is over 32 MB"

    def charge_culprits(self, limit: float | None, is_hurried: bool) -> bool:
        """Fail the tests or the step that ended the latest process. Whether any of them is new.

        `is_hurried`: the limit for one test was cut, since the suite's time was running short.
        """
        running = self.running()
        is_step = STEP in running.values()
        hung = [event.test for event in self.latest if event.kind == "hung"]
        if (hung and is_step) or (self.done.status in PROFILING_ALARM and (limit or is_step)):
            hung = list(running)
        self.is_late |= bool(hung) and is_hurried
        tests = self.tests
        # Between two tests, it was a fixture of the next one.
        waiting = [event.test for event in self.of("missing") if tests[event.test] == "missing"]
        culprits = hung or list(running) or ([] if self.done.status is None else waiting[:1])

        message = f"the process of the tests exited with status {self.done.status}"
        if hung and (is_step or not limit):
            message = "it timed out"
        elif hung:
            message = f"timed out after {limit:.3g} s, the limit for one test"
        elif self.done.status is None:
            message = "it was running when the whole suite timed out"
        elif obstacles := [event.text for event in self.latest if event.kind == "unjudged"]:
            message = obstacles[0]
        culprits = [test for test in culprits if test not in self.stopped]
        self.stopped |= dict.fromkeys(culprits, message)
        for test in culprits:
            is_slow = hung or self.done.status is None
            # A test that passed in an earlier process does not fail for lack of time in this one.
            if running.get(test) == UNCOUNTED or (self.is_late and tests.get(test) == "passed"):
                continue
            if not is_step:  # the tests that need it will say so
                self.events.append(Event("failed" if is_slow else "error", test, message))
            if hung:
                self.slow.append(test)
            elif self.early_status is None:
                self.early_status = self.done.status
        return bool(culprits)

    def outside_failures(self) -> list[Event]:
        announced = {event.test for event in self.of("missing")}
        return [event for event in self.of("failed", "error") if event.test not in announced]

    def take_over(self, strict: Report) -> None:
        """After a forgiving run: what failed to load in the strict one stays on the record."""
        failures = strict.of("failed", "error")
        places = [f", at {step}" for step in self.stopped if step not in self.tests]
        ending = "".join([f"loading the suite {strict.ended}", *places[:1]])
        cause = failures[0].text if failures else ending
        self.events[:0] = strict.outside_failures() or [Event("error", LOAD, cause)]
        self.is_late |= strict.is_late
        if strict.ended == "exited early":
            self.early_status = strict.exit_status

    @property
    def exit_status(self) -> int | None:
        return self.done.status if self.early_status is None else self.early_status

    def trips(self) -> list[str]:
        """A sentence for each tripwire that went off, which is the same in every run."""
        found = [f"{at.text}, in {at.test}" if at.test else at.text for at in self.of("tripped")]
        if not found and self.passed and self.failed_decoys != self.decoys.keys():
            found.append(NO_DECOYS)
        return list(dict.fromkeys(found))

    def suite_run(self) -> SuiteRun:
        tests = self.tests
        summary: str = self.ended
        if self.ended == "finished":
            summary = summarise(tests.values())
        elif self.ended == "exited early":
            summary += f" with status {self.exit_status}"

        # The runner announces each test as "missing". A failed fixture reports under another name.
        announced = {event.test for event in self.of("missing")}
        failures = list(dict.fromkeys(event for event in self.of(*OUTCOMES) if event.text))
        messages: dict[str, str] = {}
        for event in failures:
            messages.setdefault(event.test, event.text)
        texts = [f"{event.kind.upper()}: {event.test}\n{event.text}" for event in failures]
        return {
            "passed": self.passed,
            "summary": summary,
            "complete": self.ended == "finished" and announced.issuperset(tests),
            "tests": tests,
            "messages": messages,
            "ended": self.ended,
            "output": "\n".join([self.done.stderr, *texts])[-KEPT_OUTPUT:],
        }


def worst_outcomes(listed: list[str], reported: list[Event]) -> dict[str, str]:
    tests = dict.fromkeys(listed, "missing")
    for event in reported:
        so_far = tests.get(event.test, "missing")
        tests[event.test] = max(so_far, event.kind, key=OUTCOMES.index)
    return tests


def summarise(outcomes: Iterable[str]) -> str:
    counts = Counter(outcomes)
    faults = [f"{label}={counts[outcome]}" for outcome, label in FAULTS.items() if counts[outcome]]
    if faults:
        return f"FAILED ({', '.join(faults)})"
    return f"OK (passed={counts['passed']})"
