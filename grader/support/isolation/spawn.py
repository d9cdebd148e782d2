"""A second process that cannot see these files, and so is sent them."""

from __future__ import annotations

import marshal
import os
import sys
from contextlib import suppress
from subprocess import Popen
from types import CodeType

from .boot import Parcel

# The files that both processes need at once are compiled here, once. The rest go as source.
COMPILED = "__init__ boot candidate_side channel classes codec errors handles peer values"
RARE = "rare_values stage"
# -c puts the workspace first on the path, so until that is undone only built-in modules load.
RECEIVE = (
    "import marshal, sys; boot, sys.path[:], sys.argv[:], modules = marshal.load(sys.stdin.buffer)"
)
running: list[Popen[bytes]] = []


def spawn(launcher: list[str]) -> tuple[int, int]:
    (child_reading, writing), (reading, child_writing) = os.pipe(), os.pipe()
    command = [*launcher, sys.executable, "-c", f"{RECEIVE}; exec(boot); main(modules)"]
    running.append(Popen(command, stdin=child_reading, stdout=child_writing))
    os.close(child_reading)
    os.close(child_writing)
    modules = pack()
    sys.meta_path.insert(0, Parcel(modules))
    with suppress(OSError), open(writing, "wb", closefd=False) as pipe:  # launch() reports it
        pipe.write(marshal.dumps((modules[f"{__package__}.boot"], sys.path, sys.argv, modules)))
    return reading, writing


def pack() -> dict[str, CodeType | bytes]:
    folder = os.path.dirname(__file__)
    modules: dict[str, CodeType | bytes] = {"support": b""}
    modules["support.isolate"] = read(os.path.join(os.path.dirname(folder), "isolate.py"))
    for name in [*COMPILED.split(), *RARE.split()]:
        source = read(path := os.path.join(folder, f"{name}.py"))
        module = f"{__package__}.{name}".removesuffix(".__init__")
        modules[module] = compile(source, path, "exec") if name in COMPILED.split() else source
    return modules


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
