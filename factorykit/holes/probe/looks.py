"""What a test could assert once a step has run. Only what the suite's views cover is looked at."""

from __future__ import annotations

import builtins
import math
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple

from factorykit.holes.probe import suites
from factorykit.holes.probe.messages import Job
from factorykit.holes.probe.scripts import Code, NotPlain, Script, Step, leaves, literal, rebuilt
from factorykit.holes.probe.views import View, part_keys, suffix

if TYPE_CHECKING:
    from factorykit.holes.probe.recording import Recording

DEEPEST, FLOAT_NOISE = 8, 1e-6
ARGUMENT = "the suite does not look at what becomes of this argument"
LATER = "the suite does not look at a result again after later calls"


class Seen(NamedTuple):
    at: int  # the step after which it was seen; one past the last for the end of the script
    look: str  # an expression
    kind: str  # value, object (any but None), statement (any at all), raises or dies
    key: str = ""  # to compare: a value's source, or an exception's name
    shown: str = ""
    tolerance: float = 0
    doubt: str = ""  # why it would be unfair to assert it
    bases: tuple[str, ...] = ()  # these three are an exception's
    phrases: tuple[str, ...] = ()
    module: str = ""

    def admits(self, other: Seen) -> bool:
        """Whether the assertion for this would pass where the other was seen."""
        if self.kind == "raises":
            return self.key in other.bases and set(self.phrases) <= set(other.phrases)
        if other.kind in ("raises", "dies"):
            return False
        if self.kind != "value":
            return self.kind == "statement" or other.key != "None"
        if self.tolerance:
            with suppress(ValueError):
                return abs(float(self.key) - float(other.key)) <= self.tolerance
        return self.key == other.key

    def outcome(self) -> str:
        return f"raises {self.shown}" if self.kind == "raises" else self.shown


def describe(at: int, look: str, value: Any, variables: dict[int, str]) -> Seen:
    """`variables` names the script's objects, by id."""

    def named(leaf: Any) -> Any:
        if type(leaf) is str and suites.workspace() in leaf:  # a traceback, say
            raise NotPlain
        return Code(variables[id(leaf)]) if id(leaf) in variables else leaf

    try:
        plain = rebuilt(value, named)
        return Seen(at, look, "value", literal(plain, loose=True), literal(plain))
    except (NotPlain, RecursionError):
        return Seen(at, look, "object", "object", "an object")


def raised(at: int, look: str, error: BaseException, job: Job, phrases: set[str]) -> Seen:
    """Named by the nearest class that the suite or the request names, or else that is built in."""
    kinds = type(error).__mro__[:-1]
    named = [kind for kind in kinds if job.mentions(kind.__name__)]
    kind = [*named, *(kind for kind in kinds if hasattr(builtins, kind.__name__))][0]
    wording = ""
    with suppress(Exception):
        wording = str(error)
    return Seen(
        at,
        look,
        "raises",
        key=kind.__name__,
        shown=f"{type(error).__name__}({wording[:200]!r})",
        doubt="" if named else f"neither the suite nor the request names {kind.__name__}",
        bases=tuple(kind.__name__ for kind in kinds),
        phrases=tuple(sorted(phrase for phrase in phrases if phrase in wording)),
        module=kind.__module__,
    )


