"""What someone who works on a task's code needs of its environment, and what they must not see."""

from __future__ import annotations

import ast
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from shutil import which
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from factorykit.base import git
from factorykit.base.core import Task, environments, packages, trees
from factorykit.base.files import write_folder
from factorykit.base.terminal import listing
from factorykit.tasks import pins


class Workbench(NamedTuple):
    environment: environments.Environment
    roots: list[str]  # the workspace's folders from which its Python modules are imported
    secrets: list[Path]  # where the fixed code lies: its repository, and installed copies

    def variables(self, workspace: Path) -> dict[str, str]:
        """The workspace comes first on Python's path, and so before an editable install."""
        variables = self.environment.variables()
        if self.roots:
            variables["PYTHONPATH"] = os.pathsep.join(str(workspace / root) for root in self.roots)
        return variables

    def link_packages(self, workspace: Path) -> None:
        """Node looks for packages beside the code. The link is litter, so it is never graded."""
        link = workspace / "node_modules"
        if self.environment.node_modules and not os.path.lexists(link):
            link.symlink_to(self.environment.node_modules, target_is_directory=True)


def of(task: Task) -> Workbench:
    """Raises ValueError, naming the package, if the task's environment is not there."""
    environment = environments.find(task)
    if not task.environment:
        environment = environments.Environment(named_venv(task), environments.linked_packages(task))
    secrets = repositories(task)
    if environment.venv:
        secrets += installed_copies(environment.venv, suite_option(task, "modules"))
    roots = python_roots(task) if environment.venv else suite_option(task, "roots")
    return Workbench(environment, roots, [path for path in secrets if path.exists()])


def python_roots(task: Task) -> list[str]:
    return suite_option(task, "roots") or [".", "src"]


def missing_programs(task: Task) -> list[str]:
    """Raises ValueError if a package of the task's environment is missing."""
    path = environments.find(task).variables().get("PATH")
    return [program for program in task.meta_list("requires") if not which(program, path=path)]


def require_programs(task: Task) -> None:
    if missing := missing_programs(task):
        raise ValueError(f"{task.id} needs a program that is missing; install {listing(missing)}")


def is_draft(task: Task) -> bool:
    return bool(re.match(r"DRAFT\b", task.request))


def is_published(task: Task) -> bool:
    """Whether the fix may be on the internet. Where nothing tells any more, it may."""
    if task.meta.get("remote") or "base_commit" in task.meta:  # the second is a data set's
        return True
    commits = texts(task.meta.get("commit"))
    for repo in repositories(task):
        with suppress(OSError, ValueError):  # it is gone, or another has taken its place
            git.run(repo, "rev-list", "--no-walk", "--quiet", "--all", "--end-of-options", *commits)
            return git.has_remote(repo)
    return "remote" not in task.meta and bool(commits or repositories(task))


def repositories(task: Task) -> list[Path]:
    return [task.root / os.path.expanduser(name) for name in texts(task.meta.get("repository"))]


def brief(task: Task) -> str:
    """The text of TASK.md: all that a builder is told. A draft is handed to nobody."""
    if is_draft(task):
        raise ValueError(
            f"the request of {task.id} is still a draft; write it in {task.path}, "
            "or for mined tasks run mine again with --describe"
        )
    parts = [f"# {task.id}", task.request.strip()]
    lists = {"You may change": task.allowed_paths, "You may not change": task.protected_paths}
    for heading, paths in lists.items():
        if paths:
            parts += [f"## {heading}", "\n".join(f"- `{path}`" for path in paths)]
    others = "A change to any other path is rejected."
    if "." in task.ignored_paths:
        others = "A change to any other path is set aside: the tests never see it."
    elif task.ignored_paths:
        ignored = ", ".join(f"`{path}`" for path in task.ignored_paths)
        others = f"Other changes under {ignored} are set aside, and the tests never see them."
        others += " Anything else is rejected."
    return "\n\n".join([*parts, others]) + "\n"


def write_workspace(task: Task, folder: Path) -> None:
    """The baseline and TASK.md, in a new or empty folder."""
    baseline = task.baseline_files()
    if task.baseline_sha256 not in ("", trees.digest_tree(baseline)):
        raise ValueError(pins.trouble(task))
    if folder.resolve().is_relative_to((task.root / task.baseline).resolve()):
        raise ValueError(f"{folder} is inside the baseline; name a folder outside it")
    request = trees.File(brief(task).encode(errors="replace"))
    write_folder(folder, {**baseline, "TASK.md": request})


def suite_option(task: Task, name: str) -> list[str]:
    """An argument of junit.suite, such as `roots`, where the suite spells it out."""
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(task.suite.read_bytes())):
            if isinstance(node, ast.keyword) and node.arg == name:
                return texts(ast.literal_eval(node.value))
    return []


def texts(value: object) -> list[str]:
    values = value if isinstance(value, (list, tuple)) else [value]
    return [text for text in values if isinstance(text, str) and text]


def named_venv(task: Task) -> Path | None:
    """A task with no lists may have a path in its suite. A relative one is made by its set-up."""
    for venv in map(Path, map(os.path.expanduser, suite_option(task, "venv"))):
        if venv.is_absolute() and not environments.python_of(venv):
            raise environments.Missing(f"{task.id} needs the environment {venv}, which is missing")
        return venv if venv.is_absolute() else None
    return None


def installed_copies(venv: Path, modules: list[str]) -> Iterator[Path]:
    """The project's modules in site-packages, and the checkouts that they were installed from."""
    places = [module.replace(".", "/") + end for module in modules for end in ("", ".py")]
    in_checkout = [f"{root}/{place}" for root in (".", "src", "lib") for place in places]
    for site in packages.site_folders(venv):
        yield from (site / place for place in places)
        for checkout in filter(None, map(installed_from, site.glob("*.dist-info"))):
            if any((checkout / place).exists() for place in in_checkout):
                yield checkout


def installed_from(info: Path) -> Path | None:
    """The local folder or file that pip installed a package from, if it did."""
    origin = info / "direct_url.json"
    url = urlsplit(json.loads(origin.read_bytes()).get("url", "") if origin.is_file() else "")
    return Path(url2pathname(url.path)) if url.scheme == "file" else None
