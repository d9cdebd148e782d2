"""A score as a mark."""

from __future__ import annotations

from decimal import ROUND_HALF_UP, Decimal

DEFAULT_POINTS = 100


def mark(score: float, points: float | None) -> str:
    """To two decimals at most, with a half rounded up as teachers do."""
    exact = Decimal(f"{score * (points or DEFAULT_POINTS):.8f}")
    return f"{exact.quantize(Decimal('0.01'), ROUND_HALF_UP).normalize():f}"
