"""Text to money."""

from challenge.money import Money


def parse_money(text, currency=None):
    """Read an amount such as `$12.50`."""
    if currency not in (None, "USD"):
        raise ValueError(f"unsupported currency: {currency}")
    dollars = float(text.strip().removeprefix("$"))
    return Money(round(dollars * 100), "USD")
