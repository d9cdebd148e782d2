"""An agent's sandbox: the view that tests get, with its own program, its home and its network."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from factorykit.base.core import Task, bubblewrap, choice, starting, trees, views
from factorykit.base.terminal import warn_once
from factorykit.experiments import homes
from factorykit.experiments.agents import CODEX_UNCONFINED, Agent
from factorykit.experiments.experiment import Condition, answers
from factorykit.judging import sandboxes
from factorykit.runs import plans, store
from factorykit.runs.shapes import Network
from factorykit.tasks import workbench

KIT = Path(__file__).resolve().parent.parent
CERTIFICATES = r"SSL_CERT_|_CA_(CERTS?|BUNDLE)"  # variables that name files which TLS needs


def choose(asked: str, condition: Condition) -> str:
    """The name of the agent's sandbox. A container protects only the grading."""
    agent = condition.agent
    names = [asked] if asked in choice.NAMES else choice.NAMES
    remedy = "to start the agent with all your rights, write --sandbox none"
    if agent.offline:
        names, remedy = ["bwrap"], "allowed hosts cannot be enforced without bubblewrap"
    elif asked == "none":
        warn_once("with --sandbox none, agents can read the task set and all your files")
        return "none"
    names = [name for name in names if agent.kind == "builtin" or name != "audit"]
    if not names or asked == "none":
        raise ValueError(f"the sandbox {asked} cannot hold the agent; {remedy}")
    try:
        return sandboxes.confine(names, views.View()).name
    except starting.Unavailable as cause:
        raise ValueError(f"{cause}; {remedy}") from None


def fit_inside(sandbox: str, agent: Agent) -> Agent:
    """Where Codex's own sandbox cannot start in ours, it fails every command and never says so."""
    is_codex = agent.kind == "codex" or re.search(r"\bcodex\b.*\bexec\b", agent.text)
    if not is_codex or sandbox == "none" or any(word in agent.text for word in CODEX_UNCONFINED):
        return agent
    with suppress(starting.Unavailable):
        ours = sandboxes.confine([sandbox], views.View(), nests=True)
        if isinstance(ours, bubblewrap.Bubblewrap) and ours.can_nest:
            return agent
    if agent.kind != "codex" or agent.has("--sandbox", "-s"):
        raise ValueError(f"Codex's sandbox cannot start in ours; choose {CODEX_UNCONFINED[0]}")
    warn_once(f"Codex's own sandbox cannot start inside {sandbox}, so only ours holds it")
    return agent._replace(codex_sandbox=CODEX_UNCONFINED[0])


class Enclosure:
    """Where the agents of one condition run."""

    def __init__(
        self, name: str, condition: Condition, tasks: list[Task], out: Path, asked: list[Path]
    ) -> None:
        agent = condition.agent
        self.name = name
        self.network: Network = "open"
        if name == "bwrap" and condition.network is not None:
            self.network = condition.network
        self.asked = asked
        self.private = answers(tasks)
        if agent.script and any(map(agent.script.resolve().is_relative_to, self.private)):
            raise ValueError(f"{agent.script} lies among the suites and solutions; move it")
        self.private |= {out, *(task.root.resolve() / "tasks" for task in tasks)}
        self.private |= {path.resolve() for task in tasks for path in workbench.repositories(task)}
        self.readable = [KIT, trees.HOME / "factory.py", trees.HOME / "grader"]
        self.readable += [*homes.managers().values(), *self.needs(agent)]
        self.hidden = [out, *filter(Path.is_dir, self.private), *{task.root for task in tasks}]
        self.writable = []
        if condition.home == "shared":  # less the earlier experiments and the set's history there
            self.writable = [Path.home(), *([agent.preset.settings()] if agent.preset else [])]
            self.hidden += [plan.parent for plan in out.parent.glob(f"*/{plans.PLAN}")]
            self.hidden += {up / ".git" for task in tasks for up in task.path.resolve().parents}

    def needs(self, agent: Agent) -> set[Path]:
        """The files that its command names, and what they and the programs on PATH stand on."""
        words = agent.files
        words += re.findall(r"/[^\s\"']+", " ".join(homes.provider_settings(agent).values()))
        words += [value for name, value in os.environ.items() if re.search(CERTIFICATES, name)]
        for folder in map(Path, os.get_exec_path()):  # npm, pipx and uv put only links there
            links = folder.glob("*") if folder.is_relative_to(Path.home()) else []
            words += [str(link.resolve()) for link in links if link.is_symlink()]
        named = {Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)}
        needed = {file for file in named if not self.gives_away(file) or file == agent.script}
        return needed | {folder for file in named for folder in installation(file)}

    def gives_away(self, path: Path) -> bool:
        """Whether it is part of a task, a run or a history, here or in any other copy."""
        return any(
            up in self.private
            or up.name == ".git"
            or (up.name in ("acceptance", "candidates") and up.with_name("tasks").is_dir())
            or any(os.path.exists(up / name) for name in store.RECORDS)
            for up in [path.resolve(), *path.resolve().parents]
        )

    def view(self, task: Task, scratch: Path) -> views.View:
        bench = workbench.of(task)
        usual = views.of_task(task, self.asked, [*self.hidden, *bench.secrets])
        return views.View(
            readable=(*usual.readable, *bench.environment.folders, *self.readable),
            writable=(scratch, *filter(Path.exists, self.writable)),
            hidden=tuple(at for at in usual.hidden if at.exists() and at not in self.writable),
            network=self.network == "open",
        )

    def wrap(
        self, task: Task, scratch: Path, command: list[str], cwd: Path, env: dict[str, str]
    ) -> starting.Launch:
        """Raises Unavailable: a sandbox that does not start is never blamed on the agent."""
        if self.name == "none":
            return starting.Launch(command, env)
        return sandboxes.confine([self.name], self.view(task, scratch)).wrap(command, cwd, env)


def installation(program: Path) -> Iterator[Path]:
    """The virtual environment or node_modules of a program, and that of its interpreter."""
    found = re.match(rb"#!\s*(/\S+)", homes.read_small(program.resolve()))
    for path in [program, program.resolve(), *([Path(os.fsdecode(found[1]))] if found else [])]:
        yield from (up for up in path.parents if up.name == "node_modules")
        yield from (up for up in [path.parent.parent] if (up / "pyvenv.cfg").exists())
    yield from filter(Path.is_dir, [program.resolve().with_name("node_modules")])
