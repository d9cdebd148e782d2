"""From submissions to kept runs: what is judged, what was judged before, and what cannot be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path

from factorykit.base.core import Task, changes, processes, records, trees
from factorykit.base.files import seen_from
from factorykit.judging import batches
from factorykit.judging.entries import Submission
from factorykit.runs import arrivals, keeping, receipts, verdicts
from factorykit.runs.keeping import InUse
from factorykit.runs.receipts import Arrival, Receipt
from factorykit.submissions import downloads
from factorykit.submissions.candidates import Reading
from factorykit.tasks import pins

STOPPED = "grade was stopped before it had judged this; run it again"


@dataclass
class Graded:
    """What became of one submission. Unless there is an error, its run holds the verdict."""

    submission: Submission
    run: Path
    error: Exception | None = None
    notes: list[str] = field(default_factory=list)
    wrapper: str = ""  # a folder inside the submission that looks more like the workspace
    arrival: Arrival | None = None

    def receipt(self) -> Receipt:
        """The run's, were this work to count."""
        assert self.submission.receipt
        before, since = self.history()
        new = replace(self.submission.receipt, notes=self.notes, arrivals=before + since)
        old = receipts.read(self.run) or new
        if since[1:]:  # something newer awaits its verdict
            new = replace(new, error=old.error)
        if old.ids and not new.ids:  # a teacher mended it by hand, and it is still that person's
            return replace(new, names=old.names, ids=old.ids, late=old.late)
        return new

    def history(self) -> tuple[list[Arrival], list[Arrival]]:
        """The hand-ins before this one, and those from this one on."""
        receipt = receipts.read(self.run)
        known = receipt.arrivals if receipt and receipt.arrivals else kept_arrivals(self.run)
        if self.arrival is None:
            return known, []
        before, after = arrivals.in_order(known, self.arrival)
        return before, [self.arrival, *after]


def arrival_of(result: Graded, change: changes.Change) -> Arrival:
    submission = result.submission
    arrival: Arrival = {"sha256": trees.digest_tree(change.kept), "upload": submission.upload}
    if submission.receipt and not submission.upload:
        place = seen_from(result.run, submission.receipt.source)
        arrival.update({"place": place, "named": submission.is_named})
    return arrival


def kept_arrivals(run: Path) -> list[Arrival]:
    """For a run that the factory or an earlier release wrote."""
    found: list[Arrival] = []
    for folder in [*receipts.earlier(run), run]:
        if keeping.digests(folder) or (folder / "candidate").is_dir():
            source = Path((receipts.read(folder) or Receipt("")).source)
            upload = int(downloads.on_a_platform(source.name).get("number", 0))
            found.append({"sha256": keeping.kept_digest(folder), "upload": upload})
    return found


