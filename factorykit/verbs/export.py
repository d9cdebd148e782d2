"""Package a task so that it needs nothing from here: for Docker or Podman, or as a Harbor task.

examples:
  factorykit export t1-insurance --to docker packages/t1
  factorykit export t1-insurance --to harbor harbor-tasks/t1 --base python:3.12-slim
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

from factorykit.base.core import Task, environments, records
from factorykit.base.files import write_folder
from factorykit.base.terminal import listing, say, say_json, tell
from factorykit.export import contents
from factorykit.tasks import finding, installing, pins
from factorykit.verbs import options

BASE = "docker.io/library/python:{}-slim"
PYTHON = "3.13"


def configure(parser: ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    parser.add_argument("--to", choices=["docker", "harbor"], required=True, help="the format")
    parser.add_argument(
        "--base",
        metavar="IMAGE",
        help=f"the image to build on, with Python 3.9 or newer (default: {BASE.format(PYTHON)}, "
        "or that of the Python with which the task's packages were recorded)",
    )
    options.add_json(parser)


def main(args: Namespace) -> int:
    task = finding.find(args.task)
    records.require_unused(args.folder)
    check_exportable(task, args.folder)
    base = usual_base(task) if args.base is None else args.base
    if not re.fullmatch(r"\w[\w.:/@-]*", base):
        raise ValueError(f"--base takes the name of an image, not {base!r}")
    write_folder(args.folder, contents.package(task, args.to, base))
    warn_of_what_stays(task)
    if args.json:
        say_json({"task": task.id, "to": args.to, "folder": str(args.folder)})
    else:
        say(f"Wrote {args.folder}. {args.folder / 'README.md'} has the commands to run it.")
    return 0


def check_exportable(task: Task, folder: Path) -> None:
    baseline = (task.root / task.baseline).resolve()
    if folder.resolve().is_relative_to(baseline):
        raise ValueError(f"{folder} is inside the baseline; name a folder outside it")
    pins.require(task)
    for secret in map(Path.resolve, [task.path, task.suite, task.reference]):
        if secret.is_relative_to(baseline):
            raise ValueError(
                f"the baseline holds {secret}, which the agent must not see; move the baseline "
                "to a folder of its own"
            )


def usual_base(task: Task) -> str:
    version = installing.python_version(environments.read_lists(task)) or PYTHON
    if re.fullmatch(r"3\.[0-8]", version):
        tell(f"warning: the packages are for Python {version}, but the grader needs 3.9 or newer")
        version = "3.9"
    return BASE.format(version)


def warn_of_what_stays(task: Task) -> None:
    local = installing.local_sources(environments.read_lists(task))
    if paths := task.meta_list("read_only") + local:
        tell(f"warning: not packaged, so the base image must hold: {listing(paths)}")
    if names := task.env:
        tell(f"warning: not packaged, so set them when grading: {listing(names)}")
    if not task.reference.is_dir():
        tell(f"warning: {task.id} has no reference, so the package has no solution/")
