"""The kinds of input and result that code commonly gets wrong, whatever its branches are."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, groupby
from typing import Any

from factorykit.holes.probe import graphs
from factorykit.holes.probe.examining import Trial
from factorykit.holes.probe.tracing import BRANCH, is_real, sign

SHAPE, MIXTURE = "shape", "mixture"  # kinds of feature; a mixture is a shape with an outcome


def features(trial: Trial) -> set[str]:
    found = set()
    results = {seen.at: seen for seen in reversed(trial.answer.seen)}
    for at, step in enumerate(trial.script.steps):
        if not step.is_call or at not in results:
            continue
        given = trial.script.given(step)
        shapes = [f"{slot} {shape}" for slot, value in given.items() for shape in shapes_of(value)]
        for (one, first), (other, second) in combinations(given.items(), 2):
            shapes += [f"{one} {other} {relation}" for relation in relations(first, second)]
        shapes += graph_shapes(trial)
        outcome = outcome_of(results[at].key)
        found.add(f"{SHAPE} {step.label} gives {outcome}")
        with suppress(ValueError, SyntaxError):
            if results[at].key.startswith(("[", "(")):
                result = list(ast.literal_eval(results[at].key))
                found.update(f"{SHAPE} {step.label} gives {shape}" for shape in row_shapes(result))
        found.update(f"{SHAPE} {shape}" for shape in shapes)
        found.update(f"{MIXTURE} {shape} gives {outcome}" for shape in shapes)
    return found


def graph_shapes(trial: Trial) -> Iterator[str]:
    """A cycle or a diamond counts again with each branch that it takes."""
    if objects := sum(step.makes_an_object for step in trial.script.steps):
        yield f"{min(objects, 5)} objects"
    for trait in trial.answer.traits & {graphs.CYCLE, graphs.SHARED}:
        yield from (f"{trait}, {one}" for one in trial.answer.features if one.startswith(BRANCH))


def outcome_of(source: str) -> str:
    if source in ("0", "1", "-1", "None", "[]", "''", "()", "{}"):
        return source
    return "something negative" if source.startswith("-") else "something"


def shapes_of(value: Any, depth: int = 0) -> Iterator[str]:
    if is_real(value):
        yield from number_shapes(value)
    elif isinstance(value, str):
        yield from text_shapes(value)
    elif isinstance(value, (list, tuple, set, dict)):
        items = list(value.values() if isinstance(value, dict) else value)
        yield from row_shapes(items)
        for item in items if depth < 2 else ():
            yield from (f"holds {shape}" for shape in shapes_of(item, depth + 1))
    elif value is None or isinstance(value, bool):
        yield repr(value)


def number_shapes(number: float) -> Iterator[str]:
    side = "negative" if number < 0 else "positive"
    if number in (-1, 0, 1, 2):
        yield f"{number:g}"
    elif number % 1:
        yield f"{side} fraction {sign(number % 1, 0.5)}"
    else:
        whole = abs(int(number))
        yield f"{side} {'odd' if whole % 2 else 'even'}"
        yield f"{side} of {min(len(str(whole)), 4)} digits"
        factor = next((one for one in range(2, min(whole, 40)) if whole % one == 0), 0)
        size = "small" if factor < 5 else "large"
        yield f"with a {size} least factor" if factor else "likely prime"
        if math.isqrt(whole) ** 2 == whole:
            yield f"square with a {size} least factor"
        if "0" in str(whole):
            yield "with a zero"


def row_shapes(items: list[Any]) -> Iterator[str]:
    size = len(items)
    yield f"{size} long" if size < 4 else f"long and {'odd' if size % 2 else 'even'}"
    texts = list(map(repr, items))
    if size < 2:
        return
    yield {1: "all alike", size: "all different"}.get(len(set(texts)), "with repeats")
    if any(map(str.__eq__, texts, texts[1:])):
        yield "with equal neighbours"
    if texts == texts[::-1]:
        yield "the same backwards"
    if all(map(is_real, items)) or all(isinstance(item, str) for item in items):
        steps = [sign(*pair) for pair in zip(items, items[1:])]
        yield f"goes {sorted(set(steps))}"
        yield f"starts {steps[0]}"
        yield f"ends {steps[-1]}"
        yield f"turns {[step for step, _ in groupby(steps)][:3]}" if size < 5 else "goes on"
        for name, extreme in (("least", min(items)), ("most", max(items))):
            yield f"{name} at {items[0] == extreme, items[-1] == extreme}"
            yield f"{name} is tied: {items.count(extreme) > 1}"
    if all(map(is_real, items)):
        yield f"signs {sorted({sign(item, 0) for item in items})}"


def text_shapes(text: str) -> Iterator[str]:
    yield from row_shapes(list(text))
    kinds = [kind_of(letter) for letter in text]
    yield f"made of {sorted(set(kinds))}"
    yield from {f"has {pair}" for pair in zip(["start", *kinds], [*kinds, "end"])}
    yield from {f"has {letter}" for letter in text if letter in "azAZ09"}
    if len(set(text.lower())) < len(set(text)):
        yield "one letter in both cases"
    if len(words := text.split()) > 1:
        yield from (f"words {shape}" for shape in row_shapes(list(map(len, words))))
        yield f"words repeat: {len(set(words)) < len(words)}"


def kind_of(letter: str) -> str:
    if letter.isalpha():
        return "upper" if letter.isupper() else "lower"
    if letter.isdigit():
        return "digit"
    return letter if letter in " -.,()[]" else "other"


def relations(one: Any, other: Any) -> Iterator[str]:
    if is_real(one) and is_real(other):
        yield sign(one, other)
        if one and other and not (one % other and other % one):
            yield "one divides the other"
    elif is_real(one) and isinstance(other, (str, list, tuple)):
        yield from relations(other, one)
    elif isinstance(one, (str, list, tuple)) and is_real(other):
        yield f"length {sign(len(one), other)}"
        if not isinstance(one, str) and one and all(map(is_real, one)):
            yield f"holds it {min(one.count(other), 2)} times"
            yield f"against the ends {sign(min(one), other), sign(max(one), other)}"
    elif isinstance(one, (str, list, tuple)) and type(one) is type(other):
        yield f"lengths {sign(len(one), len(other))}"
        yield f"equal: {one == other}"
        shared = [min(one.count(item), other.count(item), 2) for item in one]
        yield f"share an item {max(shared, default=0)} times"
        if isinstance(one, str) and isinstance(other, str):
            yield f"within: {other in one, one in other}"
