"""Who gets which module.

The workspace comes first on sys.path. That is all, unless one of its modules has a namesake in
the library, which is the standard one and whatever is installed. Both then live side by side:

- the work gets its own module, as it does for its author;
- the library gets the library's, so that a student's random.py cannot break pytest;
- the tests get the workspace's if the task asks for it, and the library's if it is a stray.
"""

from __future__ import annotations

import builtins
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType, SimpleNamespace
from typing import Any, Sequence

from .events import RUN, Orders, in_workspace

__unittest = True  # unittest and pytest leave this module's frames out of a traceback

# Python has loaded these before it looks at any program's folder.
FIRST = "abc codecs encodings genericpath io ntpath os posixpath site stat __main__ _runner"
# The tests never get these from the workspace, unless they are the `modules` under test.
CHECKERS = "unittest pytest _pytest"
# What the checkers import, or merely try to.
THEIR_NEEDS = """py pluggy iniconfig packaging pygments exceptiongroup tomli colorama execnet
    coverage sitecustomize usercustomize org msvcrt nt _winapi winreg"""


class Namesakes:
    """sys.modules shows one module of a name. The other waits here until it is imported."""

    def __init__(self) -> None:
        self.is_works: dict[str, bool] = {}  # by name: whether the work's module is shown
        self.for_tests: dict[str, bool] = {}
        self.for_work: dict[str, bool] = {}
        self.waiting: dict[str, dict[str, ModuleType]] = {}

    def add(self, name: str, for_tests: bool, for_work: bool = True) -> None:
        if not self.is_works:  # only now, since it slows every import down
            self.original = builtins.__import__
            builtins.__import__ = self.import_
        self.is_works.setdefault(name, False)
        self.for_tests[name] = for_tests
        self.for_work[name] = for_work
        self.show(name, for_tests)

    def show(self, name: str, works: bool) -> None:
        if self.is_works[name] != works:
            self.is_works[name] = works
            shown = [module for module in list(sys.modules) if module.partition(".")[0] == name]
            others = self.waiting.get(name, {})
            self.waiting[name] = {module: sys.modules.pop(module) for module in shown}
            sys.modules.update(others)

    def import_(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        importer = globals or {}
        top = str(importer.get("__package__") if level else name).partition(".")[0]
        path = importer.get("__file__")
        if top not in self.is_works or not path:
            return self.original(name, globals, locals, fromlist, level)
        before = self.is_works[top]
        if RUN.is_source(path):
            self.show(top, self.for_work[top])
        else:
            self.show(top, self.for_tests[top] and path in RUN.test_files)
        try:
            return self.original(name, globals, locals, fromlist, level)
        finally:
            self.show(top, before)


NAMESAKES = Namesakes()


class Guard:
    """An import finder that goes before all others."""

    def __init__(self, orders: Orders) -> None:
        self.orders = orders
        self.outside = [folder for folder in sys.path if not is_inside(folder)]
        self.standard = [folder for folder in self.outside if "-packages" not in folder]
        self.surveyed: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if path is None:
            self.survey()
        is_works = NAMESAKES.is_works.get(name.partition(".")[0])
        if is_works is None and self.is_under_test(name):
            is_works = True  # or an installed copy would supply whatever the work lacks
        if is_works is None or (path and not is_works):
            return None
        folders = [folder for folder in path or sys.path if is_inside(folder) == is_works]
        spec = PathFinder.find_spec(name, folders)
        if spec or not self.is_found_later(name, path):
            return spec  # code that merely asks for a module expects None
        if not is_works and not PathFinder.find_spec(name, None):
            return None
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    def is_under_test(self, name: str) -> bool:
        return any(f"{name}.".startswith(f"{module}.") for module in self.orders.modules)

    def is_found_later(self, name: str, path: Sequence[str] | None) -> bool:
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        return any(finder.find_spec(name, path) for finder in later if hasattr(finder, "find_spec"))

    def survey(self) -> None:
        """Look for namesakes in each folder of the workspace that has joined sys.path."""
        for entry in [entry for entry in sys.path if entry not in self.surveyed]:
            self.surveyed.add(entry)
            if not is_inside(entry) or not os.path.isdir(entry or "."):
                continue
            folder = os.path.abspath(entry)
            above = in_workspace(os.path.join(folder, "_"))[:-1]
            expected = {at[len(above) :] for at in self.orders.expected if at.startswith(above)}
            present = {name.partition(".")[0] for name in os.listdir(folder)}
            for name in filter(str.isidentifier, expected | present):
                self.consider(name, folder, name in expected)

    def consider(self, name: str, folder: str, is_expected: bool) -> None:
        if name in (*sys.builtin_module_names, *FIRST.split()) or name in NAMESAKES.is_works:
            return
        spec = PathFinder.find_spec(name, [folder])
        file = spec.origin if spec else None  # a mere folder has none, and never wins
        if not file and not is_expected:
            return
        is_needed = name in THEIR_NEEDS.split() + CHECKERS.split()
        is_standard = bool(PathFinder.find_spec(name, self.standard))
        if self.is_under_test(name):
            if is_standard:
                NAMESAKES.add(name, for_tests=True)
        elif file and (in_workspace(file) in self.orders.added or name in CHECKERS.split()):
            if is_needed or PathFinder.find_spec(name, self.outside):
                NAMESAKES.add(name, for_tests=False)
        elif is_standard or is_needed:
            NAMESAKES.add(name, for_tests=True, for_work=bool(file))


def is_inside(folder: str) -> bool:
    forms = (os.path.abspath(folder), os.path.realpath(folder))
    return any(os.path.join(form, "").startswith(RUN.inside) for form in forms)


def install(orders: Orders) -> None:
    """From here on, the workspace can be imported."""
    RUN.obey(orders)
    guard = Guard(orders)
    sys.path[:0] = [os.path.normpath(RUN.inside + root) for root in orders.roots]
    sys.meta_path.insert(0, guard)
    guard.survey()
    watch_compiling()


def watch_compiling() -> None:
    """For the task's test files, and for the work where it is forgiven."""
    loader: Any = SourceFileLoader
    original = loader.source_to_code

    def to_code(self: object, data: bytes, path: str, *rest: object, **options: object) -> object:
        if RUN.owner and path in RUN.test_files:
            from . import rewriting

            return rewriting.compile_tests(data, path)
        if RUN.orders.forgive and RUN.is_source(path):
            from . import forgiving

            return forgiving.compile_source(data, path)
        return original(self, data, path, *rest, **options)

    loader.source_to_code = to_code


def offer_helpers(folder: str) -> None:
    """Only `support` comes from the suite's folder: a suite may be named like what it tests."""
    spec = PathFinder.find_spec("support", [folder])

    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return spec if name == "support" and not NAMESAKES.is_works.get(name) else None

    if not RUN.orders.isolate and PathFinder.find_spec("support", [RUN.inside]):
        NAMESAKES.add("support", for_tests=False)
    sys.meta_path.insert(0, SimpleNamespace(find_spec=find_spec))
