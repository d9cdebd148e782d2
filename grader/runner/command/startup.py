"""The Python processes of a test command.

`junit` copies the runner into a folder on PYTHONPATH, with a sitecustomize that calls `begin`.
"""

from __future__ import annotations

import os
import sys
from functools import partial
from types import SimpleNamespace
from typing import Any

from .. import imports
from ..events import RUN, TOOLS, WATCH, read_orders

__unittest = True  # unittest and pytest leave this module's frames out of a traceback

PLUGIN = f"{__package__}.pytest_plugin"


def begin() -> None:
    """Call it before any of the candidate's code is loaded."""
    tools = os.environ.get(TOOLS)
    if not tools:
        return
    orders = read_orders(os.path.join(tools, "orders.json"))
    if WATCH in os.environ:
        from .. import tripwires

        RUN.open(os.path.join(tools, "events"), orders)
        tripwires.install()
        sys.addaudithook(partial(pass_on, tools))
        watch_any_unittest()
        if orders.doctests:
            from . import doctests

            doctests.pin(orders.doctests, orders.workspace)
    else:  # a program that a test starts must fail as it would for its user
        orders = orders._replace(forgive="")
    imports.install(orders)
    sys.meta_path.insert(0, SimpleNamespace(find_spec=notice_pytest))


def pass_on(tools: str, event: str, arguments: tuple[Any, ...]) -> None:
    """For a script, or tox, that starts pytest with variables of its own choosing."""
    if event == "subprocess.Popen" and WATCH in os.environ and "pytest" in str(arguments[1]):
        env = arguments[3] if isinstance(arguments[3], dict) else os.environ
        path = os.pathsep.join(filter(None, [env.get("PYTHONPATH"), tools]))  # after a sandbox's
        env.update({"PYTHONPATH": path, TOOLS: tools, WATCH: "1"})


def notice_pytest(name: str, path: object = None, target: object = None) -> None:
    """Named any sooner, the plug-in could reach a pytest that is unable to import it."""
    if name == "_pytest" and WATCH in os.environ:
        plugins = [PLUGIN, os.environ.get("PYTEST_PLUGINS")]
        os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, plugins))


def watch_any_unittest() -> None:
    """For a runner that writes its own report, such as xmlrunner, and so sends no events."""
    from unittest import TestCase

    from .. import tripwires

    case: Any = TestCase
    original = case._callTestMethod

    def call_test(test: TestCase, method: object) -> None:
        original(test, method)
        if not RUN.test:
            tripwires.check_assertions(test)

    case._callTestMethod = call_test
