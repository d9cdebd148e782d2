import unittest

from mailing.dedupe import dedupe
from mailing.recipients import recipients


class Mailing(unittest.TestCase):
    def test_repeats_are_dropped(self):
        self.assertEqual(dedupe([1, 2, 2, 3, 3]), [1, 2, 3])

    def test_no_items(self):
        self.assertEqual(dedupe([]), [])

    def test_an_address_gets_one_letter(self):
        merged = recipients(["Ada@example.com"], ["ada@example.com ", ""])
        self.assertEqual(merged, ["Ada@example.com"])
