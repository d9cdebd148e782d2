"""What one `factorykit.reward` costs on a repository of real size.

    pip install pytest asgiref sqlparse
    pip download --no-deps --no-binary django django==5.1.4
    python bench/large_repository.py Django-5.1.4.tar.gz

The yardstick is copying the tree and running the same pytest file there. The task is made by
`new --from-git`, from a small fix that this script commits. It exits 1 if a target is missed.
Run it on an idle machine.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import NUMBERS, PROJECT, Figure, interleaved, python, report

sys.path.insert(0, str(PROJECT))

import factorykit  # noqa: E402
from factorykit.files import scratch_folder  # noqa: E402

TARGET = 1.5
ROUNDS = 7
SOURCE = "django/utils/text.py"
FIX = "\n\ndef shout(text):\n    return text.upper()\n"
TEST_FILE = "tests/utils_tests/test_shout.py"
TESTS = """\
from django.utils import text


def test_shout():
    assert text.shout("a") == "A"


def test_capfirst():
    assert text.capfirst("ab") == "Ab"
"""


def commit(repository: Path) -> None:
    git = ["git", "-C", str(repository), "-c", "user.name=b", "-c", "user.email=b@localhost"]
    for words in (["init", "-q"], ["add", "--all"], ["commit", "-qm", "A step"]):
        subprocess.run([*git, *words], check=True)


def make_task(sdist: Path, scratch: Path) -> None:
    """The set goes to set/, and the fixed tree to fixed/."""
    shutil.unpack_archive(sdist, scratch / "unpacked")
    [top] = (scratch / "unpacked").iterdir()
    repository = shutil.copytree(top, scratch / "repository")  # root unpacks with others' ids
    commit(repository)
    with (repository / SOURCE).open("a") as source:
        source.write(FIX)
    (repository / TEST_FILE).write_text(TESTS)
    commit(repository)
    shutil.copytree(repository, scratch / "fixed", ignore=shutil.ignore_patterns(".git"))

    (scratch / "set").mkdir()
    words = ["new", "shout", "--from-git", repository, "HEAD~", "HEAD", "--request", "Add shout."]
    started = time.perf_counter()
    python("-m", "factorykit", *words, "--test", f"pytest {TEST_FILE}", cwd=scratch / "set")
    print(f"new --from-git takes {time.perf_counter() - started:.0f} s")


def copy_and_test(scratch: Path) -> None:
    """The copy is removed at the very end, outside the measured time."""
    copy = shutil.copytree(scratch / "fixed", scratch / f"copy-{next(NUMBERS)}")
    python("-B", "-m", "pytest", TEST_FILE, cwd=copy)


def reward(scratch: Path, sandbox: str, whole: bool) -> None:
    folder = scratch / ("fixed" if whole else "set/candidates/shout/reference")
    task = scratch / "set/tasks/shout.json"
    if factorykit.reward(task, folder, sandbox=sandbox, whole=whole) != 1:
        sys.exit("the fix was not accepted")


def measure(scratch: Path) -> list[Figure]:
    jobs: dict[str, Callable[[], object]] = {"bare": partial(copy_and_test, scratch)}
    for sandbox in ("none", "bwrap"):
        jobs[f"changed files, sandbox {sandbox}"] = partial(reward, scratch, sandbox, False)
        jobs[f"whole copy, sandbox {sandbox}"] = partial(reward, scratch, sandbox, True)
    seconds = interleaved(ROUNDS, jobs)
    bare = seconds.pop("bare")
    print(f"copying the tree and running pytest takes {bare:.2f} s")
    return [Figure(f"reward ({name}) / that", seconds[name] / bare, TARGET) for name in seconds]


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        sys.exit(__doc__)
    # The task's `pytest` is then this interpreter's.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with scratch_folder() as scratch:
        make_task(Path(arguments[0]), scratch)
        return report(measure(scratch))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
