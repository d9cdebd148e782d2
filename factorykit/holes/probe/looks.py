"""What an assertion looks at. A new test looks at the same, and at nothing more."""

from __future__ import annotations

import ast
import re
from typing import Callable, NamedTuple

from factorykit.holes.probe.scripts import ASIDE, LOOK, RULE
from factorykit.holes.probe.values import callee_of, value_of

# What an expression holds, from least to most likely to be the result under test.
DATA, THING, RESULT = range(3)
Weigh = Callable[[ast.expr], int]

EQUAL = "equal|equals|(list|dict|tuple|set|sequence|multiline)equal"
FORMS = {
    EQUAL: "{} == {}",
    "almostequal": "{} == approx({})",
    "countequal": "sorted({}, key=repr) == sorted({}, key=repr)",
    "notequal": "{} != {}",
    "true|false": "{}",
    "is": "{} is {}",
    "isnot": "{} is not {}",
    "isnone": "{} is None",
    "isnotnone": "{} is not None",
    "in": "{} in {}",
    "notin": "{} not in {}",
    "(not)?isinstance": "isinstance({}, {})",
    "less": "{} < {}",
    "lessequal": "{} <= {}",
    "greater": "{} > {}",
    "greaterequal": "{} >= {}",
    "(not)?regex": "__import__('re').search({1}, {0})",
}
SLIGHT = 1e-6  # any float may be off by so much


class Look(NamedTuple):
    node: ast.expr
    kind: str = LOOK
    tolerance: ast.expr | None = None


def expression(template: str, *parts: ast.expr) -> ast.expr:
    return ast.parse(template.format(*(f"({ast.unparse(p)})" for p in parts)), mode="eval").body


def claim_of(node: ast.stmt) -> ast.expr | None:
    """What a statement asserts, as an expression; None if it is no assertion that we know."""
    if isinstance(node, ast.Assert):
        return node.test
    if not (isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call)):
        return None
    name = callee_of(call).lower().replace("_", "")
    for pattern, form in FORMS.items():
        if re.fullmatch(f"assert({pattern})", name) and len(call.args) >= form.count("{"):
            if name == "assertalmostequal":
                given = {word.arg: word.value for word in call.keywords}
                places = [*call.args[2:3], given.get("places", ast.Constant(7))][0]
                delta = given.get("delta", expression("10 ** -{}", places))
                return expression("{} == approx({}, abs={})", *call.args[:2], delta)
            claim = expression(form, *call.args)
            return (
                expression("not {}", claim) if re.match("assert(false|not(is|re))", name) else claim
            )
    return None


def nearness(claim: ast.expr) -> tuple[list[ast.expr], ast.expr] | None:
    """Two numbers that are to be close, and by how much, however that is spelt."""
    sides = [claim.left, *claim.comparators] if isinstance(claim, ast.Compare) else [claim]
    for side in sides:
        if not isinstance(side, ast.Call) or not side.args:
            continue
        name, first = callee_of(side), side.args[0]
        given = {str(word.arg)[:3]: word.value for word in side.keywords}
        tolerance = given.get("abs", ast.Constant(SLIGHT))
        if name in ("approx", "isclose"):
            others = [one for one in sides if one is not side]
            pair = [*others, first] if others else side.args[:2]
            if "rel" in given:
                tolerance = expression("-{}", given["rel"])  # a share of the value
            return pair, tolerance
        is_gap = re.match(r"(math\.f)?abs\(.* - .*\) <", ast.unparse(claim))
        if is_gap and isinstance(first, ast.BinOp) and isinstance(first.op, ast.Sub):
            return [first.left, first.right], sides[1]
    return None


def looks_in(claim: ast.expr, weigh: Weigh, is_helper: Callable[[ast.expr], bool]) -> list[Look]:
    """`is_helper` knows the functions that the tests define."""
    if isinstance(claim, ast.BoolOp) and isinstance(claim.op, ast.And):
        return [look for part in claim.values for look in looks_in(part, weigh, is_helper)]
    if near := nearness(claim):
        return [Look(max(near[0], key=weigh), LOOK, near[1])]
    is_negated = isinstance(claim, ast.UnaryOp) and isinstance(claim.op, ast.Not)
    inner = claim.operand if is_negated and isinstance(claim, ast.UnaryOp) else claim
    truth = Look(expression("bool({})", inner))

    if isinstance(inner, ast.Compare):
        sides = [inner.left, *inner.comparators]
        results = [side for side in sides if weigh(side) == RESULT]
        asides = [Look(side, ASIDE) for side in results[:1]]
        operators = {type(operator) for operator in inner.ops}
        if operators <= {ast.Eq, ast.Is} and not is_negated and results != sides:
            return [Look(side) for side in results or [max(sides, key=weigh)]]
        is_search = operators <= {ast.In, ast.NotIn} and weigh(sides[1]) > weigh(sides[0])
        if is_search or ast.unparse(sides[1]) == "None":
            return [truth, *asides]
        # A bound such as `< 10` is true of this input alone.
        bounds = [value_of(side) for side in sides if weigh(side) == DATA]
        return [Look(claim, RULE), *asides] if all(one == 0 for one in bounds) else asides
    given = inner.args if isinstance(inner, ast.Call) and is_helper(inner.func) else []
    if results := [one for one in given if weigh(one) == RESULT]:
        return [Look(claim, RULE), Look(results[0], ASIDE)]
    return [truth]


class Refusal(NamedTuple):
    error: ast.expr
    phrase: ast.expr | None
    call: ast.expr | None  # where it is not the block of a `with`


def refusal_of(node: ast.expr) -> Refusal | None:
    """For `raises` and `assertRaises`, in each of their forms."""
    if not isinstance(node, ast.Call) or not node.args:
        return None
    name, (error, *rest) = callee_of(node), node.args
    if name not in ("raises", "assertRaises", "assertRaisesRegex"):
        return None
    phrase = next((word.value for word in node.keywords if word.arg == "match"), None)
    if name.endswith("Regex") and rest:
        phrase = rest.pop(0)
    return Refusal(error, phrase, ast.Call(rest[0], rest[1:], node.keywords) if rest else None)
