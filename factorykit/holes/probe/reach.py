"""A few inputs for what the suite never reaches. Real mistakes are not all among the mutants."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from factorykit.holes.probe import shapes, tracing, writing
from factorykit.holes.probe.examining import Examiner, Trial
from factorykit.holes.probe.looks import Seen
from factorykit.holes.probe.messages import SAFE, Draft, Job
from factorykit.holes.probe.scripts import Script, unpack
from factorykit.holes.probe.sequences import is_about_an_object

MOST_INPUTS, MOST_REFUSALS, MOST_LOOKS = 12, 30, 10
LONGEST_LINE, MOST_LINES = 160, 16
WORTH = {
    tracing.BRANCH: 20,
    tracing.BOUNDARY: 6,
    shapes.SHAPE: 2,
    tracing.PATH: 1,
    shapes.MIXTURE: 2,
    tracing.NEARNESS: 0,
}
ENOUGH = 4  # an input that is worth less is not worth reading


class Option(NamedTuple):
    trial: Trial
    looks: list[Seen]
    features: set[str]  # those that nothing has reached yet

    def worth(self) -> int:
        return sum(WORTH[feature.partition(" ")[0]] for feature in self.features)

    def merit(self) -> float:
        return self.worth() / (200 + sum(map(len, self.trial.sources)))


def features(trial: Trial) -> set[str]:
    return shapes.features(trial) | trial.answer.features


def options(examiner: Examiner, reached: set[str]) -> Iterator[Option]:
    corpus = examiner.corpus
    runs_changed_code = any(trial.answer.features for trial in corpus.trials)
    for trial in corpus.trials:
        looks = [seen for seen in trial.answer.seen if trial.doubt_of(seen).level == SAFE]
        looks = [seen for seen in looks if seen.kind in ("value", "raises")]
        lengths = [
            *map(len, trial.sources),
            *(len(seen.shown) for seen in looks if not seen.module),
        ]
        if not 0 < len(looks) <= MOST_LOOKS or len(trial.sources) > MOST_LINES:
            continue
        if max(lengths) > LONGEST_LINE or (runs_changed_code and not trial.answer.features):
            continue
        if any(seen.doubt for seen in trial.answer.seen if seen.at < len(trial.sources)):
            continue  # it would reach a branch, and assert nothing of what that does
        if not is_one_story(trial.script):
            continue
        new = features(trial) - reached
        # A refusal has one right outcome, and a mended suite already has its share of the rest.
        if examiner.recording.is_mended or any(seen.kind == "raises" for seen in looks):
            new = {feature for feature in new if feature.startswith(tracing.BRANCH)}
        yield Option(trial, [seen._replace(phrases=()) for seen in looks], new)


def is_one_story(script: Script) -> bool:
    """One call, or several about one object."""
    calls = [step for step in script.steps if step.is_call]
    return len(calls) < 2 or any(is_about_an_object(script, step) for step in calls)


def is_fair(examiner: Examiner, option: Option) -> bool:
    trial, looks, _ = option
    if examiner.veto(trial, looks) or examiner.is_a_tie(trial, looks):
        return False
    return examiner.is_steady(trial, looks)


def choose(job: Job) -> list[Draft]:
    """The hints are the witnesses that will be written as well."""
    with Examiner(job) as examiner:
        corpus = examiner.corpus
        known = {script.fingerprint() for script in examiner.recording.scripts}
        tested = [one for one in corpus.trials[: corpus.own] if one.script.fingerprint() in known]
        tested += [unpack(hint)[0] for hint in job.hints]
        left = list(options(examiner, examiner.recording.reached.union(*map(features, tested))))
        drafts: list[Draft] = []
        for _ in range(MOST_INPUTS + MOST_REFUSALS):
            left = [option for option in left if option.worth() >= ENOUGH]
            if not left or len(drafts) == MOST_INPUTS:
                break
            best = max(left, key=Option.merit)
            left = [option for option in left if option is not best]
            if is_fair(examiner, best):
                trial = best.trial
                drafts.append(writing.draft(examiner.recording, trial, best.looks, trial.doubt))
                for option in left:
                    option.features.difference_update(best.features)
        return merged(drafts)


def merged(drafts: list[Draft]) -> list[Draft]:
    """The inputs that take one line each make one test."""
    tests: dict[object, Draft] = {}
    for draft in drafts:
        is_simple = len(draft.lines) == 1 and not draft.lines[0].source.startswith("await ")
        key = (draft.home, draft.owner) if is_simple else draft
        if key in tests:
            imports = dict(tests[key].imports + draft.imports)
            draft = draft._replace(lines=tests[key].lines + draft.lines)
            draft = draft._replace(imports=tuple(imports.items()))
        tests[key] = draft
    return list(tests.values())
