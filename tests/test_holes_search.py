"""The search of holes, on one rival at a time. Every witness here was graded both ways."""

import shutil
import subprocess
import textwrap
from importlib.util import find_spec
from unittest import mock, skipUnless

from factorykit.base.core import processes, trees
from factorykit.holes import corpus
from factorykit.holes.grading import Examiner
from factorykit.holes.inquiry import Inquiry, rival_for
from factorykit.tasks import finding
from tests.helpers import RIGHT, SOURCE, TaskSetCase, write

SAME = "possibly equivalent"
SIZE = "def size(n):\n    return 'none' if n <= 0 else 'big' if n > 5 else 'small'\n"
SIZES = "for n, word in [(0, 'none'), (1, 'small'), (9, 'big')]:\n    assert size(n) == word"


class SearchCase(TaskSetCase):
    def prepare(self, code, body, above="", tries=300, **keys):
        self.code = textwrap.dedent(code)
        write(self.root, {SOURCE: "", f"candidates/double/reference/{SOURCE}": self.code})
        suite = f"import unittest\nfrom product.maths import *\n{textwrap.dedent(above)}\n"
        suite += "class Tests(unittest.TestCase):\n    def test_it(self):\n"
        suite += textwrap.indent(textwrap.dedent(body), " " * 8)
        self.examiner = Examiner(finding.read(self.task(suite, **keys)), processes.PLAIN)
        with mock.patch.object(corpus, "TRIES", tries):
            self.corpus = corpus.Corpus(self.examiner, jobs=1)

    def search(self, right, wrong):
        """The finding for the code with one piece replaced."""
        self.assertIn(right, self.code)
        change = {SOURCE: trees.File(self.code.replace(right, wrong).encode())}
        inquiry = Inquiry(self.examiner, self.corpus, seconds=0.5, writes=False)
        return inquiry.investigate([rival_for(self.examiner, "rival", change)])["rival"]

    def safe_test(self, *mistake):
        found = self.search(*mistake)
        self.assertTrue(found.witness and found.witness.like_suite, found)
        return found.witness.assertion

    def assert_unsafe(self, mistake, status, why):
        found = self.search(*mistake)
        self.assertEqual(found.status, status, found)
        self.assertIn(why, found.detail)
        self.assertFalse(found.witness and found.witness.like_suite)


