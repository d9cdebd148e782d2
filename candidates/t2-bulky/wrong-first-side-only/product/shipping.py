"""Shipping quotes, in whole cents. The prices are made up."""

FIRST_POUND_CENTS = {1: 500, 2: 650, 3: 900}
EXTRA_POUND_CENTS = {1: 120, 2: 175, 3: 260}
CUBIC_INCHES_PER_POUND = 139
LONG_SIDE_IN = 48
LONG_SIDE_CENTS = 1500


def quote_cents(weight_oz, zone, *, size_in=None):
    """The price of one parcel. Every started pound is charged in full."""
    if weight_oz <= 0:
        raise ValueError("weight_oz must be positive")
    if zone not in FIRST_POUND_CENTS:
        raise ValueError(f"unknown zone: {zone!r}")
    pounds = (weight_oz + 15) // 16
    surcharge = 0
    if size_in is not None:
        pounds = max(pounds, size_pounds(size_in))
        if size_in[0] > LONG_SIDE_IN:
            surcharge = LONG_SIDE_CENTS
    return FIRST_POUND_CENTS[zone] + (pounds - 1) * EXTRA_POUND_CENTS[zone] + surcharge


def size_pounds(size_in):
    if len(size_in) != 3 or min(size_in) <= 0:
        raise ValueError("size_in must be three positive sides")
    length, width, height = size_in
    return -(-length * width * height // CUBIC_INCHES_PER_POUND)
