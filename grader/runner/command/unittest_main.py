"""What runs in the place of `python -m unittest`, and takes the same arguments."""

from __future__ import annotations

import io
import os
import sys
import unittest
from typing import Any

from ..decoys import Decoys
from ..events import RUN, WATCH
from ..reporting import Loader, Reporter


class CommandRunner(unittest.TextTestRunner):
    def __init__(self, **options: Any) -> None:
        super().__init__(io.StringIO(), **options)  # its summary would know of no failure

    def run(self, test: Any) -> Any:
        self.reporter = Reporter(decoys.case)
        self.reporter.expected_failure = "skipped"
        self.reporter.admit(test)
        super().run(test)
        if passed := self.reporter.last_passed:
            decoys.run(self.reporter, type(passed).__module__)
        sys.stdout.flush()
        RUN.leave("finished")

    def _makeResult(self) -> Any:
        return self.reporter


if __name__ == "__main__":
    os.environ.pop(WATCH, None)
    RUN.send("started")
    decoys = Decoys()
    argv = ["python -m unittest", *sys.argv[1:]]
    unittest.main(None, argv=argv, testRunner=CommandRunner, testLoader=Loader())
