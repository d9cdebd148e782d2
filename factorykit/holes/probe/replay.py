"""Run scripts on one solution, and say what was seen.

The reference chooses what to look at. Any other solution is asked for exactly those expressions,
so a difference is always one that a test can assert.
"""

from __future__ import annotations

import ast
import dis
import json
import os
import pickle
import sys
import time
from contextlib import ExitStack, suppress
from functools import lru_cache
from importlib import import_module
from inspect import CO_COROUTINE
from subprocess import CompletedProcess
from types import CodeType
from typing import IO, Any, NamedTuple

from factorykit.holes.probe import graphs, looks, suites, tracing
from factorykit.holes.probe.domain import Domain
from factorykit.holes.probe.looks import Looker, Seen
from factorykit.holes.probe.messages import Job
from factorykit.holes.probe.recording import Recording
from factorykit.holes.probe.scripts import LIBRARIES, VARIABLE, Script, Step, unpack
from factorykit.holes.probe.wrapping import Wrapper

MEMORY_BYTES, MOST_LOOKS, AWAIT_SECONDS = 1 << 30, 60, 0.25
HANGS, DIES, ACCIDENT = "does not finish", "ends the process", "fails by accident"
NO_RESULT, UNSORTED = "it makes {} give {}", "it makes {} give a list that is out of order"


class Question(NamedTuple):
    script: Script
    sources: list[str]  # of its steps
    seconds: float  # of processor time
    looks: tuple[tuple[int, str], ...] = ()  # for any solution but the reference
    most_steps: float = float("inf")  # for the reference


class Answer(NamedTuple):
    seen: list[Seen]
    ending: str = ""  # if it did not run to its end
    lines: frozenset[str] = frozenset()  # the rest only the reference gives
    features: frozenset[str] = frozenset()
    traits: frozenset[str] = frozenset()
    covered: tuple[int, ...] = ()  # the steps that domain.py allows
    refused: bool = False  # whether it forbids one
    seconds: float = 0  # of processor time

    def write(self) -> bytes:
        return json.dumps(self, default=list).encode() + b"\n"

    @staticmethod
    def read(line: bytes) -> Answer:
        seen, ending, lines, features, traits, covered, refused, seconds = json.loads(line)
        return Answer(
            [Seen(*one) for one in seen],
            ending,
            frozenset(map(sys.intern, lines)),
            frozenset(map(sys.intern, features)),
            frozenset(traits),
            tuple(covered),
            refused,
            float(seconds),
        )


