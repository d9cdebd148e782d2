"""A note for each student that is safe to hand back, even before they hand in again.

While the tests run, a student's code can see their inputs, and can put them into anything that it
prints or raises, or into a test id of its own. So a note is made of our own sentences, Python's
names for its exceptions, and the author's names for the tests, without their parameters.
"""

from __future__ import annotations

import builtins
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from factorykit.base import files
from factorykit.base.core import Task, helpers, records, scores, trees
from factorykit.base.terminal import listing, printable
from factorykit.classroom import edits
from factorykit.classroom.marks import HandIn, Mark, Remarks, all_verdicts
from factorykit.runs.saved import SavedRun
from factorykit.submissions.candidates import content

MEMORY = ".written"
UNNAMED = "other tests"
OUTCOMES = {"error": "raised an exception", "skipped": "was skipped", "missing": "did not run"}
ENDINGS = {
    "timed out": "The tests timed out: they took too long, and were stopped. Look for a loop that "
    "never ends.",
    "exited early": "Your code ended the program before the tests had finished. Look for a call "
    "such as exit() that runs when your file is imported.",
}
OUTDATED = "This is for your earlier hand-in. The latest could not be judged; ask your teacher."
NOT_LOADED = (
    "Loading your code {}. Check that your files and functions have the names that were asked "
    "for, and that importing each file raises no error and asks for no input."
)
ONE_MORE = "That counts as one more test, which failed."
# Where a test's own name stands in Python, JavaScript and Go.
WRITTEN = re.compile(
    r"""\b(?:def|func|class)\s+(\w+)|\b(?:test|it|describe|suite)\(\s*(["'`])(.*?)(?<!\\)\2"""
)


