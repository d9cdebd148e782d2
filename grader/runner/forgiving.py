"""The forgiving import. A run that uses it gives a score, and never an ACCEPT.

In a test file, a name that cannot be imported or worked out fails only the tests that use it.
Where modules are forgiven too, a module of the work's goes on after a statement that fails, and
keeps what it has defined if it exits. Each statement at a top level is a step.
"""

from __future__ import annotations

import ast
import copy
import sys
from os import getpid
from types import CodeType
from typing import NoReturn

from .events import RUN, STEP, SUITE, in_workspace
from .nodes import FUNCTIONS, bound_names, call, import_helper, preamble, statements

__unittest = True  # unittest and pytest leave this module's frames out of a traceback

IMPORTS = (ast.Import, ast.ImportFrom)
USES = "call getitem iter len bool eq ne lt le gt ge contains enter instancecheck mro_entries str"


class Lacking:
    """Stands for what a statement failed to bind. A test that uses it fails, come what may."""

    def __init__(self, name: str, error: BaseException) -> None:
        self.__name__ = name
        cause = f"{type(error).__name__}: {error}"
        self._message = f"{name} is not available, because of {cause}"

    def _use(self, *args: object, **kwargs: object) -> NoReturn:
        if RUN.test:  # the test may expect an exception
            RUN.send("error", RUN.test, f"NameError: {self._message}")
        raise NameError(self._message)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_") or not RUN.test:  # test runners look at every global
            raise AttributeError(self._message)
        self._use()

    locals().update(dict.fromkeys((f"__{use}__" for use in USES.split()), _use))
    __hash__ = object.__hash__


class Sparing:
    """Around a statement that only binds names. Any other may be a check, and must not fail."""

    def __init__(self, *names: str) -> None:
        self.names = names

    def __enter__(self) -> None:
        self.namespace = sys._getframe(1).f_globals

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        RUN.leave_if_forked(error)
        # Neither a helper's CannotJudge nor a skip is a fault.
        if not isinstance(error, (Exception, SystemExit)) or type(error).__name__ == "SkipTest":
            return False
        if self.namespace["__name__"] == SUITE and "load_tests" in self.names:
            return False
        for name in self.names:
            if name.lower().startswith("test") or name == "*":
                self.namespace.pop(name, None)
            else:
                self.namespace[name] = Lacking(name, error)
        return True


def require(*names: str) -> None:
    """At the start of a test, which could pass by a mere look at a name: `assert f is not None`."""
    namespace = sys._getframe(1).f_globals
    for name in names:
        if type(namespace.get(name)) is Lacking:
            namespace[name]._use()


class Stopping:
    """Around a whole module of the work's, which may exit."""

    forgiven: type[BaseException] = BaseException

    def __enter__(self) -> None:
        self.is_program = sys._getframe(1).f_globals.get("__name__") == "__main__"

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        RUN.leave_if_forked(error)
        # A test that runs it as a program wants to know how it ended.
        return isinstance(error, self.forgiven) and not self.is_program


class Stumbling(Stopping):
    """Around each of its statements. What stands below an exit is not meant to run."""

    forgiven = Exception


class Statement:
    """Around one at a module's top level. A program's depend on its input, and so are no steps."""

    def __enter__(self) -> None:
        frame = sys._getframe(1)
        self.place = f"{frame.f_lineno} of {in_workspace(frame.f_code.co_filename) or SUITE}"
        self.is_step = frame.f_globals.get("__name__") != "__main__"
        if self.is_step:
            note_statement(self.place, True)

    def __exit__(self, *error: object) -> None:
        if self.is_step:
            note_statement(self.place, False)


def note_statement(place: str, is_starting: bool) -> None:
    """Within a test, the test answers for it. A second process calls the suite's copy of this."""
    step = f"line {place}"
    if RUN.test or RUN.owner != getpid():
        return
    if is_starting:
        RUN.begin(step, STEP)
    else:
        RUN.end(step)


def within(context: ast.expr, body: list[ast.stmt]) -> ast.stmt:
    return ast.copy_location(ast.With([ast.withitem(context, None)], body), body[0])


def stepped(node: ast.stmt) -> ast.stmt:
    """An import is no step: the statements of what it imports are."""
    is_passive = isinstance(node, (*IMPORTS, *FUNCTIONS))
    return node if is_passive else within(call(Statement, node), [node])


def spared(node: ast.stmt) -> list[ast.stmt]:
    """An import is split up, so that each name fails by itself."""
    parts = [node]
    if isinstance(node, IMPORTS):
        parts = []
        for alias in node.names:
            parts.append(single := copy.copy(node))
            single.names = [alias]
    return [
        within(call(Sparing, part, *map(ast.Constant, bound_names(part))), [stepped(part)])
        if bound_names(part)
        else stepped(part)
        for part in parts
    ]


def spare_tests(module: ast.Module) -> None:
    for node in statements(module):
        if isinstance(node, FUNCTIONS) and node.name.startswith("test"):
            parts = [part for step in node.body for part in ast.walk(step)]
            names = {part.id for part in parts if isinstance(part, ast.Name)}
            first = node.body[0]
            check = ast.Expr(call(require, first, *map(ast.Constant, sorted(names))))
            node.body.insert(0, ast.copy_location(check, first))
    start = preamble(module)
    module.body[start:] = [part for node in module.body[start:] for part in spared(node)]
    for helper in (Sparing, Statement, require):
        import_helper(module, helper)


def compile_source(source: bytes, path: str) -> CodeType:
    module = ast.parse(source, path)
    start = preamble(module)
    is_forgiven = RUN.orders.forgive == "modules"
    body: list[ast.stmt] = []
    for node in module.body[start:]:
        if not is_forgiven:
            body.append(stepped(node))
        elif isinstance(node, IMPORTS):
            body += spared(node)
        else:
            body.append(within(call(Stumbling, node), [stepped(node)]))
    if body and is_forgiven:
        body = [within(call(Stopping, body[0]), body)]
    module.body[start:] = body
    for helper in (Sparing, Statement, Stopping, Stumbling):
        import_helper(module, helper)
    return compile(module, path, "exec", dont_inherit=True)
