"""A task for each item, of which a semaphore lets a few run."""

import asyncio
from collections.abc import AsyncIterable


async def run_pool(items, handle, workers, stopping):
    """Await `handle(position, item)` for each item. The first exception stops every task."""
    slots = asyncio.Semaphore(workers)
    outcome = asyncio.get_running_loop().create_future()
    tasks = []

    async def guard(function, *arguments):
        try:
            await function(*arguments)
        except BaseException as error:
            if not outcome.done():
                outcome.set_exception(error)

    async def handle_one(position, item):
        await handle(position, item)
        slots.release()

    async def start(item):
        await slots.acquire()
        tasks.append(asyncio.ensure_future(guard(handle_one, len(tasks), item)))

    async def produce():
        if isinstance(items, AsyncIterable):
            async for item in items:
                await start(item)
        else:
            for item in items:
                await start(item)
        for _ in range(workers):
            await slots.acquire()
        if not outcome.done():
            outcome.set_result(None)

    producer = asyncio.ensure_future(guard(produce))
    try:
        await outcome
    finally:
        stopping.set()  # a cancelled `handle` may return as if nothing had happened
        for task in [producer, *tasks]:
            task.cancel()
        await asyncio.wait([producer, *tasks])
