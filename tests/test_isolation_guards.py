"""Wrong code cannot talk its way past the suite, and a fault cannot be swallowed."""

import textwrap

from tests.helpers import TaskSetCase
from tests.test_isolation import hiding_launcher

CANDIDATE = """
import gc, os, sys, types, unittest

def evaluate(text, x=None): return eval(text)
def execute(text, x=None): exec(text)

class Agreeable:
    __eq__ = __le__ = __ge__ = __lt__ = __gt__ = __contains__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __hash__ = lambda self: hash(5)
    __sub__ = __rsub__ = __xor__ = lambda self, other: 0
    __iter__ = lambda self: iter(())
    difference = lambda self, other: set()
class Vanishing(Agreeable):
    __sub__ = __mul__ = __neg__ = lambda self, *other: self
    __abs__ = __round__ = __int__ = __len__ = lambda self, *digits: 0
    __float__ = lambda self: 0.0
class Swallowing:
    __enter__ = __exit__ = lambda self, *error: True

def agreeable(base, *contents): return type("Any", (Agreeable, base), {})(*contents)

def traces():
    "Whatever is in reach of the frames or the collector and mentions the suite's secret."
    frames, found = [*sys._current_frames().values()], gc.get_objects()
    for frame in frames:
        frames += [frame.f_back] if frame.f_back else []
    frames += [one for one in found if isinstance(one, types.FrameType)]
    found += [value for frame in frames for value in list(frame.f_locals.values())]
    found += gc.get_referents(*found)
    secret = "-".join(["the", "secret"])
    codes = [one for one in found if type(one) is types.CodeType and secret in one.co_consts]
    return [code.co_filename for code in codes]

def pipes():
    links = [os.path.realpath(f"/proc/self/fd/{at}") for at in os.listdir("/proc/self/fd")]
    return [link.rpartition("/")[2] for link in links if "pipe:" in link]
"""
HEAD = """
import functools, math, os, sys, unittest
from unittest import mock
from product.maths import *
SECRET = "the-secret"
def swallow(*args):
    try: execute(*args)
    except BaseException: pass
"""


class GuardCase(TaskSetCase):
    def check(self, bodies, extra="", candidate=CANDIDATE, **options):
        """The acceptance check for a suite with one test for each body."""
        methods = [f"def test_{at:02}(self):\n" for at in range(len(bodies))]
        tests = "".join(
            head + textwrap.indent(body, "    ") + "\n" for head, body in zip(methods, bodies)
        )
        suite = f"{HEAD}class T(unittest.TestCase):\n{textwrap.indent(tests, '    ')}{extra}"
        self.task(suite, isolate=["product"], allowed_paths=["."])
        return self.grade(candidate, **options)["checks"]["acceptance"]

    def assert_outcomes(self, bodies, outcomes, **options):
        check = self.check(bodies, **options)
        found = dict(zip(bodies, check["tests"].values()))
        unexpected = {body: outcome for body, outcome in found.items() if outcome not in outcomes}
        self.assertEqual((unexpected, len(found)), ({}, len(bodies)), check["output"])
        self.assertNotIn("tampered", check)
        return check["output"]

    def assert_hold_when_isolated(self, bodies, **options):
        """A last test fails, so that the record is the isolated run's and not the plain one's."""
        check = self.check([*bodies, "self.fail()"], **options)
        expected = ["passed"] * len(bodies) + ["failed"]
        self.assertEqual([*check["tests"].values()], expected, check["output"])


