"""Loading the tests, so that other statements can run in the place of each."""

from __future__ import annotations

import inspect
import os
import sys
import unittest
from collections.abc import Iterator
from importlib import import_module, util
from types import FunctionType, ModuleType
from typing import Any, Callable, Dict, NamedTuple

from factorykit.holes.probe.running import PINNED, WORKSPACE
from factorykit.holes.probe.scripts import GENERATED, PUBLIC, Brief, Venue

Work = Callable[[Dict[str, Any]], None]  # it is handed the names that the test would see


class Place(NamedTuple):
    venue: Venue
    function: Any
    parameters: dict[str, Any]
    enter: Callable[[Work], None]  # sets the fixtures up, does the work, and tears them down


def with_places(job: Brief, work: Callable[[list[Place]], None]) -> None:
    """The work is called from here, since pytest's fixtures exist only during its session."""
    installed = [entry.endswith("-packages") for entry in [*sys.path, "-packages"]].index(True)
    sys.path[installed:installed] = [os.path.normpath(WORKSPACE + root) for root in job.roots]
    sys.path.append(PINNED + "acceptance")  # for `support`

    def finish(places: list[Place]) -> None:
        work([place for place in places if not place.venue.name.startswith(GENERATED)])

    suite = load(PINNED + job.suite, "_acceptance_suite")
    places = list(places_in(job.suite, suite))
    names = dict(vars(suite), self=unittest.TestCase())
    places.append(Place(Venue(job.suite, "", PUBLIC), None, {}, lambda work: work(dict(names))))
    if job.uses_pytest and job.files:
        return with_pytest(job.files, lambda more: finish(places + more))
    for name, path in job.files.items():
        places += workspace_places(name, path)
    finish(places)


def workspace_places(name: str, path: str) -> Iterator[Place]:
    sys.path.append(os.path.dirname(WORKSPACE + path))
    return places_in(name, load(WORKSPACE + path, path[:-3].replace("/", ".")))


def load(path: str, name: str) -> ModuleType:
    spec = util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def places_in(file: str, module: ModuleType) -> Iterator[Place]:
    for name, item in list(vars(module).items()):
        if isinstance(item, type) and issubclass(item, unittest.TestCase):
            for method in unittest.defaultTestLoader.getTestCaseNames(item):
                yield case_place(file, module, item, method)
        elif name.startswith("test") and isinstance(item, FunctionType):
            yield Place(Venue(file, "", name), item, {}, lambda work: work(dict(vars(module))))


def case_place(file: str, module: ModuleType, kind: type[unittest.TestCase], name: str) -> Place:
    def enter(work: Work) -> None:
        case = kind(name)
        setattr(case, name, lambda: work(dict(vars(module), self=case)))
        unittest.TestSuite([case]).run(unittest.TestResult())

    own = [base for base in kind.__mro__ if not base.__module__.startswith("unittest")]
    has_set_up = any("setUp" in word or "SetUp" in word for base in own for word in vars(base))
    return Place(
        Venue(file, kind.__name__, name, False, has_set_up), getattr(kind, name), {}, enter
    )


def item_place(file: str, item: Any) -> Place:
    if item.cls and issubclass(item.cls, unittest.TestCase):
        return case_place(file, item.module, item.cls, item.name)
    given = getattr(getattr(item, "callspec", None), "params", {})
    names = [name for name in inspect.signature(item.function).parameters if name != "self"]
    direct = [str(mark.args[0]) for mark in item.iter_markers("parametrize") if mark.args]
    parameters = {name: given[name] for name in given if name in " ".join(direct)}
    fixtures = tuple(name for name in names if name in item.fixturenames and name not in parameters)

    def enter(work: Work) -> None:
        def run() -> None:
            own = {name: item.funcargs[name] for name in fixtures}
            work({**vars(item.module), **own, **({"self": item.instance} if item.cls else {})})

        if not item.cls and parameters.keys() >= set(item.fixturenames):
            return run()  # there is nothing to set up
        item.runtest = run
        # With the session as the next item, only the session's fixtures are kept.
        import_module("_pytest.runner").runtestprotocol(item, log=False, nextitem=item.session)

    members = [name for name in dir(item.cls) if not name.startswith(("_", "test", "pytestmark"))]
    owner = item.cls.__name__ if item.cls else ""
    venue = Venue(file, owner, item.originalname, True, bool(item.cls and members), fixtures)
    return Place(venue, item.function, parameters, enter)


def with_pytest(files: dict[str, str], work: Callable[[list[Place]], None]) -> None:
    pinned = {os.path.normpath(WORKSPACE + path): name for name, path in files.items()}

    class Session:
        def pytest_runtestloop(self, session: Any) -> bool:
            places = []
            for item in session.items:
                name = pinned.get(getattr(getattr(item, "module", None), "__file__", ""))
                is_off = any(mark.name in ("skip", "xfail") for mark in item.iter_markers())
                if name and hasattr(item, "originalname") and not is_off:
                    places.append(item_place(name, item))
            work(places)
            return True

    options = ["-q", "-s", "--assert=plain", "-p", "no:cacheprovider", "-o", "addopts="]
    import_module("pytest").main(
        [*options, "--continue-on-collection-errors", *pinned], [Session()]
    )
