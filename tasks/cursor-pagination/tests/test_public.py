import unittest
from datetime import datetime, timezone

from challenge.api import get_events
from challenge.events import Event
from challenge.log import EventLog

LOGIN = Event("a", datetime(2024, 3, 9, 8, 0, tzinfo=timezone.utc), "login")
LOGOUT = Event("b", datetime(2024, 3, 9, 17, 30, tzinfo=timezone.utc), "logout")


class Listing(unittest.TestCase):
    def setUp(self):
        self.log = EventLog()
        self.log.add(LOGIN)
        self.log.add(LOGOUT)

    def test_everything(self):
        self.assertEqual(self.log.list_events(), [LOGIN, LOGOUT])

    def test_filters(self):
        self.assertEqual(self.log.list_events("login"), [LOGIN])
        self.assertEqual(self.log.list_events(since=LOGOUT.occurred_at), [LOGOUT])

    def test_an_id_is_used_once(self):
        with self.assertRaises(ValueError):
            self.log.add(LOGIN)

    def test_remove(self):
        self.log.remove("a")
        self.assertEqual(self.log.list_events(), [LOGOUT])

    def test_the_endpoint(self):
        item = {"id": "a", "occurred_at": "2024-03-09T08:00:00+00:00", "kind": "login"}
        self.assertEqual(get_events(self.log, {"kind": "login"}), (200, [item]))
