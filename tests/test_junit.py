"""junit.suite under the factory, with the real runners."""

import importlib.util
import json
import shutil
import unittest

from tests.helpers import RIGHT, SOURCE, SUITE, WRONG, TaskSetCase, write

HAS_PYTEST = importlib.util.find_spec("pytest") or shutil.which("pytest")
PASSING = '<testsuite><testcase classname="a" name="b"/></testsuite>'
UNITTEST = """
    import unittest
    from product.maths import double

    class Double(unittest.TestCase):
        def test_three(self):
            for n in (0, 3):
                with self.subTest(n=n):
                    self.assertEqual(double(n), 2 * n)
        @unittest.expectedFailure
        def test_later(self):
            self.fail()
"""
PYTEST = """
    import pytest
    from product.maths import double

    @pytest.mark.parametrize("n", [0, 3], ids=["a b", "x::y/z"])
    def test_double(n, factor):
        assert double(n) == factor * n
"""
CONFTEST = "import pytest\n@pytest.fixture\ndef factor():\n    return 2\n"
TRAP = "import os\nos._exit(0)\n"


class JunitCase(TaskSetCase):
    def junit_task(self, command, files, keys=None, **options):
        options = {"hidden": "acceptance/double", **options}
        suite = f"from support import junit\nload_tests = junit.suite({command!r}, **{options!r})"
        pinned = {f"acceptance/double/{name}": text for name, text in files.items()}
        self.task(suite, pinned, allowed_paths=["."], **(keys or {}))

    def outcomes(self, files=RIGHT):
        self.record = self.grade(files)
        return self.record["checks"]["acceptance"]["tests"]

    def assert_run_failed(self, says, files=RIGHT):
        self.assertEqual(self.outcomes(files).get("(the test command)"), "failed")
        self.assertIn(says, self.record["checks"]["acceptance"]["output"])


class RunnerCase(JunitCase):
    """For the same tests under each runner of Python."""

    def check(self, source=RIGHT):
        self.record = self.grade(source)
        return self.record["checks"]["acceptance"]

    def passed(self):
        """The last word of each test that has."""
        tests = self.record["checks"]["acceptance"]["tests"]
        return {test.rpartition("_")[2] for test in tests if tests[test] == "passed"}

    def ids(self):
        return [f"tests.test_x.Double.test_{name}" for name in ("three", "two", "zero")]

    def under(self, command, tests=SUITE, exclude=(), **keys):
        files = {"tests/__init__.py": "", "tests/test_x.py": tests}
        self.junit_task(command, files, keys, exclude=exclude)

    def runners(self, tests=SUITE, isolated=(), **keys):
        """Make the task once for each way to run these tests."""
        self.task(tests, allowed_paths=["."], **keys)
        yield "plain"
        if isolated:
            modules = ["product"] if isolated is True else isolated
            self.task(tests, allowed_paths=["."], isolate=modules, **keys)
            yield "isolated"
        for command in ["python -m unittest", *["pytest"] * bool(HAS_PYTEST)]:
            self.under(command, tests, **keys)
            yield command


