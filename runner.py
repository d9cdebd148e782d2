"""Lay out a workspace, run tests there in a process of their own, and say which passed.

factory.py imports the first two parts. The third is that process: this file, run as a script.
It reports events on a private copy of stdout, so nothing that a test prints counts as a result.
"""

from __future__ import annotations

import json
import os
import re
import sys
import unittest
from collections import Counter, namedtuple
from collections.abc import AsyncGenerator, Coroutine, Generator, Iterator, Mapping
from contextlib import suppress
from functools import partial, partialmethod, wraps
from importlib.machinery import PathFinder, SourceFileLoader
from inspect import CO_OPTIMIZED, iscode, iscoroutinefunction
from types import CodeType, ModuleType, SimpleNamespace

if __name__ != "__main__":  # a test process needs none of these, and starts faster without
    import shutil
    from hashlib import sha256
    from pathlib import Path
    from subprocess import DEVNULL, PIPE, Popen
    from tempfile import TemporaryDirectory
    from threading import Thread
    from typing import Any, Union

    Tree = Mapping[str, Union["File", Path]]  # a Path stays on disk until it is laid out

File = namedtuple("File", ["data", "executable"], defaults=[False])
LITTER = r"\.(git|venv|tox|nox|hypothesis|coverage|eslintcache|DS_Store|(pytest|mypy|ruff)_cache)"
LITTER += r"|__pycache__|__MACOSX|node_modules|TASK\.md|.*\.(pyc|egg-info)"
ALLOWED_ENV = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "SYSTEMROOT", "PATHEXT", "USERPROFILE"]
FIXED_ENV = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONDONTWRITEBYTECODE": "1"}
OUTCOMES = ["missing", "passed", "skipped", "failed", "error"]  # a later one overrides an earlier
LABELS = {"failed": "failures", "error": "errors", "skipped": "skipped", "missing": "missing"}
SUITE, is_test = "_acceptance_suite", re.compile("test(?![a-z])").match


# Part 1: the files that tests run on.


def read(path: Path) -> File:
    return File(path.read_bytes(), bool(path.stat().st_mode & 0o100))


def write(file: File, path: Path) -> None:
    """Only a new file: where case is ignored, Tests.py must not overwrite a protected tests.py."""
    with open(path, "xb", opener=partial(os.open, mode=0o777 if file.executable else 0o666)) as out:
        out.write(file.data)


def walk(folder: Path, prefix: str = "") -> dict[str, Path]:
    """All but litter, by relative name. A link, or a folder nested absurdly deep, is a leaf."""
    found: dict[str, Path] = {}
    for path in (path for path in folder.iterdir() if not re.fullmatch(LITTER, path.name)):
        leaf = path.is_symlink() or not path.is_dir() or len(prefix) > 1000
        found |= {prefix + path.name: path} if leaf else walk(path, f"{prefix}{path.name}/")
    return found


def fingerprint(entry: File | Path) -> object:
    """The content, as JSON. A baseline file's leaves out the execute bit, which downloads lose."""
    if isinstance(entry, File):
        return [sha256(entry.data).hexdigest(), entry.executable]
    if entry.is_symlink() or not entry.is_file():
        return os.readlink(entry)  # a special file is never opened: this raises, naming it
    with entry.open("rb") as file:
        return [sha256(block).hexdigest() for block in iter(partial(file.read, 1 << 20), b"")]


def same(one: Path, other: Path | None) -> bool:
    """Kind, execute bit and size are compared first, so an odd or huge file is never read."""
    looks = {(at.st_mode & 0o170100, at.st_size) for at in (one.lstat(), (other or one).lstat())}
    return other is not None and len(looks) == 1 and fingerprint(one) == fingerprint(other)


def lay_out(folder: Path, tree: Tree) -> None:
    folder.mkdir(parents=True)
    for name, entry in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        put: Any = write if isinstance(entry, File) else partial(shutil.copy, follow_symlinks=False)
        put(entry, folder / name)


# Part 2: starting test processes, and reading what they report.


class Sandbox:
    """How test processes start. This one adds no protection; the kit's subclasses do."""

    name, python = "none", sys.executable
    launcher: tuple[str, ...] = ()  # the command prefix for an isolated task's second process

    def run(self, command: list[str], cwd: Path, env: dict[str, str], timeout: float) -> Any:
        """The exit status (None after the deadline), and the tails of stdout and stderr."""
        streams: dict[str, Any] = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
        process = Popen(command, cwd=cwd, env=env, start_new_session=True, **streams)
        out, err = bytearray(), bytearray()
        readers = [start(keep_tail, process.stdout, out), start(keep_tail, process.stderr, err)]
        try:
            start(process.wait).join(min(timeout, 1e6))  # wait(timeout) polls, at 25 ms a grade
            status = process.returncode
        finally:
            with suppress(OSError):
                os.killpg(process.pid, 9) if hasattr(os, "killpg") else process.kill()
        for reader in readers:
            reader.join(1)  # a detached child may hold a pipe open for ever
        return status, out.decode(errors="replace"), err.decode(errors="replace")


