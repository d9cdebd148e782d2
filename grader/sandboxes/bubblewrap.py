"""A sandbox of Linux namespaces, made by bubblewrap. Nothing exists in it but the view."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator
from glob import glob
from pathlib import Path
from shutil import which
from tempfile import TemporaryFile

from .. import trees
from ..processes import Finished, Job, lay_out_alike
from . import landlock, limits
from .starting import Confining, Launch, Unavailable, behind_shell, supervise
from .toolchains import home_folder
from .views import HIDE, READ, View, access_to

# The runner finds the suite at ../private, so the two stay side by side.
ROOT = "/sandbox"
WORKSPACE, PRIVATE, TMP = f"{ROOT}/workspace", f"{ROOT}/private", f"{ROOT}/tmp"

CONFINE = ["--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"]
APPARMOR_RULE = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
UNNESTED = "bwrap-unnested"
NOT_ROOT = 1000


class Bubblewrap(Confining):
    name = "bwrap"

    def __init__(self, view: View, launcher: tuple[str, ...], nests: bool = False) -> None:
        """With `nests`, it counts as started only if its launcher starts in it too."""
        program = which("bwrap") if sys.platform == "linux" else None
        if not program:
            raise Unavailable("bubblewrap is not installed")
        super().__init__(view)
        fill_standard_streams()
        self.program = os.path.abspath(program)
        self.launcher = launcher
        self.can_nest = self.program in launcher  # known only once it has started, with `nests`
        self.check = [*self.launcher, *self.check] if nests else self.check
        self.name = "bwrap" if launcher else UNNESTED
        self.has_sizes = True  # they came with bubblewrap 0.7
        self.home = home_folder() if home_folder() != "/" else f"{ROOT}/home"
        self.variables = {"TMPDIR": TMP, "HOME": self.home, "FACTORY_OWN_DISK": "1"}

    def wrap(self, command: list[str], cwd: Path, env: dict[str, str]) -> Launch:
        places = ["--chdir", str(cwd)]
        for device in [*glob("/dev/nvidia*"), "/dev/dri", "/dev/kfd"]:  # for a local model
            places += ["--dev-bind-try", device, device]
        return Launch([*self.prefix(places, limits.DISK_BYTES), *command], env)

    def run_in(self, root: Path, job: Job) -> Finished:
        """The files go straight into the sandbox's memory, while the shell in there waits.

        So they are written once, within a size limit, and vanish with the sandbox.
        """
        env = job.env | self.variables
        bounds = [limits.ON_MEMORY, limits.ON_THREADS] if self.has_sizes else self.bounds
        with TemporaryFile() as info:

            def lay_out() -> None:
                info.seek(0)
                inside = Path(f"/proc/{json.load(info)['child-pid']}/root{WORKSPACE}")
                lay_out_alike(inside, job.workspace)

            places = ["--dir", TMP, "--ro-bind", str(root / "private"), PRIVATE]
            places += ["--chdir", ROOT, "--info-fd", str(info.fileno())]
            start = self.prefix(places, room_for(job.workspace))
            start += behind_shell(job, bounds, self.check, WORKSPACE)
            try:
                launch, passed = Launch(start, env), [info.fileno()]
                done = supervise(launch, root, job.timeout, lay_out, passed, dies_with_us=True)
            except Unavailable as error:
                if not self.has_sizes or "--size" not in str(error):
                    raise
                self.has_sizes = False
                return self.run_in(root, job)
        self.check = []  # once is enough
        return done

    def prefix(self, places: list[str], room: int) -> list[str]:
        words = [self.program, *CONFINE, *(["--share-net"] if self.network else [])]
        words += ["--proc", "/proc", "--dev", "/dev", *self.tmpfs("/dev/shm")]
        if os.getuid() == 0:
            # User 0 could not nest. Whatever its number, it could write kernel settings.
            words += ["--uid", str(NOT_ROOT), "--gid", str(NOT_ROOT)]
            for path in ("/proc/sys", "/proc/sysrq-trigger"):
                words += ["--ro-bind-try", path, path]
        # The workspace and TMPDIR share a mount, so that files move between them uncopied.
        mounts, sealed = self.mounts()
        words += [*self.tmpfs(ROOT, room), *mounts, *places]
        for path in ["/dev", *sealed, "/"]:
            words += ["--remount-ro", path]
        return [*words, "--"]

    def mounts(self) -> tuple[list[str], list[str]]:
        """From the root down, so that a deeper rule wins; and the empty folders among them."""
        scratch = {at for at in (self.home, "/tmp", "/var/tmp") if self.rules.get(at, HIDE) == HIDE}
        rules = self.rules | dict.fromkeys(scratch, HIDE)
        # A folder that merely leads to a toolchain is sealed too. Else the candidate could rename
        # it, and put its own standard library where the suite's process looks.
        above = trees.folders(*(path for path in rules if rules[path] == READ))
        leading = {path for path in above if os.path.dirname(path) in scratch}
        words, sealed = [], []
        for path in sorted({*rules, *leading} - {"/"}):
            access = access_to(path, rules)
            is_new = access != access_to(os.path.dirname(path), rules)
            if path in scratch:
                words += self.tmpfs(path)
            elif is_new and access != HIDE and os.path.islink(path) and os.path.isfile(path):
                words += ["--symlink", os.path.realpath(path), path]  # programs look beside it
            elif is_new and access != HIDE:
                words += ["--ro-bind" if access == READ else "--bind", os.path.realpath(path), path]
            elif (is_new or path in leading) and access == HIDE and os.path.isdir(path):
                words += ["--tmpfs", path]
                sealed.append(path)
            elif is_new and os.path.exists(path):
                words += ["--ro-bind", os.devnull, path]
        return words, sealed

    def tmpfs(self, path: str, size: int = limits.DISK_BYTES) -> list[str]:
        return [*(["--size", str(size)] if self.has_sizes else []), "--tmpfs", path]


def fill_standard_streams() -> None:
    """A daemon may have closed these. What we hand to bubblewrap must not get their numbers."""
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(spare)


def room_for(workspace: trees.Tree) -> int:
    """For the files as they are, in whole pages, and for what the tests write."""
    page = os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 4096
    return limits.DISK_BYTES + sum(trees.size(entry) + page for entry in workspace.values())


def launchers() -> Iterator[tuple[str, ...]]:
    """Ways to start the candidate's process with no view of the suite, the better one first.

    Under root the kernel refuses a second /proc. The outer one then stays, read-only: it lists
    the suite's process, but gives no way into it from another user namespace. Landlock serves
    where namespaces cannot nest at all.
    """
    start = [os.path.abspath(which("bwrap") or "bwrap"), "--unshare-user", "--unshare-pid"]
    start += ["--cap-drop", "ALL", "--dev-bind", "/", "/"]
    hide = ["--tmpfs", PRIVATE, "--remount-ro", PRIVATE, "--"]
    is_root = sys.platform == "linux" and os.getuid() == 0
    if not is_root:
        yield (*start, "--proc", "/proc", *hide)
    yield (*start, "--ro-bind", "/proc", "/proc", *hide)
    yield landlock.hiding(PRIVATE)


def remedy() -> str:
    if sys.platform != "linux":
        return "use Linux, or the kit with --sandbox podman:IMAGE or docker:IMAGE"
    if not which("bwrap"):
        return "install bubblewrap, as with: sudo apt install bubblewrap"
    if APPARMOR_RULE.exists() and APPARMOR_RULE.read_text().strip() == "1":
        return "give bubblewrap an AppArmor profile, as docs/sandboxes.md shows"
    return "allow bubblewrap its user namespaces, as docs/sandboxes.md shows"
