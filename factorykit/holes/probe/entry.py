"""The sandbox's entry point, laid out as __main__.py: python PRIVATE MODULE.FUNCTION [FLAG]"""

from __future__ import annotations

import json
import os
import pickle
import sys
from importlib import import_module


def main() -> None:
    private = sys.path[0] = os.path.abspath(sys.path[0])
    module, _, name = sys.argv[1].partition(".")
    flags = sys.argv[2:]
    del sys.argv[1:]
    verb = getattr(import_module(f"factorykit.holes.probe.{module}"), name)
    with open(os.path.join(private, "job.pickle"), "rb") as file:
        job = pickle.load(file)
    job.private = private

    # Whatever the code under test reads or prints must not touch the questions and answers.
    questions = os.fdopen(os.dup(0), "rb")
    answers = os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)

    if module == "replay":
        verb(job, questions, answers, *flags)
    else:
        answers.write(json.dumps(verb(job)).encode())
    answers.flush()
    os._exit(0)  # at once: a thread may have been left running


if __name__ == "__main__":
    main()
