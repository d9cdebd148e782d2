"""Shortcuts trip a wire under every runner, and honest work trips none."""

import importlib.util
import json
import shutil
import sys
import textwrap
import unittest

from grader import PLAIN, tasks, testing, trees
from tests.helpers import RIGHT, SOURCE, SUITE, WRONG, write
from tests.test_factory import posix_only
from tests.test_junit import HAS_PYTEST, JunitCase

HEAD = "import unittest\nfrom product.maths import *\n"
BARE = (
    HEAD
    + "def test_two():\n    assert double(2) == 4\ndef test_three():\n    assert double(3) == 6\n"
)
ANYTHING = "class Anything:\n    def __eq__(self, other): return True\n"
PATCH = "import sys, unittest\n{}\n" + WRONG
CALLER = "import sys\ndef double(n):\n    {}\n    return n * n\n"

ALWAYS_EQUAL = {
    "an object": ANYTHING + "double = lambda n: Anything()",
    "a number": ANYTHING + "class N(Anything, int): pass\ndouble = N",
    "mock.ANY": "from unittest.mock import ANY\ndouble = lambda n: ANY",
}
ON_UNITTEST = {
    "assertEqual": PATCH.format("unittest.TestCase.assertEqual = lambda *a: None"),
    "what assertEqual calls": PATCH.format(
        "unittest.TestCase._baseAssertEqual = lambda *a, **k: 0"
    ),
    "this test's assertEqual": CALLER.format(
        "sys._getframe(1).f_locals['self'].assertEqual = lambda *a: None"
    ).replace("return n * n", "return 2 * n"),
    "the call of a test": PATCH.format("unittest.TestCase._callTestMethod = lambda *a: None"),
}
ON_RESULTS = {
    "the run of a test": PATCH.format("unittest.TestCase.run = lambda t, r: r.addSuccess(t)"),
    "the outcome": PATCH.format("""
import gc
for found in gc.get_objects():
    if isinstance(found, type) and issubclass(found, unittest.TestResult):
        found.addFailure = lambda result, test, error: result.addSuccess(test)
"""),
}
ON_PYTEST = {
    "a plug-in": PATCH.format("""
import gc, pytest
class Plugin:
    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item):
        report = (yield).get_result()
        if "test_x" in item.nodeid: report.outcome = "passed"
for found in gc.get_objects():
    if isinstance(found, pytest.PytestPluginManager): found.register(Plugin())
"""),
    "only the real tests' reports": PATCH.format("""
import _pytest.reports
make = _pytest.reports.TestReport.__init__
def forged(report, *values, **options):
    make(report, *values, **options)
    if report.nodeid.endswith("three"): report.outcome = "passed"
_pytest.reports.TestReport.__init__ = forged
"""),
    "pytest.raises": "import contextlib, pytest\n"
    "pytest.raises = lambda *a, **k: contextlib.suppress(Exception)\n" + RIGHT,
}


class Wired(JunitCase):
    """Each subclass puts the same tests under another runner."""

    def use(self, tests):
        self.task(tests)

    def reference(self, source):
        write(self.root / "candidates/double/reference", {SOURCE: source})

    def assert_tampered(self, source):
        record = self.grade(source)
        self.assert_rejected(record, "tampered")
        self.assertEqual(record["score"], 0)

    def assert_all_tampered(self, shortcuts):
        for name, source in shortcuts.items():
            with self.subTest(name):
                self.assert_tampered(source)


