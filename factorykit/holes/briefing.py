"""What the probe is told of a task: read from its request, its tests and its reference."""

from __future__ import annotations

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import decode_source
from pathlib import PurePosixPath

from factorykit.base.core import conventions
from factorykit.holes import mutants
from factorykit.holes.grading import Examiner, Files, is_code
from factorykit.holes.mutants import FUNCTIONS
from factorykit.holes.probe.scripts import GENERATED, Brief, Parameter

LONGEST_CONSTANT = 30
MOST_FILES = 20  # in a workspace that is small enough to be read whole


def job_for(examiner: Examiner, roots: list[str]) -> Brief:
    task, pinned = examiner.task, examiner.task.pinned_files()
    files = hidden_tests(examiner)
    public = public_tests(examiner, pinned[task.acceptance].data)
    sources = [pinned[name].data for name in [task.acceptance, *files]]
    tests = list(authors_nodes(parsed([*sources, *map(examiner.before, public)])))
    changed = changed_lines(examiner, {}, examiner.reference)
    code = {name: parsed([examiner.source(examiner.reference, name)])[0] for name in changed}
    near = [node for name in code for node in nodes_near(code[name], changed[name])]
    docstrings = [text for node in near if (text := docstring_of(node))]
    others = list(filter(is_code, examiner.baseline.keys() - changed.keys()))
    modules = parsed(map(examiner.before, sorted(others) if len(others) < MOST_FILES else []))
    definitions = [node for tree in [*modules, *code.values()] for node in ast.walk(tree)]
    quoted = re.findall(r"""[`'"]([^`'"\n]{1,30})[`'"]""", task.request)
    return Brief(
        suite=task.acceptance,
        files=files,
        public=public,
        uses_pytest=b"pytest" in pinned[task.acceptance].data,
        roots=roots,
        watched=changed,
        request="\n\n".join([task.request, *docstrings]),
        words={str(getattr(n, field, "")) for n in tests for field in ("id", "attr", "arg")},
        constants=list(dict.fromkeys([*constants(near), *quoted])),
        siblings=[group for tree in code.values() for group in siblings(tree)],
        signatures=dict(signatures([*definitions, *near])),
        methods={node.name: methods(node) for node in near if isinstance(node, ast.ClassDef)},
        domain=read_domain(examiner),
    )


def methods(node: ast.ClassDef) -> list[str]:
    functions = [one for one in node.body if isinstance(one, FUNCTIONS)]
    return [one.name for one in functions if one.name[0] != "_" and not one.decorator_list]


def hidden_tests(examiner: Examiner) -> dict[str, str]:
    """The pinned files whose tests count, those of the fix first, with their workspace paths."""
    task, found = examiner.task, {}
    for ids in map(" ".join, [task.fail_to_pass, examiner.test_ids]):
        for name in task.pins:
            path, stem = "/".join(name.split("/")[2:]), PurePosixPath(name).stem
            is_a_module = path.endswith(".py") and conventions.is_test_file(path)
            if is_a_module and re.search(rf"\b{re.escape(stem)}\b", ids):
                found[name] = path
    return found


def public_tests(examiner: Examiner, suite: bytes) -> list[str]:
    """The baseline's test files that the suite hands to `gates.public_tests`."""
    paths: list[str] = []
    for tree in parsed([suite]):
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and text(node.func).endswith("public_tests"):
                paths += [str(path).strip("/") for path in values_in(node.args)] or ["tests"]
    folders = tuple(f"{path}/" for path in paths)
    names = [name for name in examiner.baseline if name in paths or name.startswith(folders)]
    return sorted(name for name in names if name.endswith(".py") and conventions.is_test_file(name))


def changed_lines(examiner: Examiner, old: Files, new: Files) -> dict[str, set[int]]:
    """Where the Python code of one solution is not that of another, counted in the first."""
    found = {}
    for name in sorted(filter(is_code, {*old, *new})):
        before, after = examiner.source(old, name), examiner.source(new, name)
        if before != after and parsed([after]):
            text = before.decode(errors="replace").lstrip("\ufeff")
            found[name] = mutants.changed_lines(text, decode_source(after))
    return found


