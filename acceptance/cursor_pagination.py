"""The protected suite for cursor-pagination. The builder never sees it."""

import os
import string
import subprocess
import sys
import unittest
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo

from challenge.api import get_events
from challenge.events import Event
from challenge.log import EventLog
from support import gates, isolate

NOON = datetime(2024, 3, 9, 12, tzinfo=timezone.utc)
ALPHABET = string.ascii_letters + string.digits + "-_"
ONE_PAGE = """
import sys
from datetime import datetime, timezone
from challenge.events import Event
from challenge.log import EventLog

log = EventLog()
for name in "cab":
    log.add(Event(name, datetime(2024, 3, 9, tzinfo=timezone.utc), "in"))
page = log.list_events("in", limit=1, cursor=sys.argv[1] if sys.argv[1:] else None)
print(page.items[0].id, page.next_cursor)
"""


def at(minutes, zone_hours=0):
    """So many minutes after noon UTC, as a clock in that zone shows it."""
    return (NOON + timedelta(minutes=minutes)).astimezone(timezone(timedelta(hours=zone_hours)))


def log_of(*rows):
    log = EventLog()
    for row in rows:
        log.add(Event(*row))
    return log


def mixed_log():
    """In order, a to g. b, c and d share an instant; a, c, e and g are of the kind "in"."""
    return log_of(
        ("d", at(10, -8), "out"),
        ("g", at(90, -11), "in"),
        ("b", at(10, 5.5), "out"),
        ("e", at(20), "in"),
        ("a", at(0, 14), "in"),
        ("f", at(30, 3), "out"),
        ("c", at(10), "in"),
    )


def ids(events):
    return "".join(event.id for event in events)


def walk(log, limit, **query):
    """The ids on each page."""
    pages, cursor = [], None
    while len(pages) < 30:
        page = log.list_events(limit=limit, cursor=cursor, **query)
        pages.append(ids(page.items))
        if (cursor := page.next_cursor) is None:
            break
    return pages


class Autumn(tzinfo):
    """A zone on the night that its clocks go back: 01:00 to 02:00 comes twice."""

    def utcoffset(self, moment):
        return timedelta(hours=-5 if moment.fold or moment.hour >= 2 else -4)

    def dst(self, moment):
        return self.utcoffset(moment) + timedelta(hours=5)


class Nowhere(tzinfo):
    def utcoffset(self, moment):
        return None


def across_a_clock_change():
    night = datetime(2024, 11, 3, 1, tzinfo=Autumn())
    times = {"x": night.replace(minute=10, fold=1), "y": night.replace(minute=50)}
    times |= {"z": night.replace(minute=10), "w": datetime(2024, 11, 3, 6, 10, tzinfo=timezone.utc)}
    log = log_of(*((name, time, "in") for name, time in times.items()))
    return ids(log.list_events()), walk(log, 1), walk(log, 1, since=times["x"])


def accepts_a_zone_without_offset():
    naive, accepted = NOON.replace(tzinfo=Nowhere()), []
    with suppress(ValueError):
        accepted.append(log_of(("a", naive, "in")))
    with suppress(ValueError):
        accepted.append(EventLog().list_events(since=naive))
    return bool(accepted)


def accepted_corruptions(event_id, reach):
    """Every small change to a cursor's last `reach` characters that is not refused."""
    log = log_of((event_id, at(0), "in"), ("z", at(1), "in"))
    cursor, changed, accepted = log.list_events(limit=1).next_cursor, set(), []
    for index in range(len(cursor) + 1)[-reach:]:
        start, rest = cursor[:index], cursor[index:]
        # Spare bits hide in the last characters, and decoders skip what they do not know.
        letters = ALPHABET if len(rest) < 3 else "A0" + rest[0].swapcase()
        changed |= {start + letter + rest[1:] for letter in [*letters, "", "+", "/"]}
        changed |= {start, *(start + letter + rest for letter in "A=\né")}
    for text in sorted(changed - {cursor}):
        with suppress(ValueError):
            log.list_events(limit=1, cursor=text)
            accepted.append(text)
    return accepted


def in_a_new_process(hash_seed, *cursor):
    """The id on a page of one, and the next cursor, from a program that remembers nothing."""
    env = {**os.environ, "PYTHONHASHSEED": hash_seed}
    command = [sys.executable, "-c", ONE_PAGE, *cursor]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    return done.stdout.split()[-2:] or [done.stderr, ""]


def numbered_page_sizes():
    log = log_of(*((f"{number:03}", at(number), "in") for number in range(130)))
    cursor = log.list_events(limit=3).next_cursor
    pages = [log.list_events(limit=100), log.list_events(cursor=cursor)]
    served = (
        get_events(log, {"cursor": cursor})[1]["items"],
        get_events(log, {"limit": "100"})[1]["items"],
    )
    return [len(log.list_events()), *(len(page.items) for page in pages), *map(len, served)]


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Case(unittest.TestCase):
    def setUp(self):
        self.log = mixed_log()

    def cursor(self, limit, **query):
        return self.log.list_events(limit=limit, **query).next_cursor

    def rest(self, cursor, **query):
        return ids(self.log.list_events(cursor=cursor, **query).items)

    def assert_refused(self, **query):
        with self.assertRaises(ValueError, msg=query):
            self.log.list_events(**query)