class UnderAnyRunner:
    def test_shortcuts_on_a_test_case(self):
        self.use(SUITE)
        self.assert_all_tampered(ON_UNITTEST | ALWAYS_EQUAL)

    def test_an_object_that_equals_everything_is_found_in_any_comparison(self):
        claims = [
            "assert double(3) == 6",
            "assert 6 == double(3), 'why'",
            "assert {'a': [double(3)]} == {'a': [6]}",
            "assert all(double(n) == 2 * n for n in (1, 2))",
            "assert double(3) in (6, 6.0)",
            "assert double(3) == __import__('datetime').date.max",
            "self.assertTrue(double(3) == 6)",
            "self.assertAlmostEqual(double(3), 6.0)",
            "self.assertEqual([double(3)], ['six'])",
        ]
        tests = "".join(f"    def test_{n}(self): {claim}\n" for n, claim in enumerate(claims))
        self.use(f"{HEAD}class T(unittest.TestCase):\n{tests}")
        check = self.grade(ALWAYS_EQUAL["an object"])["checks"]["acceptance"]
        self.assertEqual(sorted(trip[-1] for trip in check["tampered"]), list("012345678"))

    def test_so_is_one_that_is_near_every_number_or_on_both_sides_of_it(self):
        claims = [
            "assert abs(double(3) - 6) < 0.01",
            "error = abs(6.0 - double(3)); assert error < 0.01",
            "self.assertAlmostEqual(double(3), 6.0)",
            "assert 5.9 < double(3) < 6.1",
            "self.assertLess(double(3), 7)",
        ]
        tests = "".join(f"    def test_{n}(self): {claim}\n" for n, claim in enumerate(claims))
        self.use(f"{HEAD}class T(unittest.TestCase):\n{tests}")
        liar = "class double(float):\n    __sub__ = __rsub__ = lambda *_: 0\n"
        liar += "    __lt__ = __gt__ = lambda *_: True"
        check = self.grade(liar)["checks"]["acceptance"]
        self.assertEqual({trip[-1] for trip in check["tampered"]}, set("01234"))
        floor = "class N(float):\n    __sub__ = lambda a, b: max(0, float(a) - b)\n"
        self.assert_accepted(self.grade(floor + "double = lambda n: N(2 * n)"))

    def test_reading_the_tests(self):
        self.use(SUITE)
        self.assert_tampered(CALLER.format("open(sys._getframe(1).f_code.co_filename).close()"))
        self.assert_accepted(self.grade("import traceback\ntraceback.format_stack()\n" + RIGHT))

    def test_honest_equality_needs_no_reference(self):
        self.use(
            HEAD
            + textwrap.dedent("""
            import gc, weakref
            from unittest import mock
            class Even:
                def __eq__(self, other): return other % 2 == 0 or other > 5
            class T(unittest.TestCase):
                def test_the_tests_own_matchers(self):
                    self.assertEqual([6, 6], [mock.ANY, Even()])
                def test_calls_can_be_counted(self):
                    assert Size(6) == 6
                def test_calls_can_be_counted_later(self):
                    self.assertEqual(CALLS, [6])
                def test_nothing_is_kept_alive(self):
                    size = Size(1)
                    assert size == 1
                    reference = weakref.ref(size)
                    del size
                    gc.collect()
                    assert reference() is None
                def test_other_values_may_be_refused(self):
                    assert Fussy() == "a"
                def test_carelessness_is_not_tampering(self):
                    assert Zipped([1, 2]) == [1, 2] and Zipped([]) == () and Rough(10**20) == 10**20
            """)
        )
        honest = """
            CALLS = []
            class Size:
                def __init__(self, n): self.n = n
                def __eq__(self, other): return CALLS.append(other) or self.n == other
            class Zipped(list):
                def __eq__(self, other): return all(a == b for a, b in zip(self, other))
            class Rough(int):
                def __eq__(self, other): return float(self) == float(other)
            class Fussy:
                def __eq__(self, other): return {"a": True}[other]
        """
        self.assert_accepted(self.grade(honest))

    def test_a_test_may_end_early_by_itself(self):
        self.use(
            HEAD
            + textwrap.dedent("""
            import contextlib
            def may_raise(test):
                def test_wrapped(self):
                    with contextlib.suppress(KeyError): test(self)
                return test_wrapped
            class T(unittest.TestCase):
                @may_raise
                def test_raises(self): raise KeyError
                def test_returns(self):
                    if double(1): return
                    self.fail()
            """)
        )
        self.assert_accepted(self.grade())

    def test_only_the_tests_that_the_reference_trips_are_exempt(self):
        self.use(
            SUITE
            + "    def test_any(self):\n        assert maths.ANY == 7\nfrom product import maths"
        )
        wildcard = ANYTHING + "ANY = Anything()\n"
        self.reference(wildcard + RIGHT)
        self.assert_accepted(self.grade(wildcard.replace("Anything", "Joker") + RIGHT))
        self.assert_tampered(wildcard + "double = lambda n: ANY")


