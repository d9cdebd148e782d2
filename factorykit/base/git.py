"""The kit's one way to call git: in a user's repository, or on a plain folder."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from factorykit.base.files import scratch_folder

EXACT = "* -text -ident -filter -working-tree-encoding"  # the attributes that keep every byte
Git = Callable[..., "subprocess.CompletedProcess[bytes]"]


def run(
    repo: Path, *arguments: str, data: bytes = b"", variables: Mapping[str, str] | None = None
) -> bytes:
    """What git prints in a user's repository. A failure is a ValueError with git's own words."""
    done = call(repo, ["-c", "core.fsmonitor=false", *arguments], data, variables or {})
    if done.returncode:
        raise ValueError(f"{repo}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def has_remote(repo: Path) -> bool:
    """`git pull URL` names none, but leaves FETCH_HEAD."""
    return bool(run(repo, "remote") or run(repo, "rev-parse", "--revs-only", "FETCH_HEAD"))


@contextmanager
def detached(work_tree: Path) -> Iterator[Git]:
    """`git(*arguments, data=b"")` for a plain folder, whose files it takes byte for byte.

    No setting of the user's, and no repository around the folder, changes the answer.
    """
    with scratch_folder() as store:
        variables = dict.fromkeys(["GIT_DIR", "HOME", "XDG_CONFIG_HOME"], str(store))
        variables.update(GIT_WORK_TREE=str(work_tree), GIT_CONFIG_NOSYSTEM="1")

        def git(*arguments: str, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
            return call(work_tree, arguments, data, variables)

        git("init", "--quiet", "--template=").check_returncode()
        (store / "info").mkdir(exist_ok=True)
        (store / "info/attributes").write_text(EXACT + "\n")
        yield git


def call(
    folder: Path, arguments: Sequence[str], data: bytes, variables: Mapping[str, str]
) -> subprocess.CompletedProcess[bytes]:
    """The host's faults are an OSError, so that none passes for a fault of the input."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env.update(variables, LC_ALL="C")
    command = ["git", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, input=data, env=env, capture_output=True)
    except FileNotFoundError:
        raise OSError(
            "git is needed for patches, .gitignore and repositories, but not installed"
        ) from None
    if done.returncode < 0 or b"No space left on device" in done.stderr:
        raise OSError(f"git could not finish: {done.stderr.decode(errors='replace')}")
    return done


def names(output: bytes) -> list[str]:
    """The fields that git prints with -z."""
    return os.fsdecode(output).split("\0")[:-1]
