"""Calling a scenario in this process."""

from __future__ import annotations

from collections.abc import Callable, Coroutine


def call(function: Callable[..., object], *args: object) -> object:
    """Its result, awaited if it is a coroutine."""
    result = function(*args)
    if not isinstance(result, Coroutine):
        return result
    import asyncio  # slow to import, and seldom needed
    from concurrent.futures import ThreadPoolExecutor

    if asyncio._get_running_loop() is None:
        return asyncio.run(result)
    with ThreadPoolExecutor(1) as pool:  # called from an async test, whose loop is taken
        return pool.submit(asyncio.run, result).result()
