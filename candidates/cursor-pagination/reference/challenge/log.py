"""Events from servers in many time zones. They do not arrive in order."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

from challenge import cursors

DEFAULT_LIMIT, MAX_LIMIT = 20, 100
ORIGIN = datetime.min.replace(tzinfo=timezone.utc)


@dataclass
class Page:
    items: list
    next_cursor: str | None


def instant(time):
    """Whole microseconds. Times in one zone would compare by their wall clocks."""
    if time.utcoffset() is None:
        raise ValueError(f"{time} has no UTC offset")
    return (time - ORIGIN) // timedelta.resolution


def position(event):
    return (instant(event.occurred_at), event.id)


class EventLog:
    def __init__(self):
        self._events = {}

    def add(self, event):
        instant(event.occurred_at)  # refuses a naive time
        if event.id in self._events:
            raise ValueError(f"the id {event.id!r} is in use")
        self._events[event.id] = event

    def remove(self, event_id):
        """Raises KeyError for an unknown id."""
        del self._events[event_id]

    def list_events(self, kind=None, since=None, *, descending=False, limit=None, cursor=None):
        start = None if since is None else instant(since)
        events = sorted(self._events.values(), key=position, reverse=descending)
        if kind is not None:
            events = [event for event in events if event.kind == kind]
        if start is not None:
            events = [event for event in events if instant(event.occurred_at) >= start]
        if limit is None and cursor is None:
            return events
        query = [kind, start, descending]
        if cursor is not None:
            last = cursors.decode(cursor, query)
            if descending:
                events = [event for event in events if position(event) < last]
            else:
                events = [event for event in events if position(event) > last]
        return first_page(events, DEFAULT_LIMIT if limit is None else limit, query)


def first_page(events, limit, query):
    if type(limit) is not int or not 1 <= limit <= MAX_LIMIT:
        raise ValueError(f"limit must be a whole number from 1 to {MAX_LIMIT}")
    items = events[:limit]
    more = len(events) > limit
    return Page(items, cursors.encode(position(items[-1]), query) if more else None)
