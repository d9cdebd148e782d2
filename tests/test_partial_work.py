"""One test's trouble costs one test, under each runner: hangs, crashes, and failed imports."""

import shutil
import textwrap
import unittest

from grader import records
from tests.helpers import RIGHT, SOURCE, SUITE, WRONG, write
from tests.test_factory import posix_only
from tests.test_junit import HAS_PYTEST, RunnerCase

ALL = {"partial_credit": "all_tests"}
TWO_NAMES = """
import unittest
from product.maths import double, half, sum

EIGHT = double(4)
ONE = half(2)

class T(unittest.TestCase):
    def test_double(self): self.assertEqual(double(3), 6)
    def test_eight(self): self.assertEqual(EIGHT, 8)
    def test_half(self): self.assertEqual(ONE, 1)
    def test_exists(self): self.assertIsNotNone(half)
    def test_built_in(self): self.assertEqual(sum([1, 2]), 3)
    def test_refuses(self): self.refuses()
    def refuses(self):
        with self.assertRaises(Exception): half("a")
"""


def unless_three(trouble):
    """Right code that gets into trouble in test_three, which runs first."""
    trouble = textwrap.indent(trouble, " " * 8)
    return f"import os, time\ndef double(n):\n    while n == 3:\n{trouble}\n    return 2 * n\n"


class EndedTests(RunnerCase):
    def assert_only_three_is_lost(self, source, ended):
        check = self.check(source)
        self.assertEqual(self.passed(), {"zero", "two"}, check["output"])
        self.assertEqual(check["ended"], ended)
        self.assertAlmostEqual(self.record["score"], 2 / 3)
        return check

    def test_an_exit(self):
        for runner in self.runners(isolated=True, **ALL):
            with self.subTest(runner):
                self.assert_only_three_is_lost(unless_three("os._exit(0)"), "exited early")

    def test_an_interrupt(self):
        for runner in self.runners(**ALL):
            with self.subTest(runner):
                source = unless_three("raise KeyboardInterrupt")
                self.assert_only_three_is_lost(source, "exited early")

    def test_a_loop_that_catches_everything(self):
        hang = unless_three("try: time.sleep(9)\nexcept BaseException: pass")
        for runner in self.runners(isolated=True, test_timeout_seconds=1.5, **ALL):
            with self.subTest(runner):
                check = self.assert_only_three_is_lost(hang, "finished")
                [test] = check["timed_out"]
                self.assertIn("timed out after 1.5 s", check["messages"][test])

    @posix_only
    def test_a_loop_in_c(self):
        self.task(test_timeout_seconds=1, **ALL)
        self.assert_only_three_is_lost(unless_three("sum(range(10**15))"), "finished")

    def test_a_clock_that_stands_still(self):
        stop = "import sys\nfor module in list(sys.modules.values()):\n"
        stop += "    if 'monotonic' in vars(module): module.monotonic = lambda: 0\ntime.sleep(99)"
        self.task(test_timeout_seconds=1.5, **ALL)
        self.assert_only_three_is_lost(unless_three(stop), "finished")

    def test_earlier_tests_run_again_for_those_that_build_on_them(self):
        suite = "from product.maths import double\nkept = []\n"
        suite += "def test_open(): kept.append(1)\ndef test_three(): double(3)\n"
        self.task(suite + "def test_close(): assert kept == [1]\n", **ALL)
        self.check(unless_three("os._exit(0)"))
        self.assertEqual(self.passed(), {"open", "close"})

    def test_what_has_passed_counts_when_the_whole_time_is_up(self):
        source = "import time\ndef double(n):\n    return 2 * n or time.sleep(99)"
        self.under("python -m unittest", timeout_seconds=6, fail_to_pass=self.ids(), **ALL)
        self.assertEqual(self.check(source)["ended"], "timed out")
        self.assertAlmostEqual(self.record["score"], 2 / 3)

    def test_tampering_is_seen_although_the_decoys_never_ran(self):
        self.task(timeout_seconds=3, **ALL)
        source = "import time, unittest\nunittest.TestCase.assertEqual = print\n"
        self.assertIn("tampered", self.check(source + "double = lambda n: n or time.sleep(99)"))
        self.assertEqual(self.record["score"], 0)

    def test_an_excluded_test_may_crash(self):
        self.under("python -m unittest", exclude=self.ids()[:1])
        self.assert_accepted(self.grade(unless_three("os._exit(1)")))

    @unittest.skipUnless(shutil.which("node"), "node is not installed")
    def test_under_node(self):
        tests = 'const { f } = require("../f.js"), test = require("node:test");\n'
        tests += "for (const n of [1, 2, 3]) test(`n${n}`, () => f(n));"
        self.junit_task("node --test", {"test/x.js": tests}, {"test_timeout_seconds": 2})
        source = "exports.f = (n) => { if (n == 1) process.exit(0); while (n == 2); };"
        self.assertEqual(
            self.outcomes({"f.js": source}), {"n1": "error", "n2": "failed", "n3": "passed"}
        )
        keys = {"timeout_seconds": 6, "fail_to_pass": ["n1", "n2", "n3"], **ALL}
        self.junit_task("node --test", {"test/x.js": tests}, keys)
        score = self.grade({"f.js": "exports.f = (n) => { while (n == 3); };"})["score"]
        self.assertAlmostEqual(score, 2 / 3)