PLAIN = Sandbox()


def start(function: Any, *arguments: Any) -> Thread:
    (thread := Thread(target=function, args=arguments, daemon=True)).start()
    return thread


def keep_tail(pipe: Any, tail: bytearray) -> None:
    with pipe:
        while block := pipe.read(1 << 16):
            tail += block
            del tail[:-32_000_000]


def run_fresh(task: Any, command: list[str], tree: Tree, private: Tree, box: Sandbox) -> Any:
    """Run `command` in a new copy of the workspace, with the private files beside it."""
    scratch = TemporaryDirectory(prefix="factory-")
    env = {name: os.environ[name] for name in ALLOWED_ENV + task["env"] if name in os.environ}
    env |= FIXED_ENV | {"PYTHONUNBUFFERED": "1", "TMPDIR": os.path.join(scratch.name, "tmp")}
    try:
        for folder, files in {"workspace": tree, "private": private, "tmp": {}}.items():
            lay_out(Path(scratch.name, folder), files)
        return box.run(command, Path(scratch.name, "workspace"), env, task["timeout_seconds"])
    finally:
        with suppress(OSError, RecursionError):  # what a test left behind cannot void its verdict
            scratch.cleanup()


def run_builder_tests(task: Any, tree: Tree, box: Sandbox) -> dict[str, Any]:
    program, *arguments = task["builder_tests"]
    # Through env, a script that the candidate deleted or broke is a red run and not an ERROR.
    script = ["env"] if "/" in program and os.name == "posix" else []
    command = [*script, box.python if program == "python" else program, *arguments]
    status, out, err = run_fresh(task, command, tree, {}, box)
    # unittest and node both exit 0 when they found no test.
    ran = [f"{count} run" for count in re.findall(r"(?m)^(?:Ran|\W tests) (\d+)\b", out + err)[-1:]]
    passed = status == 0 and ran != ["0 run"]
    summary = ", ".join(["timed out" if status is None else "green" if passed else "red", *ran])
    return {"passed": passed, "summary": summary, "output": (out + err)[-20_000:]}


def run_suite(task: Any, tree: Tree, pinned: Tree, box: Sandbox) -> dict[str, Any]:
    """Copies hide some faults, so an isolated pass must be confirmed by a plain run."""
    private = {f"set/{name}": pinned[name] for name in pinned} | {"runner.py": read(Path(__file__))}
    job = json.dumps([f"../private/set/{task['acceptance']}", task["isolate"], box.launcher])
    command = [box.python, "../private/runner.py", job]
    check = read_report(task, *run_fresh(task, command, tree, private, box))
    plain = task | {"isolate": [], "pass_to_pass": [*check["tests"]]}
    return run_suite(plain, tree, pinned, box) if task["isolate"] and check["passed"] else check


def read_report(task: Any, status: int | None, report: str, output: str) -> dict[str, Any]:
    events = [event.split("\x1f") for event in report.split("\0") if event.count("\x1f") == 2]
    kinds = [kind for kind, _, _ in events]
    if "unjudged" in kinds or (not report and status is not None):
        raise ValueError(f"{task['acceptance']}: {events[-1][2] if events else output[-300:]}")
    tests = dict.fromkeys(task["fail_to_pass"] + task["pass_to_pass"], "missing")
    for kind, test, _ in (event for event in events if event[0] in OUTCOMES):
        tests[test] = max(kind, tests.get(test, kind), key=OUTCOMES.index)
    counts = Counter(tests.values())
    faults = ", ".join(f"{label}={counts[kind]}" for kind, label in LABELS.items() if counts[kind])
    summary = f"FAILED ({faults})" if faults else f"OK (passed={len(tests)})"
    if not (ended := status == 0 and kinds[:1] + kinds[-1:] == ["started", "finished"]):
        summary = "timed out" if status is None else f"exited early with status {status}"
    output += "".join(f"\n{kind.upper()}: {test}\n{text}" for kind, test, text in events if text)
    # A failed fixture or import reports under a name that was never announced as a test.
    complete = ended and tests.keys() <= {test for kind, test, _ in events if kind == "missing"}
    check = {"passed": ended and not faults, "summary": summary, "complete": complete}
    return check | {"tests": tests, "output": output[-20_000:]}


# Part 3: the test process.


