"""Starting the second process. It may be unable to see these files, and so is sent them."""

from __future__ import annotations

import marshal
import os
import sys
from contextlib import suppress
from subprocess import Popen
from types import CodeType

from .boot import Parcel

# What both processes need at once is compiled here, for both. The rest goes as source.
SHARED = ["boot", "candidate_side", "channel", "classes", "codec", "errors", "faults"]
SHARED += ["handles", "peer", "values"]
RARE = ["calls", "rare_values", "stage"]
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
    sys.meta_path.insert(0, Parcel(modules))
    parcel = (modules[f"{__package__}.boot"], sys.path, sys.argv, modules)
    with suppress(OSError), open(writing, "wb", closefd=False) as pipe:  # await_start reports it
        pipe.write(marshal.dumps(parcel))
    return reading, writing


def await_start(reading: int, launcher: list[str]) -> None:
    """Until the process has come up. It has run none of the candidate yet."""
    from .channel import READY  # only now, from the parcel

    if os.read(reading, 1) != READY:
        raise OSError(f"the second process did not start behind {launcher}")


def pack() -> dict[str, CodeType | bytes]:
    folder = os.path.dirname(__file__)
    modules: dict[str, CodeType | bytes] = {"support": b"", "support.isolation": b""}
    modules["support.isolate"] = read(os.path.join(os.path.dirname(folder), "isolate.py"))
    for name in SHARED + RARE:
        path = os.path.join(folder, f"{name}.py")
        source = read(path)
        modules[f"{__package__}.{name}"] = (
            compile(source, path, "exec") if name in SHARED else source
        )
    return modules


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
