"""isolate.run: functions of the suite that run beside the candidate."""

from tests.helpers import TaskSetCase
from tests.test_isolation import hiding_launcher

CANDIDATE = """
import asyncio, sys, time

class Refused(KeyError): pass

class Handler:
    def handle(self, job): raise NotImplementedError
    def twice(self, job): return [self.handle(job), self.handle(job)]

SETTINGS = {"level": 1}
def level(): return SETTINGS["level"]
def double(n): return 2 * n
def stamp(): return time.time()
def menu(): print("got", input("choice? "))
def call(function): return function()
def refuse(): raise Refused("no")

async def pool(jobs, work):
    return await asyncio.gather(*map(work, jobs))

def suite_globals():
    return sorted(vars(sys.modules["_acceptance_suite"]))
"""
HELPER = """
FACTOR, SECRET = 3, "hidden"
def triple(n): return FACTOR * n
"""
SUITE = """
from __future__ import annotations
import asyncio, contextlib, enum, functools, io, re, subprocess, sys, threading, unittest
import xml.dom.minidom
from itertools import *
from collections import namedtuple
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock
from unittest.mock import patch as patched

import product.maths as maths
from product.maths import *
from support import aid, isolate
from support.aid import triple

LIMIT, WORDS, PATTERN = 3, {"a": [Path("x")]}, re.compile("a+")
DIGITS = re.compile(r"\\d+")
Pair = namedtuple("Pair", "left right")
CALLS = []
square = lambda n: n * n

class Boom(Exception): pass
class Mode(enum.Enum):
    FAST = 1

@dataclass
class Clock:
    now: float = 0
    log: list = field(default_factory=list)
    def __call__(self): return self.now

class Echo(Handler):
    def handle(self, job): return job * LIMIT
    def twice(self, job): return super().twice(job)

@contextlib.contextmanager
def typed(text):
    with patched("sys.stdin", io.StringIO(text)), contextlib.redirect_stdout(io.StringIO()) as out:
        yield out

def logged(function):
    @functools.wraps(function)
    def wrapper(): return [function(), LIMIT]
    return wrapper

class Parent:
    def child(self): return Child()
class Child(Parent): pass

@logged
def decorated():
    with mock.patch.dict(SETTINGS, level=2):
        return level(), type(Parent().child()).__name__, [*chain("a")], isolate.run(even, 2)

def even(n): return n == 0 or odd(n - 1)
def odd(n): return n != 0 and even(n - 1)

def named_globals():
    CALLS.append("called")
    words = DIGITS.findall("a12 b3"), PATTERN.pattern, WORDS
    return double(LIMIT), maths.double(1), words, even(4), square(3), Pair(1, 2), call(Clock(5))

def helpers(): return triple(2), aid.triple(3), xml.dom.minidom.parseString("<a/>").toxml()
def subclass(job): return Echo().twice(job)
def apply(function, value): return function(value)
def same(value): return value

def stdin_menu(text):
    with typed(text) as out:
        menu()
    return out.getvalue()

@mock.patch("product.maths.time.time", return_value=7)
def mocked(clock): return stamp(), clock.call_count

async def slowly(job):
    await asyncio.sleep(0)
    return job + 1

async def overlapping(jobs, work=slowly): return await pool(jobs, work)

def threads():
    found = []
    workers = [threading.Thread(target=lambda n=n: found.append(double(n))) for n in range(3)]
    [worker.start() for worker in workers], [worker.join() for worker in workers]
    return sorted(found)

def program():
    command = [sys.executable, "-c", "from product.maths import double; print(double(4))"]
    return subprocess.run(command, capture_output=True, text=True).stdout

def explode(): raise Boom("inside")
def refused(): refuse()
def check(): assert double(2) == 5, "not five"
async def cancelled(): raise asyncio.CancelledError

class Scenarios(unittest.TestCase):
    def test_globals(self):
        words = ["12", "3"], "a+", {"a": [Path("x")]}
        self.assertEqual(isolate.run(named_globals), (6, 2, words, True, 9, (1, 2), 5))
        self.assertEqual(CALLS, ["called"])
    def test_helpers(self):
        self.assertEqual(isolate.run(helpers), (6, 9, '<?xml version="1.0" ?><a/>'))
        self.assertEqual(isolate.run(triple, 1), 3)
    def test_decorators_and_live_imports(self):
        self.assertEqual(isolate.run(decorated), [(2, "Child", ["a"], True), 3])
    def test_subclass(self):
        self.assertEqual(isolate.run(subclass, "a"), ["aaa", "aaa"])
    def test_arguments(self):
        self.assertEqual(isolate.run(apply, double, 4), 8)
        self.assertEqual(isolate.run(apply, lambda n: n + 1, 4), 5)
        self.assertEqual(isolate.run(overlapping, [1], slowly), [2])
    def test_own_enum(self):
        self.assertIs(isolate.run(same, Mode.FAST), Mode.FAST)
        self.assertIs(isolate.run(apply, Mode, 1), Mode.FAST)
    def test_stdin(self):
        self.assertEqual(isolate.run(stdin_menu, "5\\n"), "choice? got 5\\n")
    def test_mock(self):
        self.assertEqual(isolate.run(mocked), (7, 1))
    def test_asyncio(self):
        self.assertEqual(isolate.run(overlapping, [1, 2]), [2, 3])
    def test_threads(self):
        self.assertEqual(isolate.run(threads), [0, 2, 4])
    def test_program(self):
        self.assertEqual(isolate.run(program), "8\\n")
    def test_exceptions(self):
        self.assertRaisesRegex(Boom, "inside", isolate.run, explode)
        self.assertRaises(Refused, isolate.run, refused)
        self.assertRaisesRegex(AssertionError, "not five", isolate.run, check)
        self.assertRaises(asyncio.CancelledError, isolate.run, cancelled)

class FromAsync(unittest.IsolatedAsyncioTestCase):
    async def test_asyncio(self):
        self.assertEqual(isolate.run(overlapping, [1, 2]), [2, 3])
"""
HEAD = "import unittest\nfrom product.maths import *\nfrom support import aid, isolate\n"


