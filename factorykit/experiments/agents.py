"""An agent, and the command that starts it: a preset with the user's arguments, or a shell's."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from shutil import which
from typing import NamedTuple

from factorykit.base.core import Task

CLAUDE_TOOLS = "Read,Edit,Write,Bash"
CODEX_UNCONFINED = ["danger-full-access", "--yolo", "--dangerously-bypass-approvals-and-sandbox"]
MAX_ARGUMENT_BYTES = 100_000  # Linux refuses one argument or variable above 128 KiB
# Elsewhere, the sh on PATH, such as Git's. cmd.exe would parse a variable's value.
SHELL = "/bin/sh" if os.path.exists("/bin/sh") else "sh"
CONFIG = "Library/Application Support" if sys.platform == "darwin" else ".config"
QUOTED = r"""\\[\s\S]|'[^']*'|"(?:\\[\s\S]|[^"\\])*\""""
WORD = rf"(?:{QUOTED}|[^\s;|&<>()'\"`])+"
PLACEHOLDER = r"(?<!\$)\{(request|request_file|model|effort)\}"
INTERPRETER = r"(?:ba|da|z)?sh|python[\d.]*|node|ruby|perl"
TAKES_CODE = rf"\b(?:(?:{INTERPRETER})(?:\s+-\w+)*\s+-\w*[ce]\s+|(?:eval|ssh)\s[^;|&\n]*)$"
FIRST_FILE = (
    r"(?:(?:\w+=\S*|exec|env)\s+)*"
    rf"(?:(?P<interpreter>(?:\S*/)?(?:{INTERPRETER}))\s+(?:-[uBIexE]\s+)*)?"
    rf"(?P<file>{WORD})"
)


class Preset(NamedTuple):
    own_prompt: list[str]  # with one of these, the user has written the whole command line
    variable: str  # names its folder of settings
    folder: str  # where that is otherwise, from the home
    logins: list[str]  # the files there that hold keys

    def settings(self) -> Path:
        """The user's own folder of settings."""
        usual = Path.home() / self.folder
        if self.folder.startswith(".config/") and os.environ.get("XDG_CONFIG_HOME"):
            usual = Path(os.environ["XDG_CONFIG_HOME"], usual.name)
        return Path(os.environ.get(self.variable) or usual).resolve()


PRESETS = {
    "codex": Preset(["exec", "e"], "CODEX_HOME", ".codex", ["auth.json", ".env"]),
    "claude": Preset(["-p", "--print"], "CLAUDE_CONFIG_DIR", ".claude", [".credentials.json"]),
    "mini": Preset(
        ["-t", "--task"], "MSWEA_GLOBAL_CONFIG_DIR", f"{CONFIG}/mini-swe-agent", [".env"]
    ),
}
KINDS = f"a shell command, or one of {', '.join(PRESETS)}, builtin"


class Agent(NamedTuple):
    kind: str  # a preset's name, "builtin" or "command"
    text: str  # as the user wrote it
    words: list[str]  # a preset's program and added arguments; roughly, a shell command's words
    model: str | None
    effort: str | None
    shell: str = ""
    script: Path | None = None  # a file of the user's that decides what the agent does
    offline: bool = False  # the user has named the hosts that it may reach
    codex_sandbox: str = "workspace-write"

    @property
    def preset(self) -> Preset | None:
        return PRESETS.get(self.kind)

    @property
    def is_scripted(self) -> bool:
        return self.kind == "builtin" and self.has("--script")

    @property
    def files(self) -> list[str]:
        """Its program, and the words that may name files of the user's."""
        words = [word.rpartition("=")[2] for word in self.words]
        words += [which(word) or "" for word in self.words[:1]]
        return [word for word in words if os.path.isabs(word)]

    def has(self, *flags: str) -> bool:
        return any(word.partition("=")[0] in flags for word in self.words[1:])

    def shown(self, task: Task) -> str:
        """The command for the record: relative paths as written, and the request left out."""
        if self.kind == "command":
            return self.text
        program, *added = split(self.text)
        words = self.arguments(added, task, "REQUEST", "trajectory.json")
        return shlex.join(["factorykit" if self.kind == "builtin" else program, *words])

    def arguments(self, added: list[str], task: Task, request: str, trajectory: str) -> list[str]:
        if not self.has("-m", "--model"):
            added = option("--model", self.model) + added
        if self.kind == "codex":
            return ["exec", *self.codex_flags(), *added, "--", request]
        if self.kind == "mini":
            # Any -c replaces the default configuration, unless that is named too.
            own = [] if any(word.endswith(".yaml") for word in added) else ["-c", "mini.yaml"]
            added = added + option("-c", self.effort, "model.model_kwargs.reasoning_effort=")
            return ["-y", "--exit-immediately", *own, *added, "-t", request, "-o", trajectory]
        if not self.has("--effort"):
            added = added + option("--effort", self.effort)
        if self.kind == "claude":
            own = ["--output-format", "stream-json", "--verbose", "--allowedTools", CLAUDE_TOOLS]
            if self.offline:  # its provider would search the web for it, through the allowed host
                own += ["--disallowedTools", "WebSearch"]
            return ["-p", request, *own, *added]
        allowed = [word for command in allowed_commands(task) for word in ("--allow", command)]
        return ["agent", *added, *allowed, "--json"]

    def codex_flags(self) -> list[str]:
        has_chosen = self.has("--sandbox", "-s", *CODEX_UNCONFINED)
        flags = [] if has_chosen else ["--sandbox", self.codex_sandbox]
        flags += [flag for flag in ("--json", "--skip-git-repo-check") if not self.has(flag)]
        flags += option("-c", self.effort, "model_reasoning_effort=")
        return flags + (["-c", "web_search=disabled"] if self.offline else [])


