"""Shipping quotes, in whole cents. The prices are made up."""

import math

FIRST_POUND_CENTS = {1: 500, 2: 650, 3: 900}
EXTRA_POUND_CENTS = {1: 120, 2: 175, 3: 260}


def quote_cents(weight_oz, zone, size_in=None):
    """The dearer of the quotes by weight and by size."""
    by_weight = weight_cents(weight_oz, zone)
    if size_in is None:
        return by_weight
    shortest, middle, longest = sorted(size_in)  # any other number of sides is a ValueError
    if shortest < 1:
        raise ValueError(f"not a size: {size_in!r}")
    by_size = weight_cents(16 * math.ceil(shortest * middle * longest / 139), zone)
    return max(by_weight, by_size) + (1500 if longest > 48 else 0)


def weight_cents(weight_oz, zone):
    """The price of one parcel. Every started pound is charged in full."""
    if weight_oz <= 0:
        raise ValueError("weight_oz must be positive")
    if zone not in FIRST_POUND_CENTS:
        raise ValueError(f"unknown zone: {zone!r}")
    pounds = (weight_oz + 15) // 16
    return FIRST_POUND_CENTS[zone] + (pounds - 1) * EXTRA_POUND_CENTS[zone]
