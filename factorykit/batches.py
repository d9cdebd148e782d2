"""Judging many runs at once, so that one later check of the reference serves several of them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from factorykit import control, verdicts
from factorykit.core import trees

Item = TypeVar("Item")
MOST_WAITING = 500
MOST_BYTES = 200_000_000  # a hearing holds its files in memory


class Pending(NamedTuple):
    """A first verdict, and what settles and keeps it."""

    hearing: control.Hearing
    finish: Callable[[], None]


class WaitingRoom(Generic[Item]):
    """Verdicts for which the host may be to blame."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.waiting: list[tuple[Item, Pending]] = []
        self.bytes = 0

    def admit(self, item: Item, pending: Pending) -> bool:
        """Whether it is full with this one."""
        files = pending.hearing.kept.values()
        size = sum(len(file.data) for file in files if isinstance(file, trees.File))
        with self.lock:
            self.waiting.append((item, pending))
            self.bytes += 2 * size + len(str(pending.hearing.record))
            return len(self.waiting) >= MOST_WAITING or self.bytes >= MOST_BYTES

    def settle(self) -> Iterator[Item]:
        with self.lock:
            group, self.waiting, self.bytes = self.waiting, [], 0
        # Those that timed out are tried again one by one, so the others do not wait for them.
        group.sort(key=lambda pair: control.timed_out(pair[1].hearing.record))
        for item, pending in group:
            pending.finish()
            yield item


def judge_all(
    items: Iterable[Item], begin: Callable[[Item], Pending | None], jobs: int
) -> Iterator[Item]:
    """Each item once it is done. `begin` returns None where there is nothing to settle."""
    room: WaitingRoom[Item] = WaitingRoom()

    def work(item: Item) -> list[Item]:
        pending = begin(item)
        if pending and pending.hearing.doubtful:
            return list(room.settle()) if room.admit(item, pending) else []
        if pending:
            pending.finish()
        return [item]

    for _, done in verdicts.in_parallel(work, items, jobs):
        yield from done
    yield from room.settle()
