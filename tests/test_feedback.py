"""Notes for students, and the flags of `report` for a class."""

import importlib.util
import json
import os
import shutil
import unittest

from factorykit.runs import receipts
from tests.helpers import RIGHT, SOURCE, WRONG, write
from tests.saved_runs import SavedRunsCase, edit, graded

PLAIN = """
    from product.maths import double

    def test_zero():
        assert double(0) == 0

    def test_large():
        assert double(4051) == 8102, "a secret remark"
"""
LISTS = {"fail_to_pass": ["test_large"], "pass_to_pass": ["test_zero"]}
SECRETS = "4051|8102|secret|whisper"


class NoteCase(SavedRunsCase):
    def note(self, files, *flags):
        self.grade(files)
        self.call("report", self.run_dir, "--feedback", self.tmp / "notes", *flags)
        text = (self.tmp / "notes/run.txt").read_text("utf-8")
        self.assertNotRegex(text, SECRETS)
        return text


class Notes(NoteCase):
    def test_verdict_mark_and_the_tests_that_failed(self):
        self.task(PLAIN, partial_credit="all_tests", **LISTS)
        self.assertEqual(
            self.note(WRONG, "--points", 5),
            "double: run\n\nVerdict: REJECT\nMark: 2.5 out of 5\n1/2 tests passed\n\n"
            "Tests that did not pass:\n  test_large: failed\n",
        )
        self.assertTrue(self.note(RIGHT).endswith("Mark: 100 out of 100\n2/2 tests passed\n"))

    def test_nothing_that_the_code_prints_raises_or_exits_with(self):
        self.task(PLAIN, **LISTS)
        for body, says in [
            ("print('whisper', n); return f'whisper {n}'", "test_large: failed"),
            ("raise type(f'whisper{n}', (Exception,), {})(n)", "raised an exception"),
            ("raise SyntaxError('whisper', ('product/maths.py', n, 1, 'x'))", "raised SyntaxError"),
            ("return {}[f'whisper{n}']", "test_large: raised KeyError"),
            ("raise unittest.SkipTest(f'whisper {n}')", "test_large: was skipped"),
            ("os._exit(n and 77)", "ended the program"),
        ]:
            text = self.note(f"import os, unittest\ndef double(n):\n    {body}\n")
            self.assertIn(says, text)
            self.assertNotRegex(text, "77|Syntax error")

    def test_ids_that_the_author_did_not_write(self):
        made = "\n    globals()[f'test_{4051}_gives_{8102}'] = lambda: test_large()\n"
        listed = ["test_large", "test_4051_gives_8102"]
        for lists, tally in [({"fail_to_pass": ["test_zero", *listed]}, "1/3"), ({}, "1/2")]:
            self.task(PLAIN + made, **lists)
            record = self.grade(WRONG)
            forged = {"whisper.test_8102": "failed", "test_zero.test_4051": "failed"}
            record["checks"]["acceptance"]["tests"].update(forged)
            edit(self.run_dir / "decision.json", checks=record["checks"])
            self.call("report", self.run_dir, "--feedback", self.tmp)
            text = (self.tmp / "run.txt").read_text()
            self.assertNotRegex(text, SECRETS)
            self.assertIn(f"{tally} tests passed", text)
            self.assertIn("test_large: failed", text)

    def test_a_syntax_error_is_explained(self):
        self.task(PLAIN, **LISTS)
        text = self.note("\n\ndef double(n)\n    return n\n")
        self.assertIn(f"Syntax error in {SOURCE}, line 3", text)

    def test_code_that_cannot_be_imported_is_explained(self):
        self.task(PLAIN, **LISTS)
        self.assertIn("Loading your code raised OSError", self.note("raise OSError('whisper')"))

    def test_a_failed_load_that_costs_a_share_is_explained(self):
        self.task(PLAIN, partial_credit="all_tests", **LISTS)
        self.assertRegex(self.note(RIGHT + "input()\n"), r"(?s)Mark: 66.67 .*one more test")

    def test_a_mark_that_the_teacher_entered_is_the_notes_too(self):
        self.task(PLAIN, **LISTS)
        self.grade(WRONG)
        marks, notes = self.tmp / "marks.csv", self.tmp / "notes"
        for mark in ("0", "55"):
            if marks.exists():
                marks.write_text(marks.read_text("utf-8-sig").replace(",0", f",{mark}"))
            self.call("report", self.run_dir, "--gradebook", marks, "--feedback", notes)
            self.assertIn(f"Mark: {mark} out of 100", (notes / "run.txt").read_text())

    def test_a_timeout_is_explained(self):
        endless = "def double(n):\n    while n: pass\n    return 0\n"
        self.task(PLAIN, timeout_seconds=1, **LISTS)
        self.assertIn("timed out", self.note(endless))
        self.task(PLAIN, test_timeout_seconds=0.5, **LISTS)
        self.assertIn("test_large: timed out", self.note(endless))

    def test_a_zero_with_passing_tests_is_explained(self):
        self.task(PLAIN, **LISTS)
        text = self.note("def double(n):\n    return 2 * n or None\n")
        self.assertRegex(text, "(?s)Mark: 0 out.*1/2 tests.*failing one gives 0")

    def test_files_that_were_refused_or_set_aside_are_named(self):
        self.task(PLAIN, ignored_paths=["*.pdf"])
        self.assertIn("not marked: essay.pdf", self.note({SOURCE: RIGHT, "essay.pdf": ""}))
        self.assertIn("allowed paths: essay.doc", self.note({SOURCE: RIGHT, "essay.doc": ""}))

    def test_the_task_is_found_from_any_folder(self):
        self.task(PLAIN, **LISTS)
        for out in (self.root / "runs", self.tmp / "elsewhere"):
            self.call(
                "grade", "double", self.candidate(WRONG), "--sandbox=none", "--out", out, status=1
            )
        os.chdir(self.tmp)

        def note(runs):
            said = self.call("report", runs, "--feedback", "notes").err
            return said + (self.tmp / "notes/candidate.txt").read_text()

        self.assertIn("test_large: failed", note("elsewhere"))
        self.assertIn("test_large: failed", note(self.root.rename(self.tmp / "moved") / "runs"))
        self.assertIn("name no tests", note("elsewhere"))
        self.assertNotIn("test_", note("elsewhere"))

    def test_an_error_for_the_teacher_stays_with_the_teacher(self):
        receipts.write(self.runs / "mo", receipts.Receipt("double", error="the secret suite broke"))
        self.call("report", self.runs, "--feedback", self.tmp)
        text = (self.tmp / "mo.txt").read_text()
        self.assertIn("no mark yet", text)
        self.assertNotRegex(text, SECRETS)


