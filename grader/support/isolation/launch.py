"""Starting the second process: by fork where that is safe, else as a new interpreter."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Forked(BaseException):
    """Unwinds the runner in the child, whose frames hold the suite's code."""


def launch(launcher: list[str]) -> tuple[int, int]:
    """The pipes from and to a process that has come up, and has run none of the candidate yet."""
    if launcher or sys.platform != "linux" or not called_by_script():
        from .spawn import spawn

        reading, writing = spawn(launcher)
    else:
        reading, writing = fork()
    from .candidate_side import READY

    if os.read(reading, 1) != READY:
        raise OSError(f"the second process did not start behind {launcher}")
    return reading, writing


def called_by_script() -> bool:
    """Whether only the main script is above us. A test framework would catch Forked."""
    frame: Any = sys._getframe()
    while frame and frame.f_globals["__name__"].partition(".")[0] in ("support", "__main__"):
        frame = frame.f_back
    return frame is None


def fork() -> tuple[int, int]:
    from .candidate_side import serve

    (child_reading, writing), (reading, child_writing) = os.pipe(), os.pipe()
    if os.fork():
        os.close(child_reading)
        os.close(child_writing)
        return reading, writing

    def take_over(kind: Any, error: BaseException, trace: Any) -> None:
        while trace:
            trace.tb_frame.clear()
            trace.tb_frame.f_locals  # noqa: B018 - reading it drops an older snapshot
            trace = trace.tb_next
        for name in ("last_type", "last_value", "last_traceback", "last_exc"):
            vars(sys).pop(name, None)
        sys.excepthook = sys.__excepthook__
        serve(child_reading, child_writing)

    # Descriptors are handed out lowest first, so the runner's report is among these.
    for descriptor in {*range(3, child_writing)} - {child_reading}:
        os.closerange(descriptor, descriptor + 1)
    sys.excepthook = take_over
    raise Forked
