"""Running a test statement by statement, and writing down the straight lines that it comes to.

Loops are unrolled, helpers that assert are written out, and *inert* expressions, which are made of
plain data alone, become literals. So each input ends up where it is used, however the test got it.
"""

from __future__ import annotations

import ast
import builtins
import copy
import inspect
import itertools
from contextlib import AsyncExitStack, suppress
from functools import lru_cache
from pathlib import Path
from random import Random
from types import FunctionType, ModuleType
from typing import Any, Union

from factorykit.holes.probe import looks
from factorykit.holes.probe.running import enter, execute, is_a_test_file, is_in_workspace
from factorykit.holes.probe.scripts import REFUSAL, STEP, WITH, Line
from factorykit.holes.probe.values import LONGEST, callee_of, is_plain, spell

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
MOST_TURNS, MOST_LINES = 40, 400
PURE_MODULES = {"random", "math", "itertools", "string", "statistics", "json", "textwrap", "copy"}
PURE_BUILTINS = """abs all any bool bytes chr dict divmod enumerate filter float int len list map
    max min ord range repr reversed round set sorted str sum tuple zip isinstance type"""


class Leave(Exception):
    """A `return`, `break` or `continue`."""


@lru_cache(maxsize=None)
def tree_of(path: str) -> ast.Module:
    return ast.parse(Path(path).read_bytes())


@lru_cache(maxsize=None)
def definitions_in(path: str) -> dict[int, Function]:
    """By the line at which each starts, with or without its decorators."""
    nodes = [node for node in ast.walk(tree_of(path)) if isinstance(node, FUNCTIONS)]
    return {one.lineno: node for node in nodes for one in [node, *node.decorator_list]}


