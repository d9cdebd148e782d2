"""The loop: ask the proposer, have the controller answer each call, and go round again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

from factorykit.agent.controller import Answer, Call, Controller

Event = dict[str, Any]  # one line of --json


@dataclass
class Reply:
    text: str
    calls: list[Call] = field(default_factory=list)
    tokens: dict[str, int | None] | None = None
    last: bool = False  # the proposer wants no answers
    cut_off: bool = False  # the server ended it, not the model


class Stop(Exception):
    """The proposer cannot go on. `kind` is auth, quota, rate_limit or failed."""

    def __init__(self, kind: str, cause: str) -> None:
        super().__init__(cause)
        self.kind = kind


class Proposer(Protocol):
    def propose(self, answers: list[Answer]) -> Reply:
        """The next reply, given the answers to the calls of the one before."""


def work(proposer: Proposer, controller: Controller, max_steps: int) -> Iterator[Event]:
    """An event for each reply, and then one that says how it ended."""
    answers: list[Answer] = []
    end: Event = {"type": "end", "stop": "step_limit", "final_message": None, "error": None}
    try:
        for number in range(1, max_steps + 1):
            reply = proposer.propose(answers)
            answers = controller.answer(reply.calls)
            step = {"type": "step", "request": number, "text": reply.text}
            yield step | {"calls": [*map(asdict, answers)], "tokens": reply.tokens}
            if reply.last or not reply.calls:
                if reply.cut_off:
                    raise Stop("failed", "the server cut the reply off before its end")
                end |= {"stop": "final", "final_message": reply.text}
                break
    except Stop as stop:
        end |= {"stop": stop.kind, "error": str(stop)}
    yield end | {"last_check": controller.last_check}
