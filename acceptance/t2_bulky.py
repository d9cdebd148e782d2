"""The protected suite for t2-bulky."""

import unittest
from itertools import permutations

from product.shipping import quote_cents

BAD_PARCELS = [
    (0, 1, "weight_oz must be positive"),
    (-1, 1, "weight_oz must be positive"),
    (16, 0, "unknown zone: 0"),
    (16, 4, "unknown zone: 4"),
    (16, "1", "unknown zone: '1'"),
    (0, 4, "weight_oz must be positive"),
]


class Size(unittest.TestCase):
    def test_a_light_parcel_is_priced_by_size(self):
        quotes = [quote_cents(16, zone, size_in=(12, 12, 12)) for zone in (1, 2, 3)]
        self.assertEqual(quotes, [1940, 2750, 4020])  # 1,728 cubic inches are 13 pounds

    def test_a_heavy_parcel_is_priced_by_weight(self):
        self.assertEqual(quote_cents(209, 1, size_in=(12, 12, 12)), 2060)
        self.assertEqual(quote_cents(208, 1, size_in=(12, 12, 12)), 1940)
        self.assertEqual(quote_cents(33, 2, size_in=(1, 1, 1)), 1000)
        self.assertEqual(quote_cents(1, 3, size_in=(1, 1, 1)), 900)

    def test_a_started_pound_of_size_is_charged(self):
        self.assertEqual(quote_cents(1, 1, size_in=(2, 3, 23)), 500)  # 138 cubic inches
        self.assertEqual(quote_cents(1, 1, size_in=(4, 5, 7)), 620)  # 140
        self.assertEqual(quote_cents(1, 1, size_in=(3, 3, 31)), 740)  # 279

    def test_an_exact_pound_of_size_starts_no_other(self):
        self.assertEqual(quote_cents(1, 1, size_in=(139, 1, 1)), 2000)
        self.assertEqual(quote_cents(1, 1, size_in=(139, 10, 10)), 13_880)

    def test_the_surcharge_starts_above_48_inches(self):
        self.assertEqual(quote_cents(16, 1, size_in=(48, 1, 1)), 500)
        quotes = [quote_cents(16, zone, size_in=(49, 1, 1)) for zone in (1, 2, 3)]
        self.assertEqual(quotes, [2000, 2150, 2400])

    def test_a_heavy_parcel_pays_the_surcharge_too(self):
        self.assertEqual(quote_cents(160, 1, size_in=(60, 1, 2)), 3080)

    def test_the_surcharge_is_paid_once(self):
        self.assertEqual(quote_cents(16, 1, size_in=(50, 50, 1)), 4040)
        self.assertEqual(quote_cents(16, 1, size_in=(49, 49, 49)), 103_520)

    def test_sides_come_in_any_order(self):
        for sides in permutations((2, 3, 50)):
            self.assertEqual(quote_cents(16, 1, size_in=sides), 2240, sides)

    def test_a_size_has_three_sides(self):
        for sides in [(), [], (5,), (5, 5), (5, 5, 5, 5)]:
            with self.subTest(sides), self.assertRaises(ValueError):
                quote_cents(16, 1, size_in=sides)

    def test_every_side_is_positive(self):
        for sides in [*permutations((0, 4, 5)), *permutations((-1, 4, 5)), (-2, -3, 5)]:
            with self.subTest(sides), self.assertRaises(ValueError):
                quote_cents(16, 1, size_in=sides)

    def test_a_list_is_left_as_it_was(self):
        sides = [3, 50, 2]
        self.assertEqual(quote_cents(16, 1, size_in=sides), 2240)
        self.assertEqual(sides, [3, 50, 2])

    def test_the_quote_is_an_int(self):
        for sides in [(12, 12, 12), (50, 1, 1), None]:
            self.assertIsInstance(quote_cents(17, 1, size_in=sides), int)

    def test_none_is_no_size(self):
        self.assertEqual(quote_cents(17, 2, size_in=None), 825)

    def test_a_size_does_not_excuse_a_bad_parcel(self):
        for weight, zone, message in BAD_PARCELS:
            with self.assertRaises(ValueError) as caught:
                quote_cents(weight, zone, size_in=(12, 12, 12))
            self.assertEqual(str(caught.exception), message)


class Unchanged(unittest.TestCase):
    def test_prices(self):
        quotes = [[quote_cents(weight, zone) for weight in (1, 16, 17, 33)] for zone in (1, 2, 3)]
        expected = [[500, 500, 620, 740], [650, 650, 825, 1000], [900, 900, 1160, 1420]]
        self.assertEqual(quotes, expected)

    def test_bad_parcels_are_refused(self):
        for weight, zone, message in BAD_PARCELS:
            with self.assertRaises(ValueError) as caught:
                quote_cents(weight_oz=weight, zone=zone)
            self.assertEqual(str(caught.exception), message)
