"""Judging many changes in two passes: all in parallel, and then the doubtful ones alone."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from factorykit.base.core import Task, changes, factory, processes, records
from factorykit.base.terminal import tell
from factorykit.base.threads import in_parallel
from factorykit.judging import control

Item = TypeVar("Item")
Judge = Callable[[Task, changes.Change, processes.Sandbox, bool], records.Record]


class PutOff(Exception):
    """The verdict is in doubt, and is left to the second pass. Work must let this through."""


def judge_all(
    items: Iterable[Item], work: Callable[[Item, Judge], None], jobs: int
) -> Iterator[Item]:
    """Each item once it is done. `work` gets its verdict from the judge that it is given."""

    def is_settled(item: Item) -> bool:
        try:
            work(item, judge_or_put_off)
        except PutOff:
            return False
        return True

    doubtful = []
    for item, is_done in in_parallel(is_settled, items, jobs):
        if is_done:
            yield item
        else:
            doubtful.append(item)

    if doubtful:
        tell(f"Trying {len(doubtful)} again, one at a time, in case this machine was to blame.")
    # One check of the reference serves them all.
    judge_alone = partial(control.judge_again, since=time.monotonic())
    for item in doubtful:
        work(item, judge_alone)
        yield item


def judge_or_put_off(
    task: Task, change: changes.Change, sandbox: processes.Sandbox, builder_tests: bool
) -> records.Record:
    record = factory.decide(task, change, sandbox, builder_tests)
    if records.is_doubtful(record):
        raise PutOff
    return control.uphold(record, task, sandbox)
