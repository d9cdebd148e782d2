"""A small exercise and answers to it, for the benchmarks of `grade`. Every version can grade it."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
TASK = "squares"
RIGHT = "def total(n):\n    return sum(k * k for k in range(n + 1))\n"
WRONG = [
    RIGHT.replace("n + 1", "n"),
    RIGHT.replace("k * k", "k * 2"),
    RIGHT.replace("(n):", "(n)"),  # the suite cannot load, so the reference is checked again
    RIGHT.replace("sum", "max"),
]
SUITE = """\
import unittest

from squares import total


class Totals(unittest.TestCase):
    def test_nothing(self):
        self.assertEqual(total(0), 0)

    def test_three(self):
        self.assertEqual(total(3), 14)

    def test_many(self):
        n = {many}
        self.assertEqual(total(n), n * (n + 1) * (2 * n + 1) // 6)
"""


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def task_set(root: Path, many: int = 100, timeout_seconds: float = 60) -> Path:
    """The larger `many` is, the longer right work takes."""
    suite = SUITE.format(many=many)
    write(root / f"acceptance/{TASK}.py", suite)
    write(root / f"tasks/{TASK}/squares.py", "def total(n):\n    pass\n")
    write(root / f"candidates/{TASK}/reference/squares.py", RIGHT)
    task = {
        "request": "Make total(n) add the squares of the numbers up to n.",
        "baseline": f"tasks/{TASK}",
        "allowed_paths": ["squares.py"],
        "acceptance": f"acceptance/{TASK}.py",
        "acceptance_sha256": sha256(suite.encode()).hexdigest(),
        "timeout_seconds": timeout_seconds,
    }
    write(root / f"tasks/{TASK}.json", json.dumps(task))
    return root


def answer(number: int) -> str:
    """Right for an even number. No two are the same."""
    source = WRONG[number // 2 % len(WRONG)] if number % 2 else RIGHT
    return f"{source}# by student {number}\n"


def due(number: int) -> str:
    return "REJECT" if number % 2 else "ACCEPT"


def kit(*arguments: object, cwd: Path, version: Path = PROJECT) -> str:
    """What a verb prints as its result, whatever its exit status."""
    command = [sys.executable, "-m", "factorykit", *map(str, arguments)]
    env = {**os.environ, "PYTHONPATH": str(version)}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed kit is compiled once
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"factorykit {arguments[0]} failed:\n{done.stderr}")
    return done.stdout


def verdicts(*arguments: object, cwd: Path, version: Path = PROJECT) -> dict[str, str]:
    printed = kit("grade", TASK, *arguments, "--json", cwd=cwd, version=version)
    return {row["name"]: row["decision"] for row in json.loads(printed)["submissions"]}
