"""Runs a scenario in the second process, from the steps that scenarios.py planned."""

from __future__ import annotations

import marshal
import sys
from _thread import RLock
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from .calls import call
from .classes import is_suite

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .peer import Peer

defined: set[tuple[str, str]] = set()
defining = RLock()


def perform(peer: Peer, steps: Any, home: tuple[str, str], places: Any, args: Any) -> Any:
    with defining:
        for module, name, kind, *details in steps:
            if kind == "code":
                define(peer, module, name, *details)
            else:
                setattr(part_of_suite(module), name, obtain(kind, *details))
    args = [obtain("alias", *place) if place else arg for place, arg in zip(places, args)]
    return call(obtain("alias", *home), *args)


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
            import_module(submodule)
    return part_of_suite(first) if is_suite(first) else import_module(first)


def part_of_suite(name: str) -> ModuleType:
    """A module of the suite's, as far as it has been sent."""
    if name == "support.isolate":  # sent whole, for a scenario that runs another
        return import_module(name)
    return sys.modules.setdefault(name, ModuleType(name))
