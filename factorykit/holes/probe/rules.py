"""The preconditions that requests commonly have, as rules that a suite's inputs may keep.

A rule is taken for a habit when all inputs of the suite keep it and they are enough, or nearly all
do and the request names it. A habit too many costs a test; one too few makes a test unfair.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple, Optional

from factorykit.holes.probe import graphs
from factorykit.holes.probe.scripts import Code, leaves, literal

NEVER = 10**6  # examples enough: only the request's words can make it a habit
GRAPH = r"graph|\bedges?\b|cycl|circular|mutual"
ACYCLIC = r"acyclic|\bdag\b|\btrees?\b|topolog|(\bno|not|never|without) (\w+ ){0,2}(cycl|circular)"
A_TEST_OF_IT = r"^is_?|valid|check|correct|balanced|match"  # such a function takes either kind
Verdict = Optional[bool]  # None where the rule does not apply


class Rule(NamedTuple):
    breach: str  # what a value that breaks it is or does
    holds: Callable[..., Verdict]
    examples: int
    words: str = ""
    unless: str = ""  # matches the function's name
    names: str = ""  # for a relation: matches the two parameters, with a space between

    def judge(self, *values: Any) -> Verdict:
        try:
            return self.holds(*values)
        except (TypeError, ValueError, LookupError):
            return None


def is_row(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and len(value) > 1


def ascends(items: Any) -> Verdict:
    return list(items) == sorted(items) if is_row(items) else None


def descends(items: Any) -> Verdict:
    return ascends(items[::-1])


def pair_ascends(items: Any) -> Verdict:
    return ascends(items) if len(items) == 2 else None


def pair_rises(items: Any) -> Verdict:
    return pair_ascends(items) and pair_differs(items)


def pair_differs(items: Any) -> Verdict:
    return items[0] != items[1] if isinstance(items, tuple) and len(items) in (2, 3) else None


def is_distinct(items: Any) -> Verdict:
    items = list(items.values()) if isinstance(items, dict) else items
    return len({*map(literal, items)}) == len(items) if is_row(items) else None


def is_a_permutation(items: Any) -> Verdict:
    numbers = sorted(leaves(items))
    if not isinstance(items, (list, tuple)) or not numbers:
        return None
    return numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def is_rectangular(rows: Any) -> Verdict:
    if not is_row(rows) or not all(isinstance(row, (list, tuple)) for row in rows):
        return None
    return len(set(map(len, rows))) == 1


def is_square(rows: Any) -> Verdict:
    if not isinstance(rows, list) or not rows or not all(isinstance(row, list) for row in rows):
        return None
    return set(map(len, rows)) == {len(rows)}


def is_a_palindrome(items: Any) -> Verdict:
    return items == items[::-1] if len(items) > 1 else None


def is_balanced(text: Any) -> Verdict:
    brackets = re.sub(r"[^()\[\]{}]", "", text)
    if not brackets:
        return None
    while (shorter := re.sub(r"\(\)|\[\]|\{\}", "", brackets)) != brackets:
        brackets = shorter
    return not brackets


def has_tight_brackets(text: Any) -> Verdict:
    if "(" not in text or not isinstance(text, str):
        return None
    heads = [text[: space.start()] for space in re.finditer(" ", text)]
    return all(head.count("(") == head.count(")") for head in heads)


def expression(tokens: Any) -> str:
    """With `n` for each number and `o` for each operator; empty if it is no arithmetic."""
    words = tokens.split() if isinstance(tokens, str) else list(map(str, tokens))
    words = [word for word in words if word not in ("(", ")")]
    if len(words) < 2 or not all(re.fullmatch(r"-?[\d.]+|[-+*/%^]+", word) for word in words):
        return ""
    return "".join("n" if word[-1].isdigit() else "o" for word in words)


def is_one_expression(tokens: Any) -> Verdict:
    form = expression(tokens)
    return form.count("n") == form.count("o") + 1 if form else None


def is_infix(tokens: Any) -> Verdict:
    form = expression(tokens)
    return bool(re.fullmatch("n(on)*", form)) if form else None


def counts_what_follows(text: Any) -> Verdict:
    """As a script's input often starts with the number of its lines or words."""
    first, *lines = str.splitlines(text) or [""]
    if not lines or not first.isdecimal():
        return None
    return int(first) in (len(lines), len(" ".join(lines).split()), len(lines[0].split()))


