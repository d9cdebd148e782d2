"""A plain verdict, for those who test the task itself. Users' work goes through `control`."""

from __future__ import annotations

from pathlib import Path

from factorykit.base.core import Task, changes, factory, processes, records, scores, trees


def judge(
    task: Task,
    candidate: Path | trees.Tree,
    sandbox: processes.Sandbox,
    run: Path | None = None,
    *,
    builder_tests: bool = False,
) -> records.Record:
    """The factory's record for a folder, or for the files of one. Only `run` keeps anything."""
    if run:
        records.require_unused(run)
    change = changes.read_change(task, candidate)
    record = factory.decide(task, change, sandbox, builder_tests)
    if run:
        factory.save(record, change, run)
    return record


def try_out(task: Task, candidate: Path | trees.Tree, sandbox: processes.Sandbox) -> records.Record:
    """For the verdict and the outcomes alone, where a score would cost a run of the baseline."""
    if task.partial_credit == "new_tests":
        task = task._replace(partial_credit=scores.UNSCORED)
    return judge(task, candidate, sandbox)
