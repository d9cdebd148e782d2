"""A fixed number of tasks that share one source, and stop together."""

import asyncio
from collections.abc import AsyncIterable


async def numbered(items):
    """Each item with its position, from an iterable of either kind."""
    if isinstance(items, AsyncIterable):
        position = 0
        async for item in items:
            yield position, item
            position += 1
    else:
        for entry in enumerate(items):
            yield entry


async def outlast(tasks):
    """Wait for every task to end. A cancellation that comes meanwhile is raised afterwards."""
    ending, cancellation = asyncio.gather(*tasks, return_exceptions=True), None
    while not ending.done():
        try:
            await asyncio.shield(ending)
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation


async def run_pool(items, handle, workers, stopping):
    """Await `handle(position, item)` for each item. The first exception stops every worker."""
    source = numbered(items)
    taking = asyncio.Lock()  # an asynchronous generator serves one caller at a time

    async def work():
        while not stopping.is_set():
            async with taking:
                try:
                    position, item = await source.__anext__()
                except StopAsyncIteration:
                    return
            await handle(position, item)

    running = {asyncio.ensure_future(work()) for _ in range(workers)}
    try:
        await asyncio.gather(*running)
    finally:
        stopping.set()  # a cancelled `handle` may return as if nothing had happened
        for task in running:
            task.cancel()
        await outlast(running)
        await source.aclose()
