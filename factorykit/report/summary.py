"""The whole report as data. `--json` prints it, and every other format is drawn from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations

from factorykit.report import conditions, statistics
from factorykit.report.conditions import Condition
from factorykit.report.entries import Entry, by_task, group, require_one_version
from factorykit.spending import Spending
from factorykit.terminal import listing
from factorykit.verdicts import Record

ALPHA = 0.05
FEW = 5  # with fewer tasks, every interval is about half the scale wide or more
MOST_COMPARED = 100
EARLY_STOPS = {"timeout": "ran out of time", "step_limit": "ran out of steps"}
EARLY_STOPS |= {"failed": "ended with an error"}
VERDICTS = {
    "accepted": "ACCEPT",
    "rejected": "REJECT",
    "not_measured": "NOT MEASURED",
    "missing": "MISSING",
}


def build(entries: list[Entry], damage: list[str], draws: list[int], precision: float) -> Record:
    require_one_version(entries)
    pools = conditions.pool(entries)
    most = max((len(tries) for pool in pools for tries in pool.units.values()), default=1)
    draws = sorted({*draws} or {most, *(count for count in (1, 3, 5, 10, 100) if count < most)})
    summaries = [conditions.summarise(pool, draws) for pool in pools]
    return {
        "format": 1,
        "notes": [*provenance(entries), *caveats(entries, summaries)],
        "damaged": damage,
        "conditions": summaries,
        "precision": precision,
        "comparisons": compare_all(pools, precision),
        "failing_tests": failing_tests(entries),
        "submissions": [row(entry) for entry in entries if not entry.is_attempt],
        "attempts": [row(entry) for entry in entries if entry.is_attempt],
    }


def row(entry: Entry) -> Record:
    spent = Spending.of(entry.tries)
    return {
        "name": entry.name,
        "decision": VERDICTS[entry.status],
        "score": entry.score,
        "score_before": entry.score_before,
        "failing": entry.failing,
        "reasons": [entry.unmeasured] if entry.unmeasured else entry.reasons,
        "task": entry.task or None,
        "condition": entry.pooled_as,
        "repeat": entry.repeat,
        "label": entry.label,
        "own_tests_green": entry.own_tests_green,
        "protection": entry.protection or None,
        "seconds": spent.seconds.total,
        "tokens": {kind: count.total for kind, count in spent.tokens.items()},
        "cost": spent.cost.total,
    }


def compare_all(pools: list[Condition], precision: float) -> list[Record]:
    """Every pair that has a task in common, the clearest difference first."""
    pools = [pool for pool in pools if pool.unit == "task"]
    pairs = combinations(pools if len(pools) <= MOST_COMPARED else [], 2)
    found = [result for pair in pairs if (result := compare(*pair, precision))]
    for result, corrected in zip(found, statistics.holm([result["p"] for result in found])):
        ahead, behind = result["first"], result["second"]
        told = corrected <= ALPHA
        better = f"{ahead} did better than {behind}"
        unclear = f"the data cannot tell {ahead} and {behind} apart"
        result |= {"p_corrected": corrected, "differ": told, "words": better if told else unclear}
    return sorted(found, key=lambda result: (result["p"], -result["difference"]))


def compare(first: Condition, second: Condition, precision: float) -> Record | None:
    """`first` in the result is the one that is ahead."""
    common = first.shares.keys() & second.shares.keys()
    if not (differences := [first.shares[task] - second.shares[task] for task in common]):
        return None
    if (total := sum(differences, Fraction())) < 0:
        first, second, differences = second, first, [-difference for difference in differences]
    return {
        "first": first.name,
        "second": second.name,
        "tasks": len(differences),
        "difference": float(abs(total) / len(differences)),
        "interval": list(statistics.paired_interval(differences)),
        "p": statistics.permutation_test(differences),
        "tasks_needed": statistics.tasks_needed(differences, precision),
    }


def failing_tests(entries: list[Entry]) -> list[Record]:
    found: list[Record] = []
    for task, ran in by_task(entry for entry in entries if entry.suite_ran).items():
        for test, count in Counter(test for entry in ran for test in entry.failing).items():
            found.append({"task": task, "test": test, "failed": count, "ran": len(ran)})
    return sorted(
        found, key=lambda test: (-test["failed"], test["ran"], test["task"], test["test"])
    )


def provenance(entries: list[Entry]) -> Iterator[str]:
    """How the runs were made and judged."""
    labels = [entry.label for entry in entries if entry.label and entry.status != "missing"]
    if scripted := sum("scripted" in label for label in labels):
        yield f"Scripted: in {plural(scripted, 'attempt')} a script stood in for the model."
    if levels := conditions.tally(entry.protection for entry in entries):
        said = (f"{level} ({plural(count, 'verdict')})" for level, count in levels.items())
        yield f"Protection: {'; '.join(said)}."
    early = conditions.tally(EARLY_STOPS.get(entry.stop, "") for entry in entries if entry.measured)
    if early:
        said = (f"{plural(count, 'attempt')} {how}" for how, count in early.items())
        yield f"Graded as they stood: {'; '.join(said)}."
    if exposed := sum(entry.saw_task_set for entry in entries):
        yield f"In {plural(exposed, 'attempt')} the task set was not hidden from the agent."
    if len(factories := {entry.factory for entry in entries} - {""}) > 1:
        yield (
            f"These verdicts come from {len(factories)} versions of the factory. "
            "To bring them under one, run: factorykit rescore DIR"
        )
    if stale := [entry.name for entry in entries if entry.unmeasured == "failed_pin"]:
        yield (
            f"Not counted, as a pinned file had changed: {listing(stale, 3)}. "
            "That is no fault of the builder. Mend the pin, then run: factorykit rescore DIR"
        )


def caveats(entries: list[Entry], summaries: list[Record]) -> Iterator[str]:
    """What the figures do not say."""
    for name, named in group(entries, lambda entry: entry.condition).items():
        if (parts := len({entry.pooled_as for entry in named})) > 1:
            mixed = listing(sorted(conditions.mixed_tasks(named)), 3)
            why = f"saw different requests for {mixed}" if mixed else "differ in setup or folder"
            yield f"The runs of {name} {why}, so they are {parts} conditions and never pooled."
    by_tasks = [summary for summary in summaries if summary["unit"] == "task"]
    if few := [summary["name"] for summary in by_tasks if 0 < summary["n"] < FEW]:
        who = "every condition" if len(few) == len(summaries) > 1 else listing(few, 3)
        yield (
            f"Too few tasks for a pass rate ({who}): see how wide the intervals are. "
            "Further attempts at the same task say nothing about other tasks."
        )
    if len({summary["task_set"] for summary in by_tasks} - {None}) > 1:
        yield "The conditions were not all measured on the same tasks: compare them in pairs."
    if len(by_tasks) > MOST_COMPARED:
        yield f"More than {MOST_COMPARED} conditions are not compared in pairs; name fewer folders."


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
