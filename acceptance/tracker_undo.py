"""The protected suite for tracker-undo."""

import dataclasses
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


def store_after(*changes):
    """Three tasks, alike but for their ids, after these (id, status) changes."""
    store = Store()
    for _ in range(3):
        store.add("Dust")
    for task_id, status in changes:
        store.set_status(task_id, status)
    return store


def statuses(store):
    return [task.status for task in store.all()]


def steps(method, times):
    """The id and status of the task that each call returns, or None."""
    tasks = (method() for _ in range(times))
    return [None if task is None else (task.id, task.status) for task in tasks]


class History(unittest.TestCase):
    def test_nothing_to_do(self):
        for store in (Store(), store_after()):
            self.assertIsNone(store.undo())
            self.assertIsNone(store.redo())
        self.assertEqual(statuses(store), ["todo"] * 3)

    def test_one_change_back_and_forth(self):
        store = store_after((2, "done"))
        self.assertIsNone(store.redo())
        for _ in range(3):
            self.assertEqual(steps(store.undo, 2), [(2, "todo"), None])
            self.assertEqual(statuses(store), ["todo", "todo", "todo"])
            self.assertEqual(steps(store.redo, 2), [(2, "done"), None])
            self.assertEqual(statuses(store), ["todo", "done", "todo"])

    def test_changes_to_several_tasks(self):
        store = store_after((1, "doing"), (3, "done"), (1, "done"), (1, "todo"))
        back = [(1, "done"), (1, "doing"), (3, "todo"), (1, "todo"), None]
        self.assertEqual(steps(store.undo, 5), back)
        forth = [(1, "doing"), (3, "done"), (1, "done"), (1, "todo"), None]
        self.assertEqual(steps(store.redo, 5), forth)
        self.assertEqual(steps(store.undo, 5), back)

    def test_turning_round_halfway(self):
        store = store_after((1, "done"), (2, "done"), (3, "done"))
        steps(store.undo, 3)
        self.assertEqual(steps(store.redo, 2), [(1, "done"), (2, "done")])
        self.assertEqual(steps(store.undo, 1), [(2, "todo")])
        self.assertEqual(steps(store.redo, 3), [(2, "done"), (3, "done"), None])

    def test_a_long_history(self):
        store = store_after(*[(1, "doing"), (1, "done")] * 60)
        back = [(1, "doing"), (1, "done")] * 59 + [(1, "doing"), (1, "todo"), None]
        self.assertEqual(steps(store.undo, 121), back)

    def test_a_new_change_discards_the_redos(self):
        for task_id in (1, 2, 3):
            store = store_after((1, "doing"), (2, "doing"), (2, "done"))
            steps(store.undo, 2)
            store.set_status(task_id, "done")
            self.assertIsNone(store.redo())
            earlier = "doing" if task_id == 1 else "todo"
            self.assertEqual(steps(store.undo, 3), [(task_id, earlier), (1, "todo"), None])

    def test_repeating_an_undone_change_is_a_new_change(self):
        store = store_after((1, "done"), (2, "done"))
        steps(store.undo, 2)
        store.set_status(1, "done")
        self.assertIsNone(store.redo())

    def test_the_same_status_is_no_change(self):
        store = store_after((1, "done"), (2, "done"))
        store.undo()
        self.assertEqual(store.set_status(1, "done").id, 1)
        store.set_status(2, "todo")
        self.assertEqual(steps(store.redo, 2), [(2, "done"), None])
        self.assertEqual(steps(store.undo, 3), [(2, "todo"), (1, "todo"), None])

    def test_a_refusal_is_no_change(self):
        store = store_after((1, "done"), (2, "done"))
        store.undo()
        for task_id, status in [(1, "late"), (9, "done")]:
            with self.assertRaises(ValueError):
                store.set_status(task_id, status)
        self.assertEqual(steps(store.redo, 2), [(2, "done"), None])
        self.assertEqual(steps(store.undo, 3), [(2, "todo"), (1, "todo"), None])

    def test_adding_is_not_undone_and_keeps_the_redos(self):
        store = store_after((1, "done"))
        store.add("Cook")
        self.assertEqual(steps(store.undo, 2), [(1, "todo"), None])
        store.add("Pay")
        self.assertEqual(steps(store.redo, 2), [(1, "done"), None])
        self.assertEqual(statuses(store), ["done", "todo", "todo", "todo", "todo"])

    def test_undo_passes_over_a_removed_task(self):
        store = store_after((1, "done"), (2, "doing"), (3, "done"), (2, "done"), (2, "todo"))
        store.remove(2)
        self.assertEqual(steps(store.undo, 3), [(3, "todo"), (1, "todo"), None])
        self.assertEqual(steps(store.redo, 3), [(1, "done"), (3, "done"), None])
        self.assertEqual([task.id for task in store.all()], [1, 3])

    def test_redo_passes_over_a_removed_task(self):
        store = store_after((2, "doing"), (2, "done"), (1, "done"), (2, "todo"), (3, "done"))
        steps(store.undo, 5)
        store.remove(2)
        self.assertEqual(steps(store.redo, 3), [(1, "done"), (3, "done"), None])
        self.assertEqual([task.id for task in store.all()], [1, 3])

    def test_a_removal_in_the_middle_of_the_history(self):
        store = store_after((1, "doing"), (2, "done"), (3, "done"), (1, "done"))
        steps(store.undo, 2)
        store.remove(1)
        self.assertEqual(steps(store.redo, 2), [(3, "done"), None])
        self.assertEqual(steps(store.undo, 3), [(3, "todo"), (2, "todo"), None])

    def test_a_held_task_shows_the_current_status(self):
        store = store_after()
        held, other = store.get(1), store.get(2)
        store.set_status(1, "doing")
        self.assertEqual(held.status, "doing")
        store.undo()
        self.assertEqual(held.status, "todo")
        store.redo()
        self.assertEqual(held.status, "doing")
        store.set_status(2, "done")
        self.assertEqual(other.status, "done")

    def test_stores_share_no_history(self):
        first, second = store_after((1, "done"), (2, "done")), store_after()
        first.undo()
        self.assertIsNone(second.undo())
        self.assertIsNone(second.redo())
        second.set_status(3, "done")
        self.assertEqual(steps(first.redo, 2), [(2, "done"), None])


class Menu(unittest.TestCase):
    def test_the_options_are_offered(self):
        menu = ["1) Add a task", "2) List tasks", "3) Change a status", "4) Remove a task"]
        menu += ["5) Undo a status change", "6) Redo a status change", "0) Quit"]
        self.assertEqual(session(0)[0], menu)

    def test_undo_and_redo(self):
        typed = [1, "Dust", "low", 3, 1, "doing", 3, 1, "done", 5, 2, 5, 5, 6, 6, 6, 2, 0]
        expected = [
            ["Undone: #1 [doing] Dust (low)"],
            ["#1 [doing] Dust (low)"],
            ["Undone: #1 [todo] Dust (low)"],
            ["Nothing to undo."],
            ["Redone: #1 [doing] Dust (low)"],
            ["Redone: #1 [done] Dust (low)"],
            ["Nothing to redo."],
            ["#1 [done] Dust (low)"],
        ]
        self.assertEqual(session(*typed)[4:-1], expected)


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
