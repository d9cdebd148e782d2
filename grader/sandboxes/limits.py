"""Bounds on what one test run takes: the kernel's where it has one that fits, and else a watch.

The kernel counts no processes for root, and no shared memory for anyone. Its bound on address
space would cover that, but Node and Java reserve far more than they use. So we look, and count.
"""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from threading import Event

from ..processes import Child

MEMORY_BYTES = 4 << 30
DISK_BYTES = 1 << 30
PROCESSES = 1024
THREADS = 4 * PROCESSES
LOOK_SECONDS = 0.2

# Lines for the shell that starts the tests. A lower limit that is set already stays.
ON_MEMORY = f"ulimit -d {MEMORY_BYTES >> 10}"
ON_FILES = f"ulimit -f {DISK_BYTES // 512}"
ON_THREADS = f"ulimit -u {THREADS} || ulimit -p {THREADS}"  # bash's name, and dash's


def watch(child: Child, ended: Event) -> None:
    """End a run that takes too much. On a host with many processes, look less often."""
    cost = 0.0
    while not ended.wait(max(LOOK_SECONDS, 20 * cost)):
        began = time.thread_time()
        run = members(child.process.pid)
        cost = time.thread_time() - began
        if len(run) > PROCESSES or any(memory_of(pid) > MEMORY_BYTES for pid in run):
            most = f"{PROCESSES} processes, or {MEMORY_BYTES >> 20} MiB in one of them"
            child.stderr.data += f"\nThe sandbox ended this run: it allows {most}.\n".encode()
            end(run)


def end(run: list[int]) -> None:
    """One by one, since some may have left the group. The first adopts orphans, so it goes last."""
    for pid in reversed(run):
        with suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def members(leader: int) -> list[int]:
    """The processes of this leader's session, and all below them."""
    found: list[int] = []
    children: dict[int, list[int]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb", 0) as file:
            parent, _, session = map(int, file.read().rpartition(b")")[2].split()[1:4])
            (found if session == leader else children.setdefault(parent, [])).append(pid)
    for pid in found:  # it grows on the way
        found += children.pop(pid, [])
    return found


def memory_of(pid: int) -> int:
    """Private and shared, but not the files that it has mapped, which the kernel can drop."""
    with suppress(OSError):
        lines = Path(f"/proc/{pid}/status").read_bytes().split(b"\n")
        own = [line for line in lines if line.startswith((b"RssAnon:", b"RssShmem:"))]
        return sum(int(line.split()[1]) << 10 for line in own)
    return 0
