"""Whether two outcomes agree, as a test of the first would judge the second."""

from __future__ import annotations

import ast
import re
from contextlib import suppress
from typing import Any

from factorykit.holes.probe.looks import SLIGHT
from factorykit.holes.probe.scripts import (
    DIES,
    DONE,
    HANGS,
    OBJECT,
    OTHER,
    RAISES,
    VALUE,
    WORDS,
    Effect,
    Trial,
)

FAILURES = (RAISES, HANGS, DIES)


def differences(expected: Trial, other: Trial | None) -> list[int]:
    """The lines at which they disagree."""
    if other is None or other.outcomes == expected.outcomes:
        return []
    rows = enumerate(zip(expected.script.lines, expected.outcomes, other.outcomes))
    return [at for at, (line, one, two) in rows if not agree(one, two, line.tolerance)]


def agree(expected: Effect, other: Effect, tolerance: float = 0) -> bool:
    if expected.kind == RAISES:
        is_of_the_class = set(re.findall(r"\w+", expected.text)) & set(other.classes.split())
        is_alike = is_of_the_class or expected[:2] == other[:2]
        return bool(is_alike) and expected.phrase in ("", other.phrase)
    if expected.kind in (DONE, OBJECT):
        return other.kind not in FAILURES and (expected.kind == DONE or other.text != "None")
    if expected.kind == WORDS:
        return other.kind == VALUE and unspaced(expected) == unspaced(other)
    if expected.kind == OTHER:
        return other.kind not in FAILURES and other.text != expected.text
    if expected[:2] == other[:2]:
        return True
    return expected.kind == other.kind == VALUE and are_close(
        read(expected), read(other), tolerance
    )


def read(outcome: Effect) -> Any:
    """Its value if that is plain data, and else the outcome."""
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(outcome.text)
    return outcome


def unspaced(outcome: Effect) -> str:
    """Its source, less the white space in its text, and less the items that are left empty."""
    source = re.sub(r"(\\\\)|\\[nrt]|\s", r"\1", outcome.text)
    return re.sub(r"'',|,''", "", source)


def margin(expected: object, tolerance: float) -> float:
    """How far from a number another may be. A tolerance below 0 is a share of the number.

    It is doubled, since the reference and a right solution may be off in opposite directions.
    """
    if isinstance(expected, bool) or not isinstance(expected, (float, int) if tolerance else float):
        return 0
    allowed = 2 * (tolerance if tolerance > 0 else -tolerance * abs(expected))
    return float(f"{max(allowed, SLIGHT * max(1, abs(expected))):.1g}")


def are_close(expected: Any, other: Any, tolerance: float) -> bool:
    if isinstance(expected, (list, tuple, dict)) and type(other) is type(expected):
        keys = list(expected) if isinstance(expected, dict) else range(len(expected))
        with suppress(KeyError):
            pairs = ((expected[key], other[key]) for key in keys)
            return len(other) == len(keys) and all(are_close(*pair, tolerance) for pair in pairs)
    if (allowed := margin(expected, tolerance)) and isinstance(other, (int, float)):
        return bool(expected - allowed <= other <= expected + allowed)
    return bool(expected == other)


def describe(outcome: Effect) -> str:
    if outcome.kind == RAISES:
        return f"raises {outcome.classes.partition(' ')[0]}"
    return outcome.text or {DONE: "raises no exception", OBJECT: "an object"}.get(
        outcome.kind, outcome.kind
    )
