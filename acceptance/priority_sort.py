"""The protected suite for priority-sort."""

import dataclasses
import random
import subprocess
import sys
import unittest

from support import isolate
from tracker.store import Store


def run_menu(typed):
    command = [sys.executable, "-m", "tracker.menu"]
    done = subprocess.run(command, input=typed, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


def session(*lines):
    """Type the lines into the real program. Gives the menu, then the reply to each option."""
    status, output, errors = isolate.run(run_menu, "".join(f"{line}\n" for line in lines))
    if status != 0:
        raise AssertionError(f"the menu exited with status {status}\n{errors}")
    return [reply.splitlines() for reply in output.split("> ")]


def field_names():
    from tracker.model import Task

    return [field.name for field in dataclasses.fields(Task)]


def store_of(*priorities):
    """The titles are in no order, so that sorting by them shows."""
    store = Store()
    for number, priority in enumerate(priorities):
        store.add(f"Job {(5 + 7 * number) % 10}", priority)
    return store


def ids(tasks):
    return [task.id for task in tasks]


class Listing(unittest.TestCase):
    def test_highest_first(self):
        tasks = store_of("medium", "low", "high").by_priority()
        self.assertIsInstance(tasks, list)
        fields = [(task.id, task.title, task.priority) for task in tasks]
        self.assertEqual(
            fields, [(3, "Job 9", "high"), (1, "Job 5", "medium"), (2, "Job 2", "low")]
        )

    def test_no_tasks(self):
        self.assertEqual(Store().by_priority(), [])

    def test_ties_keep_their_order(self):
        store = store_of("low", "high", "medium", "high", "low", "medium", "high")
        self.assertEqual(ids(store.by_priority()), [2, 4, 7, 3, 6, 1, 5])

    def test_many_tasks(self):
        priorities = random.Random(1).choices(["low", "medium", "high"], k=40)
        expected = [
            number
            for wanted in ("high", "medium", "low")
            for number, priority in enumerate(priorities, 1)
            if priority == wanted
        ]
        self.assertEqual(ids(store_of(*priorities).by_priority()), expected)

    def test_status_plays_no_part(self):
        store = store_of("high", "high", "high", "low")
        store.set_status(1, "done")
        store.set_status(3, "doing")
        listed = [(task.id, task.status) for task in store.by_priority()]
        self.assertEqual(listed, [(1, "done"), (2, "todo"), (3, "doing"), (4, "todo")])

    def test_later_changes_show(self):
        store = store_of("low", "medium")
        self.assertEqual(ids(store.by_priority()), [2, 1])
        store.add("Late", "high")
        self.assertEqual(ids(store.by_priority()), [3, 2, 1])
        store.remove(2)
        self.assertEqual(ids(store.by_priority()), [3, 1])

    def test_the_store_keeps_its_order(self):
        store = store_of("low", "high", "medium")
        store.by_priority()
        self.assertEqual(ids(store.all()), [1, 2, 3])

    def test_the_list_is_the_callers_own(self):
        for priorities in (["high"], ["high", "low"]):
            store = store_of(*priorities)
            store.by_priority().clear()
            self.assertEqual(len(store.by_priority()), len(priorities))
            self.assertEqual(len(store.all()), len(priorities))


class Menu(unittest.TestCase):
    def test_the_option_is_offered(self):
        menu = ["1) Add a task", "2) List tasks", "3) Change a status", "4) Remove a task"]
        self.assertEqual(session(0)[0], [*menu, "5) List tasks by priority", "0) Quit"])

    def test_no_tasks(self):
        self.assertEqual(session(5, 0)[1:], [["No tasks."], []])

    def test_both_listings(self):
        typed = [1, "Dust", "low", 1, "Pay", "high", 1, "Cook", "", 1, "Call", "high", 3, 2, "done"]
        before, ranked, after, _ = session(*typed, 2, 5, 2, 0)[-4:]
        dust, pay = "#1 [todo] Dust (low)", "#2 [done] Pay (high)"
        cook, call = "#3 [todo] Cook (medium)", "#4 [todo] Call (high)"
        self.assertEqual(ranked, [pay, call, cook, dust])
        self.assertEqual(before, [dust, pay, cook, call])
        self.assertEqual(after, before)


class Unchanged(unittest.TestCase):
    def test_the_fields_of_a_task(self):
        self.assertEqual(isolate.run(field_names), ["id", "title", "priority", "status"])
        task = Store().add(" Call Ada ")
        fields = (task.id, task.title, task.priority, task.status)
        self.assertEqual(fields, (1, "Call Ada", "medium", "todo"))

    def test_the_store(self):
        store = Store()
        for priority in ("low", "high", "medium"):
            store.add("Call Ada", priority)
        self.assertEqual(store.set_status(2, "doing").status, "doing")
        self.assertEqual(store.remove(3).id, 3)
        self.assertEqual(store.add("Call Bo").id, 4)
        store.all().clear()
        self.assertEqual([task.id for task in store.all()], [1, 2, 4])

    def test_the_old_options(self):
        typed = [2, 1, "Dust", " low ", 1, "Cook", "", " 3 ", " 2 ", " done ", 2, 4, 1, 0, 2]
        expected = [
            ["No tasks."],
            ["Title: Priority (low, medium, high): Added #1 [todo] Dust (low)"],
            ["Title: Priority (low, medium, high): Added #2 [todo] Cook (medium)"],
            ["Task number: Status (todo, doing, done): Updated #2 [done] Cook (medium)"],
            ["#1 [todo] Dust (low)", "#2 [done] Cook (medium)"],
            ["Task number: Removed #1 [todo] Dust (low)"],
            [],
        ]
        self.assertEqual(session(*typed)[1:], expected)

    def test_the_old_errors(self):
        typed = [1, "Dust", "", 1, " ", "", 1, "Cook", "top", 3, 1, "late", 4, 9, 4, "x", 7]
        errors = [reply[0].partition("Error: ")[2] for reply in session(*typed)[2:-1]]
        expected = [
            "a task needs a title",
            "unknown priority: top",
            "unknown status: late",
            "there is no task #9",
            "not a task number: x",
            "unknown option: 7",
        ]
        self.assertEqual(errors, expected)