class Looker:
    """For one moment in a run of the reference."""

    def __init__(
        self, job: Job, recording: Recording, script: Script, at: int, variables: dict[int, str]
    ) -> None:
        self.job = job
        self.recording = recording
        self.at = at
        self.script = script
        self.variables = variables
        self.visited: set[int] = set()

    def result(self, step: Step, value: Any) -> list[Seen]:
        seen = [] if step.makes_an_object else list(self.place(step.name, value, step.label))
        if not seen and not step.makes_an_object:
            seen = list(self.attributes(step.name, value))
        if not seen or all(one.doubt for one in seen):
            seen.insert(0, Seen(self.at, step.name, "statement", shown="returns"))
        return seen

    def remains(self, names: dict[str, Any]) -> Iterator[Seen]:
        """What became of the script's variables."""
        script = self.script
        slots = {
            leaf.text: argument.slot
            for step in script.steps
            for argument in step.arguments
            for leaf in leaves(script.given(step)[argument.slot]) + leaves(argument.value)
            if isinstance(leaf, Code) and not step.is_value
        }
        for step in (step for step in script.steps if step.name in names):
            value = names[step.name]
            if step.is_value and step.name not in slots:
                continue  # no call was given it, so it says nothing of the code
            doubt = LATER if step.is_call and not suites.is_custom(value) else ""
            if step.name in slots:
                doubt = "" if slots[step.name] in self.recording.watched else ARGUMENT
            if suites.is_custom(value):
                seen = self.attributes(step.name, value)
            elif step.is_value:
                seen = self.whole(step.name, value, View())
            elif isinstance(value, (list, dict, set)):
                seen = self.place(step.name, value, step.label)
            else:
                continue
            yield from (one._replace(doubt=doubt or one.doubt) for one in seen)

    def place(self, path: str, value: Any, place: str) -> Iterator[Seen]:
        view = self.recording.views.get(place)
        if not view:
            return
        if type(value) is str and place in self.recording.tokens:  # any spelling will do
            yield Seen(self.at, path, "object", "object", "an object")
        elif view.in_parts and part_keys(value):
            yield from self.parts(path, value, place)
        elif view.lens == "{}" or value is None and view.lens != "bool({})":
            yield from self.whole(path, value, view)
        else:
            with suppress(Exception):
                value = eval(view.lens.format("value"), {"value": value})
                yield from self.whole(view.lens.format(path), value, view)

    def parts(self, path: str, value: Any, place: str) -> Iterator[Seen]:
        if isinstance(value, list):
            yield describe(self.at, f"len({path})", len(value), {})
        for key, member in suites.members(value, ()):
            inner = suffix(...) if isinstance(value, list) else key
            yield from self.place(path + key, member, place + inner)

    def whole(self, path: str, value: Any, view: View) -> Iterator[Seen]:
        seen = describe(self.at, path, value, self.variables if view.by_identity else {})
        seen = seen._replace(doubt=view.doubt)
        if type(value) in (int, float) and self.is_inexact(value, view):
            width = max(view.absolute, max(view.relative, FLOAT_NOISE) * abs(value), FLOAT_NOISE)
            yield seen._replace(tolerance=rounded_up(width))
        elif seen.kind == "value" and not any(self.is_inexact(one, view) for one in leaves(value)):
            yield seen
        elif isinstance(value, Enum):
            yield from self.whole(f"{path}.name", value.name, view)
        elif isinstance(value, (list, tuple, dict, set)) and path.count("[") < DEEPEST:
            yield from self.whole(f"len({path})", len(value), View(doubt=view.doubt))
            for key, member in suites.members(value, self.job.words):
                yield from self.whole(path + key, member, view)
        else:
            yield seen
            yield from self.attributes(path, value, is_a_result=True)

    def attributes(self, path: str, value: Any, is_a_result: bool = False) -> Iterator[Seen]:
        if not suites.is_custom(value) or id(value) in self.visited or path.count(".") > DEEPEST:
            return
        self.visited.add(id(value))
        owner = f"{type(value).__name__}."
        read = {one.removeprefix(owner) for one in self.recording.views if one.startswith(owner)}
        for key, member in suites.attributes(value, set(filter(self.job.mentions, read))):
            yield from self.place(path + key, member, owner + key[1:])

        # A suite that only ever got None back has read nothing. If the class was handed to the
        # builder, what the script put into its objects is still fair to ask for.
        if is_a_result and not read and id(value) in self.variables:
            slots = [one.slot for step in self.script.steps for one in step.arguments]
            passed = {slot.removeprefix(owner) for slot in slots if slot.startswith(owner)}
            for key, member in suites.attributes(value, passed & self.job.given):
                yield from self.whole(path + key, member, View())

    def is_inexact(self, number: Any, view: View) -> bool:
        """A float that was worked out may come out a little otherwise in another solution."""
        if type(number) not in (int, float) or not abs(number) < 1e300:
            return False
        if view.absolute:
            return True
        if type(number) is int:
            return False
        return number not in leaves(
            [one.value for step in self.script.steps for one in step.arguments]
        )


def rounded_up(width: float) -> float:
    """To one digit."""
    unit = 10.0 ** math.floor(math.log10(width))
    return float(f"{math.ceil(width / unit - 1e-9) * unit:.1g}")
