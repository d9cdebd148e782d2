"""Add saved runs up: verdicts, pass rates with intervals, costs and paired comparisons.

It runs nothing. The exit code is 1 if a record is damaged, or a run has no place in the roster.

examples:
  factorykit report runs/class --csv runs.csv
  factorykit report runs/class --roster roster.csv --gradebook marks.csv --feedback feedback
  factorykit report runs/trial --html report.html
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path

from factorykit.base.files import expand, write_whole
from factorykit.base.terminal import listing, say_json, tell
from factorykit.checking import flags
from factorykit.classroom import edits
from factorykit.classroom.handback import Handback
from factorykit.classroom.marks import Remarks
from factorykit.reports import page, rows, text
from factorykit.reports.summary import Summary
from factorykit.runs import surveys
from factorykit.runs.diffs import Baselines
from factorykit.verbs import options

FILES = {
    "markdown": "the tables as Markdown",
    "csv": "one row for each submission or attempt",
    "html": "a page that needs no other file",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folders", metavar="DIR", nargs="+", type=Path, help="runs, at any depth")
    options.add_json(parser)
    for name, what in FILES.items():
        parser.add_argument(f"--{name}", metavar="FILE", help=f"write {what}; - is stdout")
    parser.add_argument(
        "--pass-at",
        metavar="K",
        type=options.positive,
        action="append",
        default=[],
        help="a k for pass@k; can be repeated (default: a few, up to the number of repeats)",
    )
    parser.add_argument(
        "--precision",
        metavar="SHARE",
        type=precision,
        default=0.1,
        help="say how many tasks pin a difference down to this either way (default: %(default)s)",
    )
    add = parser.add_argument_group("for a class").add_argument
    add("--gradebook", metavar="OUT", type=Path, help="write the roster with its marks filled in")
    add("--roster", metavar="FILE", type=Path, help="the class as CSV (default: a row a run)")
    add("--column", metavar="NAME", help="the column to fill (default: the platform's, or new)")
    add("--points", metavar="N", type=points, help="full marks (default: the roster's, or 100)")
    add("--feedback", metavar="DIR", type=Path, help="write notes that are safe to hand back")


def points(given: str) -> float:
    with suppress(ValueError):
        if 0.01 <= float(given) <= 1_000_000:
            return float(given)
    raise ArgumentTypeError(f"{given!r} is not a number from 0.01 to 1,000,000")


def precision(given: str) -> float:
    with suppress(ValueError):
        if 0.001 <= float(given) < 1:
            return float(given)
    raise ArgumentTypeError(f"{given!r} is not from 0.001 to below 1; five points are 0.05")


def main(args: Namespace) -> int:
    args.folders = expand(args.folders)
    targets = [args.markdown, args.csv, args.html, "-" if args.json else None]
    given = [target for target in targets if target is not None]
    check_targets(given)
    check_class_flags(args, given)
    runs, damage = surveys.read_runs(args.folders)
    if not runs:
        nothing = f"there is no saved run in {listing(map(str, args.folders))}"
        raise ValueError(damage[0] if damage else nothing)
    finder = flags.Finder(Baselines(runs))
    report = Summary(rows.tabulate(runs, finder), damage, args.pass_at, args.precision)
    remarks = Remarks()
    if args.gradebook or args.feedback:
        people = [(row.name, row.run) for row in report.rows if row.status != "missing"]
        wishes = args.gradebook, args.roster, args.column, args.points, args.feedback
        remarks = Handback(*wishes).write(people, finder.baselines.known)
    if args.markdown is not None:
        deliver(text.as_markdown(report), args.markdown)
    if args.csv is not None:
        deliver(text.as_csv(report), args.csv)
    if args.html is not None:
        title = listing((folder.resolve().name for folder in args.folders), 3)
        deliver(page.as_html(report, title, finder), args.html)
    if args.json:
        say_json(report.as_data())
    elif "-" not in targets:
        print(text.for_terminal(report), end="")
    else:
        for line in damage:
            tell(f"warning: {line}")
    sys.stdout.flush()
    for line in remarks.summary + remarks.problems:  # the marks that could not be given come last
        tell(line)
    return 1 if remarks.problems or damage else 0


def check_class_flags(args: Namespace, other_targets: list[str]) -> None:
    if args.roster and not args.gradebook:
        raise ValueError("--roster goes with --gradebook OUT, the file to write")
    if args.column is not None and not args.roster:
        raise ValueError("--column names a column of the roster, so it needs --roster")
    if args.points and not (args.gradebook or args.feedback):
        raise ValueError("--points goes with --gradebook or --feedback")
    if args.gradebook and (args.gradebook.is_dir() or args.gradebook == Path("-")):
        raise ValueError(f"--gradebook needs the name of a file, not {args.gradebook}")
    if args.feedback and args.feedback.is_file():
        raise ValueError(f"--feedback needs the name of a folder, and {args.feedback} is a file")
    taken = {Path(target).resolve() for target in other_targets}
    for path in filter(None, [args.roster, args.gradebook]):
        if path.resolve() in taken:
            raise ValueError(f"another format would overwrite {path}; give it a file of its own")


def check_targets(targets: list[str]) -> None:
    places = [target if target == "-" else Path(target).resolve() for target in targets]
    for target, place in zip(targets, places):
        if places.count(place) > 1:
            where = "stdout" if target == "-" else target
            raise ValueError(f"two formats would both go to {where}; give each a file of its own")
        if Path(target).is_dir():
            raise ValueError(f"{Path(target)} is a folder; name a file to write, or - for stdout")
        if Path(target).is_file() and edits.memory_of(Path(target)).exists():
            raise ValueError(f"{target} is a gradebook, which may hold your marks; name a new file")


def deliver(document: str, target: str) -> None:
    if target == "-":  # UTF-8 and its own line ends, whatever the console's are
        sys.stdout.buffer.write(document.encode(errors="backslashreplace"))
    else:
        write_whole(Path(target), document)
        tell(f"Wrote {target}")
