"""Giving a workspace the task's tests and runner configuration, and running a command there."""

from __future__ import annotations

import errno
import glob
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypedDict

from _runner.paths import folders
from support import conventions, files, wiring
from support.commands import REPORT, execute, runner_of

LARGEST_REPORT = 100_000_000  # bytes
IMPORT = re.compile(rb"(?m)^[ \t]*(?:from|import) (?:[^(\n]*\([^)]*|.*)")  # with its brackets
LEAST_ROOM = 1_000_000  # bytes; with less, a disk counts as full


class Staging(TypedDict):
    """Plain data, since in an isolated task it is sent to the candidate's process."""

    command: list[str]
    setup: list[list[str]]
    report: str
    path: list[str]  # folders to put before PATH
    in_place: bool  # nothing looks at the workspace afterwards, so no copy is needed
    present: list[str]  # the workspace's files that take part
    aside: list[str]  # and those that do not
    hidden: dict[str, bytes]
    tools: dict[str, bytes]
    orders: dict[str, object]


class Aftermath(TypedDict):
    root: str
    failed: str  # the set-up command that failed, if one did
    status: int
    output: str
    reports: list[bytes]
    trouble: str  # why the host could not do its part
    is_full: bool  # whether the disk was, in the end


def test_folders(names: Iterable[str]) -> set[str]:
    """The folders named as test folders that hold these files."""
    above = folders(*names)
    return {folder for folder in above if folder.rpartition("/")[2] in conventions.TEST_FOLDERS}


def set_aside(present: list[str], hidden: list[str], keep: list[str], node: bool) -> list[str]:
    """The workspace's files that have no say in a run. Case is ignored, as some disks do."""
    kept = set(files.select(present, keep))
    placed = {name.lower() for name in hidden}
    above = folders(*placed)
    # Node runs whatever lies in any test folder.
    cleared = {*conventions.TEST_FOLDERS, *test_folders(present if node else placed)}
    # tests.py would be imported in place of tests/, and test_x/ or test_x.so in place of test_x.py.
    own = placed | {name.lower() for name in kept}
    modules = {name[:-3] for name in own if name.endswith(".py")} | test_folders(own)
    module_suffix = re.compile(r"(\.[^./]+)?\.(py|so|pyd)$")

    above_each = {name: folders(name.lower()) for name in present}
    loose = [name for name in present if cleared.isdisjoint(above_each[name])]
    helpers = imported_helpers([name for name in loose if name not in own])

    def goes(name: str) -> bool:
        path, parents = name.lower(), above_each[name]
        if path in above or not placed.isdisjoint([path, *parents]):
            return True  # it is in the way of a hidden file
        has_a_say = (
            not modules.isdisjoint([path, *parents, module_suffix.sub("", path)])
            or not cleared.isdisjoint(parents)
            or conventions.is_configuration(name)
            or (conventions.is_test_file(name) and name not in helpers)
        )
        # Only the baseline can hold a link.
        return has_a_say and name not in kept and not os.path.islink(name)

    return list(filter(goes, present))


def imported_helpers(names: list[str]) -> set[str]:
    """The Python files that are named like tests, but which the source imports."""
    python = [name for name in names if name.endswith(".py") and os.path.isfile(name)]
    unused = set(filter(conventions.is_test_file, python))
    sources = [name for name in python if name not in unused] if unused else []
    for source in sources:  # it grows
        lines = IMPORT.findall(Path(source).read_bytes())
        words = set(re.findall(r"\w+", b" ".join(lines).decode(errors="replace")))
        used = {name for name in unused if Path(name).stem in words}
        sources += used
        unused -= used
    return set(filter(conventions.is_test_file, sources))


def run(job: Staging, hear: Callable[[bytes], None]) -> Aftermath:
    """It stands alone, to be sent beside the candidate. `hear` gets the events as they come."""
    outcome = Aftermath(
        root="", failed="", status=0, output="", reports=[], trouble="", is_full=False
    )
    scratch = ""
    try:
        scratch = os.path.realpath(tempfile.mkdtemp(prefix="run-"))
        tools = os.path.join(scratch, "tools")
        outcome["root"] = prepare(job, os.path.join(scratch, "workspace"))
        orders = json.dumps({**job["orders"], "workspace": outcome["root"]})
        write(tools, {**job["tools"], "orders.json": orders.encode(), "events": b""})
        run_commands(job, tools, outcome, hear)
        rooms = [shutil.disk_usage(folder).free for folder in (".", scratch)]
        is_refused = os.strerror(errno.ENOSPC) in outcome["output"] and not outcome["reports"]
        if "FACTORY_OWN_DISK" not in os.environ:  # a sandbox's own is filled by this run alone
            outcome["is_full"] = is_refused or min(rooms) < LEAST_ROOM
    except OSError as error:
        outcome["trouble"] = str(error)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return outcome


