"""The protected suite for job-queue. The builder never sees it.

Scenarios run on a simulated clock. A job is seen as (state, owner, attempts, result, error).
"""

import asyncio
import itertools
import threading
import unittest
from contextlib import suppress

from challenge.jobs import JobQueue
from challenge.models import Job, NotOwner
from challenge.pool import drain
from support import gates, isolate, loops

FRESH = ("pending", None, 0, None, None)
ENDINGS = [("complete", "result"), ("fail", "error"), ("release",)]
# The turns that a store waits before and after each effect, over and over.
RHYTHMS = [(1,), (3, 0, 0, 2, 1), (1, 2, 1)]


class Store:
    def __init__(self, count=0, rhythm=(1,)):
        self.jobs = {number: Job(number, number) for number in range(1, count + 1)}
        self.delays = itertools.cycle(rhythm)
        self.broken = ()  # the methods of which the next call fails
        self.threads = set()

    async def call(self, name, effect):
        self.threads.add(threading.get_ident())
        await loops.turns(next(self.delays))
        if name in self.broken:
            self.broken = ()
            raise OSError("the store is down")
        value = effect()
        await loops.turns(next(self.delays))
        return value

    async def load(self, job_id):
        return await self.call("load", lambda: self.jobs[job_id])

    async def save(self, job):
        await self.call("save", lambda: self.jobs.update({job.id: job}))

    async def all(self):
        return await self.call(
            "all", lambda: sorted(self.jobs.values(), key=lambda job: (job.id % 2, -job.id))
        )


def view(job):
    return (job.state, job.owner, job.attempts, job.result, job.error)


def views(store):
    return [view(job) for _, job in sorted(store.jobs.items())]


async def outcome(awaitable):
    """What a call gave: a job's id and view, another value, or the kind of exception."""
    kinds = (NotOwner, KeyError, OSError, asyncio.CancelledError)
    try:
        value = await awaitable
    except kinds as error:
        return next(kind.__name__ for kind in kinds if isinstance(error, kind))
    return (value.id, view(value)) if isinstance(value, Job) else value


async def in_turn(count, calls, options):
    """The last call's outcome, and the store just after it."""
    store = Store(count)
    queue = JobQueue(store, **options)
    outcomes = [await outcome(getattr(queue, name)(*arguments)) for name, *arguments in calls]
    return outcomes[-1], views(store)


async def at_once(count, first, calls, rhythm):
    store = Store(count, rhythm)
    queue = JobQueue(store)
    for name, *arguments in first:
        await getattr(queue, name)(*arguments)
    racing = [outcome(getattr(queue, name)(*arguments)) for name, *arguments in calls]
    outcomes = await asyncio.gather(*racing)
    return outcomes, views(store), {job.id: job.payload for job in store.jobs.values()}


async def on_a_used_store():
    store = Store()
    store.jobs = {3: Job(3, "held", "running", "ann", 1), 8: Job(8, "left")}
    queue = JobQueue(store)
    await queue.complete(3, "ann", "late")
    return await queue.submit("new"), (await queue.claim("bob")).payload, view(await queue.get(3))


async def release_an_inherited_claim():
    store = Store()
    store.jobs = {3: Job(3, "held", "running", "ann", 2, None, "bad")}
    await JobQueue(store).release(3, "ann")
    return views(store)


async def process_with(script):
    """Process one job again and again. The handler raises or returns each item of the script."""
    store = Store(1)
    queue, steps, seen = JobQueue(store), iter(script), []
    errors = {"key": KeyError(7), "owner": NotOwner("no"), "mute": OSError()}

    async def handler(payload):
        if (step := next(steps)) in errors:
            raise errors[step]
        return step

    for _ in script:
        seen.append((await queue.process_next("ann", handler), *views(store)))
    return seen


async def while_handlers_wait():
    store = Store(4)
    queue, started, go_on = JobQueue(store), [], asyncio.Event()

    async def handler(payload):
        started.append(payload)
        store.threads.add(threading.get_ident())
        if payload < 4:
            await go_on.wait()
        return -payload

    names = ["ann", "ann", "bob", "cy"]
    tasks = [asyncio.ensure_future(queue.process_next(name, handler)) for name in names]
    submitting = asyncio.ensure_future(queue.submit("more"))
    await loops.settle()
    during = sorted(started), [job[0] for job in views(store)], submitting.done()
    go_on.set()
    await asyncio.gather(*tasks)
    return during, [job[3] for job in views(store)], store.threads == {threading.get_ident()}


