"""The reference as a control: a REJECT stands only where the right answer is accepted.

Every verdict is still the factory's. This module asks again, or withholds one.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from factorykit import verdicts
from factorykit.core import records, spawning, trees
from factorykit.files import scratch_folder
from factorykit.tasks import Task

SAMPLE_SECONDS = 0.2


class Unsound(ValueError):
    """The task cannot tell right work from wrong on this host, at least for now."""


@dataclass(frozen=True)
class Hearing:
    """A first verdict, which is kept nowhere until `settle` lets it stand."""

    task: Task
    sandbox: spawning.Sandbox
    builder_tests: bool
    candidate: Path | trees.Tree
    record: records.Record
    kept: trees.Tree  # what the factory put in candidate/
    ended: float

    @property
    def doubtful(self) -> bool:
        """Whether the host may be to blame. A batch settles these last, to share one check."""
        suite = self.record["checks"].get("acceptance")
        if suite is None or suite["passed"]:
            return False
        lost = {"skipped", "missing"} & set(suite["tests"].values())
        return bool(lost) or not suite["complete"] or timed_out(self.record)


@dataclass
class Check:
    """The latest run of one task's reference under one sandbox."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    began: float | None = None
    seconds: float = 0
    fault: str | None = None


class Turns:
    """Any number of runs at once, or one alone."""

    def __init__(self) -> None:
        self.door = threading.Lock()
        self.changed = threading.Condition()
        self.running = 0

    @contextmanager
    def together(self) -> Iterator[None]:
        with self.door, self.changed:
            self.running += 1
        try:
            yield
        finally:
            with self.changed:
                self.running -= 1
                self.changed.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self.door:
            with self.changed:
                self.changed.wait_for(lambda: not self.running)
            yield


TURNS = Turns()
CHECKS: dict[tuple[Path, str, str], Check] = {}  # by task file, its digest, and kind of sandbox


def judge(
    task: Task,
    candidate: Path | trees.Tree,
    sandbox: spawning.Sandbox,
    run: Path | None = None,
    *,
    builder_tests: bool = False,
) -> records.Record:
    """As `verdicts.judge`, but Unsound is raised, and nothing kept, if the control fails."""
    return settle(hear(task, candidate, sandbox, builder_tests=builder_tests), run)


def hear(
    task: Task,
    candidate: Path | trees.Tree,
    sandbox: spawning.Sandbox,
    *,
    builder_tests: bool = False,
) -> Hearing:
    with TURNS.together():
        return ask(task, candidate, sandbox, builder_tests)


def settle(hearing: Hearing, run: Path | None = None) -> records.Record:
    """The verdict that stands, kept in the new or empty folder `run`."""
    if run and run.exists() and any(run.iterdir()):
        raise ValueError(f"the run folder {run} is in use; name a new or empty one")
    if timed_out(hearing.record):
        with TURNS.alone():
            uphold(hearing)  # before the retry too, or a load that ends just after it goes unseen
            hearing = ask(hearing.task, hearing.candidate, hearing.sandbox, hearing.builder_tests)
            uphold(hearing)
    elif hearing.record["decision"] == "REJECT":
        with TURNS.together():
            uphold(hearing)
    if run:
        trees.lay_out(run / "candidate", hearing.kept)
        records.save(hearing.record, run)
    return hearing.record


def ask(
    task: Task, candidate: Path | trees.Tree, sandbox: spawning.Sandbox, builder_tests: bool
) -> Hearing:
    with scratch_folder() as run:
        record = verdicts.judge(task, candidate, sandbox, run, builder_tests=builder_tests)
        kept = {name: trees.read(path) for name, path in trees.walk(run / "candidate").items()}
    return Hearing(task, sandbox, builder_tests, candidate, record, kept, time.monotonic())


def uphold(hearing: Hearing) -> None:
    if hearing.record["decision"] == "ACCEPT":
        return
    if not hearing.record["checks"]["pin"]["passed"]:
        return  # no test ran, and every reader counts such a run as not measured
    since = hearing.ended if hearing.doubtful else 0
    check = require_reference(hearing.task, hearing.sandbox, since)
    limits = [hearing.task.spec.timeout_seconds, hearing.task.spec.test_timeout_seconds]
    is_close = any(limit and check.seconds > limit / 2 for limit in limits)
    if timed_out(hearing.record) and is_close and overloaded():
        raise Unsound(
            f"the tests timed out, but this machine is so busy that the reference of "
            f"{hearing.task.id} took {check.seconds:.1f} s; try again later"
        )


def require_sound(task: Task, sandbox: spawning.Sandbox) -> None:
    """Before costly work: the pins hold, and the reference, if any, is accepted on this host."""
    task.require_pins()
    task.require_programs()
    with TURNS.together():
        require_reference(task, sandbox, since=0)


def require_reference(task: Task, sandbox: spawning.Sandbox, since: float) -> Check:
    """A check that passed serves every run that ended before it began."""
    check = CHECKS.setdefault((task.path.resolve(), task.spec.sha256, sandbox.name), Check())
    asked = time.monotonic()
    with check.lock:
        needed = asked if check.fault else since
        if task.reference.is_dir() and (check.began is None or check.began < needed):
            began = time.monotonic()
            record = verdicts.judge(task, task.reference, sandbox)
            check.began, check.seconds = began, time.monotonic() - began
            check.fault = verdicts.explain(record) if record["reasons"] else None
        if check.fault:
            raise Unsound(
                f"nothing is judged, because the reference of {task.id} got {check.fault}; "
                f"run: factorykit validate {task.id}"
            )
    return check


def timed_out(record: records.Record) -> bool:
    """The suite, or one of its tests."""
    suite = record["checks"].get("acceptance")
    if suite is None:
        return False
    return "timed_out" in suite or suite["ended"] == "timed out"


def overloaded() -> bool:
    """Whether this thread gets under half a processor. The load average would lag by a minute."""
    began, used = time.monotonic(), time.thread_time()
    while time.monotonic() - began < SAMPLE_SECONDS:
        pass
    return time.thread_time() - used < SAMPLE_SECONDS / 2
