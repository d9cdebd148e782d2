"""Measuring many files."""

from challenge.stats import Report, Stats, measure


async def analyze_files(paths, read):
    """A report for each path. `await read(path)` gives a file's bytes."""
    reports = []
    for path in paths:
        reports.append(Report(path, measure(await read(path))))
    return reports


def total(reports):
    """The sums over the files that could be measured."""
    measured = [report.stats for report in reports if report.stats is not None]
    return Stats(
        lines=sum(stats.lines for stats in measured),
        words=sum(stats.words for stats in measured),
        size=sum(stats.size for stats in measured),
    )
