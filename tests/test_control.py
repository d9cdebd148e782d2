"""A REJECT stands only where the reference is accepted."""

from unittest import mock

import factorykit
from factorykit import control, sandboxes, tasks, verdicts
from tests.helpers import RIGHT, SOURCE, SUITE, WRONG, TaskSetCase, write

ENDLESS = "while True: pass\n"


class ControlCase(TaskSetCase):
    def setUp(self):
        super().setUp()
        self.reference = write(self.root / "candidates/double/reference", {SOURCE: RIGHT})
        spy = mock.patch.object(verdicts, "judge", wraps=verdicts.judge)
        self.asked = spy.start()
        self.addCleanup(spy.stop)

    def reward(self, source):
        return factorykit.reward(self.task_file, self.candidate(source), sandbox="none")

    def reference_runs(self):
        return sum(asked.args[1] == self.reference for asked in self.asked.call_args_list)

    def needing(self, path):
        """A suite that skips its tests unless this file of the host is there."""
        skip = f"import os\n@unittest.skipUnless(os.path.exists({str(path)!r}), 'no service')\n"
        return SUITE.replace("class Double", skip + "class Double")


class TheReference(ControlCase):
    def test_an_accept_does_not_wait_for_it(self):
        self.task()
        self.assertEqual((self.reward(RIGHT), self.reference_runs()), (1, 0))

    def test_one_check_serves_many_calls(self):
        self.task()
        self.assertEqual([self.reward(WRONG) for _ in range(3)], [0, 0, 0])
        self.assertEqual(self.reference_runs(), 1)

    def test_a_suite_that_nobody_can_pass_judges_nobody_and_keeps_nothing(self):
        self.task("import no_such_package_here\n" + SUITE)
        run = self.new_path("run")
        with self.assertRaisesRegex(ValueError, "no_such_package_here"):
            factorykit.decide(self.task_file, self.candidate(RIGHT), sandbox="none", run=run)
        self.assertFalse(run.exists())

    def test_a_host_that_breaks_and_is_mended(self):
        service = write(self.tmp, {"service": ""}) / "service"
        self.task(self.needing(service))
        self.assertEqual(self.reward(WRONG), 0)
        service.unlink()
        with self.assertRaisesRegex(control.Unsound, "no service"):
            self.reward(RIGHT)
        service.touch()
        self.assertEqual((self.reward(WRONG), self.reward(RIGHT)), (0, 1))

    def test_one_later_check_serves_a_batch_of_doubtful_runs(self):
        task = tasks.Task.read(self.task())
        sandbox = sandboxes.choose("none", task)
        hearings = [
            control.hear(task, self.candidate("import os; os._exit(0)"), sandbox) for _ in "abc"
        ]
        self.assertTrue(all(hearing.doubtful for hearing in hearings))
        self.assertEqual({control.settle(hearing)["decision"] for hearing in hearings}, {"REJECT"})
        self.assertEqual(self.reference_runs(), 1)

    def test_a_task_without_one_still_grades(self):
        self.task()
        self.reference.rename(self.tmp / "elsewhere")
        self.assertEqual((self.reward(WRONG), self.reference_runs()), (0, 0))


class Timeouts(ControlCase):
    def test_a_run_that_timed_out_is_tried_once_more(self):
        self.task(timeout_seconds=3)
        mark = str(self.tmp / "was-slow")
        slow_once = f"import os, time\nif not os.path.exists({mark!r}):\n"
        slow_once += f"    os.mkdir({mark!r})\n    time.sleep(60)\n"
        with mock.patch.object(control, "overloaded", return_value=False):
            self.assertEqual(self.reward(slow_once + RIGHT), 1)

    def test_an_endless_loop_is_rejected_after_two_tries(self):
        self.task(timeout_seconds=2)
        with mock.patch.object(control, "overloaded", return_value=False):
            self.assertEqual(self.reward(ENDLESS), 0)
        self.assertEqual((self.asked.call_count, self.reference_runs()), (4, 2))

    def test_a_timeout_is_withheld_where_a_busy_machine_barely_runs_the_reference(self):
        self.task("import time\ntime.sleep(1.6)\n" + SUITE, timeout_seconds=3)
        with mock.patch.object(control, "overloaded", return_value=True):
            self.assertRaises(control.Unsound, self.reward, ENDLESS)
