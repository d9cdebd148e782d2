"""Turning a forked child into the program that a cold start would have been.

It keeps only the modules that such a program has loaded before it meets the workspace.
"""

from __future__ import annotations

import gc
import json
import marshal
import os
import socket
import subprocess
import sys
from array import array
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import IO, Any, Callable  # Any is for the runner, which has another name in here

Program = Callable[[], object]
# A test command is given these. Any other variable might change how Python starts.
HARMLESS = ("PYTHONPATH", "PATH", "PWD", "NODE_OPTIONS", "FACTORY_", "PYTEST_")

STAGES: list[set[str]] = []  # the names of the modules, after each stage of loading
HELD: dict[str, Any] = {}  # dropping one from sys.modules must not take it apart


def prepare(stages: list[set[str]]) -> None:
    """Once, in the parent."""
    if launcher := sys.modules.get("_runner.isolation.launch"):
        sent = {f"_runner{name}".rstrip(".") for name in launcher.SENT.split()}
        for name in sent:  # the second process may want any of these, and cannot see their files
            import_module(name)
        stages = [names | sent for names in stages]
    STAGES.extend(stages)
    HELD.update(sys.modules)
    if conventions := HELD.get("support.conventions"):  # so that its patterns are compiled once
        conventions.is_configuration("")
        conventions.is_test_file("")
    keep_only(stages[-1])
    for folder in [at for at in sys.path_importer_cache if at.startswith("/sandbox/")]:
        del sys.path_importer_cache[folder]


def keep_only(names: set[str]) -> None:
    for name in sys.modules.keys() - names:
        package, _, part = name.rpartition(".")
        del sys.modules[name]
        if package in names:
            vars(HELD[package]).pop(part, None)


def first(kind: str, command: list[str], pipes: tuple[int, ...]) -> Program:
    if kind == "unittest":
        del sys.path[0]
        return as_module(command, modules_in("."))
    if kind == "pytest":
        ours, theirs = socket.socketpair()
        if not (spare := os.fork()):  # now, before the runner has changed anything
            ours.close()
            return await_pytest(theirs)
        with ours, theirs:  # the runner's own descriptors are to get their usual numbers
            popen = Spare(spare, ours.dup()).start
        HELD["support.commands"].subprocess = SimpleNamespace(
            **{**vars(subprocess), "Popen": popen}
        )
        keep_only(STAGES[0])
    if kind == "isolated":
        HELD["_runner.isolation.launch"].launch = partial(launch, *pipes)
    main: Program = HELD["_runner.start"].main
    return main


def launch(reading: int, writing: int, orders: Any) -> tuple[int, int]:
    """The second process is there already, and waits for this."""
    with open(writing, "wb", closefd=False) as pipe:
        pipe.write(marshal.dumps((sys.path, tuple(orders))))
    return reading, writing


def second(reading: int, writing: int) -> Program:
    keep_only(STAGES[0])
    sys.modules["__main__"] = ModuleType("__main__")  # or multiprocessing would look for its file
    with open(reading, "rb", closefd=False) as pipe:
        sys.path[:], orders = marshal.load(pipe)
    gc.enable()
    side = HELD["_runner.isolation.candidate_side"]
    return partial(side.serve, reading, writing, side.Orders(*orders))


def modules_in(*folders: str) -> list[str]:
    paths = [f"{at}/{name}" for at in filter(os.path.isdir, folders) for name in os.listdir(at)]
    found = [
        at for at in paths if at.endswith((".py", ".so")) or os.path.exists(f"{at}/__init__.py")
    ]
    return list(map(os.path.basename, found))


def as_module(command: list[str], names: list[str], begin: Program = tuple) -> Program:
    """`python -m`. If one of these names could have stood for a loaded module, it starts cold."""
    if any(name.partition(".")[0] in sys.modules for name in names):
        import signal

        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them
            signal.signal(number, signal.SIG_DFL)
        os.execv(command[0], command)
    begin()
    spec: Any = find_spec(f"{command[2]}.__main__")
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__file__=spec.origin, __spec__=spec, __package__=spec.parent)
    sys.path.insert(0, os.getcwd())
    sys.argv[:] = [spec.origin, *command[3:]]
    getattr(sys, "orig_argv", [])[:] = command
    gc.enable()
    return lambda: exec(spec.loader.get_code(spec.name), vars(main))


def inheritance() -> list[str]:
    """What a process passes on to a program that it starts, besides its variables."""
    with open("/proc/self/limits") as limits, open("/proc/self/status") as status:
        passed = ("Umask", "SigBlk", "Cpus_allowed", "Seccomp")
        return [*limits, *(line for line in status if line.startswith(passed)), str(os.nice(0))]


class Spare:
    """In the suite's process, a child that can become one `python -m pytest`."""

    def __init__(self, pid: int, line: socket.socket) -> None:
        self.pid, self.line = pid, line
        self.env, self.inherited = set(os.environ.items()), inheritance()

    def start(self, words: list[str], cwd: str, env: dict[str, str], **streams: IO[bytes]) -> Any:
        changed = {name for name, _ in self.env ^ set(env.items())}
        if (
            words[:3] != [sys.executable, "-m", "pytest"]
            or "FACTORY_WATCH" not in env
            or self.line.fileno() < 0
            or not all(name.startswith(HARMLESS) for name in changed)
            or inheritance() != self.inherited
        ):
            return subprocess.Popen(words, cwd=cwd, env=env, **streams)  # type: ignore[call-overload]
        files = array("i", [streams[name].fileno() for name in ("stdin", "stdout", "stderr")])
        with self.line:
            self.line.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, files)])
            self.line.sendall(marshal.dumps((words, cwd, env)))
        return self

    def wait(self) -> None:
        status = os.waitpid(self.pid, 0)[1]
        self.returncode = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)


def await_pytest(line: socket.socket) -> Program:
    os.dup2(2, 1)  # which was the suite's report
    with line, line.makefile("rb") as rest:
        handed = line.recvmsg(1, socket.CMSG_SPACE(12))[1] or os._exit(0)
        command, cwd, env = marshal.loads(rest.read())
    for number, descriptor in enumerate(array("i", handed[0][2])):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[0] = tools = env["FACTORY_TOOLS"]
    keep_only({name for name in sys.modules if name.partition(".")[0] != "support"})

    with open(f"{tools}/orders.json", "rb") as file:
        orders = json.load(file)
    names = [*orders["modules"], *map(os.path.basename, orders["expected"])]
    names += modules_in(".", *orders["roots"])
    return as_module(command, names, begin_command)


def begin_command() -> None:
    """What the start of Python, and its import of pytest, would have set off."""
    sys.modules.pop("sitecustomize", None)
    import_module("sitecustomize")
    HELD["_runner.command.startup"].notice_pytest("_pytest")