class OtherRunners(NoteCase):
    def hidden(self, command, files):
        suite = "from support import junit\n"
        suite += f"load_tests = junit.suite({command!r}, hidden='acceptance/double')\n"
        self.task(suite, {f"acceptance/double/{name}": files[name] for name in files})
        self.call("pin", "double", "--sandbox", "none")

    @unittest.skipUnless(importlib.util.find_spec("pytest"), "pytest is not installed")
    def test_parameters_are_left_out(self):
        tests = """
            import pytest
            from product.maths import double

            @pytest.mark.parametrize("n, twice", [(2, 4), (4051, 8102), ("secret", "secret" * 2)])
            def test_pairs(n, twice):
                assert double(n) == twice
        """
        write(self.root / "candidates/double/reference", {SOURCE: RIGHT})
        self.hidden("pytest", {"tests/test_maths.py": tests})
        self.assertIn(
            "  tests/test_maths.py::test_pairs: 1 failed, 1 raised TypeError, of 3\n",
            self.note(WRONG),
        )
        self.assertIn("Syntax error in", self.note("def double(n)\n"))

    @unittest.skipUnless(shutil.which("node"), "Node is not installed")
    def test_titles_with_values_put_in_are_left_out(self):
        tests = """
            const assert = require("node:assert");
            const { test } = require("node:test");
            const { double } = require("../product/maths.js");
            test("doubles [small] ones, e.g. these", () => assert.equal(double(3), 6));
            for (const n of [4051]) test(`gives ${2 * n}`, () => assert.equal(double(n), 2 * n));
        """
        right = {"product/maths.js": "exports.double = (n) => 2 * n;"}
        write(self.root / "candidates/double/reference", right)
        self.hidden("node --test", {"test/maths.test.js": tests})
        text = self.note({"product/maths.js": "exports.double = (n) => n;"})
        self.assertIn("doubles [small] ones, e.g. these: failed", text)
        self.assertIn("0/2 tests passed", text)


class Flags(SavedRunsCase):
    def setUp(self):
        super().setUp()
        graded(self.runs / "eve", False, score=0.5)
        write(self.root, {"roster.csv": "Login,Grade\neve,\nmo,3\n"})

    def test_one_command_gives_marks_and_notes(self):
        flags = "--roster roster.csv --gradebook out/marks.csv --column Grade --points 8"
        done = self.call("report", self.runs, "--json", "--feedback", "notes", *flags.split())
        self.assertEqual(len(json.loads(done.out)["submissions"]), 1)
        self.call("report", self.runs, "--csv", "out/marks.csv", status=2)
        self.assertEqual((self.root / "out/marks.csv").read_text(), "Login,Grade\neve,4\nmo,3\n")
        self.assertIn("Mark: 4 out of 8", (self.root / "notes/eve.txt").read_text())

    def test_a_teachers_lines_stay_while_the_note_is_brought_up_to_date(self):
        note, command = self.root / "notes/eve.txt", ["report", self.runs, "--feedback", "notes"]
        self.call(*command)
        text = note.read_text().replace("Mark:", "See me.\nMark:")
        note.write_bytes(f"Dear Eve,\n{text}Bye\n".replace("\n", "\r\n").encode())
        graded(self.runs / "eve", True)
        self.call(*command)
        self.assertRegex(note.read_text(), r"(?s)\ADear Eve,\n.*Mark: 100 .*See me.\nBye\n\Z")
        note.write_text(edited := note.read_text().replace("Mark: 100", "Mark: 90"))
        self.call(*command)
        graded(self.runs / "eve", False, score=0.5)
        self.assertIn("out of date", self.call(*command, status=1).err)
        self.assertEqual(note.read_text(), edited)

    def test_a_run_with_no_row_is_a_finding_and_the_rest_is_written(self):
        graded(self.runs / "guest", True)
        flags = ["--roster", "roster.csv", "--gradebook", "marks.csv"]
        self.assertIn("guest has no mark", self.call("report", self.runs, *flags, status=1).err)
        self.assertIn("eve,,50", (self.root / "marks.csv").read_text())

    def test_flags_that_make_no_sense_together(self):
        for flags, says in [
            ("--roster roster.csv", "goes with --gradebook"),
            ("--gradebook marks.csv --column Grade", "needs --roster"),
            ("--points 5", "goes with"),
            ("--gradebook product", "name of a file"),
            ("--feedback roster.csv", "is a file"),
            ("--gradebook marks.csv --roster roster.csv --csv ./roster.csv", "would overwrite"),
        ]:
            self.assertIn(says, self.call("report", self.runs, *flags.split(), status=2).err)
        self.assertFalse((self.root / "marks.csv").exists())
