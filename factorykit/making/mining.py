"""Trying many fixes at once, and remembering which made no task."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Union

from factorykit.base.core import Task, packages, processes, trees
from factorykit.base.files import read_json, scratch_folder, write_json
from factorykit.base.terminal import tell
from factorykit.making import building, commands, freezing, leads, requests
from factorykit.making.drafts import Draft, SandboxFor, Unusable
from factorykit.making.history import Repository
from factorykit.tasks import finding

MEMORY = ".mined"  # in the task set
Lead = Union[leads.Commit, leads.Instance]


class Mined(NamedTuple):
    lead: Lead
    task: Task | None
    said: str  # how it was made, or why not
    finding: str = ""  # the kind of reason why not
    warnings: Sequence[str] = ()


@dataclass
class Miner:
    repo: Repository
    test: str
    describe: str | None
    meta: dict[str, object]  # for every task
    sandbox: str
    sandbox_for: SandboxFor

    def __post_init__(self) -> None:
        self.root = Path.cwd()
        self.stopping = threading.Event()
        self.existing = finding.readable(finding.all_paths())
        # With another command or other packages, a skipped commit deserves another try.
        venv, modules = commands.read(self.repo.path, self.test, "{}").environment
        python = list(packages.installed_by_pip(venv)) if venv else []
        node = freezing.for_node(modules) if modules else {}
        self.circumstances = trees.digest(repr([self.test, self.sandbox, self.meta, python, node]))

    def work_through(self, todo: Sequence[Lead], jobs: int, limit: int) -> Iterator[Mined]:
        """No more are under way than could still be needed, so `jobs` never changes the choice."""
        waiting = list(reversed(todo))
        running: set[Future[Mined]] = set()
        with ThreadPoolExecutor(jobs) as pool:
            try:
                while limit and (waiting or running):
                    while waiting and len(running) < min(jobs, limit):
                        running.add(pool.submit(self.attempt, waiting.pop()))
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    for result in (future.result() for future in done):
                        limit -= bool(result.task)
                        yield result
            except KeyboardInterrupt:
                tell("Stopping once the tests that are running have ended.")
                raise
            finally:
                self.stopping.set()

    def attempt(self, lead: Lead) -> Mined:
        task = next(filter(lead.is_source_of, self.existing), None)
        result = Mined(lead, task, f"{task.id} was made earlier") if task else self.make(lead)
        if not result.task or not self.describe or self.stopping.is_set():
            return result
        warnings = requests.describe(result.task.path, self.repo.path, self.describe)
        task = finding.read(result.task.path)
        return result._replace(task=task, warnings=[*result.warnings, *warnings])

    def make(self, lead: Lead) -> Mined:
        memo = self.root / MEMORY / f"{trees.digest([self.circumstances, lead])[:24]}.json"
        if memo.is_file():
            return Mined(lead, None, *read_json(memo))
        started = time.monotonic()
        try:
            with scratch_folder() as scratch:
                draft = Draft(scratch / "set", lead.id, self.next_sandbox, quiet=True)
                draft.require_free(self.root)
                fix = lead.read(self.repo, self.test, scratch / "objects")
                fix.meta |= self.meta
                tell(f"Running the tests of {lead.label}")
                building.write(draft, fix)
                task = draft.publish(self.root)
        except Unusable as error:
            write_json(memo, [str(error), error.finding])
            return Mined(lead, None, str(error), error.finding)
        except ValueError as error:  # such a cause may be gone next time
            return Mined(lead, None, str(error), "something is missing or in the way; see above")
        seconds = time.monotonic() - started
        return Mined(lead, task, f"made {task.id} in {seconds:.0f} s", "", draft.warnings)

    def next_sandbox(self, task: Task) -> processes.Sandbox:
        """Asked before each run. An OSError is no fault of one commit, and ends the command."""
        if self.stopping.is_set():
            raise InterruptedError
        try:
            return self.sandbox_for(task)
        except ValueError as error:
            raise OSError(str(error)) from None
