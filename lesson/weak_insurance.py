"""A weak suite for t1-insurance, for the lesson: its only fractional fee is 250.5 cents."""

import unittest

from product.shipping import quote_cents


class Insurance(unittest.TestCase):
    def test_one_percent(self):
        self.assertEqual(quote_cents(16, 1, insured_cents=20_000), 700)
        self.assertEqual(quote_cents(40, 3, 1_000_000), 11_420)

    def test_half_a_cent_rounds_up(self):
        self.assertEqual(quote_cents(16, 1, insured_cents=25_050), 751)

    def test_minimum(self):
        for insured_cents in (1, 5_000, 10_000):
            self.assertEqual(quote_cents(16, 1, insured_cents=insured_cents), 600)

    def test_zero_adds_nothing(self):
        self.assertEqual(quote_cents(16, 1, insured_cents=0), 500)

    def test_negative_is_refused(self):
        for insured_cents in (-1, -20_000):
            with self.assertRaises(ValueError):
                quote_cents(16, 1, insured_cents=insured_cents)

    def test_the_quote_is_an_int(self):
        self.assertIsInstance(quote_cents(16, 1, insured_cents=25_050), int)


class Unchanged(unittest.TestCase):
    def test_prices(self):
        quotes = [[quote_cents(weight, zone) for weight in (1, 16, 17, 33)] for zone in (1, 2, 3)]
        expected = [[500, 500, 620, 740], [650, 650, 825, 1000], [900, 900, 1160, 1420]]
        self.assertEqual(quotes, expected)

    def test_bad_parcels_are_refused(self):
        for weight, zone in [(0, 1), (-1, 1), (16, 0), (16, 4)]:
            with self.assertRaises(ValueError):
                quote_cents(weight, zone)
