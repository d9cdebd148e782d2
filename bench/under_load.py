"""Whether a busy machine costs anyone their mark.

    python bench/under_load.py [--each 40] [--load 8] [--seconds 120] [--sandbox auto]

It grades right and wrong work while LOAD busy processes for each core run beside it, for SECONDS
at most. Then it runs the same command without them. It exits 1 if right work was ever rejected or
wrong work accepted, or if anything is still not judged.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import exercise

MANY = 5_000_000  # about a third of a second for right work
TIMEOUT_SECONDS = 2
ENDLESS = "def total(n):\n    while True:\n        pass\n"
BUSY = "import time\nend = time.monotonic() + {}\nwhile time.monotonic() < end: pass"


@contextmanager
def load(processes: int, seconds: float) -> Iterator[None]:
    """In sessions of their own, as the tests are: Linux may share its time out by session."""
    command = [sys.executable, "-c", BUSY.format(seconds)]
    busy = [subprocess.Popen(command, start_new_session=True) for _ in range(processes)]
    try:
        yield
    finally:
        for process in busy:
            process.kill()
            process.wait()


def tally(when: str, verdicts: dict[str, str]) -> Counter[tuple[str, str]]:
    counts = Counter((exercise.due(int(name)), got) for name, got in verdicts.items())
    for work, due in (("right", "ACCEPT"), ("wrong", "REJECT")):
        got = ", ".join(f"{counts[due, each]} {each}" for each in ("ACCEPT", "REJECT", "ERROR"))
        print(f"{when}, {work} work: {got}", flush=True)
    return counts


def main() -> int:
    parser = ArgumentParser()
    parser.add_argument("--each", type=int, default=40, help="how many right, and how many wrong")
    parser.add_argument("--load", type=int, default=8, help="busy processes for each core")
    parser.add_argument("--seconds", type=float, default=120, help="how long they run at most")
    parser.add_argument("--sandbox", default="auto")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = exercise.task_set(Path(scratch), MANY, TIMEOUT_SECONDS)
        for number in range(2 * args.each):
            source = ENDLESS if number % 20 == 3 else exercise.answer(number)
            exercise.write(root / f"in/{number}/squares.py", source)
        command = ["in/*", "--out", "runs", "--sandbox", args.sandbox]
        with load(args.load * (os.cpu_count() or 1), args.seconds):
            busy = tally("under load", exercise.verdicts(*command, cwd=root))
        quiet = tally("run again", exercise.verdicts(*command, cwd=root))
    was_unjust = busy["ACCEPT", "REJECT"] or busy["REJECT", "ACCEPT"]
    is_finished = quiet["ACCEPT", "ACCEPT"] == quiet["REJECT", "REJECT"] == args.each
    return 0 if is_finished and not was_unjust else 1


if __name__ == "__main__":
    sys.exit(main())
