"""Putting the tripwires into a test command, and passing on to the grader what they found."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from support import commands
from support.inprocess import notes
from support.inprocess.notes import RUN
from support.junitxml import Case
from support.staging import Job

PACKAGE = "_factory"  # what `support` is called there, as a project may have one of its own
UNITTEST = f"from {PACKAGE}.inprocess.unitreport import main\nmain()\n"
HERE = Path(__file__).parent


class Wiring:
    def __init__(self, job: Job, test_files: Iterable[str]) -> None:
        """Changes the job. `test_files` are the task's own."""
        self.decoys: dict[str, str] = {}  # what each one tries
        self.outcomes: list[tuple[str, str]] = []  # of the decoys
        orders = {**RUN.orders(), "test_files": [at for at in test_files if at.endswith(".py")]}
        job["tools"] = {**tools(), "orders.json": json.dumps(orders).encode()}
        words = job["command"]
        if commands.runner_of(words) == "node":
            decoy = f"test_{os.urandom(6).hex()}"
            self.decoys[decoy] = "assertions"
            job["tools"]["decoy.json"] = json.dumps(decoy).encode()
            job["command"] = with_preload(words, decoy)
        elif commands.starts_pytest(words):
            plugins = [f"{PACKAGE}.inprocess.pytest_plugin", os.environ.get("PYTEST_PLUGINS")]
            job["env"]["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))

    def pass_on(self, said: str, status: int, rename: Callable[[str], str]) -> None:
        """`rename` spells a test's id as the report will."""
        running = ""
        for kind, test, text in notes.read(said):
            if kind == "decoy":
                self.decoys[test] = text
            elif kind == "running":
                running = test
            elif kind in ("passed", "failed"):
                self.outcomes.append((test, kind))
            elif kind in ("looked", "tripped"):
                RUN.send(kind, rename(test), text)
        if running and notes.has_hung(status):
            RUN.send("running", running)
            os._exit(notes.HUNG)

    def without_decoys(self, found: list[Case]) -> list[Case]:
        real = []
        for case in found:
            name = last_name(case)
            if name not in self.decoys:
                real.append(case)
            elif case.text == name:  # Node's is a todo, which is written as skipped if it passes
                self.outcomes.append((name, "passed"))
            else:
                self.outcomes.append((name, case.outcome))
        return real

    def report_decoys(self, must_be_there: bool) -> None:
        # A shell line may start pytest twice, and keep only one of the reports.
        must_be_there = must_be_there and not self.outcomes
        for name, tries in self.decoys.items():
            outcomes = {outcome for decoy, outcome in self.outcomes if decoy == name}
            if outcomes or must_be_there:
                RUN.send("decoy", name, tries)
            for outcome in outcomes:
                RUN.send(outcome, name)


def last_name(case: Case) -> str:
    return re.split(r"[:.]", case.id)[-1]


def tools() -> dict[str, bytes]:
    found = {
        "sitecustomize.py": (HERE / "pyguard.py").read_bytes(),
        "__main__.py": UNITTEST.encode(),
        f"{PACKAGE}/__init__.py": b"",
        f"{PACKAGE}/deadlines.py": (HERE / "deadlines.py").read_bytes(),
    }
    for path in (HERE / "inprocess").rglob("*.*"):
        found[f"{PACKAGE}/{path.relative_to(HERE).as_posix()}"] = path.read_bytes()
    return found


def with_preload(words: list[str], decoy: str) -> list[str]:
    flags = ["--require", os.path.join(commands.TOOLS, PACKAGE, "inprocess", "node_preload.cjs")]
    if any(word.startswith("--test-name-pattern") for word in words):
        flags.append(f"--test-name-pattern={decoy}")
    words = [word for word in words if word != "--test-force-exit"]  # it would cut the decoy off
    place = words.index("--test")
    return [*words[:place], *flags, *words[place:]]
