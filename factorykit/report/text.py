"""The report for a terminal, as Markdown, and as CSV."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable
from textwrap import fill

from factorykit import terminal
from factorykit.markdown import escape
from factorykit.report.summary import plural
from factorykit.report.tables import tables
from factorykit.spending import TOKENS
from factorykit.verdicts import Record

WIDTH = 100
CELL = 30_000  # characters; a spreadsheet's cell holds 32,767
# Where the list separator is a semicolon, a spreadsheet starts a new cell after one.
FORMULA = re.compile(r"""(^|;)(?=[\s"]*[-=+@＝＋－＠])""")


def damage_title(report: Record) -> str:
    return plural(len(report["damaged"]), "damaged record")


def for_terminal(report: Record) -> str:
    blocks = []
    for table in tables(report):
        lines = [table.title, terminal.table(table.header, table.rows), wrap(table.note)]
        blocks.append("\n".join(filter(None, lines)))
    if report["notes"]:
        blocks.append("\n".join(["Notes", *(wrap(note, "- ") for note in report["notes"])]))
    if report["damaged"]:
        lines = [f"- {terminal.printable(damage)}" for damage in report["damaged"]]
        blocks.append("\n".join([damage_title(report), *lines]))
    return "\n\n".join(blocks) + "\n"


def wrap(text: str, bullet: str = "") -> str:
    text, margin = bullet + terminal.printable(text), " " * len(bullet)
    return fill(text, WIDTH, subsequent_indent=margin, break_on_hyphens=False)


def as_markdown(report: Record) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(escape, cells))} |"

    def bullets(texts: list[str]) -> str:
        return "\n".join(f"- {escape(text)}" for text in texts)

    blocks = ["# Report", bullets(report["notes"])]
    if report["damaged"]:
        blocks += [f"## {damage_title(report)}", bullets(report["damaged"])]
    for table in tables(report):
        lines = [line(table.header), "|---" * len(table.header) + "|", *map(line, table.rows)]
        blocks += [f"## {table.title}", "\n".join(lines), escape(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def as_csv(report: Record) -> str:
    """One row for each submission or attempt. The mark in front tells Excel that it is UTF-8."""
    rows = [flatten(row) for row in report["submissions"] + report["attempts"]]
    writer = csv.writer(out := io.StringIO())
    writer.writerow(rows[0])
    writer.writerows(map(cell, row.values()) for row in rows)
    return "\ufeff" + out.getvalue()


def flatten(row: Record) -> Record:
    tokens = {f"{name}_tokens": row["tokens"][name] for name in TOKENS}
    return {key: value for key, value in row.items() if key != "tokens"} | tokens


def cell(value: object) -> object:
    """Numbers stay numbers, unknown stays empty, and text never becomes a formula."""
    if isinstance(value, list):
        value = ", ".join(value)
    if isinstance(value, str):
        return FORMULA.sub(r"\1'", terminal.printable(value)[:CELL])
    return value
