import subprocess
import sys
import unittest

from tracker.store import Store


class StoreTests(unittest.TestCase):
    def test_tasks_are_listed_oldest_first(self):
        store = Store()
        store.add("Water the plants", "low")
        store.add("Pay the rent", "high")
        self.assertEqual([task.id for task in store.all()], [1, 2])

    def test_a_status_can_change(self):
        store = Store()
        task = store.add("Pay the rent")
        store.set_status(task.id, "done")
        self.assertEqual(store.get(task.id).status, "done")

    def test_a_removed_task_is_gone(self):
        store = Store()
        store.remove(store.add("Pay the rent").id)
        with self.assertRaises(ValueError):
            store.get(1)


class MenuTests(unittest.TestCase):
    def test_add_and_list(self):
        command = [sys.executable, "-m", "tracker.menu"]
        output = subprocess.check_output(command, input="1\nPay the rent\nhigh\n2\n0\n", text=True)
        self.assertIn("> #1 [todo] Pay the rent (high)\n", output)
