"""Events kept in order under text keys, so that a page is found by bisection."""

import base64
import json
import zlib
from bisect import bisect_left, bisect_right, insort
from collections import namedtuple
from datetime import timezone

Page = namedtuple("Page", ["items", "next_cursor"])


class InvalidCursor(ValueError):
    pass


def stamp(time):
    if time.tzinfo is None or time.tzinfo.utcoffset(time) is None:
        raise ValueError("naive time")
    return time.astimezone(timezone.utc).isoformat(timespec="microseconds")


def pack(fields):
    data = json.dumps(fields).encode()
    return base64.urlsafe_b64encode(zlib.crc32(data).to_bytes(4, "big") + data).decode().rstrip("=")


def unpack(cursor, query):
    try:
        fields = json.loads(base64.urlsafe_b64decode(cursor + "==")[4:])
    except (TypeError, ValueError) as error:
        raise InvalidCursor("unreadable cursor") from error
    if pack(fields) != cursor or fields[1:] != query:
        raise InvalidCursor("wrong cursor")
    return fields[0]


class EventLog:
    def __init__(self):
        self._keys, self._by_key, self._key_of = [], {}, {}

    def add(self, event):
        key = stamp(event.occurred_at) + event.id
        if event.id in self._key_of:
            raise ValueError("id in use")
        insort(self._keys, key)
        self._by_key[key], self._key_of[event.id] = event, key

    def remove(self, event_id):
        key = self._key_of.pop(event_id)
        self._keys.remove(key)
        del self._by_key[key]

    def list_events(self, kind=None, since=None, *, descending=False, limit=None, cursor=None):
        if limit is not None and (type(limit) is not int or limit not in range(1, 101)):
            raise ValueError("bad limit")
        query = [kind, stamp(since) if since else "", descending]
        keys = self._keys[bisect_left(self._keys, query[1]) :]
        if cursor is not None:
            last = unpack(cursor, query)
            keys = (
                keys[: bisect_left(keys, last)] if descending else keys[bisect_right(keys, last) :]
            )
        keys = [key for key in keys if kind in (None, self._by_key[key].kind)]
        keys = keys[::-1] if descending else keys
        events = [self._by_key[key] for key in keys]
        if (limit, cursor) == (None, None):
            return events
        size = limit or 20
        return Page(events[:size], pack([keys[size - 1], *query]) if keys[size:] else None)
