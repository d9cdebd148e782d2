"""Bringing into a script the calls that lie outside its test, so that they are varied too."""

from __future__ import annotations

import ast
import copy
import os
import re
from collections.abc import Iterator
from pathlib import Path

from factorykit.holes.probe.running import WORKSPACE
from factorykit.holes.probe.scripts import COPY, Line, Script
from factorykit.holes.probe.seeding import HAS_EFFECTS, reads, writes
from factorykit.holes.probe.unrolling import FUNCTIONS, Function, bound_by, names_in, tree_of
from factorykit.holes.probe.values import is_plain, sites_in

LONGEST = 1200  # characters of a function that is worth a copy


def openings(script: Script, path: str) -> Iterator[tuple[str, Script]]:
    """For each scenario or fixture of the test in that file: its name, and a script with it."""
    conftests = [os.path.join(folder, "conftest.py") for folder in Path(path).parents]
    files = [path, *(one for one in conftests if one.startswith(WORKSPACE) and os.path.isfile(one))]
    wanted = {name for line in script.lines for name in reads(line)}
    for file in files:
        for node in tree_of(file).body:
            if not isinstance(node, FUNCTIONS) or node.name not in wanted or not has_inputs(node):
                continue
            # Any other function of the tests may judge a result, and must stay as it is.
            is_scenario = re.search(
                rf"isolate\.run\(.*\b{node.name}\b|\b{node.name}\(\)", script.text
            )
            if node.name in script.venue.fixtures:
                steps = steps_of(node)
                if file != path:
                    steps = standing_alone(steps, file)
                fixtures = tuple(name for name in script.venue.fixtures if name != node.name)
                venue = script.venue._replace(fixtures=fixtures)
                if steps:
                    yield node.name, Script(venue, (*steps, *script.lines))
            elif is_scenario and file == path and "self." not in script.text:
                venue = script.venue._replace(has_set_up=False)  # the copy goes outside any class
                yield node.name, Script(venue, (Line(ast.unparse(node), COPY), *script.lines))


def has_inputs(node: Function) -> bool:
    source = ast.unparse(node)
    return len(source) < LONGEST and any(is_plain(site.value) for site in sites_in(source, COPY))


def steps_of(fixture: Function) -> list[Line]:
    """Empty unless it simply builds something."""
    *body, last = [node for node in fixture.body if not isinstance(node, ast.Assert)]
    value = getattr(last, "value", None)
    value = value.value if isinstance(value, ast.Yield) else value
    sources = [*map(ast.unparse, body), f"{fixture.name} = {ast.unparse(value or last)}"]
    if fixture.args.args or not value or re.search(HAS_EFFECTS, "\n".join(sources)):
        return []
    return [Line(source) for source in sources if source != f"{fixture.name} = {fixture.name}"]


def standing_alone(lines: list[Line], path: str) -> list[Line]:
    """After those statements of their own file that they need, so that they run in another."""
    wanted: set[str] = set()
    for line in reversed(lines):
        wanted = (wanted - writes(line)) | reads(line)
    for node in reversed(tree_of(path).body):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            node = copy.copy(node)
            node.names = [one for one in node.names if names_in(one, ast.Store) & wanted]
        if bound_by(node) & wanted:
            lines = [Line(ast.unparse(node)), *lines]
            wanted = (wanted - bound_by(node)) | names_in(node)
    return lines
