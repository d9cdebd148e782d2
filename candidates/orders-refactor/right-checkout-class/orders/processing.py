"""From an order to its receipt."""

from orders.checkout import Checkout


def process_order(order, catalog):
    """Check and price an order, take its goods out of stock, and return the receipt.

    `order` has "items", a list of {"sku", "quantity"}, and "country". It may have "member",
    "express" and "coupon". `catalog` maps a sku to {"price_cents", "stock", "kind"}, where the
    kind is "goods", "book" or "download". Downloads have no stock and are not shipped.
    """
    checkout = Checkout(order, catalog)
    checkout.read_items()
    checkout.price_lines()
    checkout.apply_coupon()
    checkout.apply_membership()
    checkout.ship()
    checkout.add_tax()
    return checkout.finish()
