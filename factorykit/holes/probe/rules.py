"""The preconditions that requests commonly have, as rules that a suite's inputs may keep.

A rule is taken for a habit when all inputs of the suite keep it and they are enough, or nearly all
do and the request names it. A habit too many costs a test; one too few makes a test unfair.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, List, NamedTuple, Optional, Tuple

from factorykit.holes.probe.values import leaves

NEVER = 10**6  # examples enough: only the request's words can make it a habit
OUTWEIGH_A_STRAY = 5  # inputs that keep a rule, for each that breaks it
GRAPH = r"graph|\bedges?\b|cycl|circular|mutual"
ACYCLIC = r"acyclic|\bdag\b|\btrees?\b|topolog|(\bno|not|never|without) (\w+ ){0,2}(cycl|circular)"
Edges = List[Tuple[Any, Any]]
Verdict = Optional[bool]  # None where the rule does not apply


class Rule(NamedTuple):
    breach: str  # what a value that breaks it is or does
    holds: Callable[..., Verdict]
    examples: int
    words: str = ""  # in the request; for a relation, {0} and {1} stand for the parameters
    unless: str = ""  # words that allow a breach, in the request or the function's name
    names: str = ""  # for a relation: matches the two parameters, with a space between

    def judge(self, *values: Any) -> Verdict:
        try:
            return self.holds(*values)
        except (TypeError, ValueError, LookupError):
            return None

    def is_kept(self, examples: list[tuple[Any, ...]], is_named: bool) -> bool:
        verdicts = [self.judge(*example) for example in examples]
        kept, broken = verdicts.count(True), verdicts.count(False)
        if is_named:  # a stray test does not undo what the request says
            return kept >= OUTWEIGH_A_STRAY * broken
        return not broken and kept >= self.examples


def is_row(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and len(value) > 1


def ascends(items: Any) -> Verdict:
    return list(items) == sorted(items) if is_row(items) else None


def pair_ascends(items: Any) -> Verdict:
    return ascends(items) if len(items) == 2 else None


def pair_rises(items: Any) -> Verdict:
    return pair_ascends(items) and is_distinct(items)


def is_distinct(items: Any) -> Verdict:
    items = list(items.values()) if isinstance(items, dict) else items
    return len({*map(repr, items)}) == len(items) if is_row(items) else None


def is_a_permutation(items: Any) -> Verdict:
    numbers = sorted(leaves(items[:]))
    return numbers[0] in (0, 1) and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def is_rectangular(rows: Any) -> Verdict:
    return len(set(map(len, rows))) == 1 if is_row(rows) and all(map(is_listed, rows)) else None


def is_listed(value: Any) -> bool:
    return isinstance(value, (list, tuple))


def is_even(rows: Any) -> Verdict:
    """Its rows are of one kind, and those that are no records are of one length."""
    if not is_row(rows) or not any(isinstance(row, (list, tuple, dict)) for row in rows):
        return None
    return len({len(row) if is_listed(row) else type(row) for row in rows}) == 1


def has_content(items: Any) -> Verdict:
    is_filled = any(leaf not in ("", None) for leaf in leaves(items))
    return is_filled if is_listed(items) and items else None


def is_square(rows: Any) -> Verdict:
    return is_rectangular(rows) and len(rows) == len(rows[0])


def is_balanced(text: Any) -> Verdict:
    brackets = shorter = re.sub(r"[^()\[\]{}]", "", text)
    for _ in brackets:
        shorter = re.sub(r"\(\)|\[\]|\{\}", "", shorter)
    return not shorter if brackets else None


def is_one_expression(tokens: Any) -> Verdict:
    words = tokens.split() if isinstance(tokens, str) else list(map(str, tokens))
    numbers = [word for word in words if re.fullmatch(r"-?[\d.]+", word)]
    operators = [word for word in words if re.fullmatch(r"[-+*/%^]+", word)]
    return len(numbers) == len(operators) + 1 if numbers and words[1:] else None


def counts_what_follows(text: Any) -> Verdict:
    """As a script's input often starts with the number of its lines or words."""
    first, *lines = str.splitlines(text)
    return int(first) in (len(lines), len(lines[0].split()), len(" ".join(lines).split()))


