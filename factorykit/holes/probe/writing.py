"""Writing a trial down as a person would: few variables, and those with names."""

from __future__ import annotations

import builtins
import keyword
import re
from collections import Counter
from dataclasses import dataclass
from itertools import count

from factorykit.holes.probe.examining import Trial
from factorykit.holes.probe.looks import Seen
from factorykit.holes.probe.messages import Doubt, Draft, Line
from factorykit.holes.probe.recording import Recording
from factorykit.holes.probe.scripts import LIBRARIES, VARIABLE, Step, pack


@dataclass
class Statement:
    source: str
    step: Step | None = None  # None for a look at what a step made
    seen: Seen | None = None  # what to assert of it

    @property
    def name(self) -> str:
        return self.step.name if self.step else ""


def draft(recording: Recording, trial: Trial, looks: list[Seen], doubt: Doubt) -> Draft:
    """A test that asserts these looks, and ends with the last."""
    statements = list_statements(trial, looks)
    inline(statements)
    used = uses(statements)
    steps = [one.step for one in statements if one.step and one.name in used]
    names = choose_names(steps, recording.taken | recording.imports.keys())
    lines = [line(one, names) for one in statements if one.name in used or not is_idle(one)]

    imports = recording.imports | {name: f"import {name}" for name in LIBRARIES}
    for seen in trial.answer.seen:
        if seen.kind == "raises" and seen.module != "builtins":
            imports[seen.key] = f"from {seen.module} import {seen.key}"
    uses_case = any("self." in one.source for one in lines)
    return Draft(
        lines=tuple(lines),
        imports=tuple(imports.items()),
        owner=trial.script.owner if uses_case else "",
        home=trial.script.home,
        reference=spelt(looks[-1].outcome(), names),
        doubt=doubt,
        hint=pack((trial, looks, names)),
    )


def list_statements(trial: Trial, looks: list[Seen]) -> list[Statement]:
    last = looks[-1].at
    raised = {seen.at: seen._replace(phrases=()) for seen in trial.answer.seen if seen.module}
    raised |= {seen.at: seen for seen in looks if seen.kind == "raises"}
    statements = []
    for at in range(last + 1):
        if at < len(trial.sources):
            statements.append(Statement(trial.sources[at], trial.script.steps[at], raised.get(at)))
        for seen in looks:
            if seen.at == at and seen.kind in ("value", "object"):
                statements.append(Statement(seen.look, seen=seen))
    return statements


def uses(statements: list[Statement]) -> Counter[str]:
    texts = [one.source for one in statements] + [one.seen.shown for one in statements if one.seen]
    return Counter(VARIABLE.findall(" ".join(texts)))


def inline(statements: list[Statement]) -> None:
    """A list that is only passed on needs no variable; nor does a result that is looked at once."""
    for one in list(statements):
        if not one.step or not one.name or one.seen or uses(statements)[one.name] != 1:
            continue
        later = statements[statements.index(one) + 1 :]
        users = [other for other in later if one.name in other.source]
        if users and (one.step.is_value or (users[0] is later[0] and not users[0].step)):
            needs_brackets = one.source.startswith("await ") or not one.step.before
            is_bare = users[0].source == one.name or one.step.is_value
            source = f"({one.source})" if needs_brackets and not is_bare else one.source
            users[0].source = users[0].source.replace(one.name, source)
            statements.remove(one)


def is_idle(statement: Statement) -> bool:
    return bool(statement.step and statement.step.is_value)


def line(statement: Statement, names: dict[str, str]) -> Line:
    source, seen = spelt(statement.source, names), statement.seen
    if statement.name in names and not seen:
        return Line(f"{names[statement.name]} = {source}")
    if not seen:
        return Line(source)
    if seen.kind == "raises":
        return Line(source, seen.kind, seen.key, phrase="".join(seen.phrases[:1]))
    if seen.kind == "object":
        return Line(source, seen.kind)
    return Line(source, seen.kind, spelt(seen.shown, names), seen.tolerance)


def spelt(source: str, names: dict[str, str]) -> str:
    return VARIABLE.sub(lambda found: names.get(found[0], "another object"), source)


def choose_names(steps: list[Step], taken: set[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = taken | {*vars(builtins), *keyword.kwlist, *LIBRARIES, "self"}
    for step in steps:
        word = re.split(r"\W", step.label)[-1]
        if word[:1].isupper():
            word = re.findall(r"[A-Z][a-z]+|[A-Z]+(?![a-z])", word)[-1].lower()
        elif not word.isidentifier() or not (step.is_value or word == "now"):
            word = "item" if step.is_value else "result"
        options = (word if number == 1 else f"{word}_{number}" for number in count(1))
        names[step.name] = next(name for name in options if name not in {*taken, *names.values()})
    return names
