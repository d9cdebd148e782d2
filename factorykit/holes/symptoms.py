"""What a real fix asks of every right solution.

Its request is a bug report, which settles less than the reference does. What is known is how the
baseline fails the fix's own tests: its *symptoms*. A right solution cures those, and need not
share the reference's other changes, nor its spacing, nor what it leaves uncured.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import takewhile

from factorykit.holes.outcomes import FAILURES, agree, describe, read, unspaced
from factorykit.holes.probe.scripts import OTHER, RAISES, VALUE, WORDS, Effect, Line, Script, Trial
from factorykit.holes.probe.values import is_plain, sites_in

SPACING = "other spacing"
UNCURED = "the reference may have left the bug unfixed here"


def side_by_side(trial: Trial, before: Trial | None) -> Iterator[tuple[Line, Effect, Effect]]:
    """Each line that both ran, with what the reference and the baseline give."""
    return zip(trial.script.lines, trial.outcomes, before.outcomes if before else ())


def symptom(wanted: Effect, given: Effect) -> str:
    if given.kind in FAILURES:
        return describe(given)
    if wanted.kind == RAISES:
        return "no exception"
    return SPACING if unspaced(wanted) == unspaced(given) else "another result"


def fault(line: Line, given: Effect) -> str:
    return describe(given) if given.kind in FAILURES else f"{line.source} gives {given.text}"


def checks_of(test: Script) -> tuple[Line, ...]:
    """Its last lines, as far as they hold no input: such as those that read an output back."""
    last = takewhile(lambda line: not has_an_input(line), reversed(test.lines))
    return tuple(last)[::-1]


def has_an_input(line: Line) -> bool:
    return any(is_plain(site.value) for site in sites_in(line.source, line.kind))


class Symptoms:
    def __init__(self, tests: Iterable[tuple[Trial, Trial | None]]) -> None:
        """Each test as the reference and the baseline run it."""
        self.kinds: set[str] = set()
        self.faults: set[str] = set()
        self.checks: tuple[Line, ...] = ()
        for test, before in tests:
            for line, wanted, given in side_by_side(test, before):
                if not agree(wanted, given, line.tolerance):
                    self.kinds.add(symptom(wanted, given))
                    self.faults.add(fault(line, given))
                    self.checks = max(self.checks, checks_of(test.script), key=len)

    def checked(self, script: Script) -> Script:
        """Followed by the checks of a test that shows the bug. If they do not fit, they fail."""
        return script._replace(lines=script.lines + self.checks)

    def objection(
        self, trial: Trial, before: Trial | None, at: int, checked: Trial | None = None
    ) -> str:
        """Why a right solution may differ from the reference, up to that line."""
        for line, wanted, given in list(side_by_side(trial, before))[: at + 1]:
            if agree(wanted, given, line.tolerance):
                if fault(line, given) in self.faults and not line.error:
                    return UNCURED
            elif symptom(wanted, given) not in self.kinds and not wanted.unasked:
                return "the fix's own tests ask for no change of this kind"
        later = checked.outcomes[len(trial.script.lines) :] if checked else ()
        return UNCURED if self.faults.intersection(map(fault, self.checks, later)) else ""


def demanded(wanted: Effect, given: Effect | None) -> Effect:
    """As much of the reference's outcome as a test may ask, when the baseline gives that."""
    if wanted.kind != VALUE or (given and agree(wanted, given)):
        return wanted
    if given and symptom(wanted, given) == SPACING:
        return wanted._replace(kind=OTHER, text=given.text)
    text = read(wanted)
    return wanted._replace(kind=WORDS) if type(text) is str and text.split()[1:] else wanted
