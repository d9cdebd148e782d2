"""The verbs grade, start and solution, and the command line around all verbs."""

import contextlib
import itertools
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from unittest import mock

from factorykit import cli
from factorykit.base import files
from factorykit.base.core import changes, factory
from factorykit.judging import control
from factorykit.runs import arrivals, keeping, receipts, store
from factorykit.submissions import naming
from factorykit.tasks import finding
from tests.helpers import BASELINE, RIGHT, SOURCE, WRONG, TaskSetCase, call, kit, write
from tests.test_submissions import write_zip

FIX = f"--- a/{SOURCE}\n+++ b/{SOURCE}\n@@ -2 +2 @@\n-    return n\n+    return 2 * n\n"
SAMPLES = {"a_b/double": 1, "a_b/double-2": 2, "a_b-2/double": 1}


class Grade(TaskSetCase):
    def grade_all(self, *arguments):
        done = kit("grade", *arguments, "--out=out", "--sandbox=none", "--json", cwd=self.root)
        return done.returncode, {row["name"]: row for row in json.loads(done.stdout)["submissions"]}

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
        folders = [write(self.tmp / name, work[name]) for name in work]
        _, rows = self.grade_all("double", *folders)
        self.assertEqual(rows["a"]["hint"], "nothing was changed")
        self.assertIn("seems to lie in hw/;", rows["b"]["hint"])
        self.assertRegex(rows["c"]["hint"], r"SyntaxError.* \(product/maths.py, line 2\)")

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