async def handler_uses_the_queue():
    store = Store(1)
    queue = JobQueue(store)

    async def handler(payload):
        return await queue.submit("follow-up"), (await queue.get(1)).owner

    await queue.process_next("ann", handler)
    return views(store)


async def drain_flaky_jobs(rhythm):
    """Job N fails N % 4 times."""
    store, runs = Store(12, rhythm), []

    async def handler(payload):
        runs.append(payload)
        await loops.turns(payload % 5)
        if runs.count(payload) <= payload % 4:
            raise ValueError(f"try {runs.count(payload)}")
        return -payload

    return await drain(JobQueue(store), handler, 5), sorted(runs), views(store)


async def store_breaks(moment, methods):
    store = Store(2)
    queue = JobQueue(store)

    async def handler(payload):
        store.broken = methods
        if moment == "failing":
            raise ValueError("bad")

    store.broken = methods if moment in ("submitting", "claiming") else ()
    call = queue.submit("new") if moment == "submitting" else queue.process_next("ann", handler)
    said = await outcome(call)
    return said, {job.error for job in store.jobs.values()} - {"bad"}, await queue.submit("next")


async def cancel_after(task, delay, repeats):
    """Whether the task was still there to cancel. With `repeats`, it is cancelled each turn."""
    await loops.turns(delay)
    cancelled = task.cancel()
    while repeats and not task.done():
        await loops.turns(1)
        task.cancel()
    return cancelled


async def watched(call, look):
    """A call's outcome, and what `look` sees at the very moment that it ends."""
    return await outcome(call), look()


async def cancel_a_claim(delay, repeats, rhythm):
    store = Store(2, rhythm)
    queue = JobQueue(store)
    await queue.claim("ann")
    task = asyncio.ensure_future(watched(queue.claim("ann"), lambda: views(store)))
    in_time = await cancel_after(task, delay, repeats)
    seen = await task
    await loops.settle()
    return in_time and (*seen, views(store), await outcome(queue.claim("bob")))


async def cancel_processing(delay, repeats, rhythm, ending):
    store = Store(2, rhythm)
    queue, log, waited = JobQueue(store), ["not started"], asyncio.Event()

    async def handler(payload):
        log.append("running")
        asyncio.get_running_loop().call_later(3 * loops.TURN, waited.set)
        try:
            await (asyncio.Event().wait() if ending == "never" else loops.turns(2))
        except asyncio.CancelledError:
            with suppress(asyncio.CancelledError):
                await loops.turns(12)
            log.append("stopped")
            raise
        log.append(ending)
        if ending == "raised":
            raise ValueError("bad")
        return "good"

    await queue.claim("ann")
    call = queue.process_next("ann", handler)
    task = asyncio.ensure_future(watched(call, lambda: (log[-1], views(store))))
    await loops.turns(delay)
    stuck = ending == "never" and waited.is_set()  # later moments would show nothing new
    in_time = await cancel_after(task, 0, repeats)
    said, at_the_end = await task
    await loops.settle()
    seen = said, *at_the_end, at_the_end == (log[-1], views(store)), await queue.submit("next")
    return in_time and not stuck and seen


async def cancel_a_stubborn_handler(raises):
    store = Store(1)

    async def handler(payload):
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        if raises:
            raise OSError("cannot close")
        return "half done"

    task = asyncio.ensure_future(JobQueue(store).process_next("ann", handler))
    await loops.settle()
    task.cancel()
    return await outcome(task), views(store)


async def cancel_one_of_three(delay):
    """Three calls under one name race for three jobs. Whatever is given back is then drained."""
    store = Store(3, (1, 0))
    queue, finished = JobQueue(store), []

    async def handler(payload):
        await loops.turns(5)
        finished.append(payload)
        return -payload

    tasks = [asyncio.ensure_future(queue.process_next("ann", handler)) for _ in range(3)]
    in_time = await cancel_after(tasks[1], delay, False)
    said = [await outcome(task) for task in tasks]
    await drain(queue, handler, 1)
    return in_time and (said, sorted(finished), views(store))


async def cancel_another_call(delay, name, *arguments):
    store = Store(1)
    queue = JobQueue(store)
    await queue.claim("ann")
    task = asyncio.ensure_future(getattr(queue, name)(*arguments))
    in_time = await cancel_after(task, delay, False)
    said = await outcome(task)
    job_id = await queue.submit("next")
    await loops.settle()
    numbered = sorted(store.jobs) == list(range(1, job_id + 1))
    return in_time and (said, numbered, store.jobs[job_id].payload)


def at_every_turn(scenario, *arguments):
    """The distinct things seen when cancelling after 1, 2, 3... turns, until that is too late."""
    seen = []
    for delay in range(1, 400):
        if not (result := loops.run(scenario, delay, *arguments)):
            break
        if result not in seen:
            seen.append(result)
    return seen


