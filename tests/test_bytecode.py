"""Bytecode made by the kit is used, and never in place of other source."""

from factorykit.sandboxes import bytecode
from tests.helpers import SUITE, TaskSetCase, python, write

IS_CACHED = """
def test_cached():
    import os, sys
    if module := sys.modules.get("support.isolation.peer"):  # not in the confirming run
        assert os.path.exists(module.__spec__.cached)
"""


class Bytecode(TaskSetCase):
    def test_only_for_the_very_source(self):
        folder = write(self.tmp / "code", {"sample.py": "print(1)", "broken.py": "def"})
        bytecode.add_bytecode(folder)
        done = python("-Bvc", "import sample", cwd=folder)
        self.assertRegex(done.stderr, r"code object from .*sample\..*\.pyc")
        write(folder, {"sample.py": "print(2)"})
        again = python("-Bc", "import sample", cwd=folder)
        self.assertEqual((done.stdout, again.stdout), ("1\n", "2\n"))

    def test_an_isolated_run_gets_it(self):
        self.task(SUITE + IS_CACHED, isolate=["product"])
        self.assert_accepted(self.grade(sandbox=bytecode.Precompiled()))
        self.assert_rejected(self.grade(), "failures=1")
