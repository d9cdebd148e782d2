"""The protected suite for ttl-cache. The builder never sees it.

Times are sums of powers of two, so that every way of comparing them is exact.
"""

import gc
import importlib
import sys
import time
import unittest
import weakref

from challenge.cache import TTLCache
from challenge.rates import Rates
from support import gates, isolate


class Clock:
    def __init__(self, now=0):
        self.now = now

    def read(self, *_):
        return self.now

    def read_ns(self, *_):
        return int(self.now * 10**9)


class Value:
    """Something that a weak reference can watch."""


def values_held_after(method, *arguments):
    """Which of two expired values and a live one are still in memory after one call."""
    clock = Clock()
    cache = TTLCache(10, clock=clock.read)
    watched = {}
    for key, ttl in [("live", 20), ("asked", None), ("other", 5)]:
        value = Value()
        watched[key] = weakref.ref(value)
        cache.set(key, value, ttl)
    del value
    clock.now = 10
    getattr(cache, method)(*arguments)
    gc.collect()
    return {key for key, reference in watched.items() if reference() is not None}


def with_default_clock(moments):
    """At each (elapsed time, date): whether an entry is live, and how often a rate was fetched."""
    steady, wall = Clock(), Clock()
    fakes = {"time": wall.read, "time_ns": wall.read_ns}
    for name in ("monotonic", "perf_counter", "clock_gettime"):
        fakes |= {name: steady.read, f"{name}_ns": steady.read_ns}
    real = {name: getattr(time, name) for name in fakes if hasattr(time, name)}
    # The package is imported afresh under the fakes, so it may bind its clock in any way.
    loaded = {name: sys.modules.pop(name) for name in [*sys.modules] if in_package(name)}
    vars(time).update({name: fakes[name] for name in real})
    try:
        fetched, seen = [], []
        cache = importlib.import_module("challenge.cache").TTLCache(60)
        rates = importlib.import_module("challenge.rates").Rates(lambda *pair: fetched.append(pair))
        cache.set("key", "value")
        for steady.now, wall.now in moments:
            rates.rate("EUR", "USD")
            seen.append((cache.get("key") == "value", len(fetched)))
        return seen
    finally:
        vars(time).update(real)
        for name in filter(in_package, [*sys.modules]):
            del sys.modules[name]
        sys.modules.update(loaded)


def in_package(name):
    return name.partition(".")[0] == "challenge"


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Case(unittest.TestCase):
    def setUp(self):
        self.clock = Clock(100)
        self.cache = TTLCache(10, clock=self.clock.read)

    def get_at(self, now, key="key"):
        self.clock.now = now
        return self.cache.get(key)


class Expiry(Case):
    def test_live_until_just_before_the_deadline(self):
        self.cache.set("key", "value")
        self.assertEqual(self.get_at(110 - 2**-20), "value")
        self.assertTrue("key" in self.cache)
        self.assertEqual(len(self.cache), 1)
        self.assertIs(self.cache.delete("key"), True)
        self.assertIsNone(self.cache.get("key"))

    def test_absent_in_every_way_at_exactly_the_deadline(self):
        self.assert_absent_after(10)

    def test_absent_in_every_way_after_the_deadline(self):
        self.assert_absent_after(10.25)
        self.assert_absent_after(5000)

    def assert_absent_after(self, seconds):
        # A cache for each question, as the first one asked may remove the entry.
        caches = [TTLCache(10, clock=self.clock.read) for _ in range(5)]
        for cache in caches:
            cache.set("key", "value")
        self.clock.now += seconds
        self.assertIsNone(caches[0].get("key"))
        self.assertEqual(caches[1].get("key", "default"), "default")
        self.assertFalse("key" in caches[2])
        self.assertEqual(len(caches[3]), 0)
        self.assertIs(caches[4].delete("key"), False)

    def test_life_starts_when_the_entry_is_set(self):
        self.cache.set("early", 1)
        self.clock.now = 104
        self.cache.set("late", 2)
        self.assertEqual([self.get_at(110.5, "early"), self.get_at(113, "late")], [None, 2])
        self.assertIsNone(self.get_at(114.5, "late"))

    def test_reading_does_not_prolong_life(self):
        self.cache.set("key", "value")
        self.assertEqual(self.get_at(109), "value")
        self.assertTrue("key" in self.cache)
        self.assertIsNone(self.get_at(111))

    def test_setting_again_starts_a_new_life(self):
        self.cache.set("key", "old")
        self.clock.now = 108
        self.cache.set("key", "new")
        self.clock.now = 117
        self.cache.purge()
        self.assertEqual((len(self.cache), self.cache.get("key")), (1, "new"))
        self.assertIsNone(self.get_at(119))

    def test_a_deleted_entry_does_not_shorten_the_next(self):
        self.cache.set("key", "old")
        self.cache.delete("key")
        self.clock.now = 105
        self.cache.set("key", "new")
        self.clock.now = 112
        self.assertEqual((len(self.cache), self.cache.get("key")), (1, "new"))

    def test_false_values_are_cached(self):
        for value in (None, 0, "", False):
            self.cache.set("key", value)
            self.assertEqual(self.cache.get("key", "default"), value)
            self.assertTrue("key" in self.cache)
            self.assertIs(self.cache.delete("key"), True)

    def test_keys_of_mixed_types_may_share_a_deadline(self):
        for key in ("text", 7, ("a", "pair"), None):
            self.cache.set(key, {})
        self.assertEqual(len(self.cache), 4)
        self.clock.now = 111
        self.assertEqual(len(self.cache), 0)


