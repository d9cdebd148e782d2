"""A time limit in which time spent suspended does not count.

After Ctrl-Z, SIGSTOP or a laptop's sleep the clock has moved on, although nothing could run.
"""

from __future__ import annotations

from collections.abc import Callable
from threading import Thread
from time import monotonic  # bound now, since tests beside us may replace time.monotonic

TYPE_CHECKING = False  # every test process imports this file, and these imports are slow
if TYPE_CHECKING:
    from subprocess import Popen

TICK = 0.05  # seconds between two looks at the clock
LONGEST_STEP = 0.25  # of a longer gap between two looks, the rest was spent suspended


class Deadline:
    """It notices a suspension by the gap, so call `passed` several times a second, or `until`."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.spent = 0.0
        self.looked = monotonic()

    def passed(self) -> bool:
        now = monotonic()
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
