"""The time limit for one test.

Nothing raised into a test is sure to stop it, so the whole process ends instead. The grader then
runs the suite again, and that test fails at once.
"""

from __future__ import annotations

import os
import signal
import unittest
from _thread import allocate_lock, start_new_thread

from ..deadlines import Deadline
from .notes import HUNG, RUN, TIMED_OUT

TICK = 0.05  # seconds


class Limit:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.deadline: Deadline | None = None
        self.lock = allocate_lock()
        start_new_thread(self.watch, ())  # unseen by code that counts its threads

    def start(self, test: str) -> None:
        RUN.send("running", test)
        with self.lock:
            self.deadline = Deadline(self.seconds)
            end_after_computing(self.seconds + 1)

    def stop(self) -> None:
        with self.lock:
            self.deadline = None
            end_after_computing(0)

    def watch(self) -> None:
        never = allocate_lock()  # waiting on it is a sleep that no test can patch
        never.acquire()
        while not never.acquire(timeout=TICK):
            with self.lock:
                if self.deadline is None:
                    continue
                if self.deadline.passed():
                    os._exit(HUNG)
                end_after_computing(self.seconds + 1)


def end_after_computing(seconds: float) -> None:
    """A loop in C can keep the watching thread from running. The system then ends the process."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, min(seconds, 1e6))


def message() -> str:
    return TIMED_OUT.format(RUN.test_seconds)


def fail_at_once(test: unittest.TestCase) -> None:
    def run(result: unittest.TestResult) -> None:
        failure = AssertionError(message())
        result.addFailure(test, (AssertionError, failure, None))  # type: ignore[arg-type]

    test.run = run  # type: ignore[method-assign,assignment]
