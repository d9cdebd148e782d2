"""Look for a script on which the reference and one rival differ, and shrink it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from factorykit.holes.probe import writing
from factorykit.holes.probe.examining import PATIENT, TIE, VARIES, Examiner, Trial, batches
from factorykit.holes.probe.looks import Seen
from factorykit.holes.probe.messages import SAFE, UNFAIR, UNLIKE, Doubt, Draft, Job
from factorykit.holes.probe.processes import Budget, Side
from factorykit.holes.probe.replay import HANGS
from factorykit.holes.probe.scripts import NotPlain, Script, unpack

BATCHES_A_SECOND, OVERTIME = 12, 4  # it is counted, to be repeatable; time only stops slow code
MOST_SHRINKS, MOST_HANGS, MOST_SETBACKS = 600, 4, 25
SHRINK_SECONDS, CORPUS_SECONDS = 8, 20


class Difference(NamedTuple):
    trial: Trial
    ours: Seen
    theirs: Seen
    doubt: Doubt


class Search:
    def __init__(self, examiner: Examiner, rival: Side) -> None:
        self.examiner = examiner
        self.job = examiner.job
        self.rival = rival
        self.best: Difference | None = None
        self.reached = 0  # inputs that ran the mutated line
        self.varied = 0  # those among them that are new
        self.setbacks = 0  # differences that proved less than they seemed
        self.is_unsteady = False
        self.hangs = 0

    @property
    def level_to_beat(self) -> int:
        return self.best.doubt.level if self.best else UNFAIR + 1

    def reaches(self, trial: Trial) -> bool:
        return not self.job.reach or not trial.answer.lines.isdisjoint(self.job.reach)

    def trials(self) -> Iterator[Trial]:
        """Those that run the mutated line: the corpus, safe ones first, and then variations."""
        corpus = self.examiner.corpus
        reaching = list(filter(self.reaches, corpus.trials))
        safe = [trial for trial in reaching if trial.doubt.level == SAFE]
        yield from safe
        yield from (trial for trial in reaching if trial.doubt.level != SAFE)
        tried = {trial.script.fingerprint() for trial in corpus.trials}
        budget = Budget(OVERTIME * self.job.seconds, self.examiner.reference, self.rival)
        for number in range(int(BATCHES_A_SECOND * self.job.seconds) if corpus.trials else 0):
            wide = self.level_to_beat > UNLIKE and number % 3 == 2
            parents = (reaching if wide else safe) or reaching or corpus.trials
            if self.best:  # a safe one may lie near it
                parents = [self.best.trial] if number % 2 else parents
            yield from filter(self.reaches, self.examiner.variations(parents, tried, wide))
            if budget.is_spent():
                return

    def run(self) -> None:
        """Until a safe difference is found. Failing that, keep the least doubtful."""
        own = {id(trial) for trial in self.examiner.corpus.trials[: self.examiner.corpus.own]}
        seconds = CORPUS_SECONDS + OVERTIME * self.job.seconds
        budget = Budget(seconds, self.examiner.reference, self.rival)
        for batch in batches(self.trials()):
            if budget.is_spent():
                return
            self.reached += len(batch)
            self.varied += sum(id(trial) not in own and can_vary(trial.script) for trial in batch)
            for found in self.differences(batch, below=self.level_to_beat):
                if found.doubt.level < self.level_to_beat:
                    self.consider(found)
                if self.level_to_beat == SAFE or self.setbacks > MOST_SETBACKS:
                    return

    def differences(self, trials: Iterable[Trial], below: int) -> Iterator[Difference]:
        """For each trial, its least doubtful difference."""
        trials = [trial for trial in trials if trial.doubt.level < below]
        answers = self.rival.answers([trial.question() for trial in trials])
        for trial, answer in zip(trials, answers):
            self.hangs += answer.ending == HANGS
            found = [
                Difference(trial, ours, theirs, trial.doubt_of(ours))
                for ours, theirs in trial.differences(answer)
            ]
            if found:
                yield min(found, key=lambda one: one.doubt.level)

    def consider(self, found: Difference) -> None:
        if not self.examiner.is_steady(found.trial, [found.ours], afresh=False):
            self.is_unsteady = True
            self.setbacks += 1
            return
        found = self.vetted(found)
        if found.doubt.level >= self.level_to_beat:
            self.setbacks += found.theirs.kind == "dies"
            return
        found = self.shrunk(found)
        if not self.examiner.is_steady(found.trial, [found.ours]):
            self.is_unsteady = True
            self.setbacks += 1
        elif found.theirs.shown == HANGS and not self.hangs_for_good(found):
            self.setbacks += MOST_SETBACKS // 3
        else:
            self.best = found

    def vetted(self, found: Difference) -> Difference:
        """With the doubts that take more runs to raise."""
        if found.doubt.level < UNFAIR and (veto := self.examiner.veto(found.trial, [found.ours])):
            return found._replace(doubt=Doubt(UNFAIR, veto))
        if found.doubt.level == SAFE and self.examiner.is_a_tie(found.trial, [found.ours]):
            if found.theirs.kind == "value":
                return found._replace(doubt=Doubt(UNLIKE, TIE))
            return found._replace(ours=found.ours._replace(kind="statement", shown="returns"))
        return found

    def hangs_for_good(self, found: Difference) -> bool:
        [answer] = self.rival.answers([found.trial.question(PATIENT / 2)])
        return answer.ending == HANGS

    def shrunk(self, found: Difference) -> Difference:
        tried = {found.trial.script.fingerprint()}
        self.hangs = 0
        budget = Budget(SHRINK_SECONDS, self.examiner.reference, self.rival)
        while len(tried) < MOST_SHRINKS and self.hangs < MOST_HANGS and not budget.is_spent():
            smaller = next(self.smaller(found, tried), None)
            if not smaller:
                break
            found = smaller
        return found

    def smaller(self, found: Difference, tried: set[str]) -> Iterator[Difference]:
        def is_new(script: Script) -> bool:
            try:
                text = script.fingerprint()
            except NotPlain:
                return False
            return text not in tried and len(tried) < MOST_SHRINKS and not tried.add(text)  # type: ignore[func-returns-value]

        for script in filter(is_new, self.examiner.editor.simpler(found.trial.script)):
            for other in self.differences(self.examiner.run([script]), found.doubt.level + 1):
                # A wrong result must not shrink into a quarrel about which inputs are refused.
                is_alike = (other.ours.kind == "raises") == (found.ours.kind == "raises")
                if is_alike and (other := self.vetted(other)).doubt.level <= found.doubt.level:
                    yield other

    def conclusion(self) -> tuple[str, str]:
        """Where nothing was found. Only new inputs that ran the code suggest that it is right."""
        if not self.examiner.corpus.trials:
            return "not searched", "none of the suite's calls could be replayed"
        if not self.reached:
            return "not searched", "no replayed call was seen to run this line"
        if not self.varied:
            return "not searched", "the calls that run this code have nothing to vary"
        if self.is_unsteady:
            return "not searched", f"it differs only where {VARIES}"
        if self.setbacks:
            return (
                "not searched",
                "it is too slow to compare on some inputs",
            )
        if self.examiner.recording.blind_spot:
            return "not searched", self.examiner.recording.blind_spot
        return "possibly equivalent", f"the same on {self.reached} inputs"


def can_vary(script: Script) -> bool:
    """Repeating a scenario that takes no arguments tries nothing new."""
    values = [argument.value for step in script.steps for argument in step.arguments]
    on_objects = any(step.uses() or "self." in step.before for step in script.steps)
    return on_objects or any(getattr(value, "choices", True) for value in values)


def search(job: Job) -> tuple[Draft | None, str, str]:
    """The best draft, if any; and else a status and its reason."""
    rival = Side(job, "rival")
    with Examiner(job) as examiner:
        search = Search(examiner, rival)
        try:
            search.run()
        finally:
            rival.stop()
        if not search.best:
            return (None, *search.conclusion())
        trial, ours, theirs, doubt = search.best
        missing = [phrase for phrase in ours.phrases if phrase not in theirs.phrases]
        ours = ours._replace(phrases=tuple(missing) if ours.key in theirs.bases else ())
        return writing.draft(examiner.recording, trial, [ours], doubt), "", ""


def compare(job: Job) -> list[str]:
    """For each hint, what the rival gives if it would fail that test, and else nothing."""
    rival = Side(job, "rival")
    outcomes = []
    try:
        for trial, [look], names in map(unpack, job.hints):
            asserted = trial._replace(answer=trial.answer._replace(seen=[look]))
            [answer] = rival.answers([asserted.question()])
            failures = [theirs.outcome() for _, theirs in asserted.differences(answer)]
            outcomes.append(writing.spelt("".join(failures), names))
    finally:
        rival.stop()
    return outcomes
