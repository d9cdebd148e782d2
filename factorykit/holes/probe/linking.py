"""New shapes for objects that link to each other: chains, trees, diamonds and cycles."""

from __future__ import annotations

from itertools import combinations
from typing import Any, NamedTuple

from factorykit.holes.probe import graphs
from factorykit.holes.probe.guesses import variable
from factorykit.holes.probe.scripts import Argument, Code, Script, Step, leaves, rebuilt
from factorykit.holes.probe.variation import Variation

MOST_OBJECTS = 6


class Link(NamedTuple):
    name: str  # of the parameter, and of the attribute
    is_list: bool


Targets = dict[tuple[int, Link], list[int]]  # where each object's link leads


class Linker:
    """For the objects of one class."""

    def __init__(self, label: str, variation: Variation) -> None:
        self.label = label
        self.variation = variation
        self.random = variation.random
        self.links = [
            Link(slot.partition(".")[2].removesuffix("[]"), slot.endswith("[]"))
            for slot, held in variation.habits.holds.items()
            if held == label and slot.startswith(f"{label}.") and slot.count(".") == 1
        ]

    def relink(self, script: Script) -> Script:
        """The script's calls, on new objects."""
        old = [step for step in script.steps if step.label == self.label]
        if not old:
            return script
        names = [variable() for _ in range(self.random.randint(1, MOST_OBJECTS))]
        targets = self.shape(len(names))
        model = max(old, key=lambda step: len(step.arguments))
        steps = [
            self.construct(model._replace(name=names[index]), script, index, names, targets)
            for index in range(len(names))
        ]
        for (index, link), ends in targets.items():
            value = linked(link, [names[end] for end in ends])
            slot = f"{self.label}.{link.name}"
            steps.append(Step("", slot, f"{names[index]}.{link.name} = ", (Argument(value, slot),)))

        kept = self.without_links(script)
        self.old = {step.name for step in old}
        self.names = names
        self.edges = [
            (Code(step.name or step.before.partition(".")[0]), leaf)
            for step in steps
            for leaf in leaves([argument.value for argument in step.arguments])
            if isinstance(leaf, Code) and leaf.text in names
        ]
        return script._replace(steps=(*steps, *map(self.aimed, kept)))

    def shape(self, size: int) -> Targets:
        """Later objects lead to earlier ones, so the last is the head. Some links lead back."""
        chance, traits = self.variation.chance, self.variation.habits.traits
        back = {
            one: other
            for one, other in combinations(self.links, 2)
            if graphs.MIRRORED.format(one.name, other.name) in traits
        }
        forward = [link for link in self.links if link not in back.values()]
        targets: Targets = {}

        def join(begin: int, end: int) -> None:
            link = self.random.choice(forward)
            ends = targets.get((begin, link), [])
            if end not in ends and (link.is_list or not ends):
                targets[begin, link] = [*ends, end]
                if link in back:
                    targets.setdefault((end, back[link]), []).append(begin)

        is_a_chain = len(forward) == 1 and not forward[0].is_list
        for end in range(size - 1):
            if is_a_chain or chance(0.9):
                join(end + 1 if is_a_chain else self.random.randrange(end + 1, size), end)
        may_cycle = chance(0.4)
        for _ in range(self.random.choice([0, 0, 1, 2, 4]) if size > 1 else 0):
            low, high = sorted(self.random.sample(range(size), 2))
            if may_cycle:
                join(0 if is_a_chain else low, high)
            else:
                join(high, low)
        return targets

    def construct(
        self, model: Step, script: Script, index: int, names: list[str], targets: Targets
    ) -> Step:
        """With the links that a constructor can take, which leave `targets`."""
        habits = self.variation.habits
        links = {f"{self.label}.{link.name}": link for link in self.links}
        arguments = []
        for value, slot, keyword in model.arguments:
            if slot not in links:
                value = script.given(model)[slot]
                arguments.append(Argument(self.value(value, slot, index), slot, keyword))
                continue
            link = links[slot]
            ends = targets.get((index, link), [])
            ends = targets.pop((index, link)) if ends and max(ends) < index else []
            is_last = slot == model.arguments[-1].slot
            if ends or not (keyword or is_last) or None in habits[slot].values[:1]:
                value = linked(link, [names[end] for end in ends])
                arguments.append(Argument(value, slot, keyword))
        return model._replace(arguments=tuple(arguments))

    def value(self, value: Any, slot: str, index: int) -> Any:
        """Text is likely a name, so each object gets another."""
        known = self.variation.habits[slot].values
        if isinstance(value, str):
            return (
                known[index]
                if index < len(known)
                else value[:-1] + chr(ord(value[-1:] or "a") + index)
            )
        return value if isinstance(value, Code) else self.variation.afresh(slot)

    def without_links(self, script: Script) -> list[Step]:
        """Less the old objects, and the steps that linked them."""
        prefix = f"{self.label}."
        return [
            step
            for step in script.steps
            if step.label != self.label and (step.is_call or not step.label.startswith(prefix))
        ]

    def aimed(self, step: Step) -> Step:
        """At the new objects: the first that it takes is mostly the head."""
        order = self.random.sample(self.names, len(self.names))
        if self.variation.chance(0.8):
            order.insert(0, self.names[-1])
        for position, argument in enumerate(step.arguments):
            step = step.passing(position, self.refilled(argument.value))
        used = [name for name in dict.fromkeys(step.uses()) if name in self.old]
        return step.renamed(dict(zip(used, order * len(used))))

    def refilled(self, value: Any) -> Any:
        """A list of the objects, or a dict of their links, holds the new ones."""
        found: list[Any] = []
        rebuilt(value, found.append)
        if not any(isinstance(leaf, Code) and leaf.text in self.old for leaf in found):
            return value
        if isinstance(value, list):
            return [Code(name) for name in self.random.sample(self.names, len(self.names))]
        if isinstance(value, dict) and graphs.edges_of(value):
            return {edge: self.random.choice(list(value.values())) for edge in self.edges}
        return value


def linked(link: Link, names: list[str]) -> Any:
    codes = [Code(name) for name in names]
    return codes if link.is_list else next(iter(codes), None)
