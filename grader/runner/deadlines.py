"""Time limits in which time spent suspended does not count.

After Ctrl-Z, SIGSTOP or a laptop's sleep the clock has moved on, although nothing could run.
"""

from __future__ import annotations

import signal
import time
from _thread import allocate_lock, start_new_thread
from threading import Thread
from typing import TYPE_CHECKING, Callable

if TYPE_CHECKING:  # every test process imports this file, and that import is slow
    from subprocess import Popen

TICK = 0.05  # seconds between two looks at the clock
LONGEST_STEP = 0.25  # of a longer gap between two looks, the rest was spent suspended


class Deadline:
    """It notices a suspension by the gap, so call `passed` several times a second, or `until`."""

    # Kept here, since freezegun replaces every module's own name for it.
    clock = staticmethod(time.monotonic)

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.spent = 0.0
        self.looked = self.clock()

    def passed(self) -> bool:
        now = self.clock()
        self.spent += min(now - self.looked, LONGEST_STEP)
        self.looked = now
        return self.spent >= self.seconds

    def until(self, happened: Callable[[float], bool]) -> bool:
        """Whether it happened in time. Like Event.wait, `happened` blocks for at most so long."""
        while not happened(TICK):
            if self.passed():
                return False
        return True

    def join(self, thread: Thread) -> bool:
        """Whether the thread ended in time."""

        def ended(seconds: float) -> bool:
            thread.join(seconds)
            return not thread.is_alive()

        return self.until(ended)

    def wait(self, process: Popen[bytes]) -> int | None:
        """The exit status, or None if time ran out. Popen.wait(timeout) would poll, and lag."""
        waiter = Thread(target=process.wait, daemon=True)
        waiter.start()
        self.join(waiter)
        return process.returncode


class Limits:
    """The time limits of the tests and steps that are running. There may be several at once."""

    def __init__(self, overrun: Callable[[str], object]) -> None:
        self.overrun = overrun
        self.deadlines: dict[str, Deadline] = {}
        self.lock = allocate_lock()
        self.is_watching = False

    def start(self, test: str, seconds: float) -> None:
        with self.lock:
            self.deadlines[test] = Deadline(seconds)
            self.wind_up()
            if not self.is_watching:
                self.is_watching = True
                start_new_thread(self.watch, ())  # unseen by code that counts its threads

    def stop(self, test: str) -> None:
        with self.lock:
            if self.deadlines.pop(test, None):
                self.wind_up()

    def watch(self) -> None:
        never = allocate_lock()  # waiting on it is a sleep that no test can patch
        never.acquire()
        while not never.acquire(timeout=TICK):
            with self.lock:
                for test, deadline in self.deadlines.items():
                    if deadline.passed():
                        self.overrun(test)
                if self.deadlines:
                    self.wind_up()

    def wind_up(self) -> None:
        """A loop in C can keep the watching thread from running. SIGPROF then ends the process."""
        if hasattr(signal, "setitimer"):
            seconds = min((limit.seconds + 1 for limit in self.deadlines.values()), default=0)
            signal.setitimer(signal.ITIMER_PROF, min(seconds, 1e6))
