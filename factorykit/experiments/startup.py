"""Puts the workspace first on the path of the task's Python, and leaves the agent's own alone.

PYTHONPATH reaches both, and an agent that needs `click` must not get the one that it is to mend.
This is copied beside each workspace as sitecustomize.py, and any version of Python may run it.
"""

import json
import os
import sys


def is_the_tasks(agents_files: "list[str]") -> bool:
    venv = os.environ.get("FACTORY_VENV", sys.prefix)
    program = os.path.realpath(getattr(sys, "argv", [""])[0])
    return os.path.realpath(venv) == os.path.realpath(sys.prefix) and program not in agents_files


if __name__ == "sitecustomize":
    here = os.path.dirname(__file__)
    with open(os.path.join(here, "paths.json"), "rb") as file:
        roots, agents_files = json.load(file)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    if is_the_tasks(agents_files):
        sys.path[:0] = roots
    # Python's own, if it has one, comes next. It passes over the ImportError if there is none.
    del sys.modules[__name__]
    __import__(__name__)
