"""A test command as its owner typed it, and the packages that it runs with."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from shutil import which
from typing import NamedTuple

from factorykit.base.core import environments, packages

PYTHON = r"(?<![\w./-])(python[\d.]*|py\.?test)(?![\w./-])"
IN_VENV = r"""(?x) (?: '([^']*) | "([^"]*) | (?<![^\s;&|(])([^\s'";&|(]*) )
    [/\\](?:bin|Scripts)[/\\]([\w.-]+?)(?:\.exe)?['"]?(?=\s|$)"""
MANAGED = r"""(?x) (?<![\w./-])
    (?P<manager>uv|poetry|pdm|pipenv|hatch|rye|pixi|conda|(?:micro)?mamba)
    [ ]run\s+ (?: --(?:no-capture-output|live-stream|frozen|locked|no-sync|as-is)\s+
        | (?P<flag>-[npe]|--name|--prefix|--environment)[\s=]+(?P<value>'[^']*'|"[^"]*"|\S+)\s+ )*
    (?:(?P<label>[\w.-]+):)? (?=(?P<program>\S*))"""
# How to ask a manager for its environment. Only conda's `run` never builds one, in the repository.
WHERE = {"poetry": "env info -p", "pipenv": "--venv", "hatch": "env find {label}"}
WHERE |= dict.fromkeys(
    ["conda", "mamba", "micromamba"], "run {flag} {value} python -c 'import sys; print(sys.prefix)'"
)
TESTS = "{tests}"
HELP = (
    "how to run the tests: pytest, python -m unittest, node --test, or a command that writes "
    "JUnit XML to {report}. {tests} stands for the fix's test files, and a minute's worth of others"
)


class Command(NamedTuple):
    text: str  # with no path into the repository or the environment
    words: list[str]
    environment: environments.Environment

    @property
    def program(self) -> str:
        return next((word for word in self.words if not re.match(r"\w+=", word)), "")

    @property
    def is_python(self) -> bool:
        return bool(re.search(PYTHON, self.text))

    def requires(self) -> list[str]:
        """The programs that come from the host and not from the environment."""
        programs = {"node"} if self.environment.node_modules and not self.is_python else set()
        is_own = self.environment.venv or re.fullmatch(PYTHON, self.program)
        if not is_own and "/" not in self.program and which(self.program):
            programs.add(self.program)
        return sorted(programs)


def read(repo: Path, typed: str, package: str | None = None) -> Command:
    """`package` is the text of the commit's package.json, if it has one."""
    text = typed.strip()
    if package and re.fullmatch(r"(npm|yarn|pnpm)( run)? test", text):
        script = str(json.loads(package.encode()).get("scripts", {}).get("test"))
        text = script if script.startswith("node ") else text  # its report flags are known
    text, venv = split_venv(repo, text)
    if managed := re.search(MANAGED, text):
        venv = venv or managed_venv(repo, **managed.groupdict(""))
        text = re.sub(MANAGED, "", text)
    elif not venv and (found := re.search(PYTHON, text)):
        venv = usual_venv(repo, found[0])
    # A path into the repository must lead into the workspace.
    text = re.sub(rf"(?<![\w/.]){re.escape(str(repo))}(?![\w.-])", ".", text)
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise ValueError(f"cannot read --test {typed!r}: {error}") from None
    modules = repo / "node_modules"
    has_modules = package is not None and modules.is_dir()
    return Command(text, words, environments.Environment(venv, modules if has_modules else None))


def split_venv(repo: Path, command: str) -> tuple[str, Path | None]:
    """`.venv/bin/pytest -q` is `pytest -q` in the environment .venv. So is activating it first."""
    for match in re.finditer(IN_VENV, command):
        *quoted_or_bare, program = match.groups("")
        named = os.path.expanduser("".join(quoted_or_bare))
        if venv := first_venv(repo / named, Path(named)):
            rest = command[: match.start()] + program + command[match.end() :]
            return re.sub(r"^(source|\.) activate\s*(&&|;)\s*", "", rest), venv
    return command, None


@cache  # these programs are slow to start, and `mine` asks for every commit
def managed_venv(repo: Path, manager: str, flag: str, value: str, label: str, program: str) -> Path:
    """The arguments are the parts of MANAGED."""
    advice = "in --test, as in PATH/bin/python -m pytest"
    question = WHERE.get(manager, "")
    if question and (asked := which(manager)):
        words = shlex.split(question.format(flag=flag, value=value, label=label))
        command = [asked, *map(os.path.expanduser, words)]
        done = subprocess.run(command, cwd=repo, input=b"", capture_output=True)
        places = [] if done.returncode else os.fsdecode(done.stdout).strip().splitlines()[-1:]
    elif manager == "pixi":
        places = [f".pixi/envs/{value or 'default'}"]
    elif manager == "uv":
        places = [os.environ.get("UV_PROJECT_ENVIRONMENT", ".venv")]
    else:
        places = [".venv"] if manager in ("poetry", "pipenv", "pdm", "rye") else []
    venv = first_venv(*(repo / place for place in places))
    is_understood = not flag or "{flag}" in question or manager == "pixi"
    if not venv or not is_understood or program.startswith("-"):  # that may choose other packages
        raise ValueError(f"cannot tell which environment `{manager} run` uses; name it {advice}")
    path = environments.Environment(venv).variables()["PATH"]
    is_program = re.fullmatch(PYTHON, program) or "/" in program or which(program, path=path)
    if not is_program or program == "test":  # which nobody means to be the shell's
        raise ValueError(f"{program} seems to be a script of {manager}; spell it out {advice}")
    return venv


def usual_venv(repo: Path, program: str) -> Path | None:
    """The repository's own, or the one whose program the command would start, or the kit's."""
    on_path = [Path(found, "../..") for found in [which(program)] if found]
    if found := first_venv(repo / ".venv", repo / "venv", *sorted(repo.iterdir()), *on_path):
        return found
    own = Path(sys.prefix)
    runs_here = program == "python" or (program == "pytest" and find_spec("pytest"))
    is_whole = environments.python_of(own) and packages.site_folders(own)
    # The system's packages are not all to be had from pip.
    return own if runs_here and is_whole and own != Path("/usr") else None


def first_venv(*places: Path) -> Path | None:
    for folder in map(os.path.abspath, places):
        if os.path.isfile(f"{folder}/pyvenv.cfg") or os.path.isdir(f"{folder}/conda-meta"):
            return Path(folder)
    return None


def editable_roots(repo: Path, venv: Path | None) -> list[str]:
    """The repository's folders that an editable install puts on Python's path."""
    sites = packages.site_folders(venv) if venv else []
    texts = [path.read_text("utf-8", "replace") for site in sites for path in site.glob("*.pth")]
    paths = [Path(line).resolve() for line in "\n".join(texts).splitlines() if os.path.isabs(line)]
    return [path.relative_to(repo).as_posix() for path in paths if path.is_relative_to(repo)]
