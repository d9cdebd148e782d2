"""One call by a test, as a step of its transcript."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from factorykit.holes.probe.scripts import NotPlain, Step
from factorykit.holes.probe.transcript import Transcript

# How a special method is spelt: before, between and after its arguments.
OPERATORS = {
    "__call__": ("{}(", ", ", ")"),
    "__len__": ("len({}", "", ")"),
    "__iter__": ("list({}", "", ")"),
    "__contains__": ("", "", " in {}"),
    "__getitem__": ("{}[", "", "]"),
    "__setitem__": ("{}[", "] = ", ""),
    "__delitem__": ("del {}[", "", "]"),
}


@dataclass
class Callee:
    function: Any
    name: str
    is_helper: bool  # it belongs to the suite, not to the workspace
    owner: type | None = None  # of a static method
    bound: bool = False  # its first argument is the receiver
    wrapper: Any = None  # what stands in its place

    @property
    def awaits(self) -> bool:
        return inspect.iscoroutinefunction(self.function)


class Call:
    def __init__(self, transcript: Transcript, callee: Callee) -> None:
        self.transcript, self.callee = transcript, callee
        self.label: str = callee.function.__qualname__
        self.index: int | None = None  # of its step, if it could be written down
        self.receiver: Any = callee.owner

    def begin(self, args: Any, keywords: Any) -> None:
        with suppress(NotPlain, TypeError, ValueError):  # the test goes on, without this step
            self.transcript.read_gauges(by_test=True)
            self.transcript.steps.append(self.step(args, keywords))
            self.index = len(self.transcript.steps) - 1

    def step(self, args: Any, keywords: Any) -> Step:
        callee, transcript = self.callee, self.transcript
        if callee.bound and args:
            self.receiver = args[0]
        if callee.name == "__init__":
            self.label = type(self.receiver).__name__
        elif callee.is_helper and args and inspect.isfunction(args[0]):
            self.label += f" {args[0].__name__}"  # each scenario takes arguments of its own
        before, between, after = self.spelling()
        names = parameter_names(callee.function, len(args))
        given = [(name, "", value) for name, value in zip(names, args)][callee.bound :]
        given += [(key, key, value) for key, value in keywords.items()]
        arguments = [
            transcript.argument(one, f"{self.label}.{name}", key) for name, key, one in given
        ]
        name = "" if callee.name in ("__setitem__", "__delitem__") else transcript.variable()
        return Step(
            name, self.label, "await " * callee.awaits + before, tuple(arguments), after, between
        )

    def spelling(self) -> list[str]:
        name, find = self.callee.name, self.transcript.names.find
        if name == "__init__":
            return [f"{find(type(self.receiver))}(", ", ", ")"]
        if self.receiver is None:
            return [f"{find(self.callee.wrapper)}(", ", ", ")"]
        receiver = self.transcript.receiver(self.receiver)
        return [part.format(receiver) for part in OPERATORS.get(name, (f"{{}}.{name}(", ", ", ")"))]

    def end(self, results: list[Any]) -> None:
        """`results` is empty if it raised."""
        transcript = self.transcript
        if self.index is not None and results:
            step = transcript.steps[self.index]
            value = self.receiver if self.callee.name == "__init__" else results[0]
            if isinstance(value, Iterator) and self.callee.name not in ("__iter__", "__init__"):
                step = step._replace(before=f"list({step.before}", after=f"{step.after})")
            elif step.name:
                transcript.adopt(step.name, value, self.label)
                step = step._replace(containers=tuple(transcript.containers(value)))
            transcript.steps[self.index] = step
        transcript.read_gauges(by_test=False)

    def phrases(self, error: Exception) -> list[str]:
        """The parts of an error's wording that the suite spells out, and so presumably checks."""
        source = "" if self.index is None else self.transcript.steps[self.index].source()
        quoted = [text for text in self.transcript.texts if text in str(error)]
        return [
            text for text in quoted if len(text) > 5 and " " in text.strip() and text not in source
        ]


def parameter_names(function: Any, count: int) -> list[str]:
    """A name for each positional argument. Those that go to *args share one."""
    parameters = inspect.signature(function).parameters.values()
    names = [one.name for one in parameters if one.kind <= one.VAR_POSITIONAL]
    return names + names[-1:] * count
