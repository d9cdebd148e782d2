"""Whether a task's files are still those that it pinned."""

from __future__ import annotations

from hashlib import sha256

from factorykit.base.core import Task, environments, factory, processes, trees
from factorykit.base.terminal import listing


def stale(task: Task) -> list[str]:
    """The pinned files that changed or vanished, and the baseline if it was edited."""
    names = [
        name
        for name, pin in task.pins.items()
        if not (path := task.root / name).is_file()
        or not factory.matches_pin(name, trees.read(path), pin)
    ]
    if task.baseline_sha256 not in ("", trees.digest_tree(task.baseline_files())):
        names.append(f"the baseline {task.baseline}/")
    return names


def trouble(task: Task) -> str | None:
    """What to tell the user if the pins do not hold."""
    if names := stale(task):
        return (
            f"{listing(names)} changed after pinning; undo that,"
            f" or if the task itself was meant to change, run: factorykit pin {task.id}"
        )
    return None


def require(task: Task) -> None:
    if cause := trouble(task):
        raise ValueError(cause)


def digests(task: Task, sandbox: processes.Sandbox) -> dict[str, str]:
    """The versions that a verdict made now would carry, but for the candidate's."""
    return {
        "acceptance_sha256": sha256(task.suite.read_bytes()).hexdigest(),
        "task_sha256": task.sha256,
        "baseline_sha256": trees.digest_tree(task.baseline_files()),
        "pins_sha256": trees.digest(task.pins),
        "factory_sha256": trees.own_digest(),
        "python": environments.python_version(task, sandbox.python_version),
    }
