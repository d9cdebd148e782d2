"""The kit's sandboxes: the grader's and containers, each seen to start before it is handed out."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from factorykit.base.core import Task, choice, processes, starting, views
from factorykit.judging.containers import Container
from factorykit.judging.warm import sandbox

CHOOSING = threading.Lock()  # or two threads would each make a sandbox of their own


def choose(
    name: str, task: Task, read_only: Iterable[Path] = (), hidden: Iterable[Path] = ()
) -> processes.Sandbox:
    """For a task's tests. Only `auto` may settle for less, and it says so."""
    if name == "none":
        return processes.PLAIN
    view = views.of_task(task, read_only, hidden)
    try:
        with CHOOSING:
            return for_tests(name, view, bool(task.isolate))
    except starting.Unavailable as error:  # at this point it is the name that will not do
        raise ValueError(str(error)) from None


@lru_cache(maxsize=256)
def for_tests(name: str, view: views.View, nests: bool) -> processes.Sandbox:
    engine, _, image = name.partition(":")
    if engine in ("podman", "docker") and image:
        return Container(engine, image, view.readable, nests)
    if name not in ("auto", *choice.NAMES):
        names = ", ".join(["auto", *choice.NAMES, "none", "podman:IMAGE"])
        raise ValueError(f"unknown sandbox {name}: use {names} or docker:IMAGE")
    return sandbox.over(confine(choice.NAMES if name == "auto" else [name], view, nests))


def confine(names: list[str], view: views.View, nests: bool = False) -> starting.Confining:
    """For any command: the best of these that starts with this view. Raises Unavailable."""
    return choice.FirstToStart(names, view, nests).settle()
