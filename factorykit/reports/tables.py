"""The report as titled tables of text, which the terminal, Markdown and the page all print."""

from __future__ import annotations

from typing import NamedTuple

from factorykit.base.terminal import listing
from factorykit.reports.pools import Pool, both, ranked
from factorykit.reports.rows import Row
from factorykit.reports.summary import FailingTest, Summary
from factorykit.reports.words import NOTHING, chance, labelled, plural, share, span
from factorykit.runs.spending import Amount

LONGEST_CELL = 300
LONG_NAMES = 100  # characters that the names of three failing tests may take
Cells = dict[str, str]  # one row, by the heading of each column


class Table(NamedTuple):
    title: str
    rows: list[Cells]
    note: str = ""

    @property
    def header(self) -> list[str]:
        """The columns in which some row has something to say."""
        return [heading for heading in self.rows[0] if any(row[heading] for row in self.rows)]

    @property
    def body(self) -> list[list[str]]:
        header = self.header
        return [[clip(row[heading]) or NOTHING for heading in header] for row in self.rows]


def clip(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]}..."


def runs(title: str, rows: list[Row]) -> Table:
    return Table(title, list(map(run_cells, rows)))


def run_cells(row: Row) -> Cells:
    is_rescored = row.score_before not in (None, row.score)
    return {
        "name": labelled(row.name, row.label),
        "verdict": row.decision,
        "score": share(row.score),
        "before rescoring": share(row.score_before) if is_rescored else "",
        "tests": f"{row.tests_passed}/{row.tests} tests passed" if row.tests else "",
        "cost": "" if row.cost is None else str(Amount(row.cost)),
        "seconds": "" if row.seconds is None else f"{row.seconds:,.0f}",
        "remarks": "; ".join(row.remarks().values()),
        "what failed": what_failed(row),
    }


def what_failed(row: Row) -> str:
    if row.tampered or not row.failing:
        return "; ".join(row.reasons).replace("failed_pin", "failed pin")
    if row.tests_not_run:
        not_run = f"{plural(row.tests_not_run, 'test')} did not run"
        return f"{not_run}; {row.message}" if row.message else not_run
    return listing(row.failing, 3 if len("".join(row.failing[:3])) <= LONG_NAMES else 1)


def flags(rows: list[Row]) -> Table:
    found = [
        {
            "name": row.name,
            "kind": flag["kind"],
            "where": f"{flag['path']}:{flag['line']}",
            "text": flag["text"],
        }
        for row in rows
        for flag in row.flags
    ]
    note = "Accepted changes with a line that is worth reading. A flag never changes a verdict."
    return Table("Flags", found, note)


def rates(pools: list[Pool]) -> Table:
    fall_short = any(pool.falls_short for pool in pools)
    rows = [
        {
            "condition": str(pool),
            "n": plural(pool.n, pool.unit),
            "k": f"{pool.k:.2f}".removesuffix(".00"),
            "rate": share(pool.rate),
            "95% interval": span(pool.interval),
            "rate of planned": share(pool.rate_of_planned) if fall_short else "",
            "mean score": share(pool.mean_score),
            **{
                f"pass@{draws}": "n/a" if value is None else share(value)
                for draws, value in pool.pass_at.items()
                if draws != "1"  # pass@1 is the rate
            },
        }
        for pool in pools
    ]
    notes = []
    if any(pool.accepted + pool.rejected > pool.n for pool in pools):
        notes.append("Each task counts once: k adds up the accepted share of each task's attempts.")
    if fall_short:
        notes.append("The rate of planned counts what is missing or not measured as failed.")
    if any("n/a" in row.values() for row in rows):
        notes.append("n/a: a task has fewer attempts than that.")
    return Table("Pass rates", rows, " ".join(notes))


def counts(pools: list[Pool]) -> Table:
    return Table("Counts", list(map(count_cells, pools)))


def count_cells(pool: Pool) -> Cells:
    causes = [f"{count} {cause}" for cause, count in pool.not_measured_because.items()]
    because = f" ({', '.join(causes).replace('_', ' ')})" if causes else ""
    own_tests, network = pool.own_tests_on_rejected, pool.network
    return {
        "condition": str(pool),
        "accepted": str(pool.accepted),
        "rejected": str(pool.rejected),
        "not measured": f"{pool.not_measured}{because}",
        "missing": str(pool.missing),
        "planned": str(pool.planned or ""),
        "rejected though green": "{green} of {ran}".format(**own_tests) if own_tests["ran"] else "",
        "task set": pool.task_set or "",
        "home": pool.home or "",
        "network": (listing(network) or "none") if isinstance(network, list) else network or "",
    }


def spending(pools: list[Pool]) -> Table:
    headings = ["tokens in", "cached", "tokens out", "reasoning"]
    rows = [
        {
            "condition": str(pool),
            **dict(zip(headings, map(str, pool.spent.tokens.values()))),
            "seconds": str(pool.spent.seconds),
            "cost": str(pool.spent.cost),
            "per accepted": str(pool.price or "none accepted"),
        }
        for pool in pools
        if pool.home  # only an agent's run takes any
    ]
    note = "Totals of all attempts, with the rejected, the unmeasured and earlier tries."
    return Table("Tokens, time and cost", rows, note)


def comparisons(report: Summary) -> Table:
    """The best against the runner-up, then against the third, and so on."""
    pools = {pool.name: pool for pool in ranked(report.pools)}
    rank = {name: number for number, name in enumerate(pools)}
    pairs = sorted(report.pairs, key=lambda pair: sorted([rank[pair.first], rank[pair.second]]))
    rows = [
        {
            "pair": " vs ".join(both(pools[pair.first], pools[pair.second])),
            "finding": "first is better" if pair.differ else "cannot tell",
            "tasks": str(pair.tasks),
            "difference": f"{pair.difference:+.2f}",
            "95% interval": span(pair.interval, "+"),
            "p": chance(pair.p_corrected),
            f"tasks needed for ±{report.precision:g}": str(pair.tasks_needed),
        }
        for pair in pairs
        if pair.tasks > 1  # on one task there is nothing to test
    ]
    note = (
        f"p is exact, corrected for {plural(len(pairs), 'comparison')} (Holm); the intervals are "
        "not corrected, so go by p where the two disagree."
    )
    if not all(pair.differ for pair in pairs):
        note = f'"Cannot tell" does not show that two are equal. {note}'
    return Table("Paired comparisons", rows, note)


def failing_tests(tests: list[FailingTest]) -> Table:
    rows = [
        {"test": one.test, "did not pass": f"{one.failed} of {one.ran}", "task": one.task}
        for one in tests
    ]
    return Table("Hidden tests that fail most", rows)
