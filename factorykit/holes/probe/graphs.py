"""Inputs as graphs: objects that link to each other, and plain values that list edges."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from factorykit.holes.probe import suites
from factorykit.holes.probe.tracing import sign

Edges = list[tuple[Any, Any]]
MOST_OBJECTS = 60
CYCLE = "its objects form a cycle"
SHARED = "an object is reached in two ways"
ORDER = "its linked objects are in another order"
MIRRORED = "each {} has a link back in {}"
ONE_WAY = "a {} has no link back in {}"


def edges_of(value: Any) -> Edges:
    """Of a dict of neighbours, a dict with pairs for keys, or a list of pairs or triples."""
    if isinstance(value, dict) and all(
        isinstance(one, (list, set, dict)) for one in value.values()
    ):
        return [(key, first(other)) for key, others in value.items() for other in others]
    if isinstance(value, (dict, list, set)):
        rows = [row for row in value if isinstance(row, (tuple, list)) and len(row) in (2, 3)]
        return [(row[0], row[1]) for row in rows]
    return []


def first(neighbour: Any) -> Any:
    """A neighbour may come with a weight."""
    return neighbour[0] if isinstance(neighbour, (tuple, list)) and neighbour else neighbour


def reachable(edges: Edges, start: Any) -> set[Any]:
    """By one edge or more."""
    found: set[Any] = set()
    front = {start}
    while front := {end for begin, end in edges if begin in front} - found:
        found |= front
    return found


def is_acyclic(edges: Edges) -> bool:
    while len(rest := without_sources(edges)) < len(edges):
        edges = rest
    return not edges


def without_sources(edges: Edges) -> Edges:
    ends = {end for _, end in edges}
    return [(begin, end) for begin, end in edges if begin in ends]


def reversed_edges(edges: Edges) -> Edges:
    return [(end, begin) for begin, end in edges]


def is_connected(edges: Edges) -> bool:
    both = edges + reversed_edges(edges)
    return reachable(both, edges[0][0]) == {begin for begin, _ in both}


def has_negative_cycle(lengths: dict[tuple[Any, Any], float]) -> bool:
    best: dict[Any, float] = defaultdict(float)
    for _ in range(len(lengths) + 1):
        before = dict(best)
        for (begin, end), length in lengths.items():
            best[end] = min(best[end], best[begin] + length)
    return best != before


def held(value: Any) -> list[Any]:
    """The objects that a value is, or directly holds."""
    items = value if isinstance(value, (list, tuple, set, dict)) else [value]
    return [item for item in items if suites.is_custom(item) and hasattr(item, "__dict__")]


class Web:
    """The objects in the arguments of one call."""

    def __init__(self, arguments: list[Any]) -> None:
        self.arguments = arguments
        self.objects = {id(one): one for argument in arguments for one in held(argument)}
        self.links: dict[str, Edges] = defaultdict(list)
        waiting = list(self.objects.values())
        while waiting and len(self.objects) < MOST_OBJECTS:
            owner = waiting.pop()
            for name, member in vars(owner).items():
                for other in held(member):
                    self.links[name].append((id(owner), id(other)))
                    if id(other) not in self.objects:
                        self.objects[id(other)] = other
                        waiting.append(other)

    def traits(self) -> Iterator[str]:
        """What is remarkable in its shape. The suite's habit is to lack what it never shows."""
        if is_repeated(containers(self.arguments)):
            yield "one list or dict is in two places"
        yield from self.listing_traits()
        backward = set()
        for (name, edges), (other, back) in product(sorted(self.links.items()), repeat=2):
            if set(reversed_edges(edges)) <= set(back):
                yield MIRRORED.format(name, other)
                backward.update([other] if name < other else [])
        for name, other in product(self.links, self.names()):
            if not set(reversed_edges(self.links[name])) <= set(self.links.get(other, [])):
                yield ONE_WAY.format(name, other)
        forward = [edge for name in self.links.keys() - backward for edge in self.links[name]]
        if any(begin == end for begin, end in forward):
            yield "an object links to itself"
        if not is_acyclic(forward):
            yield CYCLE
        elif is_repeated(end for _, end in forward):
            yield SHARED
        if is_repeated(forward):
            yield "two objects are linked twice"
        yield from self.value_traits(forward)

    def names(self) -> set[str]:
        return {name for one in self.objects.values() for name in vars(one)}

    def listing_traits(self) -> Iterator[str]:
        edges = {edge for group in self.links.values() for edge in group}
        for argument in self.arguments:
            if isinstance(argument, list) and held(argument):
                if is_repeated(map(id, held(argument))):
                    yield "a list holds one object twice"
                elif len(held(argument)) < len(self.objects):
                    yield "a list leaves linked objects out"
            elif isinstance(argument, dict) and self.objects:
                pairs = {(id(begin), id(end)) for begin, end in edges_of(argument)}
                if pairs != edges:
                    yield "a dict's pairs are not the objects' links"

    def value_traits(self, forward: Edges) -> Iterator[str]:
        for field in self.names():
            values = {key: vars(one).get(field) for key, one in self.objects.items()}
            kinds = set(map(type, values.values()))
            if kinds == {str} and is_repeated(values.values()):
                yield f"two objects have one {field}"
            if kinds in ({int}, {float}):
                for name, edges in self.links.items():
                    for begin, end in edges:
                        for below in {end} | reachable(forward, end):
                            yield f"{ORDER}: {field} {sign(values[begin], values[below])} {name}'s"


def containers(values: Iterable[Any], depth: int = 0) -> Iterator[int]:
    for value in values:
        if isinstance(value, (list, dict, set)):
            yield id(value)
        if isinstance(value, (list, dict, tuple)) and depth < 4:
            yield from containers(value.values() if isinstance(value, dict) else value, depth + 1)


def is_repeated(values: Iterable[Any]) -> bool:
    return any(count > 1 for count in Counter(values).values())
