"""Handing jobs to workers."""

from dataclasses import replace

from challenge.models import DONE, FAILED, PENDING, RUNNING, Job


class JobQueue:
    def __init__(self, store, max_attempts=3):
        self._store = store
        self.max_attempts = max_attempts

    async def submit(self, payload):
        job = Job(len(await self._store.all()) + 1, payload)
        await self._store.save(job)
        return job.id

    async def get(self, job_id):
        return await self._store.load(job_id)

    async def claim(self, worker):
        for job in await self._store.all():
            if job.state == PENDING:
                claimed = replace(job, state=RUNNING, owner=worker, attempts=job.attempts + 1)
                await self._store.save(claimed)
                return claimed
        return None

    async def complete(self, job_id, worker, result):
        job = await self._store.load(job_id)
        await self._store.save(replace(job, state=DONE, owner=None, result=result))

    async def fail(self, job_id, worker, error):
        job = await self._store.load(job_id)
        await self._store.save(replace(job, state=FAILED, owner=None, error=error))

    async def process_next(self, worker, handler):
        job = await self.claim(worker)
        if job is None:
            return False
        try:
            await self.complete(job.id, worker, await handler(job.payload))
        except Exception as error:
            await self.fail(job.id, worker, str(error))
        return True
