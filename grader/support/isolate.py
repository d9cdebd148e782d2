"""Run the candidate in a second process, where it cannot touch the suite: docs/isolation.md."""

from __future__ import annotations

from collections.abc import Callable

from .isolation.calls import call

TYPE_CHECKING = False  # importing typing would slow every run down
if TYPE_CHECKING:
    from typing import Any

    from .isolation.suite_side import SuiteSide

_installed: list[SuiteSide] = []


def install(names: list[str], launcher: list[str]) -> None:
    """Serve these top-level modules from a second process, started behind `launcher`.

    The runner calls this before it loads the suite. It returns once that process has answered.
    """
    for name in names:
        if not name.isidentifier() or name == "support":
            raise ValueError(f"isolate lists top-level modules of the workspace, not {name!r}")
    from .isolation.launch import await_start, launch

    reading, writing = launch(launcher)
    from .isolation.suite_side import attach  # while the other process starts

    await_start(reading, launcher)
    _installed.append(attach(names, reading, writing))


def run(function: Callable[..., Any], *args: Any) -> Any:
    """Run a top-level function of the suite, sync or async, beside the candidate."""
    if not _installed:
        return call(function, *args)
    from .isolation.scenarios import run_beside

    return run_beside(_installed[0], function, args)