def is_no_padded_number(text: Any) -> Verdict:
    return not re.search(r"(?<![\d.,])0\d", text) if re.search(r"\d", text) else None


def of_edges(test: Callable[[Edges], bool]) -> Callable[[Any], Verdict]:
    """For a dict of neighbours, a dict with pairs for keys, or a list of pairs or triples."""

    def holds(graph: Any) -> Verdict:
        edges = [(row[0], row[1]) for row in graph if is_row(row) and len(row) < 4]
        if isinstance(graph, dict) and not edges:
            edges = [(key, leaves(other)[0]) for key in graph for other in graph[key]]
        return test(edges) if edges else None

    return holds


def is_acyclic(edges: Edges) -> bool:
    for _ in range(len(edges)):  # an edge into a dead end is part of no cycle
        starts = {begin for begin, _ in edges}
        edges = [edge for edge in edges if edge[1] in starts]
    return not edges


def is_symmetric(edges: Edges) -> bool:
    return {edge[::-1] for edge in edges} == set(edges)


def is_simple(edges: Edges) -> bool:
    return len(set(map(frozenset, edges))) == len(edges)


def has_no_loop(edges: Edges) -> bool:
    return all(begin != end for begin, end in edges)


def is_connected(edges: Edges) -> bool:
    found = set(edges[0])
    for _ in edges:
        found.update(*[edge for edge in edges if found.intersection(edge)])
    return all(begin in found for begin, _ in edges)


def is_closed(graph: Any) -> Verdict:
    is_adjacency = isinstance(graph, dict) and not any(isinstance(v, str) for v in graph.values())
    has_its_ends = of_edges(lambda edges: all(end in graph for _, end in edges))
    return has_its_ends(graph) if is_adjacency else None


SORTED = r"\bsorted (list|array|seq)|(is|are|be) (already )?sorted|binary search|non-?decreasing"
SORTED += r"|(list|array|s) (\w+ ){0,3}(sorted|in (ascending|increasing))"
ANY_ORDER = r"any order|unsorted|not (\w+ )?sorted|^\w*(sort(?!ed)|is_?sorted|monoton|order)"
SPANS = r"interval|range|\bstart|\bspan"
UNIQUE = (
    r"((?<!number )of|\d) (distinct|unique|different) |(are|be|all) (distinct|unique|different)"
)
UNIQUE += r"|(\bno|not|without) (\w+ ){0,2}(duplicate|repeat)|permutation of"
REPEATS = r"(duplicat|repeat|loop)\w* (\w+ ){0,3}(may|allowed|can)|may (\w+ ){0,2}(repeat|duplicat)"
ABOUT_REPEATS = r"^\w*(uniq|dup|distinct)"
CONNECTED = r"(is|a|be) connected(?! comp)|spanning"
A_TEST_OF_IT = r"^(is_?|\w*(valid|check|correct|balanced|match))"  # it takes either kind
CONTROL = r"\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1a]"
RULES = [
    Rule("is out of order", ascends, 3, SORTED, ANY_ORDER),
    Rule("is out of order", lambda items: ascends(items[::-1]), 4, "descending", ANY_ORDER),
    Rule("ends before it starts", pair_ascends, 4, SPANS, GRAPH),
    Rule("ends where it starts", pair_rises, 6, r"\w < \w"),
    Rule("holds one value twice", is_distinct, NEVER, UNIQUE, rf"{REPEATS}|{ABOUT_REPEATS}"),
    Rule("is no permutation", is_a_permutation, NEVER, r"permutation of|exactly once"),
    Rule("has rows of several lengths", is_rectangular, 2, r"matrix|grid|table|\brows\b|pairs"),
    Rule("is not square", is_square, 3, r"square|\b(\w) ?(x|by|\*) ?\1\b"),
    Rule("has brackets that do not match", is_balanced, 1, "balanced", A_TEST_OF_IT),
    Rule("is not one expression", is_one_expression, NEVER, "polish|postfix|infix|expression"),
    Rule("starts with a wrong count", counts_what_follows, 1),
    Rule("holds a padded number", is_no_padded_number, 1, "", "leading zeros? (are|may)"),
    Rule("is zero", lambda n: n + 0 != 0, NEVER, r"non-? ?zero|(not|never) (be )?(zero|0)\b"),
    Rule("names a node that it lacks", is_closed, 1),
    Rule("has a cycle", of_edges(is_acyclic), NEVER, rf"{ACYCLIC}|depend|prerequisite"),
    Rule("has a one-way edge", of_edges(is_symmetric), 2, "undirected|symm"),
    Rule("has an edge twice", of_edges(is_simple), NEVER, "undirected|spanning", REPEATS),
    Rule("links a node to itself", of_edges(has_no_loop), NEVER, GRAPH, REPEATS),
    Rule("is not connected", of_edges(is_connected), NEVER, CONNECTED),
]
BLANKS = Rule("holds only blanks", has_content, 0)
FLAWS = [  # only a fix's own tests can show that these are inputs which matter to it
    Rule("has uneven rows", is_even, 0),
    Rule("holds a stray control character", lambda text: not re.search(CONTROL, text), 0),
]


