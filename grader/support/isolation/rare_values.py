"""Exact numbers, paths, dates and zones: the rest of values.py, loaded when one turns up."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DATE, TIME = ["year", "month", "day"], ["hour", "minute", "second", "microsecond"]
FIELDS = {"date": DATE, "time": TIME, "datetime": DATE + TIME, "ZoneInfo": ["key"]}
FIELDS |= {"timedelta": ["days", "seconds", "microseconds"]}
FIELDS |= {"Fraction": ["numerator", "denominator"]}


def take_apart(base: Any, value: Any) -> list[Any]:
    if base.__name__ == "timezone":
        return list(value.__getinitargs__())
    if base.__name__ not in FIELDS:
        return [base.__str__(value)]
    fields = [getattr(value, name) for name in FIELDS[base.__name__]]
    return [*fields, zone_of(value), value.fold] if hasattr(base, "fold") else fields


def put_together(base: Any, cls: Any, parts: list[Any]) -> Any:
    keywords = {"fold": parts.pop()} if hasattr(base, "fold") else {}
    return type.__call__(cls, *parts, **keywords)


def zone_of(moment: Any) -> Any:
    """A zone that is code rather than data crosses as its offset at this moment."""
    from datetime import timezone

    zone = moment.tzinfo
    if zone is None or type(zone) is timezone or type(zone).__name__ == "ZoneInfo" and zone.key:
        return zone
    if (offset := moment.utcoffset()) is None:
        return None
    try:
        return timezone(offset, moment.tzname())
    except (NotImplementedError, TypeError):  # it has no name
        return timezone(offset)