def option(flag: str, value: str | None, prefix: str = "") -> list[str]:
    return [flag, prefix + value] if value else []


def split(text: str) -> list[str]:
    try:
        return shlex.split(text.replace("\\", "/") if os.name == "nt" else text)
    except ValueError as error:
        raise ValueError(f"the agent's command cannot be read: {error}") from None


def value_of(words: list[str], *flags: str) -> str | None:
    for word, following in zip(words, [*words[1:], None]):
        flag, equals, value = word.partition("=")
        if flag in flags:
            return value if equals else following
    return None


def allowed_commands(task: Task) -> list[str]:
    if "allowed_commands" in task.meta:
        return task.meta_list("allowed_commands")
    return [shlex.join(task.builder_tests)] if task.builder_tests else []


def fits_argument(request: str) -> bool:
    try:
        return "\0" not in request and len(os.fsencode(request)) <= MAX_ARGUMENT_BYTES
    except UnicodeError:
        return False


def parse(
    text: str, here: Path, workspace: Collection[str], model: str | None, effort: str | None
) -> Agent:
    """`workspace` holds the names that a relative path could mean once the agent runs."""

    def beside(word: str) -> str | None:
        """The agent starts in the workspace, but the user may mean a file of their own."""
        is_theirs = os.path.normpath(word) not in workspace and os.path.isfile(here / word)
        return os.path.abspath(here / word) if is_theirs else None

    def anchored(word: str) -> str:
        flag, value = re.findall(r"(?s)^(--[^=]*=)?(.*)", word)[0]
        value = expanded(value.replace("{here}", str(here)))
        return str(flag + (beside(value) or value))

    if "\0" in text:
        raise ValueError("the agent's command holds a NUL character")
    agent = Agent(kind_of(text), text, [], model, effort)
    if agent.kind == "command":
        return parse_shell(agent, here, beside)
    program, *added = split(text)
    words = [program if Path(program).name == program else anchored(program), *map(anchored, added)]
    named = value_of(words, "-m", "--model")
    if model and named and model != named:
        raise ValueError(f"two models are named, {model} and {named}; keep one")
    script = value_of(words, "--script")
    if script and not beside(script) and os.path.normpath(script) not in workspace:
        raise ValueError(f"the script {script} does not exist")
    return agent._replace(
        words=words,
        model=model or named,
        effort=value_of(words, "--effort") or effort,
        script=Path(script) if script and beside(script) else None,
    )


def kind_of(text: str) -> str:
    bare = re.sub(QUOTED, "", text.strip())
    if re.search(r"[;|&<>()`\n]", bare) or re.search(r"\$\(|FACTORY_|" + PLACEHOLDER, text):
        return "command"
    first, *added = words_of(text) or [""]
    name = Path(expanded(first)).name
    if name in PRESETS and set(added).isdisjoint(PRESETS[name].own_prompt):
        return name
    return "builtin" if first == "builtin" else "command"


def parse_shell(agent: Agent, here: Path, beside: Callable[[str], str | None]) -> Agent:
    shell = fill(agent.text.strip(), here)
    for name, value in {"model": agent.model, "effort": agent.effort}.items():
        if name in re.findall(PLACEHOLDER, agent.text) and not value:
            raise ValueError(f"the command uses {{{name}}}, but no {name} is given")
    found = re.match(FIRST_FILE, shell)
    name = expanded("".join(words_of(found["file"]))) if found else ""
    if found and (found["interpreter"] or "/" in name) and (script := beside(name)):
        agent = agent._replace(script=Path(script))
        start = found.start("interpreter" if found["interpreter"] else "file")
        words = shell[start : found.start("file")].split() or interpreter_of(Path(script))
        # Once it runs, the task's Python is first on PATH, and that lacks the agent's packages.
        if words and words[0].startswith("python"):
            words[0] = shlex.quote(which(words[0]) or words[0])
        shell = shell[:start] + " ".join([*words, shlex.quote(script)]) + shell[found.end() :]
    return agent._replace(words=words_of(shell), shell=shell)


def interpreter_of(script: Path) -> list[str]:
    """The Python that its first line would look for on PATH, if any."""
    with script.open("rb") as file:
        return re.findall(r"^#! *\S*/env +(python[\d.]*)\s", file.readline(100).decode("latin-1"))


def fill(command: str, here: Path) -> str:
    """A placeholder becomes a quoted variable, so the shell never parses what it stands for."""

    def filled(found: re.Match[str]) -> str:
        piece = found[0]
        if "{request}" in piece and re.search(TAKES_CODE, command[: found.start()]):
            raise ValueError("{request} would be run as code there; read $FACTORY_REQUEST instead")
        quote = piece[0] if piece[0] in "'\"" else ""

        def variable(name: re.Match[str]) -> str:
            return f'{quote}"$FACTORY_{name[1].upper()}"{quote}'

        piece = re.sub(PLACEHOLDER, variable, piece)
        return piece.replace("{here}", quote + shlex.quote(str(here)) + quote)

    return re.sub(rf"{QUOTED}|{PLACEHOLDER}|(?<!\$)\{{here\}}", filled, command)


def words_of(command: str) -> list[str]:
    """As the shell would roughly read them. Whether it can at all is for the shell to say."""
    words = re.findall(WORD, command)
    with suppress(ValueError):
        return ["".join(split(word)) for word in words]
    return words


def expanded(word: str) -> str:
    return os.path.expandvars(os.path.expanduser(word))