class Kept(TaskSetCase):
    """What stays on disk, whatever happens."""

    def setUp(self):
        super().setUp()
        self.task(builder_tests=[], fail_to_pass=["Double.test_two", "Double.test_three"])
        self.ann = self.root / "out/ann"

    def run_grade(self, *arguments):
        return call("grade", *arguments, "--out=out", "--sandbox=none", cwd=self.root)

    def hand_in(self, source):
        return self.run_grade("double", write(self.new_path("ann"), {SOURCE: source}))

    def decisions(self, folder):
        return [store.read_decision(folder, path.name) for path in sorted(folder.glob("decision*"))]

    def download(self, *uploads):
        return self.run_grade("double", "--each", write_zip(self.new_path("all.zip"), uploads))

    def history(self, run):
        """Each hand-in's source and last verdict, oldest first."""
        return [
            ((folder / "candidate" / SOURCE).read_text(), self.decisions(folder)[-1]["decision"])
            for folder in [*receipts.earlier(run), run]
        ]

    def predict(self, *rows):
        keys = ["model_name_or_path", "instance_id", "model_patch"]
        write(self.root, {"p.json": json.dumps([dict(zip(keys, row)) for row in rows])})
        return self.run_grade("--predictions", "p.json")

    def test_a_resubmission_counts_and_an_old_command_undoes_nothing(self):
        first = write(self.tmp / "ann", {SOURCE: WRONG})
        self.assertIn("2/3 tests passed", self.run_grade("double", first).stdout)
        call("rescore", "out", "--force", "--sandbox=none", cwd=self.root)
        self.assertIn("ann: resubmission 1: 0.667 -> 1", self.hand_in(RIGHT).stdout)
        again = self.run_grade("double", first)
        self.assertEqual(again.returncode, 0)
        self.assertIn("the later hand-in counts", again.stdout)
        self.assertEqual(self.history(self.ann), [(WRONG, "REJECT"), (RIGHT, "ACCEPT")])
        self.assertEqual(len(self.decisions(self.ann / "earlier/1")), 2)
        self.assertEqual(os.listdir(self.root / "out"), ["ann"])

    def test_a_kill_at_any_step_of_a_resubmission_loses_nothing(self):
        first = self.grade(WRONG)
        kept, record = write(self.run_dir, {"remarks.txt": "mine"}), self.grade(RIGHT)
        change = changes.read_change(finding.read(self.task_file), self.candidate())

        def resubmit(run):
            with keeping.opened(run):
                if keeping.verdict(run) != record:
                    keeping.keep(run, receipts.Receipt("double"), change, record)

        for steps in range(8):
            run = shutil.copytree(kept, self.new_path("ann"))
            with contextlib.suppress(KeyboardInterrupt), killed_after(steps):
                resubmit(run)
            resubmit(run)
            self.assertEqual(self.history(run), [(WRONG, "REJECT"), (RIGHT, "ACCEPT")], steps)
            self.assertEqual(self.decisions(run / "earlier/1"), [first])
            self.assertEqual((run / "remarks.txt").read_text(), "mine")
            self.assertEqual(os.listdir(run.parent), ["ann"])

    def test_the_largest_upload_number_counts_in_whatever_order_they_come(self):
        uploads = [("a", 1), ("b", 2), ("a", 3), ("c", 4), ("c", 5)]
        for order in itertools.permutations(uploads):
            known = []
            for count, (digest, number) in enumerate(order * 2, 1):
                new = {"sha256": digest, "upload": number}
                before, after = arrivals.in_order(known, new)
                known = [*before, new, *after]
                latest = max(order[:count], key=lambda upload: upload[1])
                self.assertEqual(tuple(known[-1].values()), latest)

    def test_a_folder_that_is_changed_back_gets_the_verdict_for_what_it_holds(self):
        for source, status in [(WRONG, 1), (RIGHT, 0), (WRONG, 1), (WRONG, 1)]:
            folder = write(self.tmp / "ann", {SOURCE: source})
            self.assertEqual(self.run_grade("double", folder).returncode, status)
        self.assertEqual([source for source, _ in self.history(self.ann)], [WRONG, RIGHT, WRONG])

    def test_replaced_work_in_another_download_is_a_question(self):
        self.download(("ann/maths.py", RIGHT))
        self.download(("ann/maths.py", WRONG))
        again = write_zip(self.tmp / "again.zip", [("ann/maths.py", RIGHT)])
        for _ in range(2):
            self.assertEqual(self.run_grade("double", "--each", again).returncode, 2)
        self.assertEqual(len(self.history(self.ann)), 2)
        self.assertEqual(self.hand_in(RIGHT).returncode, 0)
        self.assertEqual(self.run_grade("double", "--each", again).returncode, 0)
        self.assertEqual(receipts.read(self.ann).error, "")

    def test_a_later_download_of_the_same_work_undoes_no_mending(self):
        self.download(("ann/maths.py", WRONG))
        self.hand_in(RIGHT)
        self.assertEqual(self.download(("ann/maths.py", WRONG)).returncode, 0)

    def test_older_work_does_not_count_but_going_back_to_it_does(self):
        run = self.root / "out/ann_5"
        self.download(("ann_5_20_maths.py", RIGHT))
        receipts.write(run, replace(receipts.read(run), arrivals=[]))  # as a release wrote it
        self.assertEqual(self.download(("ann_5_10_maths.py", WRONG)).returncode, 0)
        self.download(("ann_5_30_maths.py", WRONG))
        self.download(("ann_LATE_5_40_maths-2.py", RIGHT))
        self.assertEqual([source for source, _ in self.history(run)], [RIGHT, WRONG, RIGHT])
        self.assertEqual((receipts.read(run).ids, receipts.read(run).late), (["5"], True))

    def test_a_candidate_without_its_decision_is_finished(self):
        write(self.ann, {f"candidate/{SOURCE}": RIGHT[:9], "decision.tmp": "{"})
        self.assertEqual(self.hand_in(RIGHT).returncode, 0)
        self.assertEqual(self.history(self.ann), [(RIGHT, "ACCEPT")])

    def test_a_folder_that_is_no_run_is_left_alone(self):
        write(self.ann, {SOURCE: RIGHT})
        self.assertIn("in use", self.run_grade("double", self.ann).stdout)
        self.assertEqual(os.listdir(self.ann), ["product"])

    def test_work_that_a_kill_came_before_is_not_hidden(self):
        with mock.patch.object(factory, "decide", side_effect=KeyboardInterrupt):
            self.assertEqual(self.hand_in(RIGHT).returncode, 130)
        self.assertIn("run it again", receipts.read(self.ann).error)

    def test_a_failing_reference_rejects_nobody_and_replaces_no_mark(self):
        self.hand_in(RIGHT)
        write(self.root / "candidates/double/reference", {SOURCE: WRONG})
        folders = [write(self.tmp / name, {SOURCE: WRONG}) for name in ("ann", "bo")]
        self.assertEqual(self.run_grade("double", *folders).returncode, 2)
        self.assertEqual(self.history(self.ann), [(RIGHT, "ACCEPT")])
        self.assertEqual(os.listdir(self.root / "out/bo"), [receipts.FILE])
        for name in ("ann", "bo"):
            self.assertIn("the reference", receipts.read(self.root / "out" / name).error)
        done = call("rescore", "out/bo", "--sandbox=none", cwd=self.root)
        self.assertIn("1 not measured", done.stdout)
        write(self.root / "candidates/double/reference", {SOURCE: RIGHT})
        self.assertEqual(self.run_grade("double", *folders).returncode, 1)
        self.assertEqual(receipts.read(self.ann).error, "")

    def test_one_check_of_the_reference_serves_every_doubtful_run(self):
        write(self.root / "candidates/double/reference", {SOURCE: RIGHT})
        folders = [write(self.tmp / name, {SOURCE: f"import {name}"}) for name in "abc"]
        with mock.patch.object(factory, "check_reference") as judge:
            self.assertEqual(self.run_grade("double", *folders).returncode, 1)
        self.assertEqual(judge.call_count, 1)

    def test_a_command_that_is_overtaken_shares_the_verdict(self):
        uphold = control.uphold

        def overtaken(*arguments):
            with mock.patch.object(control, "uphold", uphold):
                self.hand_in(RIGHT)
            return uphold(*arguments)

        with mock.patch.object(control, "uphold", overtaken):
            self.assertEqual(self.hand_in(RIGHT).returncode, 0)
        self.assertEqual(self.history(self.ann), [(RIGHT, "ACCEPT")])

    def test_a_later_download_holds_resubmissions(self):
        write_zip(self.root / "1.zip", [("ann/maths.py", WRONG), ("bo/maths.py", RIGHT)])
        write_zip(self.root / "2.zip", [("ann/maths-1.py", RIGHT)])
        for _ in range(2):
            done = self.run_grade("double", "--each", "1.zip", "2.zip")
            self.assertIn("2 accepted, 0 rejected", done.stdout)
        self.assertEqual(self.history(self.ann), [(WRONG, "REJECT"), (RIGHT, "ACCEPT")])

    def test_an_essay_is_not_judged_and_does_not_replace_the_code(self):
        self.task(builder_tests=[], ignored_paths=["."])
        for _ in range(2):
            self.assertIn("no file to grade", self.download(("ann_5_2_essay.pdf", "%")).stdout)
            self.download(("ann_5_1_maths.py", RIGHT))
            self.assertEqual(self.history(self.root / "out/ann_5"), [(RIGHT, "ACCEPT")])
            self.assertIn("essay.pdf", receipts.read(self.root / "out/ann_5").error)
        notebook = write(self.tmp, {"bo.ipynb": "{}"}) / "bo.ipynb"
        self.assertEqual(self.run_grade("double", notebook).returncode, 2)

    def test_marks_from_an_older_task_come_with_a_warning(self):
        self.hand_in(RIGHT)
        command = ["report", "out", "--gradebook", "marks.csv"]
        self.assertNotIn("has changed", call(*command, cwd=self.root).stderr)
        self.task(weights={"Double.test_two": 3})
        self.assertIn("double has changed", call(*command, cwd=self.root).stderr)

    def test_a_doubt_waits_for_the_teacher_whose_answer_stands(self):
        uploads = [("ann_5_1_maths.py", WRONG), ("ann_5_2_maths-1.py", RIGHT)]
        command = ["double", "--each", write_zip(self.root / "all.zip", uploads)]
        self.assertEqual(self.run_grade(*command).returncode, 2)
        run = self.root / "out/ann_5"
        self.assertIn("a folder named ann_5", receipts.read(run).error)
        self.run_grade("double", write(self.tmp / "ann_5", {"maths-1.py": RIGHT}))
        self.assertEqual(self.run_grade(*command).returncode, 0)
        self.assertEqual((receipts.read(run).names, receipts.read(run).ids), (["ann"], ["5"]))

    def test_every_task_is_accounted_for_and_a_prediction_cannot_change(self):
        for name in ("later", "never"):
            shutil.copy(self.task_file, self.task_file.with_name(f"{name}.json"))
        done = self.predict(("m", "double", FIX), ("m", "unknown", FIX))
        self.assertIn("1 accepted, 0 rejected, 1 not judged, 2 missing", done.stdout)
        self.assertIn("no task unknown", receipts.read(self.root / "out/m/unknown").error)
        self.predict(*[(model, "double", "") for model in ("a/b", "a_b", "a/b")])
        samples = {run: receipts.read(self.root / "out" / run).sample for run in SAMPLES}
        self.assertEqual(samples, SAMPLES)
        done = self.predict(("m", "double", ""), ("m", "later", FIX))
        self.assertRegex(done.stdout, r"m/double +ERROR .* in use by other work")
        self.assertEqual(self.history(self.root / "out/m/double"), [(RIGHT, "ACCEPT")])
        found = {run.name: receipts.read(run).missing for run in (self.root / "out/m").iterdir()}
        self.assertEqual(found, {"double": False, "later": False, "never": True, "unknown": False})


@contextlib.contextmanager
def killed_after(steps):
    """Stop before a file is renamed, once so many have been."""
    left = iter(range(steps))

    def counted(function):
        def rename(*arguments):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return function(*arguments)

        return rename

    with mock.patch.multiple(Path, rename=counted(Path.rename), replace=counted(Path.replace)):
        yield


class Names(TaskSetCase):
    def test_a_pattern_is_expanded_unless_it_is_a_name(self):
        write(self.tmp, {"in/a": "", "in/b": "", "in/[ab]": "", "in/.hidden": ""})
        found = files.expand(self.tmp / name for name in ("in/?", "in/[ab]", "none/*"))
        self.assertEqual([path.name for path in found], ["a", "b", "[ab]", "*"])

    def test_names_differ_in_any_letter_case(self):
        names = naming.RunNames()
        found = [names.unique(name) for name in ("ann", "ann-2", "Ann", "ann", "ann-2")]
        self.assertEqual(found, ["ann", "ann-2", "Ann-3", "ann-4", "ann-2-2"])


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
