"""Inputs that the suite does not show: the request's examples, and fillings for blanks.

An argument is blank if the suite never passes it, or passes only None or something empty. Of
several fillings, the one that takes the reference furthest wins.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from factorykit.holes.probe import scripts
from factorykit.holes.probe.editing import MADE, passing
from factorykit.holes.probe.habits import Habits
from factorykit.holes.probe.scripts import Brief, Line, Parameter, Script
from factorykit.holes.probe.tracing import Tracer
from factorykit.holes.probe.values import Code, is_plain, leaves, sites_of, value_of, with_sources

FILLINGS: list[Any] = [
    *(3, 2.5, "abcab", True, b"abcab"),
    *([3, 1, 2, 3, 5], [2.5, 0.5, 1.5], ["abcab", "b", "ca", "b"], (3, 1, 2), {1, 2, 3}),
    *([(1, 3), (2, 5), (4, 6)], [[1, 2, 4], [3, 4, 1], [2, 2, 5]], [1, [2, [3, 4]], [], 5]),
    *({"a": 3, "b": 1, "c": 2}, {"a": ["b", "c"], "b": ["c"], "c": []}),
    *({"a": {"b": 1, "c": 4}, "b": {"c": 2}, "c": {}}, {(0, 1): 1, (1, 2): 2, (0, 2): 4}),
]
MOST_BLANKS = 30


def guesses(job: Brief, tracer: Tracer) -> Iterator[Script]:
    for script in examples(job):
        if tracer.run(script).is_valid:
            yield script
    for options in list(blanks(job).values())[:MOST_BLANKS]:
        trials = [trial for trial in map(tracer.run, options) if trial.is_valid]
        fits = [trial for trial in trials if trial.outcomes[-1].kind != scripts.RAISES]
        if fits:
            yield max(fits, key=lambda trial: len(trial.reached)).script


def examples(job: Brief) -> Iterator[Script]:
    """Calls with plain arguments in the request, each in place of a like call of the suite's."""
    for name in job.signatures:
        pattern = re.compile(rf"\b{name}\(")
        takers = [seed for seed in job.seeds if pattern.search(seed.text)]
        takers = [seed for seed in takers if seed.lines[-1].kind == scripts.LOOK]
        taker = min(takers, key=lambda seed: len(seed.lines), default=None)
        own = [site for site in sites_of(taker, job) if site.callee == name] if taker else []
        for found in pattern.finditer(job.request) if own else ():
            if taker and (arguments := arguments_at(job.request[found.start() :])):
                start = taker.lines[own[0].line].source.encode().index(f"{name}(".encode())
                whole = own[0]._replace(start=start + len(name) + 1, end=own[0].call_end - 1)
                yield with_sources(taker, [(whole, arguments)])


def arguments_at(text: str) -> str:
    """Those of the call that the text starts with, if all are literals."""
    for closing in re.finditer(r"\)", text[:1000]):
        with suppress(SyntaxError, ValueError):
            call: Any = ast.parse(text[: closing.end()], mode="eval").body
            values = [*call.args, *(word.value for word in call.keywords)]
            is_literal = all(is_plain(value_of(node)) for node in values)
            return ast.unparse(call).partition("(")[2][:-1] if is_literal else ""
    return ""


def is_blank(value: Any) -> bool:
    return all(leaf in (None, "", b"") for leaf in leaves(value))


def blanks(job: Brief) -> dict[str, list[Script]]:
    """For each blank slot, the scripts that could fill it."""
    habits = Habits(job)
    found: dict[str, list[Script]] = {}
    for seed in sorted(job.seeds, key=lambda seed: seed.lines[-1].kind != scripts.LOOK):
        sites = sites_of(seed, job)
        for site in sites:
            parameters = {
                f"{site.callee}.{one.name}": one for one in job.signatures.get(site.callee, [])
            }
            if site.slot not in found and all(map(is_blank, habits.seen[site.slot])):
                parameter = parameters.get(site.slot, Parameter("", "", ""))
                values = fillings(job, site.value, parameter, site.callee)
                twins = [one for one in sites if is_blank(one.value) and one.value == site.value]
                found[site.slot] = [
                    with_sources(seed, [(one, repr(value)) for one in group])
                    for value in values
                    for group in ([site], twins)  # two empty lists may have to be filled at once
                ]
            for slot, one in parameters.items() if site.call_end else ():
                if one.default and slot not in found and not habits.seen.get(slot):
                    default = value_of(ast.parse(one.default, mode="eval").body)
                    values = fillings(job, default, one, site.callee)
                    found[slot] = [passing(seed, job, site, one.name, v) for v in values]
        found = {**dict(new_methods(job, habits, seed)), **found}
    return found


def new_methods(job: Brief, habits: Habits, seed: Script) -> Iterator[tuple[str, list[Script]]]:
    """For each method that the request names and no test calls, scripts that call it."""
    for variable, kind in MADE.findall(seed.text):
        for name in job.methods.get(kind, []):
            if name not in job.words and job.says(rf"\b{name}\b") and seed.lines[1:]:
                count = sum(not one.default for one in job.signatures.get(name, []))
                own = [site.value for site in sites_of(seed, job)][::-1]
                calls = [
                    f"{variable}.{name}({', '.join([repr(v)] * count)})" for v in own + FILLINGS
                ]
                lines = [Line(call, scripts.GUESS) for call in dict.fromkeys(calls)]
                yield (
                    name,
                    [seed._replace(lines=(*seed.lines, one, seed.lines[-1])) for one in lines],
                )


def fillings(job: Brief, example: Any, parameter: Parameter, callee: str) -> list[Any]:
    """Those of the example's type, or of the annotation's, if there is one."""
    texts = [one for one in job.constants if isinstance(one, str) and one.isidentifier()][:8]
    record = dict.fromkeys(texts, 2)
    options = [*FILLINGS, record, [record, dict.fromkeys(texts, 3)], *texts]
    if isinstance(example, bool):
        return [not example]
    if isinstance(example, Code) or (
        callee[:1].isupper() and not parameter.annotation and example is None
    ):
        return []  # an object, or a link to one
    if example is not None:
        options = [one for one in options if type(one) is type(example)]
    kinds = re.findall(
        r"\b(int|float|str|bool|bytes|list|dict|tuple|set)\b", parameter.annotation.lower()
    )
    declared = [one for one in options if all(kind in shape_of(one) for kind in kinds)]
    return [one for one in declared if not kinds or type(one).__name__ == kinds[0]] or options


def shape_of(value: Any) -> set[str]:
    """The names of the types in it."""
    items = [*value, *value.values()] if isinstance(value, dict) else value
    inner = map(shape_of, items) if isinstance(value, (dict, list, tuple, set)) else []
    return {type(value).__name__}.union(*inner)
