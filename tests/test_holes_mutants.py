"""The mistakes that holes makes, and the keys that name them."""

import decimal
import math
import textwrap
import unittest

from factorykit.holes import mutants


def make(after, before=""):
    return mutants.make("m.py", textwrap.dedent(before).encode(), textwrap.dedent(after).encode())


def function(mutant):
    names = {"math": math, "decimal": decimal, "ceil": math.ceil, "Decimal": decimal.Decimal}
    exec(mutant.data, names)
    return names["f"]


def added(after, kind):
    lines = (line for mutant in make(after) if mutant.kind == kind for line in mutant.diff)
    return [line[1:].strip() for line in lines if line[0] == "+"]


class Table(unittest.TestCase):
    def test_every_spelling_of_rounding_up_is_also_rounded_to_the_nearest(self):
        bodies = [
            "return (n + 99) // 100",
            "return (99 + n) // 100",
            "size = 100; return (n + size - 1) // size",
            "return -(-n // 100)",
            "return -(n // -100)",
            "return math.ceil(n / 100)",
            "return ceil(n / 100)",
            "return n // 100 + (1 if n % 100 else 0)",
            "return n // 100 + (n % 100 > 0)",
            "whole, rest = divmod(n, 100); return whole + bool(rest)",
            "return (Decimal(n) / 100).quantize(Decimal(1), rounding=decimal.ROUND_CEILING)",
        ]
        for body in bodies:
            with self.subTest(body):
                made = [one for one in make(f"def f(n):\n    {body}\n") if one.kind == "rounding"]
                results = [[function(one)(n) for n in (200, 249, 250, 299)] for one in made]
                self.assertIn([2, 2, 3, 3], results)

    def test_one_of_each_kind(self):
        cases = [
            ("comparison", "return 0 < a <= b", "return 0 < a < b"),
            ("comparison", "return 1 if a is None else a", "return 1 if not a else a"),
            ("constant", "return a * 12", "return a * 13"),
            ("pattern", "return re.match('x+', a)", "return re.match('x*', a)"),
            ("arithmetic", "return 2 * (a + b)", "return 2 * (a - b)"),
            ("opposite", "return max(a, b)", "return min(a, b)"),
            ("dropped guard", "return [x for x in a if x]", "return [x for x in a if True]"),
            ("dropped call", "return a.strip().lower()", "return a.lower()"),
            ("dropped statement", "a.append(b)", "pass"),
            ("order", "return sorted(a, key=b)", "return sorted(list(a)[::-1], key=b)"),
            ("order", "return sorted(a)", "return a.sort() or list(a)"),
            ("alias", "return a.copy()", "return a"),
            ("alias", "return a[:]", "return a"),
            ("exception type", "raise KeyError(a)", "raise RuntimeError(a)"),
        ]
        for kind, line, mistake in cases:
            with self.subTest(line):
                self.assertIn(mistake, added(f"def f(a, b):\n    {line}\n", kind))

    def test_precedence_survives(self):
        self.assertIn(
            "return 2 * (a + b)", added("def f(a, b):\n return 2 * abs(a + b)", "dropped call")
        )

    def test_wording_annotations_and_docstrings_are_left_alone(self):
        made = make('''
            def f(a: Literal[1]) -> Literal[2]:
                """Three."""
                raise ValueError(f"{a + 1}" + "!" * 3)
            ''')
        self.assertEqual({one.kind for one in made}, {"dropped statement", "exception type"})


class Places(unittest.TestCase):
    def test_only_changed_lines(self):
        made = make("a = 1\nb = 2\nc = 3\n", before="a = 1\r\nb = 7\r\nc = 3\r\n")
        self.assertEqual([one.diff for one in made], [["-b = 2", "+b = 3"], ["-b = 2", "+b = 1"]])

    def test_source_as_people_save_it(self):
        text = "def f(n):\n    return len('é') + n\n"
        saved = [text.encode("utf-8-sig"), text.replace("\n", "\r\n").encode()]
        for data in [*saved, f"# coding: latin-1\n{text}".encode("latin-1")]:
            with self.subTest(data):
                self.assertEqual(
                    [function(one)(5) for one in mutants.make("m.py", b"", data)], [-4]
                )

    def test_keys_are_distinct_and_outlive_unrelated_changes(self):
        code = "def f(a):\n    a.add(1, 1)\n    a.add(1, 1)\n"
        keys = [one.key for one in make(code)]
        self.assertEqual(len(set(keys)), 10)
        moved = "import os\n\nLIMIT = 1\n" + code.replace(":\n", ":\n    a.add(2)  # first\n")
        self.assertLessEqual(set(keys), {one.key for one in make(moved)})

    def test_a_sample_has_every_kind(self):
        made = make("def f(a):\n    a.add(1, 2, 3, 4, 5, 6)\n    return a[:]\n")
        kinds = sorted(one.kind for one in mutants.sample(made, 3))
        self.assertEqual(kinds, ["alias", "constant", "dropped statement"])
