"""How a helper says that the candidate may not be at fault."""

from importlib import import_module
from types import ModuleType


class CannotJudge(KeyboardInterrupt):
    """The task or the host is at fault, say by lacking a program: the verdict is ERROR.

    The grader believes it only if the task has no reference, or that cannot be judged either.
    It derives from KeyboardInterrupt because unittest turns every other exception into a
    test's error, which would blame the candidate.
    """


def find_helper(name: str) -> ModuleType:
    """Blame the task when `from support import x` names no helper."""
    if name.startswith("_") or name == "load_tests":
        raise AttributeError(name)
    try:
        return import_module(f"{__package__}.{name}")
    except (ImportError, SyntaxError) as error:
        raise CannotJudge(f"the helper {name} is broken or not pinned: {error}") from error
