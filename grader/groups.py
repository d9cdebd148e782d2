"""A command together with all that it starts, which ends when the grader does, however it does."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen
from types import FrameType

START_SUSPENDED = 4 if sys.platform == "win32" else 0  # so that it joins its job before it runs

if sys.platform == "win32":
    import ctypes
    import struct
    from ctypes.wintypes import HANDLE

    kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    kernel.CreateJobObjectW.restype = HANDLE
    EXTENDED_LIMITS = 9
    LIMITS_BYTES = 144 if sys.maxsize > 2**32 else 112
    KILL_ON_CLOSE = struct.pack("16xI", 0x2000).ljust(LIMITS_BYTES, b"\0")

    def kill(process: Popen[bytes]) -> None:
        with suppress(OSError):
            process.kill()

    @contextmanager
    def tethered(process: Popen[bytes]) -> Iterator[None]:
        """Windows ends every process of a job when the job's last handle is closed."""
        job = HANDLE(kernel.CreateJobObjectW(None, None))
        handle = HANDLE(process._handle)  # type: ignore[attr-defined]
        try:
            kernel.SetInformationJobObject(job, EXTENDED_LIMITS, KILL_ON_CLOSE, LIMITS_BYTES)
            if not kernel.AssignProcessToJobObject(job, handle):
                raise ctypes.WinError(ctypes.get_last_error())
            ctypes.WinDLL("ntdll").NtResumeProcess(handle)
            yield
        finally:
            kernel.CloseHandle(job)

else:

    def kill(process: Popen[bytes]) -> None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)

    @contextmanager
    def tethered(process: Popen[bytes]) -> Iterator[None]:
        """A shell waits on a pipe from us. Should we die, the pipe closes and it ends the group."""
        script = f"trap '' TERM HUP; read word || kill -9 -{process.pid}"
        command = ["/bin/sh", "-c", script]
        with Popen(command, stdin=PIPE, stderr=DEVNULL, start_new_session=True) as guard:
            try:
                yield
            finally:
                guard.kill()


class Running:
    """The groups that every thread has started, and whether the grader was told to end."""

    def __init__(self) -> None:
        self.leaders: set[Popen[bytes]] = set()
        self.exit_status: int | None = None

    @contextmanager
    def group(self, leader: Popen[bytes]) -> Iterator[None]:
        """Nothing of the group outlives this block. Tests that we killed give no verdict."""
        self.leaders.add(leader)
        try:
            self.exit_if_ended()
            with tethered(leader):
                yield
        finally:
            kill(leader)
            self.leaders.discard(leader)
            self.exit_if_ended()

    def end(self, number: int, frame: FrameType | None = None) -> None:
        """Handle a signal: end all tests, and unwind each thread that waits for one."""
        self.exit_status = 128 + number
        for leader in list(self.leaders):
            kill(leader)
        self.exit_if_ended()

    def exit_if_ended(self) -> None:
        if self.exit_status:
            raise SystemExit(self.exit_status)


RUNNING = Running()


def end_on_signals() -> None:
    """On SIGTERM or a hang-up, end the tests, remove their folders and exit. For a main thread."""
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup has its way
            signal.signal(number, RUNNING.end)
