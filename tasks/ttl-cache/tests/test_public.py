import unittest
from unittest import mock

from challenge.cache import TTLCache
from challenge.rates import Rates


class Cache(unittest.TestCase):
    def test_set_and_get(self):
        cache = TTLCache(3600)
        cache.set("colour", "green")
        self.assertEqual(cache.get("colour"), "green")
        self.assertIn("colour", cache)
        self.assertEqual(len(cache), 1)

    def test_default(self):
        self.assertIsNone(TTLCache(3600).get("colour"))
        self.assertEqual(TTLCache(3600).get("colour", "grey"), "grey")

    def test_delete(self):
        cache = TTLCache(3600)
        cache.set("colour", "green")
        self.assertTrue(cache.delete("colour"))
        self.assertFalse(cache.delete("colour"))


class CachedRates(unittest.TestCase):
    def test_a_pair_is_fetched_once(self):
        fetch = mock.Mock(return_value=1.25)
        rates = Rates(fetch, ttl=3600)
        self.assertEqual([rates.rate("EUR", "USD"), rates.rate("EUR", "USD")], [1.25, 1.25])
        fetch.assert_called_once_with("EUR", "USD")
