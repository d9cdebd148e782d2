import unittest

from measures.summary import describe, mean, median


class Summary(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(mean([1, 2, 6]), 3)

    def test_median_of_three(self):
        self.assertEqual(median([9, 1, 5]), 5)

    def test_median_of_four(self):
        self.assertEqual(median([1, 2, 3, 4]), 2.5)

    def test_describe(self):
        self.assertEqual(describe([1, 2, 6]), {"count": 3, "mean": 3, "median": 2, "spread": 5})

    def test_no_values(self):
        with self.assertRaises(ValueError):
            median([])