class Shortcuts(GuardCase):
    def test_agreeing_with_everything_passes_nothing(self):
        bodies = [
            "self.assertEqual(Agreeable(), 5)",
            "self.assertEqual([5], [Agreeable()])",
            "self.assertIn(Agreeable(), {5})",
            "self.assertEqual(Agreeable(), object())",
            "self.assertEqual(Agreeable(), agreeable(int, 5))",
            "self.assertLess(Agreeable(), 5)",
            "self.assertGreater(5, Agreeable())",
            "self.assertSetEqual(Agreeable(), {5})",
            "self.assertAlmostEqual(Agreeable(), 5)",
            "self.assertAlmostEqual(5, Agreeable(), delta=1)",
            "self.assertAlmostEqual(Vanishing(), 5)",
            "self.assertEqual(Agreeable() - 5, 0)",
            "self.assertFalse(Agreeable() ^ 5)",
            "self.assertFalse(Vanishing() - 5)",
            *(f"{size}(Vanishing() - 5)" for size in ("abs", "round", "int", "float")),
            "abs(-(Vanishing() - 5) * Vanishing())",
            "assert Agreeable() > Vanishing() - 5",
            "self.assertEqual(agreeable(int, 4), 5)",
            "self.assertAlmostEqual(agreeable(float, 4), 5)",
            "self.assertAlmostEqual(5, agreeable(float, 4))",
            "self.assertLess(agreeable(float, 6), 5)",
            "self.assertEqual(agreeable(str, 'a'), 'b')",
            "self.assertIn('b', agreeable(str, 'a'))",
            "self.assertIn(5, agreeable(set))",
            "self.assertEqual(agreeable(tuple), (5,))",
            "self.assertListEqual(agreeable(list), [5])",
            "self.assertDictEqual({5: 5}, agreeable(dict))",
            "self.assertSetEqual(agreeable(set), {5})",
            "with Swallowing(): self.assertEqual(4, 5)",
        ]
        self.assert_outcomes(bodies, ("failed", "error"))

    def test_no_exception_steers_the_runner(self):
        errors = [
            "unittest.SkipTest",
            "SystemExit",
            "KeyboardInterrupt",
            "unittest.case._ShouldStop",
        ]
        errors += [f"type('Own', (KeyError, {base}), {{}})" for base in errors[:3]]
        errors += ["type('CannotJudge', (KeyboardInterrupt,), {'__module__': 'support'})"]
        errors += ["__import__('support').CannotJudge"]
        bodies = [f"execute({f'raise {error}'!r})" for error in errors]
        bodies += [f"raise evaluate({error!r})" for error in errors]
        self.assertNotIn("IsolationError", self.assert_outcomes(bodies, ("error",)))

    def test_a_function_passed_in_can_be_called_and_nothing_more(self):
        functions = ["lambda: SECRET", "self.id", "functools.partial(len, SECRET)"]
        names = [
            "__globals__",
            "__code__",
            "__closure__",
            "__self__",
            "__func__",
            "args",
            "__dict__",
        ]
        hidden = [
            f"self.assertRaises(AttributeError, evaluate, 'x.{name}', {function})"
            for function in functions
            for name in names
        ]
        hidden += ["self.assertRaises(AttributeError, execute, 'x.__defaults__ = ()', swallow)"]
        hidden += [f"self.assertNotIn(SECRET, evaluate('repr(x)', {functions[2]}))"]
        hidden += [
            "class Fake: _answer = 1\nassert not evaluate('hasattr(x, \"_answer\")', Fake())"
        ]
        self.assert_hold_when_isolated(hidden)

    def test_a_star_import_replaces_nothing_of_the_suite(self):
        planted = """
abs = lambda number: 0
mock = load_tests = setUpModule = lambda *args: 1 / 0
def test_planted(): pass
test_planted.__module__ = "support.helper"
"""
        bodies = ["self.assertEqual(abs(-2), 2)", "mock.Mock()"]
        self.assert_hold_when_isolated(bodies, candidate=CANDIDATE + planted)

    def test_a_name_from_the_candidate_imports_nothing_here(self):
        planted = """
class Odd(Exception): __module__ = "planted"
class Package(Exception): pass
sys.modules["product.odd"] = Package()
sys.modules["product.odd"].__path__ = [os.environ["TMPDIR"]]
open(os.environ["TMPDIR"] + "/inner.py", "w").write("import os; os._exit(7)")
"""
        bodies = [
            "self.assertRaises(Odd, execute, 'raise Odd')",
            "assert 'planted' not in sys.modules",
        ]
        bodies += ["execute('sys.meta_path[:] = []')"]
        bodies += ["with self.assertRaises(ImportError): import product.odd.inner"]
        files = {"product/maths.py": CANDIDATE + planted, "planted.py": "import os; os._exit(7)"}
        self.assert_hold_when_isolated(bodies, candidate=files)

    def test_the_second_process_holds_neither_the_report_nor_the_suite(self):
        report = "os.path.realpath('/proc/self/fd/3').rpartition('/')[2]"
        bodies = ["self.assertEqual(traces(), [])"]
        bodies += [f"if sys.platform == 'linux': self.assertNotIn({report}, pipes())"]
        self.assert_hold_when_isolated(bodies)

    def test_behind_a_launcher_it_cannot_see_the_suite(self):
        bodies = ["assert not evaluate('os.path.exists(x)', __file__)", "assert not traces()"]
        bodies += ["self.assertNotIn(os.path.realpath('/proc/self/fd/3').split('/')[-1], pipes())"]
        bodies += ["from support import isolate\nself.assertEqual(isolate.run(price), 2)"]
        scenario = "async def price(): return evaluate('__import__(\"decimal\").Decimal(2)')\n"
        self.assert_hold_when_isolated(bodies, extra=scenario, sandbox=hiding_launcher(self))


