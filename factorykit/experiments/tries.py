"""One try: give the agent a workspace, start it, save what it prints, and see it end."""

from __future__ import annotations

import json
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from io import BufferedReader
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from factorykit.base.core import Task, groups, processes, starting, trees
from factorykit.experiments import agents
from factorykit.experiments.confinement import KIT, Enclosure
from factorykit.experiments.credentials import Credentials
from factorykit.experiments.experiment import Condition
from factorykit.experiments.homes import FreshHome
from factorykit.experiments.proxy import Gate
from factorykit.runs import drafts, plans
from factorykit.runs.shapes import Plan
from factorykit.tasks.workbench import Workbench

PREFIX = "factorykit-agent-"
TICK_SECONDS = 0.1
LINE_BYTES = 32_000_000
SPOOL_BYTES = 100_000_000  # of each stream, so much is read for its events, and the tail
ROOM = os.urandom(200_000)  # a disk that cannot take this is full
KILLED = [-1, -9, 129, 130, 137, 143]  # the exit status after a signal from outside
# These would lead git, or a curious agent, back to where the kit was started.
DROPPED = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]
DROPPED += ["OLDPWD", "FACTORY_REQUEST", "FACTORY_VENV", "FACTORY_ALLOWED_HOSTS"]
# The kit's own agent, whatever modules the workspace holds.
BUILTIN = "import sys; sys.path.append(sys.argv.pop(1)); from factorykit.cli import main; "
BUILTIN += "sys.exit(main())"


class Assignment(NamedTuple):
    """All that one attempt needs."""

    slot: plans.Slot
    plan: Plan
    task: Task
    condition: Condition
    bench: Workbench
    enclosure: Enclosure  # the agent's sandbox
    sandbox: processes.Sandbox  # the tests'