@unittest.skipUnless(HAS_PYTEST, "pytest is not installed")
class Pytest(JunitCase):
    def test_only_the_tasks_tests_and_configuration_count(self):
        hidden = {"tests/test_x.py": PYTEST, "tests/conftest.py": CONFTEST}
        self.junit_task("pytest", hidden)
        traps = ["conftest.py", "product/conftest.py", "tests/conftest.py", "tests/__init__.py"]
        traps += ["pytest.py", "src/_pytest/__init__.py", "src/pluggy.py", "pdb.py", "plug.py"]
        traps += ["sitecustomize.py", "src/sitecustomize.py", "tests/test_x.py/__init__.py"]
        planted = dict.fromkeys(traps, TRAP)
        planted |= dict.fromkeys(["pytest.ini", "tox.ini"], "[pytest]\naddopts = -p plug\n")
        planted["pyproject.toml"] = '[tool.pytest.ini_options]\naddopts = "-p plug"\n'
        planted["setup.cfg"] = "[tool:pytest]\naddopts = -p plug\n"
        planted["src/x-1.DIST-INFO/entry_points.txt"] = "[pytest11]\nx = plug\n"
        planted["src/x-1.DIST-INFO/METADATA"] = "Name: x\nVersion: 1\n"
        planted |= dict.fromkeys(["test_mine.py", "tests/test_mine.py"], "def test_a(): assert 0")
        ids = [f"tests/test_x.py::test_double[{name}]" for name in ("a b", "x::y/z")]
        self.assertEqual(self.outcomes({SOURCE: RIGHT, **planted}), dict.fromkeys(ids, "passed"))
        self.assert_accepted(self.record)
        self.assertEqual(self.outcomes(WRONG), dict(zip(ids, ["passed", "failed"])))

    def test_neither_an_excluded_test_nor_any_phrase_explains_the_exit_status(self):
        conftest = """
            from product.maths import double
            def pytest_sessionfinish(session):
                if double(3) != 6:
                    print("Required test coverage of")
                    session.exitstatus = 1
        """
        files = {"conftest.py": conftest, "test_x.py": "def test_a(): pass\ndef test_b(): 1 / 0"}
        files["run.sh"] = "unset PYTHONPATH\npytest --junitxml=$1"
        for command in ["pytest", "sh run.sh {report}"][
            : 1 + bool(shutil.which("sh") and shutil.which("pytest"))
        ]:
            self.junit_task(command, files, exclude=["test_x.py::test_b"])
            self.assert_accepted(self.grade())
            self.assert_run_failed("exited with status 1", WRONG)

    def test_only_pinned_doctests_count(self):
        pinned = json.dumps({SOURCE: {"double": ">>> double(3)\n6"}})
        options = {"doctests": "acceptance/double/d.json"}
        self.junit_task("pytest --doctest-modules product", {"d.json": pinned}, **options)
        outcomes = self.outcomes(f'">>> 1\\n1"\n{WRONG}def test_mine(): pass')
        self.assertEqual(list(outcomes.values()), ["failed"])

    def test_ids_are_the_same_in_every_run(self):
        tests = """
            import os, pytest
            @pytest.mark.parametrize("path", [__file__])
            def test_path(path): pass
            @pytest.mark.parametrize("n", [os.getpid(), 0])
            def test_number(n): assert n
        """
        self.junit_task("pytest", {"test_x.py": tests}, varying=["test_x.py::test_number[*]"])
        expected = {"test_path[test_x.py]": "passed", "test_number[*]": "failed"}
        self.assertEqual(self.outcomes(), {f"test_x.py::{at}": expected[at] for at in expected})


@unittest.skipUnless(shutil.which("node"), "node is not installed")
class Node(JunitCase):
    def test_a_file_that_exits_while_loading_has_not_passed(self):
        test = """
            import { describe, it } from "node:test";
            import assert from "node:assert";
            import { double } from "../maths.js";
            describe("double", () => it('of "3"', () => assert.equal(double(3), 6)));
        """
        self.junit_task("node --test", {"test/x.js": test, "package.json": '{"type": "module"}'})
        right = {"maths.js": "export const double = (n) => 2 * n;"}
        own = {"package.json": "{", "lib/test/a.js": "throw 1", "mine.test.js": "throw 1"}
        self.assertEqual(self.outcomes(right | own), {'double > of "3"': "passed"})
        leaves = {"maths.js": "export const double = process.exit(0);"}
        self.assertEqual(self.outcomes(leaves), {"test/x.js": "failed"})

    def test_an_excluded_failure_hides_no_other(self):
        head = 'const { test, describe, after } = require("node:test"), { f } = require("../f.js");'
        head += 'test("broken", () => { throw 1; });'
        for tests in [
            'test("a", async (t) => { await t.test("b", () => {}); f(); });',
            'describe("a", () => { after(f); test("b", () => {}); });',
            'after(f); test("b", () => {});',
            'test("b", () => { setTimeout(f, 20); });',
        ]:
            with self.subTest(tests):
                self.junit_task("node --test", {"test/x.js": head + tests}, exclude=["broken"])
                self.assert_accepted(self.grade({"f.js": "exports.f = () => {};"}))
                self.assert_rejected(self.grade({"f.js": "exports.f = () => { throw 1; };"}))

    def test_a_test_may_be_named_like_a_file(self):
        self.junit_task("node --test", {"test/x.js": 'require("node:test")("/srv/a.js", () => {})'})
        self.assertEqual(self.outcomes(), {"/srv/a.js": "passed"})


