"""The author's word on which inputs the request covers: candidates/ID/domain.py."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from factorykit.holes.probe.wrapping import Call, Listener


class Domain(Listener):
    def __init__(self) -> None:
        self.rules: dict[str, Any] = {}
        self.answers: list[bool] = []  # one for each call that a rule was asked about
        self.is_asking = False

    def load(self, source: str) -> None:
        names: dict[str, Any] = {"__name__": "domain"}
        exec(compile(source, "domain.py", "exec"), names)
        for name, item in names.items():
            if getattr(item, "__module__", "") != "domain":
                continue
            if isinstance(item, type):
                self.rules |= {f"{name}.{key}": rule for key, rule in vars(item).items()}
            else:
                self.rules[name] = item

    @contextmanager
    def calling(self, call: Call) -> Iterator[None]:
        names = [call.callee.function.__qualname__, call.label, call.callee.name]
        rule = next((self.rules[name] for name in names if name in self.rules), None)
        if rule and not self.is_asking:
            self.is_asking = True  # a rule may call the code itself
            try:
                self.answers.append(covers(rule, call))
            finally:
                self.is_asking = False
        yield


def covers(rule: Any, call: Call) -> bool:
    """A method's rule may leave `self` out. One that fails on an input does not cover it."""
    rule = getattr(rule, "__func__", rule)
    first = next(iter(inspect.signature(rule).parameters), "")
    args = call.args[1:] if call.callee.bound and first not in ("self", "cls") else call.args
    try:
        return bool(rule(*args, **call.keywords))
    except Exception:
        return False
