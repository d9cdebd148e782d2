import unittest

from board.report import render
from board.status import status_label


class Board(unittest.TestCase):
    def test_labels(self):
        self.assertEqual(status_label("ok"), "passed")
        self.assertEqual(status_label("fail"), "failed")
        self.assertEqual(status_label("queued"), "unknown")

    def test_report(self):
        text = render({"lint": "ok", "docs": "fail"})
        self.assertEqual(text, "docs: failed\nlint: passed\n1 passed, 1 failed, 0 unknown")
