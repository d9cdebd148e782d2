"""Scripts near the suite's own: other arguments, and other sequences of calls."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from factorykit.holes.probe.scripts import Script, Step
from factorykit.holes.probe.variation import Variation, is_number, values_of

LONGEST = 50


class Editor:
    def __init__(self, seeds: list[Script], variation: Variation) -> None:
        self.variation, self.random, self.numbers = variation, variation.random, count(1000)
        self.donors: dict[str, list[tuple[Script, Step]]] = {}  # by what they call
        for seed in seeds:
            for step in seed.steps:
                if not step.is_value:
                    self.donors.setdefault(step.label, []).append((seed, step))
        self.followers = {
            label: found
            for label, donors in self.donors.items()
            if (found := [pair for pair in donors if is_about_an_object(*pair)])
        }

    def vary(self, script: Script) -> Script:
        random = self.random
        stateful = any(is_about_an_object(script, step) for step in script.steps)
        edits = [self.change_argument] * 8 + [self.borrow_keyword, self.disturb]
        if stateful or random.random() < 0.1:
            edits += [self.insert] * 4 + [self.repeat, self.remove] * 2
        for _ in range(random.choice([1, 1, 1, 2, 2, 3, 5])):
            index = random.randrange(len(script.steps))
            script = random.choice(edits)(script, index)
        for _ in range(random.randrange(4) if stateful else 0):  # to see what became of the object
            script = self.insert(script, len(script.steps) - 1)
        return script._replace(steps=script.steps[:LONGEST])

    def fresh(self, step: Step, names: dict[str, str]) -> Step:
        names[step.name] = f"_v{next(self.numbers)}_" if step.name else ""
        return step.renamed(names)

    def change_argument(self, script: Script, _: int) -> Script:
        places = [
            (index, position)
            for index, step in enumerate(script.steps)
            for position, argument in enumerate(step.arguments)
            if getattr(argument.value, "choices", True)
        ]
        if not places:
            return script
        index, position = self.random.choice(places)
        value, slot, _keyword = script.steps[index].arguments[position]
        nearby = [one for _, one in values_of(script) if is_number(one)]
        other = self.variation.vary(value, slot, nearby)
        return script.spliced(index, index + 1, script.steps[index].given(position, other))

    def borrow_keyword(self, script: Script, index: int) -> Script:
        """Pass an option that the suite passes elsewhere, or leave the last one out."""
        step = script.steps[index]
        if step.label not in self.donors or step.is_value:
            return script
        _, donor = self.random.choice(self.donors[step.label])
        taken = {argument.slot for argument in step.arguments}
        extra = [one for one in donor.arguments if one.keyword and one.slot not in taken]
        extra = [one for one in extra if "_v" not in repr(one.value)]
        shorter = len(donor.arguments) < len(step.arguments)
        arguments = step.arguments[:-1] if shorter else (*step.arguments, *extra[:1])
        return script.spliced(index, index + 1, step._replace(arguments=arguments))

    def disturb(self, script: Script, index: int) -> Script:
        """Empty a list that went into a call or came out of one: an alias shows after that."""
        step = script.steps[index]
        if not step.containers or len(script.steps) < 2:
            return script
        clear = Step(
            "", "clear", f"{step.name}{self.random.choice(step.containers)}.clear(", (), ")"
        )
        if step.is_value:
            users = [at for at, other in enumerate(script.steps) if step.name in other.uses()]
            return script.spliced(users[0] + 1, users[0] + 1, clear) if users else script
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
        seed, step = self.random.choice(self.followers[self.random.choice(list(self.followers))])
        if "self." in step.source() and seed.owner != script.owner:
            return script
        names: dict[str, str] = {}
        steps = list(self.transplant(seed, step, script.steps[: index + 1], names))
        return script.spliced(index + 1, index + 1, *steps)

    def transplant(
        self, seed: Script, step: Step, earlier: tuple[Step, ...], names: dict[str, str]
    ) -> Iterator[Step]:
        """The step, after those steps of its own test that this script has no match for."""
        for needed in (one for one in seed.steps if one.name and one.name in step.uses()):
            matches = [one.name for one in earlier if one.label == needed.label and one.name]
            is_receiver = needed.name in step.before + step.after
            if needed.name in names:
                continue
            if matches and not needed.is_value and (is_receiver or self.random.random() < 0.7):
                names[needed.name] = self.random.choice(matches)
            else:
                yield from self.transplant(seed, needed, earlier, names)
        yield self.fresh(step, names)

    def simpler(self, script: Script) -> Iterator[Script]:
        yield script._replace(steps=needed_by_the_last(script.steps))
        for index in reversed(range(len(script.steps))):
            if (shorter := script.without(index)).steps:
                yield shorter
        for index, step in enumerate(script.steps):
            slots = [argument.slot for argument in step.arguments]
            for position, (_, slot, keyword) in enumerate(step.arguments):
                if keyword or slots.count(slot) > 1:  # an option, or one of *args
                    rest = (*step.arguments[:position], *step.arguments[position + 1 :])
                    yield script.spliced(index, index + 1, step._replace(arguments=rest))
            for position, (value, slot, _) in enumerate(step.arguments):
                for other in self.variation.simpler(value, slot):
                    yield script.spliced(index, index + 1, step.given(position, other))


def needed_by_the_last(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    needed, kept = set(steps[-1].uses()), [steps[-1]]
    for step in reversed(steps[:-1]):
        if step.name in needed:
            needed.update(step.uses())
            kept.append(step)
    return tuple(reversed(kept))


def is_about_an_object(script: Script, step: Step) -> bool:
    made = {other.name for other in script.steps if not other.is_value}
    return bool(made.intersection(step.uses())) or "self." in step.source()
