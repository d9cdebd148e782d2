"""Running a fix's tests with and without it, to find those that can judge a change."""

from __future__ import annotations

import shlex
import time
from collections.abc import Mapping
from hashlib import sha256
from os.path import commonprefix
from pathlib import PurePosixPath

from factorykit.base.core import records, trees
from factorykit.base.terminal import listing
from factorykit.checking import vocabulary
from factorykit.making import commands, docstrings, ids
from factorykit.making.drafts import Draft, SuiteCall, Unusable, passing
from factorykit.making.fixes import Fix
from factorykit.runs import verdicts
from factorykit.tasks import layouts

WHOLE_RUN = "(the test command)"  # the id of a run that went wrong as a whole
CONFIRMATIONS = 3  # each one that fails excludes the flaky tests that it found
MINUTE = 60  # seconds for the test files that the fix did not change

Runs = list[records.Record]


class Trials:
    """One run at a time, as tests may share ports. `options` are those of junit.suite."""

    def __init__(self, draft: Draft, fix: Fix, options: Mapping[str, object]) -> None:
        self.draft = draft
        self.fix = fix
        self.options = dict(options)
        self.files: list[str] = []  # what {tests} stands for
        self.left_out: list[str] = []

    def settle(self) -> None:
        """Give the task its lists and its limits. Raises Unusable if no test needs the fix."""
        draft, fix = self.draft, self.fix
        self.files, others = choose_files(fix) if commands.TESTS in fix.command.text else ([], [])
        fixed, unfixed = self.observe()
        if others:
            self.add_files(others)
            fixed, unfixed = self.observe()
        fixed.append(self.run_reference())
        seen = [verdicts.outcomes(run) for run in fixed]
        if varying := ids.varying(seen, fix.command.environment.folders):
            draft.warnings.append(f"ids that vary count as one test each: {listing(varying)}")
            self.options["varying"] = varying
            fixed, unfixed = self.observe()
            fixed.append(self.run_reference())
        unfixed.append(draft.run(draft.task, solved=False))

        draft.excluded = unreliable(fixed, unfixed)
        tests, old = passing(fixed[0]), passing(unfixed[0])
        reported = verdicts.outcomes(unfixed[0]).keys() - verdicts.never_ran(unfixed[0])
        is_whole = verdicts.ended(unfixed[0]) == "finished"
        unseen, siblings = tests - reported, reported if is_whole else set()
        for test in ids.generated(unseen, siblings, fix.told, fix.introduced()):
            draft.excluded[test] = "exists only for the reference's own files or names"
        if fix.fail_to_pass:
            self.keep_given(fixed[0])
        if unseen := unseen - draft.excluded.keys():
            with_earlier = old | (unseen & self.passed_earlier())
            if tests - draft.excluded.keys() - with_earlier:  # or the fix changed an old test
                old = with_earlier
        draft.set_limits(hangs=len(verdicts.timed_out_tests(unfixed[0])))
        self.confirm(tests, old)

    def observe(self) -> tuple[Runs, Runs]:
        """One run of each. Most fixes that make no task are known after that."""
        self.save()
        fixed = self.run_reference()
        self.draft.set_limits()
        unfixed = self.draft.run(self.draft.task, solved=False)
        require_a_difference(passing(fixed), passing(unfixed), unreliable([fixed], [unfixed]))
        return [fixed], [unfixed]

    def add_files(self, others: list[str]) -> None:
        """All of them if they take a minute, or else the nearest that fit into one."""
        changed, draft = self.files, self.draft
        if self.seconds_for(changed + others, MINUTE + draft.longest) is not None:
            taken = others
        else:
            taken, left = [], float(MINUTE)
            last_start = time.monotonic() + 2 * MINUTE  # slow files must not keep us for ever
            for name in others:
                is_early = left > 1 and time.monotonic() < last_start
                if is_early and (seconds := self.seconds_for([name], left)) is not None:
                    taken.append(name)
                    left -= seconds
            self.left_out = [name for name in others if name not in taken]
        if self.left_out:
            which = f"{listing(self.left_out)}; see {draft.suite}"
            draft.warnings.append(f"test files that do not fit into a minute are left out: {which}")
        self.files = changed + taken
        draft.keys["timeout_seconds"] += 10 * MINUTE  # until they have been timed together
        del draft.keys["test_timeout_seconds"]

    def seconds_for(self, files: list[str], limit: float) -> float | None:
        """How long these take with the fix, if they get to their end within the limit."""
        self.files = files
        self.save()
        trial = self.draft.task._replace(timeout_seconds=limit, test_timeout_seconds=None)
        started = time.monotonic()
        run = self.draft.run(trial, solved=True)
        has_ended = verdicts.ended(run) == "finished" and WHOLE_RUN not in verdicts.outcomes(run)
        return time.monotonic() - started if has_ended else None

    def keep_given(self, fixed: records.Record) -> None:
        fix, excluded, tests = self.fix, self.draft.excluded, verdicts.outcomes(fixed)
        python = fix.after.texts(name for name in fix.tests if name.endswith(".py")).values()
        found = ids.respell(fix.fail_to_pass + fix.pass_to_pass, tests, python)
        if lacking := [name for name in fix.fail_to_pass if found[name].isdisjoint(passing(fixed))]:
            raise Unusable("a test of FAIL_TO_PASS does not pass with the fix", listing(lacking))
        if useless := sorted(name for name in found if not found[name] - excluded.keys()):
            self.draft.warnings.append(f"these listed tests cannot count here: {listing(useless)}")
        for test in sorted(tests.keys() - set().union(*found.values())):
            excluded.setdefault(test, "is in neither of the instance's lists")

    def passed_earlier(self) -> set[str]:
        """Of the baseline's own tests. A new one can hang or fail to compile, and stop them all."""
        task, fix = self.draft.task, self.fix
        own = {name: trees.File(b"") for name in self.files if name in fix.new_tests}
        own |= fix.before.files(name for name in fix.new_tests if not fix.before.is_link(name))
        unsaved = {f"{self.draft.hidden}/{name}": file for name, file in own.items()}
        new = {f"{self.draft.hidden}/{name}" for name in fix.new_tests}
        pins = {name: pin for name, pin in task.pins.items() if name not in new}
        pins |= {name: sha256(file.data).hexdigest() for name, file in unsaved.items()}
        if not any(name.startswith(f"{self.draft.hidden}/") for name in pins):
            return set()  # it had none
        return passing(self.draft.run(task._replace(pins=pins, unsaved=unsaved), solved=False))

    def confirm(self, tests: set[str], old: set[str]) -> None:
        """The finished task must accept its reference."""
        excluded = self.draft.excluded
        for _ in range(CONFIRMATIONS):
            require_a_difference(tests, old, excluded)
            counted = tests - excluded.keys()
            self.save(fail_to_pass=sorted(counted - old), pass_to_pass=sorted(counted & old))
            record = self.draft.run_reference()
            if record["decision"] == "ACCEPT":
                return
            flaky = [test for test in verdicts.failing(record) if test != WHOLE_RUN]
            excluded |= dict.fromkeys(flaky, "is flaky with the reference")
        raise Unusable("the tests or their ids vary from run to run", records.explain(record))

    def run_reference(self) -> records.Record:
        record = self.draft.run_reference()
        if passing(record) and WHOLE_RUN not in verdicts.outcomes(record):
            return record
        cause = next(iter(verdicts.complaints(record).values()), records.headline(record))
        advice = "check --test and its environment"
        if record["sandbox"] != "none":
            advice += "; if they need more files, try --read-only or --sandbox none"
        raise Unusable("the tests do not work with the fix", f"{cause}; {advice}", record)

    def save(self, **keys: object) -> None:
        command = self.fix.command.text.replace(commands.TESTS, shlex.join(self.files))
        self.draft.save(SuiteCall("junit", command, self.options, self.left_out), **keys)


