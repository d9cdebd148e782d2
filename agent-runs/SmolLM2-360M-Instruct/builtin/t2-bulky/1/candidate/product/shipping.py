def quote_cents(weight_oz, zone):
    """The price of one parcel. Every started pound is charged in full."""
    if weight_oz <= 0:
        raise ValueError("weight_oz must be positive")
    if zone not in FIRST_POUND_CENTS:
        raise ValueError(f"unknown zone: {zone!r}")
    pounds = (weight_oz + 15) // 16
    return FIRST_POUND_CENTS[zone] + (pounds - 1) * EXTRA_POUND_CENTS[zone]