class Grading:
    def __init__(self, out: Path, sandbox_for: Callable[[Task], processes.Sandbox]) -> None:
        self.out = out
        self.sandbox_for = sandbox_for
        self.versions: dict[Path, dict[str, str] | None] = {}

    def announce(self, submission: Submission) -> bool:
        """Give a new run its receipt, so that a kill hides nobody. Says whether it was new."""
        run, receipt = self.out / submission.name, submission.receipt
        if receipt is None:
            return False
        with suppress(OSError, ValueError), keeping.opened(run):  # `judge` will name the cause
            old = receipts.read(run)
            if old.missing if old else not any(run.glob("*")):
                receipts.write(run, replace(receipt, error="" if receipt.missing else STOPPED))
                return True
        return False

    def grade(self, submissions: list[Submission], jobs: int) -> Iterator[Graded]:
        """Everyone's first hand-in, then everyone's second. Each result as it is reached."""
        by_run = defaultdict(list)
        for submission in submissions:
            by_run[submission.name].append(Graded(submission, self.out / submission.name))
        for turn in zip_longest(*by_run.values()):
            yield from batches.judge_all(filter(None, turn), self.judge, jobs)

    def judge(self, result: Graded, judge: batches.Judge) -> None:
        """One bad submission never stops the rest, and its receipt says why it has no verdict."""
        try:
            self.settle(result, judge)
        except batches.PutOff:
            raise
        except Exception as error:
            result.error = error.with_traceback(None)  # which would hold on to the whole change
            if result.submission.receipt and not isinstance(error, InUse):
                with suppress(OSError, ValueError), keeping.opened(result.run):
                    note_error(result)

    def settle(self, result: Graded, judge: batches.Judge) -> None:
        submission, task = result.submission, result.submission.task
        if task is None or submission.read is None:
            raise submission.error or ValueError("there is nothing to grade")
        sandbox = self.sandbox_for(task)
        reading = submission.read()
        change = changes.read_change(task, reading.change)
        result.notes, result.wrapper = reading.notes, reading.wrapper
        result.arrival = arrival_of(result, change)
        with keeping.opened(result.run):
            if self.is_settled(result, task, sandbox):
                return
            require_work(reading, change, result)
        record = judge(task, change, sandbox, True)
        with keeping.opened(result.run):
            if self.is_settled(result, task, sandbox):  # by another command, meanwhile
                return
            if not record["checks"]["pin"]["passed"] and keeping.verdict(result.run):
                raise ValueError(pins.trouble(task) or record["reasons"][0])
            keeping.keep(result.run, result.receipt(), change, record)

    def is_settled(self, result: Graded, task: Task, sandbox: processes.Sandbox) -> bool:
        """Whether the run's verdict stands: it is for this very work, or for later work."""
        run, record = result.run, keeping.verdict(result.run)
        if record is None or result.arrival is None:
            return False
        new, counted = result.receipt(), keeping.digests(run)
        is_same = result.arrival["sha256"] in counted
        if record["task"] != task.id or (new.sample and not is_same):
            raise InUse(f"{run} is in use by other work; rename this one, or name a new --out")
        if not any(each["sha256"] in counted for each in result.history()[1]):
            return False
        if not is_same:
            result.notes, result.wrapper = ["this work is older; the later hand-in counts"], ""
        result.notes = [*result.notes, *self.age_of(record, task, sandbox, run)]
        if old := receipts.read(run):
            error = "" if new.arrivals[-1]["sha256"] in counted else old.error
            receipts.write(
                run, replace(old, arrivals=new.arrivals, error=error, task_file=new.task_file)
            )
        return True

    def age_of(
        self, record: records.Record, task: Task, sandbox: processes.Sandbox, run: Path
    ) -> list[str]:
        """Notes on a saved verdict. Raises InUse for one that does not hold for today's task."""
        if task.path not in self.versions:
            self.versions[task.path] = None if pins.stale(task) else pins.digests(task, sandbox)
        today = self.versions[task.path]
        changed = verdicts.causes(record, today or {})
        if not today or set(changed) - {"factory", "python"}:
            raise InUse(f"{run} is in use, from another version of the task; see rescore")
        if record["sandbox"] != sandbox.name:
            raise InUse(f"{run} is in use, from another sandbox; see rescore --force")
        return ["judged by another grader or Python; see rescore"] if changed else []


def require_work(reading: Reading, change: changes.Change, result: Graded) -> None:
    question, run = reading.question, result.run
    before, (arrival, *_) = result.history()
    if not question and arrivals.may_be_old(before, arrival, keeping.digests(run)):
        question = "later work replaced this: either its author went back, or the download is old"
    if not question and change.ignored and not change.paths and keeping.verdict(run):
        question = "all that is new is set aside"
    if question:
        remedy = f"put the work that should count in a folder named {run.name}, and grade that"
        raise ValueError(f"{question}; {remedy}")


def note_error(result: Graded) -> None:
    receipt, cause = result.receipt(), str(result.error) or repr(result.error)
    if keeping.verdict(result.run):  # that verdict still counts
        if receipt.sample:
            return
        cause = f"{receipt.source}: {cause}"
        receipt = replace(receipts.read(result.run) or receipt, arrivals=receipt.arrivals)
    receipts.write(result.run, replace(receipt, error=cause))
