"""The paths that a task's files have, and how a file that was handed in compares with them."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path
from posixpath import basename, dirname, join

from factorykit.base.core import Task, changes, conventions, trees
from factorykit.submissions import handouts, naming
from factorykit.submissions.naming import plain, suffix


class Places:
    """A place is a path that is in the baseline or in the reference, or is allowed by name."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.baseline = task.baseline_files()
        self.handouts = handouts.versions(task)
        self.digests: dict[str, set[str]] = {}  # of each place's versions, once they are needed
        reference = trees.walk(task.reference) if task.reference.is_dir() else {}
        self.solved = changes.read_differences(reference, self.baseline).keys() - {changes.DELETED}
        named = [path for path in task.allowed_paths if suffix(path) and not {*"*?["} & {*path}]
        self.all = {*self.baseline, *self.solved, *map(trees.normalise, named)}
        self.sources = set(filter(self.is_source, self.all))
        self.wanted = self.sources & self.solved or self.sources  # where work is expected
        self.suffixes = {suffix(name) for name in self.wanted} - {""}
        self.folders = {plain(name): name for name in trees.folders(*self.all) - {"."}}
        self.by_plain_path = {plain(name): name for name in sorted(self.all)}
        self.by_file_name = defaultdict(list)
        for name in sorted(self.all):
            self.by_file_name[plain(basename(name))].append(name)

    def is_source(self, name: str) -> bool:
        return self.task.allows(name) and not conventions.is_test(name)

    def namesakes(self, name: str) -> list[str]:
        """The places whose file has this one's name, or the name that it first had."""
        found = (self.by_file_name.get(plain(each)) for each in naming.first_names(name))
        return next(filter(None, found), [])

    def respelled(self, name: str) -> str:
        """With its folders spelled as the task spells them."""
        folder = dirname(name)
        while folder and plain(folder) not in self.folders:
            folder = dirname(folder)
        return self.folders[plain(folder)] + name[len(folder) :] if folder else name

    def meant(self, name: str) -> str:
        """The path of which this is a misspelling or a numbered copy; else the name itself."""
        choices = (plain(join(dirname(name), each)) for each in naming.first_names(name))
        return next(filter(None, map(self.by_plain_path.get, choices)), self.respelled(name))

    def is_code(self, name: str) -> bool:
        """Whether it is the kind of file that the task asks for."""
        return name in self.wanted or (
            suffix(name) in self.suffixes and not conventions.is_test(name)
        )

    def is_in_folder(self, name: str) -> bool:
        return "/" in name and plain(name.partition("/")[0]) in self.folders

    def is_untouched(self, file: trees.File | Path, *places: str) -> bool:
        """Whether the file is as one of these was handed out, today or earlier."""
        for place in set(places) - self.digests.keys():
            today = handouts.digest(self.baseline[place]) if place in self.baseline else ""
            self.digests[place] = {today, *(each.get(place, "") for each in self.handouts)} - {""}
        digest = handouts.digest(file) if places else ""
        return any(digest in self.digests[place] for place in places)

    def is_starter(self, name: str, file: trees.File | Path) -> bool:
        return self.is_untouched(file, *self.namesakes(name))
