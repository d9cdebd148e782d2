"""The verb `new`: scaffolds, and tasks from real git repositories."""

import importlib.util
import json
import os
import shutil
import subprocess
import sysconfig
import unittest
import venv
from pathlib import Path

from factorykit.new import environments, history, layouts
from tests.helpers import RIGHT, WRONG, TaskSetCase, kit, python, write

OLD = "def double(n):\n    return n\n"
UNITTEST = """
    import unittest
    from maths import double

    class Double(unittest.TestCase):
        def test_zero(self):
            self.assertEqual(double(0), 0)
"""


class NewCase(TaskSetCase):
    def setUp(self):
        super().setUp()
        self.root = write(self.tmp / "empty", {})

    def new(self, *arguments, status=0):
        done = kit("new", *arguments, cwd=self.root)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def assert_refused(self, says, *arguments):
        before = sorted(self.root.rglob("*"))
        self.assertIn(says, self.new(*arguments, status=2).stderr)
        self.assertEqual(sorted(self.root.rglob("*")), before)

    def assert_valid(self, *arguments):
        done = kit("validate", *arguments, cwd=self.root)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


class Scaffolds(NewCase):
    def test_each_type_is_valid_in_an_empty_folder(self):
        for kind in ("bugfix", "feature", "refactor", "perf"):
            self.new(f"my-{kind}", "--type", kind, "--sandbox", "none")
        self.assert_valid("--sandbox", "none")
        reference = "candidates/my-bugfix/reference"
        done = python("factory.py", "tasks/my-bugfix.json", reference, cwd=self.root)
        self.assertEqual(done.stdout.splitlines()[0], "ACCEPT")

    def test_nothing_is_overwritten_or_left_behind(self):
        write(self.root, {"acceptance/my_task.py": "mine", "candidates": "a file"})
        self.assert_refused("acceptance/my_task.py is already there", "my-task")
        self.assert_refused("cannot be an id", "../up")
        self.assert_refused("--test goes with", "other", "--test", "pytest")
        self.assert_refused("candidates", "other", "--sandbox", "none")


