"""Helpers for suites. They run in the test process, and import nothing else of the grader's."""

from .blame import CannotJudge
from .blame import find_helper as __getattr__

__all__ = ["CannotJudge", "__getattr__"]
