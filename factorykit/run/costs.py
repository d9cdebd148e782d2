"""Adding tokens up and pricing them. What is not known is None, never zero."""

from __future__ import annotations

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Optional

# Cached and cache_write tokens lie inside input, and reasoning inside output.
KINDS = ["input", "cached", "output", "reasoning"]
RATES = ["input", "cached", "cache_write", "output"]
Tokens = dict[str, Optional[int]]
Prices = dict[str, dict[str, float]]  # by model, for a million tokens


def checked(prices: dict[str, Any]) -> Prices:
    for model, rates in prices.items():
        for key, rate in rates.items() if isinstance(rates, dict) else ():
            if key not in RATES:
                nearest = get_close_matches(key, RATES, 1, 0)[0]
                raise ValueError(f"prices of {model}: unknown key {key}; did you mean {nearest}?")
            if type(rate) not in (int, float) or not 0 <= rate < float("inf"):
                raise ValueError(f"prices of {model}: {key} must be a number, 0 or more")
        if not isinstance(rates, dict) or not {"input", "output"} <= rates.keys():
            raise ValueError(f"prices of {model}: give input and output, for a million tokens")
    return prices


def tokens(**counts: object) -> Tokens | None:
    """No request is free of input, so a program that prints zeros was told nothing."""
    found = {
        kind: count if type(count := counts.get(kind)) is int and 0 <= count < 1 << 60 else None
        for kind in {*KINDS, *RATES}
    }
    return found if found["input"] or found["output"] else None


def total(parts: Iterable[Tokens | None]) -> Tokens | None:
    """A sum with an unknown part is unknown."""
    known = [part or {} for part in parts]
    columns: dict[str, Any] = {
        kind: [part.get(kind) for part in known] for kind in {*KINDS, *RATES}
    }
    return tokens(**{kind: sum(column) for kind, column in columns.items() if None not in column})


def price(used: Tokens | None, rates: dict[str, float] | None) -> float | None:
    """Cached input with no count or no rate of its own costs as much as other input."""
    if not used or not rates or used["input"] is None or used["output"] is None:
        return None
    special = {kind: used.get(kind) or 0 for kind in ("cached", "cache_write")}
    millionths = max(used["input"] - sum(special.values()), 0) * rates["input"]
    millionths += sum(count * rates.get(kind, rates["input"]) for kind, count in special.items())
    return round((millionths + used["output"] * rates["output"]) / 1e6, 10)
