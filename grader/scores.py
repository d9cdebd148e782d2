"""What a rejected change has earned, from 0 to just under 1."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping

from .records import SuiteRun
from .tasks import Task

BEST_REJECTED = 0.999999  # whatever the weights, only ACCEPT scores 1
SEPARATOR = re.compile(r"::|\.(?!(?:py|[cm]?[jt]s)\b)|/| > |\[")  # between the parts of a test's id


def partial_score(task: Task, suite: SuiteRun | None) -> float:
    if not suite or not suite["complete"]:
        return 0
    passed = {test for test, outcome in suite["tests"].items() if outcome == "passed"}
    counted = set(suite["tests"])
    if task.partial_credit == "new_tests":
        if not task.fail_to_pass or not passed.issuperset(task.pass_to_pass):
            return 0
        counted -= set(task.pass_to_pass)

    weights = weigh(counted, task.weights)
    earned = sum(weights[test] for test in sorted(counted & passed))
    possible = sum(weights[test] for test in sorted(counted))
    return min(earned / possible, BEST_REJECTED) if possible else 0


def weigh(tests: Collection[str], weights: Mapping[str, float]) -> dict[str, float]:
    """A key's weight is shared among the tests that no more specific key names. Others weigh 1."""
    keys = {test: next((key for key in groups(test) if key in weights), None) for test in tests}
    sharers = Counter(keys.values())
    return {test: weights[key] / sharers[key] if key else 1 for test, key in keys.items()}


def groups(test: str) -> list[str]:
    """The names that cover a test, the most specific first: itself, function, class, file."""
    function = test.partition("[")[0] + "[" * ("[" in test)  # parameters may hold any separator
    above = [function[: found.start()] for found in SEPARATOR.finditer(function)]
    return [test, *reversed(above)]
