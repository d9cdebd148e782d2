"""`new --from-git`: a task from a fix in a real git repository."""

import json
import os
import shutil
import sysconfig
import time
import unittest
import venv
from pathlib import Path
from unittest import mock

from factorykit.checking import fairness
from factorykit.making import commands, history, ids, trials
from factorykit.tasks import finding, layouts, workbench
from tests.helpers import RIGHT, WRONG, write
from tests.repositories import (
    BASE,
    FIX,
    OLD,
    THREE,
    ZERO,
    RepositoryCase,
    needs_pytest,
    unit_tests,
)

CODE = "maths/__init__.py"
HALF = 'def half(n):\n    """\n    >>> half(4)\n    2\n    """\n    return n // 2\n'
BROKEN_HALF = "def half(n):\n    return 0\n"


class FromGit(RepositoryCase):
    @needs_pytest
    def test_a_pytest_project_that_is_installed_editable(self):
        (self.repo / "link.txt").symlink_to("data/zero.txt")
        test = """
            import datetime, dependency, pkg, pytest, time
            @pytest.mark.parametrize("now", [time.time_ns(), str(datetime.date.today())])
            def test_zero(now):
                assert pkg.double(int(open("link.txt").read())) == 0 and pkg.version == "1"
        """
        new_tests = """
            def test_three():
                from pkg.exact import double
                assert double(dependency.THREE) == 6
            def test_network():
                pytest.skip("offline")
        """
        base = {".gitignore": ".venv\n_version.py\nsecrets.py", "data/zero.txt": "0"}
        base |= {"src/pkg/__init__.py": f"from pkg._version import version\n{OLD}"}
        base |= {"src/pkg/_version.py": 'version = "1"', "src/pkg/secrets.py": ""}
        self.commit(base | {"tests/test_pkg.py": test, ".gitattributes": "tests export-ignore"})
        venv.create(self.repo / ".venv", symlinks=True)
        paths = f"{self.repo / 'src'}\n{sysconfig.get_path('purelib')}\n"
        site = next(self.repo.glob(".venv/lib/*/site-packages"))
        write(site, {"editable.pth": paths, "dependency.py": "THREE = 3"})
        fix = {"src/pkg/exact.py": RIGHT, "tests/test_pkg.py": test + new_tests}
        made = self.make(fix, command=".venv/bin/pytest")

        self.assertEqual(made["fail_to_pass"], ["tests/test_pkg.py::test_three"])
        self.assertEqual(made["pass_to_pass"], ["tests/test_pkg.py::test_zero[*]"])
        self.assertEqual(list(made["excluded"]), ["tests/test_pkg.py::test_network"])
        self.assertTrue((self.root / "tasks/fix/link.txt").is_symlink())
        for name in (".git", ".venv", "src/pkg/secrets.py", "src/pkg/exact.py"):
            self.assertFalse((self.root / "tasks/fix" / name).exists(), name)
        for files in ({".deleted": "src/pkg"}, {"src/pkg/exact.py": WRONG}):
            self.assert_rejected(self.grade(files), "suite failed")  # the checkout is in reach
        own = {"tests/test_mine.py": "def test_it(): assert 0", "conftest.py": "raise OSError"}
        self.assert_accepted(self.grade({"src/pkg/exact.py": RIGHT, "NEWS.md": "", **own}))

    @unittest.skipUnless(shutil.which("node"), "node is not installed")
    def test_a_node_project_with_a_flaky_test(self):
        test = 'require("node:test")("%s", () => require("node:assert").equal(%s));\n'
        old = test % ("zero", 'require("../lib/a")(0), 0')
        package = '{"scripts": {"test": "node --test"}}'
        base = {"package.json": package, "lib/a.js": "module.exports = n => n", "lib/gone.js": ""}
        self.commit({**base, "test/a.js": old})
        (self.repo / "lib/gone.js").unlink()
        new = test % ("three", 'require("../lib/a")(3), 6')
        runs = json.dumps(str(self.tmp / "runs.txt"))
        count = f'(fs = require("fs"), fs.appendFileSync({runs}, "x"), fs.statSync({runs}).size)'
        new += test % ("flaky", f"{count} == 3, false")
        fix = {"lib/a.js": "module.exports = n => 2 * n", "test/a.js": old + new}
        made = self.make(fix, command="npm test")
        self.assertEqual((made["fail_to_pass"], made["pass_to_pass"]), (["three"], ["zero"]))
        self.assertEqual(made["excluded"], {"flaky": "is flaky with the reference"})
        deleted = self.root / "candidates/fix/reference/.deleted"
        self.assertEqual(deleted.read_text(), "lib/gone.js\n")
        self.assertEqual(self.keys()["meta"]["requires"], ["node"])

    def test_refusals(self):
        self.commit(BASE)
        self.assert_refused("has no commit HEAD~1", *self.arguments())
        self.commit({CODE: RIGHT})
        self.assert_refused("no test goes from failing", *self.arguments())
        self.assert_refused("put {report} in the command", *self.arguments("git status"))
        self.commit({"tests/test_more.py": ""})
        self.assert_refused("changes only tests", *self.arguments())

    def test_tests_that_a_hang_or_a_crash_hides_on_the_baseline_stay_old(self):
        hangs = "import time\ndef double(n):\n    while n: time.sleep(0.1)\n    return 0"
        crashes = unit_tests(ZERO, imports="from maths import double\nimport maths.new")
        base = BASE | {CODE: hangs, "tests/test_other.py": unit_tests(ZERO)}
        made = self.make(base, FIX | {"maths/new.py": "", "tests/test_other.py": crashes})
        self.assertEqual(made["fail_to_pass"], ["test_maths.Double.test_1"])
        self.assertEqual(len(made["pass_to_pass"]), 2)

    def test_the_rest_of_the_suite_counts_as_far_as_it_fits_into_the_time(self):
        other = unit_tests("self.assertEqual(half(4), 2)", imports="from maths import half")
        slow = unit_tests("time.sleep(60)", imports="import maths, time")
        base = {CODE: OLD + HALF, "tests/test_other.py": other, "tests/test_maths_slow.py": slow}
        with mock.patch.object(trials, "MINUTE", 4):
            fix = FIX | {CODE: RIGHT + HALF}
            made = self.make(BASE | base, fix, command="python -m unittest {tests}")
        self.assertIn("tests/test_maths_slow.py", " ".join(made["warnings"]))
        self.assert_rejected(self.grade({CODE: RIGHT + BROKEN_HALF}))

    @needs_pytest
    def test_a_text_of_examples_counts_and_a_helper_module_is_not_demanded(self):
        base = {CODE: OLD + HALF, "tests/test_use.txt": ">>> import maths; maths.half(4)\n2\n"}
        fix = FIX | {CODE: RIGHT + HALF, "doubling.py": ""}
        made = self.make(BASE | base, fix, command="python -m pytest {tests}")
        self.assertIn("tests/test_use.txt::test_use.txt", made["pass_to_pass"])
        self.assertEqual(fairness.unstated(finding.read(self.task_file)), [])

    @needs_pytest
    def test_doctests_count_as_they_were_pinned(self):
        example = ">>> from maths import double; double(4)\n8\n"
        settings = {".pytest.ini": "[pytest]\naddopts = --doctest-modules --doctest-glob='*.rst'"}
        helper = 'def _twice(n):\n    ">>> _twice(0) and 0\\n0"\n    return 0\n'
        fix = {"maths.py": f'"""\n{example}"""\n{RIGHT}{HALF}{helper}', "usage.rst": example}
        made = self.make(settings | {"maths.py": OLD + HALF}, fix, command="python -m pytest")
        self.assertEqual(made["fail_to_pass"], ["maths.py::maths", "usage.rst::usage.rst"])
        self.assertEqual(made["pass_to_pass"], ["maths.py::maths.half"])
        self.assertEqual(self.grade({"maths.py": RIGHT + BROKEN_HALF})["score"], 0)
        work = {"maths.py": RIGHT + HALF.replace("    2\n", "    3\n"), "try.py": "raise OSError"}
        self.assert_accepted(self.grade(work))

    def test_a_module_that_only_moved_makes_no_task(self):
        self.commit({"maths.py": RIGHT + HALF, "test_a.py": "def test_a():\n    import maths"})
        (self.repo / "maths.py").unlink()
        self.commit({"maths/__init__.py": RIGHT + HALF})
        arguments = self.arguments(command="python -m pytest --doctest-modules {tests}")
        self.assert_refused("changes no test file", *arguments)

    def test_doctests_that_unittest_loads_count_too(self):
        loads = "import doctest, maths\ndef load_tests(*_): return doctest.DocTestSuite(maths)"
        base = {CODE: OLD + HALF, "tests/test_docs.py": loads}
        self.make(BASE | base, FIX | {CODE: RIGHT + HALF})
        self.assert_rejected(self.grade({CODE: RIGHT + BROKEN_HALF}))

    def test_a_submodule_and_a_new_link_among_the_tests(self):
        library = write(self.tmp / "library", {})
        self.git("init", "--quiet", cwd=library)
        self.commit({"three.txt": "3"}, library)
        self.git("-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor")
        self.commit(BASE)
        (self.repo / "tests/samples").symlink_to("../vendor")
        check = 'self.assertEqual(double(int(open("tests/samples/three.txt").read())), 6)'
        self.make(FIX | {"tests/test_maths.py": unit_tests(check)})
        self.assertIn("acceptance/fix/tests/samples/three.txt", self.keys()["acceptance_files"])
        self.git("submodule", "deinit", "--all")
        self.assert_refused("a submodule is missing: vendor", *self.arguments(id="other"))

    def test_a_set_survives_a_kill_and_git_add_commit_and_clone(self):
        tracked = {"a [1].log": "", "data/b.log": "", "out/deep/c.txt": "", "tests/d.log": ""}
        self.commit(BASE | tracked | {"dos.txt": b"a\r\n", "run.bat": "a\n"})
        rules = {".gitignore": "*.log\nout/\n.*", "tests/.gitignore": "*.log"}
        write(self.repo, rules | {".gitattributes": "* text=auto\n*.bat text eol=crlf"})
        self.git("add", "--force", ".gitattributes", *rules)
        left = {".fix.unfinished": "", "tasks/fix/half.py": ""}
        write(self.root, left | {".gitattributes": "* text=auto"})
        self.make({}, FIX | {"tests/test_dos.py": unit_tests(ZERO, THREE).encode() + b"#\r\n"})
        write(self.root, {"tasks/fix/out/new.txt": ""})
        self.git("init", "--quiet", cwd=self.root)
        self.commit({}, self.root)
        self.git("-c", "core.autocrlf=true", "clone", "--quiet", "empty", "clone", cwd=self.tmp)
        self.root = self.tmp / "clone"
        self.assertEqual(self.alone().returncode, 0)

    def test_whether_the_fix_is_published(self):
        self.make(BASE, FIX)
        task = finding.read(self.task_file)
        self.assertFalse(workbench.is_published(task))
        self.git("init", "--quiet", "pulled", cwd=self.tmp)
        older = {"repository": str(self.tmp / "pulled"), "commit": task.meta["commit"]}
        self.assertTrue(workbench.is_published(task._replace(meta=older)))  # it is another one
        self.git("pull", "--quiet", str(self.repo), cwd=self.tmp / "pulled")
        self.assertTrue(workbench.is_published(task._replace(meta=older)))
        self.assertTrue(workbench.is_published(task._replace(meta={"commit": older["commit"]})))
        self.git("remote", "add", "origin", str(self.tmp / "elsewhere"))
        self.assertTrue(workbench.is_published(task))
        shutil.rmtree(self.repo)
        self.assertFalse(workbench.is_published(task))
        self.assertTrue(workbench.is_published(task._replace(meta={"repository": "gone"})))

    def test_a_declared_version_file_that_was_never_built_gets_a_stand_in(self):
        self.commit({"pyproject.toml": 'version_file = "pkg/_v.py"\n', "pkg/__init__.py": ""})
        tree = history.snapshot(history.Repository(self.repo), "HEAD")
        self.assertIn(b"__version__", history.version_files(tree, tree)["pkg/_v.py"].data)

    def test_commands_as_people_type_them(self):
        own, other = (write(at / ".venv", {"pyvenv.cfg": ""}) for at in (self.repo, self.tmp))
        pixi = write(self.repo / ".pixi/envs/ci", {"conda-meta/history": ""})
        for name, asked in {"poetry": "env info", "hatch": "find ci", "conda": "-n ci"}.items():
            script = f'#!/bin/sh\ncase "$*" in *"{asked}"*) echo "{other}";; *) exit 1;; esac'
            (write(self.tmp / "bin", {name: script}) / name).chmod(0o755)
        for typed, command, environment in [
            (f"'{own}/bin/pytest' -k 'a or b'", "pytest -k 'a or b'", own),
            ("source .venv/bin/activate && python3 -m unittest", "python3 -m unittest", own),
            (f"uv run pytest '{self.repo}/tests'", "pytest './tests'", own),
            ("CI=1 poetry run pytest", "CI=1 pytest", other),
            ("hatch run ci:pytest -x", "pytest -x", other),
            ("conda run -n ci --no-capture-output python -m pytest", "python -m pytest", other),
            ("pixi run --frozen -e ci pytest", "pytest", pixi),
        ]:
            with mock.patch.dict(os.environ, PATH=str(self.tmp / "bin")):
                found = commands.read(self.repo, typed)
            self.assertEqual((found.text, found.environment.venv), (command, environment))
        for typed, says in {
            "conda run -n absent pytest": "which environment",
            "uv run --with six pytest": "which environment",
            "uv run -p 3.9 pytest": "which environment",
            "pixi run -e ci test": "a script of pixi",
        }.items():
            with mock.patch.dict(os.environ, PATH=str(self.tmp / "bin")):
                self.assertRaisesRegex(ValueError, says, commands.read, self.repo, typed)