@unittest.skipUnless(shutil.which("git"), "git is not installed")
class FromGit(NewCase):
    def setUp(self):
        super().setUp()
        self.repo = write(self.tmp / "my repo", {})
        self.task_file = self.root / "tasks/fix.json"
        self.git("init", "--quiet")

    def git(self, *arguments):
        env = {"PATH": os.environ["PATH"], "HOME": str(self.tmp), "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", *arguments]
        subprocess.run(command, cwd=self.repo, env=env, check=True, capture_output=True)

    def commit(self, files):
        write(self.repo, files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", "Multiply by two")

    def arguments(self, command, sandbox="none"):
        source = ["--from-git", self.repo, "HEAD~1", "HEAD"]
        return ["fix", *source, "--test", command, "--sandbox", sandbox]

    def install_editable(self):
        """An environment with pytest, a dependency, and both kinds of editable install."""
        venv.create(self.repo / ".venv", symlinks=True)
        site = next(self.repo.glob(".venv/lib/*/site-packages"))
        finder = f"""
            import sys
            from importlib.machinery import PathFinder
            class Finder:
                def find_spec(name, path=None, target=None):
                    if name.startswith("pkg."):
                        return PathFinder.find_spec(name, [{str(self.repo / "src/pkg")!r}])
            sys.meta_path.append(Finder)
        """
        paths = f"{self.repo / 'src'}\n{sysconfig.get_path('purelib')}\nimport finder\n"
        write(site, {"editable.pth": paths, "finder.py": finder, "dependency.py": "THREE = 3\n"})

    @unittest.skipUnless(importlib.util.find_spec("pytest"), "pytest is not installed")
    @unittest.skipUnless(os.name == "posix", "it needs symbolic links")
    def test_a_pytest_project_that_is_installed_editable(self):
        (self.repo / "link.txt").symlink_to("data/zero.txt")
        test = """
            import dependency, pkg, pytest
            def test_zero():
                assert pkg.double(int(open("link.txt").read())) == 0 and pkg.version == "1"
        """
        new_tests = """
            def test_three():
                from pkg.exact import double
                assert double(dependency.THREE) == 6
            def test_network():
                pytest.skip("offline")
        """
        self.commit(
            {
                ".gitignore": ".venv\n_version.py\nsecrets.py\n",
                ".gitattributes": "tests export-ignore\n",
                "data/zero.txt": "0",
                "src/pkg/__init__.py": f"from pkg._version import version\n{OLD}",
                "src/pkg/_version.py": 'version = "1"',
                "src/pkg/secrets.py": "",
                "tests/test_pkg.py": test,
            }
        )
        self.commit({"src/pkg/exact.py": RIGHT, "tests/test_pkg.py": test + new_tests})
        self.install_editable()
        self.new(*self.arguments(".venv/bin/pytest", "auto"), "--request", "Add pkg.exact.")

        task = json.loads(self.task_file.read_text())
        self.assertEqual(task["fail_to_pass"], ["tests/test_pkg.py::test_three"])
        self.assertEqual(task["pass_to_pass"], ["tests/test_pkg.py::test_zero"])
        self.assertEqual(task["meta"]["read_only"], [str(self.repo / ".venv")])
        self.assertIn("::test_network", (self.root / "acceptance/fix.py").read_text())
        baseline = self.root / "tasks/fix"
        self.assertTrue((baseline / "link.txt").is_symlink())
        self.assertTrue((baseline / "tests/test_pkg.py").is_file())
        for name in (".git", ".venv", "src/pkg/secrets.py", "src/pkg/exact.py"):
            self.assertFalse((baseline / name).exists(), name)
        # With no sandbox, the fixed checkout is in reach of all three.
        for files in ({}, {".deleted": "src/pkg"}, {"src/pkg/exact.py": WRONG}):
            self.assert_rejected(self.grade(files), "suite failed")
        own = {"tests/test_mine.py": "def test_it(): assert 0", "conftest.py": "raise OSError"}
        self.assert_accepted(self.grade({"src/pkg/exact.py": RIGHT, "src/pkg/a.py": "", **own}))

    @unittest.skipUnless(shutil.which("node"), "node is not installed")
    def test_a_node_project_with_a_flaky_test_and_no_request(self):
        test = 'require("node:test")("%s", () => require("node:assert").equal(%s));\n'
        old = test % ("zero", 'require("../lib/a")(0), 0')
        package = '{"scripts": {"test": "node --test"}}'
        base = {"package.json": package, "lib/a.js": "module.exports = n => n", "lib/gone.js": ""}
        self.commit({**base, "test/a.js": old, "test/helper.js": ""})
        (self.repo / "lib/gone.js").unlink()
        new = test % ("three", 'require("../lib/a")(3), 6')
        runs = json.dumps(str(self.tmp / "runs.txt"))
        count = f'(fs = require("fs"), fs.appendFileSync({runs}, "x"), fs.statSync({runs}).size)'
        new += test % ("flaky", f"{count} % 2, 1")
        self.commit({"lib/a.js": "module.exports = n => 2 * n", "test/a.js": old + new})
        made = json.loads(self.new(*self.arguments("npm test"), "--json").stdout)
        self.assertEqual((made["fail_to_pass"], made["pass_to_pass"]), (["three"], ["zero"]))
        excluded = {"flaky": "is flaky", "test/helper.js": "fails"}
        self.assertEqual(
            made["excluded"], {at: f"{excluded[at]} with the reference" for at in excluded}
        )
        self.assertEqual(
            (self.root / "candidates/fix/reference/.deleted").read_text(), "lib/gone.js\n"
        )
        task = json.loads(self.task_file.read_text())
        self.assertRegex(task["request"], "^DRAFT")
        self.assertEqual(task["meta"]["requires"], ["node"])

    def test_refusals(self):
        self.commit({"maths.py": OLD, "test_maths.py": UNITTEST})
        self.assert_refused("has no commit HEAD~1", *self.arguments("pytest"))
        self.commit({"maths.py": RIGHT})
        self.assert_refused("no test goes from failing", *self.arguments("python -m unittest"))
        self.assert_refused("put {report} in the command", *self.arguments("git status"))
        self.commit({"test_more.py": UNITTEST})
        self.assert_refused("changes only tests", *self.arguments("pytest"))

    def test_a_declared_version_file_that_was_never_built_gets_a_stand_in(self):
        self.commit({"pyproject.toml": 'version_file = "pkg/_v.py"\n', "pkg/__init__.py": ""})
        tree = history.export(self.repo, "HEAD", self.tmp / "out", [])
        self.assertIn(b"__version__", history.version_files(self.repo, tree)["pkg/_v.py"].data)

    def test_commands_as_people_type_them(self):
        own = str(write(self.repo / ".venv", {"pyvenv.cfg": ""}))
        for typed, command in {
            "pytest": "pytest",
            ".venv/bin/python -m pytest -q": "python -m pytest -q",
            f"'{own}/bin/pytest' -k 'a or b'": "pytest -k 'a or b'",
            "source .venv/bin/activate && python3 -m unittest": "python3 -m unittest",
            f"uv run pytest '{self.repo}/tests'": "pytest './tests'",
        }.items():
            found = environments.find(self.repo, typed, {})
            self.assertEqual((found.command, found.options), (command, {"venv": own}))


class Layouts(unittest.TestCase):
    def test_tests_are_told_from_source(self):
        tests = {"tests/data/a.json", "pkg/test_a.py", "testing/util.py", "pkg/x/testdata/b"}
        source = {"pkg/__init__.py", "pkg/test/__init__.py", "pkg/test/client.py", "pkg/latest.py"}
        tree = {name: Path("absent", name) for name in {*tests, *source, "tox.ini", "run.sh"}}
        self.assertEqual(
            layouts.task_side(tree, ["sh", "./run.sh"]), (tests, {"tox.ini", "run.sh"})
        )

    def test_modules_under_test(self):
        sources = {"src/ns/pkg/__init__.py", "src/ns/pkg/a.py", "src/one.py", "setup.py"}
        sources |= {"docs/conf.py", "tool/__init__.py", "tool/lib/b.py"}
        roots = layouts.python_roots(sources, [])
        self.assertEqual(roots, [".", "src"])
        self.assertEqual(layouts.python_modules(sources, roots), ["ns.pkg", "one", "tool"])

    def test_allowed_paths_do_not_point_at_the_fix(self):
        allowed = layouts.allowed_paths(
            ["a/x.go", "b/y.go", "main.go"], ["a/x_test.go"], ["a/x.go"]
        )
        self.assertEqual(allowed, ["*.go", "a/", "b/"])
