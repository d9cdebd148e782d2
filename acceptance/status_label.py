"""The protected suite for status-label."""

import unittest
from itertools import product

from board.report import render, totals
from board.status import status_label

PADDING = [(" ", ""), ("", " "), ("   ", "  "), ("\t", "\t"), ("\n", "\n"), ("\r\n \t", " \r\n")]


def spellings(word):
    return ["".join(letters) for letters in product(*zip(word, word.upper()))]


def padded(word):
    return [before + word + after for before, after in PADDING]


class Labels(unittest.TestCase):
    def check(self, statuses, label):
        labels = {status: status_label(status) for status in statuses}
        self.assertEqual(labels, dict.fromkeys(statuses, label))

    def test_plain_statuses(self):
        self.assertEqual(status_label(status="ok"), "passed")
        self.assertEqual(status_label(status="fail"), "failed")

    def test_any_case(self):
        self.check(spellings("ok"), "passed")
        self.check(spellings("fail"), "failed")

    def test_surrounding_space(self):
        self.check(padded("ok"), "passed")
        self.check(padded("fail"), "failed")

    def test_case_and_space_together(self):
        self.check([" OK ", *padded("oK")], "passed")
        self.check([" FAIL ", *padded("FaiL")], "failed")

    def test_blank_is_unknown(self):
        self.check(["", *padded("")], "unknown")

    def test_other_words_are_unknown(self):
        self.check(["queued", " Running ", "passed", "failed", "pass", "error", "0"], "unknown")

    def test_near_misses_are_unknown(self):
        self.check(["okay", "broken", "not ok", "ok fail", "OK OK", "ok\nok", "o", "k"], "unknown")
        self.check(["FAILURE", "xfail", "fai", "ail", "ok.", "-ok", '"ok"', "fail1"], "unknown")

    def test_space_inside_a_word_is_unknown(self):
        self.check(["o k", "O\tK", "fa il", "fa\nil"], "unknown")


class Report(unittest.TestCase):
    def test_untidy_statuses(self):
        jobs = {"unit": " OK\n", "docs": "Fail", "Lint": "ok", "deploy": "okay"}
        self.assertEqual(totals(jobs), {"passed": 2, "failed": 1, "unknown": 1})
        lines = ["Lint: passed", "deploy: unknown", "docs: failed", "unit: passed"]
        self.assertEqual(render(jobs), "\n".join([*lines, "2 passed, 1 failed, 1 unknown"]))

    def test_no_jobs(self):
        self.assertEqual(render({}), "0 passed, 0 failed, 0 unknown")
