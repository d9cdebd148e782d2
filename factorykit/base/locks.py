"""Locks on files, so that two commands never work on one run."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

PAUSE_SECONDS = 0.1


@contextmanager
def guarding(path: Path) -> Iterator[None]:
    """Wait until no other command is changing this file or folder. No file is left behind."""
    path = path.resolve()
    lock = path.with_name(f".{path.name}.lock")
    lock.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with lock.open("ab") as file:
            # Its last holder may have removed the file since we opened it.
            if try_to_take(file, lock) and is_still_named(file, lock):
                try:
                    yield
                finally:
                    retire(lock)
                break
        time.sleep(PAUSE_SECONDS)
    if sys.platform == "win32":  # where no file can be removed while anyone has it open
        retire(lock)


def is_still_named(file: IO[bytes], path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextmanager
def claimed(lock: Path) -> Iterator[bool]:
    """Whether we hold the lock. The system frees it when its holder dies, however that happens."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("ab") as file:
        yield try_to_take(file, lock)


def try_to_take(file: IO[bytes], lock: Path) -> bool:
    try:
        take(file)
    except OSError as error:
        if error.errno not in (errno.EAGAIN, errno.EACCES):
            raise OSError(f"{lock.parent} must support file locks: {error}") from None
        return False
    return True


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
