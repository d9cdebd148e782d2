"""The rules of docs/contributing.md about who may import whom."""

import ast
import unittest

from factorykit import cli
from tests.helpers import PROJECT


def imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


class Layout(unittest.TestCase):
    def test_the_grader_never_imports_the_kit_or_the_factory(self):
        for path in (PROJECT / "grader").rglob("*.py"):
            tops = {name.partition(".")[0] for name in imports(path)}
            self.assertFalse(tops & {"factory", "factorykit"}, path)

    def test_a_verb_is_imported_by_no_other_part_of_the_kit(self):
        kit = PROJECT / "factorykit"
        for path in kit.rglob("*.py"):
            own = path.relative_to(kit).parts[0].removesuffix(".py")
            names = [name.split(".") for name in imports(path)]
            parts = {name[1] for name in names if name[0] == "factorykit" and name[1:]}
            with self.subTest(path=path):
                self.assertFalse(parts & set(cli.VERBS) - {own})

    def test_the_kits_packages_only_name_what_they_offer(self):
        for path in (PROJECT / "factorykit").rglob("__init__.py"):
            kinds = {type(node) for node in ast.parse(path.read_bytes()).body}
            with self.subTest(path=path):
                self.assertLessEqual(kinds, {ast.Expr, ast.ImportFrom, ast.Assign})
