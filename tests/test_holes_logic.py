"""The parts of holes that are plain functions: unrolling tests, habits, and writing tests."""

import ast
import textwrap
import unittest
from contextlib import AsyncExitStack

from factorykit.holes import assertions, outcomes, shrinking, symptoms
from factorykit.holes.probe import running, seeding
from factorykit.holes.probe.habits import Habits
from factorykit.holes.probe.scripts import (
    DONE,
    LOOK,
    RAISES,
    VALUE,
    Brief,
    Effect,
    Line,
    Script,
    Trial,
    Venue,
)
from factorykit.holes.probe.unrolling import Unroller
from factorykit.holes.probe.values import sites_of
from factorykit.holes.waypoints import waypoints

VENUE = Venue("t.py", "", "test_it")


def script(source):
    return Script(VENUE, (Line(source, LOOK),))


class Unrolling(unittest.TestCase):
    def seeds(self, source, **parameters):
        unroller = Unroller({"self": self, "TABLE": [(1, 2), (3, 6)]}, parameters, AsyncExitStack())
        body = ast.parse(f"f = lambda *given, **more: 1\n{textwrap.dedent(source)}").body
        running.drive(unroller.block(body), awaits=False)
        parts = seeding.parts(unroller.lines)
        return list(dict.fromkeys((part[-1].source, part[-1].kind) for part in parts if part[1:]))

    def test_each_input_ends_up_where_it_is_used(self):
        cases = {
            "for n, wanted in TABLE:\n    assert f(n) == wanted": ["f(1)", "f(3)"],
            "xs = [n * 2 for n in range(2)]\nxs.append(7)\nassert 3 == f(xs)": ["f([0, 2, 7])"],
            "def check(n, m=4):\n    assert f(n, m) == 1\ncheck(2)": ["f(2, 4)"],
            "assert f(*given, **more) == 1": ["f(1, 'a', loud=True)"],
            "self.assertCountEqual(f(1), [1])": ["sorted(f(1), key=repr)"],
        }
        for source, looks in cases.items():
            with self.subTest(source):
                seeds = self.seeds(source, given=[1, "a"], more={"loud": True})
                self.assertEqual([text for text, _ in seeds], looks)

    def test_what_each_assertion_looks_at(self):
        cases = {
            "assert not f(1)": [("bool(f(1))", "look")],
            "assert f(1) < 9": [("f(1)", "aside")],
            "assert f(1) == f(2)": [("f(1) == f(2)", "rule"), ("f(1)", "aside")],
            "with self.assertRaises(KeyError):\n    f(0)": [("f(0)", "refusal")],
        }
        for source, looks in cases.items():
            with self.subTest(source):
                self.assertEqual(self.seeds(source), looks)


class SuitesHabits(unittest.TestCase):
    def objection(self, seen, new, request=""):
        job = Brief(request=request, seeds=[script(f"f({one})") for one in seen])
        return Habits(job).objection(sites_of(script(f"f({new})"), job))

    def test_each_precondition(self):
        cases = [
            (["[1, 4]", "[2, 3, 9]", "[1, 5, 6]"], "[4, 1]", "", "out of order"),
            (["[1, 4]"], "[4, 1]", "the list is sorted", "out of order"),
            (["[4, 1]"], "[4, 4]", "the items are distinct", "twice"),
            (["[4, 1]"], "[]", "", "empty"),
            (["[4, 1]"], "[4, -1]", "", "range"),
            (["n=3", "n=20"], "n=31", "1 <= n <= 30", "range"),
            (["'ab cd'"], "'ab  cd'", "", "characters"),
            (["'1h5m'"], "'5m1h'", "", "form"),
            (["'(())'"], "'(()'", "", "do not match"),
            (["[[1, 2, 3, 4], [4, 3, 2, 1]]"], "[[1, 2], [1]]", "a grid", "several lengths"),
            (["{1: [2], 2: []}"], "{1: [2], 2: [1]}", "an acyclic graph", "cycle"),
            (["{1: [2], 2: []}"], "{1: [2]}", "", "lacks"),
            (["[1, 2], [3, 4]", "[1], [2]"], "[1, 2], [2]", "", "not as long"),
            (["low=1, high=4"], "low=5, high=2", "", "above"),
        ]
        for seen, new, request, objection in cases:
            with self.subTest(new):
                self.assertIn(objection, self.objection(seen, new, request))

    def test_one_example_and_no_word_make_no_rule(self):
        self.assertEqual(self.objection(["[1, 4]"], "[4, 1, 1]"), "")
        self.assertEqual(self.objection(["[1, 4]"], "[4, 4]", "count the distinct values"), "")


