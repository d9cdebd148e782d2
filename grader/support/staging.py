"""A copy of the workspace whose tests and runner configuration are the task's, and a run there."""

from __future__ import annotations

import glob
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from support import conventions, files
from support.commands import REPORT, TOOLS, execute


def test_folders(names: Iterable[str]) -> set[str]:
    """The folders named as test folders that hold these files."""
    above = {folder for name in names for folder in files.folders(name)}
    return {folder for folder in above if folder.rpartition("/")[2] in conventions.TEST_FOLDERS}


def set_aside(present: list[str], hidden: list[str], keep: list[str], node: bool) -> list[str]:
    """The workspace's files that have no say in a run. Case is ignored, as some disks do."""
    kept = {name for name in present if files.under(name, keep)}
    placed = {name.lower() for name in hidden}
    above = {folder for name in placed for folder in files.folders(name)}
    cleared = {
        *conventions.TEST_FOLDERS,
        *test_folders(present if node else placed),
    }  # Node runs them all
    # tests.py would be imported in place of tests/, and test_x/ or test_x.so in place of test_x.py.
    modules = {name.lower()[:-3] for name in [*hidden, *kept] if name.endswith(".py")}
    modules |= test_folders(name.lower() for name in [*hidden, *kept])

    def goes(name: str) -> bool:
        lower = name.lower()
        path = {lower, *files.folders(lower)}
        if lower in above or path & placed:
            return True
        if name in kept or os.path.islink(name):  # only the baseline can hold a link
            return False
        if path & modules or re.sub(r"(\.[^./]+)?\.(py|so|pyd)$", "", lower) in modules:
            return True
        return (
            bool(cleared & {*files.folders(lower)})
            or conventions.is_configuration(name)
            or conventions.is_test_file(name)
        )

    return list(filter(goes, present))


def run(job: dict[str, Any]) -> dict[str, Any]:
    """Run a job's commands in a fresh copy. It stands alone, to be sent beside the candidate."""
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="run-"))
    copy, tools = os.path.join(scratch, "workspace"), os.path.join(scratch, "tools")
    try:
        lay_out(copy, job["copied"], job["hidden"])
        lay_out(tools, [], job["tools"])
        return {"root": copy, **run_commands(job, copy, tools)}
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def lay_out(folder: str, copied: list[str], written: dict[str, bytes]) -> None:
    os.mkdir(folder)
    for name in [*copied, *written]:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        if name in written:
            Path(folder, name).write_bytes(written[name])
            if written[name].startswith(b"#!"):  # a download loses the execute bit
                Path(folder, name).chmod(0o755)
        elif os.path.islink(name) or os.path.isfile(name):
            shutil.copy(name, Path(folder, name), follow_symlinks=False)


def run_commands(job: dict[str, Any], copy: str, tools: str) -> dict[str, Any]:
    env = job["env"] | {"PYTHONPATH": tools, "SUPPORT_WORKSPACE": copy, "PWD": copy}
    env["PATH"] = os.pathsep.join([*job["path"], *os.get_exec_path()])
    report = os.path.join(tools, "report.xml")
    pattern = (
        os.path.join(glob.escape(copy), job["report"]) if job["report"] else glob.escape(report)
    )
    for words in job["setup"]:
        status, out, err = execute(words, copy, env)
        if status:
            output = out[-4000:].decode(errors="replace") + err
            return {"failed": shlex.join(words), "status": status, "output": output, "reports": []}
    for stale in reports(pattern):  # Gradle and nextest leave the last one after a compile error
        os.remove(stale)
    place = shlex.quote(report) if job["command"][:2] == ["sh", "-c"] else report
    words = [word.replace(REPORT, place).replace(TOOLS, tools) for word in job["command"]]
    # A command's own PYTHONPATH must not switch the import guard off.
    words = [word.replace("PYTHONPATH=", f"PYTHONPATH={tools}{os.pathsep}") for word in words]
    status, out, err = execute([at for word in words for at in expand(word, copy)], copy, env)
    found = [Path(path).read_bytes() for path in reports(pattern) if os.path.getsize(path) < 1e8]
    output = out[-4000:].decode(errors="replace") + err
    return {"failed": "", "status": status, "output": output, "reports": found}


def expand(word: str, folder: str) -> list[str]:
    """As a shell would expand `test/*.js`."""
    found = glob.glob(os.path.join(glob.escape(folder), word)) if "*" in word else []
    return sorted(os.path.relpath(path, folder) for path in found) or [word]


def reports(pattern: str) -> list[str]:
    """A folder stands for the XML files in it."""
    found = glob.glob(pattern, recursive=True)
    found += glob.glob(os.path.join(pattern, "**", "*.xml"), recursive=True)
    return sorted({path for path in found if os.path.isfile(path)})
