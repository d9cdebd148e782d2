"""Building a task's environment with venv and pip, or npm. Only `validate --install` does it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from factorykit.base import locks
from factorykit.base.core import Task, environments, packages, trees
from factorykit.base.terminal import tell

# The list is complete, and a dependency must not bring a release of the project itself.
PIP = ["-m", "pip", "install", "--no-deps", "--no-input", "--disable-pip-version-check"]
NPM = ["--include=dev", "--no-audit", "--no-fund"]


class Installer:
    def __init__(self) -> None:
        self.failures: dict[Path, str] = {}  # so that tasks with the same lists try only once

    def provide(self, task: Task) -> None:
        """Build the task's environment, unless it is there."""
        if not task.environment or is_there(task):
            return
        lists = environments.read_lists(task)
        folder = environments.built_folder(task, lists)
        with locks.guarding(folder):
            (folder.parent / ".gitignore").write_text("*\n")
            if folder not in self.failures and not is_there(task):  # another may have built it
                tell(f"Installing the packages of {task.id} in {folder}")
                try:
                    build(folder, lists)
                    environments.find(task)
                except ValueError as error:
                    self.failures[folder] = f"cannot install {task.environment}: {error}"
        if folder in self.failures:
            raise ValueError(self.failures[folder])


def is_there(task: Task) -> bool:
    with suppress(environments.Missing):
        return bool(environments.find(task))
    return False


def build(folder: Path, lists: packages.Lists) -> None:
    """Until the mark is written nothing uses the folder, so a kill leaves no half of one."""
    (folder / environments.BUILT_AT).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    trees.lay_out(folder, {name: trees.File(data) for name, data in lists.items()})
    if packages.REQUIREMENTS in lists:
        call(folder, interpreter(python_version(lists)), "-m", "venv", "venv")
        call(folder, str(environments.python_of(folder / "venv")), *pip_arguments(lists))
    if packages.PACKAGE in lists:
        call(folder, "npm", *npm_arguments(lists))
        (folder / "node_modules").mkdir(exist_ok=True)  # npm makes none for no packages
    (folder / environments.BUILT_AT).write_bytes(bytes(folder))


def pip_arguments(lists: packages.Lists) -> list[str]:
    wheels = [f"./{name}" for name in lists if name.endswith(".whl")]
    return [*PIP, "-r", packages.REQUIREMENTS, *wheels]


def npm_arguments(lists: packages.Lists) -> list[str]:
    lock = lists.get(packages.LOCK, b"")
    # Unless the lock has peers of its own, npm must not look for any that the list lacks.
    peers = [] if re.search(rb'"peer":\s*true', lock) else ["--legacy-peer-deps"]
    return ["ci", *peers, *NPM] if lock else ["install", "--install-links", *peers, *NPM]


def local_sources(lists: packages.Lists) -> list[str]:
    """The paths of this machine from which packages are to be installed."""
    return re.findall(r"@ file://(\S+)", trees.decode(lists.get(packages.REQUIREMENTS, b"")))


def python_version(lists: packages.Lists) -> str | None:
    """Such as `3.12`, where the list begins by saying which Python it was made with."""
    match = re.match(rb"# python (3\.\d+)", lists.get(packages.REQUIREMENTS, b""))
    return match[1].decode() if match else None


def interpreter(version: str | None) -> str:
    own = f"{sys.version_info.major}.{sys.version_info.minor}"
    if version in (None, own):
        return sys.executable
    with suppress(ValueError):  # a version manager puts names on PATH that do not start
        call(Path.cwd(), f"python{version}", "-c", "")
        return f"python{version}"
    tell(f"warning: python{version} is not on PATH, so the packages go into Python {own}")
    return sys.executable


def call(folder: Path, name: str, *arguments: str) -> None:
    if not (program := shutil.which(name)):
        raise ValueError(f"{name} is not installed")
    # With the user's PYTHONPATH, pip would take packages there for installed.
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        [program, *arguments], cwd=folder, env=env, input=b"", capture_output=True
    )
    if done.returncode:
        ending = " ".join((done.stdout + done.stderr).decode(errors="replace").split())[-600:]
        raise ValueError(f"{Path(name).name} {' '.join(arguments[:2])} failed: {ending}")
