"""A kept change as text: a diff where its baseline is at hand, and else the files themselves."""

from __future__ import annotations

import os
from contextlib import suppress
from difflib import unified_diff
from functools import cached_property
from os.path import commonprefix
from pathlib import Path
from stat import S_ISREG

from factorykit.base.core import Task, records, trees
from factorykit.runs import store
from factorykit.runs.drafts import REQUEST
from factorykit.runs.saved import SavedRun
from factorykit.tasks import finding

MAX_BYTES = 1_000_000  # of a file that is shown
MAX_PAIRS = 25_000_000  # old lines times new lines: matching them can take that many steps
NO_CHANGE = "Nothing changed."
NO_DIFF = "These are the kept files, not a diff: the task's baseline has changed or was not found."
Files = dict[str, Path]


class NoText(ValueError):
    """Says what a file is instead."""


class Baselines:
    """The tasks of some runs, and their baselines, each read at most once."""

    def __init__(self, runs: list[SavedRun]) -> None:
        self.runs = runs
        self.read: dict[str, dict[str, Files]] = {}

    @cached_property
    def known(self) -> dict[str, Task]:
        """Where `grade` found them, in a task set around the runs, or in the current folder."""
        noted = {run.receipt.task_file for run in self.runs if run.receipt} - {""}
        around = {Path(os.path.abspath(run.path)).parent for run in self.runs}
        folders = {above for folder in around for above in (folder, *folder.parents)}
        paths = sorted(map(Path, noted))
        for folder in [*sorted(folders, reverse=True), Path.cwd()]:
            with suppress(OSError):
                paths += sorted(folder.glob("tasks/[!.]*.json"))
        graded = {run.decision["task_sha256"] for run in self.runs if run.decision}
        found: dict[str, list[Task]] = {}
        for task in finding.readable(filter(os.path.isfile, dict.fromkeys(paths))):
            found.setdefault(task.id, []).append(task)
        # Of several with one id, the very version that gave the verdicts, or else the first.
        return {id: max(found[id], key=lambda task: task.sha256 in graded) for id in found}

    def find(self, record: records.Record) -> Files | None:
        """The very baseline that this verdict had, if it is here."""
        name = record["task"]
        if name in self.known and name not in self.read:
            self.read[name] = {}
            with suppress(OSError):
                files = self.known[name].baseline_files()
                self.read[name][trees.digest_tree(files)] = files
        return self.read.get(name, {}).get(record["baseline_sha256"])


def describe_change(run: SavedRun, baselines: Baselines) -> tuple[str, str]:
    """The change, and what a reader must know about the way it is shown."""
    record = run.decision
    try:
        kept = run.kept()
        if not kept:
            return "", "No change was kept." if not record or record["changed"] else NO_CHANGE
        baseline = baselines.find(record) if record else None
        names = {*kept, *(record["changed"] if record else [])} - {".deleted", ".refused"}
        lines = [line for name in sorted(names) for line in compare(name, kept, baseline)]
    except OSError as error:
        return "", f"The kept change cannot be read: {error}"
    notes = []
    if ".refused" in kept:
        notes.append("Part of the change could not be kept.")
    if lines and baseline is None:
        notes.append(NO_DIFF)
    if record and not run.damage:
        try:
            store.as_judged(run.path, record)
        except (OSError, ValueError):
            notes.append("The kept files no longer match the digest of what was graded.")
    return "\n".join(lines), " ".join(notes)


def compare(name: str, kept: Files, baseline: Files | None) -> list[str]:
    # Names from the record only ever index files that were found by walking.
    old, new = (baseline or {}).get(name), kept.get(name)
    if baseline is None:
        header = [f"=== {name}" if new else f"=== {name} (deleted)"]
    else:
        header = [f"--- a/{name}" if old else "--- /dev/null"]
        header += [f"+++ b/{name}" if new else "+++ /dev/null"]
    try:
        after, before = (read_lines(path) if path else [] for path in (new, old))
    except NoText as what:
        return [*header, f"({what})"]
    if baseline is None:
        return header + [f" {line}" for line in bare(after)]
    if before == after:
        return [*header, "(only the execute bit differs)" if old and new else "(an empty file)"]
    return header + (hunks(bare(before), bare(after)) or ["(only the line ends differ)"])


def hunks(before: list[str], after: list[str]) -> list[str]:
    if len(before) * len(after) <= MAX_PAIRS:
        return list(unified_diff(before, after, lineterm=""))[2:]
    # Too long to match line by line: one hunk, from the first difference to the last.
    start = len(commonprefix([before, after]))
    same = len(commonprefix([before[start:][::-1], after[start:][::-1]]))
    old, new = before[start : len(before) - same], after[start : len(after) - same]
    header = f"@@ -{start + bool(old)},{len(old)} +{start + bool(new)},{len(new)} @@"
    lines = [f"-{line}" for line in old] + [f"+{line}" for line in new]
    return [header, *lines] if lines else []


def bare(lines: list[str]) -> list[str]:
    return [line.rstrip("\r\n") for line in lines]


def read_lines(path: Path) -> list[str]:
    """A file's lines with their ends. A link is never followed."""
    status = path.lstat()
    if not S_ISREG(status.st_mode):
        raise NoText("a link, not followed" if path.is_symlink() else "a special file, not opened")
    if status.st_size > MAX_BYTES:
        raise NoText(f"a file of {status.st_size:,} bytes, too large to show")
    if b"\0" in (data := path.read_bytes()):
        raise NoText(f"a binary file of {len(data):,} bytes")
    return [line.decode(errors="backslashreplace") for line in data.splitlines(keepends=True)]


def read_request(run: SavedRun) -> tuple[str, str]:
    """What an agent was told, or else why that cannot be shown."""
    try:
        return "".join(read_lines(run.path / REQUEST)).strip(), ""
    except (OSError, NoText) as cause:
        return "", f"{REQUEST} cannot be shown: {cause}."
