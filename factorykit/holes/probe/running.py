"""Running a script's lines on the solution in the current folder, and saying what each gives."""

from __future__ import annotations

import ast
import builtins
import dis
import inspect
import os
import re
import signal
import sys
import traceback
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from functools import lru_cache
from importlib import import_module
from types import CodeType
from typing import Any

from factorykit.holes.probe import scripts
from factorykit.holes.probe.scripts import Brief, Effect, Line, Script
from factorykit.holes.probe.values import LONGEST, parse, spell

WORKSPACE = os.getcwd() + os.sep
PINNED = os.path.join(os.path.dirname(os.getcwd()), "private", "set", "")
TEST_FILE = re.compile(r"(^|[/\\])(tests?[/\\]|conftest\.py$|tests?(_\w*)?\.py$|\w*_test\.py$)")
WAITING = 20  # code that only waits gets so many times its limit of processor time
ACCIDENT = "the reference fails by accident"


class TooSlow(BaseException):
    """The code under test took too long."""


def is_a_test_file(path: str) -> bool:
    is_a_test = path.startswith(WORKSPACE) and TEST_FILE.search(path[len(WORKSPACE) :])
    return bool(is_a_test) or path.startswith(PINNED) and "support" not in path[len(PINNED) :]


def is_in_workspace(path: str) -> bool:
    return os.path.normpath(path).startswith(WORKSPACE) and not is_a_test_file(path)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise TooSlow after so much processor time, which a busy machine does not use up.

    Windows has no such timer. There a process that hangs is ended from outside.
    """
    if sys.platform == "win32":
        yield
        return

    def overrun(*_: object) -> None:
        raise TooSlow

    signal.signal(signal.SIGPROF, overrun)
    signal.signal(signal.SIGALRM, overrun)
    try:
        signal.setitimer(signal.ITIMER_PROF, seconds, seconds)
        signal.setitimer(signal.ITIMER_REAL, WAITING * seconds, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def drive(work: Coroutine[Any, Any, None], awaits: bool) -> None:
    """Only a script that awaits gets an event loop: any other may start one of its own."""
    if awaits:
        import_module("asyncio").run(work)
    else:
        with suppress(StopIteration):
            work.send(None)


@lru_cache(maxsize=4096)
def compiled(source: str) -> CodeType:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        return compile(source, "<script>", "eval", flags, dont_inherit=True)  # type: ignore[no-any-return]
    except SyntaxError:
        return compile(source, "<script>", "exec", flags, dont_inherit=True)  # type: ignore[no-any-return]


async def execute(source: str, names: dict[str, Any], **more: object) -> Any:
    """An expression's value; None for a statement."""
    names.update(more)
    code = compiled(source)
    result = eval(code, names)
    return await result if code.co_flags & inspect.CO_COROUTINE else result


async def enter(source: str, names: dict[str, Any], stack: AsyncExitStack) -> None:
    node: Any = parse(source, scripts.WITH).body[0]
    [item] = node.items
    manager = await execute(ast.unparse(item.context_expr), names)
    if isinstance(node, ast.AsyncWith):
        value = await stack.enter_async_context(manager)
    else:
        value = stack.enter_context(manager)
    await execute(f"{ast.unparse(item.optional_vars or ast.Name('_'))} = _item", names, _item=value)


class Performer:
    def __init__(self, job: Brief) -> None:
        self.job = job
        lines = [line for seed in job.seeds for line in seed.lines]
        self.variables = {line.source.partition(" = ")[0] for line in lines if " = " in line.source}
        self.errors = sorted({line.error for line in lines} - {""})  # those that the suite expects

    async def perform(self, script: Script, names: dict[str, Any], outcomes: list[Effect]) -> None:
        # A script makes its own objects. One that changed the module's would mislead the next.
        for name in self.variables & names.keys():
            if not callable(names[name]) and name not in script.venue.fixtures:
                del names[name]
        async with AsyncExitStack() as stack:
            for line in script.lines:
                try:
                    if line.kind == scripts.WITH:
                        value = await enter(line.source, names, stack)  # type: ignore[func-returns-value]
                    else:
                        value = await execute(line.source, names)
                except TooSlow:
                    raise
                except BaseException as error:
                    outcomes.append(self.raised(error, line, names))
                    is_a_call = isinstance(parse(line.source, line.kind).body[0], ast.Expr)
                    if outcomes[-1].unasked == ACCIDENT or not is_a_call:
                        return
                else:
                    outcomes.append(gave(value, line, names))

    def raised(self, error: BaseException, line: Line, names: dict[str, Any]) -> Effect:
        """Only an exception that the suite expects, or that the request names, may be asserted."""
        classes = [kind.__name__ for kind in type(error).__mro__[:-1]]
        frames = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        specific = classes[:-2] if any(map(is_in_workspace, frames)) else []  # less Exception
        named = [name for name in specific if re.search(rf"\b{name}\b", self.job.request)]
        is_meant = is_deliberate(error)
        phrase = line.phrase if re.search(line.phrase, str(error)) else ""
        for source in [line.error, *(self.errors if is_meant else []), *named]:
            with suppress(Exception):
                if isinstance(error, eval(source, names)):
                    return Effect(scripts.RAISES, source, " ".join(classes), phrase)
        known = next(name for name in classes if name in names or hasattr(builtins, name))
        why = "neither the suite nor the request expects this exception" if is_meant else ACCIDENT
        return Effect(scripts.RAISES, known, " ".join(classes), phrase, why)


def is_deliberate(error: BaseException) -> bool:
    """Whether it comes from a `raise` in the workspace."""
    trace: Any = error.__traceback__
    while trace.tb_next:
        trace = trace.tb_next
    code = trace.tb_frame.f_code
    is_explicit = dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    is_a_check = isinstance(error, AssertionError)
    return is_explicit and is_in_workspace(code.co_filename) and not is_a_check


def gave(value: object, line: Line, names: dict[str, Any]) -> Effect:
    is_ignored = line.kind in (scripts.STEP, scripts.WITH, scripts.COPY, scripts.REFUSAL)
    if is_ignored or (line.kind == scripts.GUESS and value is None):
        return Effect(scripts.DONE)
    unasked = "the suite does not assert this very result" if line.kind == scripts.ASIDE else ""
    variables = {id(names[name]): name for name in reversed(names) if name != line.source}
    outcome = Effect(scripts.OBJECT)
    with suppress(Exception):
        if line.kind == scripts.RULE:
            return Effect(scripts.VALUE, repr(bool(value)), unasked="" if value else ACCIDENT)
        try:
            outcome = Effect(scripts.VALUE, spell(value, names, variables))
        except ValueError:
            outcome = Effect(scripts.REPR, repr(repr(value)))
    places = (WORKSPACE[:-1], os.environ.get("TMPDIR", WORKSPACE), " at 0x")
    if len(outcome.text) > LONGEST or any(place in outcome.text for place in places):
        outcome = Effect(scripts.OBJECT)
    return outcome._replace(unasked=unasked)
