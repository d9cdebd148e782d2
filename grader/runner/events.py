"""What a test process is told, and the events by which it answers.

An event is a kind, a test and a text. Besides the outcomes, these kinds are sent:

    started         a process of tests began
    finished        it reached its end
    running, ran    a test or step began and ended; the first's text is STEP, UNCOUNTED or empty
    hung            it went past its time limit, so the process ends
    early pass      it passed, which counts only if time runs out before the report is written
    unloaded        an import failed, so a forgiving one might let more tests run
    unjudged        the task or the host is to blame
    decoy           a test of this name must fail; the text says what it tries
    looked          an object was compared once more than the test asked for
    tripped         the text says how the test was tampered with
    shared          the candidate ran in the process of another test runner

A step is code that several tests need: a shared fixture, or a statement at a module's top level.
If one ends a process, it raises an exception in the next, and so costs only those tests.
"""

from __future__ import annotations

import json
import os
import re
import sys
from os import _exit, getpid  # bound now, since a test may put mocks in their place
from typing import Any, Callable, Mapping, NamedTuple, NoReturn, Sequence

from .deadlines import Limits

__unittest = True  # unittest and pytest leave this module's frames out of a traceback

FIELD, END = "\x1f", "\0"
# A test is announced as missing. Of two outcomes, the later one in this list holds.
OUTCOMES = ["missing", "passed", "skipped", "failed", "error"]
UNCOUNTED, STEP = "uncounted", "step"
LOAD, WHOLE_RUN = "load", "(the test command)"  # the ids of failures outside any test
SUITE = "_acceptance_suite"  # the name of the suite's module
TOOLS = "FACTORY_TOOLS"  # the variable that names the folder with a command's orders and events
WATCH = "FACTORY_WATCH"  # it is set until a test runner has started, whose tests may start others
LONG, SHORT, ALL_MESSAGES = 8000, 200, 2_000_000  # characters


class Orders(NamedTuple):
    suite: str = ""  # its path in the task set
    helpers: str = "none"  # what it uses of `support`: "none", "some", or "structure" too
    isolate: Sequence[str] = ()
    launcher: Sequence[str] = ()  # the command prefix for the second process
    second_look: bool = True
    test_seconds: float | None = None
    step_seconds: float | None = None
    stopped: Mapping[str, str] = {}  # the tests and steps that ended an earlier process, and how
    forgive: str = ""  # what a failed import may spare: nothing, "names", or "modules" too
    added: Sequence[str] = ()  # the modules' files that the candidate alone has
    expected: Sequence[str] = ()  # the task's top-level modules, as in "calc" or "src/shop"
    # The test process fills in the rest: for itself, and for a test command that it starts.
    workspace: str = ""
    test_files: Sequence[str] = ()  # the task's own Python files
    roots: Sequence[str] = (".",)
    modules: Sequence[str] = ()  # they come from the workspace, or from nowhere
    foreign: Sequence[str] = ()  # files whose tests do not count
    doctests: Mapping[str, dict[str, str]] = {}  # by file: the pinned ones, which do count
    excluded: Sequence[str] = ()
    varying: Sequence[str] = ()


def read_orders(path: str) -> Orders:
    with open(path, "rb") as file:
        return Orders(**json.load(file))


class Event(NamedTuple):
    kind: str
    test: str
    text: str


def read(report: str) -> list[Event]:
    """Each whole event."""
    events = (event.split(FIELD) for event in report.split(END)[:-1])
    return [Event(*fields) for fields in events if len(fields) == 3]


def last_name(test: str) -> str:
    return re.split("[:.]", test)[-1]


def spell(test: str, orders: Orders) -> str:
    """An id that is the same in every run."""
    test = test.replace(orders.workspace + os.sep, "").replace(orders.workspace, ".")
    for pattern in orders.varying:
        if re.fullmatch(re.escape(pattern).replace(r"\*", ".*"), test, re.DOTALL):
            return pattern
    return test


