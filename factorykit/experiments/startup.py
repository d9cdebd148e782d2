"""Puts the workspace first on the path of the task's Python, and leaves the agent's own alone.

PYTHONPATH reaches both, and an agent that needs `click` must not get the one that it is to mend.
This is copied beside each workspace as sitecustomize.py, and any Python 3 may run it.
"""

import os
import sys


def is_the_tasks() -> bool:
    venv = os.environ.get("FACTORY_VENV", sys.prefix)
    program = os.path.basename(getattr(sys, "argv", [""])[0])
    is_the_agent = program and program in os.environ.get("FACTORY_PROGRAMS", "").split(os.pathsep)
    return os.path.realpath(venv) == os.path.realpath(sys.prefix) and not is_the_agent


if __name__ == "sitecustomize":
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    if "FACTORY_ROOTS" in os.environ and is_the_tasks():
        sys.path[:0] = os.environ["FACTORY_ROOTS"].split(os.pathsep)
    # Python's own, if it has one, comes next. It passes over the ImportError if there is none.
    del sys.modules[__name__]
    __import__(__name__)