class Reporter(unittest.TestResult):
    """Sends each outcome as it happens. Only addSuccess reports a pass."""

    def send(self: Any, kind: str, name: str = "", text: str = "") -> None:
        fields = [re.sub("[\0\x1f]", "?", field) for field in (kind, name, text[-8000:])]
        os.write(self.channel, ("\x1f".join(fields) + "\0").encode(errors="backslashreplace"))
        if kind in ("finished", "unjudged"):
            os._exit(0)  # at once: a thread left running must not spoil a finished suite

    def note(self: Any, outcome: str, test: Any, cause: Any = "") -> None:
        whole = test.test_case if hasattr(test, "_subDescription") else test  # of a subtest
        name = re.sub(rf"^{type(whole).__module__}\.(.*<locals>)?\.?", "", whole.id())
        text = cause if isinstance(cause, str) else self._exc_info_to_string(cause, test)
        self.send(outcome, name, text if whole is test else f"{test._subDescription()} {text}")

    addSuccess: Any = partialmethod(note, "passed")
    addSkip: Any = partialmethod(note, "skipped")
    addError: Any = partialmethod(note, "error")
    addFailure = addExpectedFailure = addUnexpectedSuccess = partialmethod(note, "failed")

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.note("failed" if issubclass(err[0], AssertionError) else "error", subtest, err)


def written_tests(code: CodeType, prefix: str = "") -> Iterator[str]:
    """Each `def test...` in the source, at top level or in a class, whatever became of it."""
    for inner in filter(iscode, code.co_consts):
        if not inner.co_flags & CO_OPTIMIZED:  # a class body
            yield from written_tests(inner, f"{prefix}{inner.co_name}.")
        elif is_test(inner.co_name):
            yield prefix + inner.co_name


def flatten(suite: Any) -> list[Any]:
    return [suite] if hasattr(suite, "id") else [test for part in suite for test in flatten(part)]


def require_run(method: Any, reporter: Reporter) -> None:
    """Calling a coroutine or generator function runs none of it, and unittest calls that a pass."""
    if isinstance(result := method(), (Coroutine, Generator, AsyncGenerator)):
        reporter.send("unjudged", text=f"a test's body was never run: nothing drives {result}")


def load(code: CodeType, reporter: Reporter) -> unittest.TestSuite:
    module = sys.modules[SUITE] = ModuleType(SUITE)
    module.__file__, found = code.co_filename, vars(module)
    exec(code, found)
    written, reached = [*written_tests(code)], set()
    # Plain functions become methods of a nameless class, unless they came from the workspace.
    found[SUITE] = functions = type("", (unittest.TestCase,), {"__module__": SUITE})
    for name in filter(is_test, found):
        origin = str(getattr(found[name], "__module__", type(found[name]).__module__))
        if name in written or origin.startswith((SUITE, "support", "functools")):
            setattr(functions, name, staticmethod(found[name]))
    suite = unittest.defaultTestLoader.loadTestsFromModule(module)
    for test in flatten(suite):
        reporter.note("missing", test)
        name, method = test._testMethodName, getattr(test, test._testMethodName)
        reached |= {f"{base.__qualname__}.{name}".lstrip(".") for base in type(test).__mro__}
        if not (hasattr(test, "addAsyncCleanup") and iscoroutinefunction(method)):
            setattr(test, name, wraps(method)(partial(require_run, method, reporter)))
    if (unrun := ", ".join(Counter(written) - Counter(reached))) or not reached:
        cause = f"never run, as it is defined twice or not in a unittest.TestCase: {unrun}"
        reporter.send("unjudged", text=cause if unrun else "the suite has no test")
    return suite


def main(path: str, isolate: list[str], launcher: list[str]) -> None:
    reporter: Any = Reporter()
    reporter.channel = os.dup(1)
    os.dup2(2, 1)
    code: Any = SourceFileLoader(SUITE, path := os.path.abspath(path)).get_code(SUITE)
    # Only `support` comes from the suite's folder: a suite may be named like the module it tests.
    support = {"support": PathFinder.find_spec("support", [os.path.dirname(path)])}
    sys.meta_path.insert(0, SimpleNamespace(find_spec=lambda name, *_: support.get(name)))
    del sys.path[0], sys.argv[1:]
    if isolate:
        __import__("support.isolate").isolate.install(isolate, launcher)
    else:  # after the standard library, before installed packages
        installed = [entry.endswith("-packages") for entry in [*sys.path, "-packages"]].index(True)
        sys.path.insert(installed, os.getcwd())
    reporter.send("started")
    try:
        load(code, reporter).run(reporter)
    except (Exception, KeyboardInterrupt) as error:
        if type(error) is getattr(sys.modules.get("support"), "CannotJudge", None):
            reporter.send("unjudged", text=str(error))
        reporter.addError(unittest.FunctionTestCase(load), sys.exc_info())  # type: ignore[arg-type]
    reporter.send("finished")


if __name__ == "__main__":
    main(*json.loads(sys.argv[1]))
