"""A witness as a test to paste, in the forms that are worth trying."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from textwrap import indent


@dataclass(frozen=True)
class Witness:
    """What the search found. It comes from the sandbox, so it proves nothing until it is graded."""

    input: list[str]  # statements; the last is what differs
    raises: list[str]  # for each earlier one, what the reference raises there, if anything
    kind: str  # of the reference's outcome: value, object, raises or statement
    expected: str
    phrase: str  # of the exception's wording, if that is the difference
    reference: str
    rival: str
    imports: dict[str, str]  # a name, and the statement that would define it
    owner: str  # the test class whose fixtures or helpers it uses
    like_suite: bool
    script: str  # for later searches to try; only the sandbox ever decodes it


@dataclass(frozen=True)
class Assertion:
    text: str
    test: str  # its id in a record
    owner: str  # the class to paste it into; empty for the end of the file

    def paste(self, suite: str) -> str:
        lines = suite.rstrip("\n").split("\n")
        classes = {
            node.name: node for node in ast.parse(suite).body if isinstance(node, ast.ClassDef)
        }
        if self.owner not in classes:
            return "\n".join([*lines, "", "", self.text])
        end = classes[self.owner].end_lineno
        return "\n".join([*lines[:end], "", self.text, *lines[end:], ""])


def forms(witness: Witness, suite: str, isolated: bool) -> Iterator[Assertion]:
    """The calls made from the test; then as a scenario, for what cannot cross under isolation."""
    tag = sha256(repr((witness.input, witness.expected)).encode()).hexdigest()[:6]
    awaits = any(re.search(r"(^|= |\()await ", line) for line in witness.input)
    *setup, last = witness.input
    if not (isolated and awaits):
        body = [*guarded(setup, witness.raises, "self.assertRaises"), *check(witness, last)]
        yield as_test(witness, suite, tag, body, awaits)
    if isolated and not witness.owner:
        body = guarded(setup, witness.raises, "contextlib.suppress")
        body.append(last if is_statement(last) else f"return {last}")
        scenario = function(f"hole_{tag}()", witness, body, awaits)
        test = as_test(witness, suite, tag, check(witness, f"isolate.run(hole_{tag})"), False)
        yield Assertion(f"{scenario}\n\n{test.text}", test.test, "")


def guarded(lines: list[str], raises: list[str], guard: str) -> list[str]:
    return [
        f"with {guard}({kind}):\n    {line}" if kind else line for line, kind in zip(lines, raises)
    ]


def check(witness: Witness, expression: str) -> list[str]:
    if witness.phrase:
        wording = re.escape(witness.phrase).replace("\\ ", " ")
        return [f"with self.assertRaisesRegex({witness.expected}, {wording!r}):\n    {expression}"]
    if witness.kind == "raises":
        return guarded([expression], [witness.expected], "self.assertRaises")
    if witness.kind == "value":
        method = (
            "assertAlmostEqual" if re.fullmatch(r"-?\d+\.\d+", witness.expected) else "assertEqual"
        )
        return [f"self.{method}({expression}, {witness.expected})"]
    return [f"self.assertIsNotNone({expression})" if witness.kind == "object" else expression]


def as_test(witness: Witness, suite: str, tag: str, body: list[str], awaits: bool) -> Assertion:
    bound = top_level_names(suite)
    name = f"test_hole_{tag}"
    method = indent(function(f"{name}(self)", witness, body, awaits, bound), "    ")
    if witness.owner:
        return Assertion(method, f"{witness.owner}.{name}", witness.owner)
    head = "" if "unittest" in bound else "import unittest\n\n\n"
    base = "IsolatedAsyncioTestCase" if awaits else "TestCase"
    return Assertion(f"{head}class Hole{tag}(unittest.{base}):\n{method}", f"Hole{tag}.{name}", "")


def function(
    signature: str,
    witness: Witness,
    body: list[str],
    awaits: bool,
    bound: frozenset[str] = frozenset(),
) -> str:
    """Imports go inside, where they cannot clash with the suite's."""
    imports = witness.imports | {"contextlib": "import contextlib"}
    imports |= {} if "isolate" in bound else {"isolate": "from support import isolate"}
    used = {node.id for node in ast.walk(ast.parse("\n".join(body))) if isinstance(node, ast.Name)}
    needed = sorted(imports[name] for name in used & imports.keys())
    text = "\n".join([*needed, *[""] * bool(needed), *body])
    return f"{'async ' * awaits}def {signature}:\n{indent(text, '    ')}\n"


def is_statement(line: str) -> bool:
    return not isinstance(ast.parse(line).body[0], ast.Expr)


def top_level_names(suite: str) -> frozenset[str]:
    names = set()
    for node in ast.parse(suite).body:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            names |= {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            names.add(node.name)
    return frozenset(names)
