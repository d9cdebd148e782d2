"""Two charts in SVG. Positions are percentages, so that they stretch and their text does not."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from math import ceil, floor, log10

from factorykit.report.summary import plural
from factorykit.report.tables import amount, share, span
from factorykit.spending import describe
from factorykit.terminal import printable
from factorykit.verdicts import Record

QUARTERS = [0, 0.25, 0.5, 0.75, 1]
COLOURS = 6  # as page.css has them


def text(value: object) -> str:
    return escape(printable(value))


def title(condition: Record) -> str:
    label = f' <span class="label">{text(condition["label"])}</span>' if condition["label"] else ""
    return text(condition["name"]) + label


def at(**places: float) -> str:
    return " ".join(f'{name}="{100 * place:.2f}%"' for name, place in places.items())


def intervals(conditions: list[Record]) -> str:
    rows = [interval_row(number, condition) for number, condition in enumerate(conditions, 1)]
    ticks = "".join(f'<text {at(x=tick)} y="14">{tick:g}</text>' for tick in QUARTERS)
    return (
        '<figure><figcaption>Pass rate, with its 95% interval</figcaption><div class="intervals">'
        f'{"".join(rows)}<div class="row"><svg aria-hidden="true">{ticks}</svg></div>'
        "</div></figure>"
    )


def interval_row(number: int, condition: Record) -> str:
    marks = [f'<line class="rule" {at(x1=tick, x2=tick, y1=0, y2=1)}/>' for tick in QUARTERS]
    figures = "not measured"
    if condition["n"]:
        low, high = condition["interval"]
        marks.append(f'<line class="range" {at(x1=low, x2=high, y1=0.5, y2=0.5)}/>')
        marks.append(f'<circle {at(cx=condition["rate"], cy=0.5)} r="6"/>')
        detail = f"{span(condition['interval'])}, {plural(condition['n'], condition['unit'])}"
        figures = f"<b>{text(share(condition['rate']))}</b> <small>{detail}</small>"
    return (
        f'<div class="row c{number % COLOURS}"><span><i class="key">{number}</i> {title(condition)}'
        f'</span><span>{figures}</span><svg aria-hidden="true">{"".join(marks)}</svg></div>'
    )


def cost_per_attempt(condition: Record) -> float | None:
    """With all that was spent, over the attempts that were measured; a floor if some is unknown."""
    spent = condition["at_least"]["cost"]
    if not condition["n"] or (condition["cost"] is None and not spent):
        return None
    return float(spent / (condition["accepted"] + condition["rejected"]))


def cost_against_rate(conditions: list[Record]) -> str:
    costs = {number: cost_per_attempt(one) for number, one in enumerate(conditions, 1)}
    known = {number: cost for number, cost in costs.items() if cost is not None}
    caption = "<figcaption>Cost against pass rate</figcaption>"
    if not known:
        return f'<figure>{caption}<p class="note">No cost was recorded.</p></figure>'
    ticks = round_ticks(max(known.values()) or 1)
    marks = [point(number, conditions[number - 1], known[number] / ticks[-1]) for number in known]
    note = "Cost per measured attempt."
    if any(conditions[number - 1]["cost"] is None for number in known):
        note += " Hollow: part of the cost is unknown, so it is at least this."
    if len(known) < len(costs):
        note += f" Not drawn, for lack of a cost or a rate: {len(costs) - len(known)}."
    return (
        f'<figure>{caption}<div class="plot"><svg role="img" aria-label="Cost against pass rate; '
        f'the tables below have the figures">{"".join([*axes(ticks), *marks])}</svg></div>'
        f'<p class="note axis">{note}</p></figure>'
    )


def round_ticks(highest: float) -> list[float]:
    """From zero to `highest` or beyond, in at most four round steps."""
    power = 10.0 ** floor(log10(highest / 4))
    step = next(power * size for size in (1, 2, 5, 10, 20) if power * size * 4 >= highest)
    return [step * count for count in range(ceil(highest / step) + 1)]


def axes(ticks: list[float]) -> Iterator[str]:
    for rate in QUARTERS:
        yield f'<line class="rule" {at(x1=0, x2=1, y1=1 - rate, y2=1 - rate)}/>'
        yield f'<text class="left" x="-12" dy="4" {at(y=1 - rate)}>{rate:g}</text>'
    for tick in ticks:
        yield f'<text dy="24" {at(x=tick / ticks[-1], y=1)}>{describe(tick, None)}</text>'


def point(number: int, condition: Record, across: float) -> str:
    (low, high), height = condition["interval"], 1 - condition["rate"]
    kind = f"c{number % COLOURS}" + (" hollow" if condition["cost"] is None else "")
    return (
        f'<g class="{kind}"><title>{text(condition["name"])}: '
        f"{amount(condition, 'cost')} in all</title>"
        f'<line class="range" {at(x1=across, x2=across, y1=1 - low, y2=1 - high)}/>'
        f'<circle {at(cx=across, cy=height)} r="10"/>'
        f'<text class="number" dy="4" {at(x=across, y=height)}>{number}</text></g>'
    )
