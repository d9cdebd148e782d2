"""The steps of one checkout, each of which fills in part of the receipt."""

from collections import Counter

from orders.errors import OrderError

TAX_PERCENT = {"US": 7, "CA": 13, "DE": 19}
BULK_PERCENT = [(50, 15), (10, 5), (0, 0)]


class Checkout:
    def __init__(self, order, catalog):
        self.order, self.catalog = order, catalog
        self.wanted, self.shipped = Counter(), Counter()
        self.lines, self.coupon = [], ""
        self.subtotal = self.taxable = self.discount = self.shipping = self.tax = 0

    def read_items(self):
        if not self.order.get("items"):
            raise OrderError("the order is empty")
        for item in self.order["items"]:
            if item["sku"] not in self.catalog:
                raise OrderError(f"unknown product: {item['sku']}")
            self.reserve(item["sku"], item["quantity"])

    def reserve(self, sku, quantity):
        if type(quantity) is not int or quantity < 1:
            raise OrderError(f"bad quantity for {sku}")
        self.wanted[sku] += quantity
        if self.catalog[sku]["kind"] != "download":
            self.shipped[sku] += quantity
            if self.shipped[sku] > self.catalog[sku]["stock"]:
                raise OrderError(f"not enough stock of {sku}")

    def price_lines(self):
        for sku, quantity in self.wanted.items():
            percent = next(off for least, off in BULK_PERCENT if self.shipped[sku] >= least)
            cents = self.catalog[sku]["price_cents"] * quantity
            cents -= cents * percent // 100
            self.lines.append({"sku": sku, "quantity": quantity, "cents": cents})
            self.subtotal += cents
            if self.catalog[sku]["kind"] != "book":
                self.taxable += cents

    def apply_coupon(self):
        self.coupon = (self.order.get("coupon") or "").strip().upper()
        welcome = 500 if self.subtotal >= 2000 else 0
        discounts = {"": 0, "FREESHIP": 0, "TENOFF": self.subtotal // 10, "WELCOME": welcome}
        if self.coupon not in discounts:
            raise OrderError(f"unknown coupon: {self.coupon}")
        self.discount = discounts[self.coupon]

    def apply_membership(self):
        if self.order.get("member"):
            if self.coupon == "WELCOME":
                raise OrderError("WELCOME is for new customers")
            self.discount = self.discount or self.subtotal * 3 // 100

    def ship(self):
        country = self.order.get("country")
        if country not in TAX_PERCENT:
            raise OrderError(f"we do not sell to {country}")
        if self.shipped:
            self.shipping = self.at_home() if country == "US" else self.abroad()

    def at_home(self):
        free = self.subtotal - self.discount >= 5000 or self.coupon == "FREESHIP"
        return (0 if free else 599) + (1200 if self.order.get("express") else 0)

    def abroad(self):
        if self.order.get("express"):
            raise OrderError("express delivery is for the US only")
        return (1400 + 100 * sum(self.shipped.values())) // (2 if self.coupon == "FREESHIP" else 1)

    def add_tax(self):
        if self.subtotal > 0:
            country = self.order["country"]
            base = self.taxable - self.discount * self.taxable // self.subtotal
            base += 0 if country == "US" else self.shipping
            self.tax = (base * TAX_PERCENT[country] + 50) // 100

    def finish(self):
        for sku, quantity in self.shipped.items():
            self.catalog[sku]["stock"] -= quantity
        parts = ("lines", "subtotal", "discount", "shipping", "tax")
        total = self.subtotal - self.discount + self.shipping + self.tax
        return {**{part: getattr(self, part) for part in parts}, "total": total}
