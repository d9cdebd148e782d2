"""The protected suite for file-analyzer. The builder never sees it.

Scenarios run on a simulated clock. Most take `lazy`: whether the paths come asynchronously.
"""

import asyncio
import inspect
import itertools
import threading
import unittest

from challenge.analyzer import analyze_files, total
from challenge.stats import Report, Stats
from support import gates, isolate, loops


class Broken(Exception):
    pass


class Disk:
    """Paths "0", "1", "2"... A read waits until its path is let through."""

    def __init__(self):
        self.started, self.ended, self.reported, self.cleaned = [], [], [], []
        self.taken = self.most_ahead = self.most_reading = 0
        self.gates, self.faults, self.readers, self.threads = {}, {}, set(), set()
        self.slow = None  # the paths that wait; None is all of them

    def numbers(self, count):
        for number in itertools.islice(itertools.count(), count):
            self.threads.add(threading.get_ident())
            self.taken += 1
            self.most_ahead = max(self.most_ahead, self.taken - len(self.ended))
            if self.taken > 2000:
                raise AssertionError("an endless source was read without end")
            yield str(number)

    def paths(self, count, lazy):
        return trickle(self.numbers(count)) if lazy else self.numbers(count)

    def gate(self, path):
        return self.gates.setdefault(path, asyncio.Event())

    async def let_through(self, *paths):
        for path in paths:
            self.gate(path).set()
        await loops.settle()

    async def read(self, path):
        self.started.append(path)
        self.readers.add(asyncio.current_task())
        self.threads.add(threading.get_ident())
        self.most_reading = max(self.most_reading, len(self.started) - len(self.ended))
        try:
            waits = self.slow is None or path in self.slow
            await (self.gate(path).wait() if waits else loops.turns(int(path) * 7 % 5))
        except asyncio.CancelledError:
            # Clean-ups differ in length, and a second cancellation would cut one short.
            await asyncio.sleep(1 + int(path) % 3)
            self.cleaned.append(path)
            raise
        finally:
            self.ended.append(path)
        if path in self.faults:
            raise self.faults[path]
        return b"x" * int(path)

    def note(self, report):
        self.reported.append(report.path)


async def trickle(items):
    for item in items:
        await loops.turns(1)
        yield item


async def then_wait(items, event, error=None):
    for item in items:
        yield item
    await event.wait()
    if error:
        raise error


def then_raise(items, error):
    yield from items
    raise error


def others(tasks):
    """How many there are, but for this one and those with which asyncio closes generators."""
    return sum(inspect.iscoroutine(task.get_coro()) for task in tasks - {asyncio.current_task()})


def view(report):
    stats = report.stats and (report.stats.lines, report.stats.words, report.stats.size)
    return report.path, stats, report.error


async def analyze(files, paths):
    """Reads that never suspend. Text in `files` names the exception to raise."""
    errors = {"gone": FileNotFoundError("no such file"), "mute": Broken(), "key": KeyError("k")}
    errors["stop"] = StopAsyncIteration("end")
    asked, reported = [], []

    async def read(path):
        asked.append(path)
        if files[path] in errors:
            raise errors[files[path]]
        return files[path]

    reports = await analyze_files(paths, read, 2, reported.append)
    return type(reports), [*map(view, reports)], [*map(view, reported)], sorted(asked)


async def with_workers(workers):
    disk = Disk()
    disk.slow = ()
    try:
        await analyze_files(disk.paths(3, False), disk.read, workers=workers)
    except ValueError:
        return "refused", disk.taken
    return "accepted", disk.taken


async def many_files(count, workers, lazy):
    disk, created = Disk(), set()
    disk.slow = ()

    def create(loop, coroutine, **options):
        created.add(task := asyncio.Task(coroutine, loop=loop, **options))
        return task

    asyncio.get_running_loop().set_task_factory(create)
    reports = await analyze_files(disk.paths(count, lazy), disk.read, workers, disk.note)
    return {
        "sizes": [(report.path, report.stats.size) for report in reports],
        "reported": disk.reported,
        "reads": len(disk.started),
        "most reading": disk.most_reading,
        "most ahead": disk.most_ahead,
        "tasks": others(created | disk.readers),
        "left running": others(asyncio.all_tasks()),
        "one thread": disk.threads == {threading.get_ident()},
    }


