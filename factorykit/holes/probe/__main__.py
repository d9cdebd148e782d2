"""python ../private VERB PYTHON: do the job that lies there, and print each trial as JSON."""

from __future__ import annotations

import json
import os
import pickle
import sys
import traceback
import warnings
from importlib import import_module
from pathlib import Path

from factorykit.holes.probe import exploring, unparsing, venues


def main() -> None:
    job = pickle.loads(Path("../private/job.pickle").read_bytes())
    verb = getattr(exploring, sys.argv[1])
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what the code prints is no answer
    unparsing.provide(sys.argv[2])
    del sys.argv[1:]
    import_module("_runner")  # which `support` needs
    sys.path.append(sys.path.pop(0))  # so that our files hide none of the workspace's

    def work(places: list[venues.Place]) -> None:
        warnings.simplefilter("ignore")
        print("ready", file=answers, flush=True)
        try:
            for trial in verb(job, places):
                print(json.dumps(trial, default=sorted), file=answers, flush=True)
            print("done", file=answers, flush=True)
        except Exception:
            traceback.print_exc()  # which pytest would swallow
        os._exit(0)  # without waiting for threads that the code has left

    venues.with_places(job, work)


if __name__ == "__main__":
    main()
