"""What a batch of right and wrong work costs, beside the first release, which had no control.

    python bench/batch.py [--size 100] [--rounds 5]

It needs a git clone, and exits 1 if the target is missed. Run it on an idle machine.
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import exercise
from timing import NUMBERS, PROJECT, Figure, interleaved, report

RELEASE = "b19ec17"


def released(folder: Path) -> Path:
    archive = folder.with_suffix(".zip")
    subprocess.run(["git", "-C", PROJECT, "archive", "-o", archive, RELEASE], check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def grade(root: Path, size: int, sandbox: str, version: Path) -> None:
    folders = [f"in/{number}" for number in range(size)]
    flags = ["--out", f"runs/{next(NUMBERS)}", "--sandbox", sandbox]
    verdicts = exercise.verdicts(*folders, *flags, cwd=root, version=version)
    if verdicts != {str(number): exercise.due(number) for number in range(size)}:
        sys.exit(f"wrong verdicts from {version}: {verdicts}")


def figures(scratch: Path, size: int, rounds: int) -> Iterator[Figure]:
    versions = {"old": released(scratch / "released"), "new": PROJECT}
    root = exercise.task_set(scratch / "set")
    for number in range(size):
        exercise.write(root / f"in/{number}/squares.py", exercise.answer(number))
    for sandbox in ("none", "auto"):
        jobs = {name: partial(grade, root, size, sandbox, versions[name]) for name in versions}
        seconds = interleaved(rounds, jobs)
        print(f"{seconds['old']:.1f} s with {RELEASE}, {seconds['new']:.1f} s today")
        what = f"a batch of {size}, sandbox {sandbox} / {RELEASE}"
        yield Figure(what, seconds["new"] / seconds["old"], 1.1)


def main() -> int:
    parser = ArgumentParser()
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        return report(figures(Path(scratch), args.size, args.rounds))


if __name__ == "__main__":
    sys.exit(main())