def definition_of(function: Any) -> Function | None:
    """For a function of the tests."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code and is_a_test_file(code.co_filename):
        return definitions_in(code.co_filename).get(code.co_firstlineno)
    return None


def names_in(node: ast.AST, context: type = ast.Load) -> set[str]:
    """An attribute of `self` counts as a name."""
    found = set()
    for one in ast.walk(node):
        if isinstance(one, ast.Name) and isinstance(one.ctx, context) and one.id != "self":
            found.add(one.id)
        elif isinstance(one, ast.Attribute) and getattr(one.value, "id", "") == "self":
            found |= {f"self.{one.attr}"} if isinstance(one.ctx, context) else set()
        elif context is ast.Store and isinstance(one, (*FUNCTIONS, ast.ClassDef, ast.alias)):
            found.add((getattr(one, "asname", None) or one.name).partition(".")[0])
        elif context is ast.Store and isinstance(one, ast.arg):
            found.add(one.arg)
    return found


def bound_by(node: ast.stmt) -> set[str]:
    """Less the names that only its own functions and comprehensions know."""
    if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
        return {node.name}
    if isinstance(node, (ast.Assign, ast.AugAssign, ast.Expr)):
        targets = getattr(node, "targets", [getattr(node, "target", ast.Pass())])
        return {name for one in targets for name in names_in(one, ast.Store)}
    return names_in(node, ast.Store)


def asserts(node: ast.AST) -> bool:
    return any(word in ast.unparse(node) for word in ("assert", "raises("))


class Unroller:
    def __init__(self, names: dict[str, Any], given: dict[str, Any], stack: AsyncExitStack) -> None:
        """`given` are the test's parameters, which a script cannot name."""
        self.module = names
        self.names = {**names, **given}
        self.stack = stack
        self.lines: list[Line] = []
        self.unwritten = set(given)  # variables that no line has bound yet
        self.live: set[str] = set()  # those that lines have bound
        self.results: set[str] = set()  # of those, the ones that came from the code
        self.helpers: dict[str, Function] = {}  # defined within the test

    def peek(self, node: ast.expr | str) -> Any:
        """The value of a name or of its attribute; Leave stands for none."""
        source = node if isinstance(node, str) else ast.unparse(node)
        with suppress(Exception):
            if source.replace(".", "_").isidentifier():
                return eval(source, self.names)
        return Leave

    def is_inert(self, node: ast.AST) -> bool:
        inner = [
            one
            for one in ast.walk(node)
            if isinstance(one, (ast.comprehension, ast.Lambda, ast.For))
        ]
        bound = {name for one in inner for name in names_in(one, ast.Store)}
        return all(map(self.is_inert_name, names_in(node) - bound))

    def is_inert_name(self, name: str) -> bool:
        value = self.peek(name)
        if (
            name in self.live
            or name == "__file__"
            or name[5:] in getattr(self.names.get("self"), "__dict__", ())
        ):
            return False
        if isinstance(value, FunctionType) and (node := definition_of(value)):
            others = names_in(node) - names_in(node, ast.Store)  # a function that only builds data
            return not node.args.args and all(map(self.is_inert_name, others))
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        is_builtin = name in PURE_BUILTINS.split() and value is getattr(builtins, name)
        return is_builtin or is_plain(value) or isinstance(value, Random) or home in PURE_MODULES

    def weigh(self, node: ast.expr) -> int:
        if self.is_inert(node):
            return looks.DATA
        for call in (one for one in ast.walk(node) if isinstance(one, ast.Call)):
            function = self.peek(call.func)
            path = getattr(getattr(function, "__code__", None), "co_filename", "")
            is_ours = (
                is_a_test_file(path) or is_in_workspace(path) or hasattr(function, "__wrapped__")
            )
            if function is Leave or is_ours or callee_of(call) in self.live:
                return looks.RESULT
        return looks.RESULT if names_in(node) & self.results else looks.THING

    def fold(self, node: Any, is_deferred: bool = False) -> Any:
        """A copy with literals for what is inert. A list that has a name keeps it, in a line."""
        if isinstance(node, list):
            return [self.fold(one, is_deferred) for one in node]
        if not isinstance(node, ast.AST):
            return node
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if isinstance(node, ast.Name) and is_read and node.id in self.unwritten:
            value = self.names[node.id]
            if is_deferred or isinstance(value, (list, dict, set)) or not is_plain(value):
                return self.write_out(node, value)
        is_whole = isinstance(node, ast.expr) and not isinstance(node, (ast.Starred, ast.Slice))
        if is_whole and is_read and not is_deferred and self.is_inert(node):
            with suppress(Exception):
                value = eval(ast.unparse(node), self.names)
                if is_plain(value) and len(repr(value)) < LONGEST:
                    return ast.parse(repr(value), mode="eval").body
        # What runs later, or many times, may see other values.
        is_deferred |= hasattr(node, "body") and not isinstance(node, (ast.IfExp, ast.With))
        is_deferred |= hasattr(node, "generators") or isinstance(node, ast.JoinedStr)
        twin = copy.copy(node)
        for field, child in ast.iter_fields(node):
            setattr(twin, field, self.fold(child, is_deferred))
        return twin

    def write_out(self, node: ast.Name, value: object) -> ast.expr:
        for name, other in self.module.items():
            if other is value and callable(value):
                return ast.Name(name, ast.Load())
        with suppress(ValueError):  # then the lines that use it will fail, and go
            source = repr(value) if is_plain(value) else spell(value, self.module, {})
            self.note(ast.parse(f"{node.id} = {source}").body[0])
        return node

    def note(self, node: ast.stmt) -> None:
        bound = bound_by(node)
        is_result = isinstance(node, ast.Assign) and self.weigh(node.value) == looks.RESULT
        self.results = self.results | bound if is_result else self.results - bound
        self.live |= bound
        self.unwritten -= bound
        self.lines.append(Line(ast.unparse(node), STEP))

    async def block(self, body: list[ast.stmt]) -> None:
        for node in body:
            if len(self.lines) > MOST_LINES:
                raise Leave(ast.Return)
            await self.statement(node)

    async def statement(self, node: ast.stmt) -> None:
        called = getattr(node, "value", None) if isinstance(node, ast.Expr) else None
        called = called.value if isinstance(called, ast.Await) else called
        if isinstance(node, (ast.Return, ast.Break, ast.Continue)):
            raise Leave(type(node))
        if isinstance(node, ast.For) and (asserts(node) or self.is_inert(node)):
            await self.loop(node)
        elif isinstance(node, ast.If):
            is_true = await execute(ast.unparse(node.test), self.names)
            await self.block(node.body if is_true else node.orelse)
        elif isinstance(node, (ast.With, ast.AsyncWith)) and asserts(node):
            await self.within(node)
        elif claim := looks.claim_of(node):
            await self.look(claim)
        elif called and (refusal := looks.refusal_of(called)) and refusal.call:
            await self.refuse(refusal, ast.Expr(refusal.call))
        elif isinstance(called, ast.Call) and (helper := self.helper_for(called)):
            await self.call(helper, called)
        elif not (isinstance(called, ast.Call) and callee_of(called) == "print"):
            await self.step(node)

    async def step(self, node: ast.stmt) -> None:
        if isinstance(node, ast.AnnAssign) and node.value:
            node = ast.parse(f"{ast.unparse(node.target)} = {ast.unparse(node.value)}").body[0]
        bound = bound_by(node)
        if isinstance(node, (ast.Assign, ast.AugAssign, ast.Expr)) and "." not in str(bound):
            reads = names_in(node) | (bound if isinstance(node, ast.AugAssign) else set())
            is_alias = isinstance(node, ast.Assign) and isinstance(node.value, ast.Name)
            is_alias = is_alias and callable(self.peek(node.value))
            if not reads & self.live and (is_alias or self.is_inert(node)):
                await execute(ast.unparse(node), self.names)
                values = [self.names[name] for name in bound]
                if is_alias or all(is_plain(one) or isinstance(one, Random) for one in values):
                    return self.hold(bound)
        if isinstance(node, FUNCTIONS):
            self.helpers[node.name] = node
        self.note(self.fold(node))
        await execute(self.lines[-1].source, self.names)

    def hold(self, names: set[str]) -> None:
        self.unwritten |= names
        self.live -= names
        self.results -= names

    async def loop(self, node: ast.For) -> None:
        source, target = ast.unparse(node.iter), ast.unparse(node.target)
        is_data = self.weigh(node.iter) != looks.RESULT
        items = itertools.islice(await execute(source, self.names), MOST_TURNS)
        for number, item in enumerate(list(items)):
            if is_data and (is_plain(item) or not names_in(node.iter) & self.live):
                await execute(f"{target} = _item", self.names, _item=item)
                self.hold(names_in(node.target, ast.Store))
            else:
                await self.step(ast.parse(f"{target} = list({source})[{number}]").body[0])
            try:
                await self.block(node.body)
            except Leave as leave:
                if leave.args[0] is ast.Return:
                    raise
                if leave.args[0] is ast.Break:
                    return

    async def within(self, node: ast.With | ast.AsyncWith) -> None:
        for item in node.items:
            if refusal := looks.refusal_of(item.context_expr):
                await self.block(node.body[:-1])
                if item.optional_vars:  # the test goes on to read the exception
                    return await self.step(
                        ast.copy_location(ast.With([item], node.body[-1:]), node)
                    )
                return await self.refuse(refusal, node.body[-1])
            if "subTest" not in ast.unparse(item):
                start = "async with" if isinstance(node, ast.AsyncWith) else "with"
                self.lines.append(Line(f"{start} {ast.unparse(self.fold(item))}:", WITH))
                self.live |= names_in(item, ast.Store)
                await enter(self.lines[-1].source, self.names, self.stack)
        await self.block(node.body)

    async def refuse(self, refusal: looks.Refusal, node: ast.stmt) -> None:
        phrase = await execute(ast.unparse(refusal.phrase), self.names) if refusal.phrase else ""
        source, error = ast.unparse(self.fold(node)), ast.unparse(self.fold(refusal.error))
        self.lines.append(Line(source, REFUSAL, 0, error, phrase if type(phrase) is str else ""))
        with suppress(Exception, SystemExit):
            await execute(source, self.names)

    async def look(self, claim: ast.expr) -> None:
        for node, kind, tolerance in looks.looks_in(
            claim, self.weigh, lambda name: bool(definition_of(self.peek(name)))
        ):
            if not self.is_inert(node):
                margin = await execute(ast.unparse(tolerance), self.names) if tolerance else 0
                self.lines.append(Line(ast.unparse(self.fold(node)), kind, float(margin)))
                with suppress(Exception):
                    await execute(self.lines[-1].source, self.names)

    def helper_for(self, call: ast.Call) -> Function | None:
        """One that asserts, and needs no name that the test's module lacks."""
        function = self.peek(call.func)
        node = self.helpers.get(ast.unparse(call.func)) or definition_of(function)
        if not node or not asserts(node) or node.args.vararg or node.args.kwarg:
            return None
        theirs = getattr(function, "__globals__", {})
        shared = [theirs[name] is self.names.get(name) for name in names_in(node) & theirs.keys()]
        is_starred = "*" in "".join(ast.unparse(one)[0] for one in [*call.args, *call.keywords])
        return node if all(shared) and not is_starred else None

    async def call(self, helper: Function, call: ast.Call) -> None:
        names = [one.arg for one in helper.args.args if one.arg != "self"]
        given = dict(zip(names[::-1], helper.args.defaults[::-1]))
        keywords = zip(helper.args.kwonlyargs, helper.args.kw_defaults)
        given.update({one.arg: default for one, default in keywords if default})
        given.update(zip(names, call.args))
        given.update({str(one.arg): one.value for one in call.keywords})
        for name, value in given.items():
            if name != ast.unparse(value):
                await self.step(ast.parse(f"{name} = {ast.unparse(value)}").body[0])
        with suppress(Leave):
            await self.block(helper.body)
