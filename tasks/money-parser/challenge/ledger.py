"""Adding up a column of amounts."""

from challenge.money import Money
from challenge.parsing import parse_money


def total(lines, currency):
    """The sum of the lines that are not blank. A bad line is reported by its number."""
    minor_units = 0
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            minor_units += parse_money(line, currency).minor_units
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
    return Money(minor_units, currency)