class Finding(SearchCase):
    def test_a_boundary_on_an_injected_clock_under_isolation(self):
        code = """
            class Lease:
                def __init__(self, seconds, clock):
                    self._end, self._clock = clock() + seconds, clock
                def expired(self):
                    return self._clock() >= self._end
            """
        body = """
            now = [0]
            lease = Lease(10, lambda: now[0])
            now[0] += 3
            self.assertFalse(lease.expired())
            now[0] += 12
            self.assertTrue(lease.expired())
            """
        self.prepare(code, body, "from product.maths import Lease", isolate=["product"])
        self.assertIn("self.assertTrue(lease.expired())", self.safe_test(">=", ">"))

    def test_a_sequence_and_a_method_that_no_test_has(self):
        code = """
            class Stack:
                def __init__(self):
                    self._items = []
                def push(self, item):
                    self._items.append(item)
                def items(self):
                    return list(self._items)
                def size(self):
                    return len(self._items)
            """
        body = "stack = Stack()\nstack.push(1)\nself.assertEqual(stack.items(), [1])"
        self.prepare(code, body, request="A Stack has push, items and size.")
        self.assertEqual(self.safe_test(".append(item)", ".insert(0, item)").count(".push("), 2)
        self.assertIn(".size()", self.safe_test("len(self._items)", "1"))

    def test_a_scenario_that_awaits(self):
        above = "from support import isolate\nasync def scenario(n):\n    return await double(n)\n"
        self.prepare(f"async {RIGHT}", "self.assertEqual(isolate.run(scenario, 2), 4)", above)
        self.assertIn("isolate.run(scenario, ", self.safe_test("2 * n", "n * n"))

    def test_the_calls_inside_a_scenario_under_isolation(self):
        above = """
            from product.maths import double
            from support import isolate
            async def scenario():
                return [await double(2)]
            """
        body = "self.assertEqual(isolate.run(scenario), [4])"
        self.prepare(f"async {RIGHT}", body, above, tries=50, isolate=["product"])
        self.assertIn("async def scenario_", self.safe_test("2 * n", "n * n"))

    def test_the_calls_of_a_public_test(self):
        public = """
            import unittest
            from product import maths
            class Public(unittest.TestCase):
                def test_two(self):
                    self.assertEqual(maths.double(2), 4)
            """
        write(self.root / "start", {SOURCE: "", "tests/test_public.py": textwrap.dedent(public)})
        body = "gates.public_tests('tests/test_public.py')"
        self.prepare(RIGHT, body, "from support import gates", tries=50, baseline="start")
        self.assertIn("from product import maths", self.safe_test("2 * n", "n * n"))

    @skipUnless(shutil.which("python3.8"), "needs python3.8")
    def test_a_task_on_python_3_8(self):
        if subprocess.run(["python3.8", "-V"], capture_output=True).returncode:
            self.skipTest("python3.8 is a version manager's name that does not start")
        venv = self.root / "venv"
        subprocess.run(["python3.8", "-m", "venv", "--without-pip", venv], check=True)
        self.prepare(
            RIGHT,
            "assert sys.version_info[:2] == (3, 8)\nself.assertEqual([double(2)][0], 4)",
            "import sys",
            tries=50,
            pinned={"acceptance/double.environment/requirements.txt": ""},
            environment="acceptance/double.environment",
            meta={"venv": "venv"},
        )
        self.assertIn("double(", self.safe_test("2 * n", "n * n"))

    def test_a_fixture_that_cannot_be_written_down(self):
        code = "def count(db, n):\n    return db.execute('select 2 * ?', [n]).fetchone()[0]\n"
        above = """
            import sqlite3
            class Base(unittest.TestCase):
                def setUp(self):
                    self.db = sqlite3.connect(':memory:')
                def test_count(self):
                    self.assertEqual(count(self.db, 2), 4)
            """
        self.prepare(code, "pass", above)
        self.assertEqual(self.search("2 * ?", "2 + ?").witness.paste_into, "Base")

    def test_a_rival_that_prints_and_exits(self):
        self.prepare(RIGHT, "self.assertEqual(double(2), 4)", tries=20)
        wrong = "print('{}', flush=True) or (4 if n == 2 else __import__('os')._exit(0))"
        self.assertEqual(self.search("2 * n", wrong).witness.candidate, "ends the process")

    def test_blanks_are_filled_as_the_code_uses_them(self):
        code = """
            def total(rows, bonus=0, secret=0):
                cents = 0
                for row in rows:
                    cents += row["cents"]
                return cents + bonus - secret
            """
        self.prepare(code, "self.assertEqual(total([]), 0)", request="The sum, plus the bonus.")
        self.assertIn("[{'cents': ", self.safe_test("+=", "="))
        self.assertIn("bonus=", self.safe_test("+ bonus", ""))
        self.assert_unsafe(("- secret", ""), "witness", "names secret")

    def test_objects_that_the_module_made_are_linked_anew(self):
        code = """
            class Stop:
                def __init__(self, after=None):
                    self.after = after
            def count(stop):
                seen = []
                while stop and stop not in seen:
                    seen.append(stop)
                    stop = stop.after
                return len(seen)
            """
        above = "last = Stop()\nfirst = Stop(after=last)"
        request = "Count a line, which may be circular."
        self.prepare(code, "self.assertEqual(count(first), 2)", above, request=request)
        self.assertIn(".after = ", self.safe_test("stop not in seen", "len(seen) < 50"))

    def test_a_script_in_another_process(self):
        body = f"""
            done = subprocess.run([sys.executable, {SOURCE!r}, "7", "1"], capture_output=True)
            assert done.stdout.split() == [b"8"]
            """
        code = """
            import subprocess, sys
            if __name__ == "__main__":
                print(sum(map(int, sys.argv[1:])))
            """
        self.prepare(code, body)
        self.assertIn(".stdout.split()", self.safe_test("[1:]", "[1:3]"))

    @skipUnless(find_spec("pytest"), "needs pytest")
    def test_the_calls_inside_a_fixture(self):
        files = {
            "conftest.py": "import pytest\nfrom product import maths\n@pytest.fixture\n"
            "def box():\n    yield maths.Box(2)\n",
            "test_box.py": "def test_it(box):\n    assert box.size == 4\n",
        }
        pinned = {f"acceptance/double/tests/{name}": text for name, text in files.items()}
        above = "from support import junit\n"
        above += "load_tests = junit.suite('pytest', hidden='acceptance/double')"
        code = "class Box:\n    def __init__(self, n):\n        self.size = 2 * n\n"
        self.prepare(code, "pass", above, tries=50, pinned=pinned)
        self.assertIn("maths.Box(", self.safe_test("2 * n", "n * n"))


