"""Run scripts on one solution, and say what was seen.

The reference chooses what to look at: each result, and at the end each variable. Its rival is
then asked for exactly those expressions, so a difference is always one that a test can assert.
"""

from __future__ import annotations

import ast
import builtins
import dis
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import lru_cache
from importlib import import_module
from inspect import CO_COROUTINE
from types import CodeType
from typing import Any

from factorykit.holes.probe import suites
from factorykit.holes.probe.scripts import LIBRARIES, NotPlain, is_plain, literal

MEMORY_BYTES, MOST_LOOKS, AWAIT_SECONDS = 1 << 30, 60, 0.25
Seen = dict[str, Any]


@lru_cache(2000)
def compiled(source: str, mode: str = "eval") -> CodeType:
    code: CodeType = compile(source, "<script>", mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    return code


class Player:
    def __init__(self, job: suites.Job) -> None:
        self.job, self.words, self.reached = job, set(job["words"]), False
        self.labels: dict[str, str] = {}
        self.tokens: set[str] = set()
        self.suite = vars(suites.load(job))
        self.names = dict(self.suite)
        for statement in job["imports"].values():
            with suppress(Exception):
                exec(statement, self.names)
        self.path = suites.workspace() + job["path"].replace("/", suites.workspace()[-1])

    def play(self, question: dict[str, Any]) -> dict[str, Any]:
        names, self.reached = dict(self.names), not self.job["reach"]
        self.labels, self.tokens = question["labels"], set()
        sources = "\n".join(source for _, source in question["lines"])
        names |= {name: import_module(name) for name in LIBRARIES if f"{name}." in sources}
        with ExitStack() as stack:
            if question["owner"]:
                names["self"] = set_up(self.suite[question["owner"]], stack)
            if question["looks"] is None and not self.reached:
                sys.settrace(self.trace)
                stack.callback(sys.settrace, None)
            seen: list[Seen] = []
            drive(self.run(question["lines"], question["looks"], names, seen), "await " in sources)
        return {"seen": seen, "reached": self.reached}

    def trace(self, frame: Any, event: str, _: Any) -> Any:
        if frame.f_code.co_filename != self.path:
            return None
        if event == "line" and frame.f_lineno in self.job["reach"]:
            self.reached = True
            sys.settrace(None)
        return self.trace

    async def run(self, lines: Any, looks: Any, names: dict[str, Any], seen: list[Seen]) -> None:
        for index, (name, source) in enumerate(lines):
            try:
                code = compiled(source, "eval" if name else "exec")
                result = eval(code, names)
                names[name] = await result if code.co_flags & CO_COROUTINE else result
            except BaseException as error:
                if type(error).__name__ == "CancelledError":  # the wait is over
                    return
                seen.append({"at": index, "look": name} | self.raised(error))
                if looks is None and not self.is_deliberate(error):
                    seen.pop()  # the input is outside what the reference was written for
                    return
            else:
                seen += self.look(index, [name], looks, names)
        variables = [name for name, _ in lines if name and name in names]
        seen += self.look(len(lines), variables, looks, names)

    def look(self, index: int, variables: list[str], looks: Any, names: Any) -> Iterator[Seen]:
        if looks is None:
            found = [
                pair
                for name in variables
                for pair in self.explore(name, names[name], self.labels.get(name, ""))
            ]
            yield from ({"at": index, "look": look} | seen for look, seen in found[:MOST_LOOKS])
        for look in (look for at, look in looks or () if at == index):
            try:
                seen = describe(eval(compiled(look), names) if look else None)
            except Exception as error:
                seen = self.raised(error)
            yield {"at": index, "look": look} | seen

    def explore(
        self, path: str, value: Any, place: str, depth: int = 0
    ) -> Iterator[tuple[str, Seen]]:
        """Expressions with plain values that together say what a test can see of this one."""
        if value is None and not depth and place not in self.job["returning"]:
            yield path, describe(None) | {"kind": "statement"}  # no test has a use for its result
            return
        if self.is_token(value, place):  # any spelling will do
            yield path, describe(object())
            return
        if is_plain(value) and not self.holds_token(value):
            yield path, describe(value)
            return
        if not depth:
            yield path, describe(object())
        if isinstance(value, (list, tuple, dict, set)):
            yield f"len({path})", describe(len(value))
        for suffix, member in suites.members(value, self.words) if depth < 4 else ():
            yield from self.explore(path + suffix, member, suffix, depth + 1)

    def holds_token(self, value: Any) -> bool:
        inner = suites.members(value, self.words) if self.job["opaque"] else ()
        return any(self.is_token(item, key) or self.holds_token(item) for key, item in inner)

    def is_token(self, value: Any, place: str) -> bool:
        if type(value) is str and place in self.job["opaque"]:
            self.tokens.add(value)
        return type(value) is str and value in self.tokens

    def raised(self, error: BaseException) -> Seen:
        """Named by the nearest class that is built in, or that the suite or the request names."""
        kinds = type(error).__mro__
        kind = next(
            one for one in kinds if one.__name__ in self.words or one.__module__ == "builtins"
        )
        name = kind.__name__
        known = self.suite.get(name, getattr(builtins, name, None)) is kind
        wording = ""
        with suppress(Exception):
            wording = str(error)
        return {
            "kind": "raises",
            "key": name,
            "shown": f"{type(error).__name__}({wording[:200]!r})",
            "bases": [one.__name__ for one in kinds],
            "phrases": [phrase for phrase in self.job["phrases"] if phrase in wording],
            "import": "" if known else f"from {kind.__module__} import {name}",
        }

    def is_deliberate(self, error: BaseException) -> bool:
        """Raised by a `raise` of the workspace's, or of a type that the suite's own calls met."""
        trace: Any = error.__traceback__
        inside = False
        while trace.tb_next:
            trace = trace.tb_next
            inside |= suites.is_in_workspace(trace.tb_frame.f_code.co_filename)
        code = trace.tb_frame.f_code
        if not inside or isinstance(error, AssertionError) or not isinstance(error, Exception):
            return False
        explicit = dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
        ours = suites.is_in_workspace(code.co_filename)
        return (explicit and ours) or type(error).__name__ in self.job["raised"]


def describe(value: Any) -> Seen:
    try:
        return {"kind": "value", "key": literal(value, loose=True), "shown": literal(value)}
    except NotPlain:
        return {"kind": "object", "key": "object", "shown": "an object"}


def set_up(kind: Any, stack: ExitStack) -> Any:
    case = kind()
    stack.callback(kind.doClassCleanups)
    kind.setUpClass()
    stack.callback(kind.tearDownClass)
    stack.callback(case.doCleanups)
    case.setUp()
    stack.callback(case.tearDown)
    return case


def drive(coroutine: Any, awaits: bool) -> None:
    """An event loop runs only where a step awaits: a scenario may start one of its own."""
    if awaits:
        import asyncio

        with suppress(asyncio.TimeoutError):
            asyncio.run(asyncio.wait_for(coroutine, AWAIT_SECONDS))
    else:
        with suppress(StopIteration):
            coroutine.send(None)


def main(job: suites.Job, questions: Iterable[Any], answer: Callable[[object], None]) -> None:
    with suppress(ImportError, ValueError, OSError):  # where it can be limited
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    player = Player(job)
    answer({})
    for question in questions:
        try:
            answer(player.play(question))
        except Exception:  # a fixture failed, or a value could not be looked at
            answer({"seen": [], "reached": False})
