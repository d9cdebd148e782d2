"""Timing jobs side by side, so that the machine's moods cancel out."""

from __future__ import annotations

import os
import subprocess
import sys
import threading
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


class Times(NamedTuple):
    answered: float  # seconds until the job returned
    tidied: float  # until the threads that it left had ended too


def python(*arguments: object, cwd: Path) -> None:
    """Run Python, with this checkout's kit if the command names it."""
    env = dict(os.environ)
    if "factorykit" in arguments:
        env["PYTHONPATH"] = str(PROJECT)
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")


def time_once(job: Callable[[], object]) -> Times:
    started = time.perf_counter()
    job()
    answered = time.perf_counter()
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    return Times(answered - started, time.perf_counter() - started)


def timed(rounds: int, jobs: Mapping[str, Callable[[], object]]) -> dict[str, Times]:
    """The medians of each job. The jobs take turns."""
    times: dict[str, list[Times]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            times[name].append(time_once(job))
    return {name: Times(*map(median, zip(*taken))) for name, taken in times.items()}


def interleaved(rounds: int, jobs: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    return {name: times.tidied for name, times in timed(rounds, jobs).items()}


def report(figures: Iterable[Figure]) -> int:
    """Print the figures. The exit status is 1 if a target was missed."""
    status = 0
    for what, ratio, target in figures:
        print(f"{what}: {ratio:.2f}" + (f" (target {target})" if target else ""), flush=True)
        if target and ratio > target:
            status = 1
    return status
