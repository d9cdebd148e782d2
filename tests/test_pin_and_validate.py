"""pin writes what an author should not, and validate finds each kind of broken task."""

import json
import os

from tests.helpers import BASELINE, RIGHT, SOURCE, SUITE, WRONG, TaskSetCase, call, write
from tests.test_factory import with_test


class AuthorCase(TaskSetCase):
    def setUp(self):
        super().setUp()
        self.solutions = write(self.root / "candidates/double", {f"reference/{SOURCE}": RIGHT})

    def kit(self, verb, *arguments):
        return call(verb, *arguments, "--sandbox=none", cwd=self.root)

    def keys(self):
        return json.loads(self.task_file.read_bytes())


class Pin(AuthorCase):
    def test_a_task_without_hashes_gets_all_that_it_needs(self):
        files = {
            "acceptance/double.py": "from support import used\n" + SUITE,
            "acceptance/double/data/é.txt": "",
            "acceptance/support/__init__.py": "",
            "acceptance/support/used.py": "def later():\n    from .parts import one",
            "acceptance/support/parts/one.py": "",
        }
        write(self.root, {**files, "acceptance/support/unused.py": ""})
        keys = {
            "request": "Añadir",
            "allowed_paths": ["product"],
            "acceptance": "acceptance/double.py",
        }
        write(self.root, {"tasks/double.json": json.dumps(keys).encode("utf-16")})
        self.assertEqual(self.kit("pin").returncode, 0)
        self.assertEqual([*self.keys()["acceptance_files"]], sorted([*files][1:]))
        self.assertEqual(self.keys()["fail_to_pass"], ["Double.test_three", "Double.test_two"])
        self.assertEqual(self.keys()["pass_to_pass"], ["Double.test_zero"])
        self.assertEqual(self.keys()["baseline_sha256"], self.grade()["baseline_sha256"])
        self.assertEqual(self.kit("pin").stdout, "double: nothing changed\n")
        self.assertEqual(os.listdir(self.root / "tasks"), ["double.json"])

    def test_it_says_what_changed_and_warns_of_a_new_old_test(self):
        self.task()
        self.assertEqual(self.kit("pin").stderr, "")
        write(self.root, {"acceptance/double.py": with_test("pass").replace("test_two", "test_2")})
        done = self.kit("pin", "double")
        for said in ("pinned acceptance/double.py", "gains Double.test_2", "loses Double.test_two"):
            self.assertIn(said, done.stdout)
        self.assertIn("Double.test_extra joined pass_to_pass", done.stderr)
        write(self.root, {"acceptance/double.py": with_test("pass").replace("Double", "Other")})
        self.assertEqual(self.kit("pin").stderr, "")  # a new suite has no scores to spoil

    def test_a_rejected_reference_leaves_the_lists(self):
        self.task(with_test("self.fail('wrong test')"), fail_to_pass=["Double.test_two"])
        done = self.kit("pin")
        self.assertEqual((done.returncode, self.keys()["fail_to_pass"]), (1, ["Double.test_two"]))
        self.assertIn("wrong test", done.stdout)

    def test_a_broken_task_is_left_as_it_is(self):
        for keys, says in [({"isolat": []}, "isolate"), ({"pass_to_pass": 5}, "pass_to_pass")]:
            before = self.task(**keys).read_bytes()
            done = self.kit("pin")
            self.assertEqual((done.returncode, self.task_file.read_bytes()), (2, before))
            self.assertRegex(done.stderr, f"double.json: .*{says}")


class Validate(AuthorCase):
    def assert_finds(self, *said, flags=()):
        before = self.task_file.read_bytes()
        done = self.kit("validate", "--json", *flags)
        findings = json.loads(done.stdout)["tasks"][0]["findings"]
        self.assertEqual((done.returncode, len(findings)), (1, len(said)), findings)
        for finding, words in zip(findings, said):
            self.assertIn(words, finding)
        self.assertEqual(self.task_file.read_bytes(), before)

    def test_a_sound_task(self):
        self.task()
        write(self.solutions, {f"wrong-square/{SOURCE}": WRONG})
        done = self.kit("validate", "double")
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stdout, r"(?s)double: valid.*wrong-square.*protection: plain")

    def test_builder_tests_that_cannot_start(self):
        self.task(builder_tests=["test_maths.py"])
        done = self.kit("validate")
        self.assertEqual(done.returncode, 2)
        self.assertIn("the program test_maths.py is missing", done.stderr)

    def test_doing_nothing_must_score_nothing(self):
        self.task(fail_to_pass=["Double.test_two"])
        self.assert_finds("doing nothing scores 0.333")
        self.task(SUITE.partition("    def test_two")[0])
        self.assert_finds("doing nothing is accepted")

    def test_a_flaky_test(self):
        mark = str(self.tmp / "mark")
        suite = with_test("import os", f"if double(1) == 1: os.mkdir({mark!r})")
        old = ["Double.test_zero", "Double.test_extra"]
        self.task(suite, fail_to_pass=["Double.test_two"], pass_to_pass=old)
        self.assert_finds("do not repeat: Double.test_extra", flags=["--repeat=2"])

    def test_a_suite_that_runs_another_copy(self):
        installed = write(self.tmp / "installed", {"product/__init__.py": "", SOURCE: RIGHT})
        self.task(f"import sys\nsys.path.insert(0, {str(installed)!r})\n{SUITE}")
        self.assert_finds("doing nothing is accepted", "went unnoticed")

    def test_leftovers_in_the_baseline(self):
        left = [".git/HEAD", "build/lib/x.py", "env/pyvenv.cfg"]
        fine = ["__pycache__/x.pyc", "tools/build/make.py"]
        write(self.root / "base", {SOURCE: BASELINE, **dict.fromkeys(left + fine, "")})
        self.task(baseline="base")
        self.assert_finds("version history in .git", "build output in build", "environment in env")

    def test_tests_and_benchmarks_that_the_builder_may_change(self):
        write(self.root, {"product/test_a.py": "", "product/bench_a.py": ""})
        self.task(with_test("import product.test_a"))
        self.assert_finds("product/bench_a.py", "protect product/test_a.py")

    def test_a_request_that_names_a_hidden_test(self):
        write(self.root, {"product/test_a.py": "def test_zero(): pass"})
        self.task(request="Make test_zero and test_three pass.")
        self.assert_finds("hidden test test_three;")

    def test_names_that_match_nothing(self):
        self.task(weights={"test_three": 9})
        self.assertIn("did you mean Double.test_three?", self.kit("pin").stderr)
        self.assert_finds("weights names test_three")
        self.task(isolate=["prodcut"])
        self.assert_finds("did you mean product?", "the reference got REJECT")
        self.task(isolate=["product.py"])
        self.assertIn("as they are imported, not product.py", self.kit("pin").stderr)

    def test_a_key_that_is_there_twice(self):
        text = self.task(protected_paths=[]).read_text()
        self.task_file.write_text(text.replace("{", '{"protected_paths": ["x"], ', 1))
        self.assertIn("protected_paths is there twice", self.kit("pin").stderr)
        self.assert_finds("protected_paths is there twice")

    def test_a_baseline_that_holds_the_suite(self):
        self.task(baseline=".")
        self.assert_finds("holds the task set")

    def test_a_missing_program_is_no_finding(self):
        self.task(meta={"requires": ["no-such-program-anywhere"]})
        done = self.kit("validate")
        self.assertEqual(done.returncode, 2)
        self.assertIn("missing here; install no-such-program-anywhere", done.stderr)
