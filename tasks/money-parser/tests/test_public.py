import unittest

from challenge.ledger import total
from challenge.money import Money, format_money
from challenge.parsing import parse_money


class Parsing(unittest.TestCase):
    def test_dollars(self):
        self.assertEqual(parse_money("$12.50"), Money(1250, "USD"))

    def test_bare_number(self):
        self.assertEqual(parse_money("7", "USD"), Money(700, "USD"))

    def test_words_are_refused(self):
        with self.assertRaises(ValueError):
            parse_money("twelve dollars")


class Formatting(unittest.TestCase):
    def test_local_marks(self):
        self.assertEqual(format_money(Money(123456, "USD")), "$1,234.56")
        self.assertEqual(format_money(Money(-123405, "TRY")), "-₺1.234,05")


class Ledger(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(["$1.10", "", "2.20"], "USD"), Money(330, "USD"))

    def test_bad_line_is_named(self):
        with self.assertRaisesRegex(ValueError, "^line 2: "):
            total(["$1", "lunch"], "USD")
