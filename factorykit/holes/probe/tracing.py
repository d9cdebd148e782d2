"""Trying one script: what it gives, which way it takes, and what domain.py says of its calls."""

from __future__ import annotations

import dis
import inspect
import os
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any

from factorykit.holes.probe import running, scripts
from factorykit.holes.probe.scripts import Brief, Doubt, Effect, Script, Trial
from factorykit.holes.probe.venues import Place

SECONDS = 0.5  # of processor time, for one script
PROCESS = 6000  # starting one counts as so many steps
SPAWN = subprocess.Popen.__init__.__code__


class Tracer:
    """Work is counted in *steps*, calls and watched lines, so that a search can be repeated."""

    def __init__(self, job: Brief, places: list[Place]) -> None:
        self.job = job
        self.places = {place.venue[:3]: place for place in reversed(places)}
        self.performer = running.Performer(job)
        self.rules = read_domain(job.domain)
        self.known: dict[int, tuple[CodeType, str, bool]] = {}  # by id: hashing code is slow
        self.most_steps = float("inf")
        self.steps = 0
        self.has_spawned = False
        self.arcs: Counter[tuple[str, int, int]] = Counter()
        self.entered: set[int] = set()  # the workspace's functions that are not watched
        self.asked: dict[FrameType, bool] = {}  # whether domain.py covers each call

    def run(self, script: Script, is_traced: bool = True) -> Trial:
        self.steps, self.arcs, self.entered, self.asked = 0, Counter(), set(), {}
        self.has_spawned = False
        outcomes: list[Effect] = []

        def work(names: dict[str, Any]) -> None:
            try:
                with suppress(Exception), running.time_limit(SECONDS):
                    trace(self.on_call if is_traced else None)
                    running.drive(self.performer.perform(script, names, outcomes), script.awaits)
            except running.TooSlow:
                outcomes.append(Effect(scripts.HANGS, unasked=running.ACCIDENT))
            finally:
                trace(None)

        if place := self.places.get(script.venue[:3]):
            place.enter(work)
        return self.trial(script, outcomes[: len(script.lines)])

    def trial(self, script: Script, outcomes: list[Effect]) -> Trial:
        lines = {(path, line) for path, _, line in self.arcs}
        changed = sum(line in self.job.watched[path] for path, line in lines)
        called = map(self.known.__getitem__, self.entered)
        features = {f"call {path}:{code.co_firstlineno}" for code, path, _ in called}
        for (path, before, line), count in self.arcs.items():
            features.add(f"branch {path}:{before}>{line}")
            features.add(f"turns {path}:{before}>{line} {min(count, 3) + (count > 7)}")
        is_covered = all(self.asked.values())
        is_old_work = len(lines) - changed + len(self.entered) >= max(changed, 1)
        return Trial(
            script,
            tuple(outcomes),
            reached=frozenset(f"{path}:{line}" for path, line in lines) | self.imported(),
            features=frozenset(features),
            is_valid=bool(outcomes) and all(one.unasked != running.ACCIDENT for one in outcomes),
            is_old_work=is_old_work,
            doubt=Doubt() if is_covered else Doubt(scripts.UNFAIR, "domain.py does not cover it"),
        )

    def imported(self) -> set[str]:
        """Line 0 stands for the top level of a module."""
        found = set()
        for path in self.job.watched:
            parts = path[: -len(".py")].replace("/__init__", "").split("/")
            if any(".".join(parts[start:]) in sys.modules for start in range(len(parts))):
                found.add(f"{path}:0")
        return found

    def describe(self, code: CodeType) -> tuple[CodeType, str, bool]:
        """With its path if it is the workspace's, and whether it holds a watched line."""
        path = ""
        if running.is_in_workspace(code.co_filename):
            path = code.co_filename[len(running.WORKSPACE) :].replace(os.sep, "/")
        lines = {line for _, line in dis.findlinestarts(code)} | {code.co_firstlineno}
        self.known[id(code)] = code, path, not lines.isdisjoint(self.job.watched.get(path, ()))
        return self.known[id(code)]

    def on_call(self, frame: FrameType, event: str, value: object) -> Any:
        self.steps += 1
        code = frame.f_code
        _, path, is_watched = self.known.get(id(code)) or self.describe(code)
        if code is SPAWN:
            self.steps += PROCESS
            self.has_spawned = True
        if not path:
            return None
        if self.rules:
            self.ask(frame)
        if not is_watched:
            self.entered.add(id(code))
            return None
        before = 0

        def on_line(frame: FrameType, event: str, value: object) -> Any:
            nonlocal before
            if event == "line":
                self.steps += 1
                if self.steps > self.most_steps:
                    raise running.TooSlow
                self.arcs[path, before, frame.f_lineno] += 1
                before = frame.f_lineno
            return on_line

        return on_line

    def ask(self, frame: FrameType) -> None:
        """A rule is not asked about the calls that a call with a rule goes on to make."""
        code, caller = frame.f_code, frame
        values = [frame.f_locals.get(name) for name in code.co_varnames[: code.co_argcount]]
        is_a_method = code.co_varnames[:1] in (("self",), ("cls",)) and bool(values)
        owner = type(values[0]).__name__ if is_a_method else ""
        names = [f"{owner}.{code.co_name}", owner if code.co_name == "__init__" else code.co_name]
        rule = next((self.rules[name] for name in names if name in self.rules), None)
        while rule and caller not in self.asked and caller.f_back:
            caller = caller.f_back
        if not rule or caller in self.asked:
            return
        self.asked[frame] = False  # a rule that fails on an input does not cover it
        with suppress(Exception):
            wanted = inspect.signature(rule).parameters
            keywords = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
            skips_self = is_a_method and code.co_varnames[0] not in wanted
            given = {name: frame.f_locals[name] for name in keywords}
            self.asked[frame] = bool(rule(*values[skips_self:], **given))


def trace(function: Any) -> None:
    threading.settrace(function)  # a scenario may run in a thread of its own
    sys.settrace(function)


def read_domain(source: str) -> dict[str, Any]:
    """Each rule, by the name of the function or method that it is about."""
    names: dict[str, Any] = {"__name__": "domain"}
    exec(compile(source, "domain.py", "exec"), names)
    rules: dict[str, Any] = {}
    for name, item in names.items():
        if getattr(item, "__module__", "") == "domain" and isinstance(item, type):
            rules.update({f"{name}.{key}": getattr(item, key) for key in vars(item)})
        elif getattr(item, "__module__", "") == "domain":
            rules[name] = item
    return rules