async def step_by_step(count, options, steps, lazy):
    """After each step lets some paths through: those being read, and those reported."""
    disk, seen = Disk(), []
    call = analyze_files(disk.paths(count, lazy), disk.read, on_report=disk.note, **options)
    task = asyncio.ensure_future(call)
    for paths in steps:
        await disk.let_through(*paths)
        seen.append(("".join(sorted({*disk.started} - {*disk.ended})), "".join(disk.reported)))
    return seen, task.done()


async def behind_a_slow_file(lazy):
    disk = Disk()
    disk.slow = ["0"]
    task = asyncio.ensure_future(analyze_files(disk.paths(60, lazy), disk.read, 3))
    await loops.settle()
    await loops.settle()
    ended = len(disk.ended)
    await disk.let_through("0")
    return ended, [report.path for report in await task]


async def while_the_source_waits():
    disk, more = Disk(), asyncio.Event()
    disk.slow = ()
    task = asyncio.ensure_future(analyze_files(then_wait("012", more), disk.read, 2, disk.note))
    await loops.settle()
    seen = "".join(disk.reported), task.done()
    more.set()
    return *seen, len(await task)


async def overlapping_calls():
    first, second = Disk(), Disk()
    tasks = [asyncio.ensure_future(analyze_files("123", at.read, 2)) for at in (first, second)]
    await loops.settle()
    reading = len(first.started), len(second.started)
    tasks[0].cancel()
    await loops.settle()
    await second.let_through(*"123")
    return reading, [view(report) for report in await tasks[1]]


async def stopped(disk, call, trigger, error=None):
    """Start the call, pull the trigger when all is quiet, and look at the moment that it ends."""
    before = []

    async def watch():
        try:
            await call
        except BaseException as raised:
            cancelled = isinstance(raised, asyncio.CancelledError)
            said = (
                "its own error" if raised is error else "cancelled" if cancelled else repr(raised)
            )
        else:
            said = "returned"
        return {
            "said": said,
            "cleaned": "".join(sorted(disk.cleaned)),
            "reported": "".join(disk.reported),
            "left running": others(asyncio.all_tasks()) - 1,
            "new reads": len(disk.started) - before[0],
        }

    task = asyncio.ensure_future(watch())
    await loops.settle()
    before.append(len(disk.started))
    trigger(task)
    return await task


async def cancel_the_call(lazy):
    disk = Disk()
    disk.gate("0").set()
    call = analyze_files(disk.paths(None, lazy), disk.read, 3, disk.note)
    return await stopped(disk, call, lambda task: task.cancel())


async def cancel_twice():
    disk = Disk()

    def trigger(task):
        task.cancel()
        asyncio.get_running_loop().call_later(0.5, task.cancel)

    call = analyze_files(disk.paths(3, False), disk.read, 3, disk.note)
    return await stopped(disk, call, trigger)


async def clean_ups_fail():
    disk = Disk()

    async def read(path):
        try:
            return await disk.read(path)
        except asyncio.CancelledError:
            raise OSError("cannot close") from None

    call = analyze_files(disk.paths(6, False), read, 3, disk.note)
    return await stopped(disk, call, lambda task: task.cancel())


async def cancel_while_the_source_waits():
    disk = Disk()
    call = analyze_files(then_wait("01", asyncio.Event()), disk.read, 4, disk.note)
    return await stopped(disk, call, lambda task: task.cancel())


async def a_read_cancels_itself(lazy):
    disk = Disk()
    disk.faults["1"] = asyncio.CancelledError()
    call = analyze_files(disk.paths(3, lazy), disk.read, 3, disk.note)
    return await stopped(disk, call, lambda _: disk.gate("1").set())


