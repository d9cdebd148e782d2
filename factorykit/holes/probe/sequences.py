"""Scripts near the suite's own: other arguments, and other sequences of calls."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from factorykit.holes.probe.guesses import variable
from factorykit.holes.probe.linking import Linker
from factorykit.holes.probe.scripts import VARIABLE, Argument, Code, NotPlain, Script, Step, rebuilt
from factorykit.holes.probe.variation import Nearby, Variation

LONGEST = 50
CLEAR = "(clear)"  # the label of a step that empties a list


class Editor:
    def __init__(self, seeds: list[Script], variation: Variation) -> None:
        self.variation = variation
        self.habits = variation.habits
        self.random = variation.random
        self.donors: dict[str, list[tuple[Script, Step]]] = defaultdict(list)  # by what they call
        self.followers: dict[str, list[tuple[Script, Step]]] = defaultdict(list)
        for seed in seeds:
            for step in seed.steps:
                if not step.is_value:
                    self.donors[step.label].append((seed, step))
                if is_about_an_object(seed, step):
                    self.followers[step.label].append((seed, step))
        linkers = [Linker(label, variation) for label in dict.fromkeys(self.habits.holds.values())]
        self.linkers = [linker for linker in linkers if linker.links]

    def vary(self, script: Script) -> Script:
        random = self.random
        is_stateful = any(is_about_an_object(script, step) for step in script.steps)
        edits = [self.change_argument] * 10 + [self.borrow_keyword, self.resize_together]
        if self.variation.wide:
            edits += [self.disturb, self.share]
        if self.linkers:
            edits += [self.relink] * 8
        if is_stateful:
            edits += [self.insert] * 4 + [self.repeat, self.remove] * 2
        elif self.variation.chance(0.05):
            edits += [self.repeat, self.remove] * 2
        for _ in range(random.choice([1, 1, 1, 2, 2, 3, 5])):
            with suppress(NotPlain, IndexError, TypeError):  # this edit does not apply here
                script = random.choice(edits)(script, random.randrange(len(script.steps)))
        for _ in range(random.randrange(4) if is_stateful else 0):  # to see what became of it
            with suppress(NotPlain):
                script = self.insert(script, len(script.steps) - 1)
        return script._replace(steps=script.steps[:LONGEST])

    def fresh(self, step: Step, names: dict[str, str]) -> Step:
        names[step.name] = variable() if step.name else ""
        return step.renamed(names)

    def look_around(self, script: Script, index: int) -> None:
        objects = defaultdict(list)
        for step in script.steps[:index]:
            objects[step.label].append(step.name)
        values = [value for _, value in self.habits.values_of(script)]
        scalars = [value for value in values if type(value) in (int, float, str)]
        self.variation.nearby = Nearby(scalars, objects)

    def change_argument(self, script: Script, _: int) -> Script:
        index, position = self.random.choice(
            [
                (index, position)
                for index, step in enumerate(script.steps)
                for position, (value, slot, _) in enumerate(step.arguments)
                if getattr(value, "choices", True) or slot in self.habits.holds
            ]
        )
        step = script.steps[index]
        value, slot, _keyword = step.arguments[position]
        self.look_around(script, index)
        other = self.variation.vary(value, slot)
        return script.spliced(index, index + 1, step.passing(position, other))

    def resize_together(self, script: Script, _: int) -> Script:
        """Lists and text that may have to be as long as each other."""
        size = self.random.randint(1, 7)
        for index, step in enumerate(script.steps):
            for position, (value, slot, _keyword) in enumerate(step.arguments):
                if isinstance(value, (list, str)):
                    other = ((value + self.variation.vary(value, slot)) * size)[:size]
                    step = step.passing(position, other)
            script = script.spliced(index, index + 1, step)
        return script

    def borrow_keyword(self, script: Script, index: int) -> Script:
        """Pass an option that the suite passes elsewhere, or leave the last one out."""
        step = script.steps[index]
        _, donor = self.random.choice(self.donors[step.label])
        taken = {argument.slot for argument in step.arguments}
        extra = [one for one in donor.arguments if one.keyword and one.slot not in taken]
        extra = [one for one in extra if not VARIABLE.search(one.source())]
        is_shorter = len(donor.arguments) < len(step.arguments)
        arguments = step.arguments[:-1] if is_shorter else (*step.arguments, *extra[:1])
        return script.spliced(index, index + 1, step._replace(arguments=arguments))

    def relink(self, script: Script, _: int) -> Script:
        return self.random.choice(self.linkers).relink(script)

    def share(self, script: Script, index: int) -> Script:
        """Put one inner list or dict in two places."""
        step = script.steps[index]
        value, slot, _ = step.arguments[0]
        inner = list(self.habits.parts(value, slot))[1:]
        place, part = self.random.choice([one for one in inner if type(one[1]) in (list, dict)])
        twin = self.random.choice([one for at, one in inner if at == place and one is not part])
        shared = Step(variable(), place, "", (Argument(part, place),))

        def replaced(item: Any) -> Any:
            if item is part or item is twin:
                return Code(shared.name)
            if type(item) is dict:
                return {key: replaced(one) for key, one in item.items()}
            return type(item)(map(replaced, item)) if type(item) in (list, tuple) else item

        return script.spliced(index, index + 1, shared, step.passing(0, replaced(value)))

    def disturb(self, script: Script, index: int) -> Script:
        """Empty a list that went into a call or came out of one: an alias shows after that."""
        step = script.steps[index]
        clear = Step("", CLEAR, f"{step.name}{self.random.choice(step.containers)}.clear(", (), ")")
        if step.is_value:
            users = [at for at, other in enumerate(script.steps) if step.name in other.uses()]
            return script.spliced(users[0] + 1, users[0] + 1, clear)
        return script.spliced(index + 1, index + 1, clear, self.fresh(step, {}))

    def repeat(self, script: Script, index: int) -> Script:
        place = self.random.randint(index + 1, len(script.steps))
        return script.spliced(place, place, self.fresh(script.steps[index], {}))

    def remove(self, script: Script, index: int) -> Script:
        return shorter if (shorter := script.without(index)).steps else script

    def insert(self, script: Script, index: int) -> Script:
        """Take a call from any test, and aim it at this script's objects."""
        if not self.followers:
            return script
        seed, step = self.random.choice(self.random.choice(list(self.followers.values())))
        if seed.home != script.home or ("self." in step.source() and seed.owner != script.owner):
            return script
        steps = self.transplant(seed, step, script.steps[: index + 1], {})
        return script.spliced(index + 1, index + 1, *steps)

    def transplant(
        self, seed: Script, step: Step, earlier: tuple[Step, ...], names: dict[str, str]
    ) -> Iterator[Step]:
        """The step, after those steps of its own test that this script has no match for."""
        for needed in (one for one in seed.steps if one.name and one.name in step.uses()):
            if needed.name in names:
                continue
            matches = [one.name for one in earlier if one.label == needed.label and one.name]
            is_receiver = needed.name in step.before + step.after
            if matches and not needed.is_value and (is_receiver or self.variation.chance(0.7)):
                names[needed.name] = self.random.choice(matches)
            else:
                yield from self.transplant(seed, needed, earlier, names)
        yield self.fresh(step, names)

    def simpler(self, script: Script) -> Iterator[Script]:
        yield script._replace(steps=needed_by_the_last(script.steps))
        for index in reversed(range(len(script.steps))):
            if (shorter := script.without(index)).steps:
                yield shorter
            if script.steps[index].makes_an_object:
                yield bypassed(script, index)
        for index, step in enumerate(script.steps):
            slots = [argument.slot for argument in step.arguments]
            for position, (_, slot, keyword) in enumerate(step.arguments):
                if keyword or slots.count(slot) > 1:  # an option, or one of *args
                    rest = (*step.arguments[:position], *step.arguments[position + 1 :])
                    yield script.spliced(index, index + 1, step._replace(arguments=rest))
            for position, (value, slot, _) in enumerate(step.arguments):
                for other in self.variation.simpler(value, slot):
                    yield script.spliced(index, index + 1, step.passing(position, other))