class TestNames:
    """What may be told of a task's test ids: only what its author wrote."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.listed = {*task.fail_to_pass, *task.pass_to_pass}
        paths = {name: task.root / name for name in task.pins}
        public = {trees.normalise(test.partition("::")[0]) for test in self.listed}
        paths |= {name: path for name, path in task.baseline_files().items() if name in public}
        self.written = set()
        for name, path in paths.items():
            if not name.startswith(helpers.FOLDER):
                found = WRITTEN.findall((content(path) or b"").decode(errors="replace"))
                self.written.update(re.split("[./]", name))
                self.written.update(word or title for word, _, title in found)

    def is_the_tasks(self, test: str) -> bool:
        return test in self.listed if self.listed else bool(self.name(test))

    def name(self, test: str) -> str:
        """A generated test goes by its function, class or file; one not listed by one name."""
        own = re.split("::| > |[./]", test.partition("[")[0])[-1:]
        choices = scores.groups(test) if test in self.listed else own
        return next(filter(self.is_written, choices), "")

    def is_written(self, name: str) -> bool:
        return all(
            step in self.written or self.written.issuperset(re.split("[./]", step))
            for step in re.split("::| > ", name)
        )


def write(
    people: list[HandIn],
    folder: Path,
    tasks: dict[str, Task],
    marks: dict[str, Mark],
    said: Remarks,
) -> None:
    judged = {run.task for _, run in people if run.verdict}
    names = {task: TestNames(tasks[task]) for task in judged if task in tasks}
    written = edits.recall(folder / MEMORY)
    for name, run in people:
        path, given = folder / f"{name}.txt", written["texts"].setdefault(run.task, {})
        verdicts = [] if name in given else [run.verdict, *all_verdicts(run)]
        earned = Mark(marks[name].points)
        notes = [note(name, run, record, names.get(run.task), earned) for record in verdicts]
        new = note(name, run, run.verdict, names.get(run.task), marks[name])
        if deliver(path, new, [given[name]] if name in given else notes):
            given[name] = new
        else:
            remedy = "mend it, or delete it to get a new one"
            said.problems.append(f"kept {path} as you edited it, but it is out of date; {remedy}")
    edits.remember(folder / MEMORY, written)
    said.summary.append(f"Wrote {len(people)} notes to {folder}")
    if absent := sorted(judged - names.keys()):
        cause = f"the task {listing(absent)} was not found, so its notes name no tests"
        said.summary.append(f"warning: {cause}; run this in the task set")


def deliver(path: Path, new: str, earlier: list[str]) -> bool:
    """Put the new note in place of an earlier one, with what the teacher added to that."""
    was = files.version(path)
    if was == files.ABSENT:
        files.write_whole(path, new, was)
        return True
    if earlier == [new]:
        return True
    found = path.read_bytes()
    # The longest first, or some of our own lines would be taken for the teacher's.
    for old in sorted([new, *earlier], key=len, reverse=True):
        with suppress(UnicodeError):
            if text := edits.in_note(trees.decode(found), old, new):
                files.write_whole(path, text, was)
                return True
    return False


def note(
    name: str,
    run: SavedRun,
    record: records.Record | None,
    names: TestNames | None,
    given: Mark,
) -> str:
    lines = [f"{run.task}: {name}", ""]
    if record is None and given.entered:
        lines += ["This hand-in could not be judged by the tests.", given.line(0)]
    elif record is None:
        lines += ["This hand-in could not be judged, so it has no mark yet. Ask your teacher."]
    else:
        lines += [f"Verdict: {record['decision']}", given.line(record["score"])]
        if run.receipt and run.receipt.error:
            lines += [OUTDATED]
        if suite := record["checks"].get("acceptance"):
            lines += results(suite, record["score"], names)
        else:  # this reason was settled before any of the student's code ran
            lines += ["", "No test was run: " + "; ".join(record["reasons"])]
        if record["ignored"]:
            lines += ["", f"Set aside, and not marked: {listing(record['ignored'], 20)}"]
    return "".join(printable(line) + "\n" for line in lines)


def results(suite: records.SuiteRun, score: float, names: TestNames | None) -> Iterator[str]:
    own = filter(names.is_the_tasks, suite["tests"]) if names else []
    tests = {test: suite["tests"][test] for test in own}
    passed = list(tests.values()).count("passed")
    if tests:
        yield f"{passed}/{len(tests)} tests passed"
    said = list(causes(suite))
    if said and 0 < score < 1 and passed == len(tests):
        said.append(ONE_MORE)
    if names and passed and not said and abs(score - passed / len(tests)) > 1e-4:
        said += credit_rule(names.task)
    for sentence in said:
        yield from ("", sentence)
    if names and passed < len(tests):
        yield from ("", "Tests that did not pass:", *failures(tests, suite, names))


def causes(suite: records.SuiteRun) -> Iterator[str]:
    faults = suite.get("syntax_errors", [])
    for fault in faults:
        yield f"Syntax error in {fault['path']}, line {fault['line']}: {fault['message']}"
    outside = sorted(suite["messages"].keys() - records.real_tests(suite).keys())
    if suite.get("tampered"):
        yield "Your code interfered with the tests themselves, so none of them counts."
    elif suite["ended"] != "finished":
        yield ENDINGS[suite["ended"]]
    elif outside and not faults:
        yield NOT_LOADED.format(raised(suite, outside[0]) or "failed")


def credit_rule(task: Task) -> Iterator[str]:
    """Why the mark is not simply the share of tests that passed."""
    if task.weights:
        yield "Some tests are worth more than others."
    if task.partial_credit == "new_tests":
        yield "Tests that the starting code already passes earn no marks, and failing one gives 0."


def raised(suite: records.SuiteRun, test: str) -> str:
    """The type of the exception that ended a test, if that is one of Python's own."""
    name = re.split(r"\W", records.gist(suite["messages"].get(test, "")))[0]
    kind = getattr(builtins, name, None)
    is_crash = isinstance(kind, type) and issubclass(kind, BaseException)
    return f"raised {name}" if is_crash and kind is not AssertionError else ""


def failures(tests: dict[str, str], suite: records.SuiteRun, names: TestNames) -> Iterator[str]:
    """One line for each name, which may stand for several cases."""
    slow = set(suite.get("timed_out", []))
    groups: dict[str, list[str]] = defaultdict(list)
    for test, outcome in sorted(tests.items()):
        crash = raised(suite, test) if outcome in ("error", "failed") else ""
        said = "timed out" if test in slow else crash or OUTCOMES.get(outcome, "failed")
        groups[names.name(test) or UNNAMED].append("" if outcome == "passed" else said)
    for name, outcomes in groups.items():
        counts = Counter(filter(None, outcomes))
        if len(outcomes) == 1 and counts and name != UNNAMED:
            yield f"  {name}: {outcomes[0]}"
        elif counts:
            said = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
            yield f"  {name}: {said}, of {len(outcomes)}"
