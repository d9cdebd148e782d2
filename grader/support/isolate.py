"""Run the candidate in a second process, where it cannot touch the suite: docs/isolation.md."""

from __future__ import annotations

import gc
from collections.abc import Callable, Coroutine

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
    gc.disable()  # these imports make no garbage, and looking for some slows every run down
    try:
        from .isolation.launch import launch

        pipes = launch(launcher)
        from .isolation.suite_side import attach

        _installed.append(attach(names, *pipes))
    finally:
        gc.enable()


def run(function: Callable[..., Any], *args: Any) -> Any:
    """Run a top-level function of the suite, sync or async, beside the candidate."""
    if _installed:
        from .isolation.scenarios import run_beside

        return run_beside(_installed[0], function, args)
    if not isinstance(result := function(*args), Coroutine):
        return result
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    if asyncio._get_running_loop() is None:
        return asyncio.run(result)
    with ThreadPoolExecutor(1) as pool:  # called from an async test, whose loop is taken
        return pool.submit(asyncio.run, result).result()
