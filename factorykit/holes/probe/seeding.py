"""The *seeds*: the scripts that the suite's own tests come to."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from typing import Any

from factorykit.holes.probe import running
from factorykit.holes.probe.scripts import ASIDE, STEP, WITH, Line, Script
from factorykit.holes.probe.unrolling import (
    Function,
    Unroller,
    bound_by,
    definition_of,
    names_in,
    tree_of,
)
from factorykit.holes.probe.values import Code, leaves, parse, value_of
from factorykit.holes.probe.venues import Place

SECONDS = 2  # of processor time, for one test
MOST_LINES, MOST_EFFECTS = 40, 4
GATE = r"\b(gates|structure|speed)\.\w+\("  # such a test gives the code no input
HAS_EFFECTS = r"(?i)patch|temp|cleanup|super\(|\bwith\b|connect|open\(|start\(|\bos\."


def seeds_of(place: Place) -> list[Script]:
    node = definition_of(place.function)
    if not node or re.search(GATE, ast.unparse(node)):
        return []
    decorators = map(ast.unparse, node.decorator_list)
    marks = [text for text in decorators if re.match(r"(pytest\.)?mark\.(?!parametrize)", text)]
    venue = place.venue._replace(marks=tuple(marks))
    lines: list[Line] = []

    async def unroll(names: dict[str, Any]) -> None:
        given = inspect.getclosurevars(inspect.unwrap(place.function)).nonlocals
        parameters = inspect.signature(place.function).parameters.values()
        defaults = {one.name: one.default for one in parameters if one.default is not one.empty}
        async with AsyncExitStack() as stack:
            unroller = Unroller(names, {**given, **defaults, **place.parameters}, stack)
            with suppress(BaseException), running.time_limit(SECONDS):
                await unroller.block([*preparations(node, unroller), *node.body])
            lines.extend(unroller.lines)

    place.enter(lambda names: running.drive(unroll(names), isinstance(node, ast.AsyncFunctionDef)))
    return [Script(venue, tuple(part)) for part in parts(lines) if len(part) <= MOST_LINES]


def preparations(test: Function, unroller: Unroller) -> list[ast.stmt]:
    """What the module and setUp did to make the test's objects, so that a script makes its own."""
    set_up = definition_of(unroller.peek("self.setUp"))
    is_repeatable = set_up and not re.search(HAS_EFFECTS, ast.unparse(set_up))
    steps = list(set_up.body) if set_up and is_repeatable else []

    def is_an_object(name: str) -> bool:
        home = inspect.getmodule(type(unroller.peek(name)))
        return running.is_in_workspace(getattr(home, "__file__", None) or "")

    wanted = set(filter(is_an_object, names_in(test).union(*map(names_in, steps))))
    module = tree_of(unroller.names["__file__"]).body
    statements = [node for node in module if isinstance(node, (ast.Assign, ast.Expr))]
    for _ in statements if wanted else ():  # until no more objects are linked to those
        for node in statements:
            if (names := names_in(node) | names_in(node, ast.Store)) & wanted:
                wanted |= set(filter(is_an_object, names))
    own = [node for node in statements if (names_in(node) | names_in(node, ast.Store)) & wanted]
    return own + steps


def parts(lines: list[Line]) -> Iterator[list[Line]]:
    """Each look with only the steps that it needs, and the whole test if it tells a story."""
    last_look = max((at for at, line in enumerate(lines) if line.kind != STEP), default=-1)
    for at, line in enumerate(lines):
        is_last_word = at > last_look and not writes(line)  # such as a call that must not raise
        if line.kind not in (STEP, WITH) or is_last_word:
            yield tidied(needed(lines[: at + 1], is_last_word))
    whole = tidied([line for line in lines if line.kind != ASIDE])
    if any(line.kind == STEP or "self." in line.source for line in whole):
        yield whole


def reads(line: Line) -> set[str]:
    return names_in(parse(line.source, line.kind))


def writes(line: Line) -> set[str]:
    return bound_by(parse(line.source, line.kind).body[0])


def needed(lines: list[Line], is_alone: bool = False) -> list[Line]:
    """The last line, after the steps that make or touch its variables, or act on the world."""
    variables = {name for line in lines for name in writes(line)}
    *earlier, last = lines
    kept, wanted, effects = [last], reads(last), MOST_EFFECTS * is_alone
    for line in reversed([line for line in earlier if line.kind in (STEP, WITH)]):
        is_an_effect = not writes(line) and not reads(line) & variables
        may_change = set() if writes(line) else reads(line) & variables
        is_part_of_the_scene = line.kind == WITH or (is_an_effect and effects < MOST_EFFECTS)
        if is_part_of_the_scene or (writes(line) | may_change) & wanted:
            kept.append(line)
            wanted = (wanted - writes(line)) | reads(line)
            effects += is_an_effect
    return kept[::-1]


def tidied(lines: list[Line]) -> list[Line]:
    """A literal or a result that is used once stands there, and `f(*[1, 2])` is `f(1, 2)`."""
    for at, line in reversed(list(enumerate(lines))):
        node = parse(line.source, line.kind).body[0]
        if not (isinstance(node, ast.Assign) and isinstance(name := node.targets[0], ast.Name)):
            continue
        if any(isinstance(leaf, Code) for leaf in leaves(value_of(node.value))):
            continue
        later = lines[at + 1 :]
        end = next((n + 1 for n, one in enumerate(later) if name.id in writes(one)), len(later))
        users = [n for n, one in enumerate(later[:end]) if name.id in reads(one)]
        if len(users) == 1 and (line_with := inlined(later[users[0]], name.id, node.value)):
            later[users[0]] = line_with
            lines = lines[:at] + later
    *steps, last = lines or [Line("")]
    start = f"{last.source} = "
    if last.source.isidentifier() and steps and steps[-1].source.startswith(start):
        is_chained = len(writes(steps[-1])) > 1
        merged = last._replace(source=steps[-1].source[len(start) :])
        lines = lines if is_chained else [*steps[:-1], merged]
    return [inlined(line, "", ast.Constant(None)) or line for line in lines]


def inlined(line: Line, name: str, value: ast.expr) -> Line | None:
    """None unless the name is used just once, as an argument of a call that runs at once."""
    if line.kind == WITH:
        return None
    tree = ast.parse(line.source)
    nodes = list(ast.walk(tree))
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    blocks = [node for node in nodes[1:] if hasattr(node, "body")]
    if uses[1:] or any(name in names_in(block) for block in blocks):
        return None
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        arguments: list[ast.expr] = []
        keywords: list[ast.keyword] = []
        for one in call.args:
            inner = one.value if isinstance(one, ast.Starred) else one
            inner = value if inner in uses else inner
            is_spread = isinstance(one, ast.Starred)
            arguments += getattr(inner, "elts", [ast.Starred(inner)]) if is_spread else [inner]
        for word in call.keywords:
            inner = value if word.value in uses else word.value
            if not word.arg and isinstance(given := value_of(inner), dict):
                keywords += map(ast.keyword, given, getattr(inner, "values", []))
            else:
                keywords.append(ast.keyword(word.arg, inner))
        call.args, call.keywords = arguments, keywords
    return None if name in names_in(tree) else line._replace(source=ast.unparse(tree))
