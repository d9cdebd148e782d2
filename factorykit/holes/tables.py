"""Inputs for what the suite never reaches. Real mistakes are not all among the mutants."""

from __future__ import annotations

import heapq
import re
from itertools import zip_longest
from os.path import commonprefix
from random import Random

from factorykit.holes.corpus import Corpus
from factorykit.holes.probe import scripts
from factorykit.holes.probe.habits import KINDS
from factorykit.holes.probe.scripts import SAFE, Trial

MOST_INPUTS = 36
MOST_MOVED, MOST_KEPT = 100, 50  # inputs that a real fix changes, and that it leaves alone
LONGEST = 200  # characters by which a row may outgrow the test that it varies
WORTH = {"branch": 20, "call": 4, "edit": 6, "turns": 3, "shape": 3, "mixture": 1, "way": 2}


def choose(corpus: Corpus) -> list[Trial]:
    tested = set(corpus.tested)
    reached = set[str]().union(*(corpus.trials[script].features for script in tested))
    known = {script.text for script in tested}  # an edit of one test may give another's input
    trials = [corpus.trials[script] for script in corpus.shared if script.text not in known]
    if not corpus.job.files:  # a function's type seldom depends on its input
        trials = [trial for trial in trials if "isinstance(" not in trial.origin]
    trials = [trial for trial in trials if is_readable(trial) and is_fair(corpus, trial)]
    if corpus.is_a_fix:
        others = {*corpus.bystanders, scripts.GUESSED}
        trials = [trial for trial in trials if trial.origin not in others]
        moved = [trial for trial in trials if corpus.is_moved(trial)]
        # The rarest shapes hold old bugs, which a right fix may happen to mend.
        kept = [shapeless(trial) for trial in trials if not corpus.is_moved(trial)]
        sides = [(moved, moved, MOST_MOVED), (kept, kept, MOST_KEPT)]
    else:
        trials = plainest(trials)
        rich = [trial for trial in trials if trial.outcomes[-1].kind != scripts.RAISES]
        rich = sorted(rich, key=lambda one: len(features(one)))[len(rich) // 2 :]
        sides = [(trials, rich, MOST_INPUTS)]
    groups = [(mixed(side, others, reached, 2 * most), most) for side, others, most in sides]
    corpus.vet([trial.script for group, _ in groups for trial in group])
    fair = [([one for one in group if is_fair(corpus, one)], most) for group, most in groups]
    return [trial for group, most in fair for trial in group[:most]]


def shapeless(trial: Trial) -> Trial:
    return trial._replace(features=frozenset(branches([trial])))


def branches(trials: list[Trial]) -> set[str]:
    return {one for trial in trials for one in trial.features if one.startswith("branch")}


def plainest(trials: list[Trial]) -> list[Trial]:
    """Those without a loop, if they take every branch."""
    plain = [trial for trial in trials if not re.search(r"\bfor \w.* in ", trial.script.text)]
    return plain if 2 * len(plain) > len(trials) and branches(plain) == branches(trials) else trials


def is_readable(trial: Trial) -> bool:
    """It is not much longer than its test, and does not make one variable or look at it twice."""
    if any(line.kind == scripts.COPY for line in trial.script.lines):
        return False
    longest = max(len(outcome.text) for outcome in trial.outcomes)
    is_short = max(len(trial.script.text), longest // 2) <= len(trial.origin) + LONGEST
    return is_short and repeats(trial.script.text) <= repeats(trial.origin)


def repeats(text: str) -> int:
    starts = re.findall(r"(?m)^[\w.]+(?: = |$)", text)
    return len(starts) - len(set(starts))


def is_fair(corpus: Corpus, trial: Trial) -> bool:
    """It must also have something to assert at its end."""
    last = len(trial.outcomes) - 1
    return trial.outcomes[last].kind != scripts.DONE and corpus.doubt(trial, last).level == SAFE


def mixed(trials: list[Trial], others: list[Trial], reached: set[str], most: int) -> list[Trial]:
    """Two in three for what they show. The others are drawn, to find what no feature describes."""
    varied = most_varied(trials, reached, most)
    drawn = Random(0).sample(others, min(most, len(others)))
    turns = zip_longest(varied[::2], varied[1::2], drawn)
    return list(dict.fromkeys(one for turn in turns for one in turn if one))[:most]


def most_varied(trials: list[Trial], reached: set[str], most: int) -> list[Trial]:
    """One after another, the trial that shows most that is new for its length."""
    reached = set(reached)
    shown = list(map(features, trials))

    def merit(at: int) -> float:
        worth = sum(WORTH[feature.partition(" ")[0]] for feature in shown[at] - reached)
        return worth / (100 + len(trials[at].script.text))

    # A merit can only fall, so only the one on top needs to be worked out again.
    queue = sorted((-merit(at), at) for at in range(len(trials)))
    chosen: list[Trial] = []
    while queue and len(chosen) < most:
        was, at = heapq.heappop(queue)
        if (now := merit(at)) == -was and now:
            chosen.append(trials[at])
            reached |= shown[at]
        elif now:
            heapq.heappush(queue, (-now, at))
    return chosen


def features(trial: Trial) -> frozenset[str]:
    if any(outcome.kind == scripts.RAISES for outcome in trial.outcomes):
        # A refusal has one right outcome, so one input for each way to it will do.
        return shapeless(trial).features
    if trial.is_old_work:
        return trial.features | edits(trial.origin, trial.script.text)
    return trial.features


def edits(old: str, new: str) -> set[str]:
    """For a small edit of a test: where it is, and what kind of text it puts there."""
    start = len(commonprefix([old, new]))
    end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))
    gone, come = old[start : len(old) - end], new[start : len(new) - end]
    if len(gone) > 12:
        return set()
    kind = re.sub(r"(.)\1+", r"\1", come.translate(KINDS))[:2]
    place = f"{old[max(0, start - 6) : start]}|{gone}"
    return {f"edit {place}", f"edit {kind}", f"edit {place} {kind[:1].isalnum()}"}