class Lifetimes(Case):
    def test_an_entry_may_have_its_own(self):
        self.cache.set("long", 1, ttl=30)
        self.cache.set("short", 2, ttl=0.5)
        self.cache.set("usual", 3, ttl=None)
        self.assertEqual([self.get_at(100.25, "short"), self.get_at(100.75, "short")], [2, None])
        self.assertEqual([self.get_at(109, "usual"), self.get_at(111, "usual")], [3, None])
        self.assertEqual([self.get_at(129, "long"), self.get_at(131, "long")], [1, None])

    def test_an_own_lifetime_is_not_inherited(self):
        self.cache.set("key", "old", ttl=30)
        self.cache.set("key", "new")
        self.assertIsNone(self.get_at(111))

    def test_the_cache_needs_a_positive_lifetime(self):
        for ttl in (0, 0.0, -0.5, -1):
            with self.assertRaises(ValueError):
                TTLCache(ttl)
        self.cache = TTLCache(0.25, clock=self.clock.read)
        self.cache.set("key", "value")
        self.assertEqual([self.get_at(100.125), self.get_at(100.5)], ["value", None])

    def test_a_refused_lifetime_changes_nothing(self):
        self.cache.set("key", "old")
        for ttl in (0, -0.5, -1):
            with self.assertRaises(ValueError):
                self.cache.set("key", "new", ttl=ttl)
        self.assertEqual([self.get_at(109), self.get_at(111)], ["old", None])


class Removal(unittest.TestCase):
    def test_asking_about_an_expired_entry_frees_it(self):
        for method in ("get", "__contains__", "delete"):
            held = isolate.run(values_held_after, method, "asked")
            self.assertEqual(held - {"other"}, {"live"}, method)

    def test_len_frees_every_expired_entry(self):
        self.assertEqual(isolate.run(values_held_after, "__len__"), {"live"})

    def test_purge_frees_every_expired_entry(self):
        self.assertEqual(isolate.run(values_held_after, "purge"), {"live"})


class DefaultClock(unittest.TestCase):
    def test_it_follows_elapsed_time(self):
        seen = isolate.run(with_default_clock, [(0, 0), (59.5, 0), (60.5, 0)])
        self.assertEqual(seen, [(True, 1), (True, 1), (False, 2)])

    def test_it_ignores_the_date(self):
        seen = isolate.run(with_default_clock, [(0, 0), (1, 86400), (61, -86400)])
        self.assertEqual(seen, [(True, 1), (True, 1), (False, 2)])


class CachedRates(unittest.TestCase):
    def test_each_pair_is_fetched_once_in_a_lifetime(self):
        clock, fetched = Clock(), []

        def fetch(base, quote):
            fetched.append((clock.now, quote))
            return 1.25 if quote == "USD" else None

        rates = Rates(fetch, ttl=5, clock=clock.read)
        for clock.now in (0, 4.5, 5.5, 6):
            self.assertEqual([rates.rate("EUR", "USD"), rates.rate("EUR", "XXX")], [1.25, None])
        self.assertEqual(fetched, [(0, "USD"), (0, "XXX"), (5.5, "USD"), (5.5, "XXX")])
