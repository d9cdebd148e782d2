"""The second process, which imports the candidate and does whatever the suite asks."""

from __future__ import annotations

import importlib
import io
import marshal
import os
import sys
from _thread import RLock
from collections.abc import Callable
from contextlib import suppress
from types import ModuleType
from typing import Any, NoReturn

from .. import calls, imports
from ..events import Orders
from .channel import READY
from .classes import is_suite
from .peer import Peer

defined: set[tuple[str, str]] = set()
defining = RLock()


class CandidateSide(Peer):
    def perform(self, name: str, args: Any, kwargs: Any) -> Any:
        if name == "scenario":
            return stage(self, *args)
        return COMMANDS[name](*args) if name in COMMANDS else super().perform(name, args, kwargs)

    def frames(self, error: BaseException) -> str:
        from traceback import StackSummary, walk_tb

        ours = ("_runner", "importlib", "_frozen_importlib")
        steps = walk_tb(error.__traceback__)
        theirs = [at for at in steps if not str(at[0].f_globals.get("__name__")).startswith(ours)]
        return "".join(StackSummary.extract(iter(theirs[-20:])).format()) if theirs else ""


class RedirectedStream(io.TextIOBase):
    """Stands in for a stream that the suite has redirected."""

    def __init__(self, write: Callable[[str], Any]) -> None:
        self.relay = write

    def write(self, text: str) -> int:
        self.relay(text)
        return len(text)


def arrange(before: dict[str, Any], now: dict[str, Any]) -> None:
    """Follow the changes that the suite made to its own process."""
    for name in ("stdout", "stderr"):
        if now[name] != before[name]:
            setattr(
                sys, name, RedirectedStream(now[name]) if now[name] else getattr(sys, f"__{name}__")
            )
    for name in before["environ"].keys() - now["environ"].keys():
        os.environ.pop(name, None)
    os.environ.update(now["environ"].items() - before["environ"].items())
    if now["cwd"] != before["cwd"] and now["cwd"]:
        with suppress(OSError):  # a sandbox may not show it
            os.chdir(now["cwd"])
    if now["argv"] != before["argv"]:
        sys.argv = list(now["argv"])
    sys.path[:] = [at for at in sys.path if at in now["path"] or at not in before["path"]]
    for previous, entry in zip([None, *now["path"]], now["path"]):
        if entry not in before["path"]:
            sys.path.insert(sys.path.index(previous) + 1 if previous in sys.path else 0, entry)


def find(name: str) -> bool:
    parent = name.rpartition(".")[0]
    path = getattr(importlib.import_module(parent), "__path__", []) if parent else None
    return name in sys.modules or any(finder.find_spec(name, path) for finder in sys.meta_path)


def load(name: str, afresh: bool) -> Any:
    if afresh:  # the suite dropped it from sys.modules
        sys.modules.pop(name, None)
    return importlib.import_module(name)


def star(module: Any) -> list[str]:
    return list(getattr(module, "__all__", [name for name in vars(module) if name[:1] != "_"]))


def follow_statements(note: Callable[[str, bool], None]) -> None:
    from .. import forgiving

    process = os.getpid()  # a child of this one has no connection
    forgiving.note_statement = lambda *told: note(*told) if os.getpid() == process else None


COMMANDS: dict[str, Callable[..., Any]] = {"arrange": arrange, "find": find, "import": load}
COMMANDS.update({"reload": importlib.reload, "star": star, "follow": follow_statements})


def stage(peer: Peer, steps: Any, home: tuple[str, str], places: Any, args: Any) -> Any:
    """Run a scenario, from the steps that scenarios.py has planned."""
    with defining:
        for module, name, kind, *details in steps:
            if kind == "code":
                define(peer, module, name, *details)
            else:
                setattr(part_of_suite(module), name, obtain(kind, *details))
    args = [obtain("alias", *place) if place else arg for place, arg in zip(places, args)]
    return calls.call(obtain("alias", *home), *args)


def define(peer: Peer, module: str, name: str, code: bytes, number: int | None) -> None:
    """Once only, so that a helper class is the same class in every scenario."""
    if (module, name) not in defined:
        exec(marshal.loads(code), vars(part_of_suite(module)))
        defined.add((module, name))
        if number is not None:  # an exception or an enum goes back as the suite's own
            peer.borrowed.pop(number, None)
            peer.borrow(number, obtain("alias", module, name))


def obtain(kind: str, first: Any, *rest: Any) -> Any:
    if kind == "value":
        return first
    if kind == "alias":
        return getattr(part_of_suite(first), *rest)
    for submodule in rest:  # `import xml.dom` binds only `xml`
        with suppress(ImportError):
            importlib.import_module(submodule)
    return part_of_suite(first) if is_suite(first) else importlib.import_module(first)


def part_of_suite(name: str) -> ModuleType:
    """A module of the suite's, as far as it has been sent."""
    if name == "support.isolate":  # for a scenario that runs another
        return calls
    return sys.modules.setdefault(name, ModuleType(name))


def serve(reading: int, writing: int, orders: Orders) -> NoReturn:
    """Answer until the suite's process ends."""
    try:
        imports.install(orders._replace(modules=orders.isolate))
        peer = CandidateSide(reading, writing)
        if hasattr(os, "register_at_fork"):  # the candidate's children must not answer for it
            os.register_at_fork(after_in_child=lambda: disconnect(reading, writing))
        os.write(writing, READY)
        peer.channel.start(peer.serve, lambda reason: os._exit(0))
        peer.serve()
    except Exception as error:
        print(f"The second process stops: {error}", file=sys.__stderr__)
    finally:
        os._exit(1)


def disconnect(*pipes: int) -> None:
    with open(os.devnull, "rb") as nothing:
        for pipe in pipes:
            os.dup2(nothing.fileno(), pipe, inheritable=False)