def is_no_padded_number(text: Any) -> Verdict:
    numbers = re.findall(r"(?<![\d.,])\d+", text)
    return not any(len(one) > 1 and one[0] == "0" for one in numbers) if numbers else None


def holds_no_zero(text: Any) -> Verdict:
    numbers = re.findall(r"\d+", text)
    return all(map(int, numbers)) if numbers else None


def starts_above_zero(digits: Any) -> Verdict:
    return digits[0] != 0 if is_row(digits) and type(digits[0]) is int else None


def is_even(number: Any) -> Verdict:
    return number % 2 == 0 if type(number) is int else None


def is_odd(number: Any) -> Verdict:
    return number % 2 == 1 if type(number) is int else None


def is_nonzero(number: Any) -> Verdict:
    return number != 0 if type(number) in (int, float) else None


def has_even_length(items: Any) -> Verdict:
    return len(items) % 2 == 0


def is_closed(graph: Any) -> Verdict:
    edges = graphs.edges_of(graph) if isinstance(graph, dict) else []
    if not any(begin in graph for begin, _ in edges):
        return None
    return all(end in graph for _, end in edges)


def of_edges(test: Callable[[graphs.Edges], bool]) -> Callable[[Any], Verdict]:
    return lambda graph: test(edges) if (edges := graphs.edges_of(graph)) else None


def is_symmetric(edges: graphs.Edges) -> bool:
    return set(edges) == set(graphs.reversed_edges(edges))


def is_simple(edges: graphs.Edges) -> bool:
    return not graphs.is_repeated(map(frozenset, edges))


def has_no_loop(edges: graphs.Edges) -> bool:
    return all(begin != end for begin, end in edges)


def has_shortest_paths(lengths: Any) -> Verdict:
    if not isinstance(lengths, dict) or not graphs.edges_of(list(lengths)):
        return None
    return not graphs.has_negative_cycle(lengths)


SORTED = r"sorted|ascending|increasing order|non-?decreasing|\bordered|binary search"
SORTS = r"sort(?!ed)|is_?sorted|monoton|order"
SPANS = r"interval|range|\bstart|\bspan"
UNIQUE = r"distinct|unique|(\bno|not|without) (\w+ ){0,2}(duplicate|repeat)|permutation|different"
RULES = [
    Rule("is out of order", ascends, 3, SORTED, SORTS),
    Rule("is out of order", descends, 4, r"descending|decreasing|non-?increasing", SORTS),
    Rule("ends before it starts", pair_ascends, 4, SPANS),
    Rule("ends where it starts", pair_rises, 6, SPANS),
    Rule("holds one value twice", is_distinct, NEVER, UNIQUE, r"uniq|dup|distinct"),
    Rule("is no permutation", is_a_permutation, NEVER, r"permutation of|exactly once"),
    Rule("has rows of several lengths", is_rectangular, 2, r"matrix|grid|table|\brows\b|pairs"),
    Rule("is not square", is_square, 3, r"square|\b(\w) ?(x|by|\*) ?\1\b"),
    Rule("is no palindrome", is_a_palindrome, 4, r"palindrom", A_TEST_OF_IT),
    Rule("has brackets that do not match", is_balanced, 1, "balanced", A_TEST_OF_IT),
    Rule("has a space within brackets", has_tight_brackets, 2),
    Rule("is not one expression", is_one_expression, 1, "polish|postfix|infix|expression"),
    Rule("has an operator out of place", is_infix, 1, "infix"),
    Rule("starts with a wrong count", counts_what_follows, 1),
    Rule("holds a number that starts with 0", is_no_padded_number, 1),
    Rule("holds a zero", holds_no_zero, 1),
    Rule("starts with 0", starts_above_zero, NEVER, r"digits"),
    Rule("is odd", is_even, NEVER, r"(an|is|be|positive) even"),
    Rule("is even", is_odd, NEVER, r"(an|is|be|positive) odd"),
    Rule("is zero", is_nonzero, NEVER, r"non-? ?zero|(not|never) (be )?(zero|0)\b"),
    Rule("has an odd length", has_even_length, 8, r"even (number of|length)"),
    Rule("names a node that it lacks", is_closed, 1),
    Rule("has a cycle", of_edges(graphs.is_acyclic), NEVER, rf"{ACYCLIC}|depend|prerequisite"),
    Rule("has a one-way edge", of_edges(is_symmetric), 2, r"undirected|symmetric"),
    Rule("has an edge twice", of_edges(is_simple), NEVER, r"undirected|spanning"),
    Rule("links a node to itself", of_edges(has_no_loop), NEVER, GRAPH),
    Rule("is not connected", of_edges(graphs.is_connected), NEVER, r"connected|spanning"),
    Rule("has a negative cycle", has_shortest_paths, 1),
]