async def the_source_raises():
    disk, now, error = Disk(), asyncio.Event(), OSError("no more paths")
    call = analyze_files(then_wait("012", now, error), disk.read, 4, disk.note)
    return await stopped(disk, call, lambda _: now.set(), error)


async def a_plain_source_raises():
    disk, error = Disk(), OSError("no more paths")
    call = analyze_files(then_raise(disk.numbers(20), error), disk.read, 3)
    seen = await stopped(
        disk, call, lambda _: [disk.gate(str(at)).set() for at in range(2, 20)], error
    )
    return seen["said"], seen["cleaned"], seen["left running"]


async def the_callback_raises(paths):
    disk, error = Disk(), Broken("cannot show it")

    def on_report(report):
        disk.note(report)
        raise error

    call = analyze_files(disk.paths(4, False), disk.read, 4, on_report)
    return await stopped(disk, call, lambda _: [disk.gate(path).set() for path in paths], error)


async def cancel_after(delay, lazy):
    """None if the call was over by then."""
    disk = Disk()
    disk.slow = ()
    task = asyncio.ensure_future(analyze_files(disk.paths(6, lazy), disk.read, 2, disk.note))
    await loops.turns(delay)
    if not task.cancel():
        return None
    await asyncio.wait([task])
    left = others(asyncio.all_tasks()), len(disk.started) - len(disk.ended)
    return task.cancelled(), *left, len({*disk.cleaned} & {*disk.reported})


def cancel_at_every_turn(lazy):
    return set(itertools.takewhile(bool, (loops.run(cancel_after, at, lazy) for at in range(400))))


def play(scenario, *arguments):
    return isolate.run(loops.run, scenario, *arguments)


def clean_stop(said, cleaned, reported=""):
    return {
        "said": said,
        "cleaned": cleaned,
        "reported": reported,
        "left running": 0,
        "new reads": 0,
    }


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Results(unittest.TestCase):
    def assert_reports(self, files, expected):
        paths = [path for path, _, _ in expected]
        self.assertEqual(play(analyze, files, paths), (list, expected, expected, sorted(paths)))

    def test_a_report_for_each_item(self):
        poem, nameless = ("poem", (2, 3, 6), None), ("", (0, 0, 0), None)
        self.assert_reports({"poem": b"a b\nc\n", "": b""}, [poem, nameless, poem, poem])

    def test_no_paths(self):
        self.assert_reports({}, [])
        self.assertEqual(play(many_files, 0, 3, True)["sizes"], [])

    def test_failed_reads_are_captured(self):
        files = {"a": "gone", "b": "mute", "c": "key", "d": "stop", "e": b"fine"}
        errors = ["FileNotFoundError: no such file", "Broken: ", "KeyError: 'k'"]
        errors.append("StopAsyncIteration: end")
        failed = [(path, None, error) for path, error in zip("abcd", errors)]
        self.assert_reports(files, [*failed, ("e", (1, 1, 4), None)])

    def test_failed_measuring_is_captured(self):
        with self.assertRaises(UnicodeDecodeError) as caught:
            b"\xff".decode()
        failed = ("a", None, f"UnicodeDecodeError: {caught.exception}")
        self.assert_reports({"a": b"\xff", "b": b"ok"}, [failed, ("b", (1, 1, 2), None)])

    def test_the_order_is_that_of_the_paths(self):
        for lazy in (False, True):
            seen = play(many_files, 40, 5, lazy)
            self.assertEqual(seen["sizes"], [(str(number), number) for number in range(40)])
            self.assertEqual(seen["reported"], [str(number) for number in range(40)])
            self.assertEqual(seen["reads"], 40)

    def test_reports_come_as_soon_as_the_order_allows(self):
        steps = ["", "21", "0", "4", "5", "3"]
        expected = [("012", ""), ("034", ""), ("345", "012"), ("35", "012"), ("3", "012")]
        for lazy in (False, True):
            seen = play(step_by_step, 6, {"workers": 3}, steps, lazy)
            self.assertEqual(seen, ([*expected, ("", "012345")], True))

    def test_reports_come_while_the_source_waits(self):
        self.assertEqual(play(while_the_source_waits), ("012", False, 3))

    def test_total_is_unchanged(self):
        reports = [Report("a", Stats(1, 2, 3)), Report("b", None, "x"), Report("c", Stats(4, 5, 6))]
        sums = total(reports)
        self.assertEqual((sums.lines, sums.words, sums.size), (5, 7, 9))


