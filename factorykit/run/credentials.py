"""Finding the values of credentials, and keeping them out of everything that is saved."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from factorykit.run.agents import Agent, value_of

SHORTEST = 8  # a shorter value is a placeholder such as "none", and occurs in ordinary text
NAME = re.compile(
    r"(key|token|secrets?|passw(or)?d|passphrase|credentials?|cookie)(?![a-z])"
    r"|(?<![a-z])(auth|authorization|pat|pass|dsn)(?![a-z])",
    re.IGNORECASE,
)
IN_TEXT = re.compile(r"://[^/\s:@]*:([^/\s@]+)@|\b(?:Bearer|[Aa]pi-[Kk]ey:) +([\w.~+/=-]+)")
LOGINS = {"codex": ["auth.json", ".env"], "claude": [".credentials.json"], "mini": [".env"]}


class Credentials:
    """Replaces each value by a mark that names it, such as [redacted:OPENAI_API_KEY]."""

    def __init__(self, *agents: Agent) -> None:
        self.marks: dict[bytes, bytes] = {}
        named = [*in_environment(), *(pair for agent in agents for pair in of_agent(agent))]
        for name, value in named:
            if not (os.path.isabs(value) and os.path.exists(value)):  # where a key is, not the key
                for form in (value.strip(), json.dumps(value)[1:-1], quote(os.fsencode(value), "")):
                    self.add(name, os.fsencode(form))
        values = sorted(self.marks, key=len, reverse=True)
        self.pattern = re.compile(b"|".join(map(re.escape, values)) or rb"\A(?!)")
        self.longest = len(values[0]) if values else 0

    def add(self, name: str, value: bytes) -> None:
        for line in value.splitlines():  # output is scrubbed a line at a time
            if len(line) >= SHORTEST and line not in self.marks:
                mark = re.sub(r"[^\w.-]", "_", name, flags=re.ASCII).encode()
                while b"[redacted:%s]" % mark in self.marks.values():
                    mark += b"+"
                self.marks[line] = b"[redacted:%s]" % mark

    def scrub_bytes(self, data: bytes) -> bytes:
        if not any(value in data for value in self.marks):  # far quicker than the pattern
            return data
        return self.pattern.sub(lambda found: self.marks[found[0]], data)

    def scrub(self, value: Any) -> Any:
        """Text, or anything that JSON can hold."""
        if isinstance(value, str):
            data = self.scrub_bytes(value.encode(errors="surrogatepass"))
            return data.decode(errors="surrogatepass")
        if isinstance(value, dict):
            return {self.scrub(key): self.scrub(item) for key, item in value.items()}
        return [*map(self.scrub, value)] if isinstance(value, list) else value

    def restore(self, data: bytes) -> bytes:
        for value, mark in self.marks.items():
            data = data.replace(mark, value)
        return data


def in_environment() -> Iterator[tuple[str, str]]:
    for name, value in sorted(os.environ.items()):
        if NAME.search(name) and not re.fullmatch(r"GIT_CONFIG_KEY_\d+", name):
            yield name, value
        yield from ((name, "".join(found)) for found in IN_TEXT.findall(value))


def of_agent(agent: Agent) -> Iterator[tuple[str, str]]:
    """Values written into the command, variables that it points to, and the program's login."""
    variables = [value_of(agent.words, "--key-env") or ""]
    variables += re.findall(r"env_key\W+(\w+)", agent.text + read_setting(agent, "config.toml"))
    yield from ((name, os.environ[name]) for name in variables if name in os.environ)
    yield from (("command", "".join(found)) for found in IN_TEXT.findall(agent.text))
    for word, following in zip(agent.words, [*agent.words[1:], ""]):
        name, equals, value = word.partition("=")
        value = value if equals else following if word.startswith("--") else ""
        is_setting = re.fullmatch(r"[\w.-]+", name) and not re.search("(?i)env|file", name)
        if is_setting and NAME.search(name) and not value.startswith(("$", "-")):
            yield name.lstrip("-"), value.strip("\"'")
    for file in LOGINS.get(agent.preset, []):
        pairs = re.findall(r"""(\w+)"?\s*[:=]\s*["']?([^\s"',{]+)""", read_setting(agent, file))
        yield from ((name, value) for name, value in pairs if NAME.search(name))


def read_setting(agent: Agent, name: str) -> str:
    with suppress(OSError):
        if home := agent.home():
            return (home / name).read_text("utf-8", "replace")
    return ""
