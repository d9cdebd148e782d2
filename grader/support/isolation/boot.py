"""The first code that a spawned second process runs. It arrives on stdin, with all the rest."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Parcel:
    """Imports modules from their code or source, with no files."""

    def __init__(self, modules: dict[str, Any]) -> None:
        self.modules = modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        is_package = name in ("support", "support.isolation")
        loader: Any = self
        return ModuleSpec(name, loader, is_package=is_package) if name in self.modules else None

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        exec(self.modules[module.__name__], vars(module))


def main(modules: dict[str, Any]) -> None:
    sys.meta_path.insert(0, Parcel(modules))
    reading, writing = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    from support.isolation.candidate_side import serve

    serve(reading, writing)
