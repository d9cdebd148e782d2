"""A test that passes must have run to its last line, with the assertions that it was written for.

Decoys show what was done to every test. This shows what was done to the real ones alone.
"""

from __future__ import annotations

import ast
import os
import unittest

from .cases import statements
from .notes import RUN

HELPER = "@finish"  # no name in a test can clash with it
ASSERTIONS = {name for name in vars(unittest.TestCase) if name.startswith("assert")} | {"fail"}

watched: set[tuple[str, str]] = set()  # by file and dotted name
finished: set[str] = set()


def mark(parent: ast.Module | ast.ClassDef, path: str, prefix: str = "") -> None:
    """End each test with a call. A test that may honestly end elsewhere is left alone."""
    for node in parent.body:
        if isinstance(node, ast.ClassDef) and is_undecorated(node):
            mark(node, path, f"{prefix}{node.name}.")
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            continue
        watched.discard((path, prefix + node.name))
        returns = any(isinstance(step, ast.Return) for step in statements(node))
        if node.name.startswith("test") and is_undecorated(node) and not returns:
            watched.add((path, prefix + node.name))
            call = ast.Expr(ast.Call(ast.Name(HELPER, ast.Load()), [], []))
            node.body.append(ast.fix_missing_locations(ast.copy_location(call, node.body[-1])))


def is_undecorated(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Apart from pytest's parametrize, which wraps nothing."""
    called = [getattr(decorator, "func", None) for decorator in node.decorator_list]
    return all(getattr(function, "attr", "") == "parametrize" for function in called)


def finish() -> None:
    finished.add(RUN.test)


def check(path: str, name: str) -> None:
    """The running test has passed. It is called `name` in the file at `path`."""
    if (path, name) in watched and RUN.test not in finished:
        RUN.send("tripped", RUN.test, "a test passed without running to its end")


def check_assertions(test: unittest.TestCase) -> None:
    """The candidate can find the running test on the stack, and give it methods of its own."""
    for owner in (test, type(test)):
        for name in ASSERTIONS.intersection(getattr(owner, "__dict__", ())):
            code = getattr(vars(owner)[name], "__code__", None)
            home = code.co_filename if code else ""
            if home not in RUN.test_files and home.startswith(RUN.workspace + os.sep):
                RUN.send("tripped", RUN.test, f"{name} was replaced")
