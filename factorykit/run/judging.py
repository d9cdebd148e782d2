"""The verdict on what an agent left, with the reference as the control."""

from __future__ import annotations

from pathlib import Path
from typing import cast

from factorykit import control, verdicts
from factorykit.control import Hearing
from factorykit.core import records
from factorykit.run import workspace
from factorykit.run.credentials import Credentials
from factorykit.run.job import Job
from factorykit.run.processes import Stop

FREE_TEXT = [
    "reasons",
    "changed",
    "ignored",
    "executable",
    "summary",
    "output",
    "tests",
    "messages",
]


def hear(job: Job, change: Path) -> Hearing:
    """The change is graded as it is kept, so that its digest holds and it can be graded again."""
    return job.hearing or control.hear(job.task, change, job.sandbox, builder_tests=True)


def must_wait(job: Job, hearing: Hearing) -> bool:
    """Tests that timed out run once more, when no agent competes with them for the machine."""
    return control.timed_out(hearing.record) and not job.alone


def settle(
    hearing: Hearing, redacted: list[str], credentials: Credentials, stop: Stop
) -> records.Record:
    """Should scrubbing have altered the verdict, the one for what the agent really wrote stands."""
    if verdicts.ended(hearing.record) == "exited early":
        stop.expect(1)  # if the tests were ended from outside, this raises
    # The reference was accepted before any agent started, which serves all but a doubtful run.
    decision = control.settle(hearing) if hearing.doubtful else hearing.record
    if redacted:
        original = workspace.restored(hearing.kept, redacted, credentials)
        true = control.judge(hearing.task, original, hearing.sandbox, builder_tests=True)
        if true["score"] != decision["score"]:
            decision = true
    return scrubbed(decision, credentials)


def scrubbed(decision: records.Record, credentials: Credentials) -> records.Record:
    """A test's output may hold a credential too."""
    parts = cast("list[dict[str, object]]", [decision, *decision["checks"].values()])
    for part in parts:
        part.update({key: credentials.scrub(part[key]) for key in FREE_TEXT if key in part})
    return decision