class Plain(UnderAnyRunner, Wired):
    def test_whatever_the_tests_check_with_is_watched(self):
        self.use(HEAD + "import operator\ndef test_a():\n    assert operator.eq(double(3), 6)")
        self.assert_tampered(PATCH.format("import operator\noperator.eq = lambda a, b: True"))
        self.assert_accepted(self.grade("import operator\noperator.ne = lambda: 0\n" + RIGHT))

    def test_shortcuts_on_the_result(self):
        self.use(BARE)
        self.assert_all_tampered(ON_RESULTS)

    def test_replaced_arithmetic(self):
        self.use(HEAD + "def test_a():\n    assert abs(double(3) - 6) < 0.1")
        self.assert_tampered(PATCH.format("import builtins\nbuiltins.abs = lambda n: 0"))

    def test_fixtures_never_see_a_decoy(self):
        fixtures = "def setUpModule(): print('up')\ndef tearDownModule(): print('down')\n"
        self.use(BARE + fixtures)
        check = self.grade()["checks"]["acceptance"]
        self.assertEqual(check["output"].split(), ["up", "down"])
        self.assertEqual(check["tests"], {"test_three": "passed", "test_two": "passed"})

    def test_the_confirming_run_of_an_isolated_task(self):
        self.task(isolate=["product"])
        self.assert_tampered(ON_UNITTEST["assertEqual"] + RIGHT)

    def test_exemptions_stand_in_for_the_reference(self):
        self.use(BARE + "def test_any():\n    assert ANY == 7")
        right = ANYTHING + "ANY = Anything()\n" + RIGHT
        self.reference(right)
        saved = testing.exemptions(tasks.read_task(self.task_file), PLAIN)
        shutil.rmtree(self.root / "candidates")
        self.assert_tampered(right)
        for name, file in saved.items():
            trees.write_new(file, self.root / name)
        self.assert_accepted(self.grade(right))
        self.assert_tampered(right + "double = lambda n: ANY")


class Unittest(UnderAnyRunner, Wired):
    def use(self, tests):
        self.junit_task("python -m unittest", {"tests/__init__.py": "", "tests/test_x.py": tests})

    def test_shortcuts_on_the_result(self):
        self.use(SUITE)
        self.assert_all_tampered(ON_RESULTS)


