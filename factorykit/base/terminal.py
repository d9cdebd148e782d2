"""Printing. Results go to stdout, progress to stderr, and other people's text stays text."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence

from factorykit.base.core import records

listing, warn_once = records.listing, records.warn_once


def printable(value: object) -> str:
    """One line with no control characters."""
    text = str(value)
    return text if text.isprintable() else records.printable(text)


def printable_block(text: str) -> str:
    """Several lines with no other control characters."""
    if text.replace("\n", "").isprintable():
        return text
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join(printable(line.expandtabs(4)) for line in lines)


def say(line: object = "") -> None:
    print(printable(line))


def tell(line: object) -> None:
    """Progress, a warning or an error. One write, so that threads do not mix their lines."""
    sys.stderr.write(f"{printable(line)}\n")


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[printable(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
