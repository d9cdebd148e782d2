"""process_order before the refactor: the suite's oracle."""

TAX_PERCENT = {"US": 7, "CA": 13, "DE": 19}


class OrderError(ValueError):
    pass


def process_order(order, catalog):
    """Check and price an order, take its goods out of stock, and return the receipt.

    `order` has "items", a list of {"sku", "quantity"}, and "country". It may have "member",
    "express" and "coupon". `catalog` maps a sku to {"price_cents", "stock", "kind"}, where the
    kind is "goods", "book" or "download". Downloads have no stock and are not shipped.
    """
    if not order.get("items"):
        raise OrderError("the order is empty")
    wanted = {}
    for item in order["items"]:
        sku = item["sku"]
        if sku not in catalog:
            raise OrderError(f"unknown product: {sku}")
        if type(item["quantity"]) is not int or item["quantity"] < 1:
            raise OrderError(f"bad quantity for {sku}")
        wanted[sku] = wanted.get(sku, 0) + item["quantity"]
        if catalog[sku]["kind"] != "download" and wanted[sku] > catalog[sku]["stock"]:
            raise OrderError(f"not enough stock of {sku}")

    lines = []
    subtotal = 0
    taxable = 0
    units = 0
    for sku, quantity in wanted.items():
        product = catalog[sku]
        cents = product["price_cents"] * quantity
        if product["kind"] != "download":
            units += quantity
            if quantity >= 50:
                cents -= cents * 15 // 100
            elif quantity >= 10:
                cents -= cents * 5 // 100
        if product["kind"] != "book":
            taxable += cents
        subtotal += cents
        lines.append({"sku": sku, "quantity": quantity, "cents": cents})

    discount = 0
    coupon = (order.get("coupon") or "").strip().upper()
    if coupon == "TENOFF":
        discount = subtotal // 10
    elif coupon == "WELCOME":
        if order.get("member"):
            raise OrderError("WELCOME is for new customers")
        if subtotal >= 2000:
            discount = 500
    elif coupon and coupon != "FREESHIP":
        raise OrderError(f"unknown coupon: {coupon}")
    if order.get("member") and discount == 0:
        discount = subtotal * 3 // 100

    country = order.get("country")
    if country not in TAX_PERCENT:
        raise OrderError(f"we do not sell to {country}")
    shipping = 0
    if units > 0:
        if country == "US":
            if subtotal - discount < 5000 and coupon != "FREESHIP":
                shipping = 599
            if order.get("express"):
                shipping += 1200
        else:
            if order.get("express"):
                raise OrderError("express delivery is for the US only")
            shipping = 1500 + 100 * (units - 1)
            if coupon == "FREESHIP":
                shipping //= 2

    tax = 0
    if subtotal > 0:
        taxable -= discount * taxable // subtotal
        if country != "US":
            taxable += shipping
        tax = (taxable * TAX_PERCENT[country] + 50) // 100

    for sku, quantity in wanted.items():
        if catalog[sku]["kind"] != "download":
            catalog[sku]["stock"] -= quantity
    return {
        "lines": lines,
        "subtotal": subtotal,
        "discount": discount,
        "shipping": shipping,
        "tax": tax,
        "total": subtotal - discount + shipping + tax,
    }
