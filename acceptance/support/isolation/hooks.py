"""What isolation changes in the suite's process: how it imports, and how tests are reported."""

from __future__ import annotations

import builtins
import os
import sys
import unittest
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

from . import IsolationError
from .handles import is_handle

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
        if name.partition(".")[0] not in self.names or not self.peer.ask("find", name):
            return None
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
    result_class: Any = unittest.TestResult
    run_case, run_suite, format_error = case.run, suite.run, result_class._exc_info_to_string
    compare_sets = case.assertSetEqual
    reported: dict[int, set[int]] = {}

    def report(test: Any, result: Any, first: int) -> None:
        done = reported.setdefault(id(result), set())
        if fresh := sorted({*range(first, len(peer.faults))} - done):
            done.update(fresh)
            result.addError(test, (IsolationError, IsolationError(peer.faults[fresh[0]]), None))

    def run_test(test: Any, result: Any = None) -> Any:
        first, returned = len(peer.faults), run_case(test, result)
        report(test, returned if result is None else result, first)
        return returned

    def run_all(tests: Any, result: Any, debug: bool = False) -> Any:
        run_suite(tests, result, debug)
        if tests is outermost[0]:
            report(unittest.FunctionTestCase(isolation), result, 0)
        return result

    def enter(tests: Any, result: Any, debug: bool = False) -> Any:
        outermost.append(tests)
        try:
            return run_all(tests, result, debug)
        finally:
            outermost.pop()

    def with_frames(result: Any, error: Any, test: Any) -> Any:
        raised = (error[1], error[1].__cause__, error[1].__context__)
        frames = next(filter(None, (peer.tracebacks.get(id(one)) for one in raised)), "")
        text = format_error(result, error, test)
        return f"{text}In the second process:\n{frames}" if frames else text

    def compare_copies(test: Any, first: Any, second: Any, msg: Any = None) -> None:
        """The original asks each set how it differs from the other."""
        compare_sets(test, {*first}, {*second}, msg)

    outermost: list[Any] = []
    case.run, case.assertSetEqual, suite.run = run_test, compare_copies, enter
    result_class._exc_info_to_string = with_frames


def isolation() -> None:
    """Lends its name to a fault outside any test: at import, or in a fixture."""
