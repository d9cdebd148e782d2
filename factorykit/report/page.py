"""The report as one HTML page that loads nothing.

Each run's details travel as JSON and become text nodes when opened. So a large page stays light,
and nothing that a candidate or an agent wrote is ever parsed as markup.
"""

from __future__ import annotations

import json
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from factorykit import story
from factorykit.diffs import Baselines
from factorykit.files import read_text
from factorykit.report import charts
from factorykit.report.charts import text
from factorykit.report.entries import Entry, group
from factorykit.report.summary import VERDICTS, plural
from factorykit.report.tables import Table, tables
from factorykit.report.text import damage_title
from factorykit.saved import SavedRun
from factorykit.terminal import printable, printable_block
from factorykit.verdicts import Record

BUDGET = 30_000_000  # characters of details, shared equally among the runs
LEAST, MOST = 1500, 400_000  # for one run
MARKS = {"accepted": "✓", "rejected": "✕", "not_measured": "?", "missing": "·"}
PAGE = """\
<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Report: {title}</title><style>{style}</style></head>
<body><main>
{body}
</main>
<dialog aria-labelledby="run-name"><header><h2 id="run-name"></h2>
<button id="close">Close</button></header><div id="run" tabindex="0" autofocus></div></dialog>
<script type="application/json" id="runs">[{runs}]</script>
<script>{script}</script></body></html>
"""


def as_html(report: Record, entries: list[Entry], title: str) -> str:
    style, script = (read_text(Path(__file__).with_suffix(kind)) for kind in (".css", ".js"))
    policy = f"default-src 'none'; style-src {allow(style)}; script-src {allow(script)}; "
    numbers = {entry.name: number for number, entry in enumerate(entries)}
    body = [
        heading(report, entries, title),
        f'<div class="charts">{charts.intervals(report["conditions"])}',
        charts.cost_against_rate(report["conditions"]) if report["attempts"] else "",
        "</div>",
        grid(report["conditions"], entries, numbers),
        *(section(table, numbers) for table in tables(report)),
    ]
    baselines, allowance = Baselines(), min(max(BUDGET // len(entries), LEAST), MOST)
    runs = ",".join(as_script_data(details(entry, baselines, allowance)) for entry in entries)
    return PAGE.format(
        policy=policy + "base-uri 'none'; form-action 'none'",
        title=text(title),
        style=style,
        body="\n".join(body),
        runs=runs,
        script=script,
    )


def as_script_data(value: Record) -> str:
    """JSON in which a candidate's </script> cannot end the element."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def allow(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def heading(report: Record, entries: list[Entry], title: str) -> str:
    sizes = {
        "condition": len(report["conditions"]),
        "task": len({entry.task for entry in entries} - {""}),
        "attempt": len(report["attempts"]),
        "submission": len(report["submissions"]),
    }
    size = " · ".join(plural(count, noun) for noun, count in sizes.items() if count)
    parts = [f'<header><h1>{text(title)}</h1><p class="note">{size}</p></header>']
    if report["notes"]:
        parts.append(f'<aside aria-label="Notes">{bullets(report["notes"])}</aside>')
    if report["damaged"]:
        damage = f"<h2>{damage_title(report)}</h2>{bullets(report['damaged'])}"
        parts.append(f'<aside class="damage" tabindex="0">{damage}</aside>')
    return "\n".join(parts)


def bullets(lines: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{text(line)}</li>' for line in lines)}</ul>"


def section(table: Table, numbers: dict[str, int]) -> str:
    rows = [list(map(text, row)) for row in table.rows]
    for row, run in zip(rows, table.runs):
        row[0] = f'<button class="link" data-run="{numbers[run]}">{row[0]}</button>'
    return framed(table.title, text(table.note), map(text, table.header), rows)


def framed(title: str, note: str, header: Iterable[str], rows: list[list[str]]) -> str:
    """A titled table from cells that are already HTML."""
    head = "".join(f'<th scope="col">{cell}</th>' for cell in header)
    body = "\n".join(
        f'<tr><th scope="row">{first}</th>{"".join(f"<td>{cell}</td>" for cell in others)}</tr>'
        for first, *others in rows
    )
    return (
        f'<section><h2>{title}</h2><p class="note">{note}</p>'
        f'<div class="scroll" role="region" aria-label="{title}" tabindex="0">'
        f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div></section>"
    )


def grid(conditions: list[Record], entries: list[Entry], numbers: dict[str, int]) -> str:
    cells = group(entries, lambda entry: (entry.task, entry.pooled_as))

    def cell(task: str, condition: Record) -> str:
        held = cells.get((task, condition["name"]), [])
        return f'<div class="marks">{"".join(mark(one, numbers[one.name]) for one in held)}</div>'

    rows = [
        [text(task or "unknown"), *(cell(task, condition) for condition in conditions)]
        for task in sorted({entry.task for entry in entries})
    ]
    legend = " ".join(
        f'<span class="legend"><span class="mark {status}">{sign}</span> '
        f"{status.replace('_', ' ')}</span>"
        for status, sign in MARKS.items()
    )
    note = f"{legend} Choose a mark to read its run; arrow keys move between marks."
    return framed("Tasks by condition", note, ["task", *map(charts.title, conditions)], rows)


def mark(entry: Entry, number: int) -> str:
    name = text(f"{entry.name}: {entry.status.replace('_', ' ')}")
    return (
        f'<button class="mark {entry.status}" data-run="{number}" tabindex="-1" '
        f'aria-label="{name}" title="{name}">{MARKS[entry.status]}</button>'
    )


def details(entry: Entry, baselines: Baselines, allowance: int) -> Record:
    found = {"name": printable(entry.name), "status": entry.status}
    if entry.status == "missing":
        headline = f"{VERDICTS['missing']} - planned, but no attempt was saved"
        return found | {"headline": headline, "facts": [], "parts": []}
    run = SavedRun.read(entry.path)
    return found | {
        "headline": printable(story.headline(run))[:2000],
        "facts": [[name, printable(value)[:2000]] for name, value, _ in story.facts(run)],
        "parts": fit(list(story.parts(run, baselines)), allowance),
    }


def fit(parts: list[story.Part], allowance: int) -> list[story.Part]:
    """Short parts stay whole, and long ones share what is left."""
    hint = "factorykit show has it all"
    if len(parts) > (most := allowance // 150):
        parts[most:] = [story.Part(f"{len(parts) - most} more steps", "", f"Left out; {hint}.")]
    for done, place in enumerate(sorted(range(len(parts)), key=lambda at: len(parts[at].text))):
        title, whole, note = parts[place]
        kept = story.shorten(whole, max(allowance, 0) // (len(parts) - done), hint)
        parts[place] = story.Part(title, printable_block(kept), printable(note))
        allowance -= len(kept)
    return parts
