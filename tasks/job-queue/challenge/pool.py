"""Working through a queue."""

import asyncio


async def drain(queue, handler, workers=4):
    """Process jobs until none is pending, and return how many attempts that took."""

    async def work(name):
        attempts = 0
        while await queue.process_next(name, handler):
            attempts += 1
        return attempts

    return sum(await asyncio.gather(*(work(f"worker-{number}") for number in range(workers))))
