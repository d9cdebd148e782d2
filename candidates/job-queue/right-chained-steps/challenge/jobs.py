"""Handing jobs to workers, without a lock: each step is a task that waits for the one before."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from challenge.models import DONE, FAILED, PENDING, RUNNING, Job, NotOwner


async def outlast(task):
    while not task.done():
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(0.02)


async def result_of(task):
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await outlast(task)
        raise


class JobQueue:
    def __init__(self, store, max_attempts=3):
        self._store = store
        self.max_attempts = max_attempts
        self._last = None

    def _step(self, decide):
        """Start a task that saves what `decide` makes of the jobs. It is never cancelled."""

        async def run(before):
            if before:
                await asyncio.wait([before])
            job = decide({job.id: job for job in await self._store.all()})
            if job:
                await self._store.save(job)
            return job

        self._last = asyncio.create_task(run(self._last))
        return self._last

    def _end(self, job_id, worker, changes):
        def decide(jobs):
            job = jobs[job_id]
            if (job.state, job.owner) != (RUNNING, worker):
                raise NotOwner(job_id)
            return replace(job, owner=None, **changes(job))

        return self._step(decide)

    def _complete(self, job_id, worker, result):
        return self._end(job_id, worker, lambda _: {"state": DONE, "result": result, "error": None})

    def _fail(self, job_id, worker, error):
        def changes(job):
            spent = job.attempts >= self.max_attempts
            return {"state": FAILED if spent else PENDING, "error": error}

        return self._end(job_id, worker, changes)

    def _release(self, job_id, worker):
        return self._end(
            job_id, worker, lambda job: {"state": PENDING, "attempts": job.attempts - 1}
        )

    async def submit(self, payload):
        return (await result_of(self._step(lambda jobs: Job(max([0, *jobs]) + 1, payload)))).id

    async def get(self, job_id):
        return await self._store.load(job_id)

    async def claim(self, worker):
        def decide(jobs):
            for _, job in sorted(jobs.items()):
                if job.state == PENDING:
                    return replace(job, state=RUNNING, owner=worker, attempts=job.attempts + 1)
            return None

        step = self._step(decide)
        try:
            return await result_of(step)
        except asyncio.CancelledError:
            if not step.exception() and step.result():
                await outlast(self._release(step.result().id, worker))
            raise

    async def complete(self, job_id, worker, result):
        return await result_of(self._complete(job_id, worker, result))

    async def fail(self, job_id, worker, error):
        return await result_of(self._fail(job_id, worker, error))

    async def release(self, job_id, worker):
        return await result_of(self._release(job_id, worker))

    async def process_next(self, worker, handler):
        if not (job := await self.claim(worker)):
            return False
        work = asyncio.ensure_future(handler(job.payload))
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError:
            stopped = work.cancel()
            await outlast(work)
            await outlast(self._release(job.id, worker) if stopped else self._record(job, work))
            raise
        await result_of(self._record(job, work))
        return True

    def _record(self, job, work):
        if work.cancelled():
            return self._release(job.id, job.owner)
        if work.exception() is not None:
            return self._fail(job.id, job.owner, str(work.exception()))
        return self._complete(job.id, job.owner, work.result())