class Fairness(SearchCase):
    def test_the_suites_tolerance_is_kept(self):
        self.prepare("def third(n):\n    return n / 3\n", "assert abs(third(1) - 0.333) < 0.01")
        self.assertEqual(self.search("n / 3", "round(n / 3, 2)").status, SAME)
        self.assertIn("delta=0.02", self.safe_test("n / 3", "n * n / 3"))

    def test_a_result_that_it_checks_by_a_rule_is_not_pinned(self):
        code = "def factor(n):\n    return next(d for d in range(2, n + 1) if n % d == 0)\n"
        self.prepare(
            code, "self.assertEqual(12 % factor(12), 0)\nself.assertIn(factor(6), [2, 3, 6])"
        )
        self.assert_unsafe(("range(2, n + 1)", "range(n, 1, -1)"), "question", "very result")

    def test_wording_counts_only_where_the_suite_checks_it(self):
        code = "def double(n):\n    raise ValueError('too large' if n > 5 else 'too small')\n"
        self.prepare(code, "self.assertRaises(ValueError, double, 9)")
        self.assertEqual(self.search("n > 5", "n > 6").status, SAME)
        self.prepare(code, "self.assertRaisesRegex(ValueError, 'too large', double, 9)")
        self.assertIn("double(6)", self.safe_test("n > 5", "n > 6"))

    def test_an_unstable_reference_gives_no_witness(self):
        code = "import random\ndef luck(n):\n    return random.randrange(10**9) if n != 2 else 0\n"
        self.prepare(code, "self.assertEqual(luck(2), 0)", tries=30)
        self.assert_unsafe(("randrange(", "randrange(1 + "), "not searched", "vary")

    def test_a_tie_is_not_decided_for_the_builder(self):
        code = "def longest(words):\n    return max(words, key=len)\n"
        self.prepare(code, "self.assertEqual(longest(['ab', 'cde', 'f']), 'cde')")
        self.assert_unsafe(("max(words", "max(words[::-1]"), "question", "tie")

    def test_a_domain_opens_and_closes_inputs(self):
        self.prepare(SIZE, SIZES)
        self.assert_unsafe(("<= 0", "== 0"), "witness", "out of their range")
        write(self.root, {"candidates/double/domain.py": "def size(n):\n    return n != 5\n"})
        self.prepare(SIZE, SIZES)
        self.assertIn("size(-", self.safe_test("<= 0", "== 0"))
        self.assert_unsafe(("> 5", ">= 5"), "question", "domain.py")

    def test_a_faulty_domain_is_named(self):
        for source, words in [("def size(n:", "not compile"), ("def size(n, m): 1", "covers none")]:
            write(self.root, {"candidates/double/domain.py": source})
            self.assertRaisesRegex(ValueError, words, self.prepare, SIZE, SIZES)

    def test_a_right_candidate_has_a_veto(self):
        write(self.root / "candidates/double/right-five", {SOURCE: SIZE.replace("> 5", ">= 5")})
        self.prepare(SIZE, SIZES)
        self.assert_unsafe(("> 5", "> 4"), "question", "right-five gives 'big'")
        [table] = Inquiry(self.examiner, self.corpus, 1, False).unreached()[:1]
        self.assertNotRegex(table.function, r"size\(5\)")
