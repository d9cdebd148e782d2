"""Decide what the Python processes of a test command import. Copied in as their sitecustomize.

The standard library and the test runner never come from the workspace. The modules under test
come from nowhere else: an editable install would supply, from its owner's fixed checkout,
whatever a candidate lacks or deletes.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder

SETTINGS = "SUPPORT_PYGUARD"
RUNNER = (
    "_factory pytest _pytest py pluggy iniconfig packaging pygments exceptiongroup tomli colorama"
)
RUNNER += " execnet coverage usercustomize org msvcrt nt _winapi winreg"  # some are merely tried


class Guard:
    """An import finder that goes before all others."""

    def __init__(self, workspace: str, roots: list[str], modules: list[str]) -> None:
        self.inside, self.modules = os.path.join(workspace, ""), modules
        self.roots = [os.path.normpath(os.path.join(workspace, root)) for root in roots]
        self.outside = [at for at in sys.path if not self.holds(at)]
        self.standard = self.outside[: first_installed(self.outside)]

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if any(f"{name}.".startswith(f"{module}.") for module in self.modules):
            folders = [at for at in path or self.roots + sys.path if self.holds(at)]
            return PathFinder.find_spec(name, folders) or self.refuse(name, path)
        if path is None and self.is_offered(name) and self.is_reserved(name):
            return PathFinder.find_spec(name, self.outside) or self.refuse(name, path)
        return None

    def refuse(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        """Raise only if a later finder would step in: code that merely asks expects None."""
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        if any(finder.find_spec(name, path) for finder in later if hasattr(finder, "find_spec")):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return None

    def holds(self, folder: str) -> bool:
        return os.path.join(os.path.realpath(folder), "").startswith(self.inside)

    def is_offered(self, name: str) -> bool:
        folders = [at for at in sys.path if at not in self.outside and self.holds(at)]
        return name not in sys.builtin_module_names and bool(PathFinder.find_spec(name, folders))

    def is_reserved(self, name: str) -> bool:
        if name in RUNNER.split() or PathFinder.find_spec(name, self.standard):
            return True
        return bool(PathFinder.find_spec(name, self.outside)) and name in plug_ins(self.outside)


def first_installed(folders: list[str]) -> int:
    return [at.endswith("-packages") for at in [*folders, "-packages"]].index(True)


def plug_ins(folders: list[str]) -> set[str]:
    """The top-level names of the installed pytest plug-ins."""
    from importlib.metadata import distributions  # slow to import, and seldom needed

    points = [point for found in distributions(path=folders) for point in found.entry_points]
    return {at.value.split(":")[0].split(".")[0].strip() for at in points if at.group == "pytest11"}


def install() -> None:
    guard = Guard(os.environ["SUPPORT_WORKSPACE"], *json.loads(os.environ[SETTINGS]))
    place = first_installed(sys.path)
    sys.path[place:place] = guard.roots
    sys.meta_path.insert(0, guard)


if __name__ == "sitecustomize" and SETTINGS in os.environ:
    install()
