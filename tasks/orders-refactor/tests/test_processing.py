import unittest

from orders.errors import OrderError
from orders.processing import process_order


class Processing(unittest.TestCase):
    def setUp(self):
        self.catalog = {"mug": {"price_cents": 1000, "stock": 20, "kind": "goods"}}

    def buy(self, quantity, **details):
        order = {"items": [{"sku": "mug", "quantity": quantity}], "country": "US", **details}
        return process_order(order, self.catalog)

    def test_a_small_order(self):
        self.assertEqual(self.buy(2)["total"], 2739)
        self.assertEqual(self.catalog["mug"]["stock"], 18)

    def test_a_large_order_is_cheaper_and_ships_free(self):
        receipt = self.buy(10)
        self.assertEqual((receipt["subtotal"], receipt["shipping"]), (9500, 0))

    def test_a_coupon(self):
        self.assertEqual(self.buy(3, coupon="TENOFF")["discount"], 300)

    def test_too_many(self):
        with self.assertRaises(OrderError):
            self.buy(21)
