"""Writing a difference down as a person would: few variables, and those with names."""

from __future__ import annotations

import builtins
import keyword
import re
from collections import Counter
from itertools import count
from typing import Any

from factorykit.holes.probe import suites
from factorykit.holes.probe.scripts import LIBRARIES, VARIABLE, Script, Step


def fingerprint(script: Script) -> str:
    """The same for scripts that differ only in their variables' numbers."""
    order = {step.name: str(index) for index, step in enumerate(script.steps)}
    text = "\n".join(source for _, source in script.lines())
    return script.owner + VARIABLE.sub(lambda found: f"v{order.get(found[0])}", text)


def write(
    job: suites.Job, script: Script, seen: list[Any], ours: Any, theirs: Any
) -> dict[str, Any]:
    steps, look = list(script.steps), ours["look"]
    raised = {one["at"]: one for one in seen if one["kind"] == "raises"}
    lines: list[list[Any]] = [
        [step.name, step.source(), raised.get(at)] for at, step in enumerate(steps)
    ]
    if ours["at"] < len(steps):  # the last step's own result
        name, source, _ = lines.pop()
        loose = name and look != name and (source.startswith("await ") or not steps[-1].before)
        look = look.replace(name, f"({source})" if loose else source) if name else source
    lines.append(["", look, None])
    inline_values(lines, {step.name for step in steps if step.is_value})
    used = {name for _, source, _ in lines for name in VARIABLE.findall(source)}
    names = choose_names([step for step in steps if step.name in used], set(job["globals"]))

    def spell(name: str, source: str) -> str:
        text = f"{name} = {source}" if name in used else source
        return VARIABLE.sub(lambda found: names.get(found[0], found[0]), text)

    code = [spell(name, source) for name, source, _ in lines]
    errors = [error for _, _, error in lines if error] + [ours] * (ours["kind"] == "raises")
    imports = {**job["imports"], **{name: f"import {name}" for name in LIBRARIES}}
    imports |= {error["key"]: error["import"] for error in errors if error["import"]}
    missing = [one for one in ours.get("phrases", []) if one not in theirs.get("phrases", [one])]
    return {
        "input": code,
        "raises": [error["key"] if error else "" for _, _, error in lines[:-1]],
        "kind": ours["kind"],
        "expected": ours["key"] if ours["kind"] == "raises" else ours["shown"],
        "phrase": "".join(missing[:1]) if ours["key"] in theirs.get("bases", []) else "",
        "reference": outcome(ours),
        "rival": outcome(theirs),
        "imports": imports,
        "owner": script.owner if any("self." in line for line in code) else "",
    }


def inline_values(lines: list[list[Any]], values: set[str]) -> None:
    """A list that is only passed on needs no variable."""
    uses = Counter(name for _, source, _ in lines for name in VARIABLE.findall(source))
    for line in [line for line in lines if line[0] in values and uses[line[0]] < 2]:
        lines.remove(line)
        for other in lines:
            other[1] = other[1].replace(line[0], line[1])


def choose_names(steps: list[Step], taken: set[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    taken = taken | {*vars(builtins), *keyword.kwlist, *LIBRARIES, "self"}
    for step in steps:
        word = re.split(r"\W", step.label)[-1]
        if word[:1].isupper():
            word = re.findall(r"[A-Z][a-z]+|[A-Z]+(?![a-z])", word)[-1].lower()
        elif not word.isidentifier() or not (step.is_value or word == "now"):
            word = "result"
        options = (word if number == 1 else f"{word}_{number}" for number in count(1))
        names[step.name] = next(name for name in options if name not in {*taken, *names.values()})
    return names


def outcome(seen: dict[str, Any]) -> str:
    return f"raises {seen['shown']}" if seen["kind"] == "raises" else str(seen["shown"])
