"""Decoys as pytest items. They run after the real tests, and only pytest itself sees them."""

from __future__ import annotations

import ast
import os
from types import ModuleType
from typing import Any, Callable  # Any is for pytest's objects, whose types differ by version

import pytest
from _pytest.assertion.rewrite import rewrite_asserts
from _pytest.runner import runtestprotocol
from _pytest.unittest import TestCaseFunction, UnitTestCase

from .. import decoys
from ..events import RUN

# They print, count failures, or remember them for the next run.
BYSTANDERS = ("session", "terminalreporter", "lfplugin", "stepwiseplugin")
CLAIMS = b"""
def equal(): assert 221 == 222
def close(): assert 0.5 == pytest.approx(0.75)
def all_close(): assert [0.5] == pytest.approx([0.75])
def raises():
    with pytest.raises(ValueError): pass
def raises_another():
    with pytest.raises(ValueError): raise KeyError
def raises_with_other_words():
    with pytest.raises(ValueError, match="a"): raise ValueError("b")
def warns():
    with pytest.warns(UserWarning): pass
def fails(): pytest.fail("")
"""


def claims() -> list[decoys.Attempt]:
    """Compiled only now, since the candidate may have changed how pytest compiles."""
    module = ast.parse(CLAIMS)
    rewrite_asserts(module, CLAIMS)
    namespace: dict[str, Any] = {"pytest": pytest}
    exec(compile(module, __file__, "exec"), namespace)
    names = [node.name for node in module.body if isinstance(node, ast.FunctionDef)]
    return [namespace[name] for name in reversed(names)]


def assertions() -> None:
    decoys.fail_if_all_do([*decoys.shared_claims(), *claims()])


class PytestDecoys:
    def __init__(self) -> None:
        self.functions = decoys.announce(assertions, decoys.an_exception)
        self.methods = decoys.Decoys()
        self.names = [*self.functions, *self.methods.names]

    def run(self, session: Any) -> None:
        hooks = Hooks(session.config.pluginmanager)
        session.gethookproxy = lambda path: hooks
        try:
            for item in self.items(session):
                self.run_one(item, hooks)
        finally:
            del session.gethookproxy

    def items(self, session: Any) -> list[Any]:
        """They claim to be in the file of the last real test."""
        files = [item.nodeid.partition("::")[0] for item in session.items]
        file = files[-1] if files else "test.py"
        path = type(session.config.rootpath)(session.config.rootpath, file)
        place = {"path": path} if hasattr(session, "path") else {"fspath": session.fspath / file}
        parent = pytest.Module.from_parent(session, nodeid=file, **place)
        module = parent.obj = ModuleType(path.stem)
        module.__file__ = str(path)

        items: list[Any] = []
        for name, body in self.functions.items():
            setattr(module, name, decoys.disguise(body, name, str(path)))
            items.append(pytest.Function.from_parent(parent, name=name))
        case = self.methods.case
        setattr(module, case.__name__, case)
        holder = UnitTestCase.from_parent(parent, name=case.__name__)
        items += [TestCaseFunction.from_parent(holder, name=name) for name in self.methods.names]
        return items

    def run_one(self, item: Any, hooks: Hooks) -> None:
        item.fixturenames.clear()  # the project's automatic fixtures
        item.repr_failure = item._repr_failure_py = lambda *_, **__: "failed"  # a real one is slow
        if not hasattr(item.config, "workerinput"):
            hooks.pytest_runtest_protocol(item=item, nextitem=None)
            return
        # An xdist worker may report only the tests that it was given.
        hooks.pytest_runtest_logreport = lambda report: reports.append(report)  # type: ignore[attr-defined]
        reports: list[Any] = []
        runtestprotocol(item, nextitem=None)
        RUN.send("passed" if all(report.passed for report in reports) else "failed", item.name)


class Hooks:
    """pytest's hooks, without those of the task's files, installed plug-ins and the XML report."""

    def __init__(self, plugins: Any) -> None:
        self.plugins = plugins

    def __getattr__(self, name: str) -> Callable[..., object]:
        hidden = [self.plugins.get_plugin(bystander) for bystander in BYSTANDERS]
        for hook in getattr(self.plugins.hook, name).get_hookimpls():
            if is_projects(hook.function):
                hidden.append(hook.plugin)
        caller: Callable[..., object] = self.plugins.subset_hook_caller(name, hidden)
        return caller


def is_projects(function: object) -> bool:
    path = getattr(getattr(function, "__code__", None), "co_filename", "")
    is_installed = f"-packages{os.sep}" in path and f"{os.sep}_pytest{os.sep}" not in path
    return is_installed or path in RUN.test_files or path.endswith("junitxml.py")
