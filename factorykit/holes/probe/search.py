"""Look for a script on which the reference and its rival differ, and shrink it."""

from __future__ import annotations

import pickle
import time
from collections.abc import Callable, Iterator
from itertools import chain
from random import Random
from typing import Any, NamedTuple

from factorykit.holes.probe import suites, witnesses
from factorykit.holes.probe.processes import Side
from factorykit.holes.probe.scripts import NotPlain, Script
from factorykit.holes.probe.sequences import Editor
from factorykit.holes.probe.variation import Variation

TRIES_A_SECOND, MOST_SHRINKS = 1000, 600
FEWEST_TRIES, OVERTIME = 300, 3  # a busy machine gets up to 3 times as long to make 300 tries
REFERENCE_SECONDS, RIVAL_SECONDS = 0.5, 2.5
LIKE_THE_SUITE = 0.65  # the share of the search that keeps to the habits of the suite's values


class Difference(NamedTuple):
    script: Script
    seen: list[Any]  # all that the reference showed
    reference: dict[str, Any]
    rival: dict[str, Any]


class Search:
    def __init__(self, job: suites.Job) -> None:
        self.job, self.random = job, Random(0)
        self.seeds: list[Script] = pickle.loads(bytes.fromhex(job["scripts"]))
        self.variation = Variation(self.seeds, job["constants"], self.random)
        self.editor = Editor(self.seeds, self.variation)
        self.reference, self.rival = (Side(job["private"], name) for name in ("reference", "rival"))
        self.tried: set[str] = set()
        self.replayed: list[Script] = []
        self.reaching: list[Script] = []  # the scripts that run the mutated line
        self.counts = {"replayed": 0, "reached": 0, "varied": 0, "unstable": 0}

    def scripts(self) -> Iterator[tuple[Script, bool]]:
        """The suite's own, then variations; each with whether it is one."""
        seconds, start = self.job["seconds"], time.monotonic()
        for seed in self.random.sample(self.seeds, len(self.seeds)):
            if time.monotonic() < start + 2 * seconds + 1:
                yield seed, False
        start, tries = time.monotonic(), int(TRIES_A_SECOND * seconds) + 1
        for done in range(tries if self.replayed else 0):
            late = (time.monotonic() - start) / seconds
            if (spent := max(done / tries, min(late, done / FEWEST_TRIES), late / OVERTIME)) > 1:
                return
            self.variation.wide = spent > LIKE_THE_SUITE
            aimed = self.reaching and self.random.random() < 0.8
            pool = self.reaching if aimed else self.replayed
            yield self.editor.vary(pool[int(len(pool) * self.random.random() ** 2)]), True

    def differences(self) -> Iterator[Difference]:
        for script, varied in self.scripts():
            try:
                text = witnesses.fingerprint(script)
            except NotPlain:  # it grew too large
                continue
            if text in self.tried:
                continue
            self.tried.add(text)
            answer = self.reference.ask(script, None, REFERENCE_SECONDS * (1 if varied else 4))
            if not answer or not makes_a_call(script, answer["seen"]):
                continue
            self.note(script, varied, answer["reached"])
            if found := self.compare(script, answer["seen"]):
                yield found

    def note(self, script: Script, varied: bool, reached: bool) -> None:
        self.counts["replayed"] += 1
        self.counts["reached"] += reached
        self.counts["varied"] += reached and varied and can_vary(script)
        if not varied:
            self.replayed.append(script)
        if reached and (not varied or len(self.reaching) < 10 or self.random.random() < 0.1):
            self.reaching.append(script)

    def compare(self, script: Script, seen: list[Any]) -> Difference | None:
        """The first difference in something that the reference shows the same each time."""
        script = script._replace(steps=script.steps[: seen[-1]["at"] + 1])
        answer = self.rival.ask(script, [(one["at"], one["look"]) for one in seen], RIVAL_SECONDS)
        if answer is None:
            last = min(seen[-1]["at"], len(script.steps) - 1)
            shown = "does not finish" if self.rival.late else "ends the process"
            pairs = [
                (next(one for one in seen if one["at"] == last), {"kind": "dies", "shown": shown})
            ]
        else:
            theirs = {(one["at"], one["look"]): one for one in answer["seen"]}
            pairs = [(one, theirs.get((one["at"], one["look"]), one)) for one in seen]
        for ours, other in pairs:
            if differ(ours, other):
                if self.is_stable(self.reference, script, ours, 4):
                    steps = script.steps[: ours["at"] + 1]
                    return Difference(script._replace(steps=steps), seen, ours, other)
                self.counts["unstable"] += 1
        return None

    def is_stable(self, side: Side, script: Script, expected: dict[str, Any], times: int) -> bool:
        for _ in range(times):
            answer = side.ask(script, None, 4 * REFERENCE_SECONDS)
            again = [one | {"shown": expected["shown"]} for one in answer["seen"]] if answer else []
            if expected not in again:
                return False
        return True

    def shrink(self, found: Difference) -> Difference:
        deadline = time.monotonic() + OVERTIME * max(self.job["seconds"], 2)
        keep_habits = self.variation.is_like_the_suite(found.script)
        options, seen = self.editor.simpler(found.script), {witnesses.fingerprint(found.script)}
        while len(seen) < MOST_SHRINKS and time.monotonic() < deadline:
            if not (script := next(options, None)):
                break
            if (text := witnesses.fingerprint(script)) in seen:
                continue
            if keep_habits and not self.variation.is_like_the_suite(script):
                continue
            seen.add(text)
            smaller = self.attempt(script)
            # A wrong result must not shrink into a quarrel about which inputs are refused.
            if smaller and smaller.reference["kind"] == found.reference["kind"]:
                found, options = smaller, self.editor.simpler(smaller.script)
        return found

    def holds_afresh(self, found: Difference) -> bool:
        """In new processes with other hash seeds: no state left over, no luck in a set's order."""
        for hash_seed in (1, 2, 3) if "'" in found.reference["key"] else (1,):
            side = Side(self.job["private"], "reference", hash_seed)
            stable = self.is_stable(side, found.script, found.reference, 8)
            side.stop()
            if not stable:
                self.counts["unstable"] += 1
                return False
        return True

    def witnesses(self) -> Iterator[dict[str, Any]]:
        """One that served for another rival comes first: then one test catches both."""
        for found in chain(self.known_differences(), self.new_differences()):
            witness = witnesses.write(self.job, *found)
            if witness["input"] not in self.job["refused"]:
                like_suite = self.variation.is_like_the_suite(found.script)
                yield witness | {
                    "like_suite": like_suite,
                    "script": pickle.dumps(found.script).hex(),
                }

    def known_differences(self) -> Iterator[Difference]:
        for script in (pickle.loads(bytes.fromhex(text)) for text in self.job["hints"]):
            if found := self.attempt(script):
                yield found

    def new_differences(self) -> Iterator[Difference]:
        return filter(self.holds_afresh, map(self.shrink, self.differences()))

    def attempt(self, script: Script) -> Difference | None:
        answer = self.reference.ask(script, None, REFERENCE_SECONDS)
        return self.compare(script, answer["seen"]) if answer and answer["seen"] else None


