"""The sandbox's entry point, laid out as __main__.py: python PRIVATE record|search|replay"""

from __future__ import annotations

import json
import os
import sys
from importlib import import_module

MODULES = {"record": "recording", "search": "search", "replay": "replay"}


def main() -> None:
    private = sys.path[0] = os.path.abspath(sys.path[0])
    module = import_module(f"factorykit.holes.probe.{MODULES[sys.argv.pop()]}")
    with open(os.path.join(private, "job.json"), encoding="utf-8") as file:
        job = json.load(file) | {"private": private}
    # Whatever the code under test reads or prints must not touch the questions and answers.
    questions, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)

    def answer(value: object) -> None:
        answers.write(json.dumps(value).encode() + b"\n")
        answers.flush()

    module.main(job, map(json.loads, questions), answer)
    os._exit(0)  # at once: a thread may have been left running


if __name__ == "__main__":
    main()
