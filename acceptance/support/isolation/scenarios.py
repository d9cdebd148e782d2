"""Cuts a scenario out of the suite: its function and the globals that it names, nothing else.

Functions and classes go as their compiled statements, so decorators work as they do here. A
library's things are imported over there, constants are copied, and handles go home.
"""

from __future__ import annotations

import ast
import dis
import marshal
import sys
import unittest
from collections.abc import Iterator
from enum import Enum
from functools import cache
from inspect import iscode, unwrap
from types import CodeType, ModuleType

from . import values
from .classes import is_suite
from .handles import LINKS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .peer import Peer

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def run_beside(peer: Peer, function: Any, args: tuple[Any, ...]) -> Any:
    plan = Plan(peer)
    if not (home := home_of(function)):
        raise peer.fault(f"isolate.run takes a top-level function of the suite, not {function!r}")
    for place in filter(None, map(home_of, (function, *args))):
        plan.include(*place)
    places = tuple(map(home_of, args))
    return peer.ask("scenario", tuple(plan.steps), home, places, args)


def home_of(value: Any) -> tuple[str, str] | None:
    """The module and name of a top-level function or class of the suite or its helpers."""
    if id(value) in LINKS or not callable(value):
        return None
    module, name = getattr(unwrap(value), "__module__", None), getattr(value, "__name__", "")
    found = is_suite(str(module)) and vars(sys.modules[str(module)]).get(name) is value
    return (str(module), name) if found else None


class Plan:
    """The steps that rebuild some globals in the second process, each after those it needs."""

    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.steps: list[tuple[Any, ...]] = []
        self.included: set[tuple[str, str]] = set()
        self.deferred: list[tuple[str, CodeType]] = []
        self.depth = 0

    def include(self, module: str, name: str) -> None:
        self.add(module, name, ())
        while self.deferred:  # a function's body needs its names only once it is called
            self.add_names(*self.deferred.pop())

    def add_names(self, module: str, code: CodeType) -> None:
        for step in dis.get_instructions(code):
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
                self.add(module, step.argval, code.co_names)
        for inner in filter(iscode, code.co_consts):
            if inner.co_flags & 1 and not inner.co_name.startswith("<"):
                self.deferred.append((module, inner))
            else:  # a class body or a comprehension runs at once
                self.add_names(module, inner)

    def add(self, module: str, name: str, attributes: tuple[str, ...]) -> None:
        namespace = vars(sys.modules[module])
        if name not in namespace or name in ("__name__", "__builtins__", "__annotations__"):
            return
        value = namespace[name]
        if type(value) is ModuleType and is_suite(value.__name__):
            for attribute in attributes if value.__name__ != "support.isolate" else ():
                self.add(value.__name__, attribute, attributes)
        if (module, name) not in self.included:
            self.included.add((module, name))
            self.steps.append((module, name, *self.step(module, name, value)))

    def step(self, module: str, name: str, value: Any) -> tuple[Any, ...]:
        if type(value) is ModuleType:
            loaded = [at for at in list(sys.modules) if at.startswith(f"{value.__name__}.")]
            return "module", value.__name__, *([] if is_suite(value.__name__) else loaded)
        if type(value) is type and issubclass(value, unittest.TestCase) and home_of(value):
            raise self.peer.fault(f"a scenario must not name the tests in {name}: pass it data")
        statement = statements(module).get(name)
        if (home := home_of(value)) and home != (module, name):
            self.add(*home, ())
            return "alias", *home
        if statement is None or is_data(value) and not isinstance(statement, DEFINITIONS):
            return "value", value
        if isinstance(statement, ast.ImportFrom) and is_suite(
            origin := source_of(module, statement)
        ):
            self.add(origin, statement.names[0].name, ())
            return "alias", origin, statement.names[0].name
        code = compiled(module, name)
        self.add_names(module, code)
        shared = issubclass(type(value), type) and issubclass(value, (BaseException, Enum))
        return "code", marshal.dumps(code), self.peer.lend(value) if shared and home else None


def source_of(module: str, statement: ast.ImportFrom) -> str:
    package = module.rsplit(".", statement.level)[0] if statement.level else ""
    return ".".join(filter(None, [package, statement.module]))


def is_data(value: Any) -> bool:
    """Whether it is made of copied types and handles alone. If not, its statement is run again."""
    pending, seen = [value], {}
    while pending:
        item = pending.pop()
        if item is None or type(item) in (bool, int, float, str, bytes) or id(item) in LINKS:
            continue
        if values.base_of(type(item)) is not type(item):
            return False
        if id(item) not in seen:
            seen[id(item)] = item
            pending += values.take_apart(type(item), item)
    return True


@cache
def compiled(module: str, name: str) -> CodeType:
    found = statements(module)
    future = [at for at in found.values() if getattr(at, "module", "") == "__future__"]
    tree = ast.Module([*future, found[name]], type_ignores=[])
    return compile(tree, str(sys.modules[module].__file__), "exec", dont_inherit=True)


@cache
def statements(module: str) -> dict[str, ast.stmt]:
    """For each global, the last top-level statement that binds it and nothing else."""
    with open(str(sys.modules[module].__file__), "rb") as file:
        return dict(bindings(ast.parse(file.read())))


def bindings(parent: ast.AST) -> Iterator[tuple[str, ast.stmt]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, DEFINITIONS):
            yield node.name, node
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                single = ast.ImportFrom(node.module, [alias], node.level)
                yield alias.asname or alias.name, ast.copy_location(single, node)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((at.id, node) for at in targets if isinstance(at, ast.Name))
        elif not isinstance(node, (ast.expr, ast.ExceptHandler)):
            yield from bindings(node)
