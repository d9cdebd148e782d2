"""Make a module's doctests those that the task pinned, whatever its docstrings now say.

pytest, DocTestSuite and testmod all ask DocTestFinder, so the project's own command still chooses
the modules, the options and the fixtures.
"""

from __future__ import annotations

import doctest
import os
from types import ModuleType
from typing import Any, Mapping


def pin(docstrings: Mapping[str, dict[str, str]], workspace: str) -> None:
    """`docstrings` are by file, and then by their object's name, which is "" for the module."""
    pinned = {os.path.realpath(os.path.join(workspace, at)): docstrings[at] for at in docstrings}
    usual = doctest.DocTestFinder.find

    def find(
        self: doctest.DocTestFinder,
        obj: object,
        name: str | None = None,
        module: Any = None,
        globs: dict[str, object] | None = None,
        extraglobs: dict[str, object] | None = None,
    ) -> list[doctest.DocTest]:
        path = os.path.realpath(getattr(obj, "__file__", None) or "")
        if not isinstance(obj, ModuleType) or path not in pinned:
            return usual(self, obj, name, module, globs, extraglobs)
        names = {"__name__": "__main__", **(vars(obj) if globs is None else globs)}
        names.update(extraglobs or {})
        make = doctest.DocTestParser().get_doctest
        return [
            make(text, names, f"{name or obj.__name__}.{inner}".rstrip("."), path, 0)
            for inner, text in sorted(pinned[path].items())
        ]

    doctest.DocTestFinder.find = find  # type: ignore[method-assign]
