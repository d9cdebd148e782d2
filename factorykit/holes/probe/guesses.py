"""Inputs that the suite does not show: the request's examples, and fillings for blank arguments.

An argument is blank if the suite never passes it, or passes only None or something empty. Its
annotation or default says what to fill in. Failing those, several kinds of value are tried, and
the one that takes the reference furthest wins.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from types import ModuleType
from typing import Any, NamedTuple

from factorykit.holes.probe.messages import Job
from factorykit.holes.probe.scripts import (
    Argument,
    Code,
    Script,
    Step,
    construction,
    is_plain,
    leaves,
)
from factorykit.holes.probe.wrapping import Callee

SCALARS: dict[str, list[Any]] = {
    "int": [3, 1, 2, 3, 5],
    "float": [2.5, 0.5, 1.5, 2.5, 4.0],
    "str": ["abcab", "b", "ca", "b", "a"],
    "bool": [True, False, True, True, False],
    "bytes": [b"abcab", b"b", b"ca", b"b", b"a"],
}
COLLECTIONS: list[Any] = [
    *([*SCALARS[kind]] for kind in ("int", "str")),
    [(1, 3), (2, 5), (4, 6)],
    [[1, 2, 4], [3, 4, 1], [2, 2, 5]],
    [1, [2, [3, 4]], [], 5],
    {"a": 3, "b": 1, "c": 2},
    {"a": ["b", "c"], "b": ["c"], "c": []},
    {"a": {"b": 1, "c": 4}, "b": {"c": 2}, "c": {}},
    {(0, 1): 1, (1, 2): 2, (0, 2): 4},
]
NUMBERS = count(500)  # for variables


class Parameter(NamedTuple):
    name: str
    is_optional: bool
    default: Any
    annotation: str


class Signature(NamedTuple):
    call: Step  # one that is spelt right
    parameters: list[Parameter]


class Filling(NamedTuple):
    value: Any
    steps: tuple[Step, ...] = ()  # that make the objects in it
    is_declared: bool = False  # by an annotation or a default


def signature(callee: Callee, call: Step) -> Signature:
    parameters = []
    for one in callee.parameters[callee.bound :]:
        if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
            default = one.default if is_plain(one.default) else None
            written = one.annotation
            annotation = written if isinstance(written, str) else inspect.formatannotation(written)
            parameters.append(
                Parameter(one.name, one.default is not one.empty, default, annotation)
            )
    return Signature(call, parameters)


def constructors(suite: ModuleType) -> dict[str, Signature]:
    """Of the classes that the suite knows by name, whether or not it makes one."""
    found = {}
    for name, kind in vars(suite).items():
        is_ours = isinstance(kind, type) and hasattr(kind.__getattribute__, "original")
        if is_ours and inspect.isfunction(kind.__init__) and not issubclass(kind, BaseException):
            callee = Callee(kind.__init__, "__init__", is_helper=False, bound=True)
            found[kind.__name__] = signature(callee, construction("", kind, name, ()))
    return found


def examples(job: Job, signatures: dict[str, Signature]) -> Iterator[Script]:
    """Calls with plain arguments in the request and the docstrings."""
    for label, (call, parameters) in signatures.items():
        if not label.isidentifier() or not call.is_call:
            continue
        for found in re.finditer(rf"(?<!def )\b{label}\(", job.request):
            if node := call_at(job.request[found.start() :]):
                with suppress(ValueError, TypeError):
                    yield example(call, parameters, node)


def call_at(text: str) -> ast.Call | None:
    for closing in re.finditer(r"\)", text[:1000]):
        with suppress(SyntaxError, ValueError):
            node = ast.parse(text[: closing.end()], mode="eval").body
            return node if isinstance(node, ast.Call) and (node.args or node.keywords) else None
    return None


def example(call: Step, parameters: list[Parameter], node: ast.Call) -> Script:
    given = [(one.name, "", value) for one, value in zip(parameters, node.args)]
    given += [(str(one.arg), str(one.arg), one.value) for one in node.keywords]
    script = Script((call._replace(name=variable(), arguments=()),))
    for name, keyword, value in given:
        filling = Filling(ast.literal_eval(value))
        script = filled(script, len(script.steps) - 1, f"{call.label}.{name}", filling, keyword)
    return script


def variable() -> str:
    return f"_v{next(NUMBERS)}_"


def avoid_names(scripts: Iterable[Script]) -> None:
    """Scripts from another process have numbers that this one would give out again."""
    global NUMBERS
    taken = [int(step.name.strip("_v") or 0) for script in scripts for step in script.steps]
    NUMBERS = count(max([next(NUMBERS), *taken]) + 1)


def filled(script: Script, at: int, slot: str, filling: Filling, keyword: str) -> Script:
    """The script with one argument of a step replaced, or else added under the keyword."""
    step, value, steps = script.steps[at], filling.value, filling.steps
    if isinstance(value, (list, dict, set)):
        steps += (Step(variable(), slot, "", (Argument(value, slot),), containers=("",)),)
        value = Code(steps[-1].name)
    slots = [argument.slot for argument in step.arguments]
    if slot in slots:
        step = step.passing(slots.index(slot), value)
    else:
        step = step._replace(arguments=(*step.arguments, Argument(value, slot, keyword)))
    script = script.spliced(at, at + 1, *steps, step)
    used = {name for step in script.steps for name in step.uses()}
    kept = [step for step in script.steps if step.name in used or not step.is_value]
    return script._replace(steps=tuple(kept))


def is_blank(value: Any) -> bool:
    return all(leaf in (None, "", b"") for leaf in leaves(value))


class Blank(NamedTuple):
    label: str
    parameter: Parameter
    example: Any  # what the suite passes, or the default

    @property
    def slot(self) -> str:
        return f"{self.label}.{self.parameter.name}"

    def fill(self, script: Script, filling: Filling) -> Script:
        """At the first step that takes it."""
        at = [step.label for step in script.steps].index(self.label)
        return filled(script, at, self.slot, filling, self.parameter.name)


def blanks(scripts: list[Script], signatures: dict[str, Signature]) -> Iterator[Blank]:
    for label, (_, parameters) in signatures.items():
        calls = [one.given(step) for one in scripts for step in one.steps if step.label == label]
        for parameter in parameters if calls else ():
            slot = f"{label}.{parameter.name}"
            values = [call[slot] for call in calls if slot in call]
            if values and all(map(is_blank, values)):
                yield Blank(
                    label, parameter, next((one for one in values if one is not None), None)
                )
            elif not values and parameter.is_optional:
                yield Blank(label, parameter, parameter.default)


def fillings(blank: Blank, job: Job, signatures: dict[str, Signature]) -> Iterator[Filling]:
    """The likeliest first."""
    example = blank.example
    texts = [one for one in job.constants if isinstance(one, str) and one]
    with suppress(SyntaxError, ValueError, LookupError, TypeError):
        annotation = ast.parse(blank.parameter.annotation, mode="eval").body
        if (value := samples(annotation)[0]) != SCALARS["str"][0]:
            yield Filling(value, is_declared=True)
            return
        example = example or ""
    if isinstance(example, (int, float)):
        yield Filling(not example if isinstance(example, bool) else example + 2, is_declared=True)
        return
    words = [text for text in texts if text.isidentifier()]
    letters = "".join(text for text in texts if len(text) == 1)
    records = [dict.fromkeys(words, number) for number in (3, 1, 2)]
    values = [3, "abcab", "ab cd ab", "12", 2 * letters, f"ab{letters[:1]}c", *texts[:8]]
    values += [*COLLECTIONS, texts[:6], records, records[0]]
    if isinstance(example, (tuple, set)):
        values = [type(example)(SCALARS[kind]) for kind in ("int", "str")]
    options = [Filling(value) for value in values if value]
    for one in [*options, *objects(signatures)]:
        if example is None or type(one.value) is type(example):
            yield one._replace(is_declared=example is not None)


def enriched(script: Script, job: Job) -> Iterator[tuple[Script, Script]]:
    """With an inner list or one of the code's words in a plain list; and that list only longer."""
    for at, step in enumerate(script.steps):
        items = step.arguments[0].value if step.is_value else None
        if not isinstance(items, list) or not items or type(last := items[-1]) not in (int, float):
            continue
        additions: list[list[Any]] = [[[last, [last]], last]]
        for first, *_, second in map(sorted, job.siblings[:4]):
            additions += [[first, last, second, last], [last, first, last, second]]
        for more in additions:
            plain = step.passing(0, items + [last + number for number in range(len(more))])
            rich = step.passing(0, items + more)
            yield script.spliced(at, at + 1, rich), script.spliced(at, at + 1, plain)