class Watch:
    def __init__(self, job: Assignment, credentials: Credentials) -> None:
        self.job = job
        self.credentials = credentials
        self.request = job.condition.request(job.task)
        self.scratch = Path(tempfile.gettempdir(), PREFIX + os.urandom(6).hex()).resolve()
        self.workspace = self.scratch / "workspace"
        self.home: FreshHome | None = None
        self.faults: list[OSError] = []
        self.draft = drafts.AttemptDraft(job.slot)
        self.record = self.draft.new_try(
            credentials.for_code().scrub(self.request),
            model=job.condition.agent.model,
            task_set_hidden=job.enclosure.name in ("bwrap", "landlock"),
            home=job.condition.home,
            network=job.enclosure.network,
            scratch=str(self.scratch),
        )

    def run(self) -> None:
        job, gate = self.job, None
        self.scratch.mkdir(mode=0o700)
        (self.scratch / "tmp").mkdir()
        request = trees.File(self.request.encode(errors="replace"))
        files: trees.Tree = {**job.task.baseline_files(), **job.condition.files, "TASK.md": request}
        trees.lay_out(self.workspace, files)
        job.bench.link_packages(self.workspace)
        command, env = self.command(), self.environment()
        try:
            if job.enclosure.network != "open":
                gate = Gate(job.enclosure.network)
                command, env = gate.wrap(command, env)
            launch = job.enclosure.wrap(job.task, self.scratch, command, self.workspace, env)
            self.watch(launch, [gate.inner.fileno()] if gate else [])
        finally:
            self.record["refused_hosts"] = self.credentials.scrub(gate.close()) if gate else []
            self.draft.save_try(self.record)

    def command(self) -> list[str]:
        agent, variables = self.job.condition.agent, self.job.bench.variables(self.workspace)
        if agent.kind == "command":
            return [agents.SHELL, "-c", agent.shell]
        program, *added = agent.words
        trajectory = str(self.scratch / "trajectory.json")
        words = agent.arguments(added, self.job.task, self.request, trajectory)
        if agent.kind == "builtin":
            kit = KIT.parent
            if self.job.enclosure.name == "landlock":  # Python cannot list a folder that is hidden
                kit = self.scratch / "kit"
                trees.lay_out(kit, trees.walk(KIT, "factorykit/") | trees.own_code())
            return [sys.executable, "-I", "-S", "-X", "utf8", "-c", BUILTIN, str(kit), *words]
        if agent.kind == "codex" and "PATH" in variables:  # a login shell would reset it
            words[1:1] = ["-c", "allow_login_shell=false"]
        return [shutil.which(program) or program, *words]  # on the user's PATH, and not the task's

    def environment(self) -> dict[str, str]:
        job, agent = self.job, self.job.condition.agent
        env = {name: value for name, value in os.environ.items() if name not in DROPPED}
        of_task = job.bench.variables(self.workspace)
        if agent.kind == "mini":
            env.setdefault("MSWEA_CONFIGURED", "true")
        if agent.kind == "builtin":
            env["FACTORY_PATHS"] = json.dumps([job.task.allowed_paths, job.task.protected_paths])
        elif "PYTHONPATH" in of_task:
            of_task |= self.startup_hook(of_task["PYTHONPATH"])
        if agents.fits_argument(self.request):
            env["FACTORY_REQUEST"] = self.request
        if job.condition.home != "shared":
            self.home = FreshHome(agent, self.scratch / "home", env)
            env = self.home.env
        return {
            **env,
            **of_task,
            **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(self.scratch / "tmp")),
            "PWD": str(self.workspace),
            "GIT_CEILING_DIRECTORIES": str(self.scratch),
            "FACTORY_REQUEST_FILE": str(self.workspace / "TASK.md"),
            "FACTORY_TASK": job.slot.task,
            "FACTORY_CONDITION": job.slot.condition,
            "FACTORY_REPEAT": str(job.slot.repeat),
            "FACTORY_MODEL": agent.model or "",
            "FACTORY_EFFORT": agent.effort or "",
        }

    def startup_hook(self, roots: str) -> dict[str, str]:
        """The variables through which only the task's Python gets these roots."""
        folder, programs = self.scratch / "startup", self.job.condition.agent.files
        trees.lay_out(folder, {"sitecustomize.py": Path(__file__).with_name("startup.py")})
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.getenv("PYTHONPATH")])),
            "FACTORY_ROOTS": roots,
            "FACTORY_PROGRAMS": os.pathsep.join(map(os.path.basename, programs)),
        }

    def watch(self, launch: starting.Launch, passed: list[int]) -> None:
        warden = [sys.executable, "-I", "-S", str(Path(__file__).with_name("warden.py"))]
        process = subprocess.Popen(
            warden + launch.command if os.name == "posix" else launch.command,
            cwd=self.workspace,
            env=launch.env,
            stdin=subprocess.PIPE if os.name == "posix" else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=passed,
            start_new_session=True,
            creationflags=groups.START_SUSPENDED,
        )
        streams = {drafts.STDOUT: process.stdout, drafts.STDERR: process.stderr}
        with ExitStack() as afterwards:  # these happen from the last to the first
            afterwards.callback(self.share_logins)
            for name, pipe in streams.items():
                saver = Thread(target=self.save_output, args=[pipe, name], daemon=True)
                saver.start()
                afterwards.callback(processes.Deadline(10).join, saver)
            afterwards.callback(groups.kill, process)
            if process.stdin:
                afterwards.callback(processes.Deadline(10).wait, process)
                afterwards.callback(process.stdin.close)
            else:  # Windows ends a whole job by itself, and needs no warden
                afterwards.enter_context(groups.tethered(process))
            stop = self.wait(process)
        if self.faults:
            raise self.faults[0]
        self.record["stop"] = stop

    def wait(self, process: subprocess.Popen[bytes]) -> str:
        """How it ended, as far as can be seen from outside. A signal to `run` raises SystemExit."""
        waiter = Thread(target=process.wait, daemon=True)
        waiter.start()
        deadline = processes.Deadline(self.job.condition.timeout_seconds)
        free, size = shutil.disk_usage(self.scratch).free, unlock(self.scratch)
        is_own_doing = False
        while True:
            waiter.join(TICK_SECONDS)
            status, is_late = process.returncode, deadline.passed()
            self.record["seconds"] = round(deadline.spent, 3)
            if status in KILLED:  # a scheduler signals a whole job, and we may not be the first
                time.sleep(1)
            groups.exit_if_ended()
            self.share_logins()
            if not is_own_doing and is_full(self.scratch.parent):
                is_own_doing = unlock(self.scratch) - size > max(free / 2, 5 * len(ROOM))
                if not is_own_doing:
                    self.record["error"] = f"the disk of {self.scratch.parent} is full"
                    return "outage"
            if status is not None:
                self.record["exit_status"] = status
                return "failed" if status else "final"
            if is_late:
                return "timeout"

    def share_logins(self) -> None:
        if self.home and self.home.share_logins():
            self.credentials.learn()

    def save_output(self, pipe: BufferedReader, name: str) -> None:
        """Whole lines at a time, so that no credential is cut in two."""
        tail = b""
        try:
            with pipe, (self.draft.last_try() / name).open("wb") as file:
                while block := pipe.read1(1 << 16):
                    block += b"" if block.endswith(b"\n") else pipe.readline(LINE_BYTES)
                    if file.tell() <= SPOOL_BYTES:
                        file.write(self.credentials.scrub(block))
                        file.flush()
                    else:
                        tail = (tail + self.credentials.scrub(block))[-drafts.TAIL_BYTES :]
                file.write(tail)
        except OSError as error:  # not the agent's failure
            self.faults.append(error)


def is_full(folder: Path) -> bool:
    """Found by writing, since a quota does not show in the free space."""
    with suppress(OSError), tempfile.TemporaryFile(dir=folder) as probe:
        return not probe.write(ROOM)
    return True


def unlock(folder: Path) -> int:
    """Let the owner read all of it, as an agent or Go's module cache may not. Gives its size."""
    size, queue = 0, [folder]
    while queue:
        with suppress(OSError):
            path = queue.pop()
            status = path.lstat()
            size += status.st_size
            wanted = stat.S_IRWXU if stat.S_ISDIR(status.st_mode) else stat.S_IRUSR
            if status.st_mode & wanted != wanted and not stat.S_ISLNK(status.st_mode):
                path.chmod(status.st_mode | wanted)
            queue += path.iterdir() if stat.S_ISDIR(status.st_mode) else []
    return size