class Steps(RunnerCase):
    """Code that several tests need costs those tests."""

    SEVEN = "import os, sys, time\ndef double(n):\n    if n == 7: {}\n    return 2 * n\n"
    CRASH, HANG = SEVEN.format("os._exit(3)"), SEVEN.format("time.sleep(99)")
    FIRST = f"""{SUITE}
class A(unittest.TestCase):
    N = 1
    @classmethod
    def setUpClass(cls): double(cls.N)
    def test_a(self): pass
class B(A):
    N = 7
    def test_b(self): pass
"""

    def test_a_crash_or_an_exit_in_a_class_fixture(self):
        for runner in self.runners(self.FIRST, isolated=True, **ALL):
            with self.subTest(runner):
                self.assertEqual(self.check(self.CRASH)["ended"], "exited early")
                self.assertAlmostEqual(self.record["score"], 4 / 6)
        self.task(self.FIRST, **ALL)
        self.assertAlmostEqual(self.grade(self.SEVEN.format("sys.exit()"))["score"], 4 / 6)

    def test_a_hang_in_a_class_fixture(self):
        self.task(self.FIRST, timeout_seconds=3, **ALL)
        self.assertEqual(self.check(self.HANG)["ended"], "timed out")
        self.assertAlmostEqual(self.record["score"], 4 / 6)

    def test_a_fixture_may_take_longer_than_a_test(self):
        self.task(self.FIRST, test_timeout_seconds=1)
        self.assert_accepted(self.grade(self.SEVEN.format("time.sleep(1.3)")))

    def test_a_crash_in_a_modules_fixture_or_a_teardown(self):
        files = {"test_a.py": SUITE + "def setUpModule(): double(7)"}
        files["test_b.py"] = SUITE + "def tearDownModule(): double(7)"
        files["test_c.py"] = SUITE + "    setUp = lambda self: self.addClassCleanup(double, 7)"
        self.junit_task("python -m unittest", files | {"test_d.py": SUITE}, ALL)
        self.assertAlmostEqual(self.grade(self.CRASH)["score"], 9 / 12)

    @unittest.skipUnless(HAS_PYTEST, "pytest is not installed")
    def test_a_shared_pytest_fixture_hangs_only_once(self):
        tests = """
            import pytest
            from product.maths import double
            @pytest.fixture(scope="module", params=[7, 1])
            def shared(request): return double(request.param)
            @pytest.mark.parametrize("n", range(20))
            def test_a(shared, n): pass
        """
        self.under("pytest", tests, test_timeout_seconds=2, **ALL)
        self.assertEqual(len(self.check(self.HANG)["timed_out"]), 1)
        self.assertEqual(self.record["score"], 0.5)

    @unittest.skipUnless(shutil.which("node"), "node is not installed")
    def test_a_hook_or_a_file_that_hangs_under_node(self):
        head = 'const { f } = require("../f.js"), { describe, before, it } = require("node:test");'
        tests = 'describe("a", () => { before(f); it("b", () => {}); }); it("c", () => {});'
        files = {"test/x.js": head + tests, "test/a.js": 'require("../g.js");'}
        self.junit_task("node --test", files, {"timeout_seconds": 5, "test_timeout_seconds": 1.5})
        self.check({"f.js": "exports.f = () => { for (;;); };", "g.js": "for (;;);"})
        self.assertEqual(self.passed(), {"c"})

    def test_a_crash_at_the_top_level_of_the_work(self):
        for runner in self.runners(isolated=True, **ALL):
            with self.subTest(runner):
                self.assertEqual(self.grade(self.CRASH + "double(7)")["score"], 0.75)

    def test_a_crash_at_the_top_level_of_the_tests_or_of_another_module(self):
        tests = SUITE + "from product import other\nX = double(7)\n"
        self.task(tests + "def test_x(): assert X == 14\ndef test_other(): assert other\n")
        work = {SOURCE: self.CRASH, "product/other.py": "import os\nos.abort()"}
        self.assertEqual(self.grade(work)["score"], 2 / 4)  # the baseline passes test_zero