def makes_a_call(script: Script, seen: list[Any]) -> bool:
    """Whether the reference got through any call of the script."""
    return bool(seen) and not all(step.is_value for step in script.steps[: seen[-1]["at"] + 1])


def can_vary(script: Script) -> bool:
    """Repeating a scenario that takes no arguments tries nothing new."""
    values = [argument.value for step in script.steps for argument in step.arguments]
    on_objects = any(step.uses() or "self." in step.before for step in script.steps)
    return on_objects or any(getattr(value, "choices", True) for value in values)


def differ(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Whether the assertion for what the reference showed would fail on the rival."""
    if ours["kind"] == "raises":
        same = ours["key"] in theirs.get("bases", [])
        return not same or not set(ours["phrases"]) <= set(theirs["phrases"])
    if (fails := theirs["kind"] in ("raises", "dies")) or ours["kind"] == "statement":
        return fails
    return bool(
        theirs["key"] == "None" if ours["kind"] == "object" else ours["key"] != theirs["key"]
    )


def main(job: suites.Job, _: Any, answer: Callable[[object], None]) -> None:
    search = Search(job)
    try:
        answer({"witness": next(search.witnesses(), None), **search.counts})
    except OSError as error:
        answer({"error": str(error)})
    finally:
        search.reference.stop()
        search.rival.stop()
