import unittest

from challenge.jobs import JobQueue
from challenge.models import DONE, FAILED, RUNNING, Job
from challenge.pool import drain
from challenge.store import MemoryStore


async def invert(number):
    if number == 0:
        raise ValueError("cannot invert zero")
    return 1 / number


class Queue(unittest.IsolatedAsyncioTestCase):
    async def test_claim_and_complete(self):
        queue = JobQueue(MemoryStore())
        job_id = await queue.submit("mail")
        self.assertEqual(await queue.claim("ann"), Job(job_id, "mail", RUNNING, "ann", 1))
        self.assertIsNone(await queue.claim("bob"))
        await queue.complete(job_id, "ann", "sent")
        self.assertEqual(await queue.get(job_id), Job(job_id, "mail", DONE, None, 1, "sent"))

    async def test_drain(self):
        queue = JobQueue(MemoryStore(), max_attempts=1)
        good, bad = await queue.submit(4), await queue.submit(0)
        self.assertEqual(await drain(queue, invert), 2)
        self.assertEqual((await queue.get(good)).result, 0.25)
        self.assertEqual(
            await queue.get(bad), Job(bad, 0, FAILED, None, 1, None, "cannot invert zero")
        )
