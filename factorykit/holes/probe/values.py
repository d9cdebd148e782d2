"""Values as source, and where in a script's source its values stand."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple

from factorykit.holes.probe.scripts import WITH, Brief, Script

SEQUENCES = (list, tuple, set, frozenset)
LONGEST = 2000  # characters of a value


@dataclass(frozen=True)
class Code:
    """Within an input, an expression that is no literal."""

    text: str

    def __repr__(self) -> str:
        return self.text


def is_plain(value: object) -> bool:
    """Whether its repr is a literal."""
    if type(value) is dict:
        return all(map(is_plain, value.items()))
    if type(value) in (list, tuple, set):
        return all(map(is_plain, value))  # type: ignore[call-overload]
    is_finite = type(value) is float and math.isfinite(value)
    return is_finite or type(value) in (type(None), bool, int, str, bytes)


def spell(value: Any, names: dict[str, Any], variables: Mapping[int, str]) -> str:
    """Source for a value that is equal to it. Raises ValueError if there is none.

    An object that is equal only to itself has the name of the variable that holds it.
    """
    if value is None or isinstance(value, bool):
        return repr(value)
    for kind in (int, float, str, bytes):
        if isinstance(value, kind) and not isinstance(value, Enum) and value == value:
            return re.sub(r"^-?inf$", r"float('\g<0>')", kind.__repr__(value))
    if isinstance(value, (dict, *SEQUENCES)) and len(value) < LONGEST:
        items = [spell(item, names, variables) for item in value]
        if isinstance(value, dict):
            pairs = (
                f"{key}: {spell(value[at], names, variables)}" for key, at in zip(items, value)
            )
            return "{" + ", ".join(sorted(pairs)) + "}"
        if isinstance(value, (list, tuple)):
            return repr((list if isinstance(value, list) else tuple)(map(Code, items)))
        return "{" + ", ".join(sorted(items)) + "}" if items else "set()"
    if id(value) in variables and type(value).__eq__.__qualname__ == "object.__eq__":
        return variables[id(value)]
    text = f"{type(value).__name__}.{value.name}" if isinstance(value, Enum) else repr(value)
    for source in (text, re.sub(r"\bdatetime\.", "", text)):
        with suppress(Exception):
            if re.fullmatch(r"[\w.]+(\(.*\))?", source) and eval(source, names) == value:
                return source
    raise ValueError("it has no source")


def value_of(node: ast.expr) -> Any:
    """A literal's value, with Code for whatever in it is no literal."""
    with suppress(ValueError, TypeError):
        value = ast.literal_eval(node)
        if is_plain(value):
            return value
    with suppress(TypeError):
        if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
            kind = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
            return kind(map(value_of, node.elts))
        if isinstance(node, ast.Dict) and all(node.keys):
            keys = [value_of(key) for key in node.keys if key]
            return dict(zip(keys, map(value_of, node.values)))
    text = ast.unparse(node)
    return Code(f"({text})" if isinstance(node, ast.NamedExpr) else text)


def leaves(value: Any) -> list[Any]:
    if isinstance(value, (dict, *SEQUENCES)):
        items = value.items() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value]


class Site(NamedTuple):
    """A place in a line that holds an input. Its ends are counted in bytes."""

    start: int
    end: int
    callee: str  # for an assignment, `=`
    key: int | str  # the argument's place or keyword, or what is assigned to
    value: Any
    call_end: int = 0  # which tells the calls of a line apart
    line: int = 0
    slot: str = ""  # such as `quote.weight`: what the suite passes there makes its habits


def callee_of(call: ast.Call) -> str:
    name = str(getattr(call.func, "id", getattr(call.func, "attr", "")))
    is_scenario = ast.unparse(call.func) == "isolate.run" and call.args
    return ast.unparse(call.args[0]) if is_scenario else name


def inputs_in(node: ast.AST) -> Iterator[tuple[str, int | str, ast.expr]]:
    if isinstance(node, ast.Call) and not re.match(r"assert|raises$|round$", callee_of(node)):
        is_process = ast.unparse(node.func).startswith("subprocess.")
        yield from ((callee_of(node), at, one) for at, one in enumerate(node.args))
        for word in node.keywords:
            is_setting = word.arg == "timeout" or (is_process and word.arg != "input")
            yield from [] if is_setting else [(callee_of(node), word.arg or "**", word.value)]
    elif isinstance(node, (ast.Assign, ast.AugAssign)):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        yield "=", ast.unparse(target), node.value
    elif isinstance(node, ast.Subscript):
        index: Any = node.slice
        index = index.value if type(index).__name__ == "Index" else index  # on Python 3.8
        kind = type(index.value) if isinstance(index, ast.Constant) else None
        # To read another field would be to look at something else.
        if kind is int or (kind is str and not isinstance(node.ctx, ast.Load)):
            yield "[]", "index" if kind is int else "key", index
    elif isinstance(node, ast.Lambda):
        constants = [one for one in ast.walk(node.body) if isinstance(one, ast.Constant)]
        yield from (("lambda", "constant", one) for one in constants)


@lru_cache(maxsize=4096)
def parse(source: str, kind: str = "") -> ast.Module:
    """Do not change what it returns."""
    return ast.parse(f"{source} pass" if kind == WITH else source)


def span(node: ast.expr, source: str) -> tuple[int, int]:
    rows = source.encode().split(b"\n")
    start, end = (
        sum(map(len, rows[: at - 1])) + at - 1 for at in (node.lineno, node.end_lineno or 1)
    )
    return start + node.col_offset, end + (node.end_col_offset or 0)


@lru_cache(maxsize=4096)
def sites_in(source: str, kind: str) -> list[Site]:
    found, nodes = [], [*parse(source, kind).body]
    for node in nodes:  # it grows
        for callee, key, one in inputs_in(node):
            call_end = span(node, source)[1] if isinstance(node, ast.Call) else 0
            found.append(Site(*span(one, source), callee, key, value_of(one), call_end))
        if not isinstance(node, ast.JoinedStr):
            nodes += ast.iter_child_nodes(node)  # type: ignore[arg-type]
    return found


def sites_of(script: Script, job: Brief) -> list[Site]:
    """What is assigned to a variable has the slot that the variable is passed to."""
    found = []
    for number, line in enumerate(script.lines):
        for site in sites_in(line.source, line.kind):
            parameters, key = job.signatures.get(site.callee, []), site.key
            if isinstance(key, int) and key < len(parameters):
                key = parameters[key].name
            slot = f"{site.callee}.{str(key).rpartition('.')[2]}"
            found.append(site._replace(line=number, slot=slot))
    uses = {site.value.text: site.slot for site in found[::-1] if isinstance(site.value, Code)}
    return [
        site._replace(slot=uses[site.key]) if site.callee == "=" and site.key in uses else site
        for site in found
    ]


def with_sources(script: Script, sources: list[tuple[Site, str]]) -> Script:
    """The script with other source at these sites, none of which lies within another."""
    lines = list(script.lines)
    for site, source in sorted(sources, key=lambda pair: -pair[0].start):
        data = lines[site.line].source.encode()
        text = data[: site.start].decode() + source + data[site.end :].decode()
        lines[site.line] = lines[site.line]._replace(source=text)
    return script._replace(lines=tuple(lines))
