"""A task in the making: trying it in a scratch task set, and moving it into the real one."""

from __future__ import annotations

import math
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from factorykit.base.core import Task, processes, records, trees
from factorykit.base.files import write_json, write_whole
from factorykit.base.terminal import listing, tell
from factorykit.checking import pinning
from factorykit.judging import asking
from factorykit.runs import verdicts
from factorykit.tasks import finding, sets

Files = dict[str, trees.File]
SandboxFor = Callable[[Task], processes.Sandbox]

PUBLISHING = threading.Lock()
FIRST_TIMEOUT = 3600  # seconds, until the reference has been timed
MOST_HANGS = 40  # the whole suite gets time for at most so many tests to use up their limit


class Unusable(ValueError):
    """These files make no task. `output` is what the tests printed, if that tells why."""

    def __init__(self, finding: str, detail: str = "", run: records.Record | None = None) -> None:
        super().__init__(f"{finding}: {detail}" if detail else finding)
        self.finding = finding  # the same for all that fail in this way
        suite = run["checks"].get("acceptance") if run else None
        self.output = suite["output"] if suite else ""


class SuiteCall(NamedTuple):
    """A suite that is one call of a helper."""

    helper: str
    command: str
    options: Mapping[str, object]
    left_out: Sequence[str] = ()  # test files


class Draft:
    task: Task  # as it was last saved

    def __init__(self, root: Path, id: str, sandbox_for: SandboxFor, quiet: bool = False) -> None:
        if not re.fullmatch(r"[A-Za-z0-9]([\w.-]{0,98}[\w-])?", id, re.ASCII):
            raise ValueError(f"{id!r} cannot be an id: use letters, digits, - and _, as in my-task")
        if id.lower() == "support" or id.endswith(".json"):
            raise ValueError(f"{id} cannot be an id, as it clashes with a task set's own names")
        self.root = root
        self.id = id
        self.sandbox_for = sandbox_for
        self.quiet = quiet
        self.baseline = f"tasks/{id}"
        self.candidates = f"candidates/{id}"
        self.hidden = "acceptance/" + re.sub(r"\W", "_", id)
        self.environment = f"{self.hidden}.environment"
        self.suite = f"{self.hidden}.py"
        self.task_file = f"tasks/{id}.json"
        self.mark = f".{id}.unfinished"
        folders = [self.baseline, self.candidates, self.hidden, self.environment]
        self.parts = [*folders, self.suite, self.task_file]
        self.keys: dict[str, Any] = {"request": "", "baseline": self.baseline}
        self.keys |= {"acceptance": self.suite, "timeout_seconds": FIRST_TIMEOUT}
        self.excluded: dict[str, str] = {}  # a test's id, and why
        self.warnings: list[str] = []
        self.longest = 0  # seconds that a run of the reference took

    def save(self, suite: SuiteCall | None = None, /, **keys: object) -> None:
        """Write the task file with these keys added, and pin its files as they are."""
        if suite:
            write_whole(self.root / self.suite, self.suite_text(suite))
        path = self.root / self.task_file
        self.keys.update(keys)
        self.keys.update(pinning.hashes(path, self.keys))
        write_json(path, self.keys)
        self.task = finding.read(path)

    def run(self, task: Task, solved: bool) -> records.Record:
        if not self.quiet:
            tell(f"Running the tests on the {'reference' if solved else 'baseline'}")
        return asking.try_out(task, task.reference if solved else {}, self.sandbox_for(task))

    def run_reference(self) -> records.Record:
        started = time.monotonic()
        record = self.run(self.task, solved=True)
        self.longest = max(self.longest, math.ceil(time.monotonic() - started))
        return record

    def set_limits(self, hangs: int = 0) -> None:
        """No test took longer than the whole run. `hangs` is how many may use up their limit."""
        each = max(5, 3 * self.longest)
        whole = max(60, 10 * self.longest) + min(hangs, MOST_HANGS) * each
        self.save(timeout_seconds=whole, test_timeout_seconds=each)

    def list_tests(self, solved: records.Record) -> None:
        tests = passing(solved)
        old = tests & passing(self.run(self.task, solved=False))
        self.save(fail_to_pass=sorted(tests - old), pass_to_pass=sorted(old))

    def suite_text(self, suite: SuiteCall) -> str:
        lines = [
            '"""The hidden tests. After a change here or in their folder, run the kit\'s `pin`."""',
            f"\nfrom support import {suite.helper}\n",
            f"load_tests = {suite.helper}.suite(\n    {suite.command!r},",
            *(f"    {key}={value!r}," for key, value in suite.options.items() if value),
        ]
        if suite.helper == "junit":
            excluded = [f"        {test!r},  # {why}" for test, why in self.excluded.items()]
            lines += ["    exclude=[  # the ids of tests that do not count", *excluded, "    ],"]
        notes = [f"# Left out of the command: {name!r}" for name in suite.left_out]
        return "\n".join([*lines, ")", *notes, ""])

    def write(self, part: str, files: trees.Tree) -> None:
        remove(self.root / part)
        trees.lay_out(self.root / part, files)

    def require_free(self, root: Path) -> None:
        if (root / self.mark).exists() and not (root / self.task_file).exists():
            return  # what is there was left by a command that was killed while moving it in
        if taken := [name for name in self.parts if os.path.lexists(root / name)]:
            raise ValueError(f"{listing(taken)} is already there; choose another id")

    def publish(self, root: Path) -> Task:
        """Move the task in, its file last. If that fails, take back whatever was added."""
        with PUBLISHING:
            self.require_free(root)
            folders = [root / name for name in ("acceptance", "candidates", "tasks", "grader")]
            added = [folder for folder in folders if not folder.exists()]
            added += [root / name for name in self.parts]
            try:
                (root / self.mark).touch()
                added += sets.furnish(root)
                for name in self.parts:
                    move(self.root / name, root / name)
            except BaseException:
                for path in added:
                    remove(path)
                raise
            finally:
                remove(root / self.mark)
        return finding.read(root / self.task_file)


def passing(record: records.Record) -> set[str]:
    return {test for test, outcome in verdicts.outcomes(record).items() if outcome == "passed"}


def move(source: Path, target: Path) -> None:
    remove(target)
    if source.is_dir():
        target.parent.mkdir(exist_ok=True)
        shutil.move(source, target)
    elif source.exists():
        write_whole(target, source.read_bytes())


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
