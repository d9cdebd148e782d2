"""Find wrong code that a suite accepts, the input that shows it, and the test to add.

It grades small mistakes made in the reference. For each that the suite accepts, and for each
accepted run that you name, it looks for an input on which the reference gives something else.

examples:
  factorykit holes t1-insurance
  factorykit holes t1-insurance runs/class --seconds 10
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from factorykit import options, runs, tasks
from factorykit.holes import printing
from factorykit.holes.analysis import Effort, analyse
from factorykit.terminal import listing, say_json, tell


def configure(parser: ArgumentParser) -> None:
    options.add_task(parser)
    words = "a saved run, or a folder of them, to compare with the reference"
    parser.add_argument("runs", metavar="RUN", nargs="*", type=Path, help=words)
    limits = {
        "--mutants": (Effort.mutants, "grade at most this many mutants"),
        "--seconds": (Effort.seconds, "search this long for each survivor or run"),
    }
    for flag, (default, words) in limits.items():
        words += " (default: %(default)s)"
        parser.add_argument(flag, metavar="N", type=options.positive, default=default, help=words)
    options.add_grading(parser)
    options.add_json(parser)


def main(args: Namespace) -> int:
    task, saved = tasks.find(args.task), runs.find(args.runs)
    if args.runs and not saved:
        raise ValueError(
            f"there is no saved run in {listing(map(str, args.runs))}; grade makes one"
        )
    sandbox = options.sandbox(args, task, args.runs)
    try:
        result = analyse(task, saved, sandbox, Effort(args.jobs, args.mutants, args.seconds))
    except ValueError as error:
        raise ValueError(f"cannot analyse {task.id}: {error}") from None
    say_json(result) if args.json else printing.show(result)
    if any(row["witness"] for row in result["survivors"] + result["runs"]):
        return 1
    if result["error"]:
        tell(f"ERROR - cannot analyse {task.id}: {result['error']}")
    return 2 if result["error"] else 0
