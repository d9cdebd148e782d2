"""A cache whose entries expire."""

import time


class TTLCache:
    def __init__(self, ttl):
        self.ttl = ttl
        self._entries = {}

    def set(self, key, value):
        self._entries[key] = (value, time.time())

    def get(self, key, default=None):
        if key not in self._entries:
            return default
        value, stored_at = self._entries[key]
        if int(time.time() - stored_at) > self.ttl:
            return default
        return value

    def delete(self, key):
        """Remove an entry, and say whether there was one."""
        return self._entries.pop(key, None) is not None

    def __contains__(self, key):
        return key in self._entries

    def __len__(self):
        return len(self._entries)
