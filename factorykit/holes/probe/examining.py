"""Running scripts on the reference, and deciding whether a test of each would be fair."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from random import Random
from typing import Any, NamedTuple

from factorykit.holes.probe import guesses
from factorykit.holes.probe.habits import Habits
from factorykit.holes.probe.looks import Seen
from factorykit.holes.probe.messages import SAFE, UNFAIR, UNLIKE, Doubt, Job
from factorykit.holes.probe.processes import BATCH, Side
from factorykit.holes.probe.recording import Recording
from factorykit.holes.probe.replay import DIES, HANGS, Answer, Question
from factorykit.holes.probe.scripts import NotPlain, Script, unpack
from factorykit.holes.probe.sequences import CLEAR, Editor
from factorykit.holes.probe.variation import Variation

QUICK, PATIENT = 0.25, 2.0  # seconds of processor time for one script
MOST_STEPS = 20_000  # of the reference: another right solution may be far slower
OUTSIDE = "domain.py does not cover this input"
TIE = "the reference's result hangs on the order of the input, as it does not for the suite's"
VARIES = "the reference's own results vary"


class Trial(NamedTuple):
    """A script that the reference ran to its end."""

    script: Script
    sources: list[str]
    answer: Answer
    doubt: Doubt

    def doubt_of(self, seen: Seen) -> Doubt:
        """About a test that asserts one thing. It also asserts what earlier steps raise."""
        raised = [one for one in self.answer.seen if one.kind == "raises" and one.at < seen.at]
        why = next((one.doubt for one in [seen, *raised] if one.doubt), "")
        return Doubt(UNFAIR, why) if why else self.doubt

    def question(self, seconds: float = QUICK) -> Question:
        looks = tuple((seen.at, seen.look) for seen in self.answer.seen)
        return Question(self.script, self.sources, seconds, looks)

    def differences(self, answer: Answer) -> Iterator[tuple[Seen, Seen]]:
        """Each thing that the reference showed and another solution did not, with what it did."""
        theirs = {(seen.at, seen.look): seen for seen in answer.seen}
        raised = {seen.at: seen for seen in answer.seen if seen.kind == "raises"}
        for ours in self.answer.seen:
            other = theirs.get((ours.at, ours.look)) or raised.get(ours.at)
            if other and not ours.admits(other):
                yield ours, other
            elif not other and answer.ending == HANGS or self.dies_at(ours, answer):
                yield ours, Seen(ours.at, ours.look, "dies", shown=answer.ending)

    def dies_at(self, seen: Seen, answer: Answer) -> bool:
        """A process that ends says nothing of where, so the last call takes the blame."""
        later = self.script.steps[seen.at + 1 :]
        return answer.ending == DIES and not any(step.is_call for step in later)


class Corpus(NamedTuple):
    """What exploring found."""

    trials: list[Trial]
    own: int  # how many of the first are the suite's own
    guessed: list[Script]
    traits: set[str]  # of the suite's inputs
    symmetries: list[str]  # the mirrors that leave the reference's result as it is


def mirror_of_values(change: Callable[[Any], Any]) -> Callable[[Script], Script]:
    def mirror(script: Script) -> Script:
        steps = []
        for step in script.steps:
            arguments = [one._replace(value=change(one.value)) for one in step.arguments]
            steps.append(step._replace(arguments=tuple(arguments)))
        return script._replace(steps=tuple(steps))

    return mirror


def swap_arguments(script: Script) -> Script:
    step = script.steps[-1]
    values = list(script.given(step).values())
    if len(values) != 2 or type(values[0]) is not type(values[1]):
        return script
    swapped = step.passing(0, step.arguments[1].value).passing(1, step.arguments[0].value)
    return script.spliced(len(script.steps) - 1, len(script.steps), swapped)


MIRRORS = {
    "lists": mirror_of_values(lambda one: one[::-1] if isinstance(one, list) else one),
    "dicts": mirror_of_values(
        lambda one: dict(reversed(one.items())) if type(one) is dict else one
    ),
    "arguments": swap_arguments,
}


class Examiner:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.recording: Recording = unpack(job.recording)
        self.corpus: Corpus = unpack(job.corpus) if job.corpus else Corpus([], 0, [], set(), [])
        guesses.avoid_names(trial.script for trial in self.corpus.trials)
        self.reference = Side(job, "reference")
        self.rights = [Side(job, name) for name in job.rights]
        self.reseeded = [Side(job, "reference", hash_seed) for hash_seed in (1, 2, 3)]
        self.seeds = self.recording.scripts + list(guesses.examples(job, self.recording.signatures))
        self.learn()

    def learn(self) -> None:
        self.habits = Habits(self.job, self.seeds, self.corpus.guessed)
        self.habits.traits = self.corpus.traits
        self.variation = Variation(self.habits, Random(len(self.corpus.trials)))
        self.editor = Editor(self.seeds + self.corpus.guessed, self.variation)

    def __enter__(self) -> Examiner:
        return self

    def __exit__(self, *_: object) -> None:
        for side in [self.reference, *self.rights, *self.reseeded]:
            side.stop()

    def run(self, scripts: Iterable[Script], patient: bool = False) -> Iterator[Trial]:
        """Those on which the reference makes a call, and comes to no harm."""
        questions = []
        for script in scripts:
            with suppress(NotPlain):  # it grew too large
                sources = [step.source() for step in script.steps]
                if patient:
                    questions.append(Question(script, sources, PATIENT))
                else:
                    questions.append(Question(script, sources, QUICK, most_steps=MOST_STEPS))
        for question, answer in zip(questions, self.reference.answers(questions)):
            if answer.seen and not answer.ending:
                doubt = self.doubt(question.script, answer)
                yield Trial(question.script, question.sources, answer, doubt)

    def doubt(self, script: Script, answer: Answer) -> Doubt:
        if answer.refused:
            return Doubt(UNFAIR, OUTSIDE)
        if any(step.label == CLEAR for step in script.steps):
            return Doubt(UNFAIR, "the suite does not change a list that the code may share")
        exempt = covered_steps(script, answer.covered)
        calls = [at for at, step in enumerate(script.steps) if step.is_call]
        is_covered = bool(exempt) and exempt.issuperset(calls)
        why = (
            self.habits.unknown_name(script)
            or self.habits.objection(script, exempt)
            or self.habits.strange_trait(answer.traits, is_covered)
        )
        return Doubt(UNLIKE if why else SAFE, why)

    def variations(self, parents: list[Trial], tried: set[str], wide: bool) -> Iterator[Trial]:
        """One batch. Later parents were harder to find, and are taken more often."""
        self.variation.wide = wide
        random = self.variation.random
        may_be_unlike = wide or self.job.domain
        scripts = []
        for _ in range(BATCH):
            parent = parents[int(len(parents) * random.random() ** random.choice([0.5, 2]))]
            script = self.editor.vary(parent.script)
            with suppress(NotPlain):
                text = script.fingerprint()
                if text not in tried and (may_be_unlike or not self.habits.objection(script)):
                    tried.add(text)
                    scripts.append(script)
        return self.run(scripts)

    def veto(self, trial: Trial, looks: list[Seen]) -> str:
        """Why not, if a right-* candidate would fail a test of these."""
        last = max(seen.at for seen in looks)
        asserted = {(seen.at, seen.look) for seen in looks}
        for side in self.rights:
            [answer] = side.answers([trial.question(PATIENT)])
            for ours, theirs in trial.differences(answer):
                gets_in_the_way = ours.at < last and not ours.kind == theirs.kind == "value"
                if gets_in_the_way or (ours.at, ours.look) in asserted:
                    return f"{side.folder} {'gives ' * (theirs.kind == 'value')}{theirs.outcome()}"
        return ""

    def is_steady(self, trial: Trial, looks: list[Seen], afresh: bool = True) -> bool:
        """Afresh is in processes with other hash seeds: no state left over, no luck in a set."""
        sides = [self.reference]
        if afresh:
            has_text = any("'" in text for text in trial.sources + [one.key for one in looks])
            sides = self.reseeded if has_text else self.reseeded[:1]
        questions = [trial.question(PATIENT)] * 4
        answers = (answer for side in sides for answer in side.answers(questions))
        return all(agrees(looks, answer) for answer in answers)

    def is_a_tie(self, trial: Trial, looks: list[Seen]) -> bool:
        """Whether the reference chose among answers that are, for all we know, equally right."""
        mirrored = [MIRRORS[name](trial.script) for name in self.corpus.symmetries]
        results = [seen for seen in looks if seen.at < len(trial.script.steps)]
        others = self.run(mirrored)
        return not all(agrees(results, other.answer) for other in others)


def agrees(looks: list[Seen], answer: Answer) -> bool:
    theirs = {(seen.at, seen.look): seen for seen in answer.seen}
    return all(
        (seen.at, seen.look) in theirs and seen.admits(theirs[seen.at, seen.look]) for seen in looks
    )


def covered_steps(script: Script, covered: tuple[int, ...]) -> set[int]:
    """The calls that domain.py allows, and the steps that only make their arguments."""
    exempt = set(covered)
    needed = {name for at in covered for name in script.steps[at].uses()}
    for at, step in reversed(list(enumerate(script.steps))):
        sets_one = not step.name and needed.intersection(step.uses())
        if not step.is_call and (step.name in needed or sets_one):
            exempt.add(at)
            needed.update(step.uses())
    return exempt


def batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    rest = iter(items)
    while batch := list(islice(rest, BATCH)):
        yield batch