def choose_files(fix: Fix) -> tuple[list[str], list[str]]:
    """The test files that the fix changed, and the others, nearest to the change first."""
    programs, changed = set(fix.programs), set(fix.new_tests)
    if "--doctest-modules" in fix.settings:
        # A file that only the reference has would stop every test of any other solution.
        old = fix.sources & fix.before.entries.keys()
        programs |= {at for at, found in docstrings.counted(fix, old).items() if found}
        changed.update(docstrings.changed_files(fix))
    code = set(filter(layouts.is_code, fix.tests))
    if fix.command.is_python:
        programs -= {name for name in code if not name.endswith(".py")}
    else:  # Node and Mocha run whatever lies in test/
        programs |= {name for name in code if PurePosixPath(name).parent.name == "test"}
    own = sorted(changed & programs or changed & code)
    if not own:
        raise Unusable(f"it changes no test file for {commands.TESTS} to stand for")
    if fix.fail_to_pass:  # no other test would count
        listed = {test.partition("::")[0] for test in fix.fail_to_pass + fix.pass_to_pass}
        return own + sorted(listed & programs - {*own}), []
    others = fix.after.texts(programs - {*own})
    names = {PurePosixPath(name.removesuffix("/__init__.py")).stem for name in fix.touched}

    def distance(file: str) -> tuple[object, ...]:
        is_named = any(name in PurePosixPath(file).stem for name in names)
        mentions = len(names.intersection(vocabulary.words_of(others[file])))
        depth = max(commonprefix([file, near]).count("/") for near in [*own, *fix.touched])
        return not is_named, -mentions, -depth, file

    return own, sorted(others, key=distance)


def unreliable(fixed: Runs, unfixed: Runs) -> dict[str, str]:
    """The tests that cannot judge a change, and why."""
    after, before = (list(map(verdicts.outcomes, runs)) for runs in (fixed, unfixed))
    found = {}
    for test in sorted(set().union(*after)):
        seen = {run.get(test) for run in after}
        if len(seen) > 1:
            found[test] = "is flaky with the reference"
        elif seen != {"passed"}:
            found[test] = ("skips" if seen == {"skipped"} else "fails") + " with the reference"
        elif len({run[test] == "passed" for run in before if test in run}) > 1:
            found[test] = "is flaky on the baseline"
    return found


def require_a_difference(tests: set[str], old: set[str], excluded: dict[str, str]) -> None:
    counted = tests - excluded.keys()
    if counted <= old:
        lost = f", and these are excluded: {listing(excluded, 3)}" if excluded else ""
        finding = "no test goes from failing before the fix to passing with it"
        raise Unusable(finding, f"{len(counted)} pass either way{lost}")
