"""Starting the second process. It may be unable to see these files, and so is sent them."""

from __future__ import annotations

import marshal
import os
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from subprocess import Popen
from types import CodeType

from .channel import READY

SENT = ["boot", "calls", "candidate_side", "channel", "classes", "codec", "errors", "faults"]
SENT += ["handles", "peer", "rare_values", "stage", "values"]
# -c puts the workspace first on the path, so until that is undone only built-in modules load.
RECEIVE = """\
import marshal, sys
boot, sys.path[:], sys.argv[:], modules = marshal.load(sys.stdin.buffer)
exec(boot)
main(modules)"""

running: list[Popen[bytes]] = []  # a Popen that is dropped warns of its process


def launch(launcher: list[str]) -> tuple[int, int]:
    """The pipes from and to the new process."""
    child_reading, writing = os.pipe()
    reading, child_writing = os.pipe()
    command = [*launcher, sys.executable, "-c", RECEIVE]
    running.append(Popen(command, stdin=child_reading, stdout=child_writing))
    os.close(child_reading)
    os.close(child_writing)

    modules = pack()
    parcel = (modules[f"{__package__}.boot"], sys.path, sys.argv, modules)
    with suppress(OSError), open(writing, "wb", closefd=False) as pipe:  # await_start reports it
        pipe.write(marshal.dumps(parcel))
    return reading, writing


def await_start(reading: int, launcher: list[str]) -> None:
    """Until the process has come up. It has run none of the candidate yet."""
    if os.read(reading, 1) != READY:
        raise OSError(f"the second process did not start behind {launcher}")


def pack() -> dict[str, CodeType | str | None]:
    """The code of each module that the second process may need."""
    modules: dict[str, CodeType | str | None] = {"support": "", "support.isolation": ""}
    for name in ["support.isolate", *(f"{__package__}.{name}" for name in SENT)]:
        spec = find_spec(name)
        assert spec and isinstance(spec.loader, SourceFileLoader)
        modules[name] = spec.loader.get_code(name)
    return modules
