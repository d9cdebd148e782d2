"""Text to money."""

import re

from challenge.money import CURRENCIES, Money

PARTS = re.compile(
    r"""(?P<first_sign>[+-]?) \s* (?P<before>[^\s0-9.,+-]*) \s* (?P<second_sign>[+-]?) \s*
    (?P<number>[0-9.,]+) \s* (?P<after>\S*)""",
    re.VERBOSE,
)


def parse_money(text, currency=None):
    """Read an amount such as `$12.50`, `-1.234,50 EUR` or `(₺5)`."""
    body = text.strip()
    signs = ""
    if body.startswith("(") and body.endswith(")"):
        body = body[1:-1].strip()
        signs = "-"
    parts = PARTS.fullmatch(body)
    if not parts:
        raise ValueError(f"not an amount of money: {text!r}")
    signs += parts["first_sign"] + parts["second_sign"]
    if len(signs) > 1:
        raise ValueError(f"more than one sign: {text!r}")
    code = choose_currency(parts["before"], parts["after"], currency)
    amount = read_number(parts["number"], CURRENCIES[code])
    return Money(-amount if signs == "-" else amount, code)


def choose_currency(before, after, currency):
    if before and after:
        raise ValueError("the currency is named twice")
    name = before or after
    by_symbol = {style.symbol: code for code, style in CURRENCIES.items()}
    code = by_symbol.get(name, name.upper()) if name else currency
    if code not in CURRENCIES:
        raise ValueError(f"missing or unsupported currency: {code!r}")
    if currency not in (None, code):
        raise ValueError(f"the amount is in {code}, not {currency}")
    return code


def read_number(number, style):
    pattern = rf"(\d+)(?:{re.escape(style.decimal_mark)}(\d\d?))?"
    match = re.fullmatch(pattern, number.replace(style.group_mark, ""))
    if not match:
        raise ValueError(f"malformed number: {number!r}")
    whole, fraction = match.groups("")
    return int(whole + fraction.ljust(2, "0"))
