"""The report for a terminal, as Markdown, and as CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from textwrap import fill

from factorykit.base import spreadsheets, terminal
from factorykit.base.markdown import escape
from factorykit.reports import tables
from factorykit.reports.rows import Row
from factorykit.reports.summary import Summary
from factorykit.reports.tables import Table
from factorykit.reports.words import plural

WIDTH = 100
MOST_PAIRS, MOST_TESTS, MOST_FLAGS, MOST_LOOSE = 15, 10, 30, 30  # rows
OFTEN = 3  # fewer failures of a kind make no pattern


def printed_tables(report: Summary) -> list[Table]:
    """Only those that say more than the lead and the notes do. The page has them all."""
    pools, first = report.pools, report.pools[0]
    is_alone = len(pools) == 1
    found = [tables.runs("Submissions", report.submissions)]
    if is_alone and not first.planned:
        found.append(first_rows(tables.runs("Attempts", report.attempts), MOST_LOOSE))
    # The lead gives one condition's rate, but neither its partial credit nor its pass@k.
    has_more = first.falls_short or first.mean_score != first.rate or [*first.pass_at] != ["1"]
    if not is_alone or (first.unit == "task" and has_more):
        found.append(tables.rates(pools))
    found.append(first_rows(tables.comparisons(report), MOST_PAIRS))
    found.append(first_rows(tables.flags(report.rows), MOST_FLAGS))
    are_unlike = len({(pool.task_set, pool.home, str(pool.network)) for pool in pools}) > 1
    misled = sum(pool.own_tests_on_rejected["green"] for pool in pools)
    if are_unlike or misled >= OFTEN or any(pool.not_measured or pool.missing for pool in pools):
        found.append(tables.counts(pools))
    if any(pool.spent.is_notable for pool in pools):
        found.append(tables.spending(pools))
    often = [test for test in report.failing_tests if test.failed >= OFTEN]
    found.append(first_rows(tables.failing_tests(often), MOST_TESTS))
    return [table for table in found if table.rows]


def first_rows(table: Table, most: int) -> Table:
    if len(table.rows) <= most:
        return table
    note = f"{table.note} --html and --json have {len(table.rows) - most:,} more."
    return Table(table.title, table.rows[:most], note.strip())


def for_terminal(report: Summary) -> str:
    blocks = [[wrap(" ".join(report.lead))]]
    for table in printed_tables(report):
        blocks.append([table.title, terminal.table(table.header, table.body), wrap(table.note)])
    if report.notes:
        blocks.append(["Notes", *(wrap(note, "- ") for note in report.notes)])
    if report.damaged:
        lines = [f"- {terminal.printable(damage)}" for damage in report.damaged]
        blocks.append([plural(len(lines), "damaged record"), *lines])
    return "\n\n".join("\n".join(filter(None, lines)) for lines in blocks) + "\n"


def wrap(text: str, bullet: str = "") -> str:
    text, margin = bullet + terminal.printable(text), " " * len(bullet)
    return fill(text, WIDTH, subsequent_indent=margin, break_on_hyphens=False)


def as_markdown(report: Summary) -> str:
    bullets = [f"- {escape(line)}" for line in report.notes + report.damaged]
    blocks = ["# Report", escape(" ".join(report.lead)), "\n".join(bullets)]
    for table in printed_tables(report):
        rule = "|---" * len(table.header) + "|"
        lines = [table_line(table.header), rule, *map(table_line, table.body)]
        blocks += [f"## {table.title}", "\n".join(lines), escape(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def table_line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"


def as_csv(report: Summary) -> str:
    """One row for each submission or attempt. The mark in front tells Excel that it is UTF-8."""
    rows = list(map(flatten, report.rows))
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(rows[0])
    writer.writerows(map(spreadsheets.cell, row.values()) for row in rows)
    return "\ufeff" + out.getvalue()


def flatten(row: Row) -> dict[str, object]:
    cells: dict[str, object] = {}
    for key, value in vars(row).items():
        if key == "tokens":
            cells.update({f"{kind}_tokens": count for kind, count in row.tokens.items()})
        else:
            cells[key] = value
    cells["flags"] = [f"{flag['kind']} at {flag['path']}:{flag['line']}" for flag in row.flags]
    return cells
