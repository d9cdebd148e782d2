"""Text to money, by peeling parts off both ends until only the number is left."""

from challenge.money import CURRENCIES, Money


class MoneyError(ValueError):
    pass


def parse_money(text, currency=None):
    if currency is not None and currency not in CURRENCIES:
        raise MoneyError("unknown currency argument")
    rest = text.strip()
    if rest[:1] == "(" and rest[-1:] == ")":
        sign, rest = "-", rest[1:-1].strip()
    else:
        sign, rest = peel_sign(rest)
    named, rest = peel_currency(rest)
    if not sign:
        sign, rest = peel_sign(rest)
    codes = {named, currency} - {None}
    if len(codes) != 1:
        raise MoneyError("cannot tell the currency")
    code = codes.pop()
    amount = minor_units(rest, CURRENCIES[code])
    return Money(-amount if sign == "-" else amount, code)


def peel_sign(text):
    return (text[0], text[1:].strip()) if text.startswith(("+", "-")) else ("", text)


def peel_currency(text):
    for code, style in CURRENCIES.items():
        for name in (code, style.symbol):
            if text[: len(name)].upper() == name:
                return code, text[len(name) :].strip()
            if text[-len(name) :].upper() == name:
                return code, text[: -len(name)].strip()
    return None, text


def minor_units(number, style):
    whole, mark, fraction = number.partition(style.decimal_mark)
    first, *groups = whole.split(style.group_mark)
    runs = [first, *groups, fraction] if mark else [first, *groups]
    if not all(run.isascii() and run.isdigit() for run in runs) or len(fraction) > 2:
        raise MoneyError("bad digits")
    if groups and (len(first) > 3 or first[0] == "0" or {len(group) for group in groups} != {3}):
        raise MoneyError("bad grouping")
    return int("".join([first, *groups])) * 100 + int((fraction + "00")[:2])
