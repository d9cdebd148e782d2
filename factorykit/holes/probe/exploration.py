"""Gather scripts that take the reference everywhere that it can go. No rival is needed yet."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from factorykit.holes.probe import guesses, shapes, tracing
from factorykit.holes.probe.examining import MIRRORS, Examiner, Trial, agrees, batches
from factorykit.holes.probe.guesses import Blank, Filling
from factorykit.holes.probe.messages import SAFE, UNLIKE, Doubt, Job
from factorykit.holes.probe.processes import Budget
from factorykit.holes.probe.scripts import Script, pack

BATCHES, SECONDS = 100, 15  # it is counted, to be repeatable; time only stops slow code
TIE_BREAK = r"\b((?<!th.)first|last|earl\w+|ties?|stable|original order|same order|leftmost)\b"


def explore(job: Job) -> str:
    """The corpus, packed."""
    with Examiner(job) as examiner:
        budget = Budget(SECONDS, examiner.reference)
        own = list(own_trials(examiner, budget))
        if own and all(trial.answer.refused for trial in own):
            raise OSError("domain.py covers none of them; are its parameters the code's?")
        examiner.corpus.traits.update(*(trial.answer.traits for trial in own))
        guessed = [*guess(examiner, own), *enrich(examiner, own)]
        examiner.corpus.guessed.extend(trial.script for trial in guessed)
        examiner.learn()
        trials = own + list(examiner.run(trial.script for trial in guessed))
        trials += wander(examiner, trials, budget)
        symmetries = list(find_symmetries(examiner, own, trials))
        corpus = examiner.corpus._replace(trials=trials, own=len(own), symmetries=symmetries)
        return pack(corpus)


def own_trials(examiner: Examiner, budget: Budget) -> Iterator[Trial]:
    """The suite's scripts and the request's examples, which are like the suite by definition."""
    for batch in batches(examiner.seeds):
        for trial in examiner.run(batch, patient=True):
            yield trial._replace(doubt=Doubt()) if trial.doubt.level == UNLIKE else trial
        if budget.is_spent():
            return


def guess(examiner: Examiner, own: list[Trial]) -> Iterator[Trial]:
    """For each blank argument, the script with the filling that gets furthest."""
    signatures = examiner.recording.signatures
    blanks = list(guesses.blanks([trial.script for trial in own], signatures))
    for blank in blanks[:40]:
        takers = [one for one in own if any(step.label == blank.label for step in one.script.steps)]
        takers = sorted(takers, key=lambda trial: -len(branches(trial)))[:2]
        # Two empty lists may have to be filled at once.
        twins = [
            other
            for other in blanks
            if (other.label, other.example) == (blank.label, blank.example)
            and other != blank
            and not other.parameter.is_optional
        ]
        best: Trial | None = None
        for taker, filling in product(takers, guesses.fillings(blank, examiner.job, signatures)):
            for trial in examiner.run(filled(taker.script, blank, twins, filling)):
                matters = filling.is_declared or branches(trial) - branches(taker)
                if matters and not raises(trial) and (not best or progress(trial) > progress(best)):
                    best = trial
        if best:
            yield best


def enrich(examiner: Examiner, own: list[Trial]) -> Iterator[Trial]:
    """A list with another kind of item, if the reference has statements for just that."""
    known = frozenset[str]().union(*(trial.answer.lines for trial in own))
    for trial in own[:3]:
        for rich, plain in guesses.enriched(trial.script, examiner.job):
            anyway = known.union(*(control.answer.lines for control in examiner.run([plain])))
            for found in examiner.run([rich]):
                if found.answer.lines - anyway and not raises(found):
                    yield found
                    return


def raises(trial: Trial) -> bool:
    return any(seen.kind == "raises" for seen in trial.answer.seen)


def filled(script: Script, blank: Blank, twins: list[Blank], filling: Filling) -> Iterator[Script]:
    yield (script := blank.fill(script, filling))
    if twins and not filling.steps:
        for twin in twins:
            script = twin.fill(script, filling)
        yield script


def branches(trial: Trial) -> set[str]:
    features = trial.answer.features
    return {one for one in features if one.startswith(tracing.BRANCH) or " ran " in one}


def progress(trial: Trial) -> tuple[int, bool]:
    """The statements that ran, and whether any ran more than once."""
    repeats = any(one.endswith((" ran 2", " ran 3")) for one in trial.answer.features)
    return len(trial.answer.lines), repeats


def wander(examiner: Examiner, start: list[Trial], budget: Budget) -> list[Trial]:
    """Vary the scripts, and go on from each that does something new."""
    found: list[Trial] = []
    tried = {trial.script.fingerprint() for trial in start}
    parents: dict[bool, list[Trial]] = {False: [], True: []}  # by whether they are for wide batches
    features: dict[bool, set[str]] = {False: set(), True: set()}

    def consider(trial: Trial, is_new: bool = False) -> None:
        shown = trial.answer.features | shapes.features(trial)
        for wide in (False, True) if trial.doubt.level == SAFE else (True,):
            if is_new or not shown <= features[wide]:
                features[wide] |= shown
                parents[wide].append(trial)

    for trial in start:
        consider(trial, is_new=True)
    for number in range(BATCHES if start else 0):
        wide = not parents[False] or number % (2 if examiner.job.domain else 4) == 1
        for trial in examiner.variations(parents[wide], tried, wide):
            found.append(trial)
            consider(trial)
        if budget.is_spent():
            break
    return found


def find_symmetries(examiner: Examiner, own: list[Trial], trials: list[Trial]) -> Iterator[str]:
    """A mirror counts if it changes none of the suite's results, and few of the others."""

    def unchanged(name: str, sample: list[Trial]) -> Iterator[bool]:
        for trial in sample:
            results = [seen for seen in trial.answer.seen if seen.at < len(trial.script.steps)]
            mirrored = MIRRORS[name](trial.script)
            is_a_choice = any(seen.shown not in ("True", "False", "returns") for seen in results)
            if is_a_choice and mirrored.fingerprint() != trial.script.fingerprint():
                yield from (agrees(results, other.answer) for other in examiner.run([mirrored]))

    if examiner.job.says(TIE_BREAK):
        return
    safe = [trial for trial in trials[len(own) :] if trial.doubt.level == SAFE]
    for name in MIRRORS:
        if all(unchanged(name, own[:40])):
            others = list(unchanged(name, safe[:: len(safe) // 60 + 1]))
            share = 0 if examiner.habits.holds else 0.7  # a graph's nodes have no order
            if others and sum(others) >= share * len(others):
                yield name
