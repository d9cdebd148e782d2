"""All that one command is to grade, each with the name of its run. Nothing is read yet."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from factorykit.base.core import Task, trees
from factorykit.base.files import safe_name
from factorykit.runs import receipts
from factorykit.runs.receipts import Receipt
from factorykit.submissions import naming, patches, predictions, reading
from factorykit.submissions.candidates import Reading
from factorykit.submissions.downloads import Person
from factorykit.submissions.places import Places
from factorykit.tasks import finding


class Submission(NamedTuple):
    name: str  # of its run, under --out
    receipt: Receipt | None = None  # None for what leaves no run, such as a mistyped path
    task: Task | None = None
    read: Callable[[], Reading] | None = None
    error: Exception | None = None  # why there is nothing to read
    upload: int = 0  # the platform's number for it
    is_named: bool = False  # on the command line


def receipt_for(task: Task, source: object) -> Receipt:
    return Receipt(task.id, str(source), task_file=os.path.abspath(task.path))


def named(
    paths: list[Path], places: Places, whole: bool, names: naming.RunNames, out: Path
) -> Iterator[Submission]:
    for path, person in zip(paths, naming.for_paths(paths)):
        name = names.unique(naming.for_run(person), path)
        receipt = replace(receipt_for(places.task, path), names=[naming.composed(person or name)])
        if os.path.lexists(path):
            read = partial(read_named, path, places, whole, out / name)
            yield Submission(name, receipt, places.task, read, is_named=True)
        else:
            error = ValueError(f"{path} is not a folder, a zip or a patch: no such file")
            yield Submission(name, error=error)


def read_named(path: Path, places: Places, whole: bool, run: Path) -> Reading:
    """A teacher who picks a file out of someone's upload need not rename it."""
    found, receipt = reading.read_named(path, places, whole), receipts.read(run)
    arrivals = receipt.arrivals if receipt else []
    was_uploaded = any(each["upload"] or each.get("named") is False for each in arrivals)
    if was_uploaded and path.is_dir() and places.sources.isdisjoint(found.change):
        return reading.read_person(Person(run.name, str(path), uploads=[("", path)]), places, whole)
    return found


def downloaded(
    downloads: list[list[Person]], places: Places, whole: bool, names: naming.RunNames
) -> Iterator[Submission]:
    """Someone who is in a second download has handed in again, and keeps their run."""
    runs: dict[tuple[str, str, int], str] = {}
    for people in downloads:
        namesakes: Counter[tuple[str, str]] = Counter()
        for person in people:
            who = person.id, trees.fold(person.name)
            namesakes[who] += 1
            key = (*who, namesakes[who])
            runs[key] = runs.get(key) or names.unique(person.run_name, person.source)
            ids = [person.id] if person.id else []
            receipt = receipt_for(places.task, person.source)
            receipt = replace(receipt, names=[person.name], ids=ids, late=person.late)
            read = partial(reading.read_person, person, places, whole)
            yield Submission(runs[key], receipt, places.task, read, upload=person.number)


def predicted(path: Path, only: Task | None, names: naming.RunNames) -> Iterator[Submission]:
    """One for each prediction, and one for each task of which a model has none."""
    found, errors = predictions.read(path)
    yield from (Submission(names.unique("unreadable"), error=error) for error in errors)
    known = {only.id: only.path} if only else finding.by_id()
    models = dict.fromkeys(prediction.model for prediction in found)
    folders = {model: names.unique(safe_name(model), model) for model in models}
    samples: Counter[tuple[str, str]] = Counter()

    @cache
    def find(id: str) -> Task:
        # An id, never a path: a predictions file does not get to choose a task file.
        return finding.read(known[id]) if id in known else finding.find(safe_name(id))

    for id, model, patch in found:
        if only and id != only.id:
            continue
        name = names.unique(f"{folders[model]}/{safe_name(id)}")
        task, read, error = None, None, None
        try:
            task = find(id)
            id, read = task.id, partial(patches.read, task, trees.File(patch))
        except (OSError, ValueError) as cause:
            error = cause
        samples[model, id] += 1
        receipt = receipt_for(task, path) if task else Receipt(id, str(path))
        yield Submission(name, replace(receipt, sample=samples[model, id]), task, read, error)
    for model in models:
        for id in (id for id in known if not samples[model, id]):
            name = names.unique(f"{folders[model]}/{safe_name(id)}")
            yield Submission(name, Receipt(id, str(path), missing=True, sample=1))
