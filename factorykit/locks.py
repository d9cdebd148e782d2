"""Locks on files, so that two commands never work on one run."""

from __future__ import annotations

import errno
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

PAUSE_SECONDS = 0.1


@contextmanager
def held(lock: Path) -> Iterator[None]:
    """Wait for the lock, and hold it."""
    while True:
        with claimed(lock) as ours:
            if ours:
                yield
                return
        time.sleep(PAUSE_SECONDS)


@contextmanager
def claimed(lock: Path) -> Iterator[bool]:
    """Whether we hold the lock. The system frees it when its holder dies, however that happens."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("ab") as file:
        try:
            take(file)
            ours = True
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.EACCES):
                raise OSError(f"{lock.parent} must support file locks: {error}") from None
            ours = False
        yield ours


def take(file: IO[bytes]) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def retire(lock: Path) -> None:
    """Only once the work is done for good: whoever locks a new file will see that it is."""
    with suppress(OSError):
        lock.unlink()