class TestProcess:
    """This process's part in a grade. Until `open` is called, it tells nobody anything."""

    def __init__(self) -> None:
        self.obey(Orders())
        self.test = ""  # the one that is running
        self.owner: int | None = None
        self.steps: set[str] = set()  # and those that are
        # Nothing raised into a test is sure to stop it, so the whole process ends instead.
        self.limits = Limits(lambda test: self.leave("hung", test))
        self.keeps_time = False  # the suite's process does, for a test command too
        self.said = 0  # characters
        self.has_command = False  # whether another test runner has reported through this one

    def obey(self, orders: Orders) -> None:
        self.orders = orders
        self.inside = os.path.join(orders.workspace or os.devnull, "")
        paths = (os.path.join(self.inside, name) for name in orders.test_files)
        self.test_files = {os.path.normpath(at) for at in paths}
        self.foreign, self.excluded = set(orders.foreign), set(orders.excluded)

    def open(self, channel: int | str, orders: Orders) -> None:
        self.obey(orders)
        mode = "wb" if isinstance(channel, int) else "ab"  # Windows cannot append to a pipe
        self.channel = open(channel, mode, buffering=0)  # noqa: SIM115 - open until the end
        self.owner = getpid()
        self.keeps_time = isinstance(channel, int)

    def is_source(self, path: object) -> bool:
        """Whether this is a file of the work under test."""
        return type(path) is str and path.startswith(self.inside) and path not in self.test_files

    def send(self, kind: str, test: str = "", text: str = "") -> None:
        if self.owner != getpid():
            return
        fields = (kind, test, self.shorten(text))
        event = FIELD.join(field.replace(FIELD, "?").replace(END, "?") for field in fields)
        rest = (event + END).encode(errors="backslashreplace")
        while rest:
            rest = rest[self.channel.write(rest) :]

    def shorten(self, text: str) -> str:
        """Much more so once a run has said a lot, so that no outcome is crowded out."""
        room = LONG if self.said < ALL_MESSAGES else SHORT
        if len(text) > room:
            text = f"{text[: room // 2 - 6]}\n  [...]\n  {text[6 - room // 2 :]}"
        self.said += len(text)
        return text

    def begin(self, name: str, kind: str = "") -> None:
        """A test, which may be UNCOUNTED, or a STEP."""
        if kind != STEP:
            self.test = name
        elif name in self.orders.stopped:
            raise RuntimeError(f"{name}: {self.orders.stopped[name]}")
        else:
            self.steps.add(name)
        self.send("running", name, kind)
        seconds = self.orders.step_seconds if kind == STEP else self.orders.test_seconds
        if seconds and self.keeps_time:
            self.limits.start(name, seconds)

    def end(self, name: str, error: object = None) -> None:
        self.leave_if_forked(error)
        if name not in self.steps:
            self.test = ""
        self.steps.discard(name)
        self.limits.stop(name)
        self.send("ran", name)

    def take_step(self, name: str, function: Callable[[], Any]) -> Any:
        self.begin(name, STEP)
        try:
            return function()
        finally:
            self.end(name, sys.exc_info()[1])

    def leave(self, kind: str = "", test: str = "", text: str = "", status: int = 0) -> NoReturn:
        """At once: a thread that was left running must not spoil a finished suite."""
        if kind:
            self.send(kind, test, text)
        _exit(status)

    def leave_if_forked(self, error: object = None) -> None:
        """A child that the candidate forked has come back to the tests, and must not run them."""
        if self.owner not in (None, getpid()):
            _exit(exit_status(error))


def in_workspace(path: str | None) -> str:
    """A file's name there, or nothing if it lies elsewhere."""
    is_inside = path and path.startswith(RUN.inside)
    return str(path)[len(RUN.inside) :].replace(os.sep, "/") if is_inside else ""


def exit_status(error: object) -> int:
    status = error.code if isinstance(error, SystemExit) else error
    return status if isinstance(status, int) else int(status is not None)


RUN = TestProcess()