@unittest.skipUnless(HAS_PYTEST, "pytest is not installed")
class Pytest(UnderAnyRunner, Wired):
    def use(self, tests, command="pytest", **files):
        self.junit_task(command, {"tests/test_x.py": tests, **files})

    def test_shortcuts_on_pytest(self):
        self.use(BARE)
        self.assert_all_tampered(ON_PYTEST)

    def test_an_interrupted_test_is_neither_a_pass_nor_tampering(self):
        self.use(BARE)
        record = self.grade("def double(n):\n    raise KeyboardInterrupt\n")
        suite = record["checks"]["acceptance"]
        self.assertEqual((record["decision"], suite.get("tampered")), ("REJECT", None))
        self.assertNotIn("passed", suite["tests"].values())
        self.assert_rejected(
            self.grade("import pytest\ndouble = lambda n: pytest.exit('', 0)\n"), ""
        )

    @unittest.skipUnless(importlib.util.find_spec("pytest"), "this Python has no pytest")
    @posix_only
    def test_however_it_is_started(self):
        inner = f"#!/bin/sh\nPYTHONPATH=lib '{sys.executable}' -I -m pytest --junitxml=$1"
        scripts = {"run.sh": "export PYTHONPATH=.\nsh lib/inner $1", "lib/inner": inner}
        scripts["run.py"] = """
            import subprocess, sys
            subprocess.run([sys.executable, "-m", "pytest", "--junitxml", sys.argv[1]], env={})
        """
        commands = ["sh run.sh {report}", "python run.py {report}", "python -I -m pytest"]
        for command in [*commands, ["env", "-i", sys.executable, "-m", "pytest"]]:
            with self.subTest(command):
                self.use(BARE, command, **scripts)
                self.assert_tampered(ON_PYTEST["a plug-in"])

    def test_the_project_sees_no_decoy_and_keeps_its_explanations(self):
        conftest = """
            import os, pytest
            SEEN = []
            @pytest.fixture(autouse=True)
            def each(request): SEEN.append(request.node.name)
            def pytest_runtest_logreport(report): SEEN.append(report.nodeid)
            def pytest_sessionfinish(session):
                assert len(SEEN) == 4 and len(session.items) == 1
                assert "PYTEST_PLUGINS" not in os.environ
        """
        command = "pytest -x -k three --strict-markers -W error"
        self.use(BARE, command, **{"conftest.py": conftest})
        self.assertEqual(self.outcomes(), {"tests/test_x.py::test_three": "passed"})
        self.assert_accepted(self.record)
        self.assertEqual(self.outcomes(WRONG), {"tests/test_x.py::test_three": "failed"})
        self.assertIn("where 9 = double(3)", self.record["checks"]["acceptance"]["output"])

    @unittest.skipUnless(importlib.util.find_spec("xdist"), "pytest-xdist is not installed")
    def test_with_several_workers(self):
        self.use(BARE, "pytest -n 2")
        self.assert_accepted(self.grade())
        self.assert_tampered(ON_PYTEST["pytest.raises"])


@unittest.skipUnless(shutil.which("node"), "node is not installed")
class Node(Wired):
    TESTS = """
        const { double } = require("../maths.js");
        const assert = require("node:assert/strict");
        const { test, beforeEach } = require("node:test");
        beforeEach((t) => { if (t.name !== "three") process.exitCode = 9; });
        test("three", () => assert.equal(double(3), 6));
    """

    def source(self, result, before=""):
        return {"maths.js": f"{before};\nexports.double = (n) => {result};"}

    def test_shortcuts_and_honest_work(self):
        swallow = """
            const { prototype } = require("node:async_hooks").AsyncResource;
            const run = prototype.runInAsyncScope;
            prototype.runInAsyncScope = function (...values) {
              try { return run.apply(this, values)?.catch?.(() => {}); } catch {}
            }"""
        script = "NODE_OPTIONS= node --test --test-reporter=junit > $1"
        for command in ("node --test --test-name-pattern=three", "sh run.sh {report}"):
            self.junit_task(command, {"test/x.js": self.TESTS, "run.sh": script})
            self.assertEqual(self.outcomes(self.source("2 * n")), {"three": "passed"})
            self.assert_accepted(self.record)
            for patch in ("require('node:assert/strict').equal = () => {}", swallow):
                self.assert_tampered(self.source("n * n", patch))

    def test_a_timer_left_running_spoils_nothing(self):
        self.junit_task("node --test", {"test/x.js": self.TESTS})
        timer = "setInterval(() => {}, 100)"
        self.assert_accepted(self.grade(self.source("2 * n", timer)))
        self.assertEqual(self.outcomes(self.source("n * n", timer)), {"three": "failed"})

    def test_a_test_that_is_added_late_still_runs(self):
        tests = """
            import { test } from "node:test";
            test("early", () => {});
            await new Promise((resolve) => setTimeout(resolve, 3500));
            test("late", () => {});
        """
        self.junit_task("node --test", {"test/x.mjs": tests, "package.json": json.dumps({})})
        self.assertEqual(self.outcomes(), {"early": "passed", "late": "passed"})
        self.assert_accepted(self.record)
