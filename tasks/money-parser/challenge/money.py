"""Money as whole minor units, and how each currency is written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Currency:
    symbol: str
    group_mark: str
    decimal_mark: str


CURRENCIES = {
    "USD": Currency("$", ",", "."),
    "TRY": Currency("₺", ".", ","),
    "EUR": Currency("€", ".", ","),
}


@dataclass(frozen=True)
class Money:
    minor_units: int
    currency: str


def format_money(money):
    style = CURRENCIES[money.currency]
    whole, fraction = divmod(abs(money.minor_units), 100)
    grouped = f"{whole:,}".replace(",", style.group_mark)
    sign = "-" if money.minor_units < 0 else ""
    return f"{sign}{style.symbol}{grouped}{style.decimal_mark}{fraction:02}"
