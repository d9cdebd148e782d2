"""Checks on the shape of source, for refactors. They read text and run none of it."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections.abc import Iterable, Iterator
from importlib.util import decode_source
from pathlib import Path
from typing import Any, NamedTuple

from support import CannotJudge, conventions, files

__unittest = True  # unittest leaves this module's frames out of a failure's traceback
SOURCE = r".*\.(py|[cm]?[jt]sx?|go|rs|java|kt|c|h|cc|cpp|cs|rb|php|sh|sql)"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
LOADERS = {"exec", "eval", "__import__", "import_module", "exec_module", "load_module"}
LOADERS |= {"run_path", "run_module"}


class Unit(NamedTuple):
    """A function, a lambda outside any function, or the code of a module or a class body."""

    name: str
    line: int
    complexity: int
    lines: int


def limits(
    *paths: str,
    complexity: int = 0,
    lines: int = 0,
    skip: Iterable[str] = (),
    dynamic: bool = False,
) -> None:
    """No unit under the paths, or in a file that they import, is over a limit."""
    if not complexity and not lines:
        raise CannotJudge("structure.limits needs complexity=, lines= or both")
    faults = []
    for name, text in sources(paths, skip, r".*\.py").items():
        for unit in measure(text):
            place = f"{name}:{unit.line} {unit.name}"
            if 0 < complexity < unit.complexity:
                faults.append(f"{place} has complexity {unit.complexity}, over {complexity}")
            if 0 < lines < unit.lines:
                faults.append(f"{place} has {unit.lines} lines, over {lines}")
        if not dynamic:
            faults += [f"{name}:{at} runs code that cannot be measured" for at in loaders(text)]
    if faults:
        raise AssertionError("\n".join(faults))


def requires(pattern: str, *paths: str, skip: Iterable[str] = ()) -> None:
    """The regular expression occurs in the code under the paths."""
    found = search(pattern, sources(paths, skip, SOURCE))
    if not any(files.under(place.rpartition(":")[0], paths or ["."]) for place in found):
        raise AssertionError(f"{pattern!r} is required in {', '.join(paths) or 'the source'}")


def forbids(pattern: str, *paths: str, at_most: int = 0, skip: Iterable[str] = ()) -> None:
    """The regular expression occurs at most so often, under the paths and in what they import."""
    if len(found := search(pattern, sources(paths, skip, SOURCE))) > at_most:
        raise AssertionError(f"{pattern!r} may occur {at_most} times; found at {', '.join(found)}")


def search(pattern: str, texts: dict[str, str]) -> list[str]:
    try:
        wanted = re.compile(pattern, re.MULTILINE)
    except re.error as error:
        raise CannotJudge(f"{pattern!r} is not a regular expression: {error}") from None
    places = []
    for name, text in texts.items():
        code = "\n".join(code_lines(text)) if name.endswith(".py") else text
        lines = [code.count("\n", 0, match.start()) + 1 for match in wanted.finditer(code)]
        places += [f"{name}:{line}" for line in lines]
    return places


def sources(paths: Iterable[str], skip: Iterable[str], kind: str) -> dict[str, str]:
    """The files to check. Tests are not among them, unless the source imports them."""
    skip, everything = files.strings(skip), files.listing(Path.cwd())
    present = [name for name in everything if Path(name).is_file() and not files.under(name, skip)]
    waiting = []
    for path in paths or ["."]:
        names = [name for name in present if files.under(name, [path]) and re.fullmatch(kind, name)]
        names = [name for name in names if not conventions.is_test(name)]
        if not names and path not in present:
            raise AssertionError(f"there is no source file at {path}")
        waiting += names or [path]
    texts: dict[str, str] = {}
    for name in waiting:  # it grows
        if name not in texts:
            texts[name] = read(name)
            waiting += imported(name, texts[name], present) if name.endswith(".py") else []
    return texts


def read(name: str) -> str:
    data = Path(name).read_bytes()
    if not name.endswith(".py"):
        return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    try:
        ast.parse(text := decode_source(data))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise AssertionError(f"{name} does not compile: {error}") from None
    return text


def imported(name: str, text: str, present: list[str]) -> list[str]:
    """The workspace's files that this one's import statements may load."""
    wanted: set[str] = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            wanted |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            package = name.split("/")[: -node.level] if node.level else []
            base = [*package, *filter(None, [node.module])]
            wanted |= {".".join([*base, alias.name]) for alias in node.names}
    stems = {at for module in wanted for at in files.folders(module.replace(".", "/") + "/_")}
    roots = ["", "src/", *(f"{folder}/" for folder in files.folders(name))]
    found = {
        root + stem + end for root in roots for stem in stems for end in (".py", "/__init__.py")
    }
    return sorted(found.intersection(present))


def loaders(text: str) -> list[int]:
    """The lines that name a way to run code from a string or a file of any name."""
    nodes, methods = list(ast.walk(ast.parse(text))), LOADERS - {"exec", "eval"}
    names = {at.lineno for at in nodes if isinstance(at, ast.Name) and at.id in LOADERS}
    calls = {at.lineno for at in nodes if isinstance(at, ast.Attribute) and at.attr in methods}
    return sorted(names | calls)


def code_lines(text: str) -> list[str]:
    """The lines of Python source, with comments and docstrings blanked."""
    lines = text.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT:
            lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]].rstrip()
    node: Any
    for node in filter(is_prose, ast.walk(ast.parse(text))):
        for row in range(node.lineno, node.end_lineno + 1):
            data = lines[row - 1].encode()  # the tree's columns count bytes
            start = node.col_offset if row == node.lineno else 0
            end = node.end_col_offset if row == node.end_lineno else len(data)
            lines[row - 1] = (data[:start] + b" " * (end - start) + data[end:]).decode()
    return lines


def is_prose(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def measure(text: str) -> list[Unit]:
    """Every unit of Python source, with its cyclomatic complexity and its lines of code."""
    return list(units(ast.parse(text), "<module>", code_lines(text)))


def units(node: Any, name: str, lines: list[str]) -> Iterator[Unit]:
    """A lambda adds to the function around it, as in radon. A nested function stands alone."""
    is_function = isinstance(node, (*FUNCTIONS, ast.Lambda))
    apart = (*FUNCTIONS, ast.ClassDef, *(() if is_function else (ast.Lambda,)))
    waiting, complexity = [node.body] if isinstance(node, ast.Lambda) else list(node.body), 1
    for child in waiting:  # it grows
        complexity += branches(child)
        inside = list(ast.iter_child_nodes(child))
        if isinstance(child, apart):
            yield from units(child, getattr(child, "name", "<lambda>"), lines)
            body = getattr(child, "body", [])  # defaults and decorators run out here
            inside = [at for at in inside if at not in (body if isinstance(body, list) else [body])]
        waiting += inside
    yield Unit(
        name, getattr(node, "lineno", 1), complexity, length(node, lines) if is_function else 0
    )


def length(node: Any, lines: list[str]) -> int:
    """Lines of code, or statements if there are more: semicolons make nothing shorter."""
    statements = sum(isinstance(at, ast.stmt) and not is_prose(at) for at in ast.walk(node))
    return max(statements, sum(bool(at.strip()) for at in lines[node.lineno - 1 : node.end_lineno]))


def branches(node: Any) -> int:
    kind = type(node).__name__  # by name, since older Pythons lack Match and TryStar
    if kind in ("For", "AsyncFor", "While"):
        return 1 + bool(node.orelse)
    if kind in ("Try", "TryStar"):
        return len(node.handlers) + bool(node.orelse)
    if kind == "BoolOp":
        return len(node.values) - 1
    if kind == "comprehension":
        return 1 + len(node.ifs)
    if kind == "match_case":
        catches_all = type(node.pattern).__name__ == "MatchAs" and node.pattern.pattern is None
        return int(not catches_all or node.guard is not None)
    return int(kind in ("If", "IfExp", "Assert"))
