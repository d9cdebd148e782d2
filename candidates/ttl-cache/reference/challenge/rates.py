"""Exchange rates from a slow source."""

import time

from challenge.cache import TTLCache

MISSING = object()


class Rates:
    """`fetch(base, quote)` gives a rate, or None for a pair that is not traded."""

    def __init__(self, fetch, ttl=60, clock=time.monotonic):
        self._fetch = fetch
        self._cache = TTLCache(ttl, clock)

    def rate(self, base, quote):
        rate = self._cache.get((base, quote), MISSING)
        if rate is MISSING:
            rate = self._fetch(base, quote)
            self._cache.set((base, quote), rate)
        return rate
