"""The teacher's page works in a fresh copy, and prints what it shows."""

from tests import test_docs


class TeachersPage(test_docs.Commands):
    def test_the_walk_through(self):
        self.follow(test_docs.transcript("docs/grading.md"))


def load_tests(loader, tests, pattern):
    """Without the tests that the class inherits."""
    return loader.suiteClass([TeachersPage("test_the_walk_through")])
