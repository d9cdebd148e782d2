"""Where jobs are kept. In production a database client with the same methods takes its place."""


class MemoryStore:
    def __init__(self):
        self._jobs = {}

    async def load(self, job_id):
        """The job with this id. Raises KeyError if there is none."""
        return self._jobs[job_id]

    async def save(self, job):
        """Add the job, or replace the one with its id."""
        self._jobs[job.id] = job

    async def all(self):
        """A list of every job, in no particular order."""
        return list(self._jobs.values())
