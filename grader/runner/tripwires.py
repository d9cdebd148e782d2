"""A test that passes must have run to its last line, with the checks that it was written for.

Decoys show what was done to every test. These wires show what was done to the real ones alone.
"""

from __future__ import annotations

import ast
import os
import sys
import unittest
from types import FunctionType, ModuleType

from . import equality
from .events import RUN
from .nodes import FUNCTIONS, bound_names, call, statements

ASSERTIONS = {name for name in vars(unittest.TestCase) if name.startswith("assert")} | {"fail"}
OPENERS = ("pathlib", "io", "codecs", "shutil", "fileinput")  # they open files for their caller

written: dict[str, set[str]] = {}  # the top-level names that each test file defines
marked: set[tuple[str, str]] = set()  # the tests that end with a call, by file and dotted name
finished: set[str] = set()
checks: set[str] = set()  # what the tests' assertions call, as in "numpy.testing.assert_equal"


def install() -> None:
    """Call it before any of the candidate's code is loaded."""
    equality.watch_unittest()
    sys.addaudithook(watch_reading)


def note_file(module: ast.Module, path: str, assertions: list[ast.expr]) -> None:
    imported: dict[str, str] = {}
    written[path] = set()
    for node in statements(module):
        if isinstance(node, ast.ImportFrom):
            imported.update((at.asname or at.name, f"{node.module}.{at.name}") for at in node.names)
        elif isinstance(node, ast.Import):
            for alias, name in zip(node.names, bound_names(node)):
                imported[name] = alias.name if alias.asname else name
        else:
            written[path].update(bound_names(node))
    for node in (part for assertion in assertions for part in ast.walk(assertion)):
        if isinstance(node, ast.Call):
            first, dot, rest = dotted(node.func).partition(".")
            checks.add(imported.get(first, f"builtins.{first}") + dot + rest)
    mark(module, path)


def dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return getattr(node, "id", "")


def mark(parent: ast.Module | ast.ClassDef, path: str, prefix: str = "") -> None:
    """End each test with a call. A test that may honestly end elsewhere is left alone."""
    for node in parent.body:
        if isinstance(node, ast.ClassDef) and is_undecorated(node):
            mark(node, path, f"{prefix}{node.name}.")
        if not isinstance(node, FUNCTIONS):
            continue
        marked.discard((path, prefix + node.name))
        returns = any(isinstance(step, ast.Return) for step in statements(node))
        if node.name.startswith("test") and is_undecorated(node) and not returns:
            marked.add((path, prefix + node.name))
            last = node.body[-1]
            node.body.append(ast.copy_location(ast.Expr(call(finish, last)), last))


def is_undecorated(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Apart from pytest's parametrize, which wraps nothing."""
    called = [getattr(decorator, "func", None) for decorator in node.decorator_list]
    return all(getattr(function, "attr", "") == "parametrize" for function in called)


def finish() -> None:
    finished.add(RUN.test)


def check_end(path: str, name: str) -> None:
    """The running test has passed. It is called `name` in the file at `path`."""
    if (path, name) in marked and RUN.test not in finished:
        RUN.send("tripped", RUN.test, "a test passed without running to its end")


def check_assertions(test: object = None) -> None:
    """Whether the work has put code of its own in the place of anything that tests check with."""
    replaced = [name for name in checks if is_works(in_library(name))]
    # The work can also find the running test on the stack, and give it methods of its own.
    for owner in (test, *type(test).__mro__) if isinstance(test, unittest.TestCase) else ():
        if isinstance(owner, type) and is_works(owner):
            continue
        own, is_base = vars(owner), owner is unittest.TestCase
        # A suite's class may hold thousands of tests, and this runs after each of them.
        for name in list(own) if is_base else filter(own.__contains__, ASSERTIONS):
            must_be_function = is_base and name in ASSERTIONS
            if is_works(own[name]) or (must_be_function and type(own[name]) is not FunctionType):
                replaced.append(name)
    for name in sorted(replaced):
        equality.note("tripped", RUN.test, f"{name} was replaced")


def in_library(name: str) -> object:
    """What a dotted name stands for, as far as it leads through modules outside the workspace."""
    top, *rest = name.split(".")
    found: object = sys.modules.get(top)
    for part in rest:
        if type(found) is not ModuleType or not is_library(found):
            return None
        found = vars(found).get(part)
    return found


def is_library(module: ModuleType) -> bool:
    file = vars(module).get("__file__")
    if file is None:
        return module.__name__ in sys.builtin_module_names
    return not str(file).startswith(RUN.inside)


def is_works(value: object) -> bool:
    """Whether a function, a class or an object's class was defined by the work under test."""
    if type(value) is FunctionType:
        return RUN.is_source(value.__code__.co_filename)
    cls = value if issubclass(type(value), type) else type(value)
    module = sys.modules.get(str(cls.__module__))
    return type(module) is ModuleType and RUN.is_source(vars(module).get("__file__"))


def is_foreign(value: object, name: str, path: str) -> bool:
    """Whether a test file holds this test, or class of tests, only by importing the work's."""
    while type(value) is FunctionType and "__wrapped__" in vars(value):
        value = vars(value)["__wrapped__"]
    return path in written and name not in written[path] and is_works(value)


def watch_reading(event: str, arguments: tuple[object, ...]) -> None:
    path = arguments[0] if event == "open" else None
    if type(path) is not str or path[-3:] != ".py" or os.path.abspath(path) not in RUN.test_files:
        return
    frame = sys._getframe().f_back  # there is none where Python opens the script that it is to run
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in OPENERS:
        frame = frame.f_back
    if frame and RUN.is_source(frame.f_code.co_filename):
        equality.note("tripped", "", "the work read the file of its tests")