def bypassed(script: Script, index: int) -> Script:
    """Less one object. What led to it leads to the one that it led to, or else nowhere."""
    gone = script.steps[index]
    others = script.spliced(index, index + 1)
    if gone.uses():
        names = {gone.name: gone.uses()[0]}
        return others._replace(steps=tuple(step.renamed(names) for step in others.steps))

    def unlinked(value: Any) -> Any:
        if isinstance(value, list):
            return [item for item in value if item != Code(gone.name)]
        return rebuilt(value, lambda leaf: None if leaf == Code(gone.name) else leaf)

    steps = []
    for step in others.steps:
        for position, argument in enumerate(step.arguments):
            if not step.is_call:
                step = step.passing(position, unlinked(argument.value))
        steps += [] if step.before.startswith(gone.name) else [step]
    return others._replace(steps=tuple(steps))


def needed_by_the_last(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    needed = set(steps[-1].uses())
    kept = [steps[-1]]
    for step in reversed(steps[:-1]):
        if step.name in needed:
            needed.update(step.uses())
            kept.append(step)
    return tuple(reversed(kept))


def is_about_an_object(script: Script, step: Step) -> bool:
    """A method's call, a call on a result, or the setting of a plain attribute such as a clock."""
    results = {other.name for other in script.steps if other.is_call}
    is_link = step.before.endswith("= ") and len(step.uses()) > 1
    has_receiver = bool(VARIABLE.search(step.before + step.after)) or "self." in step.source()
    return not is_link and (has_receiver or bool(results.intersection(step.uses())))
