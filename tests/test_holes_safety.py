"""A test that holes calls safe must not reject a right solution."""

import unittest

from factorykit.holes.probe import guesses, rules
from factorykit.holes.probe.habits import Habits
from factorykit.holes.probe.looks import Looker
from factorykit.holes.probe.messages import Job
from factorykit.holes.probe.recording import Recording
from factorykit.holes.probe.scripts import Argument, Code, Script, Step
from tests import test_holes
from tests.helpers import SOURCE, write
from tests.test_holes import suite

SIZE = "def size(n):\n    return 'none' if n <= 0 else 'big' if n > 5 else 'small'\n"
SIZES = suite("self.assertEqual([size(0), size(1), size(9)], ['none', 'small', 'big'])", "size")


def job(request=""):
    return Job("", [], [], [], [], {}, request, set(), set(), set(), [], [], "", [], 1)


class WhatTheSuiteLooksAt(test_holes.SearchCase):
    def test_its_tolerance_is_kept(self):
        code = "def third(n):\n    return n / 3\n"
        tests = suite("self.assertLess(abs(third(1) - 0.333), 0.01)", "third")
        finding = self.search(code, "n / 3", "round(n / 3, 2)", tests, 0.1)
        self.assertEqual(finding.status, "no difference found", finding)
        self.assertRegex(self.assertion(code, "n / 3", "n * n / 3", tests), r"delta=0\.0[1-5]\)")

    def test_an_order_that_it_ignores_stays_free(self):
        code = "def upto(n):\n    return list(range(n))\n"
        tests = suite("self.assertCountEqual(upto(3), [0, 1, 2])", "upto")
        finding = self.search(code, "range(n)", "range(n)[::-1]", tests, 0.1)
        self.assertEqual(finding.status, "no difference found", finding)
        self.assertIn("sorted(upto(", self.assertion(code, "range(n)", "range(3)", tests))

    def test_a_result_that_it_checks_by_a_rule_is_only_a_question(self):
        code = "def factor(n):\n    return next(d for d in range(2, n + 1) if n % d == 0)\n"
        tests = suite("self.assertEqual(12 % factor(12), 0)", "factor")
        finding = self.search(code, "range(2, n + 1)", "range(n, 1, -1)", tests)
        self.assertEqual((finding.status, finding.witness), ("question", None))

    def test_what_became_of_an_argument_counts_only_if_it_looks(self):
        code = "def least(values):\n    return sorted(values)[0]\n"
        mistake = ("sorted(values)", "(values.sort() or values)")
        call = "values = [3, 1, 2]\nself.assertEqual(least(values), 1)\n"
        finding = self.search(code, *mistake, suite(call, "least"))
        self.assertEqual((finding.status, finding.witness), ("question", None))

        looks = "values = [1, 2]\nleast(values)\nself.assertEqual(values, [1, 2])"
        text = self.assertion(code, *mistake, suite(looks, "least"))
        self.assertIn("self.assertEqual(values, [", text)

    def test_a_parameter_may_take_both_text_and_numbers(self):
        code = "def price(amount):\n    return abs(float(amount))\n"
        tests = suite("self.assertEqual([price('12'), price(-3), price(4)], [12, 3, 4])", "price")
        text = self.assertion(code, "abs(float(amount))", "abs(float(amount)) % 13", tests)
        self.assertIn("price(", text)

    def test_a_parameter_may_take_a_dict_or_be_refused(self):
        code = "def size(keys):\n    return len(keys) if isinstance(keys, dict) else -1\n"
        calls = "[size({'a': 1}), size('a'), size([1]), size(7)]"
        tests = suite(f"self.assertEqual({calls}, [1, -1, -1, -1])", "size")
        self.assertIn("size({", self.assertion(code, "len(keys)", "1", tests))

    def test_where_the_code_lies_is_no_difference(self):
        code = "def place(n):\n    return 'here' if n == 1 else __file__\n"
        tests = suite("self.assertEqual(place(1), 'here')", "place")
        finding = self.search(code, "n == 1", "1 == n", tests, 0.1)
        self.assertEqual(finding.status, "no difference found", finding)

    def test_a_new_variable_takes_no_name_from_another_process(self):
        number = int(guesses.variable().strip("_v")) + 100
        guesses.avoid_names([Script((Step(f"_v{number}_", "f", "f(", (), ")"),))])
        self.assertGreater(int(guesses.variable().strip("_v")), number)

    def test_the_result_of_a_function_that_is_named_like_a_class(self):
        code = "def Total(values):\n    return sum(values)\n"
        tests = suite("self.assertEqual(Total([3, 1]), 4)", "Total")
        self.assertIn("Total([", self.assertion(code, "sum(values)", "sum(values[:2])", tests))

    def test_a_list_that_no_call_was_given_is_not_looked_at(self):
        unused = Step("_v0_", "f.xs", "", (Argument([1], "f.xs"),))
        looker = Looker(job(), Recording(), Script((unused,)), 1, {})
        self.assertEqual(list(looker.remains({"_v0_": [1]})), [])

    def test_an_attribute_that_only_the_request_names_is_not_read(self):
        code = """
            class Meter:
                def __init__(self):
                    self.reading = 0
                def turn(self, units):
                    self.reading += units
                    return self.reading
            """
        tests = suite("self.assertEqual(Meter().turn(2), 2)", "Meter")
        finding = self.search(code, "reading", "shown", tests, 0.1, request="Give the reading.")
        self.assertEqual(finding.status, "no difference found", finding)

    def test_a_tie_is_not_decided_for_the_builder(self):
        code = "def longest(words):\n    return max(words, key=len)\n"
        tests = suite("self.assertEqual(longest(['ab', 'cde', 'f']), 'cde')", "longest")
        self.assert_not_written(self.search(code, "max(words", "max(words[::-1]", tests), "order")


