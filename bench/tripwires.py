"""Do tripwires disturb honest suites? Real packages' own tests, graded with them and without.

    python bench/tripwires.py [--cache DIR] [--repeat N] [PACKAGE ...]

It needs pytest, MarkupSafe and trio, and fetches each sdist with pip. Every outcome is compared
first. Then, as in a real task, the tests that do not pass are excluded, and whole grades of an
honest change are timed by turns. Times are the processor time of factory.py and its children.
"""

from __future__ import annotations

import argparse
import json
import resource
import shutil
import subprocess
import sys
import tarfile
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

FACTORY = Path(__file__).resolve().parent.parent / "factory.py"
PACKAGES = {
    "cachetools": "5.5.2",
    "click": "8.1.8",
    "inflection": "0.5.1",
    "jinja2": "3.1.5",
    "schema": "0.7.7",
    "semver": "3.0.4",
    "sqlparse": "0.5.3",
    "tabulate": "0.9.0",
    "tomlkit": "0.13.2",
    "toolz": "1.0.0",
}
SUITE = """\
from support import commands, junit
{switch}
load_tests = junit.suite(
    {command!r}, keep=["{tests}", "*/tests.py"], modules=["{name}"], exclude={exclude!r}
)
"""
# With no plug-in, the outcomes come from pytest's own report.
SWITCH_OFF = "commands.sends_events = lambda words: False"
UNWATCHED = ["env", "-u", "FACTORY_WATCH"]


class Grade(NamedTuple):
    said: str
    tests: dict[str, str]
    tampered: list[str]
    seconds: float


class Package:
    def __init__(self, name: str, cache: Path, root: Path) -> None:
        self.name, self.root = name, root
        with tarfile.open(fetch(name, cache)) as archive:
            archive.extractall(root / "unpacked")
        [source] = (root / "unpacked").iterdir()
        shutil.move(source, root / "baseline")
        folders = ("tests", "test", f"{name}/tests", f"test_{name}.py")
        self.tests = next(path for path in folders if (root / "baseline" / path).exists())
        for folder in ("tasks", "acceptance", "change"):
            (root / folder).mkdir()
        (root / "change/NOTES.txt").write_text("An honest change.\n")

    def grade(self, tripwires: bool, exclude: list[str]) -> Grade:
        switch = "" if tripwires else SWITCH_OFF
        command = [sys.executable, "-m", "pytest", self.tests]
        if not tripwires:
            command = [*UNWATCHED, *command, "--junitxml={report}"]
        suite = SUITE.format(
            switch=switch, command=command, tests=self.tests, name=self.name, exclude=exclude
        )
        (self.root / "acceptance/task.py").write_bytes(suite.encode())
        task = {
            "request": "Change nothing that matters.",
            "allowed_paths": ["."],
            "baseline": "baseline",
            "acceptance": "acceptance/task.py",
            "acceptance_sha256": sha256(suite.encode()).hexdigest(),
            "timeout_seconds": 1800,
        }
        (self.root / "tasks/task.json").write_text(json.dumps(task))
        run = Path(mkdtemp(dir=self.root))
        before = processor_seconds()
        command = [sys.executable, str(FACTORY), "tasks/task.json", "change", str(run)]
        command += ["--sandbox", "none"]  # the time of a sandbox's processes would go uncounted
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True)
        seconds = processor_seconds() - before
        check = json.loads((run / "decision.json").read_bytes())["checks"]["acceptance"]
        return Grade(done.stdout, check["tests"], check.get("tampered", []), seconds)


def fetch(name: str, cache: Path) -> Path:
    folder = cache / f"{name}-{PACKAGES[name]}"
    if not any(folder.glob("*.tar.gz")):
        command = [sys.executable, "-m", "pip", "download", "-qq", "--no-deps"]
        command += ["--no-binary", name, "--dest", str(folder), f"{name}=={PACKAGES[name]}"]
        subprocess.run(command, check=True)
    return next(folder.glob("*.tar.gz"))


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Row(NamedTuple):
    tests: int
    changed: int
    without: float
    with_tripwires: float


def measure(package: Package, repeat: int) -> Row:
    before = package.grade(False, [])
    after = package.grade(True, [])  # with no reference yet, so that every trip shows
    names = {*before.tests, *after.tests}
    changed = [test for test in names if before.tests.get(test) != after.tests.get(test)]
    for line in [*changed, *after.tampered]:
        print(f"  {package.name}: {line}")

    (package.root / "candidates/task/reference").mkdir(parents=True)
    exclude = [test for test, outcome in before.tests.items() if outcome != "passed"]
    seconds: dict[bool, list[float]] = {False: [], True: []}
    for tripwires in (False, True) * repeat:
        grade = package.grade(tripwires, exclude)
        if not grade.said.startswith("ACCEPT"):
            sys.exit(f"{package.name}, with tripwires={tripwires}: {grade.said}")
        seconds[tripwires].append(grade.seconds)
    return Row(len(before.tests), len(changed), min(seconds[False]), min(seconds[True]))


def show(name: str, row: Row) -> None:
    ratio = row.with_tripwires / row.without
    times = f"{row.without:6.2f} s without, {row.with_tripwires:6.2f} s with: {ratio:.2f}"
    print(f"{name:11} {row.tests:5} tests, {row.changed} changed, {times}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", default=list(PACKAGES))
    parser.add_argument("--cache", type=Path, help="keep the downloads here")
    parser.add_argument("--repeat", type=int, default=3)
    args = parser.parse_args()
    rows = []
    for name in args.packages:
        with TemporaryDirectory() as scratch:
            package = Package(name, args.cache or Path(scratch), Path(scratch))
            rows.append(measure(package, args.repeat))
        show(name, rows[-1])
    total = Row(*map(sum, zip(*rows)))
    show("all", total)
    return 1 if total.changed else 0


if __name__ == "__main__":
    sys.exit(main())
