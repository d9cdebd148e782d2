"""Compiling tests so that an `assert` shows its values, and gets the second look at equality."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType

from . import bodies, equality
from .cases import statements
from .notes import RUN

__unittest = True  # unittest and pytest leave this module's frames out of a traceback

HELPER = "@compare"  # no name in a test can clash with it
LONGEST_VALUE = 1000  # characters
OPERATORS: dict[str, tuple[str, Callable[..., object]]] = {
    "Eq": ("==", operator.eq),
    "NotEq": ("!=", operator.ne),
    "Lt": ("<", operator.lt),
    "LtE": ("<=", operator.le),
    "Gt": (">", operator.gt),
    "GtE": (">=", operator.ge),
    "Is": ("is", operator.is_),
    "IsNot": ("is not", operator.is_not),
    "In": ("in", lambda member, container: member in container),
    "NotIn": ("not in", lambda member, container: member not in container),
}


def compare(name: str, left: object, right: object, must_hold: bool) -> object:
    symbol, operation = OPERATORS[name]
    result = operation(left, right)
    if must_hold:
        if not result:
            raise AssertionError(f"assert {shown(left)} {symbol} {shown(right)}")
        result = True
    if name == "Eq" and result is not False:
        equality.look(left, right)
    elif name == "In" and result:
        equality.look_among(left, right)
    return result


def shown(value: object) -> str:
    try:
        text = repr(value)
    except Exception:
        return f"<{type(value).__name__}>"
    return text if len(text) <= LONGEST_VALUE else text[:LONGEST_VALUE] + "..."


def call_helper(node: ast.Compare, must_hold: bool) -> ast.expr:
    name = ast.Constant(type(node.ops[0]).__name__)
    helper, flag = ast.Name(HELPER, ast.Load()), ast.Constant(must_hold)
    call = ast.Call(helper, [name, node.left, node.comparators[0], flag], [])
    for part in (name, helper, flag, call):
        if hasattr(node, "lineno"):  # pytest places its own nodes later
            ast.copy_location(part, node)
    return call


class Equalities(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) == 1 and isinstance(node.ops[0], (ast.Eq, ast.In)):
            return call_helper(node, must_hold=False)
        return node

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return node  # the inherited method is slow


def rewrite(module: ast.Module, path: str, asserts: bool = True) -> None:
    """pytest rewrites the `asserts` itself."""
    for node in statements(module):
        if isinstance(node, ast.Assert) and asserts:
            rewrite_assert(node)
        elif isinstance(node, ast.Expr) and is_assert_true(node.value):
            Equalities().visit(node)
    bodies.mark(module, path)
    import_helper(module, __name__, "compare", HELPER)
    import_helper(module, bodies.__name__, "finish", bodies.HELPER)


def rewrite_assert(node: ast.Assert) -> None:
    test = node.test
    if isinstance(test, ast.Compare) and len(test.ops) == 1 and not node.msg:
        node.test = call_helper(test, must_hold=True)
    else:
        node.test = Equalities().visit(test)


def is_assert_true(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "assertTrue"


def import_helper(module: ast.Module, home: str, name: str, alias: str) -> None:
    """After the docstring and the imports from __future__, which must come first."""
    for index, node in enumerate(module.body):
        is_docstring = index == 0 and ast.get_docstring(module, clean=False) is not None
        if not is_docstring and getattr(node, "module", "") != "__future__":
            statement = ast.ImportFrom(home, [ast.alias(name, alias)], 0)
            module.body.insert(index, ast.fix_missing_locations(ast.copy_location(statement, node)))
            return


def compile_tests(source: bytes, path: str) -> CodeType:
    module = ast.parse(source, path)
    rewrite(module, path)
    return compile(module, path, "exec", dont_inherit=True)


def watch_imports() -> None:
    """For a runner that imports the task's test files as any other module."""
    original = SourceFileLoader.source_to_code

    def to_code(self: SourceFileLoader, data: bytes, path: str, *rest: object, **options: object):  # type: ignore[no-untyped-def]
        if path in RUN.test_files and isinstance(data, bytes):
            return compile_tests(data, path)
        return original(self, data, path, *rest, **options)  # type: ignore[arg-type]

    SourceFileLoader.source_to_code = to_code  # type: ignore[method-assign,assignment]