def play(scenario, *arguments):
    return isolate.run(loops.run, scenario, *arguments)


def after(count, *calls, **options):
    return play(in_turn, count, calls, options)


def held(owner, attempts=1, error=None):
    return ("running", owner, attempts, None, error)


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Operations(unittest.TestCase):
    def test_the_first_id_is_one(self):
        self.assertEqual(after(0, ("submit", "mail")), (1, [FRESH]))

    def test_a_store_may_already_hold_jobs(self):
        self.assertEqual(play(on_a_used_store), (9, "left", ("done", None, 1, "late", None)))

    def test_the_lowest_pending_id_is_claimed(self):
        seen = after(4, ("claim", "ann"), ("claim", "ann"), ("claim", "bob"))
        self.assertEqual(seen, ((3, held("bob")), [held("ann"), held("ann"), held("bob"), FRESH]))

    def test_nothing_pending(self):
        self.assertEqual(after(0, ("claim", "ann")), (None, []))
        self.assertEqual(after(1, ("claim", "ann"), ("claim", "bob")), (None, [held("ann")]))

    def test_a_failed_job_is_retried_before_later_ones(self):
        seen = after(2, ("claim", "ann"), ("fail", 1, "ann", "bad"), ("claim", "bob"))
        self.assertEqual(seen, ((1, held("bob", 2, "bad")), [held("bob", 2, "bad"), FRESH]))

    def test_attempts_run_out(self):
        attempt = [("claim", "ann"), ("fail", 1, "ann", "bad")]
        for limit, options in [(3, {}), (1, {"max_attempts": 1}), (5, {"max_attempts": 5})]:
            seen = after(1, *attempt * (limit + 1), ("claim", "bob"), **options)
            self.assertEqual(seen, (None, [("failed", None, limit, None, "bad")]))

    def test_a_released_job_is_as_it_was(self):
        returned = [("claim", "bob"), ("release", 1, "bob")]
        self.assertEqual(after(1, *returned * 2, max_attempts=1)[1], [FRESH])
        _, jobs = after(1, ("claim", "ann"), ("fail", 1, "ann", "bad"), *returned)
        self.assertEqual(jobs, [("pending", None, 1, None, "bad")])

    def test_a_claim_that_the_store_already_held_is_released(self):
        self.assertEqual(play(release_an_inherited_claim), [("pending", None, 1, None, "bad")])


class Ownership(unittest.TestCase):
    def test_another_worker_is_refused(self):
        for name, *rest in ENDINGS:
            seen = after(2, ("claim", "ann"), ("claim", "bob"), (name, 1, "bob", *rest))
            self.assertEqual(seen, ("NotOwner", [held("ann"), held("bob")]), name)

    def test_a_job_that_is_not_running_has_no_owner(self):
        for (name, *rest), worker in itertools.product(ENDINGS, ["ann", None]):
            self.assertEqual(after(1, (name, 1, worker, *rest)), ("NotOwner", [FRESH]), name)
            done = [("claim", "ann"), ("complete", 1, "ann", "first")]
            seen = after(1, *done, (name, 1, worker, *rest))
            self.assertEqual(seen, ("NotOwner", [("done", None, 1, "first", None)]), name)

    def test_an_unknown_id(self):
        for call in [("get", 9), *((name, 9, "ann", *rest) for name, *rest in ENDINGS)]:
            self.assertEqual(after(1, call), ("KeyError", [FRESH]), call)
            self.assertEqual(after(1, call, ("claim", "ann"))[1], [held("ann")], call)


class Races(unittest.TestCase):
    def test_submissions_get_an_id_each(self):
        for rhythm in RHYTHMS:
            ids, _, payloads = play(at_once, 0, [], [("submit", text) for text in "abcde"], rhythm)
            self.assertEqual(sorted(ids), [1, 2, 3, 4, 5])
            self.assertEqual(payloads, dict(zip(ids, "abcde")))

    def test_each_job_is_claimed_once(self):
        for rhythm in RHYTHMS:
            said, jobs, _ = play(at_once, 3, [], [("claim", name) for name in "abcde"], rhythm)
            claims = [(claim[0], held(name)) for name, claim in zip("abcde", said) if claim]
            self.assertEqual(sorted(claims), list(enumerate(jobs, start=1)))

    def test_a_claim_ends_once(self):
        states = {"complete": ("done", 1), "fail": ("pending", 1), "release": ("pending", 0)}
        for pair in itertools.product(ENDINGS, repeat=2):
            calls = [(name, 1, "ann", *rest) for name, *rest in pair]
            said, [job], _ = play(at_once, 1, [("claim", "ann")], calls, RHYTHMS[0])
            winners = [states[call[0]] for call, word in zip(calls, said) if word != "NotOwner"]
            self.assertEqual(winners, [(job[0], job[2])], calls)

    def test_a_pool_runs_each_job_as_often_as_it_needs(self):
        runs = [number for number in range(1, 13) for _ in range(min(number % 4 + 1, 3))]
        failed = ("failed", None, 3, None, "try 3")
        jobs = [
            failed if at % 4 == 3 else ("done", None, at % 4 + 1, -at, None) for at in range(1, 13)
        ]
        for rhythm in RHYTHMS:
            self.assertEqual(play(drain_flaky_jobs, rhythm), (len(runs), runs, jobs))