class Scenarios(TaskSetCase):
    def graded(self, suite, **options):
        self.task(suite, {"acceptance/support/aid.py": HELPER}, isolate=["product"])
        return self.grade(CANDIDATE, **options)

    def test_they_work_beside_the_candidate_and_in_the_plain_run(self):
        self.assert_accepted(self.graded(SUITE))

    def test_the_same_behind_a_launcher(self):
        self.assert_accepted(self.graded(SUITE, sandbox=hiding_launcher(self)))

    def test_only_the_named_globals_are_sent(self):
        suite = """
NEEDED, expected = 1, 751
def unrelated(): return expected
def scenario(box=None):
    box and box.expected
    raise LookupError([at for at in suite_globals() if at[0] != "_"], NEEDED, sorted(vars(aid)))
def test_it(): isolate.run(scenario)
"""
        output = self.graded(HEAD + suite)["checks"]["acceptance"]["output"]
        self.assertIn("LookupError: (['NEEDED', 'aid', 'scenario', 'suite_globals'], 1, [", output)
        self.assertNotIn("SECRET", output)

    def test_misuse_fails_and_says_what_to_do(self):
        suite = """
def reads_tests(): return Tests
class Tests(unittest.TestCase):
    def test_nested(self): isolate.run(lambda: 1)
    def test_tests(self): isolate.run(reads_tests)
"""
        check = self.graded(HEAD + suite)["checks"]["acceptance"]
        self.assertEqual(set(check["tests"].values()), {"error"})
        self.assertIn("takes a top-level function of the suite", check["output"])
        self.assertIn("must not name the tests in Tests", check["output"])
