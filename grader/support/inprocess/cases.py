"""Finding unittest's test cases, and the statements in them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from unittest import BaseTestSuite, TestCase

BLOCKS = {"body", "orelse", "finalbody", "handlers", "cases"}


def flatten(suite: BaseTestSuite | TestCase) -> Iterator[TestCase]:
    if isinstance(suite, BaseTestSuite):
        for part in suite:
            yield from flatten(part)
    else:
        yield suite


def whole_test(test: TestCase) -> TestCase:
    """A subtest counts towards its test."""
    return test.test_case if hasattr(test, "_subDescription") else test  # type: ignore[attr-defined]


def statements(parent: ast.AST) -> list[ast.AST]:
    """It and all within it. Quicker than ast.walk, which would visit every expression too."""
    found = [parent]
    for node in found:  # it grows
        for field in BLOCKS.intersection(node._fields):
            found += getattr(node, field)
    return found
