"""Finding tasks, by their files or their ids."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from factorykit.base.core import Task, tasks


def read(path: Path) -> Task:
    try:
        return tasks.read_task(path)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def readable(paths: Iterable[Path]) -> list[Task]:
    """The tasks in these files, less those that cannot be read."""
    found = []
    for path in paths:
        with suppress(OSError, ValueError):
            found.append(read(path))
    return found


def by_id() -> dict[str, Path]:
    """The files under ./tasks/. One that cannot be read still counts, under its file's name."""
    return {declared_id(path): path for path in all_paths()}


def find_path(name: str) -> Path:
    """The file of a task given as a path, or as an id under ./tasks/."""
    for path in (Path(name), Path("tasks", f"{name}.json"), Path(f"{name}.json")):
        if path.is_file():
            return path
    known = by_id()
    if name in known:
        return known[name]
    if Path(name).is_dir():
        raise ValueError(f"{name} is a folder, not a task; the task comes first (see --help)")
    nearest = get_close_matches(Path(name).name.removesuffix(".json"), known, 1, 0)
    hint = f"did you mean {nearest[0]}?" if nearest else "there are no tasks under ./tasks/"
    raise ValueError(f"there is no task {name}; {hint}")


def find_paths(names: Iterable[str]) -> list[Path]:
    """No name means every task under ./tasks/."""
    paths = list({path.resolve(): path for path in map(find_path, names)}.values()) or all_paths()
    if not paths:
        raise ValueError(
            "there are no tasks under ./tasks/; name a task file, or make one with new"
        )
    return paths


def find(name: str) -> Task:
    return read(find_path(name))


def find_all(names: Iterable[str]) -> list[Task]:
    return [read(path) for path in find_paths(names)]


def all_paths() -> list[Path]:
    return sorted(path for path in Path("tasks").glob("*.json") if not path.name.startswith("."))


def declared_id(path: Path) -> str:
    try:
        return read(path).id
    except (OSError, ValueError):
        return path.stem
