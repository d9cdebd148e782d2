"""What an input makes the reference do: which statements run, and how its conditions come out.

The changed files are compiled with calls to a Trace around their statements and operands. Each
thing that happened is a *feature*: a piece of text whose first word says what kind it is.
"""

from __future__ import annotations

import ast
import builtins
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from typing import Any

from factorykit.holes.probe import suites
from factorykit.holes.probe.messages import Job

TRACE = "_holes_trace"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
SIZED = (str, bytes, list, tuple, dict, set, frozenset)
BRANCH = "branch"  # a statement ran, or a condition came out one way
BOUNDARY = "boundary"  # how two operands stood to each other
PATH = "path"  # how often and in what order
NEARNESS = "nearness"  # only guides the search towards a boundary
CLOSE_CALL = "the result hangs on how a float is rounded"


class Trace:
    def __init__(self) -> None:
        self.start(math.inf)

    def start(self, most_steps: float) -> None:
        self.steps_left = most_steps
        self.lines: set[str] = set()
        self.counts: Counter[str] = Counter()
        self.outcomes: dict[tuple[str, str], list[str]] = defaultdict(list)
        self.nearest: dict[str, float] = {}
        self.operands: dict[str, Any] = {}
        self.traits: set[str] = set()

    def statement(self, site: str, is_changed: bool) -> None:
        self.lines.add(site)
        if is_changed:
            self.counts[site] += 1
        self.steps_left -= 1
        if self.steps_left < 0:
            raise suites.Overrun

    def condition(self, site: str, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, *SIZED):
            self.outcomes[BRANCH, site].append(str(bool(value)))
        return value

    def left(self, site: str, value: Any) -> Any:
        self.operands[site] = value
        return value

    def compared(self, site: str, value: Any) -> Any:
        left = self.operands.get(site)
        if is_real(left) and is_real(value):
            self.note_gap(site, left, value)
        elif type(left) is type(value) is str:
            self.outcomes[BOUNDARY, site].append(sign(left, value))
        return value

    def note_gap(self, site: str, left: Any, right: Any) -> None:
        gap = abs(left - right)
        self.outcomes[BOUNDARY, site].append(sign(left, right) + "1" * (gap == 1))
        self.nearest[site] = min(gap, self.nearest.get(site, gap))
        if math.isclose(left, right) and (left * 64 % 1 or right * 64 % 1) and gap:
            self.traits.add(CLOSE_CALL)

    def divisor(self, site: str, value: Any) -> Any:
        left = self.operands.get(site)
        if type(left) is type(value) is int and value > 0:
            names = {value // 2: "half", value - 1: "most", 1: "one", 0: "none"}
            rest = left % value
            name = names.get(rest, sign(2 * rest, value))
            self.outcomes[BOUNDARY, site].append(name + "-" * (left < 0))
        return value

    def rounded(self, site: str, digits: int, value: Any) -> Any:
        if type(value) is float and is_real(value):
            rest = round(value * 10.0**digits % 1, 6)
            self.outcomes[BOUNDARY, site].append(sign(rest, 0.5))
            if rest == 0.5:
                self.traits.add(CLOSE_CALL)
        return value

    def features(self) -> Iterator[str]:
        for site, count in self.counts.items():
            yield f"{BRANCH} {site}"
            yield f"{PATH} {site} ran {min(count, 3)}"
        for (kind, site), outcomes in self.outcomes.items():
            seen = sorted(set(outcomes))
            yield from (f"{kind} {site} {outcome}" for outcome in seen)
            yield f"{PATH} {kind} {site} only {seen}"
            yield f"{PATH} {kind} {site} first {outcomes[0]}"
            yield f"{PATH} {kind} {site} last {outcomes[-1]}"
            yield from {f"{PATH} {kind} {site} {pair}" for pair in zip(outcomes, outcomes[1:])}
        for site, gap in self.nearest.items():
            yield f"{NEARNESS} {site} {int(gap).bit_length()}"


def is_real(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300


def sign(left: Any, right: Any) -> str:
    if left == right:
        return "="
    return "<" if left < right else ">"


class Tracer(ast.NodeTransformer):
    """Rewrites one file. Only the functions that hold a changed line give features."""

    def __init__(self, path: str, changed: set[int]) -> None:
        self.path = path
        self.changed = changed
        self.in_function = False
        self.is_changed = False

    def visit(self, node: ast.AST) -> Any:
        outer = self.in_function, self.is_changed
        if isinstance(node, FUNCTIONS):
            lines = range(node.lineno, (node.end_lineno or 0) + 1)
            self.in_function = True
            self.is_changed |= not self.changed.isdisjoint(lines)
        self.generic_visit(node)
        self.in_function, self.is_changed = outer
        if self.is_changed:
            self.watch_conditions(node)
            self.watch_operands(node)
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not self.in_function or not isinstance(node, ast.stmt) or is_docstring:
            return node
        site = f"{self.path}:{node.lineno}"
        note = ast.Expr(traced("statement", site, ast.Constant(self.is_changed)))
        return [ast.copy_location(note, node), node]

    def watch_conditions(self, node: ast.AST) -> None:
        if isinstance(node, (ast.If, ast.While, ast.IfExp)):
            node.test = self.condition(node.test)
        elif isinstance(node, ast.BoolOp):
            node.values = list(map(self.condition, node.values))
        elif isinstance(node, ast.comprehension):
            node.ifs = list(map(self.condition, node.ifs))

    def watch_operands(self, node: ast.AST) -> None:
        if isinstance(node, ast.Compare):
            node.left, *node.comparators = self.pairs("compared", [node.left, *node.comparators])
        elif isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Mod, ast.FloorDiv, ast.Div)):
            node.left, node.right = self.pairs("divisor", [node.left, node.right])
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            self.watch_call(node, node.func.id)

    def watch_call(self, node: ast.Call, name: str) -> None:
        if not node.args or any(isinstance(argument, ast.Starred) for argument in node.args):
            return
        if name in ("min", "max"):
            node.args = self.pairs("compared", node.args)
        elif name == "divmod":
            node.args = self.pairs("divisor", node.args)
        elif name == "round":
            digits = getattr(node.args[-1], "value", 0) if node.args[1:] else 0
            if isinstance(digits, int):
                node.args[0] = traced(
                    "rounded", self.site(node), ast.Constant(digits), node.args[0]
                )

    def condition(self, node: ast.expr) -> ast.expr:
        return ast.copy_location(traced("condition", self.site(node), node), node)

    def pairs(self, method: str, operands: list[ast.expr]) -> list[ast.expr]:
        """Each operand, reported with the one before it."""
        sites = [self.site(operand) for operand in operands]
        for index, site in enumerate(sites[1:]):
            operands[index] = traced("left", site, operands[index])
            operands[index + 1] = traced(method, site, operands[index + 1])
        return operands

    def site(self, node: ast.expr) -> str:
        return f"{self.path}:{node.lineno}:{node.col_offset}-{node.end_col_offset}"


def traced(method: str, site: str, *arguments: ast.expr) -> ast.expr:
    function = ast.Attribute(ast.Name(TRACE, ast.Load()), method, ast.Load())
    return ast.Call(function, [ast.Constant(site), *arguments], [])


def install(job: Job) -> Trace:
    """Trace the reference's changed files, which must not have been imported yet."""
    trace = Trace()
    setattr(builtins, TRACE, trace)
    get_code = SourceFileLoader.get_code

    def get_traced_code(loader: Any, module: str) -> Any:
        name = suites.name_in_workspace(loader.path)
        if name not in job.changed:
            return get_code(loader, module)
        tree = Tracer(name, job.changed[name]).visit(ast.parse(loader.get_data(loader.path)))
        return compile(ast.fix_missing_locations(tree), loader.path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = get_traced_code  # type: ignore[method-assign,assignment]
    return trace