class ForgivingImport(RunnerCase):
    def test_a_name_that_is_lacking_fails_only_the_tests_that_use_it(self):
        for runner in self.runners(TWO_NAMES, isolated=True):
            with self.subTest(runner):
                self.check(RIGHT)
                self.assertEqual(self.passed(), {"double", "eight"})
                self.assertAlmostEqual(self.record["score"], 2 / 6)
                self.assertTrue(records.is_doubtful(self.record))

    def test_a_module_that_stops_keeps_what_it_had_defined_but_is_never_accepted(self):
        for runner in self.runners(isolated=True, **ALL):
            with self.subTest(runner):
                self.check(RIGHT + "print(double(int(input())))")
                self.assertEqual((self.record["decision"], self.record["score"]), ("REJECT", 0.75))
                self.assertEqual(records.count(self.record["checks"]["acceptance"]), (3, 3))

    def test_functions_below_a_statement_that_fails_count_too(self):
        for runner in self.runners(isolated=True, **ALL):
            with self.subTest(runner):
                self.check(f"name = input()\nprint(name)\ndef other(n: Absent): pass\n{RIGHT}")
                self.assertEqual((self.record["decision"], self.record["score"]), ("REJECT", 0.75))

    def test_old_code_below_an_exit_does_not_run(self):
        self.task(**ALL)
        self.assertEqual(self.grade(f"{RIGHT}raise SystemExit\ndouble = None")["score"], 0.75)

    def test_an_exit_or_an_import_that_nothing_needs(self):
        self.task(**ALL)
        for source in (RIGHT + "raise SystemExit", "import absent\nfrom os import it\n" + RIGHT):
            with self.subTest(source):
                self.assertEqual(self.grade(source)["score"], 0.75)

    def test_a_menu_that_asks_again_for_ever(self):
        self.task(timeout_seconds=4, test_timeout_seconds=0.5, **ALL)
        menu = "import time\nwhile True:\n    try: input()\n    except: time.sleep(0.1)\n"
        self.assertEqual(self.grade(RIGHT + menu)["score"], 0.75)

    @unittest.skipUnless(HAS_PYTEST, "pytest is not installed")
    def test_streams_that_are_set_up_anew_under_pytest(self):
        self.under("pytest", **ALL)
        anew = "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\n"
        self.assertEqual(self.grade(anew + RIGHT)["score"], 0.75)

    def test_an_import_inside_a_test(self):
        suite = "def test_a():\n    from product.maths import double\n    assert double(3) == 6\n"
        for keys in ({}, {"isolate": ["product"]}):
            self.task(suite, **keys, **ALL)
            self.assertEqual(self.grade(RIGHT + "input()")["score"], 0.5)

    def test_by_default_a_module_that_stops_earns_nothing(self):
        self.task()
        self.assertEqual(self.grade(RIGHT + "input()")["score"], 0)

    def test_a_failed_statement_that_fills_a_table_is_not_forgiven(self):
        suite = "import product.maths\nROWS = []\nROWS.append(product.maths.half(2))\n"
        self.task(suite + "def test_all():\n    assert all(row == 1 for row in ROWS)\n", **ALL)
        self.assertEqual(self.grade(RIGHT)["score"], 0)

    @unittest.skipUnless(HAS_PYTEST, "pytest is not installed")
    def test_a_table_of_functions_loses_only_the_lacking_one(self):
        tests = "import pytest\nfrom product.maths import double, half\n"
        tests += "@pytest.mark.parametrize('f', [double, half])\ndef test_a(f): assert f(0) == 0\n"
        self.under("pytest", tests, **ALL)
        self.assertEqual(self.grade(RIGHT)["score"], 0.5)

    def test_doing_nothing_earns_nothing_by_lists_from_a_baseline_that_did_not_load(self):
        suite = "from product.maths import double, half\n"
        suite += "def test_old(): assert double(0) == 0\ndef test_new(): assert half(2) == 1\n"
        self.task(suite, fail_to_pass=["test_new", "test_old"])
        self.assertEqual(self.grade({})["score"], 0)


