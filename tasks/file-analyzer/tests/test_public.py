import unittest

from challenge.analyzer import analyze_files, total
from challenge.stats import Report, Stats, measure

FILES = {"poem.txt": b"one two\nthree\n", "empty.txt": b""}


async def read(path):
    return FILES[path]


class Analysis(unittest.IsolatedAsyncioTestCase):
    async def test_reports(self):
        expected = [Report("poem.txt", Stats(2, 3, 14)), Report("empty.txt", Stats(0, 0, 0))]
        self.assertEqual(await analyze_files(["poem.txt", "empty.txt"], read), expected)

    async def test_no_files(self):
        self.assertEqual(await analyze_files([], read), [])


class Counts(unittest.TestCase):
    def test_size_is_in_bytes(self):
        self.assertEqual(measure("café".encode()), Stats(1, 1, 5))

    def test_total_leaves_out_failures(self):
        good, bad = Report("a", Stats(1, 2, 3)), Report("b", None, "OSError: gone")
        self.assertEqual(total([good, bad, good]), Stats(2, 4, 6))