class Order(Case):
    def test_without_paging_the_result_is_a_list(self):
        for events in (self.log.list_events(), self.log.list_events(limit=None, cursor=None)):
            self.assertIs(type(events), list)
            self.assertEqual(ids(events), "abcdefg")
        self.assertEqual(EventLog().list_events(), [])

    def test_time_comes_before_id(self):
        log = log_of(("a", at(2, -3), "in"), ("c", at(0, 3), "in"), ("b", at(1), "in"))
        self.assertEqual((ids(log.list_events()), walk(log, 1)), ("cba", ["c", "b", "a"]))

    def test_descending_is_the_exact_reverse(self):
        self.assertEqual(ids(self.log.list_events(descending=True)), "gfedcba")

    def test_filters(self):
        self.assertEqual(ids(self.log.list_events("out")), "bdf")
        self.assertEqual(ids(self.log.list_events("in", at(10, 9))), "ceg")
        self.assertEqual(ids(self.log.list_events(since=at(10) + timedelta(microseconds=1))), "efg")
        for kind in ("", "IN", "o"):
            self.assertEqual(self.log.list_events(kind), [])

    def test_microseconds_count_in_any_year(self):
        for year in (2, 1969, 2024, 9000):
            times = [NOON.replace(year=year, microsecond=number) for number in (1, 2, 3)]
            log = log_of(*zip("cba", times, ["in"] * 3))
            self.assertEqual(walk(log, 1), ["c", "b", "a"], year)
            self.assertEqual(ids(log.list_events(since=times[1])), "ba", year)

    def test_an_hour_that_comes_twice(self):
        self.assertEqual(isolate.run(across_a_clock_change), ("zywx", [*"zywx"], ["w", "x"]))

    def test_an_id_is_any_text(self):
        names = sorted(
            ["", "10", "9", "B", "a", "a|b", "a:b,c", 'a"\\', " a ", "a\n", "é", "~?>🙂"]
        )
        log = log_of(*((name, NOON, "in") for name in reversed(names)))
        self.assertEqual(walk(log, 1), names)

    def test_events_keep_their_offsets(self):
        for events in (self.log.list_events(), self.log.list_events(limit=1).items):
            self.assertEqual(events[0].occurred_at.isoformat(), "2024-03-10T02:00:00+14:00")

    def test_changing_a_result_leaves_the_log_alone(self):
        self.log.list_events().clear()
        self.log.list_events(limit=9).items.clear()
        self.assertEqual(len(self.log.list_events()), 7)


class NaiveTimes(Case):
    def test_add_refuses_one_and_stores_nothing(self):
        with self.assertRaises(ValueError):
            self.log.add(Event("h", datetime(2024, 3, 9), "in"))
        self.log.add(Event("h", at(100), "in"))
        self.assertEqual(ids(self.log.list_events()), "abcdefgh")

    def test_since_refuses_one(self):
        for self.log in (mixed_log(), EventLog()):
            self.assert_refused(since=datetime(2024, 3, 9))
            self.assert_refused(since=datetime(2024, 3, 9), limit=5)

    def test_a_zone_without_an_offset_is_naive(self):
        self.assertFalse(isolate.run(accepts_a_zone_without_offset))


class Pages(Case):
    def test_a_page_may_end_within_one_instant(self):
        self.assertEqual(walk(self.log, 1), [*"abcdefg"])
        self.assertEqual(walk(self.log, 2), ["ab", "cd", "ef", "g"])
        self.assertEqual(walk(self.log, 3), ["abc", "def", "g"])

    def test_descending(self):
        self.assertEqual(walk(self.log, 2, descending=True), ["gf", "ed", "cb", "a"])

    def test_filters_apply_before_paging(self):
        self.assertEqual(walk(self.log, 2, kind="out"), ["bd", "f"])
        self.assertEqual(walk(self.log, 2, kind="in", since=at(10), descending=True), ["ge", "c"])

    def test_the_last_page_has_no_cursor(self):
        self.assertEqual(walk(self.log, 6), ["abcdef", "g"])
        self.assertEqual(walk(self.log, 7), ["abcdefg"])
        self.assertEqual(walk(self.log, 3, kind="out"), ["bdf"])

    def test_an_empty_page(self):
        for page in (EventLog().list_events(limit=5), self.log.list_events("other", limit=5)):
            self.assertEqual((page.items, page.next_cursor), ([], None))

    def test_bad_limits_are_refused(self):
        cursor = self.cursor(2)
        for limit in (0, -1, 101, True, False, 2.0, "2"):
            self.assert_refused(limit=limit)
            self.assert_refused(limit=limit, cursor=cursor)

    def test_page_sizes(self):
        self.assertEqual(isolate.run(numbered_page_sizes), [130, 100, 20, 20, 100])

    def test_a_cursor_can_be_used_again_with_another_limit(self):
        cursor = self.cursor(2)
        self.assertEqual([self.rest(cursor, limit=size) for size in (3, 1, 3)], ["cde", "c", "cde"])

    def test_events_added_between_pages(self):
        forwards, backwards = self.cursor(3), self.cursor(5, descending=True)
        for name, minutes in [("w", 5), ("B", 10), ("x", 10), ("A", 15)]:
            self.log.add(Event(name, at(minutes, 2), "in"))
        self.assertEqual(self.rest(forwards), "dxAefg")
        self.assertEqual(self.rest(backwards, descending=True), "bBwa")

    def test_events_removed_between_pages(self):
        cursor = self.cursor(3)
        for name in "ace":
            self.log.remove(name)
        self.assertEqual(self.rest(cursor), "dfg")
        for name in "dfg":
            self.log.remove(name)
        page = self.log.list_events(cursor=cursor)
        self.assertEqual((page.items, page.next_cursor), ([], None))

    def test_an_id_that_returns_does_not_move_the_cursor(self):
        cursor = self.cursor(3)
        self.log.remove("c")
        self.log.add(Event("c", at(40), "in"))
        self.assertEqual(self.rest(cursor), "defcg")