class Ids(unittest.TestCase):
    def test_patterns_cover_only_ids_that_vary(self):
        steady = ["a.py::test_a[1]", "adds 2 and 2", "a.py::test_b[/my/env/bin/python]"]
        steady += [f"a.py::test_d[{int(time.time())}]"]
        first = [*steady, "ends at 17h01 sharp", "T.test_17", "a.py::test_c[0x7f]", "sometimes"]
        second = [*steady, "ends at 17h02 sharp", "T.test_18", "a.py::test_c[0x8f]"]
        expected = ["T.test_*", *(f"a.py::test_{at}[*]" for at in "bcd"), "ends at * sharp"]
        self.assertEqual(ids.varying([first, second], [Path("/my/env")]), expected)

    def test_ids_that_only_the_references_files_give(self):
        told = {"T", "test_file", "test_unit", "test_sum", "mile", "tabs", "in", "js"}
        generated = {"test_file[path1]", "T.test_tabs__caps", "tabs in _caps.js"}
        new = generated | {"test_unit[mile]", "test_sum[expected0]"}
        old = {"test_file[path0]", "test_unit[km]"}
        self.assertEqual(ids.generated(new, old, told, {"_caps", "mile"}), generated)

    def test_a_data_sets_spellings(self):
        ours = {
            "test_a (app.tests.Forms)": "tests/app/tests.py::Forms::test_a",
            "t.py::test_b[x": "t.py::test_b[x y]",
            "test_c": "t.py::test_c",
            "It is so.": "t.Child.test_d",
            "t.py::test_e[/a.txt]": "t.py::test_e[/data/a.txt]",
            "t.py::test_f[1]": "t.py::test_f[MouseButton.LEFT]",
        }
        python = 'class Base:\n def test_d(self):\n  """\n  It is so.\n\n  And more."""\n'
        python += "class Other:\n def test_d(self): ..."
        found = ids.respell([*ours, "gone"], [*ours.values(), "t.Other.test_d"], [python])
        self.assertEqual(found, {name: {ours[name]} for name in ours} | {"gone": set()})


