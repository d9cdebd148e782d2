"""Finding unittest's test cases."""

from __future__ import annotations

from collections.abc import Iterator
from unittest import BaseTestSuite, TestCase


def flatten(suite: BaseTestSuite | TestCase) -> Iterator[TestCase]:
    if isinstance(suite, BaseTestSuite):
        for part in suite:
            yield from flatten(part)
    else:
        yield suite


def whole_test(test: TestCase) -> TestCase:
    """A subtest counts towards its test."""
    return test.test_case if hasattr(test, "_subDescription") else test  # type: ignore[attr-defined]