class WhatTheAuthorSays(test_holes.SearchCase):
    def domain(self, source):
        write(self.root, {"candidates/double/domain.py": source})

    def test_without_a_domain_the_suites_signs_are_kept(self):
        self.assert_not_written(self.search(SIZE, "<= 0", "== 0", SIZES), "out of their range")

    def test_a_domain_opens_what_the_suite_never_tries(self):
        self.domain("def size(n):\n    return True\n")
        self.assertIn("size(-", self.assertion(SIZE, "<= 0", "== 0", SIZES))

    def test_a_domain_closes_what_the_suite_seems_to_allow(self):
        self.domain("def size(n):\n    return n != 5\n")
        finding = self.search(SIZE, "> 5", ">= 5", SIZES)
        self.assertEqual((finding.status, finding.question.input), ("question", ["size(5)"]))

    def test_a_faulty_domain_is_named(self):
        self.domain("def size(n:\n")
        with self.assertRaisesRegex(ValueError, "domain.py does not compile"):
            self.search(SIZE, "> 5", ">= 5", SIZES)
        self.domain("def size(n, unit):\n    return True\n")
        self.assertIn("covers none", self.search(SIZE, "> 5", ">= 5", SIZES).detail)

    def test_a_right_candidate_has_a_veto(self):
        write(self.root / "candidates/double/right-five", {SOURCE: SIZE.replace("> 5", ">= 5")})
        finding = self.search(SIZE, "> 5", "> 4", SIZES)
        self.assertEqual((finding.status, finding.detail), ("question", "right-five gives 'big'"))
        [test] = self.inquiry.unreached().values()
        self.assertNotIn("size(5)", test.input)


def call(**values):
    arguments = tuple(Argument(value, f"f.{name}") for name, value in values.items())
    return Script((Step("_v0_", "f", "f(", arguments, ")"),))


class SuitesHabits(unittest.TestCase):
    def objection(self, seen, new, request=""):
        return Habits(job(request), seen, []).objection(new)

    def test_each_precondition(self):
        cases = [
            ([[1, 4], [2, 3, 9], [1, 5, 6]], [4, 1], "", "out of order"),
            ([[1, 4]], [4, 1], "xs is sorted", "out of order"),
            ([[4, 1]], [4, 4], "the items are distinct", "twice"),
            ([[4, 1]], [], "", "empty"),
            ([[4, 1]], [4, -1], "", "range"),
            ([3, 20], 31, "1 <= xs <= 30", "range"),
            (["ab cd"], "ab  cd", "", "characters"),
            (["(a)"], "(a)(a", "", "characters"),
            (["(())"], "(()", "", "do not match"),
            ([[[1, 2, 3, 4, 5], [5, 4, 3, 2, 1]]], [[1, 2], [1]], "a grid", "several lengths"),
            ([{"a": ["b"], "b": []}], {"a": ["b"], "b": ["a"]}, "an acyclic graph", "cycle"),
            ([{"a": ["b"], "b": []}], {"a": ["b"]}, "", "lacks"),
        ]
        for seen, new, request, objection in cases:
            with self.subTest(new):
                found = self.objection([call(xs=one) for one in seen], call(xs=new), request)
                self.assertIn(objection, found)

    def test_one_example_and_no_word_make_no_rule(self):
        self.assertEqual(self.objection([call(xs=[1, 4])], call(xs=[4, 1, 1])), "")

    def test_a_stray_input_does_not_undo_what_the_request_says(self):
        grids = [[[1, 2], [3, 4]], [[2, 1], [3, 4]], [[4, 2], [3, 1]], [[1, 3], [2, 4]]]
        grids += [[[3, 2], [1, 4]], [[1, 3], [3, 2]]]
        seen, request = [call(xs=grid) for grid in grids], "each number appears exactly once"
        self.assertIn("no permutation", self.objection(seen, call(xs=[[4, 3], [4, 2]]), request))
        self.assertIs(rules.is_a_permutation([[2]]), False)
        self.assertEqual(self.objection(seen[-2:], call(xs=[[4, 3], [4, 2]]), request), "")

    def test_a_row_that_has_a_variable_of_its_own_counts_too(self):
        def with_row(row):
            inner = Step("_v7_", "f.xs[]", "", (Argument(row, "f.xs[]"),))
            return Script((inner, *call(xs=[[1, 2, 3, 4, 5], Code("_v7_")]).steps))

        seen = [call(xs=[[1, 2, 3, 4, 5], [5, 4, 3, 2, 1]])]
        self.assertIn("several lengths", self.objection(seen, with_row([2, 1]), "a grid"))
        self.assertEqual(self.objection(seen, with_row([2, 1, 3, 5, 4]), "a grid"), "")

    def test_between_arguments(self):
        seen = [call(xs=[1, 2], ys=[3, 4]), call(xs=[1], ys=[2])]
        self.assertIn("not as long", self.objection(seen, call(xs=[1, 2], ys=[2])))
        self.assertIn("above", self.objection([call(low=1, high=4)], call(low=5, high=2)))

    def test_no_rule_fails_on_a_value_of_another_kind(self):
        values = [None, 3, 2.5, "", "a", b"a", [], [None, 1], [[], [1]], {1: None}, {1: [[]]}, {2}]
        for value in values:
            for rule in rules.RULES:
                self.assertIn(rule.judge(value), (True, False, None))
            for rule in rules.RELATIONS:
                self.assertLessEqual({rule.judge(value, other) for other in values}, {0, 1, None})