def samples(annotation: ast.expr) -> list[Any]:
    """Five values of a type. Raises LookupError for one that is not plain."""
    if isinstance(annotation, ast.BinOp):  # X | None
        return samples(annotation.left)
    if not isinstance(annotation, ast.Subscript):
        return SCALARS[ast.unparse(annotation)]
    kind = ast.unparse(annotation.value).rpartition(".")[2].lower()
    inner = annotation.slice.elts if isinstance(annotation.slice, ast.Tuple) else [annotation.slice]
    if kind == "literal":
        return [ast.literal_eval(one) for one in inner[::-1] * 5][:5]
    first = samples(inner[0])
    turns = [first[start:] + first[:start] for start in range(5)]
    if kind in ("optional", "union"):
        return first
    if kind in ("dict", "mapping"):
        return [dict(zip(turn, samples(inner[1]))) for turn in turns]
    if kind == "tuple" and ast.unparse(inner[-1]) != "...":
        columns = [(samples(one) * 2)[index:][:5] for index, one in enumerate(inner)]
        return list(zip(*columns))
    return list(map({"set": set, "tuple": tuple}.get(kind, list), turns))


def objects(signatures: dict[str, Signature]) -> Iterator[Filling]:
    """One object of each class, and chains of three that are linked by an optional parameter."""
    for call, parameters in signatures.values():
        if not call.makes_an_object:
            continue
        links = [one.name for one in parameters if one.is_optional and not one.default]
        for link, in_a_list in [("", False), *((name, form) for name in links for form in (0, 1))]:
            steps: list[Step] = []
            for number in range(1, 4 if link else 2):
                needed = [one.name for one in parameters if not one.is_optional]
                arguments = [Argument(number, f"{call.label}.{name}") for name in needed]
                if steps:
                    last = [Code(steps[-1].name)] if in_a_list else Code(steps[-1].name)
                    arguments.append(Argument(last, f"{call.label}.{link}", link))
                steps.append(call._replace(name=variable(), arguments=tuple(arguments)))
            yield Filling(Code(steps[-1].name), tuple(steps))
            yield Filling([Code(step.name) for step in steps], tuple(steps))
