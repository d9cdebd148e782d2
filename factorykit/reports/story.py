"""One run as a headline, facts and sections. The terminal, the analysis and the page print this."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Optional

from factorykit.base.core import records
from factorykit.base.terminal import listing, printable
from factorykit.checking import flags
from factorykit.reports import steps
from factorykit.reports.words import setting
from factorykit.runs import diffs, receipts, verdicts
from factorykit.runs.drafts import REQUEST, STDERR, STDOUT, TRACE
from factorykit.runs.plans import ATTEMPT
from factorykit.runs.saved import CANDIDATE, SavedRun, is_counted
from factorykit.runs.shapes import Attempt
from factorykit.runs.spending import Spending
from factorykit.runs.store import DECISION

Facts = dict[str, Optional[str]]  # what is empty is left out

UNMEASURED = {
    "failed_pin": "a pinned file had changed, which is no fault of the builder; run pin, rescore",
    "damaged": "a record is damaged",
    "not_judged": "it has not been judged; run grade again",
}


class Fact(NamedTuple):
    name: str
    value: str
    source: str  # the file in the run that says so


class Item(NamedTuple):
    """A failing test or a step."""

    title: str
    gist: str  # one line
    text: str


class Section(NamedTuple):
    kind: str  # remark, failures, diff, text or trace
    title: str
    source: str
    text: str = ""
    note: str = ""  # our own words about the text
    items: Sequence[Item] = ()


class Story(NamedTuple):
    headline: str
    facts: list[Fact]
    sections: list[Section]


def tell(run: SavedRun, finder: flags.Finder) -> Story:
    if run.is_missing:
        why = "planned, but no attempt was saved" if run.is_vacant else "nothing was handed in"
        return Story(f"MISSING - {why}", facts(run), [])
    found = [*remarks(run, finder), *evidence(run, finder.baselines)]
    sections = [section for section in found if section.text or section.note or section.items]
    return Story(headline(run), facts(run), sections)


def headline(run: SavedRun) -> str:
    if run.verdict:
        return records.headline(run.verdict)
    why = UNMEASURED.get(run.unmeasured, f"the agent stopped with {run.unmeasured}")
    if run.unmeasured == "not_judged" and run.receipt:
        why = run.receipt.error or why
    return f"NOT MEASURED - {why}"


def facts(run: SavedRun) -> list[Fact]:
    told = [(ATTEMPT, {"label": run.label})]
    if run.decision:
        told.append((DECISION, decision_facts(run.decision)))
    told += [(name, {"before rescoring": in_brief(record)}) for name, record in run.earlier.items()]
    for number, record in enumerate(run.replaced, 1):
        told.append((f"{receipts.EARLIER}/{number}", {"earlier hand-in": in_brief(record)}))
    if run.receipt:
        told.append((receipts.FILE, receipt_facts(run.receipt, run)))
    if run.attempt:
        told.append((ATTEMPT, attempt_facts(run.attempt, Spending(run.tries))))
    return [Fact(key, value, file) for file, said in told for key, value in said.items() if value]


def in_brief(record: records.Record | None) -> str:
    return f"{records.headline(record)} (score {record['score']:g})" if record else "not judged"


def decision_facts(record: records.Record) -> Facts:
    task = f"{record['task']} (version {record['task_sha256'][:8]})"
    if not is_counted(record):
        return {"task": task, "not counted": records.headline(record)}
    own = record["checks"].get("builder_tests")
    misled = (
        ", though the change was rejected" if own and own["passed"] and record["reasons"] else ""
    )
    return {
        "task": task,
        "score": f"{record['score']:g}",
        "hidden tests": verdicts.tests_passed(record) or "not run",
        "own tests": own.get("summary", "") + misled if own else None,
        "set aside": listing(record["ignored"], 20),
        "protection": verdicts.protection(record["isolated"], record["sandbox"]),
        "python": record.get("python"),
    }


def receipt_facts(receipt: receipts.Receipt, run: SavedRun) -> Facts:
    waiting = f"not judged, so the earlier verdict counts: {receipt.error}"
    return {
        "task": None if run.decision else receipt.task,
        "handed in": receipt.source + (" (late)" if receipt.late else ""),
        "tidied": "; ".join(receipt.notes),
        "resubmission": waiting if run.verdict and receipt.error else None,
    }


def attempt_facts(attempt: Attempt, spent: Spending) -> Facts:
    exposed = "not hidden: the agent could have read the suite"
    tries = ", ".join(one["stop"] for one in attempt.get("earlier_tries", []))
    return {
        "attempt": f"{attempt['condition']} on {attempt['task']}, repeat {attempt['repeat']}",
        "agent": ", ".join(filter(None, [attempt.get("agent"), attempt.get("model")])),
        "command": attempt.get("command"),
        "setting": setting(attempt),
        "task set": exposed if attempt.get("task_set_hidden") is False else None,
        "refused hosts": listing(attempt.get("refused_hosts", []), 20),
        "denied tools": listing(attempt.get("denied_tools", []), 20),
        "stopped": ": ".join(filter(None, [attempt["stop"], attempt.get("error")])),
        "earlier tries": tries and f"{tries} (counted below)",
        "seconds": str(spent.seconds),
        "tokens": ", ".join(f"{kind} {count}" for kind, count in spent.tokens.items()),
        "cost": str(spent.cost),
    }


def remarks(run: SavedRun, finder: flags.Finder) -> Iterator[Section]:
    yield Section("remark", "Damaged records", ".", lines(run.damage))
    if finder.cannot_check(run):
        note = "Not looked for: the task's baseline has changed or was not found."
        yield Section("remark", "Flags", CANDIDATE, note=note)
    elif found := finder.find(run):
        note = "These added lines may game the tests. Read them; the verdict stands."
        yield Section("remark", "Flags", CANDIDATE, lines([*map(flags.describe, found)]), note)
    if change := run.last_change("decision") or run.last_change("score"):
        yield Section("remark", "Changed by rescoring", DECISION, lines(why_changed(*change)))
    if record := run.verdict:
        zero = why_zero(record, finder.baselines)
        yield Section("remark", "Why the score is 0", DECISION, printable(zero))
        yield Section("remark", "Hints", DECISION, lines(verdicts.hints(record)))


def lines(texts: list[str]) -> str:
    return "\n".join(map(printable, texts))


def evidence(run: SavedRun, baselines: diffs.Baselines) -> Iterator[Section]:
    if run.verdict:
        yield Section("failures", "Failing tests", DECISION, items=list(failures(run.verdict)))
    yield Section("diff", "Change", CANDIDATE, *diffs.describe_change(run, baselines))
    checks = run.verdict["checks"] if run.verdict else records.Checks()
    if suite := checks.get("acceptance"):
        yield Section("text", "Test output", DECISION, suite.get("output", "").strip())
    if own := checks.get("builder_tests"):
        yield Section("text", "Own tests", DECISION, own.get("output", "").strip())
    if not run.is_attempt:
        return
    claim = (run.attempt and run.attempt.get("final_message")) or ""
    yield Section("text", "The agent's final claim", ATTEMPT, claim or "(none was kept)")
    yield Section("text", "What the agent was told", REQUEST, *diffs.read_request(run))
    items = [Item(*steps.describe(step)) for step in run.trace["steps"]] if run.trace else []
    note = "" if items else f"No steps were kept. Raw output: {STDOUT} and {STDERR}."
    yield Section("trace", "Trace", TRACE, note=note, items=items)


def failures(record: records.Record) -> Iterator[Item]:
    messages, not_run = verdicts.messages(record), verdicts.never_ran(record)
    outcomes = verdicts.outcomes(record)
    for test, gist in verdicts.failures(record).items():
        if outcomes[test] != "missing":
            yield Item(test, gist, messages.get(test, ""))
    if not_run:
        yield Item("These did not run:", listing(not_run, 20), lines(not_run))


def shorten(text: str, most: int, hint: str = "the run's folder has it all") -> str:
    """The start and the end: a command's output often ends with what matters."""
    if len(text) <= most + 100:
        return text
    cut = f"\n[{len(text) - most:,} characters left out; {hint}]\n"
    return text[: most // 2] + cut + text[len(text) - most // 2 :]


def why_zero(record: records.Record, baselines: diffs.Baselines) -> str:
    """Empty for any other score."""
    suite = record["checks"].get("acceptance")
    if record["score"]:
        return ""
    if suite is None:
        return "The change was refused before any hidden test ran."
    if suite.get("tampered"):
        return "The change tampered with the tests, so none of their results count."
    ending = "" if suite["ended"] == "finished" else f"The hidden tests {suite['ended']}. "
    if "passed" not in suite["tests"].values():
        return f"{ending}No hidden test passed."
    # A record that names no Python is from a release that had this rule.
    if "python" not in record and (ending or not suite.get("complete", True)):
        return f"{ending}When this was graded, only a whole run earned credit; rescore it."
    task = baselines.known.get(record["task"])
    if task and task.sha256 == record["task_sha256"] and task.partial_credit == "new_tests":
        failing = set(verdicts.failing(record))
        if broken := listing(sorted(failing.intersection(task.pass_to_pass)), 3):
            return f"{ending}Any credit needs the old tests to pass, and these did not: {broken}."
        if task.fail_to_pass and failing.issuperset(task.fail_to_pass):
            return f"{ending}The tests that passed also pass without the change."
    return (
        f"{ending}Some tests passed, but earned no credit. Unless a task says otherwise, only "
        "tests that failed before the change count, and only if all the others still pass."
    )


def why_changed(old: records.Record, new: records.Record) -> list[str]:
    """From one verdict on a change to the next."""
    before, after = (f"{one['decision']} (score {one['score']:g})" for one in (old, new))
    causes = " and the ".join(verdicts.causes(old, new)).replace("python", "version of Python")
    why = f"after the {causes} had changed" if causes else "though nothing had changed"
    said = [f"{before} became {after}, {why}."]
    failed, failing = (set(verdicts.failing(one)) for one in (old, new))
    if failing - failed:
        said.append(f"Newly failing: {listing(sorted(failing - failed))}.")
    if failed - failing:
        said.append(f"Failed before: {listing(sorted(failed - failing))}.")
    return said