def is_among(value: Any, items: Any) -> Verdict:
    is_a_collection = isinstance(items, (list, tuple, dict, set)) and items
    return value in leaves(items) if type(value) in (int, str) and is_a_collection else None


def fits_a_row(items: Any, rows: Any) -> Verdict:
    """As a table's headings do."""
    is_flat = is_listed(items) and not any(map(is_listed, items))
    return len(items) <= len(rows[0]) if is_flat and is_listed(rows[0]) else None


def is_above_all(limit: Any, items: Any) -> Verdict:
    """As the number of nodes is: an edge's third number is its weight."""
    rows = items if isinstance(items, list) else [items]
    numbers = leaves([row[:2] if is_listed(row) else row for row in rows])
    return bool(max(numbers) < limit) if type(limit) is int else None


INDEX = r"^(i|j|idx|index|pos\w*) "
COUNT = r"^(k|n|size|\w*count|num\w*|width|window) "
NETWORK = r"\w*(graph|edge|adj|node|path)"
NODE = r"(start|source|src|goal|target|end|dest\w*|root)(_?node)?"
ENDS = r"^(lo|low|lower|start|begin|first|left|min\w*) (hi|up|end|stop|last|right|max)"
RELATIONS = [
    Rule(
        "is not as long as", lambda a, b: len(a) == len(b) if a else None, 2, "(same|equal) length"
    ),
    Rule("is above", lambda a, b: bool(a + 0 <= b), 5, r"\b{0} ?<=? ?{1}\b", names=ENDS),
    Rule(
        "is no index of", lambda i, items: i < len(items), 5, r"\b{0} ?< ?len\({1}\)", names=INDEX
    ),
    Rule(
        "is more than the length of",
        lambda n, items: n <= len(items),
        4,
        r"\b{0} ?<= ?len\({1}\)",
        names=COUNT,
    ),
    Rule("is not the length of", lambda n, items: n + 0 == len(items), 2),
    Rule("is longer than the rows of", fits_a_row, 5),
    Rule("is not in", is_among, 5, r"\b{0} (is )?in {1}\b", names=f"^{NODE} {NETWORK}"),
    Rule("is not above all of", is_above_all, 5, r"< ?{0}\b", names=f"{COUNT}({NETWORK}|{NODE}$)"),
]
