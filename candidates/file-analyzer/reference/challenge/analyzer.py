"""Measuring many files."""

import asyncio

from challenge.pool import run_pool
from challenge.stats import Report, Stats, measure


async def analyze_files(paths, read, workers=4, on_report=None):
    """A report for each path. `await read(path)` gives a file's bytes."""
    if type(workers) is not int or workers < 1:
        raise ValueError(f"workers must be an int of at least 1, not {workers!r}")
    reports, early = [], {}
    stopping = asyncio.Event()

    async def handle(position, path):
        early[position] = await analyze_file(path, read)
        while len(reports) in early and not stopping.is_set():
            report = early.pop(len(reports))
            if on_report is not None:
                on_report(report)
            reports.append(report)  # last, so that nothing follows a callback that raised

    await run_pool(paths, handle, workers, stopping)
    return reports


async def analyze_file(path, read):
    try:
        return Report(path, measure(await read(path)))
    except Exception as error:
        return Report(path, None, f"{type(error).__name__}: {error}")


def total(reports):
    """The sums over the files that could be measured."""
    measured = [report.stats for report in reports if report.stats is not None]
    return Stats(
        lines=sum(stats.lines for stats in measured),
        words=sum(stats.words for stats in measured),
        size=sum(stats.size for stats in measured),
    )
