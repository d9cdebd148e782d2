"""What sandboxes have in common: showing a view, and telling a failed start from failed tests.

A shell inside the sandbox says that it is ready, and only then becomes the command. No foreign
code has run by then, so none can pass for a sandbox that did not start.
"""

from __future__ import annotations

import os
import shlex
import site
from collections.abc import Callable, Sequence
from pathlib import Path
from shutil import which
from subprocess import PIPE
from threading import Event, Thread
from typing import NamedTuple

from .. import processes
from ..processes import Child, Deadline, Finished, Job
from . import limits
from .views import View

START_SECONDS = 300


class Launch(NamedTuple):
    command: list[str]
    env: dict[str, str]


class Unavailable(OSError):
    """A sandbox did not start. That is never the fault of what was to run in it."""


class Confining(processes.Sandbox):
    """A sandbox that shows a view. `run` works in place, and `run_fresh` on a copy."""

    bounds = [limits.ON_MEMORY, limits.ON_FILES]

    def __init__(self, view: View) -> None:
        self.rules = view.rules()
        self.network = view.network
        self.check = [self.python, "-V"]  # the view is of no use if it lacks Python's libraries

    def wrap(self, command: list[str], cwd: Path, env: dict[str, str]) -> Launch:
        """What to start in `cwd`, for a caller who has pipes of their own. It has no limits."""
        raise NotImplementedError

    def run(self, command: list[str], cwd: Path, env: dict[str, str], timeout: float) -> Finished:
        shell = behind_shell(Job(command, {}, {}, env, timeout), self.bounds)
        return supervise(self.wrap(shell, cwd, env), cwd, timeout)


def with_home(env: dict[str, str], home: Path) -> dict[str, str]:
    """An empty home. Python must still find what `pip install --user` put in the real one."""
    processes.lay_out_alike(home, {})
    names = ["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"] if os.name == "nt" else ["HOME"]
    return env | dict.fromkeys(names, str(home)) | {"PYTHONUSERBASE": site.getuserbase()}


def behind_shell(
    job: Job, bounds: list[str], check: Sequence[str] = (), to: str = "."
) -> list[str]:
    """The command, behind a shell that `supervise` talks to. `check` must succeed in there."""
    program = job.command[0]
    is_the_hosts = os.path.isabs(program) or "/" not in program
    if is_the_hosts and not which(program, path=job.env.get("PATH")):
        raise processes.missing(program)  # an ERROR, as it is without a sandbox
    script = f"{{ {'; '.join(bounds)}; }} 2>/dev/null; {shlex.join(check)} >/dev/null"
    script += f' && echo && read go && cd {to} && exec "$@" </dev/null'
    return ["/bin/sh", "-c", script, "sh", *job.command]


def supervise(
    launch: Launch,
    cwd: Path,
    timeout: float,
    prepare: Callable[[], None] = lambda: None,
    pass_fds: Sequence[int] = (),
    dies_with_us: bool = False,
) -> Finished:
    """Run what `behind_shell` made. `prepare` runs while that shell waits."""
    with processes.started(launch.command, cwd, launch.env, PIPE, pass_fds, dies_with_us) as child:
        assert child.process.stdin
        with child.process.stdin as go:
            await_ready(child)
            prepare()
            go.write(b"\n")
        status = wait_within_limits(child, timeout)
    return child.finished(status)


def wait_within_limits(child: Child, timeout: float) -> int | None:
    ended = Event()
    Thread(target=limits.watch, args=[child, ended], daemon=True).start()
    try:
        return Deadline(timeout).wait(child.process)
    finally:
        ended.set()
        if child.process.returncode is None:
            limits.end(limits.members(child.process.pid))


def await_ready(child: Child) -> None:
    """Setting a sandbox up is not the candidate's time, and failing at it is not its fault."""
    in_time = Deadline(START_SECONDS).until(child.stdout.heard.wait)
    if not child.stdout.data:
        said = " ".join(child.stderr.text().split())[-300:].rstrip(".")
        raise Unavailable(said or ("it ended at once" if in_time else "it did not answer in time"))
    del child.stdout.data[:1]
