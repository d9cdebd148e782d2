"""Finding the values of credentials, and keeping them out of everything that is saved."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from typing import TypeVar, cast
from urllib.parse import quote

from factorykit.experiments import homes
from factorykit.experiments.agents import Agent, value_of

Value = TypeVar("Value")
Secret = tuple[str, str]  # its name, and its value

SHORTEST = 8  # a shorter value is a placeholder such as "none", and occurs in ordinary text
# The first kind of name says that its value is secret. The second may only be a CACHE_KEY.
SURE = r"(?i)((api|access|secret|private)[_-]?key|token|secret|passw(or)?d|passphrase|[\W_]pass)$"
MAYBE = r"(?i)(keys?|tokens?|secrets?|passw(or)?d|passphrase|credentials?|cookie)(?![a-z])"
MAYBE += r"|(?<![a-z])(auth|authorization|pat|pass|dsn|(?<=_)pwd)(?![a-z])"
# As no word or small number is: letters among digits, a long run of either, or a key's prefix.
RANDOM = r"[A-Za-z]\d+[A-Za-z]+\d|[A-Za-z]\d{5}|\d{10}|[A-Za-z]{30}|^(sk|pk|hf|gh[opsu])[-_]"
RANDOM += r"|[A-Z][a-z]*\d[^\W_]{8}"
LONG = r"^(?![A-Za-z_./]*$)\S{16,}$"  # and neither a name nor a path
IN_TEXT = r"://[^/\s:@]*:([^/\s@]+)@|://([\w-]{20,}):?@|[?&](?:api.?)?key=([\w-]{20,})"
IN_TEXT += r"|\b(?:Bearer|[Aa]pi-[Kk]ey:|Authorization: Basic) +([\w.~+/=-]+)"
ASSIGNMENT = r"""(\w+)"?\s*[:=]\s*["']?([^\s"',{]+)"""
INNER = r"""(\w+)(?:=|": *")([^\s"',&;]+)"""  # in a variable's JSON or connection string
MARK = r"\[redacted:[\w.+-]*\]"


class Credentials:
    """Replaces each value by a mark that names it, such as [redacted:OPENAI_API_KEY]."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.marks: dict[bytes, bytes] = {}
        self.learn()

    def learn(self) -> None:
        """Look again: a login may be renewed while its agent runs. Old values stay known."""
        marks: dict[bytes, bytes] = {}
        for name, value in secrets(self.agent):
            word = re.sub(r"[^\w.-]", "_", name.lstrip("-"), flags=re.ASCII)
            marks |= dict.fromkeys(forms(value), f"[redacted:{word}]".encode())
        self.marks = marks | self.marks  # in one step, since other threads are scrubbing

    def for_code(self, known: Sequence[bytes] = ()) -> Credentials:
        """Without what an agent might write by chance, or find in the `known` files of its task."""
        fewer = copy(self)
        fewer.marks = {
            value: mark
            for value, mark in self.marks.items()
            if re.search(f"{RANDOM}|{LONG}".encode(), value)
            and all(value not in at for at in known)
        }
        return fewer

    def scrub(self, value: Value) -> Value:
        """A copy of bytes, or of anything that JSON can hold."""
        clean: object = value
        if isinstance(value, bytes):
            for secret, mark in sorted(self.marks.items(), key=lambda pair: -len(pair[0])):
                clean = cast(bytes, clean).replace(secret, mark)
        elif isinstance(value, str):
            clean = self.scrub(value.encode(errors="surrogatepass")).decode(errors="surrogatepass")
        elif isinstance(value, dict):
            clean = {self.scrub(key): self.scrub(item) for key, item in value.items()}
        elif isinstance(value, list):
            clean = [self.scrub(item) for item in value]
        return cast(Value, clean)


def matches(saved: str, text: str) -> bool:
    """Whether `saved` is `text`, whatever counted as a credential when it was scrubbed."""
    return bool(re.fullmatch(".+?".join(map(re.escape, re.split(MARK, saved))), text))


def forms(value: str) -> list[bytes]:
    """As it is, in JSON and in a URL. Each line counts, as output is scrubbed a line at a time."""
    if os.path.isabs(value) and os.path.exists(value):
        return []  # where a key is, and not the key
    written = [value.strip(), json.dumps(value)[1:-1], quote(os.fsencode(value), "")]
    lines = [line for text in written for line in os.fsencode(text).splitlines()]
    return [line for line in lines if min(len(line), len(value)) >= SHORTEST]


def secrets(agent: Agent) -> Iterator[Secret]:
    """In variables, in the agent's command, and in its program's login and provider settings."""
    settings = [data.decode(errors="replace") for data in homes.logins(agent).values()]
    with suppress(OSError, ValueError):  # the program itself will complain of these
        settings += homes.provider_settings(agent).values()
    text = "\n".join([agent.text, *settings])

    for name, value in [("command", text), *os.environ.items()]:
        yield from ((name, "".join(groups)) for groups in re.findall(IN_TEXT, value))
    named = re.findall(ASSIGNMENT, "\n".join(settings))
    named += re.findall(INNER, "\n".join(os.environ.values()))
    for word, following in zip(agent.words, [*agent.words[1:], ""]):
        name, equals, value = word.partition("=")
        if re.fullmatch(r"[\w.-]+", name) and (equals or word.startswith("--")):
            named.append((name, (value if equals else following).strip("\"'")))
    named = [(name, value) for name, value in named if not value.startswith(("$", "-"))]
    for name, value in [*named, *os.environ.items()]:
        if re.search(SURE, name) or (re.search(MAYBE, name) and re.search(RANDOM, value)):
            yield name, value
            # A list of keys that are used in turn.
            yield from ((name, key) for key in value.split(",") if re.search(RANDOM, key))
    pointed_to = [value_of(agent.words, "--key-env") or "", *re.findall(r"env_key\W+(\w+)", text)]
    yield from ((name, os.environ[name]) for name in pointed_to if name in os.environ)
