"""Judging saved runs again, where something that has a say in their verdicts has changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from factorykit.base import locks
from factorykit.base.core import Task, changes, processes, records
from factorykit.judging import batches, control
from factorykit.runs import store, verdicts
from factorykit.runs.saved import SavedRun
from factorykit.tasks import pins


@dataclass
class Rescoring:
    """What became of one run. `--json` prints it as it is."""

    run: str
    state: str = "error"  # or rescored, current, not measured
    before: str | None = None
    after: str | None = None
    score_before: float | None = None
    score_after: float | None = None
    changed: list[str] = field(default_factory=list)
    error: str | None = None

    def end(self, state: str, record: records.Record) -> None:
        self.state, self.after, self.score_after = state, record["decision"], record["score"]


class Today(NamedTuple):
    """A task that was found fit to judge with, and the versions that its records would carry."""

    task: Task
    sandbox: processes.Sandbox
    digests: dict[str, str]

    @staticmethod
    def of(task: Task, sandbox: processes.Sandbox) -> Today:
        control.require_sound(task, sandbox)
        return Today(task, sandbox, pins.digests(task, sandbox))


def rescore_all(
    results: list[Rescoring], today_for: Callable[[str], Today], force: bool, jobs: int
) -> Iterator[Rescoring]:
    """Fill these in. Each that has a verdict to renew is given back once it is done."""
    by_task: dict[str, list[Rescoring]] = {}
    for result in results:
        with errors_noted(result):
            if task := task_of(Path(result.run)):
                by_task.setdefault(task, []).append(result)
            else:
                result.state = "not measured"

    # Every task is checked before any run is touched: a forgotten pin must not reject a class.
    queue = []
    for task in sorted(by_task):
        with errors_noted(*by_task[task]):
            today = today_for(task)
            queue += [(result, today) for result in by_task[task]]

    def work(item: tuple[Rescoring, Today], judge: batches.Judge) -> None:
        with errors_noted(item[0]):
            rescore(*item, force, judge)

    return (result for result, _ in batches.judge_all(queue, work, jobs))


@contextmanager
def errors_noted(*results: Rescoring) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        for result in results:
            result.error = str(error)


def task_of(run: Path) -> str | None:
    """None for a run that was never judged."""
    if not (run / store.DECISION).exists():
        saved = SavedRun.read(run)
        if saved.receipt or (saved.attempt and not saved.attempt["measured"]):
            return None
    return store.read_decision(run)["task"]


def rescore(result: Rescoring, today: Today, force: bool, judge: batches.Judge) -> None:
    run = Path(result.run)
    old = store.read_decision(run)
    result.before, result.score_before = old["decision"], old["score"]
    kept = store.as_judged(run, old)
    result.changed = verdicts.causes(old, today.digests)
    if not result.changed and not force:
        result.end("current", old)
        return

    new = judge(today.task, changes.read_change(today.task, kept), today.sandbox, False)
    if not new["checks"]["pin"]["passed"]:
        raise ValueError(pins.trouble(today.task) or new["reasons"][0])
    if "builder_tests" in old["checks"]:  # they decide nothing, so they are not run again
        new["checks"]["builder_tests"] = old["checks"]["builder_tests"]
    with locks.guarding(run):
        latest = store.read_decision(run)
        if latest == old:
            store.succeed(run, old, new)
            result.end("rescored", new)
        elif verdicts.causes(latest, today.digests):
            raise ValueError(f"another command changed {run} meanwhile; rescore it again")
        else:
            result.end("current", latest)
