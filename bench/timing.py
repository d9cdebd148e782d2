"""Timing jobs side by side, so that the machine's moods cancel out."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from pathlib import Path
from statistics import median
from typing import NamedTuple

PROJECT = Path(__file__).resolve().parent.parent
NUMBERS = count()  # for folder names that are not taken


class Figure(NamedTuple):
    what: str
    ratio: float
    target: float | None = None


def python(*arguments: object, cwd: Path, kit: Path = PROJECT) -> None:
    """Run Python, with the kit from the checkout `kit` if the command names it."""
    env = dict(os.environ)
    if "factorykit" in arguments:
        env["PYTHONPATH"] = str(kit)
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")


def interleaved(rounds: int, jobs: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """The median seconds of each job."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - started)
    return {name: median(seconds) for name, seconds in times.items()}


def report(figures: Iterable[Figure]) -> int:
    """Print the figures. The exit status is 1 if a target was missed."""
    status = 0
    for what, ratio, target in figures:
        print(f"{what}: {ratio:.2f}" + (f" (target {target})" if target else ""), flush=True)
        if target and ratio > target:
            status = 1
    return status