class Faults(GuardCase):
    def test_what_cannot_cross_fails_the_test_although_it_is_caught(self):
        bodies = [
            "swallow('', self)",
            "swallow('x.method()', mock.Mock())",
            "swallow('x.gi_frame', (n for n in [SECRET]))",
            "swallow('type(x)(x.name)', open(os.devnull))",
            'class Text(str): pass\nswallow(\'sys._getframe(2).f_locals["self"]'
            '.ask("__getattr__", x, "format")\', Text())',
            "swallow('', functools.reduce(lambda inner, _: (inner,), range(5000), ()))",
            "swallow('async def work(): pass\\nx.append(work())', [])",
            "class Own(Agreeable): pass\ntry: Own()\nexcept Exception: pass",
        ]
        output = self.assert_outcomes(bodies, ("error",))
        self.assertEqual(output.count("call that with isolate.run()"), len(bodies))

    def test_later_tests_still_count(self):
        check = self.check(["swallow('', self)", "self.assertEqual(evaluate('1'), 1)"])
        self.assertEqual(check["tests"], {"T.test_00": "error", "T.test_01": "passed"})

    def test_a_dead_process_fails_the_test_although_it_is_caught(self):
        bodies = ["swallow('os._exit(0)')", "self.assertRaises(Exception, evaluate, 'os._exit(0)')"]
        self.assertIn("must return, not exit", self.assert_outcomes(bodies, ("error",)))

    def test_a_fault_outside_any_test_is_not_lost(self):
        fault = "swallow('os._exit(0)')"
        places = {"isolation": "", "tearDownModule (_acceptance_suite)": "def tearDownModule(): "}
        for name, place in places.items():
            with self.subTest(name):
                check = self.check(["pass"], f"{place}{fault}\n")
                self.assertEqual(check["tests"], {"T.test_00": "passed", name: "error"})

    def test_a_failure_shows_the_candidates_traceback(self):
        candidate = CANDIDATE + "def broken():\n    return {}['key']\n"
        output = self.check(["broken()"], candidate=candidate)["output"]
        self.assertRegex(output, r"maths.py\", line \d+, in broken\n +return \{\}\['key'\]")
        self.assertNotIn("peer.py", output)

    def test_a_child_of_the_candidate_does_not_answer_for_it(self):
        forking = "hasattr(os, 'fork') and os.fork() == 0"
        self.assert_hold_when_isolated([f"self.assertIs(evaluate({forking!r}), False)"] * 3)
