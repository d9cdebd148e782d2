"""The sitecustomize of a Python program that `script` tests: it tells prompts from answers."""

from __future__ import annotations

import builtins
import dis
import os
import sys
from types import TracebackType

OPENS, CLOSES = "\x02\x0e", "\x0f\x03"  # around a prompt
ask = builtins.input


def marked_input(prompt: object = "", /) -> str:
    return ask(f"{OPENS}{prompt!s}{CLOSES}" if sys.stdout is sys.__stdout__ else prompt)


def end(kind: type[BaseException], error: BaseException, step: TracebackType | None) -> None:
    """A closing "Press Enter" finds no input left. That ends the program, and is no crash."""
    if kind is EOFError and is_pause(step):
        sys.stdout.flush()
        os._exit(0)
    sys.__excepthook__(kind, error, step)


def is_pause(step: TracebackType | None) -> bool:
    """Whether the traceback ends in a call of input() whose answer would be thrown away."""
    while step and step.tb_next:
        if step.tb_next.tb_frame.f_code is marked_input.__code__:
            steps = dis.get_instructions(step.tb_frame.f_code)
            after = [one.opname for one in steps if one.offset > step.tb_lasti]
            return after[:1] == ["POP_TOP"]
        step = step.tb_next
    return False


if __name__ == "sitecustomize":
    builtins.input, sys.excepthook = marked_input, end
