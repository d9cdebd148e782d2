"""Calling git so that no setting of the user's, and no repository around us, changes the answer."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from factorykit.files import scratch_folder

Git = Callable[..., "subprocess.CompletedProcess[bytes]"]


@contextmanager
def detached(work_tree: Path) -> Iterator[Git]:
    """`git(*arguments, data=b"")` for a plain folder, whose files it takes byte for byte."""
    with scratch_folder() as store:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_DIR": str(store), "GIT_WORK_TREE": str(work_tree), "LC_ALL": "C"}
        env |= {"GIT_CONFIG_NOSYSTEM": "1", "HOME": str(store), "XDG_CONFIG_HOME": str(store)}

        def git(*arguments: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
            try:
                command = ["git", *arguments]
                done = subprocess.run(
                    command, input=data, cwd=work_tree, env=env, capture_output=True
                )
            except FileNotFoundError:
                raise OSError(
                    "git is needed for patches and .gitignore, but not installed"
                ) from None
            if done.returncode < 0 or b"No space left on device" in done.stderr:
                raise OSError(f"git could not finish: {done.stderr.decode(errors='replace')}")
            return done

        git("init", "--quiet", "--template=").check_returncode()
        (store / "info").mkdir(exist_ok=True)
        (store / "info/attributes").write_text("* -text -ident -filter -working-tree-encoding\n")
        yield git
