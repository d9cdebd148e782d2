"""The packages that a task needs: finding a folder that holds them, at the recorded versions.

A task's `environment` is a folder of pinned lists. Nothing here installs anything.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from . import markers, packages, trees
from .records import listing
from .tasks import Task

Lists = packages.Lists
REQUIREMENTS, PACKAGE = packages.REQUIREMENTS, packages.PACKAGE
# Each kind is a field of Environment, a key of `meta` and the name of a built folder.
KINDS = {"venv": REQUIREMENTS, "node_modules": PACKAGE}
MOST_NAMED = 12  # packages, in one message
BUILT_AT = "built-at"  # written last. It holds the folder's path, as a venv cannot be moved


class Missing(ValueError):
    """The host lacks a package, which is no candidate's fault."""


class Environment(NamedTuple):
    venv: Path | None = None
    node_modules: Path | None = None

    @property
    def folders(self) -> list[Path]:
        """What a sandbox must show."""
        return [folder for folder in self if folder]

    def python(self, otherwise: str) -> str:
        """The interpreter for the grader's own scripts, which need Python 3.8."""
        if not self.venv or any(self.venv.glob("lib/python3.[0-7]")):
            return otherwise
        return str(python_of(self.venv))

    def variables(self) -> dict[str, str]:
        """What a process needs in order to use these packages."""
        variables, programs = {}, []
        if self.venv:
            variables["VIRTUAL_ENV"] = variables["FACTORY_VENV"] = str(self.venv)
            programs.append(str(self.venv / ("Scripts" if os.name == "nt" else "bin")))
        if self.node_modules:
            variables["NODE_PATH"] = variables["FACTORY_NODE_MODULES"] = str(self.node_modules)
            programs.append(str(self.node_modules / ".bin"))
        if programs:
            variables["PATH"] = os.pathsep.join([*programs, *os.get_exec_path()])
        return variables


def find(task: Task) -> Environment:
    """Raises Missing, naming the package, unless all that the task lists is installed."""
    if (linked := linked_packages(task)) and not linked.is_dir():
        raise Missing(f"{task.id} needs the packages in {linked}, which is missing")
    lists = read_lists(task)
    return Environment(**{at: locate(task, at, lists) for at in KINDS if KINDS[at] in lists})


def python_version(task: Task, otherwise: str) -> str:
    """Of the Python that runs the task's tests: its environment's, or else the sandbox's own."""
    venv = find(task).venv
    return markers.python_version(venv) if venv else otherwise


def linked_packages(task: Task) -> Path | None:
    """A task with no lists may link to a node_modules that it names in `meta.read_only`."""
    shown = task.meta.get("read_only")
    names = shown if isinstance(shown, list) else []
    folders = [task.root / os.path.expanduser(str(name)) for name in names]
    return next((folder for folder in folders if folder.name == "node_modules"), None)


def read_lists(task: Task) -> Lists:
    if not task.environment:
        return {}
    start = task.environment + "/"
    names = [name for name in task.pins if name.startswith(start)]
    lists = {name.removeprefix(start): (task.root / name).read_bytes() for name in names}
    if lists.keys().isdisjoint(KINDS.values()):
        raise ValueError(f"the environment {start} has no pinned {REQUIREMENTS} or {PACKAGE}")
    return lists


def built_folder(task: Task, lists: Lists) -> Path:
    """Where `validate --install` builds. Tasks with the same lists share it."""
    contents = {name: trees.File(data) for name, data in lists.items()}
    return task.root / ".environments" / trees.digest_tree(contents)[:12]


def locate(task: Task, kind: str, lists: Lists) -> Path:
    """The one that was built for the task, or else the one that the task was made with."""
    built = built_folder(task, lists)
    is_built = (built / BUILT_AT).is_file() and (built / BUILT_AT).read_bytes() == bytes(built)
    places = [built / kind] if is_built else []
    if kind in task.meta:
        places.append(task.root / os.path.expanduser(str(task.meta[kind])))

    compare = packages.python_faults if kind == "venv" else packages.node_faults
    said = []
    for place in places:
        faults = compare(place, lists)
        if not (python_of(place) if kind == "venv" else place.is_dir()):
            faults.insert(0, "the folder is missing or broken")
        if not faults:
            return place
        said.append(f"in {place}, {listing(faults, MOST_NAMED)}")
    if not said:
        said.append(listing(["it is not built", *compare(built / "unbuilt", lists)], MOST_NAMED))
    raise Missing(f"the environment of {task.id}: {said[0]}; run: factorykit validate --install")


def python_of(venv: Path) -> Path | None:
    """Conda on Windows keeps it at the top."""
    programs = [venv / "bin/python", venv / "Scripts/python.exe", venv / "python.exe"]
    return next(filter(os.path.isfile, programs), None)