class Layouts(unittest.TestCase):
    def test_tests_are_told_from_source(self):
        tests = {"tests/data/a.json", "pkg/test_a.py", "testing/util.py", "pkg/x/testdata/b"}
        source = {"pkg/__init__.py", "pkg/test/__init__.py", "pkg/test/client.py", "pkg/latest.py"}
        names = {*tests, *source, "tox.ini", "run.sh"}
        side = layouts.task_side(names, ["sh", "./run.sh"], lambda names: {})
        self.assertEqual(side, ({"pkg/test_a.py"}, tests, {"tox.ini", "run.sh"}))

    def test_only_pytests_own_entries_are_its_settings(self):
        files = {
            "tox.ini": "[testenv]\ncommands = pytest -x\n[pytest]\npython_files =\n  a*.py\nb = 1"
        }
        files["pyproject.toml"] = 'addopts = """\n-q\n"""\nname = "c"'
        settings = layouts.pytest_settings(["pytest"], lambda names: files)
        self.assertEqual(settings, 'pytest\npython_files = a*.py\naddopts = """ -q """')

    def test_modules_under_test(self):
        sources = {"src/ns/pkg/__init__.py", "src/ns/pkg/a.py", "src/one.py", "setup.py"}
        sources |= {"docs/conf.py", "tool/__init__.py", "tool/lib/b.py"}
        roots = layouts.python_roots(sources, [])
        self.assertEqual(roots, [".", "src"])
        self.assertEqual(layouts.python_modules(sources, roots), ["ns.pkg", "one", "tool"])

    def test_allowed_paths_do_not_point_at_the_fix(self):
        allowed = layouts.allowed_paths(["a/x.go", "b/y.go", "main.go"], ["a/x_test.go"])
        self.assertEqual(allowed, ["*.go", "a/", "b/"])

    def test_leftovers(self):
        names = ["a/.git/x", "env/pyvenv.cfg", "build/lib/a.py", "a.o", "x.egg-info/a"]
        found = layouts.leftovers([*names, "build/make.py", "tests/a.o", "a.old", "rebuild/lib/a"])
        self.assertEqual(set(found), {"a/.git", "env", "build", "a.o", "x.egg-info"})
