"""A replay process, started again whenever it hangs or dies."""

from __future__ import annotations

import json
import os
import sys
import time
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
from typing import Any

from factorykit.holes.probe.scripts import Script

START_SECONDS, LONGEST_ANSWER = 20, 4_000_000


class Side:
    def __init__(self, private: str, folder: str, hash_seed: int = 0) -> None:
        self.command, self.folder = [sys.executable, private, "replay"], folder
        self.env = {**os.environ, "PYTHONHASHSEED": str(hash_seed)}
        self.process: Any = None
        self.deadline: float | None = None
        self.late = False
        Thread(target=self.watch, daemon=True).start()

    def watch(self) -> None:
        while True:
            time.sleep(0.05)
            process, deadline = self.process, self.deadline
            if process and deadline and time.monotonic() > deadline:
                self.late = True
                process.kill()

    def ask(self, script: Script, looks: Any, seconds: float) -> Any:
        """What was seen, or None if the process hung or died. Raises OSError if it cannot start."""
        if not self.process:
            streams: Any = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL}
            self.process = Popen(self.command, cwd=self.folder, env=self.env, **streams)
            if self.read(START_SECONDS) is None:
                raise OSError(f"the suite could not be loaded with the {self.folder}'s code")
        labels = {step.name: step.label for step in script.steps}
        question = {
            "lines": script.lines(),
            "owner": script.owner,
            "labels": labels,
            "looks": looks,
        }
        with suppress(OSError):
            self.process.stdin.write(json.dumps(question).encode() + b"\n")
            self.process.stdin.flush()
        return self.read(seconds)

    def read(self, seconds: float) -> Any:
        self.late, self.deadline = False, time.monotonic() + seconds
        line = self.process.stdout.readline(LONGEST_ANSWER)
        self.deadline = None
        try:
            return json.loads(line)
        except ValueError:
            self.stop()
            return None

    def stop(self) -> None:
        if process := self.process:
            self.process = None
            process.kill()
            with suppress(OSError), process:
                pass