class Processing(unittest.TestCase):
    def test_a_result_completes_the_job(self):
        for result in ("good", None, 0):
            done = ("done", None, 1, result, None)
            self.assertEqual(play(process_with, [result, "unused"]), [(True, done), (False, done)])

    def test_any_exception_uses_up_an_attempt(self):
        jobs = [("pending", None, 1, None, "7"), ("pending", None, 2, None, "")]
        jobs.append(("failed", None, 3, None, "no"))
        seen = play(process_with, ["key", "mute", "owner"])
        self.assertEqual(seen, [(True, job) for job in jobs])

    def test_handlers_overlap_and_hold_nothing_up(self):
        during, results, one_thread = play(while_handlers_wait)
        self.assertEqual(during, ([1, 2, 3, 4], [*["running"] * 3, "done", "pending"], True))
        self.assertEqual(results, [-1, -2, -3, -4, None])
        self.assertTrue(one_thread)

    def test_a_handler_may_call_the_queue(self):
        self.assertEqual(play(handler_uses_the_queue), [("done", None, 1, (2, "ann"), None), FRESH])

    def test_a_store_error_is_not_the_jobs(self):
        for moment in ("submitting", "claiming", "completing", "failing"):
            for methods in (["load", "all", "save"], ["save"]):
                self.assertEqual(
                    play(store_breaks, moment, methods), ("OSError", {None}, 3), moment
                )


class CancelledOnce(unittest.TestCase):
    repeats, rhythms = False, RHYTHMS[:2]

    def sweep(self, scenario, *arguments):
        for rhythm in self.rhythms:
            seen = isolate.run(at_every_turn, scenario, self.repeats, rhythm, *arguments)
            self.assertTrue(seen, "the call ended without waiting for the store")
            yield from seen

    def assert_processing(self, ending, finished=None):
        for said, handler, jobs, steady, next_id in self.sweep(cancel_processing, ending):
            self.assertEqual(said, "CancelledError")
            self.assertIn(handler, ["not started", "stopped", ending])
            job = finished if handler == ending else FRESH
            self.assertEqual(jobs, [held("ann"), job], f"the handler was {handler}")
            self.assertTrue(steady, "the call's work went on after it had ended")
            self.assertEqual(next_id, 3)

    def test_a_claim_leaves_nothing_claimed(self):
        jobs = [held("ann"), FRESH]
        for seen in self.sweep(cancel_a_claim):
            self.assertEqual(seen, ("CancelledError", jobs, jobs, (2, held("bob"))))

    def test_an_unfinished_job_is_given_back(self):
        self.assert_processing("never")

    def test_a_result_is_never_lost(self):
        self.assert_processing("returned", ("done", None, 1, "good", None))

    def test_a_failure_is_never_lost(self):
        self.assert_processing("raised", ("pending", None, 1, None, "bad"))


class CancelledRepeatedly(CancelledOnce):
    repeats, rhythms = True, RHYTHMS[2:]


class AfterCancellation(unittest.TestCase):
    def test_other_workers_are_not_disturbed(self):
        jobs = [("done", None, 1, -number, None) for number in (1, 2, 3)]
        seen = isolate.run(at_every_turn, cancel_one_of_three)
        self.assertEqual(seen, [([True, "CancelledError", True], [1, 2, 3], jobs)])

    def test_a_handler_cannot_hide_the_cancellation(self):
        for raises in (True, False):
            self.assertEqual(play(cancel_a_stubborn_handler, raises), ("CancelledError", [FRESH]))

    def test_the_queue_stays_usable(self):
        for call in [("submit", "new"), *((name, 1, "ann", *rest) for name, *rest in ENDINGS)]:
            seen = isolate.run(at_every_turn, cancel_another_call, *call)
            self.assertEqual(seen, [("CancelledError", True, "next")], call)
