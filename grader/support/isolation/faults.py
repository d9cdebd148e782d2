"""What a test is told when something cannot pass between the two processes."""

USE_A_SCENARIO = "move this part of the test into a function, and call that with isolate.run()"


class IsolationError(Exception):
    """A dead process, a bad message or a value that cannot cross. Catching it does not help."""
