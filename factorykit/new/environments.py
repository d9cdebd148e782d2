"""A test command as its owner typed it, and what it needs from outside the repository's commits."""

from __future__ import annotations

import json
import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from shutil import which
from typing import Any

from factorykit.files import read_text

PYTHON = r"(?<![\w./-])(python[\d.]*|py\.?test)(?![\w./-])"
IN_VENV = r"""(?x) (?: '([^']*) | "([^"]*) | (?<![^\s;&|(])([^\s'";&|(]*) )
    [/\\](?:bin|Scripts)[/\\]([\w.-]+?)(?:\.exe)?['"]?(?=\s|$)"""


@dataclass
class Environment:
    command: str
    options: dict[str, Any] = field(default_factory=dict)  # for junit.suite
    read_only: list[str] = field(default_factory=list)
    requires: list[str] = field(default_factory=list)


def find(repo: Path, typed: str, fixed: dict[str, Path]) -> Environment:
    command, venv = split_venv(repo, npm_script(typed.strip(), fixed))
    if not venv and re.search(PYTHON, command):
        venv = usual_venv(repo, command)
    if venv:  # these would only find the same environment, or fetch another
        command = re.sub(r"^(uv|poetry|pdm|pipenv) run ", "", command)
    # A path into the repository must lead into the workspace.
    command = re.sub(rf"(?<![\w/.]){re.escape(str(repo))}(?![\w.-])", ".", command)
    found = Environment(command)
    if venv:
        found.options["venv"] = str(venv)
        found.read_only.append(str(venv))
    if "package.json" in fixed and (packages := repo / "node_modules").is_dir():
        found.options["setup"] = [["ln", "-s", str(packages), "node_modules"]]
        found.read_only.append(str(packages))
    program = next((word for word in words(command) if not re.match(r"\w+=", word)), "")
    if not venv and not re.fullmatch(PYTHON, program) and "/" not in program and which(program):
        found.requires.append(program)
    return found


def words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise ValueError(f"cannot read --test {command!r}: {error}") from None


def npm_script(command: str, fixed: dict[str, Path]) -> str:
    """What `npm test` stands for, where that is a runner whose report flags are known."""
    if not re.fullmatch(r"(npm|yarn|pnpm)( run)? test", command) or "package.json" not in fixed:
        return command
    script = str(json.loads(read_text(fixed["package.json"])).get("scripts", {}).get("test", ""))
    return script if script.startswith("node ") else command


def split_venv(repo: Path, command: str) -> tuple[str, Path | None]:
    """`.venv/bin/pytest -q` is `pytest -q` in the environment .venv. So is activating it first."""
    for match in re.finditer(IN_VENV, command):
        named = os.path.expanduser("".join(filter(None, match.groups()[:3])))
        for folder in (Path(os.path.abspath(start / named)) for start in (repo, Path.cwd())):
            if is_venv(folder):
                rest = command[: match.start()] + match[4] + command[match.end() :]
                return re.sub(r"^(source|\.) activate\s*(&&|;)\s*", "", rest), folder
    return command, None


def usual_venv(repo: Path, command: str) -> Path | None:
    """The repository's own, or else the one whose program the command would start here."""
    own = [repo / ".venv", repo / "venv", *sorted(repo.iterdir())]
    programs = filter(None, map(which, re.findall(PYTHON, command)[:1]))
    active = [Path(program).absolute().parent.parent for program in programs]
    return next(filter(is_venv, own + active), None)


def is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def editable_roots(repo: Path, venv: str) -> list[str]:
    """The repository's folders that an editable install puts on Python's path."""
    sites = ["lib/*/site-packages/*.pth", "Lib/site-packages/*.pth"] if venv else []
    texts = [path.read_text("utf-8", "replace") for site in sites for path in Path(venv).glob(site)]
    paths = [
        Path(line).resolve() for text in texts for line in text.splitlines() if os.path.isabs(line)
    ]
    return [path.relative_to(repo).as_posix() for path in paths if path.is_relative_to(repo)]
