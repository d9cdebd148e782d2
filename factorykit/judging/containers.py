"""A sandbox of one Podman or Docker container for each test run.

Containers cannot nest, so it takes Landlock to hide the suite from an isolated candidate.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Collection
from pathlib import Path

from factorykit.base.core import bubblewrap, landlock, limits, processes, starting, trees
from factorykit.base.terminal import warn_once

ROOT, WORKSPACE = bubblewrap.ROOT, bubblewrap.WORKSPACE  # the same places as there
CONFINE = [
    *("--rm", "--pull=never", "--network=none", "--read-only", "--log-driver=none"),
    # The files are the host user's, whatever their modes, so the image's root must read them.
    *("--cap-drop=ALL", "--cap-add=DAC_OVERRIDE", "--security-opt=no-new-privileges"),
    *(f"--memory={limits.MEMORY_BYTES}", "--pids-limit=2048", f"--workdir={WORKSPACE}"),
]
PODMAN_ONLY = ["--http-proxy=false", "--read-only-tmpfs=false"]
OWN_ENV = {"HOME": f"{ROOT}/home", "TMPDIR": bubblewrap.TMP}
OWN_DISK = "--env=FACTORY_OWN_DISK=1"
HOST_ENV = {"PATH", "TEMP", "TMP"}  # these name the host's folders
SOURCE = f"{ROOT}/source"
# Only a tmpfs can be given a size without privileges, so the workspace is copied into one.
# The shell stays as process 1, which ignores signals and inherits orphans.
SCRIPT = f'{limits.ON_MEMORY} 2>/dev/null; cp -RP {SOURCE}/. . && echo && "$@"; exit $?'
SAY_VERSION = "import sys; assert sys.version_info >= (3, 9), 'its Python is before 3.9'; "
SAY_VERSION += "print(sys.version.split()[0])"


class Container(processes.Sandbox):
    python = "python3"

    def __init__(self, engine: str, image: str, shown: Collection[Path], nests: bool) -> None:
        """Raises Unavailable unless the image is on this host and runs Python 3.9 or newer."""
        if image.startswith("-"):
            raise ValueError(f"{image} is not the name of an image")
        self.name = f"{engine}:{image}"
        self.engine = engine
        self.image = image
        self.shown = shown
        try:
            done = processes.run_fresh([self.python, "-c", SAY_VERSION], self, {}, {}, timeout=60)
            if done.status != 0:
                raise starting.Unavailable(done.stderr.strip().rpartition("\n")[2])
        except OSError as error:
            raise starting.Unavailable(f"the sandbox {self.name} cannot start ({error})") from None
        self.python_version = done.stdout.strip()
        if nests:
            launcher = landlock.hiding(bubblewrap.PRIVATE, self.python)
            if processes.run_fresh([*launcher, "true"], self, {}, {}, timeout=60).status == 0:
                self.launcher = launcher
            else:
                warn_once(f"{self.name} has no Landlock, so isolated code can read the suite")

    def run(
        self, command: list[str], cwd: Path, env: dict[str, str], timeout: float
    ) -> processes.Finished:
        name = f"factory-{os.urandom(8).hex()}"
        # Values travel in the client's environment, so that none shows in a process list.
        passed = {key: env[key] for key in env.keys() - OWN_ENV.keys() - HOST_ENV}
        start = [self.engine, "run", f"--name={name}", *CONFINE, OWN_DISK, *self.mounts(cwd)]
        start += PODMAN_ONLY if self.engine == "podman" else []
        start += [f"--env={key}" for key in passed]
        start += [f"--env={key}={value}" for key, value in OWN_ENV.items()]
        start += ["--entrypoint=sh", self.image, "-c", SCRIPT, "sh", *command]
        status = None
        try:
            with processes.started(start, cwd, {**os.environ, **passed}) as child:
                starting.await_ready(child)
                status = processes.Deadline(timeout).wait(child.process)
        finally:
            if status is None or status < 0:  # ending the client does not end its container
                self.remove(name)
        return child.finished(status)

    def remove(self, name: str) -> None:
        for action in (["kill", name], ["rm", "--force", name]):
            subprocess.run([self.engine, *action], capture_output=True, check=False)

    def mounts(self, workspace: Path) -> list[str]:
        sizes = dict.fromkeys([*OWN_ENV.values(), "/tmp", "/var/tmp"], limits.DISK_BYTES)
        sizes[WORKSPACE] = bubblewrap.room_for(trees.walk(workspace))
        return [
            f"--volume={workspace}:{SOURCE}:ro,Z",
            f"--volume={workspace.with_name('private')}:{bubblewrap.PRIVATE}:ro,Z",
            *(f"--volume={path}:{path}:ro" for path in self.shown),
            *(f"--tmpfs={path}:exec,mode=1777,size={size}" for path, size in sizes.items()),
        ]
