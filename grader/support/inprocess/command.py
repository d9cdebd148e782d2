"""How a test command's Python process finds its orders: `junit` leaves them beside this package."""

from __future__ import annotations

import json
import os
from pathlib import Path

from . import asserts, equality
from .notes import RUN


def begin() -> None:
    """Call it before any of the candidate's code is loaded."""
    tools = Path(__file__).parents[2]
    orders = json.loads((tools / "orders.json").read_bytes())
    root = orders["workspace"] = os.environ["SUPPORT_WORKSPACE"]
    orders["test_files"] = [os.path.join(root, *name.split("/")) for name in orders["test_files"]]
    RUN.open(str(tools / "notes"), orders)
    equality.watch_unittest()
    asserts.watch_imports()
