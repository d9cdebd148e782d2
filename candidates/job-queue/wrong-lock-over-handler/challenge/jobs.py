"""Handing jobs to workers."""

import asyncio
from dataclasses import replace
from functools import partial

from challenge.models import DONE, FAILED, PENDING, RUNNING, Job, NotOwner


async def finish(coroutine):
    """Run a coroutine to its end. A cancellation that comes meanwhile is raised afterwards."""
    task = asyncio.ensure_future(coroutine)
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation
    task.result()


class JobQueue:
    def __init__(self, store, max_attempts=3):
        self._store = store
        self.max_attempts = max_attempts
        self._lock = asyncio.Lock()
        self._processing = asyncio.Lock()

    async def submit(self, payload):
        async with self._lock:
            highest = max((job.id for job in await self._store.all()), default=0)
            job = Job(highest + 1, payload)
            await self._store.save(job)
            return job.id

    async def get(self, job_id):
        return await self._store.load(job_id)

    async def claim(self, worker):
        async with self._lock:
            pending = [job for job in await self._store.all() if job.state == PENDING]
            if not pending:
                return None
            job = min(pending, key=lambda job: job.id)
            claimed = replace(job, state=RUNNING, owner=worker, attempts=job.attempts + 1)
            try:
                await self._store.save(claimed)
            except asyncio.CancelledError:  # the save may have taken effect
                await finish(self._store.save(job))
                raise
            return claimed

    async def complete(self, job_id, worker, result):
        async with self._lock:
            job = await self._owned(job_id, worker)
            await self._store.save(replace(job, state=DONE, owner=None, result=result, error=None))

    async def fail(self, job_id, worker, error):
        async with self._lock:
            job = await self._owned(job_id, worker)
            state = PENDING if job.attempts < self.max_attempts else FAILED
            await self._store.save(replace(job, state=state, owner=None, error=error))

    async def release(self, job_id, worker):
        async with self._lock:
            job = await self._owned(job_id, worker)
            await self._store.save(
                replace(job, state=PENDING, owner=None, attempts=job.attempts - 1)
            )

    async def process_next(self, worker, handler):
        async with self._processing:
            return await self._process_next(worker, handler)

    async def _process_next(self, worker, handler):
        job = await self.claim(worker)
        if job is None:
            return False

        async def attempt():
            """The call that records what the handler did."""
            try:
                return partial(self.complete, job.id, worker, await handler(job.payload))
            except Exception as error:
                return partial(self.fail, job.id, worker, str(error))

        work = asyncio.ensure_future(attempt())  # a task, so that it cannot hide our cancellation
        try:
            record = await asyncio.shield(work)
        except asyncio.CancelledError:
            stopped = work.cancel() or work.cancelled()
            await finish(self._give_back(job, work) if stopped else work.result()())
            raise
        await finish(record())
        return True

    async def _give_back(self, job, work):
        await asyncio.wait([work])
        await self.release(job.id, job.owner)

    async def _owned(self, job_id, worker):
        job = await self._store.load(job_id)
        if job.state != RUNNING or job.owner != worker:
            raise NotOwner(f"{worker} does not hold job {job_id}")
        return job
