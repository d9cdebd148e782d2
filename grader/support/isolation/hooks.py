"""What isolation changes in the suite's process: how it imports, and how tests are reported."""

from __future__ import annotations

import builtins
import os
import sys
import unittest
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

from .faults import IsolationError
from .handles import LINKS, is_handle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .peer import Peer


class Importer:
    """Imports the isolated modules in the second process, and hands out handles on them."""

    def __init__(self, peer: Peer, names: list[str]) -> None:
        self.peer, self.names = peer, names
        self.imported: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in self.names:
            return None
        if not self.peer.ask("find", name):
            if type(path) is list and not path:
                return None
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)  # ask nobody else
        return ModuleSpec(name, self, loader_state=target is not None, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> Any:
        module = self.peer.ask("import", spec.name, spec.name in self.imported)
        if not is_handle(module):
            raise self.peer.fault(f"{spec.name} replaced itself with something that is no module")
        self.imported.add(spec.name)
        return module

    def exec_module(self, module: Any) -> None:
        if getattr(getattr(module, "__spec__", None), "loader_state", None) is True:
            self.peer.ask("reload", module)


def serve_imports(peer: Peer, names: list[str]) -> None:
    workspace = os.path.join(os.path.realpath(os.getcwd()), "")

    def hide_workspace(entry: str) -> Any:
        """A suite may put `src` on sys.path, and src/decimal.py must still not be run here."""
        forms = (os.path.abspath(entry), os.path.realpath(entry))
        if os.path.isabs(entry) and not any((at + os.sep).startswith(workspace) for at in forms):
            raise ImportError(entry)  # for the next hook
        return SimpleNamespace(find_spec=lambda *_: None)

    sys.path_hooks.insert(0, hide_workspace)
    sys.meta_path.insert(0, Importer(peer, names))


def star_names(offered: Any, namespace: dict[str, Any]) -> list[str]:
    """`import *` must not replace abs, unittest or the like, or plant a hook for the loader."""
    taken = {*vars(builtins), "load_tests", "setUpModule", "tearDownModule"}
    taken |= {name for name in namespace if not is_handle(namespace[name])}
    return [
        name for name in offered if type(name) is str and name[:2] != "__" and name not in taken
    ]


def report_faults(peer: Peer) -> None:
    """Fail the running test for each fault, even if it was caught. Others count at the end."""
    case: Any = unittest.TestCase
    suite: Any = unittest.TestSuite
    run_case, run_suite = case.run, suite.run
    reported: dict[Any, set[int]] = {}
    running: list[Any] = []

    def report(test: Any, result: Any, first: int) -> None:
        done = reported.setdefault(result, set())
        if fresh := sorted({*range(first, len(peer.faults))} - done):
            done.update(fresh)
            result.addError(test, (IsolationError, IsolationError(peer.faults[fresh[0]]), None))

    def run_test(test: Any, result: Any = None) -> Any:
        first, returned = len(peer.faults), run_case(test, result)
        report(test, returned if result is None else result, first)
        return returned

    def run_all(tests: Any, result: Any, debug: bool = False) -> Any:
        running.append(tests)
        try:
            return run_suite(tests, result, debug)
        finally:
            running.pop()
            if not running:
                report(unittest.FunctionTestCase(isolation), result, 0)

    case.run, suite.run = run_test, run_all


def isolation() -> None:
    """Lends its name to a fault outside any test: at import, or in a fixture."""


def show_tracebacks(peer: Peer) -> None:
    results: Any = unittest.TestResult
    format_error = results._exc_info_to_string

    def with_frames(result: Any, error: Any, test: Any) -> Any:
        raised = (error[1], error[1].__cause__, error[1].__context__)
        frames = next(filter(None, (peer.tracebacks.get(id(one)) for one in raised)), "")
        step = error[2]
        while step and step.tb_next:  # leave out the frames that only pass the call on
            if step.tb_next.tb_frame.f_globals.get("__package__") == __package__:
                step.tb_next = step.tb_next.tb_next
            else:
                step = step.tb_next
        text = format_error(result, error, test)
        return f"{text}In the second process:\n{frames}" if frames else text

    results._exc_info_to_string = with_frames


def compare_sets_here() -> None:
    """assertSetEqual asks each set how it differs from the other, and a handle could say "not"."""
    case: Any = unittest.TestCase
    compare = case.assertSetEqual

    def compare_copies(test: Any, set1: Any, set2: Any, msg: Any = None) -> None:
        compare(test, *({*one} if id(one) in LINKS else one for one in (set1, set2)), msg)

    case.assertSetEqual = compare_copies
