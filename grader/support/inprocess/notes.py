"""What a test process has been told, and the events by which it answers.

An event is a kind, a test and a text. Besides the outcomes, these kinds are sent:

    started, finished   the suite's process began, and reached its end
    unjudged            it blames the task or the host
    running             a test with a time limit began
    decoy               a test of this name must fail; the text says what it tries
    looked              an object was compared once more than the test asked for
    tripped             the text says how the test was tampered with
    shared              the candidate ran in the process of another test runner
    hint                a rule that may explain a failure
"""

from __future__ import annotations

import os
from collections.abc import Collection
from os import getpid

FIELD, END = "\x1f", "\0"
HUNG = 155  # the exit status when a test takes too long; a shell gives it for SIGPROF too
TIMED_OUT = "timed out after {:g} s, the limit for one test"


class Run:
    """This process's part in a grade. Until `open` is called, it tells nobody anything."""

    def __init__(self) -> None:
        self.second_look = True
        self.test_seconds: float | None = None
        self.timed_out: Collection[str] = ()  # they hung in an earlier try, so they fail at once
        self.test_files: Collection[str] = ()  # the task's own, by absolute path
        self.workspace = os.getcwd()
        self.test = ""  # the one that is running
        self.owner: int | None = None

    def open(self, channel: int | str, orders: dict[str, object]) -> None:
        vars(self).update(orders)
        self.test_files = set(self.test_files)
        mode = "wb" if isinstance(channel, int) else "ab"  # Windows cannot append to a pipe
        self.channel = open(channel, mode, buffering=0)  # noqa: SIM115 - open until the end
        self.owner = getpid()

    def orders(self) -> dict[str, object]:
        """What a test process that this one starts must be told too."""
        names = ("second_look", "test_seconds", "timed_out")
        return {name: getattr(self, name) for name in names}

    def send(self, kind: str, test: str = "", text: str = "") -> None:
        if self.owner != getpid():
            return
        fields = [field.replace(FIELD, "?").replace(END, "?") for field in (kind, test, text)]
        rest = (FIELD.join(fields) + END).encode(errors="backslashreplace")
        while rest:
            rest = rest[self.channel.write(rest) :]

    def leave_if_forked(self, error: object = None) -> None:
        """A child that the candidate forked has come back to the tests, and must not run them."""
        if self.owner == getpid():
            return
        status = error.code if isinstance(error, SystemExit) else error
        os._exit(status if isinstance(status, int) else int(status is not None))


RUN = Run()


def read(report: str) -> list[list[str]]:
    """The kind, test and text of each whole event."""
    events = (event.split(FIELD) for event in report.split(END))
    return [fields for fields in events if len(fields) == 3]


def has_hung(status: int | None) -> bool:
    return status in (HUNG, 128 - HUNG)


class Allowance:
    """Shortens failure messages, and much more once a run has said a lot."""

    LONG, SHORT, TOTAL = 8000, 200, 2_000_000  # characters

    def __init__(self) -> None:
        self.spent = 0

    def shorten(self, text: str) -> str:
        room = self.LONG if self.spent < self.TOTAL else self.SHORT
        if len(text) > room:
            text = f"{text[: room // 2]}\n  [...]\n  {text[-room // 2 :]}"
        self.spent += len(text)
        return text
