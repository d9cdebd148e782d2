"""The lead of a report, which says who won, and the notes that a reader needs beside it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from factorykit.base.terminal import listing
from factorykit.reports import pooling
from factorykit.reports.pools import (
    ALPHA,
    MOST_COMPARED,
    Pair,
    Pool,
    both,
    ranked,
    tally,
    too_small,
)
from factorykit.reports.rows import Row, group
from factorykit.reports.words import chance, plural, share, span
from factorykit.runs.spending import Amount

FEW = 5  # with fewer tasks, every interval is about half the scale wide or more
RESCORE = "run: factorykit rescore DIR"
NAMED = {  # the remarks whose runs are named
    "timed_out": "Hidden tests timed out",
    "exited_early": "The hidden tests exited early",
    "tampered": "The tests were tampered with",
    "verdict_changed": "Rescoring changed the verdict",
    "files_set_aside": "Files were set aside, unseen by the tests,",
}


def lead(pools: list[Pool], pairs: list[Pair]) -> list[str]:
    ranking = ranked(pool for pool in pools if pool.n and pool.unit == "task")
    classes = [pool for pool in pools if pool.n and pool.unit == "submission"]
    said: list[str] = []
    if ranking:
        said += [winner(ranking), *evidence(ranking, pairs)]
        said += [*costs(ranking[:2], pools), *shortfall(ranking[:2])]
    if classes:
        said += submissions(classes)
    return said or [f"Nothing was measured: {gaps(pools)}."]


def winner(ranking: list[Pool]) -> str:
    best, rate = ranking[0], share(ranking[0].rate)
    if len(ranking) == 1:
        interval = f"95% interval {span(best.interval)}"
        return f"{best} has a pass rate of {rate} on {plural(best.n, 'task')} ({interval})."
    tied = [str(pool) for pool in ranking if pool.rate == best.rate]
    if len(tied) > 1:
        names = " and ".join(tied) if len(tied) == 2 else listing(tied)
        return f"{names} share the highest pass rate, {rate}."
    first, second = both(best, ranking[1])
    measured = " on what was measured" if best.not_measured or best.missing else ""
    return (
        f"{first} has the highest pass rate{measured}: {rate}, "
        f"against {share(ranking[1].rate)} for {second}."
    )


def evidence(ranking: list[Pool], pairs: list[Pair]) -> Iterator[str]:
    if len(ranking) == 1:
        return
    best, second, *others = (pool.name for pool in ranking)
    pair = next((pair for pair in pairs if {pair.first, pair.second} == {best, second}), None)
    if pair is None:
        yield f"{best} and {second} were not compared on any common task."
    elif caution := too_small(pairs, pair.tasks):
        yield caution
    elif not pair.difference:
        yield f"They tie on {plural(pair.tasks, 'common task')}."
    elif pair.first == best:
        yield f"The lead {'is real' if pair.differ else 'may be chance'}: {margin(pair)}"
    if pair and pair.difference and pair.first != best:
        finding = "is clearly better" if pair.differ else "may be the better"
        yield f"But they were measured on different tasks, and {second} {finding}: {margin(pair)}"

    beaten = [pair.second for pair in pairs if pair.differ and pair.first == best]
    if others and len(beaten) == len(ranking) - 1:
        yield f"{best} did clearly better than every other condition."
    elif others and beaten:
        yield f"{best} did clearly better than {listing(beaten)}."


def margin(pair: Pair) -> str:
    p = "p < 0.001" if pair.p_corrected < 0.001 else f"p = {chance(pair.p_corrected)}"
    if pair.p <= ALPHA < pair.p_corrected:
        p += " once corrected for the number of pairs"
    return (
        f"on {plural(pair.tasks, 'common task')} {pair.first} is ahead by "
        f"{share(pair.difference)} (95% interval {span(pair.interval, '+')}, {p})."
    )


def shortfall(leaders: list[Pool]) -> Iterator[str]:
    if any(pool.falls_short for pool in leaders):
        rates = [f"{share(one.rate_of_planned)} for {one.name}" for one in leaders if one.planned]
        whom = " for these two" if leaders[1:] else ""
        because = f" ({gaps(leaders)})" if gaps(leaders) else ""
        yield f"Over all that was planned{whom}{because}, the rate is {' and '.join(rates)}."


def gaps(pools: list[Pool]) -> str:
    """Such as `1 not measured, 2 missing`."""
    counts = {
        "not measured": sum(pool.not_measured for pool in pools),
        "missing": sum(pool.missing for pool in pools),
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def costs(leaders: list[Pool], pools: list[Pool]) -> Iterator[str]:
    started = [pool.spent.cost for pool in pools if pool.n or pool.not_measured]
    total = Amount(sum(cost.at_least for cost in started), all(cost.is_whole for cost in started))
    priced = [pool for pool in leaders if pool.price and pool.price.at_least]
    if each := [f"{pool.price} for {pool.name}" for pool in priced]:
        yield f"An accepted attempt cost {' and '.join(each)}."
    if total.is_whole or total.at_least:
        yield f"All attempts together cost {total}."
    elif leaders[0].home:  # only an agent's run can have a cost
        yield "No cost was recorded."


def submissions(classes: list[Pool]) -> Iterator[str]:
    judged = sum(pool.n for pool in classes)
    accepted = sum(pool.accepted for pool in classes)
    mean = sum((pool.mean_score or 0) * pool.n for pool in classes) / judged
    verb = "was" if 1 in (accepted, judged) else "were"
    yield (
        f"{accepted:,} of {plural(judged, 'submission')} {verb} "
        f"accepted, and the mean score is {share(mean)}."
    )
    if left_out := gaps(classes):
        yield f"Not counted in that: {left_out}."


def notes(rows: list[Row], pools: list[Pool]) -> list[str]:
    saved = [row for row in rows if row.status != "missing"]
    return [*making(saved), *endings(saved), *remedies(saved), *splits(rows), *limits(pools)]


def counted(words: Iterable[str | None], noun: str) -> list[str]:
    return [f"{word} ({plural(count, noun)})" for word, count in tally(words).items()]


def making(rows: list[Row]) -> Iterator[str]:
    attempts = [row.run.attempt for row in rows if row.run.attempt]
    if scripted := sum("scripted" in (row.label or "") for row in rows):
        yield f"Scripted: in {plural(scripted, 'attempt')} a script stood in for the model."
    if levels := counted([row.protection for row in rows], "verdict"):
        yield f"Protection: {'; '.join(levels)}."
    if exposed := sum(attempt.get("task_set_hidden") is False for attempt in attempts):
        yield f"In {plural(exposed, 'attempt')} the task set was not hidden from the agent."
    if len(settings := counted([row.setting for row in rows], "attempt")) > 1:
        yield f"Home or network differ, which may explain a difference: {'; '.join(settings)}."
    if hosts := [host for row in rows for host in sorted(set(row.refused_hosts))]:
        yield f"Hosts that were refused: {listing(counted(hosts, 'attempt'))}."
    if tools := [tool for one in attempts for tool in sorted(set(one.get("denied_tools", [])))]:
        yield f"Tools that the agent's settings refused: {listing(counted(tools, 'attempt'))}."


def endings(rows: list[Row]) -> Iterator[str]:
    if stops := tally(row.early_stop for row in rows):
        said = [f"{plural(count, 'attempt')} {how}" for how, count in stops.items()]
        yield f"Graded as they stood: {'; '.join(said)}."
    remarks = {row.name: row.remarks() for row in rows}
    for kind, what in NAMED.items():
        if names := [name for name in remarks if kind in remarks[name]]:
            yield f"{what} in {plural(len(names), 'run')}: {listing(names, 3)}."


def remedies(rows: list[Row]) -> Iterator[str]:
    records = [row.run.verdict for row in rows if row.run.verdict]
    if (factories := len({record["factory_sha256"] for record in records})) > 1:
        yield f"The verdicts come from {factories} versions of the factory. To mend that, {RESCORE}"
    if len(pythons := counted([record.get("python") for record in records], "verdict")) > 1:
        yield f"The tests ran under different versions of Python: {listing(pythons)}."
    if stale := [row.name for row in rows if row.run.unmeasured == "failed_pin"]:
        yield (
            f"Not counted, as a pinned file had changed: {listing(stale, 3)}. "
            f"That is no fault of the builder. Mend the pin, then {RESCORE}"
        )
    if unchecked := sum(row.is_unchecked for row in rows):
        yield (
            f"Not checked for flags: {plural(unchecked, 'accepted run')}. "
            "Their task has changed, or it is not found from here."
        )
    judged = (row for row in rows if row.is_measured)
    if waiting := [row.name for row in judged if row.run.receipt and row.run.receipt.error]:
        yield (
            "A resubmission could not be judged, so the earlier verdict still counts: "
            f"{listing(waiting)}. For the cause, run: factorykit show RUN"
        )


def splits(rows: list[Row]) -> Iterator[str]:
    for name, named in group(rows, pooling.given_name).items():
        if (parts := len({row.condition for row in named})) > 1:
            why = "differ in their settings or folders"
            if mixed := pooling.mixed_tasks(named):
                why = f"saw different requests for {listing(sorted(mixed), 3)}"
            yield f"The runs of {name} {why}, so they are {parts} conditions and never pooled."


def limits(pools: list[Pool]) -> Iterator[str]:
    by_tasks = [pool for pool in pools if pool.unit == "task"]
    if few := [pool.name for pool in by_tasks if 0 < pool.n < FEW]:
        who = "every condition" if len(few) == len(pools) > 1 else listing(few, 3)
        yield (
            f"Too few tasks for a pass rate ({who}): see how wide the intervals are. "
            "Further attempts at the same task say nothing about other tasks."
        )
    if len({pool.task_set for pool in by_tasks} - {None}) > 1:
        yield "The conditions were not all measured on the same tasks: compare them in pairs."
    if len(by_tasks) > MOST_COMPARED:
        yield f"More than {MOST_COMPARED} conditions are not compared in pairs; name fewer folders."
