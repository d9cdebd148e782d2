"""Run the suite on the reference, and write down the calls that its tests make.

Each test is written down twice. First a helper of the suite, such as a scenario, counts as one
call, since it may set up what no script could. Then the helpers that call the workspace's code are
looked through.
"""

from __future__ import annotations

import inspect
import subprocess
import sys
import time
import unittest
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from types import ModuleType
from typing import Any

from factorykit.holes.probe import guesses, suites, testfiles, tracing
from factorykit.holes.probe.guesses import Signature
from factorykit.holes.probe.messages import GENERATED, Job
from factorykit.holes.probe.scripts import VARIABLE, Argument, Code, NotPlain, Script, pack
from factorykit.holes.probe.testfiles import Test
from factorykit.holes.probe.transcript import Names, Transcript
from factorykit.holes.probe.views import Experiments, Meddler, View
from factorykit.holes.probe.wrapping import Call, Callee, Listener, Wrapper

MOST_SCRIPTS, FEW_TESTS = 600, 50
VIEW_SECONDS = 200
OTHER_PROGRAM = "the suite starts a program in a way that cannot be varied"
ASSERTING = ("support.gates", "support.speed", "support.structure")  # slow, and nothing to record


@dataclass
class Recording:
    scripts: list[Script] = field(default_factory=list)
    views: dict[str, View] = field(default_factory=dict)  # by place
    watched: set[str] = field(default_factory=set)  # slots whose argument a test looks at again
    raised: set[tuple[str, str]] = field(default_factory=set)  # each label, with what it raised
    phrases: set[str] = field(default_factory=set)  # of errors' wording, which tests spell out
    tokens: set[str] = field(default_factory=set)  # places whose text the tests pass back
    signatures: dict[str, Signature] = field(default_factory=dict)  # by label
    imports: dict[str, str] = field(default_factory=dict)
    taken: set[str] = field(default_factory=set)  # the names that the test files define
    reached: set[str] = field(default_factory=set)  # the branches that any test reaches
    is_mended: bool = False  # some tests are generated
    blind_spot: str = ""  # why finding no difference would prove nothing


class Recorder(Listener):
    def __init__(self, job: Job, recording: Recording) -> None:
        self.job = job
        self.recording = recording
        self.transcript: Transcript | None = None
        self.inside: ContextVar[Call | None] = ContextVar("inside", default=None)
        self.blocking: Call | None = None  # the same, for the threads and loops that it starts
        self.helpers: ContextVar[tuple[str, ...]] = ContextVar("helpers", default=())  # under way
        self.callers: set[str] = set()  # the helpers that call the workspace's code
        self.active: set[str] = set()  # the workspace's functions, and helpers that start programs
        self.look_through = False
        self.is_written_down = False  # of the outermost call

    def calling(self, call: Call) -> AbstractContextManager[None]:
        """Only the outermost call is recorded: the rest are not the test's."""
        outer = self.inside.get() or self.blocking
        if not call.callee.is_helper:
            self.active.add(call.label)
            self.callers.update(self.helpers.get())
            if outer and outer.callee.is_helper:
                self.callers.add(outer.label)
        if outer or not self.transcript or (self.look_through and call.label in self.callers):
            return self.passing(call) if call.callee.is_helper else nullcontext()
        return self.record(call, self.transcript)

    @contextmanager
    def passing(self, helper: Call) -> Iterator[None]:
        before = self.helpers.get()
        self.helpers.set((*before, helper.label))
        try:
            yield
        finally:
            self.helpers.set(before)

    @contextmanager
    def record(self, call: Call, transcript: Transcript) -> Iterator[None]:
        self.inside.set(call)
        if not call.callee.awaits:
            self.blocking = call
        index = None
        with suppress(NotPlain, TypeError, ValueError):  # the test goes on, without this step
            index = transcript.begin(call)
            signature = guesses.signature(call.callee, transcript.steps[index])
            self.recording.signatures.setdefault(call.label, signature)
        self.is_written_down = index is not None
        try:
            yield
            if index is not None:
                transcript.end(index, call)
        except Exception as error:
            source = "" if index is None else transcript.steps[index].source()
            self.note_error(call.label, error, source)
            raise
        finally:
            transcript.read_gauges(by_test=False)
            self.inside.set(None)
            self.blocking = None

    def note_error(self, label: str, error: Exception, source: str) -> None:
        """Wording that the suite spells out, and did not pass in, is presumably checked."""
        self.recording.raised.add((label, type(error).__name__))
        for text in self.job.texts:
            if len(text) > 5 and " " in text.strip() and text in str(error) and text not in source:
                self.recording.phrases.add(text)

    def notice(self, event: str, _: Any) -> None:
        """A helper that starts a program may be running the workspace's code."""
        if event not in ("subprocess.Popen", "os.system") or not self.transcript:
            return
        outer = self.inside.get() or self.blocking
        if outer:
            self.active.add(outer.label)
        if self.look_through and not (outer and self.is_written_down):
            self.recording.blind_spot = OTHER_PROGRAM

    def scripts_of(self, test: Test, names: Names) -> Iterator[Script]:
        transcript = Transcript(names, self.job)

        def set_up_first(case: unittest.TestCase, set_up: Any) -> None:
            """A helper may use what setUp made, so there the script starts after setUp."""
            self.transcript = None
            set_up()
            self.transcript = transcript
            transcript.adopt_case(case)

        def prepare(case: Any) -> None:
            transcript.case = case
            if not self.look_through:
                case.setUp = partial(set_up_first, case, case.setUp)

        self.transcript = transcript
        test.run(prepare)
        self.transcript = None
        self.recording.tokens |= transcript.passed_back - transcript.spelt
        return filter(self.is_worth_keeping, transcript.scripts())

    def is_worth_keeping(self, script: Script) -> bool:
        if self.look_through:
            return any(step.label in self.active | self.callers for step in script.steps)
        return any(
            " " in step.label or not all(map(is_a_name, step.arguments))
            for step in script.steps
            if step.label in self.callers
        )