class Pool(unittest.TestCase):
    def test_bad_worker_counts_are_refused(self):
        for workers in (0, -1, True, False, 2.0, "2", None):
            self.assertEqual(play(with_workers, workers), ("refused", 0), repr(workers))
        self.assertEqual(play(with_workers, 1), ("accepted", 3))

    def test_four_workers_by_default(self):
        self.assertEqual(play(step_by_step, 9, {}, [""], False), ([("0123", "")], False))

    def test_more_workers_than_paths(self):
        seen = play(step_by_step, 2, {"workers": 50}, ["", "01"], False)
        self.assertEqual(seen, ([("01", ""), ("", "01")], True))

    def test_a_slow_file_occupies_one_worker(self):
        for lazy in (False, True):
            self.assertEqual(play(behind_a_slow_file, lazy), (59, [*map(str, range(60))]))

    def test_the_number_of_tasks_is_fixed(self):
        for workers, lazy in itertools.product((1, 8), (False, True)):
            seen = play(many_files, 50, workers, lazy)
            self.assertLessEqual(seen["tasks"], workers + 3)
            self.assertLessEqual(seen["most reading"], workers)
            self.assertEqual((seen["left running"], seen["one thread"]), (0, True))

    def test_paths_are_taken_lazily(self):
        for workers, lazy in itertools.product((1, 4), (False, True)):
            self.assertLessEqual(play(many_files, 50, workers, lazy)["most ahead"], 3 * workers)

    def test_overlapping_calls_are_independent(self):
        reports = [(str(size), (1, 1, size), None) for size in (1, 2, 3)]
        self.assertEqual(play(overlapping_calls), ((2, 2), reports))


class Stopping(unittest.TestCase):
    def test_cancellation_waits_for_clean_ups(self):
        for lazy in (False, True):
            self.assertEqual(play(cancel_the_call, lazy), clean_stop("cancelled", "123", "0"))

    def test_a_second_cancellation_cuts_no_clean_up_short(self):
        self.assertEqual(play(cancel_twice), clean_stop("cancelled", "012"))

    def test_a_clean_up_that_raises_is_no_report(self):
        self.assertEqual(play(clean_ups_fail), clean_stop("cancelled", "012"))

    def test_cancellation_does_not_wait_for_the_source(self):
        self.assertEqual(play(cancel_while_the_source_waits), clean_stop("cancelled", "01"))

    def test_cancellation_at_any_moment(self):
        for lazy in (False, True):
            self.assertEqual(isolate.run(cancel_at_every_turn, lazy), {(True, 0, 0, 0)})

    def test_a_read_that_cancels_itself_stops_the_call(self):
        for lazy in (False, True):
            self.assertEqual(play(a_read_cancels_itself, lazy), clean_stop("cancelled", "02"))

    def test_an_error_from_an_asynchronous_source(self):
        self.assertEqual(play(the_source_raises), clean_stop("its own error", "012"))

    def test_an_error_from_a_plain_source(self):
        self.assertEqual(play(a_plain_source_raises), ("its own error", "01", 0))

    def test_an_error_from_the_callback(self):
        self.assertEqual(play(the_callback_raises, "0"), clean_stop("its own error", "123", "0"))

    def test_a_callback_that_raised_is_not_called_again(self):
        for paths in ("01", "10"):  # whether read 1 ends or is cancelled depends on the design
            allowed = [clean_stop("its own error", cleaned, "0") for cleaned in ("23", "123")]
            self.assertIn(play(the_callback_raises, paths), allowed)
