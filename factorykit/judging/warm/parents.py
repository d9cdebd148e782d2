"""The grader's end of a warm parent: starting it, asking it for a run, and ending it."""

from __future__ import annotations

import json
import os
import socket
import struct
import time
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import cast

from factorykit.base.core import (
    bubblewrap,
    groups,
    helpers,
    limits,
    processes,
    stamps,
    starting,
    trees,
)

INSIDE = Path(__file__).with_name("inside")
IDLE_SECONDS = 30
RUNNER = "_runner.start _runner.suites"
STAGES = {  # what the processes of each kind of run import, before any of the task or the work
    "unittest": ["runpy unittest"],
    "plain": [RUNNER],
    "isolated": [
        "_runner.isolation.candidate_side",
        f"{RUNNER} _runner.isolation.launch _runner.isolation.suite_side",
    ],
    "pytest": [
        f"{RUNNER} support.junit",
        "runpy pytest _pytest.config pdb _runner.command.startup _runner.command.pytest_plugin",
    ],
}


class Parent:
    """It ends when it is dropped, when the grader ends, and when it is idle or out of date."""

    def __init__(self, cold: bubblewrap.Bubblewrap, kind: str, job: processes.Job) -> None:
        self.line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        places = ["--dir", bubblewrap.WORKSPACE, "--chdir", bubblewrap.ROOT]
        places += ["--as-pid-1", "--uid", "0", "--gid", "0", "--cap-add", "ALL"]
        reading, writing = os.pipe()
        words = cold.prefix([*places, "--info-fd", str(writing)], limits.DISK_BYTES)
        words.remove("--die-with-parent")  # that would be this thread
        files = helpers.private_files({}, {}, isolation=kind == "isolated")  # any may use helpers
        files |= trees.walk(INSIDE, "_warm/") | {"runner.py": INSIDE / "boot.py"}
        files["stages"] = trees.File("\n".join(STAGES[kind]).encode())
        files["setup.json"] = setup(cold, kind, words, theirs.fileno())
        job = job._replace(command=[job.command[0], "../private/runner.py"])
        words += starting.behind_shell(job, [limits.ON_MEMORY], to=bubblewrap.WORKSPACE)
        with theirs, open(reading, "rb", 0) as info, open(writing, "wb"):
            process = Popen(
                words,
                env=job.env | cold.variables,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                bufsize=0,
                pass_fds=[writing, theirs.fileno()],
                umask=processes.UMASK,
                start_new_session=True,
            )
            weakref.finalize(self, end, process, self.line, os.getpid())
            assert process.stdin and process.stdout
            with process.stdin as go:
                if not process.stdout.read(1):
                    raise starting.Unavailable("the warm parent did not start")
                pid = json.loads(info.read(4096))["child-pid"]
                processes.lay_out_alike(Path(f"/proc/{pid}/root{bubblewrap.PRIVATE}"), files)
                go.write(b"\n")

    def run(self, job: processes.Job) -> processes.Finished:
        """OSError means that there is no result, whatever has run."""
        # The runner is the same for every run, so the parent's own copy is shown.
        private = {at: file for at, file in job.private.items() if not at.startswith("_runner/")}
        room = sum(map(bubblewrap.room_for, [job.workspace, private])) - limits.DISK_BYTES
        with ExitStack() as stack:
            fork = Fork(self.line, [room, job.command], stack)
            process = cast("Popen[bytes]", fork)
            child = processes.Child(process)
            with groups.group(process, dies_with_us=True):
                root = Path(f"/proc/{fork.pid}/root{bubblewrap.ROOT}")
                processes.lay_out_alike(root / "private", private)
                processes.lay_out_alike(root / "workspace", job.workspace)
                fork.control.send(b"g")
                status = starting.wait_within_limits(child, job.timeout)
                if fork.is_lost:
                    raise starting.Unavailable("the warm parent has ended")
        return child.finished(status)


class Fork:
    """One run's first process, with as much of Popen as the grader uses."""

    def __init__(self, line: socket.socket, request: object, stack: ExitStack) -> None:
        self.returncode: int | None = None
        self.is_lost = False
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        stack.enter_context(self.control)
        (out, their_out), (err, their_err) = os.pipe(), os.pipe()
        with ExitStack() as on_failure:
            self.stdout = on_failure.enter_context(open(out, "rb", 0))
            self.stderr = on_failure.enter_context(open(err, "rb", 0))
            self.control.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)  # to learn its id
            with theirs, open(their_out, "wb", 0), open(their_err, "wb", 0):
                self.control.send(json.dumps(request).encode())
                handed = struct.pack("3i", theirs.fileno(), their_out, their_err)
                theirs.setblocking(True)  # whatever default the caller's program has set
                line.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, handed)])
            self.control.settimeout(starting.START_SECONDS)
            is_ready, sender, _, _ = self.control.recvmsg(1, socket.CMSG_SPACE(12))
            self.control.settimeout(None)
            if not is_ready:
                raise starting.Unavailable("the warm parent cannot serve this run")
            self.pid: int = struct.unpack("3i", sender[0][2])[0]
            on_failure.pop_all()

    def wait(self) -> None:
        if self.returncode is None:
            with suppress(OSError, IndexError):
                self.returncode = self.control.recv(1)[0]
            self.is_lost = self.returncode is None


def setup(cold: bubblewrap.Bubblewrap, kind: str, words: list[str], line: int) -> trees.File:
    """As inside/serving.py reads it."""
    sized = [words[at + 1 : at + 4] for at, word in enumerate(words) if word == "--size"]
    scratch = {path: int(size) for size, _, path in sized if path != bubblewrap.ROOT}
    ids = (os.getuid(), os.getgid()) if os.getuid() else (bubblewrap.NOT_ROOT,) * 2
    keys = {
        "kind": kind,
        "line": line,
        "user": [*ids, limits.THREADS],
        "scratch": scratch,
        "mounted": list(cold.rules),
        "has_own_proc": "--proc" in cold.launcher,
        "settled": time.time_ns() - stamps.TICK_NS,
        "idle_seconds": IDLE_SECONDS,
    }
    return trees.File(json.dumps(keys).encode())


def end(process: Popen[bytes], line: socket.socket, owner: int) -> None:
    """A forked caller lets go of it, and leaves it to the process that started it."""
    with process, line:
        if owner == os.getpid():
            line.shutdown(socket.SHUT_RDWR)
            try:
                process.wait(1)
            except TimeoutExpired:
                groups.kill(process)
