"""The *corpus*: scripts with what the reference gives, and how far a test of each would be fair."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile

from factorykit.base.threads import in_parallel
from factorykit.holes.grading import Examiner
from factorykit.holes.outcomes import FAILURES, describe, differences
from factorykit.holes.probe import scripts
from factorykit.holes.probe.scripts import (
    GUESSED,
    SAFE,
    UNFAIR,
    Brief,
    Doubt,
    Effect,
    Quest,
    Script,
    Trial,
)
from factorykit.holes.probe.values import is_plain, sites_of, with_sources
from factorykit.holes.probing import Probe, Solution, Unsearchable
from factorykit.holes.symptoms import Symptoms, demanded

TRIES = 4000  # that all rivals share
VARIES = "the reference's results vary"
TIE_BREAK = r"\b((?<!th.)first|last|earl\w+|ties?|stable|original order|same order|leftmost)\b"
MOSTLY = 0.7


class Corpus:
    def __init__(self, examiner: Examiner, jobs: int) -> None:
        self.probe = Probe(examiner)
        self.job = self.probe.job
        self.jobs = jobs
        self.reference = Solution("the reference", examiner.reference)
        self.twin = Solution("the reference", examiner.reference, hash_seed=1)
        self.baseline = Solution("the baseline", {})
        self.rights = [Solution(name, change) for name, change in examiner.rights.items()]
        self.trials: dict[Script, Trial] = {}
        self.vetted: set[Script] = set()
        self.was_cut_short = False
        self.ignores_order = False
        self.bystanders: set[str] = set()  # the texts of the tests that pass without the fix

        recorded = self.gather("record", self.job)
        self.tested = [trial.script for trial in recorded if trial.origin != GUESSED]
        if not self.tested:
            raise Unsearchable("the suite makes no call that could be recorded")
        if all(self.trials[script].doubt.level == UNFAIR for script in self.tested):
            raise Unsearchable(
                "domain.py covers none of the suite's calls; are its parameters the code's?"
            )
        self.job.seeds = [trial.script for trial in recorded]
        self.probe.replay(self.baseline, self.job.seeds)
        tests = [self.trials[script] for script in self.tested]
        self.is_a_fix = bool(self.job.files) and any(test.is_old_work for test in tests)
        tests = list(filter(runs_the_fix, tests)) or tests  # the others differ only by chance
        self.symptoms = Symptoms((test, self.baseline.seen.get(test.script)) for test in tests)
        self.explore_near_the_fix(recorded)
        self.shared = list(self.trials)  # every rival runs these
        self.ignores_order = self.order_seems_irrelevant()

    def gather(self, verb: str, job: Brief) -> list[Trial]:
        found, ending = self.probe.run(verb, self.reference, job)
        self.was_cut_short |= bool(ending)
        trials = list(map(without_new_reprs, found))
        self.trials.update((trial.script, trial) for trial in trials)
        return trials

    def explore(
        self, quests: list[Quest], given: Iterable[tuple[Script, str]] = ()
    ) -> list[Script]:
        """Add these scripts, each with its origin, and what the quests lead to."""
        job = replace(self.job, quests=[Quest(list(given), 0, []), *quests])
        trials = self.gather("explore", job)
        self.probe.replay(self.baseline, [trial.script for trial in trials if trial.is_old_work])
        return [trial.script for trial in trials]

    def explore_near_the_fix(self, seeds: list[Trial]) -> None:
        """Most tries go to the tests that need the fix, and the rest to others that run it."""
        near = list(filter(runs_the_fix, seeds))
        own = list(filter(self.is_moved, near or seeds)) or near or seeds
        files = {seed.script.venue.file for seed in own}
        near = near or [seed for seed in seeds if seed.script.venue.file in files]
        near = [seed for seed in near if seed not in own]
        self.bystanders = {seed.script.text for seed in seeds} - {seed.script.text for seed in own}
        if self.is_a_fix:
            self.job.demands = [one.script for one in own if one.origin != GUESSED] or self.tested
        tries = TRIES // 2 if self.is_a_fix else TRIES
        shares = [(own, tries * 2 // 3), (near, tries // 3)] if near else [(own, tries)]
        quests = [
            Quest([(one.script, one.script.text) for one in part], n, []) for part, n in shares
        ]
        given = [(seed.script, seed.script.text) for seed in own + near]
        found = self.explore(quests, given)
        if self.is_a_fix:  # most edits lead away from the bug, so go on from those that did not
            moved = [one for one in map(self.trials.__getitem__, found) if self.is_moved(one)]
            fair = [one for one in moved if self.doubt(one, len(one.outcomes) - 1).level == SAFE]
            self.explore([Quest([(one.script, one.origin) for one in fair], tries, [])], given)
        for seed in seeds:  # each is like the suite by definition, whatever its habits
            doubt = Doubt(scripts.UNLIKE, seed.script.oddity) if seed.script.oddity else seed.doubt
            self.trials[seed.script] = self.trials[seed.script]._replace(doubt=doubt)

    def is_moved(self, trial: Trial) -> bool:
        """Whether the fix changes what it gives, or may do so."""
        return not self.is_kept(trial, len(trial.outcomes) - 1)

    def is_kept(self, trial: Trial, at: int) -> bool:
        """Whether the baseline gives the same, up to that line."""
        before = self.baseline.seen.get(trial.script)
        if not before or len(before.outcomes) <= at:
            return False
        return all(line > at for line in differences(trial, before))

    def vet(self, chosen: list[Script]) -> None:
        """Run these on the others who have a say."""
        mirrors = [mirrored(script, self.job) for script in chosen if self.ignores_order]
        # The twin takes them backwards, to show up state that the code keeps between calls.
        work = dict.fromkeys([self.baseline, *self.rights], chosen)
        checked = [self.symptoms.checked(script) for script in chosen if self.is_a_fix]
        work[self.twin] = chosen[::-1] + mirrors + checked
        list(in_parallel(lambda one: self.probe.replay(one, work[one]), work, self.jobs))
        self.vetted.update(chosen)

    def doubt(self, trial: Trial, at: int) -> Doubt:
        """Of a test that asserts what that line gives. Until it is vetted, this may be too kind."""
        if trial.doubt.level == UNFAIR:
            return trial.doubt
        for other in [self.twin, *self.rights]:
            theirs = other.seen.get(trial.script)
            if theirs and (lines := [line for line in differences(trial, theirs) if line <= at]):
                veto = f"{other.name} gives {describe(theirs.outcomes[lines[0]])}"
                return Doubt(UNFAIR, VARIES if other is self.twin else veto)
        before = self.baseline.seen.get(trial.script)
        if self.is_a_fix:
            checked = self.twin.seen.get(self.symptoms.checked(trial.script))
            if why := self.symptoms.objection(trial, before, at, checked):
                return Doubt(UNFAIR, why)
        # An input that the baseline handles is a real one, even if it is unlike the suite's.
        is_real = trial.is_old_work and trial.is_well_formed
        if is_real and self.is_kept(trial, at):
            return Doubt()  # the request asked for no change here
        refusals = [one for one in trial.outcomes[:at] if one.kind == scripts.RAISES]
        for outcome in [*refusals, trial.outcomes[at]]:
            if outcome.unasked:
                return Doubt(UNFAIR, outcome.unasked)
        if self.ignores_order and self.changes_in_a_mirror(trial):
            return Doubt(UNFAIR, "the result may be a tie: it changes with the input's order")
        if self.job.files and trial.is_old_work and trial.origin in self.bystanders:
            return max(trial.doubt, Doubt(scripts.UNLIKE, "it varies a test that needs no fix"))
        ran = takewhile(lambda one: one.kind not in FAILURES, before.outcomes if before else ())
        unhandled = trial.script.lines[len(list(ran)) : at + 1]
        # It took the odd input, and then failed on the test's own lines: that is the bug itself.
        is_the_bug = unhandled and all(line.source in trial.origin for line in unhandled)
        return Doubt() if self.is_a_fix and is_real and is_the_bug else trial.doubt

    def demand(self, trial: Trial, at: int) -> Effect:
        """What a test asserts of that line."""
        wanted, before = trial.outcomes[at], self.baseline.seen.get(trial.script)
        is_kept = trial.is_old_work and self.is_kept(trial, at)
        if wanted.unasked and wanted.kind not in FAILURES and not is_kept:
            return Effect(scripts.DONE)
        given = before.outcomes[at] if before and before.outcomes[at:] else None
        return demanded(wanted, given) if self.is_a_fix else wanted

    def changes_in_a_mirror(self, trial: Trial) -> bool:
        mirror = self.twin.seen.get(mirrored(trial.script, self.job))
        return bool(differences(trial, mirror))

    def order_seems_irrelevant(self) -> bool:
        """Whether reversing lists changes none of the suite's results, and few of the others."""

        def sample(chosen: Iterable[Script]) -> list[Trial]:
            trials = [self.trials[script] for script in chosen]
            trials = [one for one in trials if one.doubt.level == SAFE and not one.is_old_work]
            trials = [one for one in trials if one.outcomes[-1].text not in ("True", "False", "")]
            trials = trials[:: len(trials) // 80 + 1]
            return [one for one in trials if mirrored(one.script, self.job) != one.script]

        own, others = sample(self.tested), sample(self.shared)
        if not others or self.job.says(TIE_BREAK):
            return False
        both = [one.script for one in own + others]
        self.probe.replay(self.twin, both + [mirrored(script, self.job) for script in both])
        changed = sum(map(self.changes_in_a_mirror, others))
        return not any(map(self.changes_in_a_mirror, own)) and changed <= (1 - MOSTLY) * len(others)


def runs_the_fix(trial: Trial) -> bool:
    return any(not at.endswith(":0") for at in trial.reached)


def without_new_reprs(trial: Trial) -> Trial:
    """How a class shows itself is its author's affair, unless the baseline has it already."""
    if trial.is_old_work:
        return trial
    opaque = Effect(scripts.OBJECT)
    outcomes = [opaque if one.kind == scripts.REPR else one for one in trial.outcomes]
    return trial._replace(outcomes=tuple(outcomes))


def mirrored(script: Script, job: Brief) -> Script:
    """With its lists and dicts in reverse order."""
    sources = []
    for site in sites_of(script, job):
        if isinstance(site.value, (list, dict)) and is_plain(site.value):
            items = reversed(site.value.items() if isinstance(site.value, dict) else site.value)
            sources.append((site, repr(type(site.value)(items))))
    return with_sources(script, sources)
