"""The order in which one person's hand-ins came. The last one counts.

Where the platform numbers uploads, the number decides. Elsewhere, work is new unless it is what
last lay in that place, so a command that is run again undoes nothing.
"""

from __future__ import annotations

from collections.abc import Collection

from factorykit.runs.receipts import Arrival


def in_order(arrivals: list[Arrival], new: Arrival) -> tuple[list[Arrival], list[Arrival]]:
    """Those that came before this one, and those that came after it."""
    if new["upload"]:
        return by_number(arrivals, new)
    for at in reversed(range(len(arrivals))):
        old = arrivals[at]
        is_same = old["sha256"] == new["sha256"]
        # A record that names no place may have come from any.
        if is_same and not old["upload"] and old.get("place", new["place"]) == new["place"]:
            return arrivals[:at], arrivals[at + 1 :]
        if old.get("place") == new["place"]:
            break
    # Each download holds everyone's work again. That is no news, so a teacher's mending stands.
    downloads = [at for at, each in enumerate(arrivals, 1) if not each.get("named")]
    if not new["named"] and downloads and arrivals[downloads[-1] - 1]["sha256"] == new["sha256"]:
        return arrivals[: downloads[-1]], arrivals[downloads[-1] :]
    return arrivals, []


def by_number(arrivals: list[Arrival], new: Arrival) -> tuple[list[Arrival], list[Arrival]]:
    if new in arrivals:
        at = arrivals.index(new)
        return arrivals[:at], arrivals[at + 1 :]
    later = (at for at, each in enumerate(arrivals) if each["upload"] > new["upload"])
    at = next(later, len(arrivals))
    numbered = [index for index in range(at) if arrivals[index]["upload"]]
    if numbered and arrivals[numbered[-1]]["sha256"] == new["sha256"]:  # it was uploaded again
        return arrivals[: numbered[-1]], arrivals[numbered[-1] + 1 :]
    return arrivals[:at], arrivals[at:]


def may_be_old(before: list[Arrival], new: Arrival, counted: Collection[str]) -> bool:
    """Whether replaced work is back in another download, which may be a copy of an old one."""
    if new["upload"] or new["named"] or new["place"] in (each.get("place") for each in before):
        return False
    digests = [each["sha256"] for each in before]
    since = digests[digests.index(new["sha256"]) :] if new["sha256"] in digests else []
    return any(digest in counted for digest in since)
