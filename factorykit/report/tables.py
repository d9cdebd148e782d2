"""The report as titled tables of text, which the terminal, Markdown and the page all print."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from factorykit.report.entries import STATUSES
from factorykit.report.summary import plural
from factorykit.spending import TOKENS, describe
from factorykit.terminal import listing
from factorykit.verdicts import Record

MOST_PAIRS, MOST_TESTS, MOST_LOOSE = 15, 10, 30  # rows; --json has them all
NOTHING = "-"


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    runs: tuple[str, ...] = ()  # the run that each row stands for, if any


def tables(report: Record) -> Iterator[Table]:
    conditions = report["conditions"]
    unplanned = {condition["name"] for condition in conditions if not condition["planned"]}
    loose = [row for row in report["attempts"] if row["condition"] in unplanned]
    found = [
        runs_table("Submissions", report["submissions"]),
        runs_table("Attempts outside a plan", loose if len(loose) <= MOST_LOOSE else []),
        rates(conditions),
        comparisons(report),
        counts(conditions),
        spending(conditions if report["attempts"] else []),
        own_tests(conditions),
        failing_tests(report["failing_tests"]),
    ]
    return (table for table in found if table.rows)


def labelled(record: Record) -> str:
    return f"{record['name']} [{record['label']}]" if record["label"] else str(record["name"])


def share(value: float | None) -> str:
    """Two decimals, but never so that a near miss reads as none or all."""
    if value is None:
        return NOTHING
    return ">0.99" if 0.995 <= value < 1 else "<0.01" if 0 < value < 0.005 else f"{value:.2f}"


def span(interval: list[float] | None, sign: str = "") -> str:
    return " to ".join(f"{end:{sign}.2f}" for end in interval) if interval else NOTHING


def runs_table(title: str, runs: list[Record]) -> Table:
    def cells(row: Record) -> list[str]:
        why = listing(row["failing"], 3) or "; ".join(row["reasons"]).replace("failed_", "failed ")
        scores = map(share, [row["score"], row["score_before"]])
        return [labelled(row), row["decision"], *scores, why[:300]]

    header = ["name", "verdict", "score", "before rescoring", "failing tests"]
    return Table(title, header, list(map(cells, runs)), runs=tuple(row["name"] for row in runs))


def rates(conditions: list[Record]) -> Table:
    draws = [count for count in conditions[0]["pass_at"] if count != "1"]  # pass@1 is the rate

    def cells(condition: Record) -> list[str]:
        return [
            labelled(condition),
            plural(condition["n"], condition["unit"]),
            f"{condition['k']:.2f}".removesuffix(".00"),
            share(condition["rate"]),
            span(condition["interval"]),
            share(condition["mean_score"]),
            *(share(condition["pass_at"][count]).replace(NOTHING, "n/a") for count in draws),
        ]

    header = ["condition", "n", "k", "rate", "95% interval", "mean score"]
    header += [f"pass@{count}" for count in draws]
    rows = list(map(cells, conditions))
    note = ""
    if any(one["accepted"] + one["rejected"] > one["n"] for one in conditions):
        note = "Each task counts once: k adds up the accepted share of each task's attempts. "
    if any("n/a" in row[6:] for row in rows):
        note += "n/a: a task has fewer attempts than that."
    return Table("Pass rates", header, rows, note.strip())


def counts(conditions: list[Record]) -> Table:
    def cells(condition: Record) -> list[str]:
        numbers = {status: str(condition[status]) for status in STATUSES}
        if causes := condition["not_measured_because"]:
            said = ", ".join(f"{count} {cause}" for cause, count in causes.items())
            numbers["not_measured"] += f" ({said.replace('_', ' ')})"
        planned, version = condition["planned"] or NOTHING, condition["task_set"] or NOTHING
        return [labelled(condition), *numbers.values(), str(planned), version]

    header = ["condition", "accepted", "rejected", "not measured", "missing", "planned", "task set"]
    return Table("Counts", header, list(map(cells, conditions)))


def amount(condition: Record, name: str) -> str:
    floors = condition["at_least"]
    if name == "cost_per_accepted" and not condition["accepted"]:
        return "none accepted"
    if name in TOKENS:
        return describe(condition["tokens"][name], floors["tokens"][name])
    return describe(condition[name], floors[name])


def spending(conditions: list[Record]) -> Table:
    names = [*TOKENS, "seconds", "cost", "cost_per_accepted"]
    rows = [[labelled(one), *(amount(one, name) for name in names)] for one in conditions]
    header = ["condition", "tokens in", "cached", "tokens out", "reasoning", "seconds", "cost"]
    note = "Totals of all attempts, with the rejected, the unmeasured and earlier tries."
    return Table("Tokens, time and cost", [*header, "per accepted"], rows, note)


def comparisons(report: Record) -> Table:
    named = {condition["name"]: condition for condition in report["conditions"]}
    pairs = report["comparisons"]

    def cells(pair: Record) -> list[str]:
        first, second = named[pair["first"]], named[pair["second"]]
        title = f"{labelled(first)} vs {labelled(second)}"
        if first["label"] and first["label"] == second["label"]:
            title = f"{first['name']} vs {second['name']} [both {first['label']}]"
        return [
            title,
            "first is better" if pair["differ"] else "cannot tell",
            str(pair["tasks"]),
            f"{pair['difference']:+.2f}",
            span(pair["interval"], "+"),
            "<0.001" if pair["p_corrected"] < 0.001 else f"{pair['p_corrected']:.3f}",
            str(pair["tasks_needed"]),
        ]

    header = ["pair", "finding", "tasks", "difference", "95% interval", "p", "tasks needed"]
    # On one common task there is nothing to test, and the note says all there is to say.
    shown = [pair for pair in pairs if pair["tasks"] > 1][:MOST_PAIRS] or pairs[:1]
    note = (
        f"{findings(pairs)} p is exact, corrected for {plural(len(pairs), 'comparison')} (Holm); "
    )
    note += f"the intervals are not corrected. Tasks needed: for ±{report['precision']:g}."
    return Table("Paired comparisons", header, [*map(cells, shown)], note + rest(shown, pairs))


def findings(pairs: list[Record]) -> str:
    unclear = sum(not pair["differ"] for pair in pairs)
    if len(pairs) == 1:
        said = f"On {plural(pairs[0]['tasks'], 'common task')}, {pairs[0]['words']}."
    elif unclear == len(pairs):
        said = "The data cannot tell any two of these conditions apart."
    elif unclear:
        said = f"In {unclear} of {len(pairs)} pairs the data cannot tell the conditions apart."
    else:
        said = "The data tell every pair apart."
    return said + (" That does not show that they are equal." if unclear else "")


def own_tests(conditions: list[Record]) -> Table:
    rows = [
        [labelled(condition), f"{own['green']} of {own['ran']}", share(own["green"] / own["ran"])]
        for condition in conditions
        if (own := condition["own_tests_on_rejected"])["ran"]
    ]
    note = "Of the rejected changes on which the builder's own tests ran."
    return Table(
        "Own tests green on a rejected change", ["condition", "green", "share"], rows, note
    )


def failing_tests(tests: list[Record]) -> Table:
    shown = tests[:MOST_TESTS]
    rows = [[test["task"], test["test"], f"{test['failed']} of {test['ran']}"] for test in shown]
    header = ["task", "test", "did not pass"]
    return Table("Hidden tests that fail most", header, rows, rest(shown, tests).strip())


def rest(shown: list[Record], every: list[Record]) -> str:
    return f" --json has {len(every) - len(shown):,} more." if len(every) > len(shown) else ""