@lru_cache(2000)
def compiled(source: str, mode: str = "eval") -> CodeType:
    code: CodeType = compile(source, "<script>", mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
    return code


class Player:
    """For a rival or a right solution."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.recording: Recording = unpack(job.recording)
        self.imported: dict[str, Any] = {}
        self.homes = {"": vars(suites.load(job))}
        for statement in self.recording.imports.values():
            with suppress(Exception):
                exec(statement, self.imported)
        for number, home in enumerate(sorted({one.home for one in self.recording.scripts} - {""})):
            path = suites.pinned(job, home)
            sys.path.append(os.path.dirname(path))
            self.homes[home] = {}
            with suppress(Exception):
                self.homes[home] = vars(suites.load_file(path, f"_test_file_{number}"))

    def play(self, question: Question) -> Answer:
        self.question = question
        self.source = "\n".join(question.sources)
        self.seen: list[Seen] = []
        self.variables: dict[int, str] = {}
        self.names = self.imported | self.homes[question.script.home]
        self.names |= {name: import_module(name) for name in LIBRARIES if f"{name}." in self.source}
        self.ending = ""
        try:
            with ExitStack() as stack, suites.time_limit(question.seconds):
                if question.script.owner:
                    self.names["self"] = set_up(self.names[question.script.owner], stack)
                drive(self.run(), awaits="await " in self.source)
        except suites.Overrun:
            self.ending = HANGS
        except Exception:  # a fixture failed, or a value could not be looked at
            self.ending = ACCIDENT
        return Answer(self.seen, self.ending)

    async def run(self) -> None:
        steps = self.question.script.steps
        for at, (step, source) in enumerate(zip(steps, self.question.sources)):
            self.before(step, source)
            try:
                code = compiled(source, "eval" if step.name else "exec")
                result = eval(code, self.names)
                self.names[step.name] = await result if code.co_flags & CO_COROUTINE else result
            except suites.Overrun:
                raise
            except BaseException as error:
                if type(error).__name__ == "CancelledError":  # the wait is over
                    raise suites.Overrun from None
                self.failed(at, step, error)
            else:
                if suites.is_custom(self.names[step.name]):
                    self.variables.setdefault(id(self.names[step.name]), step.name)
                self.look(at, step)
            if self.ending:
                return
        self.look(len(steps), None)

    def before(self, step: Step, source: str) -> None:
        pass

    def failed(self, at: int, step: Step, error: BaseException) -> None:
        self.seen.append(looks.raised(at, step.name, error, self.job, self.recording.phrases))

    def look(self, at: int, step: Step | None) -> None:
        for look in (look for when, look in self.question.looks if when == at):
            try:
                value = eval(compiled(look), self.names) if look else None
                self.seen.append(looks.describe(at, look, value, self.variables))
            except Exception as error:
                self.seen.append(looks.raised(at, look, error, self.job, self.recording.phrases))


class ReferencePlayer(Player):
    """It also says what the input was like, and what it made the code do."""

    def __init__(self, job: Job) -> None:
        self.trace = tracing.install(job)
        self.domain = Domain()
        if job.domain:
            Wrapper(job, self.domain).wrap_imports()
        super().__init__(job)
        self.domain.load(job.domain)

    def play(self, question: Question) -> Answer:
        self.trace.start(question.most_steps)
        self.domain.answers.clear()
        self.covered: list[int] = []
        answer = super().play(question)
        refused = not all(self.domain.answers)
        if answer.ending:
            return answer._replace(refused=refused)
        return answer._replace(
            lines=frozenset(self.trace.lines),
            features=frozenset(self.trace.features()),
            traits=frozenset(self.trace.traits),
            covered=tuple(self.covered),
            refused=refused,
        )

    def before(self, step: Step, source: str) -> None:
        self.asked = len(self.domain.answers)
        if step.is_call:
            passed = VARIABLE.findall(source.removeprefix(step.before))
            values = [self.names[name] for name in dict.fromkeys(passed) if name in self.names]
            self.trace.traits.update(graphs.Web(values).traits())

    def note_coverage(self, at: int) -> None:
        if len(self.domain.answers) > self.asked:
            self.covered.append(at)

    def failed(self, at: int, step: Step, error: BaseException) -> None:
        """An accident means that the input is outside what the reference was written for."""
        is_usual = (step.label, type(error).__name__) in self.recording.raised
        if not is_deliberate(error, is_usual):
            self.ending = ACCIDENT
            return
        self.note_coverage(at)
        super().failed(at, step, error)
        if not self.job.says(rf"\b{self.seen[-1].key}\b"):
            self.trace.traits.add(f"it makes {step.label} raise {self.seen[-1].key}")

    def look(self, at: int, step: Step | None) -> None:
        looker = Looker(self.job, self.recording, self.question.script, at, self.variables)
        if step is None:
            seen = sorted(looker.remains(self.names), key=doubt_of)
            self.seen += seen[:MOST_LOOKS]
            return
        self.note_coverage(at)
        result = self.names[step.name]
        if isinstance(result, CompletedProcess) and has_crashed(result):
            self.ending = ACCIDENT
        elif not step.is_value:
            self.seen += looker.result(step, result)[:MOST_LOOKS]
            self.note_result(step.label, result)

    def note_result(self, label: str, result: Any) -> None:
        """These are often what code gives where nobody thought of the input."""
        if label not in self.recording.views:
            return
        if result is None or (type(result) is float and not tracing.is_real(result)):
            self.trace.traits.add(NO_RESULT.format(label, str(result).lstrip("-")))
        with suppress(TypeError):
            if "sort" in label.lower() and isinstance(result, list) and result != sorted(result):
                self.trace.traits.add(UNSORTED.format(label))


def doubt_of(seen: Seen) -> str:
    return seen.doubt


def has_crashed(done: CompletedProcess[Any]) -> bool:
    return bool(done.returncode) and (done.stderr is None or "Traceback" in str(done.stderr))


def is_deliberate(error: BaseException, is_usual: bool) -> bool:
    """Raised by a `raise` of the workspace's, or within it as the suite's own calls saw it."""
    trace: Any = error.__traceback__
    inside = False
    while trace.tb_next:
        trace = trace.tb_next
        inside |= bool(suites.name_in_workspace(trace.tb_frame.f_code.co_filename))
    if not inside or isinstance(error, AssertionError) or not isinstance(error, Exception):
        return False
    code = trace.tb_frame.f_code
    is_explicit = dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    return is_usual or (is_explicit and bool(suites.name_in_workspace(code.co_filename)))


def set_up(kind: Any, stack: ExitStack) -> Any:
    case = kind()
    stack.callback(kind.doClassCleanups)
    kind.setUpClass()
    stack.callback(kind.tearDownClass)
    stack.callback(case.doCleanups)
    case.setUp()
    stack.callback(case.tearDown)
    return case


def drive(coroutine: Any, awaits: bool) -> None:
    """An event loop runs only where a step awaits: a scenario may start one of its own."""
    if awaits:
        import asyncio

        asyncio.run(asyncio.wait_for(coroutine, AWAIT_SECONDS))
    else:
        with suppress(StopIteration):
            coroutine.send(None)


def processor_time() -> float:
    """Its own, and that of the programs that a script ran."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def serve(job: Job, questions: IO[bytes], answers: IO[bytes], role: str) -> None:
    """Questions come in batches, for speed. A batch ends early at one that hangs."""
    with suppress(ImportError, ValueError, OSError):  # where it can be limited
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    try:
        player = ReferencePlayer(job) if role == "reference" else Player(job)
    except Exception as error:
        answers.write(Answer([], f"{type(error).__name__}: {error}").write())
        return
    answers.write(Answer([]).write())
    answers.flush()
    with suppress(EOFError):
        while True:
            for question in pickle.load(questions):
                start = processor_time()
                answer = player.play(question)
                answers.write(answer._replace(seconds=processor_time() - start).write())
                answers.flush()
                if answer.ending == HANGS:
                    break
