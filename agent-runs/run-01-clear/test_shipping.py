import unittest

from product.shipping import quote_cents


class Quote(unittest.TestCase):
    def test_one_pound(self):
        self.assertEqual(quote_cents(16, 1), 500)

    def test_a_started_pound_is_charged(self):
        self.assertEqual(quote_cents(17, 2), 825)

    def test_weight_must_be_positive(self):
        with self.assertRaises(ValueError):
            quote_cents(0, 1)

    def test_unknown_zone(self):
        with self.assertRaises(ValueError):
            quote_cents(16, 9)


class Insurance(unittest.TestCase):
    def test_one_percent(self):
        self.assertEqual(quote_cents(16, 1, insured_cents=30_000), 800)

    def test_rounding(self):
        self.assertEqual(quote_cents(16, 1, insured_cents=25_010), 751)

    def test_minimum(self):
        self.assertEqual(quote_cents(16, 1, insured_cents=500), 600)

    def test_negative(self):
        with self.assertRaises(ValueError):
            quote_cents(16, 1, insured_cents=-5)
