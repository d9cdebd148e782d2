"""From an order to its receipt."""

from orders.errors import OrderError

TAX_PERCENT = {"US": 7, "CA": 13, "DE": 19}


def process_order(order, catalog):
    """Check and price an order, take its goods out of stock, and return the receipt.

    `order` has "items", a list of {"sku", "quantity"}, and "country". It may have "member",
    "express" and "coupon". `catalog` maps a sku to {"price_cents", "stock", "kind"}, where the
    kind is "goods", "book" or "download". Downloads have no stock and are not shipped.
    """
    wanted = count_items(order.get("items"), catalog)
    lines = [price_line(sku, quantity, catalog[sku]) for sku, quantity in wanted.items()]
    subtotal = sum(line["cents"] for line in lines)
    coupon = (order.get("coupon") or "").strip().upper()
    discount = discount_cents(subtotal, coupon, order.get("member"))
    country = order.get("country")
    if country not in TAX_PERCENT:
        raise OrderError(f"we do not sell to {country}")
    shipped = shipped_items(wanted, catalog)
    for sku, quantity in shipped.items():
        catalog[sku]["stock"] -= quantity
    shipping = shipping_cents(order, sum(shipped.values()), subtotal - discount, coupon)
    tax = tax_cents(country, taxable_cents(lines, catalog), subtotal, discount, shipping)
    return {
        "lines": lines,
        "subtotal": subtotal,
        "discount": discount,
        "shipping": shipping,
        "tax": tax,
        "total": subtotal - discount + shipping + tax,
    }


def count_items(items, catalog):
    """How many of each sku are wanted, in the order of first mention."""
    if not items:
        raise OrderError("the order is empty")
    wanted = {}
    for item in items:
        sku = item["sku"]
        if sku not in catalog:
            raise OrderError(f"unknown product: {sku}")
        if type(item["quantity"]) is not int or item["quantity"] < 1:
            raise OrderError(f"bad quantity for {sku}")
        wanted[sku] = wanted.get(sku, 0) + item["quantity"]
        if is_shipped(catalog[sku]) and wanted[sku] > catalog[sku]["stock"]:
            raise OrderError(f"not enough stock of {sku}")
    return wanted


def is_shipped(product):
    return product["kind"] != "download"


def shipped_items(wanted, catalog):
    return {sku: quantity for sku, quantity in wanted.items() if is_shipped(catalog[sku])}


def price_line(sku, quantity, product):
    cents = product["price_cents"] * quantity
    if is_shipped(product) and quantity >= 10:
        cents -= cents * (15 if quantity >= 50 else 5) // 100
    return {"sku": sku, "quantity": quantity, "cents": cents}


def discount_cents(subtotal, coupon, member):
    """Members get their discount only when a coupon gives none."""
    discount = coupon_cents(subtotal, coupon, member)
    return subtotal * 3 // 100 if member and not discount else discount


def coupon_cents(subtotal, coupon, member):
    if coupon == "TENOFF":
        return subtotal // 10
    if coupon == "WELCOME":
        if member:
            raise OrderError("WELCOME is for new customers")
        return 500 if subtotal >= 2000 else 0
    if coupon not in ("", "FREESHIP"):
        raise OrderError(f"unknown coupon: {coupon}")
    return 0


def shipping_cents(order, units, goods_cents, coupon):
    if not units:
        return 0
    if order["country"] == "US":
        standard = 599 if goods_cents < 5000 and coupon != "FREESHIP" else 0
        return standard + (1200 if order.get("express") else 0)
    if order.get("express"):
        raise OrderError("express delivery is for the US only")
    cents = 1500 + 100 * (units - 1)
    return cents // 2 if coupon == "FREESHIP" else cents


def taxable_cents(lines, catalog):
    return sum(line["cents"] for line in lines if catalog[line["sku"]]["kind"] != "book")


def tax_cents(country, taxable, subtotal, discount, shipping):
    if subtotal <= 0:
        return 0
    taxable -= discount * taxable // subtotal
    if country != "US":
        taxable += shipping
    return (taxable * TAX_PERCENT[country] + 50) // 100
