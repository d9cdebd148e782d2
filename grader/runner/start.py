"""Setting a test process up. Its events go to a private copy of stdout, which no print reaches."""

from __future__ import annotations

import gc
import os
import sys

from .events import RUN, read_orders


def main() -> None:
    """Run the suite in the current folder, by the orders in ../private. It never returns."""
    private = os.path.abspath(os.path.join("..", "private"))
    orders = read_orders(os.path.join(private, "orders.json"))
    suite = os.path.join(private, "set", *orders.suite.split("/"))
    orders = orders._replace(workspace=os.getcwd(), test_files=[suite])
    RUN.open(os.dup(1), orders)
    os.dup2(2, 1)
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != private]
    link_node_modules()

    if orders.isolate:  # first, so that the second process starts while this one loads unittest
        from .isolation import launch

        launch.isolate(orders)
    from . import suites

    gc.enable()
    suites.run(suite)


def link_node_modules() -> None:
    """Node finds the task's packages only in a folder of this name."""
    packages = os.environ.get("FACTORY_NODE_MODULES")
    if packages and not os.path.lexists("node_modules"):
        os.symlink(packages, "node_modules", target_is_directory=True)
