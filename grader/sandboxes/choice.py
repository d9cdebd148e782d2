"""From the name that the user gave to the first sandbox of that name that starts."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from .. import processes, records
from ..processes import Finished, Sandbox
from ..tasks import Task
from . import bubblewrap, views
from .audit import Audit
from .landlock import Landlock
from .starting import Confining, Unavailable

NAMES = ["bwrap", "landlock", "audit"]  # the best first
WEAKER = {
    bubblewrap.UNNESTED: "bubblewrap cannot nest here, and there is no Landlock, "
    "so isolated code can read the suite",
    "landlock": "using landlock, a weaker sandbox in which tests cannot use even loopback",
    "audit": "using audit, which stops accidents and casual cheating in Python, "
    "and no attacker or other program",
}


def choose(
    name: str | Sandbox, task: Task, read_only: Iterable[Path] = (), hidden: Iterable[Path] = ()
) -> Sandbox:
    """Only `auto` may settle for less, and it says so."""
    if not isinstance(name, str):
        return name
    if name == "none":
        return processes.PLAIN
    if name not in ("auto", *NAMES):
        raise ValueError(f"unknown sandbox {name}: use auto, {', '.join(NAMES)} or none")
    view = views.of_task(task, read_only, hidden)
    return FirstToStart(NAMES if name == "auto" else [name], view, bool(task.isolate))


class FirstToStart(Sandbox):
    """The first run is the probe. Once a sandbox has run anything, no other takes its place."""

    def __init__(self, names: list[str], view: views.View, nests: bool = False) -> None:
        self.names, self.view, self.nests = names, view, nests
        self.found: Confining | None = None

    def offers(self) -> Iterator[Callable[[], Confining]]:
        if "bwrap" in self.names:
            for launcher in islice(bubblewrap.launchers(), None if self.nests else 1):
                yield partial(bubblewrap.Bubblewrap, self.view, launcher, self.nests)
            if self.nests and len(self.names) > 1:
                yield partial(bubblewrap.Bubblewrap, self.view, (), self.nests)
        for kind in (Landlock, Audit):
            if kind.name in self.names:
                yield partial(kind, self.view)

    def run_fresh(self, job: processes.Job) -> Finished:
        if self.found:
            return self.found.run_fresh(job)
        causes = []
        for offer in self.offers():
            try:
                sandbox = offer()
                done = sandbox.run_fresh(job)
            except Unavailable as error:
                causes.append(str(error))
                continue
            self.found = sandbox
            if sandbox.name == "audit" or (causes and sandbox.name in WEAKER):
                records.warn_once(WEAKER[sandbox.name] + self.advice(causes))
            return done
        names = " or ".join(self.names)
        raise Unavailable(f"the sandbox {names} cannot start{self.advice(causes)}")

    def advice(self, causes: list[str]) -> str:
        remedy = f"; for the full sandbox, {bubblewrap.remedy()}" if "bwrap" in self.names else ""
        return f" ({causes[0]}{remedy})" if causes else ""

    def settle(self) -> Confining:
        """The sandbox itself. If nothing has run yet, a command that does nothing is the probe."""
        if not self.found:
            nothing = [sys.executable, "-S"] if sys.platform == "win32" else ["/bin/sh"]
            processes.run_fresh([*nothing, "-c", ""], self, {}, {}, timeout=60)
        assert self.found
        return self.found

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.settle().name

    @property
    def launcher(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.settle().launcher if self.nests else ()