class RealFixes(unittest.TestCase):
    """Each outcome is a value or an exception, for the reference and then for the baseline."""

    def effect(self, one):
        if isinstance(one, type):
            return Effect(RAISES, one.__name__, one.__name__)
        return Effect(VALUE, repr(one))

    def trials(self, pair, source):
        return [Trial(script(source), (self.effect(one),)) for one in pair]

    def test_only_what_the_fixs_tests_show_is_asked(self):
        cases = [
            (("a", IndexError), ("b", IndexError), True),
            (("a", IndexError), ("b", "b"), True),
            (("a", IndexError), (ValueError, ValueError), True),
            (("a", IndexError), (IndexError, IndexError), False),  # the bug may still be there
            (("a", IndexError), ("b", "c"), False),
            (("a", "b"), ("c", "d"), True),
            (("a", "b"), (ValueError, "d"), False),
            (("a", "b"), ("c\n\nd", "c\nd\n"), False),
            (("a", "b"), (["c", "", "d"], ["c", "d", ""]), False),
            (("a=", "a ="), ("c=", "c ="), True),
        ]
        for tested, new, is_fair in cases:
            with self.subTest(tested=tested, new=new):
                known = symptoms.Symptoms([self.trials(tested, "f(1)")])
                self.assertEqual(not known.objection(*self.trials(new, "f(2)"), 0), is_fair)

    def test_an_input_must_pass_the_checks_that_showed_the_bug(self):
        test = Script(VENUE, (Line("text = dump(1)"), Line("load(text)", LOOK)))
        done, broken = Effect(DONE), self.effect(ValueError)
        pair = Trial(test, (done, self.effect(1))), Trial(test, (done, broken))
        known = symptoms.Symptoms([pair])
        new = Trial(Script(VENUE, (Line("text = dump(2)"), Line("text", LOOK))), (done, done))
        for last, is_fair in [(self.effect(2), True), (broken, False)]:
            checked = Trial(known.checked(new.script), (done, done, last))
            self.assertEqual(not known.objection(new, new, 1, checked), is_fair)

    def test_spacing_is_free_where_the_fix_changes_the_text(self):
        cases = [
            (("a b", "c"), "a\n\nb", "a c"),
            (("a b", "a b"), "a b", "a  b"),
            (("\n\r\na", "\r\na"), "\r\n\r\na", "\r\na"),
        ]
        for pair, right, wrong in cases:
            demand = symptoms.demanded(*map(self.effect, pair))
            test = assertions.addition(
                "hole", [assertions.Sketch(VENUE, ((Line("f()", LOOK), demand),))]
            )
            for text in (right, wrong):
                with self.subTest(text):
                    self.assertEqual(passes(test, lambda text=text: text), text == right)
                    self.assertEqual(outcomes.agree(demand, self.effect(text)), text == right)

    def test_the_baseline_vouches_for_odd_inputs_but_not_for_broken_ones(self):
        own, other = script("f([[1, 2], [3, 4]], 'a', 5)"), script("f([[1], []], 'a', 5)")
        job = Brief(seeds=[own, other], demands=[own])
        cases = {
            "f([[0, -1]], '', 500)": "",
            "f([], 'A+ b', 1)": "",
            "f([[1, 2]], 'a', 0)": "range",
            "f([[], []], 'a', 5)": "blanks",
            "f([[1, 2]], None, 5)": "type",
            "f([[1, 2], [3]], 'a', 5)": "uneven",
            "f([[1, 2]], 'a\\r', 5)": "control",
        }
        for source, words in cases.items():
            with self.subTest(source):
                found = Habits(job).objection(sites_of(script(source), job), is_lenient=True)
                self.assertRegex(found, words or "^$")


