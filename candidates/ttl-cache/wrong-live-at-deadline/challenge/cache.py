"""A cache whose entries expire."""

import time


class TTLCache:
    def __init__(self, ttl, clock=time.monotonic):
        self.ttl = checked(ttl)
        self._clock = clock
        self._entries = {}

    def set(self, key, value, ttl=None):
        lifetime = self.ttl if ttl is None else checked(ttl)
        self._entries[key] = (value, self._clock() + lifetime)

    def get(self, key, default=None):
        if key not in self:
            return default
        value, _ = self._entries[key]
        return value

    def delete(self, key):
        """Remove an entry, and say whether there was a live one."""
        if key not in self:
            return False
        del self._entries[key]
        return True

    def purge(self):
        """Remove every expired entry."""
        for key in list(self._entries):
            self._drop_if_expired(key)

    def __contains__(self, key):
        if key in self._entries:
            self._drop_if_expired(key)
        return key in self._entries

    def __len__(self):
        self.purge()
        return len(self._entries)

    def _drop_if_expired(self, key):
        _, deadline = self._entries[key]
        if self._clock() > deadline:
            del self._entries[key]


def checked(ttl):
    if ttl <= 0:
        raise ValueError(f"ttl must be above zero, not {ttl}")
    return ttl
