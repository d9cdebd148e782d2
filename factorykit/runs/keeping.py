"""The folder in which `grade` keeps one person's work. No work in it is ever overwritten."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from factorykit.base import files, locks
from factorykit.base.core import changes, factory, records, trees
from factorykit.runs import receipts, store


class InUse(ValueError):
    """The run stays as it is, with no word in its receipt."""


@contextmanager
def opened(run: Path) -> Iterator[None]:
    """Hold the run's lock, and first undo or finish a replacement that was killed."""
    with locks.guarding(run):
        if aside(run).exists() and not run.exists():
            aside(run).rename(run.resolve())
        shutil.rmtree(aside(run), ignore_errors=True)
        names = set(os.listdir(run)) if run.exists() else set()
        # The factory writes the candidate first, so that is all that a kill may leave.
        is_begun = all(name == "candidate" or name.startswith(("decision.", ".")) for name in names)
        is_begun &= not (run / "candidate/candidate").is_dir()
        if "attempt.json" in names or not (is_begun or names & {store.DECISION, receipts.FILE}):
            raise InUse(f"{run} is in use by other work; rename this one, or name a new --out")
        yield


def aside(run: Path) -> Path:
    return run.resolve().with_name(f".{run.resolve().name}.replaced")


def verdict(run: Path) -> records.Record | None:
    return store.read_decision(run) if os.path.lexists(run / store.DECISION) else None


def digests(folder: Path) -> list[str]:
    """Of one hand-in. Under a newer baseline a kept file may be no change, so there may be two."""
    if not folder.exists():
        return []
    judged = [store.read_decision(folder, name) for name in store.earlier(folder)]
    return [record["candidate_sha256"] for record in [*judged, *filter(None, [verdict(folder)])]]


def kept_digest(folder: Path) -> str:
    return [*digests(folder), ""][0] or trees.digest_tree(store.kept_files(folder))


def keep(
    run: Path, receipt: receipts.Receipt, change: changes.Change, record: records.Record
) -> None:
    """Make this the work that counts, in a run that is `opened`."""
    with files.building(run, keep_as=aside(run)) as draft:
        run.mkdir(exist_ok=True)
        shutil.copytree(run, draft, symlinks=True)
        is_part = (  # of this very work, as a killed factory leaves it
            name in change.kept and change.kept[name].data.startswith(file.data)
            for name, file in store.kept_files(draft).items()
        )
        if digests(draft) or not all(is_part):
            shelve(draft)
        shutil.rmtree(draft / "candidate", ignore_errors=True)
        factory.save(record, change, draft)
        receipts.write(draft, receipt)
    shutil.rmtree(aside(run), ignore_errors=True)


def shelve(run: Path) -> None:
    """Move the hand-in to earlier/N/. Only the verdict that counts is named decision.json."""
    number = max((int(folder.name) for folder in receipts.earlier(run)), default=0) + 1
    shelf = run / receipts.EARLIER / str(number)
    shelf.mkdir(parents=True)
    if record := verdict(run):
        # As in `rescore`, whose interrupted copy of this record may already have that name.
        (run / store.DECISION).replace(run / f"decision.{record.get('rescored', 0) + 1}.json")
    for name in {"candidate", receipts.FILE, *store.earlier(run)}.intersection(os.listdir(run)):
        (run / name).rename(shelf / name)