class OwnTests(RunnerCase):
    MINE = """
import unittest
def test_mine(): pass
class TestMine(unittest.TestCase):
    def test_a(self): pass
class TestPlain:
    def test_b(self): pass
def load_tests(loader, tests, pattern): return loader.loadTestsFromTestCase(TestMine)
"""

    def test_they_never_count(self):
        tests = SUITE.replace("import double", "import *")
        for runner in self.runners(tests, isolated=True, **ALL):
            with self.subTest(runner):
                self.assertEqual(len(self.check(WRONG + self.MINE)["tests"]), 3)

    def test_a_helper_that_is_named_like_a_test_can_be_imported(self):
        work = {SOURCE: "from test_utils import double", "test_utils.py": "from ab_test import *"}
        work["ab_test.py"] = RIGHT + self.MINE.replace("pass", "1 / 0")
        for runner in self.runners():
            with self.subTest(runner):
                self.assertEqual(self.check(work)["summary"], "OK (passed=3)")

    def test_nor_do_more_rows_in_a_table_of_the_candidates(self):
        suite = "import unittest\nfrom product.maths import ROWS\nclass T(unittest.TestCase):\n"
        suite += "    def test_wrong(self): self.fail()\n"
        suite += "for row in ROWS: setattr(T, f'test_row[{row}]', lambda self: None)\n"
        self.task(suite, fail_to_pass=["T.test_wrong", "T.test_row[0]"])
        self.assertEqual(self.grade("ROWS = range(50)")["score"], 0.5)


class Namesakes(RunnerCase):
    """A workspace module that is named like one of the library's."""

    TESTS = "import unittest, string, queue\nfrom product.maths import double\n"
    TESTS += "class T(unittest.TestCase):\n    def test_a(self):\n"
    TESTS += "        self.assertEqual((double(3), string.digits[0], queue.MINE), (6, '0', 1))\n"

    def test_the_work_gets_its_own_and_the_tests_only_what_the_task_asks_for(self):
        write(self.root / "candidates/double/reference", {"queue.py": "MINE = 1"})
        work = {SOURCE: "from string import double\nimport code, random\ncode.MINE, random.MINE"}
        work |= dict.fromkeys(["code.py", "random.py", "queue.py"], "MINE = 1")
        work |= {"string.py": RIGHT, "unittest.py": "1 / 0"}
        for runner in self.runners(self.TESTS, isolated=["product", "queue"]):
            with self.subTest(runner):
                self.assert_accepted(self.grade(work))

    def test_the_librarys_module_never_stands_in_for_the_tasks(self):
        write(self.root / "candidates/double/reference", {"statistics.py": ""})
        tests = "import unittest, statistics\nclass T(unittest.TestCase):\n"
        tests += "    def test_a(self): self.assertEqual(statistics.mean([1, 3]), 2)\n"
        for runner in self.runners(tests, isolated=["statistics"]):
            with self.subTest(runner):
                self.assert_rejected(self.grade({"statistics.py": "mean = max"}))
        self.task(tests, allowed_paths=["."])
        write(self.root / "candidates/double/reference", {"statistics.py": "mean = lambda _: 2"})
        self.assert_rejected(self.grade({}))