def is_a_name(argument: Argument) -> bool:
    """As in `check(function)`, which holds the suite's assertions and nothing to vary."""
    value = argument.value
    return isinstance(value, Code) and value.text.isidentifier() and not VARIABLE.match(value.text)


class Session:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.recording = Recording()
        self.trace = tracing.install(job)
        self.wrapper = Wrapper(job, Listener())
        self.wrapper.wrap_imports(also=self.adapt_support)
        for name in ("run", "check_output"):
            callee = Callee(getattr(subprocess, name), name, is_helper=True)
            setattr(subprocess, name, self.wrapper.wrap(callee))
        self.wrapper.wrap_attributes(subprocess.CompletedProcess)
        self.suite = suites.load(job)

    def adapt_support(self, module: ModuleType) -> None:
        if module.__name__ == "support.isolate":
            vars(module)["run"] = self.wrapper.wrap(Callee(module.run, "run", is_helper=True))
        elif module.__name__ in ASSERTING:
            for name, _ in inspect.getmembers(module, inspect.isfunction):
                setattr(module, name, lambda *_, **__: None)

    def study(self, tests: list[Test]) -> None:
        for module in dict.fromkeys(test.module for test in tests):
            self.wrapper.wrap_module(module, is_helper=True)
            self.recording.taken.update(vars(module))
        if "support.script" in sys.modules:
            self.recording.blind_spot = OTHER_PROGRAM
        heard = self.survey(tests)
        self.write_down(list(heard))
        self.find_views(heard)

    def survey(self, tests: list[Test]) -> dict[Test, Meddler]:
        """The author's tests, each with its places. Of many, only those that run a changed file."""
        heard, relevant = {}, {}
        for test in tests:
            meddler = self.wrapper.listener = Meddler()
            self.trace.start(float("inf"))
            if not test.run(lambda case: None):
                meddler = Meddler()  # a test that fails anyway would seem to notice everything
            features = self.trace.features()
            self.recording.reached.update(one for one in features if one.startswith(tracing.BRANCH))
            if GENERATED.search(test.name):
                self.recording.is_mended = True
                continue
            heard[test] = meddler
            if self.trace.lines:
                relevant[test] = meddler
        return relevant if relevant and len(heard) > FEW_TESTS else heard

    def write_down(self, tests: list[Test]) -> None:
        recorder = self.wrapper.listener = Recorder(self.job, self.recording)
        sys.addaudithook(recorder.notice)
        homes = {suites.pinned(self.job, name): name for name in self.job.hidden_tests}
        scripts: dict[str, Script] = {}
        for recorder.look_through in (False, True):
            for test in tests:
                home = homes.get(test.module.__file__ or "", "")
                names = Names(test.module if home else self.suite, self.recording.imports)
                for script in recorder.scripts_of(test, names):
                    scripts.setdefault(script.fingerprint(), script._replace(home=home))
        self.recording.scripts = list(scripts.values())[:: len(scripts) // MOST_SCRIPTS + 1]
        self.recording.signatures = guesses.constructors(self.suite) | self.recording.signatures

    def find_views(self, heard: dict[Test, Meddler]) -> None:
        places, slots = defaultdict(list), defaultdict(list)
        for test, meddler in heard.items():
            for place in meddler.places:
                places[place].append(test)
            for slot in meddler.slots:
                slots[slot].append(test)
        meddler = self.wrapper.listener = Meddler()
        experiments = Experiments(self.job, meddler, self.wrapper.is_from_a_test)
        deadline = time.monotonic() + VIEW_SECONDS
        for place, tests in places.items():
            if time.monotonic() > deadline:
                self.recording.blind_spot = "the suite is too slow to learn all that it looks at"
                return
            self.recording.views.update(experiments.views(place, tests))
        for slot, tests in slots.items():
            if experiments.notices_argument(slot, tests):
                self.recording.watched.add(slot)


def record(job: Job) -> tuple[int, str]:
    """How many calls were recorded, and the recording."""
    session = Session(job)
    testfiles.with_tests(job, session.suite, session.study)
    steps = [step for script in session.recording.scripts for step in script.steps]
    return sum(not step.is_value for step in steps), pack(session.recording)