def prepare(job: Staging, copy: str) -> str:
    """The folder to run in: the workspace itself, or else `copy`."""
    if not job["in_place"]:
        os.mkdir(copy)
        for name in job["present"]:
            if os.path.islink(name) or os.path.isfile(name):
                Path(copy, name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(name, Path(copy, name), follow_symlinks=False)
        write(copy, job["hidden"])
        return copy

    same = {name for name in job["aside"] if is_written(name, job["hidden"].get(name))}
    gone = [name for name in job["aside"] if name not in same]
    for name in gone:
        os.remove(name)
    for folder in sorted(folders(*gone) - {"."}, reverse=True):
        if not os.listdir(folder):  # Python would import it, as an empty package
            os.rmdir(folder)
    write(".", {name: data for name, data in job["hidden"].items() if name not in same})
    return os.path.realpath(".")


def is_written(name: str, data: bytes | None) -> bool:
    if data is None or data.startswith(b"#!") or os.path.islink(name):
        return False
    with open(name, "rb") as file:
        return file.read(len(data) + 1) == data


def write(folder: str, contents: dict[str, bytes]) -> None:
    for name, data in contents.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if data.startswith(b"#!"):  # a download loses the execute bit
            path.chmod(0o755)


def run_commands(
    job: Staging, tools: str, outcome: Aftermath, hear: Callable[[bytes], None]
) -> None:
    root = outcome["root"]
    env = {**wiring.guarding(tools), "PWD": root}
    env["PATH"] = os.pathsep.join([*job["path"], *os.get_exec_path()])

    def succeeds(words: list[str], meanwhile: Callable[[], None] = lambda: None) -> bool:
        outcome["status"], out, err = execute(words, root, env, meanwhile=meanwhile)
        outcome["output"] = out[-4000:].decode(errors="replace") + err
        return outcome["status"] == 0

    for words in job["setup"]:
        if not succeeds(words):
            outcome["failed"] = shlex.join(words)
            return

    report = os.path.join(tools, "report.xml")
    pattern = glob.escape(report)
    if job["report"]:
        pattern = os.path.join(glob.escape(root), job["report"])
    for stale in reports(pattern):  # Gradle and nextest leave the last one after a compile error
        os.remove(stale)
    env.update(wiring.watching(tools))
    command = wiring.wire_command(job["command"], tools)
    if not runner_of(command):
        wiring.wire_scripts(command, tools, root, sorted({*job["present"], *job["hidden"]}))
    with open(os.path.join(tools, "events"), "rb", buffering=0) as events:

        def listen() -> None:
            events.seek(0, os.SEEK_CUR)  # some C libraries read nothing more after an end of file
            hear(events.read(LARGEST_REPORT) or b"")

        succeeds(filled_in(command, report, root), listen)

    for path in reports(pattern):
        if os.path.getsize(path) > LARGEST_REPORT:
            raise OSError("the report is over the limit of 100 MB")
        outcome["reports"].append(Path(path).read_bytes())


def filled_in(command: list[str], report: str, root: str) -> list[str]:
    place = shlex.quote(report) if command[:2] == ["sh", "-c"] else report
    return [part for word in command for part in expand(word.replace(REPORT, place), root)]


def expand(word: str, folder: str) -> list[str]:
    """As a shell would expand `test/*.js`."""
    found = glob.glob(os.path.join(glob.escape(folder), word)) if "*" in word else []
    return sorted(os.path.relpath(path, folder) for path in found) or [word]


def reports(pattern: str) -> list[str]:
    """A folder stands for the XML files in it."""
    found = glob.glob(pattern, recursive=True)
    found += glob.glob(os.path.join(pattern, "**", "*.xml"), recursive=True)
    return sorted({path for path in found if os.path.isfile(path)})
