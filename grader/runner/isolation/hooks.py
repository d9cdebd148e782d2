"""What isolation changes in the suite's process: how it imports, and how tests are reported."""

from __future__ import annotations

import builtins
import os
import sys
import unittest
from importlib.machinery import ModuleSpec, PathFinder
from types import SimpleNamespace
from typing import Any

from ..calls import PEERS
from ..events import RUN
from ..imports import NAMESAKES, is_inside
from ..reporting import Reporter
from .channel import IsolationError
from .handles import LINKS, is_handle
from .peer import Peer


class Importer:
    """Imports the isolated modules in the second process, and hands out handles on them."""

    def __init__(self, peer: Peer) -> None:
        self.peer = peer
        self.imported: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if top not in RUN.orders.isolate or not NAMESAKES.is_works.get(top, True):
            return None
        if not self.peer.ask("find", name):
            if type(path) is list and not path:
                return None
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)  # ask nobody else
        return ModuleSpec(name, self, loader_state=target is not None, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> Any:
        try:
            module = self.peer.ask("import", spec.name, spec.name in self.imported)
        except Exception:
            RUN.send("unloaded")
            raise
        if not is_handle(module):
            raise self.peer.fault(f"{spec.name} replaced itself with something that is no module")
        self.imported.add(spec.name)
        return module

    def exec_module(self, module: Any) -> None:
        if getattr(getattr(module, "__spec__", None), "loader_state", None) is True:
            self.peer.ask("reload", module)


def serve_imports(peer: Peer) -> None:
    def hide_workspace(entry: str) -> Any:
        """A suite may put `src` on sys.path, and src/decimal.py must still not be run here."""
        if os.path.isabs(entry) and not is_inside(entry):
            raise ImportError(entry)  # for the next hook
        return SimpleNamespace(find_spec=lambda *_: None)

    sys.path_hooks.insert(0, hide_workspace)
    for name in RUN.orders.isolate:
        if PathFinder.find_spec(name, [at for at in sys.path if "-packages" not in at]):
            NAMESAKES.add(name, for_tests=True)
    sys.meta_path.insert(0, Importer(peer))
    if RUN.orders.forgive:
        from ..forgiving import note_statement

        peer.ask("follow", note_statement)


def star_names(offered: Any, namespace: dict[str, Any]) -> list[str]:
    """`import *` must not replace abs, unittest or the like, or plant a hook for the loader."""
    taken = {*vars(builtins), "load_tests", "setUpModule", "tearDownModule"}
    taken |= {name for name in namespace if not is_handle(namespace[name])}
    return [
        name for name in offered if type(name) is str and name[:2] != "__" and name not in taken
    ]


class IsolatedReporter(Reporter):
    """A fault fails the running test, even if it was caught. Other faults count at the end."""

    def __init__(self) -> None:
        super().__init__()
        self.peer: Peer = PEERS[0]
        self.loose_faults: list[str] = []
        serve_imports(self.peer)

    def admit(self, suite: unittest.BaseTestSuite) -> None:
        self.could_load = not self.peer.channel.broken
        super().admit(suite)

    def startTest(self, test: unittest.TestCase) -> None:
        self.loose_faults += self.take_faults()
        super().startTest(test)

    def stopTest(self, test: unittest.TestCase) -> None:
        faults = self.take_faults()
        self.report(test, faults)
        if faults and self.peer.channel.broken and self.could_load:
            RUN.leave(status=1)  # the other tests get a new second process
        super().stopTest(test)

    def stopTestRun(self) -> None:
        self.report(unittest.FunctionTestCase(isolation), self.loose_faults + self.take_faults())

    def take_faults(self) -> list[str]:
        return [self.peer.faults.pop(0) for _ in range(len(self.peer.faults))]

    def report(self, test: unittest.TestCase, faults: list[str]) -> None:
        if faults:
            self.addError(test, (IsolationError, IsolationError(faults[0]), None))

    def _exc_info_to_string(self, error: Any, test: unittest.TestCase) -> str:
        raised = (error[1], error[1].__cause__, error[1].__context__)
        frames = next(filter(None, (self.peer.tracebacks.get(id(one)) for one in raised)), "")
        step = error[2]
        while step and step.tb_next:  # leave out the frames that only pass the call on
            if step.tb_next.tb_frame.f_globals.get("__package__") == __package__:
                step.tb_next = step.tb_next.tb_next
            else:
                step = step.tb_next
        text: str = super()._exc_info_to_string(error, test)  # type: ignore[misc]
        return f"{text}In the second process:\n{frames}" if frames else text


def isolation() -> None:
    """Lends its name to a fault outside any test: at import, or in a fixture."""


def compare_sets_here() -> None:
    """assertSetEqual asks each set how it differs from the other, and a handle could say "not"."""
    case: Any = unittest.TestCase
    compare = case.assertSetEqual

    def compare_copies(test: Any, set1: Any, set2: Any, msg: Any = None) -> None:
        compare(test, *({*one} if id(one) in LINKS else one for one in (set1, set2)), msg)

    case.assertSetEqual = compare_copies
