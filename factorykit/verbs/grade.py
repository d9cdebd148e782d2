"""Give the factory's verdict for folders, zips or patches, each kept under its own name.

examples:
  factorykit grade hw1 --each submissions.zip --out runs/hw1
  factorykit grade t1-insurance handed-in/* --out runs/class
  factorykit grade t1-insurance work --whole --out runs/first
  factorykit grade --predictions predictions.jsonl --out runs/model
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from factorykit.base.core import Task, processes, records
from factorykit.base.files import expand
from factorykit.base.terminal import listing, say, say_json, table, tell
from factorykit.judging import entries
from factorykit.judging.entries import Submission
from factorykit.judging.grading import Graded, Grading
from factorykit.runs import verdicts
from factorykit.runs.saved import SavedRun
from factorykit.submissions import downloads, handouts, naming
from factorykit.submissions.places import Places
from factorykit.tasks import finding, pins
from factorykit.verbs import options

LONGEST_HINT = 140


class Told(NamedTuple):
    """What is printed of one run. It holds no record, since a batch may have thousands."""

    cells: list[str]  # its row of the table
    remarks: list[str]
    advice: list[str]
    json: dict[str, object]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("task", metavar="TASK", nargs="?", help="a task file, or an id under ./tasks/")
    add("submissions", metavar="SUBMISSION", nargs="*", type=Path, help="a folder, zip or patch")
    add("--out", metavar="DIR", type=Path, required=True, help="where to keep the runs")
    add(
        "--each",
        metavar="DOWNLOAD",
        nargs="+",
        type=Path,
        action="extend",
        default=[],
        help="a folder or zip with many people's work, as from Canvas, Moodle or GitHub Classroom",
    )
    add(
        "--whole",
        action="store_true",
        help="each is a full copy: absent files are deletions; the baseline's .gitignore applies",
    )
    add(
        "--predictions",
        metavar="FILE",
        type=Path,
        help="SWE-bench predictions; instance_id names the task, and TASK picks one",
    )
    options.add_grading(parser)
    options.add_json(parser)


def main(args: Namespace) -> int:
    args.submissions, args.each = expand(args.submissions), expand(args.each)
    hidden = [args.out, *args.submissions, *args.each, *filter(None, [args.predictions])]
    sandboxes: dict[Path, processes.Sandbox] = {}

    def sandbox_for(task: Task) -> processes.Sandbox:
        if task.path not in sandboxes:
            sandboxes[task.path] = options.sandbox(args, task, hidden)
            if trouble := pins.trouble(task):
                tell(f"warning: {trouble}, and then: factorykit rescore {args.out}")
        return sandboxes[task.path]

    with ExitStack() as open_downloads:
        found = gather(args, open_downloads)
        for task in filter(None, (each.task for each in found)):
            # Among predictions, a task with no sandbox must not stop the others.
            with suppress(*(OSError, ValueError) if args.predictions else ()):
                sandbox_for(task)
        grading = Grading(args.out, sandbox_for)
        work = [each for each in found if each.read or each.error]
        new = [each for each in found if grading.announce(each)]
        missing = sorted(each.name for each in new if not (each.read or each.error))
        told = {}  # of one person's hand-ins, the last speaks for the run
        for done, result in enumerate(grading.grade(work, args.jobs), 1):
            name = result.submission.name
            told[name] = describe(result)
            cause = f" - {result.error}" if result.error else ""
            tell(f"[{done}/{len(work)}] {name}: {told[name].cells[1]}{cause}")
    return conclude([told[name] for name in sorted(told)], missing, args)


def gather(args: Namespace, open_downloads: ExitStack) -> list[Submission]:
    has_work = args.submissions or args.each
    if not (has_work or args.predictions) or (has_work and not args.task):
        raise ValueError(
            "name a task and then a submission or --each DOWNLOAD, or give --predictions FILE"
        )
    task = finding.find(args.task) if args.task else None
    names = naming.RunNames()
    found = list(entries.predicted(args.predictions, task, names)) if args.predictions else []
    if task and has_work:
        places, people = Places(task), []
        for path in args.each:
            download = open_downloads.enter_context(downloads.opened(path, places, args.out))
            people.append(download.people)
            if download.folder != path:
                tell(f"took {download.folder} for the folder with everyone's work")
            if others := listing(download.passed_over, 20):
                tell(f"warning: taken for nobody's work in {path}: {others}")
        if people and not pins.stale(task):
            handouts.remember(task)
        found += entries.named(args.submissions, places, args.whole, names, args.out)
        found += entries.downloaded(people, places, args.whole, names)
    if not any(each.read or each.error for each in found):
        raise ValueError(f"{args.predictions} holds no prediction for {args.task}")
    return found


def describe(result: Graded) -> Told:
    name, receipt = result.submission.name, result.submission.receipt
    remarks = ["late"] * bool(receipt and receipt.late) + result.notes
    run = SavedRun(result.run) if result.error else SavedRun.read(result.run)
    if not (record := run.decision):
        cause = "; ".join(run.damage) or str(result.error) or repr(result.error)
        json = {"name": name, "decision": "ERROR", "score": None, "reasons": [cause]}
        return Told([name, "ERROR", "", cause], remarks, [], {**json})

    failing, hint = verdicts.failing(record), hint_at(record, result.wrapper)
    why = verdicts.tests_passed(record) or "; ".join(record["reasons"])
    if (suite := record["checks"].get("acceptance")) and record["reasons"]:
        why += f", {suite['summary']}" if suite.get("tampered") or not failing else ""
    if failing:
        why += "; failed: " + listing((re.sub(r"^[^\[:]+::", "", test) for test in failing), 2)
    why += f" [{hint[:LONGEST_HINT]}]" if hint else ""
    if run.resubmissions:
        before = "no score" if run.previous_score is None else shown(run.previous_score)
        remarks.append(f"resubmission {run.resubmissions}: {before} -> {shown(record['score'])}")
    cells = [name, record["decision"], shown(record["score"]), why]
    verdict = {"name": name} | {key: record.get(key) for key in ("decision", "score", "reasons")}
    verdict |= {"failing": failing, "hint": hint, "run": str(result.run), "notes": result.notes}
    verdict |= {"resubmissions": run.resubmissions, "score_before": run.previous_score}
    return Told(cells, remarks, records.advice(record), verdict)


def shown(score: float) -> str:
    """Only ACCEPT reads as 1."""
    return f"{score if score == 1 else min(score, 0.999):.3g}"


def hint_at(record: records.Record, wrapper: str) -> str:
    """The likeliest cause of a rejection, in a few words."""
    suite = record["checks"].get("acceptance")
    if record["reasons"] and record["checks"]["pin"]["passed"] and wrapper:
        return f"the work seems to lie in {wrapper}; if so, grade that folder"
    if not record["reasons"] or not suite:
        return ""
    if not record["changed"]:
        aside = listing(record["ignored"], 2)
        return f"all that was changed was set aside: {aside}" if aside else "nothing was changed"
    if typos := suite.get("syntax_errors"):
        return "SyntaxError: {message} ({path}, line {line})".format_map(typos[0])
    return next(iter([*verdicts.complaints(record).values(), *verdicts.hints(record)]), "")


def conclude(told: list[Told], missing: list[str], args: Namespace) -> int:
    advice = sorted({line for each in told for line in each.advice})
    counts = Counter(each.cells[1] for each in told)
    if args.json:
        for line in advice:
            tell(line)
        say_json({"submissions": [each.json for each in told], "missing": missing})
    else:
        print(table(["submission", "verdict", "score", "why"], (each.cells for each in told)))
        lines = [f"{each.cells[0]}: {'; '.join(each.remarks)}" for each in told if each.remarks]
        lines += advice + [f"No prediction for {listing(missing)}"] * bool(missing)
        totals = "{ACCEPT} accepted, {REJECT} rejected, {ERROR} not judged".format_map(counts)
        totals += f", {len(missing)} missing" if missing else ""
        for line in [*lines, f"{totals}. The runs are in {args.out}"]:
            say(line)
    return 2 if counts["ERROR"] else 1 if counts["REJECT"] else 0
