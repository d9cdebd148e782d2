"""The protected suite for orders-refactor: the limits, and behaviour beside the original's."""

import copy
import inspect
import random
import runpy
import unittest
from itertools import product
from pathlib import Path

from support import isolate, structure

ORIGINAL = runpy.run_path(str(Path(__file__).with_suffix("") / "original.py"))
CATALOG = {
    "mug": {"price_cents": 1299, "stock": 120, "kind": "goods"},
    "pin": {"price_cents": 37, "stock": 5, "kind": "goods"},
    "atlas": {"price_cents": 2451, "stock": 60, "kind": "book"},
    "font": {"price_cents": 905, "stock": 0, "kind": "download"},
    "song": {"price_cents": 99, "kind": "download"},
    "flyer": {"price_cents": 0, "stock": 500, "kind": "goods"},
}
COUNTRIES = ["US", "CA", "DE"]
COUPONS = [None, "TENOFF", "WELCOME", "FREESHIP"]


def order(*items, country="US", **details):
    items = [{"sku": sku, "quantity": quantity} for sku, quantity in items]
    return {"items": items, "country": country, **details}


def observe(function, error_class, orders, catalog):
    """For each order: the receipt or the error, and both arguments afterwards."""
    seen = []
    for given in copy.deepcopy(orders):
        stock = {sku: dict(entry) for sku, entry in catalog.items()}
        try:
            result = function(order=given, catalog=stock)
        except Exception as error:
            name = "OrderError" if type(error) is error_class else f"other {type(error).__name__}"
            result = (name, isinstance(error, ValueError), str(error))
        seen.append((result, given, stock))
    return seen


def observe_candidate(orders, catalog):
    from orders.errors import OrderError
    from orders.processing import process_order

    return observe(process_order, OrderError, orders, catalog)


def parameters():
    from orders.processing import process_order

    return list(inspect.signature(process_order).parameters)


class Shape(unittest.TestCase):
    def test_complexity(self):
        structure.limits("orders", complexity=8)

    def test_length(self):
        structure.limits("orders", lines=30)


class Behaviour(unittest.TestCase):
    maxDiff = None

    def check(self, orders, catalog=CATALOG):
        orders = list(orders)
        expected = observe(ORIGINAL["process_order"], ORIGINAL["OrderError"], orders, catalog)
        actual = isolate.run(observe_candidate, orders, catalog)
        self.assertEqual(len(actual), len(orders))
        for given, new, old in zip(orders, actual, expected):
            self.assertEqual(new, old, f"for {given}")
            if isinstance(old[0], dict):  # 5.0 equals 5, but is no whole number of cents
                amounts = [new[0][name] for name in old[0] if name != "lines"]
                amounts += [line["cents"] for line in new[0]["lines"]]
                self.assertEqual({type(amount) for amount in amounts}, {int}, f"for {given}")

    def test_the_parameters(self):
        self.assertEqual(isolate.run(parameters), ["order", "catalog"])

    def test_bulk_prices(self):
        quantities = [1, 2, 9, 10, 11, 49, 50, 51]
        self.check(order(item) for item in product(["mug", "atlas", "font"], quantities))

    def test_repeated_products_are_added_up(self):
        self.check(
            [
                order(("mug", 6), ("atlas", 1), ("mug", 4)),
                order(("pin", 3), ("pin", 2)),
                order(("pin", 3), ("pin", 3)),
            ]
        )

    def test_coupons_members_and_delivery(self):
        baskets = [[("mug", 1)], [("font", 3)], [("flyer", 2)], [("atlas", 2), ("mug", 2)]]
        self.check(
            order(*basket, country=country, coupon=coupon, member=member, express=express)
            for basket, country, coupon, member, express in product(
                baskets, ["US", "DE"], COUPONS, [False, True], [False, True]
            )
        )

    def test_coupon_spellings(self):
        coupons = ["", "  ", " tenoff ", "Welcome", "freeship\n", " bogus "]
        self.check(order(("mug", 2), coupon=coupon) for coupon in coupons)

    def test_thresholds(self):
        prices = [1, 9, 10, 50, 1999, 2000, 4999, 5000, 5153, 5154, 5499, 5500, 5554, 5555]
        for cents in prices:
            catalog = {"lamp": {"price_cents": cents, "stock": 1, "kind": "goods"}}
            choices = product(COUPONS[:3], [False, True])
            self.check((order(("lamp", 1), coupon=at, member=on) for at, on in choices), catalog)
            self.check([order(("lamp", 1), country="DE")], catalog)

    def test_bad_items(self):
        orders = [{}, {"items": None, "country": "US"}, order(), order(("vase", 1))]
        orders += [order(("mug", quantity)) for quantity in (0, -1, 1.0, "2", True, None)]
        self.check([*orders, order(("pin", 6)), order(("font", 0))])

    def test_an_item_without_a_key(self):
        items = [{"sku": "mug"}, {"quantity": 1}]
        self.check({"items": [item], "country": "US"} for item in items)

    def test_bad_countries(self):
        orders = [order(("font", 1), country=country) for country in ("FR", "us", "", None)]
        self.check([*orders, {"items": [{"sku": "mug", "quantity": 1}]}])

    def test_the_first_error_wins_and_takes_no_stock(self):
        items = [("mug", 1), ("vase", 0), ("mug", 0), ("pin", 6)]
        orders = [order(*pair, country="FR", coupon="BOGUS") for pair in product(items, repeat=2)]
        orders += [
            order(("mug", 1), country=country, coupon=coupon, member=True, express=True)
            for country, coupon in product(["FR", "CA"], [None, "WELCOME", "BOGUS"])
        ]
        self.check([*orders, order(country="FR", coupon="BOGUS")])

    def test_mixed_orders(self):
        generator = random.Random(1)

        def mixed():
            skus = generator.sample(sorted(CATALOG), generator.randint(1, 4))
            items = [(sku, generator.choice([1, 2, 3, 4, 5, 13, 57])) for sku in skus]
            country, coupon = generator.choice(COUNTRIES), generator.choice(COUPONS)
            return order(*items, country=country, coupon=coupon, member=generator.random() < 0.3)

        self.check(mixed() for _ in range(120))