def is_scalar(value: Any) -> bool:
    return type(value) in (int, float, str)


def are_numbers(*values: Any) -> bool:
    return all(type(value) in (int, float) for value in values)


def is_as_long(one: Any, other: Any) -> Verdict:
    return len(one) == len(other) if one or other else None


def is_at_most(one: Any, other: Any) -> Verdict:
    return one <= other if are_numbers(one, other) else None


def differs(one: Any, other: Any) -> Verdict:
    is_comparable = is_scalar(one) or isinstance(one, Code)
    return one != other if is_comparable and type(one) is type(other) else None


def is_an_index(index: Any, items: Any) -> Verdict:
    return index < len(items) if type(index) is int and items else None


def is_a_count(count: Any, items: Any) -> Verdict:
    return count <= len(items) if type(count) is int and items else None


def is_the_length(count: Any, items: Any) -> Verdict:
    return count == len(items) if type(count) is int and items else None


def is_among(value: Any, items: Any) -> Verdict:
    is_collection = isinstance(items, (list, tuple, dict, set)) and items
    return value in leaves(items) if is_scalar(value) and is_collection else None


def is_above_all(limit: Any, items: Any) -> Verdict:
    if type(limit) is not int or not isinstance(items, (list, dict)) or not items:
        return None
    edges = graphs.edges_of(items)
    return bool(max(leaves(edges or list(items))) < limit)


INDEX = r"^(i|j|idx|index|pos\w*) "
COUNT = r"^(k|n|size|\w*count|num\w*|width|window) "
NETWORK = r"\w*(graph|edge|adj|node|path)"
ENDS = r"^(lo|low|lower|start|begin|first|left|min\w*) "
NODES = r"^(start|source|src|goal|target|end|dest\w*|root)(_?node)? "
# Between two arguments. In `words`, {0} and {1} stand for the parameters.
RELATIONS = [
    Rule("is not as long as", is_as_long, 2, "(same|equal) length"),
    Rule("is above", is_at_most, 5, r"\b{0} ?<=? ?{1}\b", names=ENDS),
    Rule("is the same as", differs, NEVER, r"\b{0} ?(!=|<) ?{1}\b", names=NODES + NODES[1:-1]),
    Rule("is no index of", is_an_index, 5, r"\b{0} ?< ?len\({1}\)", names=INDEX),
    Rule("is more than the length of", is_a_count, 4, r"\b{0} ?<= ?len\({1}\)", names=COUNT),
    Rule("is not the length of", is_the_length, 2),
    Rule("is not in", is_among, 5, r"\b{0} (is )?in {1}\b", names=NODES + NETWORK),
    Rule("is not above all of", is_above_all, 5, r"< ?{0}\b", names=COUNT + NETWORK),
]
