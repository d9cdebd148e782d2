"""Measuring many files."""

import asyncio

from challenge.stats import Report, Stats, measure


async def analyze_files(paths, read, workers=4, on_report=None):
    """A report for each path. `await read(path)` gives a file's bytes."""
    if type(workers) is not int or workers < 1:
        raise ValueError(f"workers must be an int of at least 1, not {workers!r}")
    loop = asyncio.get_running_loop()
    todo, in_order, reports = asyncio.Queue(workers), asyncio.Queue(), []
    outcome = loop.create_future()

    async def offer(path):
        slot = loop.create_future()
        in_order.put_nowait(slot)
        await todo.put((path, slot))

    async def produce():
        if hasattr(paths, "__aiter__"):
            async for path in paths:
                await offer(path)
        else:
            for path in paths:
                await offer(path)
        in_order.put_nowait(None)

    async def consume():
        while not outcome.done():
            path, slot = await todo.get()
            slot.set_result(await analyze_file(path, read))

    async def collect():
        while slot := await in_order.get():
            reports.append(await asyncio.shield(slot))
            if on_report:
                on_report(reports[-1])
        if not outcome.done():
            outcome.set_result(reports)

    async def guard(job):
        try:
            await job()
        except BaseException as error:
            if not outcome.done():
                outcome.set_exception(error)

    tasks = [loop.create_task(guard(job)) for job in [produce, collect, *[consume] * workers]]
    try:
        return await outcome
    finally:
        for task in tasks:
            task.cancel()
        await wait_whatever_comes(tasks)


async def wait_whatever_comes(tasks):
    try:
        await asyncio.wait(tasks)
    except asyncio.CancelledError:
        await wait_whatever_comes(tasks)
        raise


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