class Comparing(unittest.TestCase):
    def test_outcomes_agree_as_a_test_would_have_it(self):
        def agree(one, other):
            return outcomes.agree(Effect(VALUE, one), Effect(VALUE, other))

        self.assertTrue(agree("[0.3, {'a': 1}]", "[0.30000000000000004, {'a': 1.0}]"))
        self.assertFalse(
            agree("[1, 2]", "(1, 2)") or agree("0.3", "0.31") or agree("[1]", "[1, 1]")
        )
        lookup = Effect(RAISES, "LookupError", "LookupError Exception")
        key = Effect(RAISES, "KeyError", "KeyError LookupError Exception")
        self.assertEqual([outcomes.agree(lookup, key), outcomes.agree(key, lookup)], [True, False])

    def test_a_constant_is_met_where_it_is_used(self):
        tree = ast.parse("LIMIT = 5\nOTHER = 1\ndef f(n):\n    'Doc.'\n    return n < LIMIT\n")
        self.assertEqual(waypoints(tree, {1, 2, 4}), {1: {5}, 2: {0}})

    def test_smaller_scripts_are_smaller(self):
        long = script("f([10, 200, 3000], {'a': 'some text'})")
        texts = [one.text for one in shrinking.smaller_scripts(long, Brief())]
        self.assertIn("f([10, 200], {'a': 'some text'})", texts)
        self.assertLessEqual(max(map(len, texts)), len(long.text))


def sketch(source, value, venue=VENUE):
    return assertions.Sketch(venue, ((Line(source, LOOK), Effect(VALUE, value)),))


def passes(test, function):
    names = {"f": function}
    exec(test.text(), names)
    [case] = [one for one in names.values() if isinstance(one, type)]
    return case(test.name).run(unittest.TestResult()).wasSuccessful()


class Writing(unittest.TestCase):
    def test_like_inputs_make_one_test(self):
        sketches = [sketch(f"f({n}, 'é')", repr([n / 10, n])) for n in (1, 2, 3)]
        [table] = assertions.bundles("reach", sketches)
        self.assertTrue(passes(table, lambda n, _: [n * 0.1, n]))
        self.assertFalse(passes(table, lambda n, _: [n * 0.1, min(n, 2)]))

    def test_the_inputs_of_one_test_do_not_share_what_set_up_made(self):
        venue = VENUE._replace(owner="Tests", has_set_up=True)
        sketches = [sketch(f"self.items.pop({n})", repr(n), venue) for n in (0, 1, 2)]
        [test] = assertions.bundles("reach", sketches)
        source = b"class Tests(TestCase):\n    def setUp(self):\n        self.items = [0, 1, 2]\n"
        exec(assertions.added(source, [test]), names := {"TestCase": unittest.TestCase})
        self.assertTrue(names["Tests"](test.name).run(unittest.TestResult()).wasSuccessful())

    def test_a_file_as_people_save_it_keeps_its_bytes(self):
        text = "def test_it():\n    pass\n# é"
        saved = [text.encode("utf-8-sig"), text.replace("\n", "\r\n").encode()]
        for data in [*saved, f"# coding: latin-1\n{text}".encode("latin-1")]:
            with self.subTest(data):
                mended = assertions.added(
                    data, [assertions.addition("hole", [sketch("f(1)", "'€'")])]
                )
                self.assertTrue(mended.startswith(data))
                self.assertIn("'€'", ast.unparse(ast.parse(mended)))
                self.assertIn(mended.count(b"\r\n"), (0, mended.count(b"\n")))

    def test_a_test_that_needs_fixtures_goes_into_their_class(self):
        data = b"class Tests:\n  def test_it(self):\n    pass\nLAST = 1\n"
        test = assertions.addition(
            "hole", [sketch("f(self.db)", "1", VENUE._replace(owner="Tests"))]
        )
        mended = ast.parse(assertions.added(data, [test]))
        self.assertEqual([len(mended.body), len(mended.body[0].body)], [2, 2])