def read_domain(examiner: Examiner) -> str:
    path = examiner.task.candidates / "domain.py"
    if not path.is_file():
        return ""
    try:
        ast.parse(source := decode_source(path.read_bytes()))
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"{path} does not compile: {error}") from None
    return source


def parsed(sources: Iterable[bytes]) -> list[ast.Module]:
    found = []
    for data in sources:
        with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found.append(ast.parse(data))
    return found


def authors_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Generated tests say nothing of the author's habits, or the habits would drift."""
    for node in nodes:
        if not (isinstance(node, FUNCTIONS) and node.name.startswith(GENERATED)):
            yield node
            yield from authors_nodes(ast.iter_child_nodes(node))


def nodes_near(node: ast.Module | ast.ClassDef, lines: set[int]) -> Iterator[ast.AST]:
    """All of the functions and statements that hold one of these lines, and what is around them."""
    yield node
    for child in node.body:
        if lines.intersection(range(child.lineno, (child.end_lineno or 0) + 1)):
            yield from (
                nodes_near(child, lines) if isinstance(child, ast.ClassDef) else ast.walk(child)
            )


def docstring_of(node: ast.AST) -> str | None:
    return (
        ast.get_docstring(node) if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)) else ""
    )


def values_in(nodes: Iterable[ast.AST | None]) -> list[object]:
    return [node.value for node in nodes if isinstance(node, ast.Constant)]


def constants(nodes: Iterable[ast.AST]) -> list[object]:
    """Numbers and short text, from which to build inputs."""
    values = values_in(nodes)
    numbers = [one for one in values if isinstance(one, (int, float)) and abs(one) < 1e18]
    texts = [one for one in values if isinstance(one, str) and len(one) < LONGEST_CONSTANT]
    return list(dict.fromkeys(one for one in [*numbers, *texts] if not isinstance(one, bool)))


def siblings(tree: ast.Module) -> list[set[str]]:
    """Text in one list, among one dict's keys, or compared with one name."""
    groups: dict[object, list[object]] = defaultdict(list)
    for node in ast.walk(tree):
        if isinstance(node, (ast.List, ast.Tuple, ast.Set)):
            groups[node] += values_in(node.elts)
        elif isinstance(node, ast.Dict):
            groups[node] += values_in(node.keys)
        elif isinstance(node, ast.Compare) and isinstance(node.left, ast.Name):
            groups[node.left.id] += values_in(node.comparators)
    texts = [{one for one in group if isinstance(one, str) and one} for group in groups.values()]
    return [group for group in texts if len(group) > 1]


def signatures(nodes: list[ast.AST]) -> Iterator[tuple[str, list[Parameter]]]:
    """By the name that a call spells. A class has those of its `__init__`, or its fields."""
    for node in nodes:
        if isinstance(node, FUNCTIONS):
            yield node.name, parameters(node.args)
        elif isinstance(node, ast.ClassDef):
            fields = [one for one in node.body if isinstance(one, ast.AnnAssign)]
            own = [Parameter(*map(text, (one.target, one.annotation, one.value))) for one in fields]
            yield node.name, dict(signatures([*node.body])).get("__init__", own)


def parameters(given: ast.arguments) -> list[Parameter]:
    ordered = [*given.posonlyargs, *given.args]
    defaults = [*[None] * (len(ordered) - len(given.defaults)), *given.defaults, *given.kw_defaults]
    return [
        Parameter(one.arg, text(one.annotation), text(default))
        for one, default in zip([*ordered, *given.kwonlyargs], defaults)
        if one.arg not in ("self", "cls")
    ]


def text(node: ast.AST | None) -> str:
    return ast.unparse(node) if node else ""
