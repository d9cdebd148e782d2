"""A sandbox of Linux namespaces, made by bubblewrap. It sees only what is listed here."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from shutil import which
from typing import Any

from factorykit.sandboxes import layout, toolchains
from factorykit.sandboxes.bytecode import Precompiled
from factorykit.sandboxes.layout import DISK_BYTES, PRIVATE, SOURCE, TMP, WORKSPACE

CONFINE = ["--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"]


class Bubblewrap(Precompiled):
    name = "bwrap"

    def __init__(self, shown: Collection[Path], hidden: Collection[Path]) -> None:
        """Raises ValueError unless it works. `launcher` stays empty where it cannot nest."""
        program = which("bwrap") if sys.platform == "linux" else None
        if not program:
            raise ValueError("the sandbox bwrap cannot start: bubblewrap is not installed")
        home = Path.home().resolve()
        self.home = home if len(home.parts) > 1 else Path("/sandbox/home")
        self.prefix = [program, *CONFINE, *kernel_view(), *file_view(self.home, shown, hidden)]
        for launcher in launchers(program):
            with suppress(ValueError):
                layout.probe(self, [*launcher, self.python, "-c", ""])
                self.launcher = launcher
                return
        layout.probe(self, [self.python, "-c", ""])
        self.name = "bwrap-unnested"

    def run(self, command: list[str], cwd: Path, env: dict[str, str], timeout: float) -> Any:
        if not which(command[0], path=env.get("PATH")):  # an ERROR, as it is without a sandbox
            raise FileNotFoundError(f"the program {command[0]} is not installed")
        places = [
            *("--ro-bind", str(cwd), SOURCE, "--ro-bind", str(cwd.with_name("private")), PRIVATE),
            *writable(WORKSPACE, layout.workspace_bytes(cwd)),
            *writable(TMP),
            *("--remount-ro", "/", "--chdir", WORKSPACE),
        ]
        shell = ["/bin/sh", "-c", f'{layout.PREPARE}; exec "$@"', "sh"]
        env = env | {"TMPDIR": TMP, "HOME": str(self.home)}
        return super().run([*self.prefix, *places, *shell, *command], cwd, env, timeout)


def launchers(program: str) -> list[tuple[str, ...]]:
    """Ways to start the candidate's process with no view of the suite, the better one first.

    Under root the kernel refuses a second /proc. The outer one then stays, read-only: it lists
    the suite's process, but gives no way into it from another user namespace.
    """
    start = (
        program,
        "--unshare-user",
        "--unshare-pid",
        "--cap-drop",
        "ALL",
        "--dev-bind",
        "/",
        "/",
    )
    hide = ("--tmpfs", PRIVATE, "--remount-ro", PRIVATE, "--")
    procs = [("--proc", "/proc"), ("--ro-bind", "/proc", "/proc")]
    return [(*start, *proc, *hide) for proc in procs[1 if os.getuid() == 0 else 0 :]]


def kernel_view() -> list[str]:
    arguments = ["--proc", "/proc", "--dev", "/dev", *writable("/dev/shm"), "--remount-ro", "/dev"]
    if os.getuid() == 0:
        # User 0 could not nest. Whatever its number, it may write kernel settings unless covered.
        arguments += ["--uid", "1000", "--gid", "1000"]
        for path in ("/proc/sys", "/proc/sysrq-trigger"):
            arguments += ["--ro-bind-try", path, path]
    return arguments


def file_view(home: Path, shown: Collection[Path], hidden: Collection[Path]) -> list[str]:
    """Mounts from the root down, so that a deeper rule wins: a venv inside a hidden task set."""
    scratch = {home, Path("/tmp"), Path("/var/tmp")}
    hidden = {*hidden, *toolchains.system_secrets(), Path(tempfile.gettempdir()).resolve()}
    found = {*toolchains.system_folders(), *toolchains.toolchain_folders(shown)} - scratch - hidden
    asked = {Path(os.path.normpath(path)) for path in shown}
    visible = outermost(found | asked, scratch | hidden)
    scratch -= visible

    mounts = {path: writable(str(path)) for path in scratch}
    covered = {
        path / secret.relative_to(real)
        for path, real in ((path, path.resolve()) for path in visible)
        for secret in hidden - scratch
        if secret.is_relative_to(real) and secret.exists()
    }
    # A folder that merely leads to a toolchain is sealed too. Else the candidate could rename it,
    # and put its own standard library where the suite's process looks.
    leading = {top for path in visible for top in path.parents if top.parent in scratch} - scratch
    sealed = {path for path in covered if not path.is_file()} | (leading - visible)
    mounts |= {path: ["--ro-bind", str(path.resolve()), str(path)] for path in visible}
    mounts |= {path: ["--ro-bind", os.devnull, str(path)] for path in covered}
    mounts |= {path: ["--tmpfs", str(path)] for path in sealed}
    arguments = [word for path in sorted(mounts) for word in mounts[path]]
    return arguments + [word for path in sorted(sealed) for word in ("--remount-ro", str(path))]


def outermost(paths: set[Path], barriers: set[Path]) -> set[Path]:
    """The paths, and their real places, less those that a parent's mount already shows."""
    paths = paths | {path.resolve() for path in paths}

    def is_shown_by_parent(path: Path) -> bool:
        nearest = next((up for up in path.parents if up in paths or up in barriers), None)
        return nearest in paths and nearest not in barriers

    return {path for path in paths if not is_shown_by_parent(path)}


def writable(path: str, size: int = DISK_BYTES) -> list[str]:
    return ["--size", str(size), "--tmpfs", path]