class Cursors(Case):
    def test_they_are_opaque_and_safe_in_a_url(self):
        for name in ("invoice", "invoices", "invoice17", "~~~???>>>ÿÿÿ"):
            self.log = log_of((name, at(0), "in"), ("z", at(1), "in"))
            self.assertRegex(self.cursor(1), r"\A[A-Za-z0-9_-]+\Z")
            self.assertNotIn(name, self.cursor(1))

    def test_they_are_self_contained(self):
        first, cursor = isolate.run(in_a_new_process, "1")
        second, _ = isolate.run(in_a_new_process, "2", cursor)
        self.assertEqual((first, second), ("a", "b"))

    def test_another_kind_is_refused(self):
        self.assert_refused(cursor=self.cursor(1, kind="in"), kind="out")
        self.assert_refused(cursor=self.cursor(1, kind="in"))
        for kind in ("in", "", "None"):
            self.assert_refused(cursor=self.cursor(1), kind=kind)

    def test_another_direction_is_refused(self):
        self.assert_refused(cursor=self.cursor(2), descending=True)
        self.assert_refused(cursor=self.cursor(2, descending=True))

    def test_another_since_is_refused(self):
        cursor = self.cursor(1, since=at(5))
        self.assert_refused(cursor=cursor, since=at(5) + timedelta(microseconds=1))
        self.assert_refused(cursor=cursor)
        self.assert_refused(cursor=self.cursor(1), since=datetime(1970, 1, 1, tzinfo=timezone.utc))

    def test_the_same_since_in_another_zone_is_accepted(self):
        self.assertEqual(self.rest(self.cursor(1, since=at(5, 3)), since=at(5, -7)), "cdefg")

    def test_made_up_cursors_are_refused(self):
        for self.log in (mixed_log(), EventLog()):
            for cursor in ("", "a", "0", "e30", "W10", "bnVsbA", "A" * 64, "é", 0, 7, b"ab", ["a"]):
                self.assert_refused(cursor=cursor)
        self.log = mixed_log()
        self.assert_refused(cursor=self.cursor(1).encode())

    def test_any_small_change_is_refused(self):
        for event_id, reach in [("a", 1000), ("ab", 6), ("abc", 6)]:  # each length of padding
            self.assertEqual(isolate.run(accepted_corruptions, event_id, reach)[:3], [])


class Endpoint(Case):
    def test_without_paging_the_body_is_a_list(self):
        status, body = get_events(self.log, {"kind": "out"})
        self.assertEqual((status, [item["id"] for item in body]), (200, ["b", "d", "f"]))

    def test_paging(self):
        status, first = get_events(self.log, {"kind": "out", "limit": "2"})
        self.assertEqual((status, [item["id"] for item in first["items"]]), (200, ["b", "d"]))
        last = get_events(self.log, {"kind": "out", "cursor": first["next_cursor"]})
        item = {"id": "f", "occurred_at": "2024-03-09T15:30:00+03:00", "kind": "out"}
        self.assertEqual(last, (200, {"items": [item], "next_cursor": None}))

    def test_bad_values_give_400(self):
        limits = ["", "0", "101", "-1", "+2", " 2", "2\n", "1_0", "2.0", "two", "٢", "²"]
        queries = [{"cursor": ""}, {"cursor": "junk"}, {"cursor": self.cursor(1), "kind": "in"}]
        for query in [*queries, *({"limit": limit} for limit in limits)]:
            status, body = get_events(self.log, query)
            self.assertEqual((status, [*body]), (400, ["error"]), query)
            self.assertIsInstance(body["error"], str)


class Unchanged(Case):
    def test_an_id_in_use_is_refused(self):
        with self.assertRaises(ValueError):
            self.log.add(Event("a", at(50), "out"))
        self.assertEqual(sorted(ids(self.log.list_events("in"))), [*"aceg"])

    def test_removing_an_unknown_id(self):
        with self.assertRaises(KeyError):
            self.log.remove("z")
