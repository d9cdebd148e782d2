"""The protected suite for dedupe-speed."""

import unittest

from mailing.dedupe import dedupe
from mailing.recipients import recipients
from support import isolate, speed


def race():
    """The baseline takes over a second, so that starting Python is a small part of the time."""
    folder = "acceptance/dedupe_speed"
    speed.faster(f"{folder}/benchmark.py", baseline=f"{folder}/baseline", times=3, runs=1)


def dedupe_an_iterator(items):
    from mailing.dedupe import dedupe

    return dedupe(iter(items))


class Speed(unittest.TestCase):
    def test_three_times_faster(self):
        try:
            race()
        except AssertionError:  # a busy machine can hold up one short run
            race()


class Results(unittest.TestCase):
    def check(self, result, expected):
        """By their text, which tells 1 from 1.0 and True."""
        self.assertEqual(result, expected)
        self.assertEqual(repr(result), repr(expected))

    def test_first_ones_in_order(self):
        self.check(dedupe([30, 1, 30, 2, 1, 0, 2]), [30, 1, 2, 0])
        self.check(dedupe(items=["b", "a", "B", "b", " a"]), ["b", "a", "B", " a"])

    def test_any_iterable(self):
        self.check(dedupe(()), [])
        self.check(dedupe("banana"), ["b", "a", "n"])
        self.check(isolate.run(dedupe_an_iterator, [2, 1, 2, [3], 4, [3], 1]), [2, 1, [3], 4])

    def test_equal_items_of_different_types(self):
        self.check(dedupe([1.0, 1, True, 0, False, (2,), (2.0,)]), [1.0, 0, (2,)])

    def test_unequal_items_that_look_alike(self):
        items = [1, "1", None, "None", "", 0, (), [], {}, -1, -2]  # -1 and -2 have one hash
        self.check(dedupe(items * 2), items)

    def test_lists_and_dicts(self):
        self.check(dedupe([[1, 2], [2, 1], "a", [1.0, 2], "a"]), [[1, 2], [2, 1], "a"])
        rows = [{"a": 1, "b": [2]}, {"b": [2], "a": 1}, {"a": 1, "b": [3]}]
        self.check(dedupe(rows), [rows[0], rows[2]])

    def test_containers_of_different_kinds(self):
        items = [[1, 2], (1, 2), {1: 2}, ((1, 2),), [(1, 2)], ([1, 2],), "[1, 2]"]
        self.check(dedupe(items * 2), items)

    def test_a_key(self):
        self.check(dedupe(["b", "A", "B", "a", "c"], key=lambda at: at.lower()), ["b", "A", "c"])
        self.check(dedupe([[1, 2], [3], [4, 5]], lambda at: len(at)), [[1, 2], [3]])
        self.check(dedupe(["a b", "c", "a  b"], key=lambda at: at.split()), ["a b", "c"])

    def test_the_key_is_called_once_for_each_item(self):
        calls = []

        def key(item):
            calls.append(item)
            return [item] if item == 3 else item

        self.check(dedupe([1, 2, 1, 3, 3], key), [1, 2, 3])
        self.assertEqual(sorted(calls), [1, 1, 2, 3, 3])

    def test_the_list_is_new(self):
        for original in ([], [1], [2, 1], [2, 1, 2]):
            items = list(original)
            dedupe(items).append(9)
            self.assertEqual(items, original)

    def test_calls_share_nothing(self):
        for _ in range(2):
            self.check(dedupe(["x", ["y"], "x"]), ["x", ["y"]])

    def test_recipients(self):
        lists = [" Bo@example.com", "ada@example.com", " "], ["bo@EXAMPLE.com", "cy@example.com"]
        self.check(recipients(*lists), ["Bo@example.com", "ada@example.com", "cy@example.com"])
