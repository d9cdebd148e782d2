"""Loading a suite as the runner's plain run does, and looking into the values that it handles."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
from enum import Enum
from functools import cache
from importlib.machinery import PathFinder, SourceFileLoader
from types import ModuleType, SimpleNamespace
from typing import Any

from factorykit.holes.probe.scripts import is_plain

SUITE = "_acceptance_suite"
Job = dict[str, Any]


def load(job: Job) -> ModuleType:
    path = os.path.join(job["private"], "set", job["suite"])
    support = {"support": PathFinder.find_spec("support", [os.path.dirname(path)])}
    sys.meta_path.insert(0, SimpleNamespace(find_spec=lambda name, *_: support.get(name)))
    del sys.path[0]
    installed = [entry.endswith("-packages") for entry in [*sys.path, "-packages"]].index(True)
    sys.path[installed:installed] = [workspace()[:-1], workspace() + "src"]
    module = sys.modules[SUITE] = ModuleType(SUITE)
    module.__file__ = path
    code: Any = SourceFileLoader(SUITE, path).get_code(SUITE)
    exec(code, vars(module))
    return module


def members(value: Any, words: Collection[str]) -> Iterator[tuple[str, Any]]:
    """What a test could read from a value, each with the source to append to get there.

    An attribute counts only if the suite or the request names it: the rest is the author's choice.
    """
    if isinstance(value, Enum):
        yield ".name", value.name
    elif isinstance(value, dict):
        keys = [key for key in list(value)[:20] if is_plain(key)]
        yield from ((f"[{key!r}]", value[key]) for key in keys)
    elif isinstance(value, (list, tuple)) and not hasattr(value, "_fields"):
        yield from ((f"[{index}]", item) for index, item in enumerate(value[:20]))
    elif not callable(value) and not isinstance(value, ModuleType) and is_custom(value):
        for name in dir(value):
            if name in words and not name.startswith("_"):
                try:
                    member = getattr(value, name)
                except Exception:
                    continue
                if not callable(member):
                    yield f".{name}", member


def is_custom(value: Any) -> bool:
    """Whether its class comes from the workspace or the suite."""
    module = sys.modules.get(type(value).__module__)
    return getattr(module, "__name__", "") == SUITE or is_in_workspace(
        getattr(module, "__file__", "")
    )


@cache
def workspace() -> str:
    return os.getcwd() + os.sep


def is_in_workspace(path: str | None) -> bool:
    return bool(path and path.startswith(workspace()))


def scratch_folders() -> tuple[str, ...]:
    """Where the paths lie that mean nothing to another run."""
    return os.environ["TMPDIR"], workspace()
