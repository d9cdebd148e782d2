"""A weaker sandbox, for hosts without namespaces: the kernel refuses what is not in the view."""

from __future__ import annotations

import sys
from pathlib import Path

from ..processes import Finished, Job, lay_out_alike
from . import views
from .starting import Confining, Launch, Unavailable, behind_shell, supervise, with_home
from .views import HIDE, READ, WRITE

KERNEL = ["/proc", "/sys/devices/system", "/sys/fs/cgroup"]  # how many cores, how much memory
# multiprocessing keeps its locks in /dev/shm.
DEVICES = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/shm"]


class Landlock(Confining):
    name = "landlock"

    def __init__(self, view: views.View) -> None:
        if sys.platform != "linux":
            raise Unavailable("it needs Linux 5.13 or newer")
        super().__init__(view)
        self.rules = dict.fromkeys(KERNEL, READ) | dict.fromkeys(DEVICES, WRITE) | self.rules
        self.fresh = self.rules | views.of_scratch("..")
        # A second, narrower rule set also bars the way into the suite's process.
        self.launcher = prefix(self.fresh | {"..": HIDE}, self.network)

    def wrap(self, command: list[str], cwd: Path, env: dict[str, str]) -> Launch:
        return Launch([*prefix(self.rules, self.network), *command], env)

    def run_in(self, root: Path, job: Job) -> Finished:
        lay_out_alike(root / "workspace", job.workspace)
        shell = behind_shell(job, self.bounds, self.check)
        env = with_home(job.env, root / "home")
        launch = Launch([*prefix(self.fresh, self.network), *shell], env)
        return supervise(launch, root / "workspace", job.timeout)


def hiding(folder: str, python: str = sys.executable) -> tuple[str, ...]:
    """A launcher for use in another sandbox, which takes away that folder and nothing else."""
    return prefix({"/": WRITE, folder: HIDE}, network=True, python=python)


def prefix(rules: views.Rules, network: bool, python: str = sys.executable) -> tuple[str, ...]:
    """The words to put before a command. confine.py travels in them, since it may be hidden."""
    source = Path(__file__).with_name("confine.py").read_text(encoding="utf-8")
    return (python, "-I", "-S", "-c", source, *views.as_words(rules, network), "--")
