"""What an agent did and used, in one shape for every program."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from factorykit.run import costs
from factorykit.run.costs import Tokens
from factorykit.run.credentials import Credentials

MAX_TEXT, MAX_TRACE = 50_000, 20_000_000  # characters: of one text, and of them all
UNMEASURED = ("auth", "quota", "rate_limit", "not_started")
# Only ever matched against a program's own last error, never against its work. Quota comes
# first, because providers send it with status 429.
FAILURES = {
    "quota": r"insufficient[_ ](quota|credits|balance)|quota exceeded|exceeded your current quota"
    r"|hit your (usage )?limit|usage limit (reached|exceeded)|credit balance is too low"
    r"|out of credits|402 payment required|billing_error",
    "auth": r"\b401\W+unauthorized|\b403\W+forbidden|(status|http|error|code)\W+40[13]\b"
    r"|(invalid|incorrect|missing)[ _](x-)?api[ _-]key|authentication_?(error|failed)"
    r"|not logged in|(log|sign) in again|missing environment variable|permissiondeniederror",
    "rate_limit": r"too many requests|(status|http|error|code)\W+(429|529)\b|rate_?limit_?error"
    r"|rate[ _]limit[ _](reached|exceeded)|overloaded_error|model is at capacity",
}


@dataclass
class Transcript:
    credentials: Credentials = field(default_factory=Credentials)
    steps: list[dict[str, Any]] = field(default_factory=list)
    requests: int = 0
    tool_calls: int = 0
    understood: bool = False  # whether the program spoke a format that is known here
    tokens: Tokens | None = None
    by_model: dict[str, Tokens | None] = field(default_factory=dict)
    own_cost: float | None = None  # the program's estimate
    model: str | None = None
    stop: str | None = None
    final_message: str | None = None
    error: str | None = None
    session: str = ""
    room: int = MAX_TRACE
    waiting: dict[str, dict[str, Any]] = field(default_factory=dict)  # calls with no result yet
    messages: dict[str, Tokens | None] = field(default_factory=dict)  # usage by message id

    def begin_step(self) -> None:
        self.understood, self.requests, self.room = True, self.requests + 1, self.room - 100
        if self.room > 0:
            self.steps.append({"request": self.requests, "text": "", "calls": []})

    def say(self, text: object) -> None:
        if isinstance(text, str) and text and self.room > 0:
            step = self.steps[-1]
            step["text"] += ("\n" if step["text"] else "") + self.keep(text)

    def call(self, call_id: object, name: object, given: object) -> None:
        self.tool_calls, self.room = self.tool_calls + 1, self.room - 100
        if self.room > 0:
            call = {"id": self.keep(call_id), "name": self.keep(name), "input": self.keep(given)}
            self.waiting[str(call_id)] = call = call | {"result": None, "is_error": False}
            self.steps[-1]["calls"].append(call)

    def answer(self, call_id: object, result: object, is_error: object) -> None:
        if call := self.waiting.pop(str(call_id), None):
            call |= {"result": self.keep(result), "is_error": bool(is_error)}

    def count(self, used: Tokens | None) -> None:
        """Add the usage of the step that was just begun."""
        self.tokens = used if self.requests == 1 else costs.total([self.tokens, used])

    def fail(self, message: object) -> None:
        self.understood, self.error = True, self.keep(str(message))
        self.stop = failure_in(str(message)) or "failed"

    def keep(self, value: object) -> Any:
        """Scrubbed before it is cut: half a key would no longer be recognised."""
        value = self.credentials.scrub(value)
        text = value if isinstance(value, str) else json.dumps(value)
        self.room -= min(len(text), MAX_TEXT)
        if len(text) <= MAX_TEXT:
            return value
        half = MAX_TEXT // 2
        return f"{text[:half]}\n[{len(text) - MAX_TEXT} characters left out]\n{text[-half:]}"

    def cost(self, prices: costs.Prices, model: str | None) -> tuple[float | None, str | None]:
        """The cost, and whose figure it is. The user's prices come first."""
        parts = [costs.price(used, prices.get(name)) for name, used in self.by_model.items()]
        if parts and None not in parts:
            return sum(filter(None, parts)), "prices"
        whole = costs.price(self.tokens, prices.get(model or self.model or ""))
        if whole is not None and len(parts) < 2:
            return whole, "prices"
        return self.own_cost, "agent" if self.own_cost else None


def failure_in(error: str) -> str | None:
    return next((stop for stop in FAILURES if re.search(FAILURES[stop], error, re.I)), None)