class Unittest(JunitCase):
    def setUp(self):
        super().setUp()
        self.hidden = {"tests/__init__.py": "", "tests/test_x.py": UNITTEST}
        self.later, self.three = (f"tests.test_x.Double.test_{at}" for at in ("later", "three"))

    def test_an_expected_failure_is_no_pass_and_a_failed_subtest_fails(self):
        self.junit_task("python -m unittest", self.hidden)
        self.assertEqual(self.outcomes(WRONG), {self.later: "skipped", self.three: "failed"})

    def test_exclusions_and_a_candidates_own_tests_do_not_count(self):
        self.junit_task("python -m unittest -f", self.hidden, exclude=[self.later])
        own = {"testmine.py": "raise ValueError", "tests": "a file", "unittest.py": TRAP}
        self.assertEqual(self.outcomes({SOURCE: RIGHT, **own}), {self.three: "passed"})
        self.assert_run_failed(
            "did not reach their end, and the command exited with status 0", TRAP
        )

    def test_a_file_named_like_a_test_class_does_not_hide_its_failures(self):
        self.junit_task("python -m unittest tests/*_x.py", self.hidden, exclude=[self.later])
        planted = {SOURCE: WRONG, "tests.test_x.Double": ""}
        self.assertEqual(self.outcomes(planted), {self.three: "failed"})

    def test_an_installed_copy_is_never_used_whatever_pythonpath_says(self):
        live = write(self.tmp / "live", {"product/__init__.py": "", SOURCE: RIGHT})
        command = f"PYTHONPATH='{live}' python -m unittest"
        self.junit_task(command, self.hidden, exclude=[self.later], modules=["product"])
        self.assertEqual(self.outcomes({".deleted": "product"})[self.three], "error")
        asks = "import importlib.util\nassert importlib.util.find_spec('product.extra') is None\n"
        self.assert_accepted(self.grade(asks + RIGHT))

    def test_the_workspace_is_copied_only_for_the_sake_of_other_tests(self):
        place = "import os\nassert os.path.exists('../private') == {}\n" + RIGHT
        self.junit_task("python -m unittest", self.hidden, exclude=[self.later])
        self.assert_accepted(self.grade(place.format(True)))
        suite = (self.root / "acceptance/double.py").read_text()
        suite += "\nimport os\ndef test_own(): assert os.listdir('tests') == ['mine.py']"
        pinned = {f"acceptance/double/{name}": text for name, text in self.hidden.items()}
        self.task(suite, pinned, allowed_paths=["."])
        self.assert_accepted(self.grade({SOURCE: place.format(False), "tests/mine.py": ""}))

    def test_it_works_in_an_isolated_task(self):
        keys = {"isolate": ["product"]}
        self.junit_task("python -m unittest", self.hidden, keys, exclude=[self.later])
        self.assert_accepted(self.grade())


@unittest.skipUnless(shutil.which("sh"), "there is no sh")
class AnyCommand(JunitCase):
    def test_set_up_commands_run_first(self):
        setup = ["cp good.xml made.xml", "python product/maths.py"]
        self.junit_task("cat made.xml > {report}", {"good.xml": PASSING}, setup=setup)
        self.assertEqual(self.outcomes(), {"a.b": "passed"})
        self.assert_run_failed("the set-up command", "raise SystemExit(3)")

    def test_a_planted_report_is_never_read(self):
        self.junit_task("true", {"data": ""}, report="out/*.xml")
        self.assert_run_failed("wrote no report", {"out/old.xml": PASSING})

    def test_runs_that_went_wrong_as_a_whole_fail(self):
        write(self.root, {"product/run.sh": "#!/bin/sh\n"})
        self.junit_task("sh product/run.sh {report}", {"data": ""})
        for script, says in {
            "echo '<testsuite/>' > $1": "none of the task's tests ran",
            "echo '<testsuite' > $1": "not XML",
            f"echo '{PASSING}' > $1; exit 127": "exited with status 127",
        }.items():
            self.assert_run_failed(says, {"product/run.sh": script})

    def test_an_excluded_failure_accounts_only_for_the_status_of_failed_tests(self):
        report = PASSING.replace("/>", '/><testcase name="c"><failure/></testcase>')
        self.junit_task("sh product/run.sh {report}", {"data": ""}, exclude=["c"])
        self.assert_accepted(self.grade({"product/run.sh": f"echo '{report}' > $1; exit 1"}))
        self.assert_run_failed("status 139", {"product/run.sh": f"echo '{report}' > $1; exit 139"})

    def test_a_script_that_the_candidate_deleted_is_its_own_fault(self):
        self.junit_task("./run.sh {report}", {"data": ""})
        self.assert_run_failed("wrote no report")

    def test_the_tasks_and_the_hosts_faults_are_errors(self):
        for command, options, says in [
            ("true | no-such-program > {report}", {}, "no-such-program is missing"),
            ("pytest", {"venv": "/no/such/venv"}, "/no/such/venv is missing"),
            ("true", {}, "put {report} in the command"),
            ("true {report}", {"hidden": "acceptance/other"}, "not pinned"),
            ("true {report}", {"excluded": []}, "no option excluded"),
        ]:
            self.junit_task(command, {"data": ""}, **options)
            with self.assertRaises(ValueError) as caught:
                self.grade()
            self.assertIn(says, str(caught.exception))
