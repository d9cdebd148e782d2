"""The protected suite for median. Its floats are exact in binary, so any right formula agrees."""

import random
import statistics
import unittest
from itertools import permutations, product

from measures.summary import describe, mean, median, spread


class Even(unittest.TestCase):
    def test_the_public_example(self):
        self.assertEqual(median([1, 2, 3, 4]), 2.5)

    def test_two_values(self):
        self.assertEqual(median([10, 20]), 15)
        self.assertEqual(median((8, 3)), 5.5)

    def test_only_the_middle_two_count(self):
        self.assertEqual(median([1, 2, 5, 9, 100, 1000]), 7)

    def test_any_order(self):
        for values in permutations([1, 4, 9, 30]):
            self.assertEqual(median(list(values)), 6.5, values)

    def test_repeated_values_count(self):
        self.assertEqual(median([1, 1, 1, 2, 7, 9]), 1.5)
        self.assertEqual(median([5, 5, 5, 9]), 5)

    def test_zero_and_negative_values(self):
        self.assertEqual(median([-7, -2, -1, -4]), -3)
        self.assertEqual(median([0, -3, 5, -9]), -1.5)
        self.assertEqual(median([-1, 1]), 0)

    def test_floats_are_not_rounded(self):
        self.assertEqual(median([0.5, 2, 0.015625, 0.0078125]), 0.2578125)

    def test_long_series(self):
        generator = random.Random(1)
        for length in [*range(2, 42, 2), 600]:
            values = [generator.randrange(-500, 500) for _ in range(length)]
            self.assertEqual(median(list(values)), statistics.median(values), values)

    def test_describe(self):
        expected = {"count": 4, "mean": 4, "median": 2.5, "spread": 9}
        self.assertEqual(describe([10, 1, 3, 2]), expected)


class Unchanged(unittest.TestCase):
    def test_odd_lengths(self):
        self.assertEqual(median(values=[7]), 7)
        self.assertEqual(median((9, 1, 4)), 4)
        self.assertEqual(median([2.5, 100, -3, 2.5, 8]), 2.5)
        self.assertEqual(median([60, 10, 1000, 30, 20, 50, 45]), 45)

    def test_an_odd_length_gives_the_value_itself(self):
        self.assertEqual(median([0, 2**60 + 1, 2**61]), 2**60 + 1)  # no float holds this
        self.assertIsInstance(median([1, 2, 3]), int)

    def test_no_values(self):
        for function, values in product([median, mean, spread, describe], [[], ()]):
            with self.assertRaises(ValueError) as caught:
                function(values)
            self.assertEqual(str(caught.exception), "there are no values")

    def test_the_list_is_not_changed(self):
        for original in ([3, 1, 2], [4, 1, 3, 2]):
            values = list(original)
            median(values)
            describe(values)
            self.assertEqual(values, original)

    def test_the_other_figures(self):
        self.assertEqual((mean([1, 2, 3, 8]), spread([4, -2, 9])), (3.5, 11))
