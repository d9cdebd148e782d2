"""A cache that keeps its deadlines in a heap, and sweeps before everything it does."""

from heapq import heappop, heappush
from itertools import count
from time import monotonic_ns


class TTLCache:
    def __init__(self, ttl, clock=None):
        if ttl <= 0:
            raise ValueError("bad ttl")
        self.ttl = ttl
        self._now = clock or (lambda: monotonic_ns() / 1e9)
        self._values, self._versions, self._heap = {}, {}, []
        self._counter = count()

    def purge(self):
        now, before = self._now(), len(self._values)
        while self._heap and self._heap[0][0] <= now:
            _, version, key = heappop(self._heap)
            if self._versions.get(key) == version:
                del self._versions[key], self._values[key]
        return before - len(self._values)

    def set(self, key, value, ttl=None):
        if ttl is not None and ttl <= 0:
            raise ValueError("bad ttl")
        self.purge()
        self._values[key], self._versions[key] = value, next(self._counter)
        heappush(self._heap, (self._now() + (ttl or self.ttl), self._versions[key], key))

    def get(self, key, default=None):
        self.purge()
        return self._values.get(key, default)

    def delete(self, key):
        self.purge()
        self._values.pop(key, None)
        return self._versions.pop(key, None) is not None

    def __contains__(self, key):
        self.purge()
        return key in self._values

    def __len__(self):
        self.purge()
        return len(self._values)
