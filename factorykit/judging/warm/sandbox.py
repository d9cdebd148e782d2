"""Which runs go to a warm parent. Whatever one cannot serve, or fails to, starts cold."""

from __future__ import annotations

import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from factorykit.base.core import bubblewrap, helpers, processes, testing, views

if TYPE_CHECKING:
    from factorykit.judging.warm.parents import Parent

COLD_RUNS = 4  # of one kind, before a parent is worth its start
MOST_PARENTS = 16


@dataclass
class Seat:
    """The place of one parent."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    parent: Parent | None = None
    runs: int = 0  # so far. A failure takes some back
    failures: int = 0  # in a row. A host on which no parent works is tried less and less often


@lru_cache(maxsize=MOST_PARENTS)
def seat_for(*conditions: object) -> Seat:
    """Runs that would start alike share a parent, whatever their task."""
    return Seat()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=seat_for.cache_clear)


class Warm(processes.Sandbox):
    name = "bwrap"

    def __init__(self, cold: bubblewrap.Bubblewrap) -> None:
        self.cold = cold
        self.launcher = cold.launcher
        self.shown = [path for path, access in cold.rules.items() if access == views.READ]
        self.inodes: dict[str, int] = {}

    def run(
        self, command: list[str], cwd: Path, env: dict[str, str], timeout: float
    ) -> processes.Finished:
        return self.cold.run(command, cwd, env, timeout)

    def run_fresh(self, job: processes.Job) -> processes.Finished:
        if kind := kind_of(job):
            seat = seat_for(kind, job.command[0], *job.env.items(), *self.conditions())
            parent = None
            try:
                if parent := self.parent_in(seat, kind, job):
                    done = parent.run(job)
                    seat.failures = 0
                    return done
            except OSError:
                if seat.parent is parent:  # or another thread has seen to it
                    seat.parent, seat.runs = None, COLD_RUNS - seat.failures**2
                    seat.failures += 1
        return self.cold.run_fresh(job)

    def parent_in(self, seat: Seat, kind: str, job: processes.Job) -> Parent | None:
        with seat.lock:
            seat.runs += 1
            if not seat.parent and seat.runs > COLD_RUNS:
                from factorykit.judging.warm.parents import Parent  # only those who need it pay

                seat.parent = Parent(self.cold, kind, job)
            return seat.parent

    def conditions(self) -> list[object]:
        """What a cold start would find of the host, and inherit from this process."""
        # A mount would go on showing a folder that was replaced.
        inodes = {path: inode(path) for path in self.cold.rules}
        if inodes != self.inodes:
            self.mounts, self.inodes = self.cold.mounts()[0], inodes
        found: list[object] = [self.launcher, *self.mounts, *map(inodes.get, self.shown)]
        found += [os.getuid(), os.getgid(), os.nice(0), *os.sched_getaffinity(0)]
        return [*found, Path("/proc/self/limits").read_bytes()]


def inode(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_ino
    return 0


def kind_of(job: processes.Job) -> str | None:
    if any(name.startswith("PYTHON") for name in job.env.keys() - processes.environment([])):
        return None  # PYTHONPATH, for one, can let the workspace take part in Python's start
    if job.command[1:3] == ["-m", "unittest"] and os.path.isabs(job.command[0]):
        return "unittest"  # the builder's tests
    if job.command[1:] != testing.COMMAND[1:]:
        return None
    given = {name: file.data for name, file in job.private.items() if not isinstance(file, Path)}
    orders = json.loads(given["orders.json"])
    if orders["isolate"]:
        return "isolated"
    suite = given[f"set/{orders['suite']}"]
    has_own_helpers = any(name.startswith(f"set/{helpers.FOLDER}") for name in given)
    is_pytest = b"junit.suite(" in suite and b"pytest" in suite and not has_own_helpers
    return "pytest" if is_pytest else "plain"


def over(cold: processes.Sandbox) -> processes.Sandbox:
    """The same sandbox, quicker for many runs if it is the full bubblewrap."""
    if not isinstance(cold, bubblewrap.Bubblewrap):
        return cold
    is_apart = not cold.home.startswith(bubblewrap.ROOT)
    return Warm(cold) if cold.can_nest and is_apart and cold.has_sizes else cold
