"""The verbs grade, start and solution, and the command line around all verbs."""

import json
import os
import shutil

from factorykit import cli
from tests.helpers import BASELINE, RIGHT, SOURCE, WRONG, TaskSetCase, call, kit, write
from tests.test_submissions import FIX, needs_git, write_zip


class Grade(TaskSetCase):
    def grade_all(self, *arguments):
        done = kit("grade", *arguments, "--out=out", "--sandbox=none", "--json", cwd=self.root)
        return done.returncode, {row["name"]: row for row in json.loads(done.stdout)["submissions"]}

    @needs_git
    def test_a_mixed_class(self):
        self.task(builder_tests=[], timeout_seconds=2)
        inbox = write(self.tmp / "inbox", {"fay.patch": FIX, "gus.diff": FIX.replace("-  ", "-")})
        for name, source in {"ann": RIGHT, "bo": WRONG, "cy": "while True: pass"}.items():
            write(inbox / name, {SOURCE: source})
        write(inbox / "di", {})
        write_zip(inbox / "ann.zip", [(f"ann/{SOURCE}", RIGHT)])
        status, rows = self.grade_all("double", *sorted(inbox.iterdir()), inbox / "absent")
        accepted, rejected = ["ann", "ann-2", "fay"], ["bo", "cy", "di", "gus"]
        expected = {**dict.fromkeys(accepted, "ACCEPT"), **dict.fromkeys(rejected, "REJECT")}
        self.assertEqual(
            {name: row["decision"] for name, row in rows.items()}, {**expected, "absent": "ERROR"}
        )
        self.assertEqual((status, sorted(os.listdir(self.root / "out"))), (2, sorted(expected)))
        self.assertEqual(rows["bo"]["failing"], ["Double.test_three"])
        self.assert_rejected(self.grade(self.root / "out/gus/candidate"), "patch does not apply")

    def test_like_names_are_told_apart_and_no_run_is_overwritten(self):
        self.task(builder_tests=[])
        folders = [write(self.tmp / name / "work", {SOURCE: RIGHT}) for name in ("ann", "bo")]
        status, rows = self.grade_all("double", *folders)
        self.assertEqual((status, [*rows]), (0, ["ann-work", "bo-work"]))
        kept = (self.root / "out/bo-work/decision.json").read_bytes()
        write(folders[1], {SOURCE: WRONG})
        status, rows = self.grade_all("double", *folders)
        self.assertEqual(
            (status, [row["decision"] for row in rows.values()]), (1, ["ACCEPT", "REJECT"])
        )
        self.assertEqual((self.root / "out/bo-work/earlier/1/decision.1.json").read_bytes(), kept)

    def test_a_kept_verdict_is_not_reused_under_another_task(self):
        self.task(builder_tests=[])
        folder = self.candidate()
        self.assertEqual(self.grade_all("double", folder)[0], 0)
        self.task(builder_tests=[], protected_paths=[SOURCE])
        status, rows = self.grade_all("double", folder)
        self.assertEqual(status, 2)
        self.assertIn("see rescore", rows["candidate"]["reasons"][0])

    def test_a_rejection_comes_with_its_likeliest_cause(self):
        self.task(builder_tests=[])
        work = {"a": {}, "b": {f"hw/{SOURCE}": RIGHT}, "c": {SOURCE: "\ndef f()"}}
        folders = [write(self.tmp / name, files) for name, files in work.items()]
        _, rows = self.grade_all("double", *folders)
        self.assertEqual(rows["a"]["hint"], "nothing was changed")
        self.assertIn("seems to lie in hw/;", rows["b"]["hint"])
        self.assertRegex(rows["c"]["hint"], r"SyntaxError.* \(product/maths.py, line 2\)")

    @needs_git
    def test_predictions(self):
        self.task(builder_tests=[])
        rows = [("double", "org/m", FIX), ("double", "../up", None), ("dubble", "m", "")]
        keys = ["instance_id", "model_name_or_path", "model_patch"]
        write(self.root, {"p.json": json.dumps([dict(zip(keys, row)) for row in rows])})
        _, rows = self.grade_all("--predictions", "p.json")
        verdicts = {name: row["decision"] for name, row in rows.items()}
        self.assertEqual(
            verdicts, {"org_m/double": "ACCEPT", "_up/double": "REJECT", "m/dubble": "ERROR"}
        )
        self.assertIn("did you mean double?", rows["m/dubble"]["reasons"][0])

    def test_the_table_keeps_text_as_text(self):
        self.task()
        folder = self.candidate({"\x1b[2J" if os.name == "posix" else "x": ""})
        done = kit("grade", "double", folder, "--out=out", "--sandbox=none", cwd=self.root)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, r"candidate +REJECT +0 +files outside")
        self.assertNotIn("\x1b", done.stdout + done.stderr)


class StartAndSolution(TaskSetCase):
    def test_from_a_workspace_to_a_reference(self):
        write(self.root, {"product/test_a.py": "", "product/old.py": ""})
        self.task(protected_paths=["product/test_*"])
        self.assertEqual(call("start", "double", "work", cwd=self.root).returncode, 0)
        work, reference = self.root / "work", self.root / "candidates/double/reference"
        self.assertEqual(sorted(os.listdir(work)), ["TASK.md", "product"])
        self.assertRegex((work / "TASK.md").read_text(), r"(?s)twice its.*`product/`.*not.*test_\*")
        self.assertIn("in use", call("start", "double", "work", cwd=self.root).stderr)
        self.assertIn("no source", call("solution", "double", "--from=work", cwd=self.root).stderr)

        write(reference, {SOURCE: BASELINE + "# mine"})
        write(work, {SOURCE: RIGHT, "product/test_a.py": "1", "tests/test_b.py": ""})
        (work / "product/old.py").unlink()
        self.assertEqual(call("solution", "double", "--from=work", cwd=self.root).returncode, 0)
        self.assertEqual(self.grade(reference)["changed"], [SOURCE, "product/old.py"])
        self.assertIn("# mine", (reference.with_name("earlier-reference-1") / SOURCE).read_text())

        shutil.copy(work / SOURCE, work / "stray.py")
        self.assertIn("stray.py", call("solution", "double", "--from=work", cwd=self.root).stderr)


class CommandLine(TaskSetCase):
    def test_every_verb_has_help_with_an_example(self):
        for verb in cli.VERBS:
            with self.subTest(verb):
                self.assertRegex(
                    call(verb, "--help", cwd=self.tmp).stdout, rf"\n +factorykit {verb}\b"
                )

    def test_the_version(self):
        self.assertRegex(call("--version", cwd=self.tmp).stdout, r"\Afactorykit \d+\.\d+\.\d+\n")

    def test_a_misspelling_gets_the_nearest(self):
        self.task()
        for arguments, nearest in [(["grad"], "grade"), (["start", "doble", "x"], "double")]:
            done = kit(*arguments, cwd=self.root)
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, rf"\AERROR - .*did you mean {nearest}\?.*\n\Z")
