"""The names that a training loop uses."""

import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import factorykit
from tests.helpers import RIGHT, SOURCE, SUITE, WRONG, TaskSetCase, bwrap_works, python, write


class Library(TaskSetCase):
    def test_rewards_from_several_threads(self):
        self.task(fail_to_pass=["Double.test_two"], pass_to_pass=["Double.test_zero"])

        def episode(source):
            folder = self.new_path("work")
            self.assertIn(
                "twice its argument", factorykit.prepare(str(self.task_file), str(folder))
            )
            write(folder, {SOURCE: source})
            return factorykit.reward(self.task_file, folder, sandbox="none", whole=True)

        with ThreadPoolExecutor(6) as pool:
            self.assertEqual([*pool.map(episode, [RIGHT, WRONG, ""] * 2)], [1, 0.5, 0] * 2)

    @unittest.skipUnless(bwrap_works(), "bubblewrap does not work here")
    def test_the_default_is_a_sandbox(self):
        record = factorykit.decide(self.task(), self.candidate(), run=self.tmp / "run")
        self.assertEqual((record["decision"], record["sandbox"]), ("ACCEPT", "bwrap"))
        self.assertTrue((self.tmp / "run/decision.json").exists())

    def test_no_sandbox_must_be_asked_for_by_name(self):
        for options in ({}, {"sandbox": "auto"}):
            with mock.patch.dict(os.environ, PATH=""), self.assertRaisesRegex(ValueError, "bwrap"):
                factorykit.reward(self.task(), self.candidate(), **options)

    def test_a_stale_pin_is_no_reward_of_zero(self):
        self.task()
        write(self.root, {"acceptance/double.py": SUITE + "#"})
        with self.assertRaisesRegex(ValueError, "after pinning"):
            factorykit.reward(self.task_file, self.candidate(), sandbox="none")

    def test_it_claims_no_other_name(self):
        code = "import factorykit, sys; print({'factory', 'runner', 'support'} & {*sys.modules})"
        self.assertEqual(python("-c", code).stdout, "set()\n")
