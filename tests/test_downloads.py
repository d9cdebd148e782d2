"""`grade --each`: who is in a download, and where their files belong."""

import io
import os
import shutil
import stat
import unicodedata
import unittest
import zipfile
from unittest import mock

from factorykit.base.core import changes, trees
from factorykit.submissions import downloads, handouts, reading
from factorykit.submissions.places import Places
from factorykit.tasks import finding
from tests.helpers import TaskSetCase, write
from tests.test_submissions import entry, write_zip

STARTER = {
    "README.md": "Count words.\n",
    "words/__init__.py": "",
    "words/count.py": "pass\n",
    "words/café.py": "MENU = []\n",
    "tests/test_count.py": "import words\n",
}
WORK = "done = True\n"
DONE = {"words/count.py": WORK}


def zipped(files):
    data = io.BytesIO()
    write_zip(data, files.items(), compression=zipfile.ZIP_DEFLATED)
    return data.getvalue()


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


class DownloadCase(TaskSetCase):
    def setUp(self):
        super().setUp()
        write(self.root / "base", STARTER)
        write(self.root / "candidates/double/reference", DONE)
        self.keys = {"baseline": "base", "allowed_paths": ["words"]}

    def open(self, path, whole=False):
        """Each person's change by the name of their run. Sets `people` and `readings`."""
        places = Places(finding.read(self.task(**self.keys)))
        with downloads.opened(path, places, self.tmp / "out") as download:
            self.passed_over = download.passed_over
            self.people = {person.run_name: person for person in download.people}
            self.readings = {
                name: reading.read_person(person, places, whole)
                for name, person in self.people.items()
            }
        return {
            name: read.question or {at: file.data.decode() for at, file in read.change.items()}
            for name, read in self.readings.items()
        }

    def download(self, files, name="download", whole=False):
        """A zip and a folder of the same files must read alike."""
        from_zip = self.open(write_zip(self.new_path(f"{name}.zip"), files.items()), whole)
        self.assertEqual(self.open(write(self.new_path(name), files), whole), from_zip)
        return from_zip

    def hand_in(self, files, whole=False):
        return self.download(under("ann", files) | under("bo", DONE), whole=whole)["ann"]


class People(DownloadCase):
    def test_canvas(self):
        found = self.download(
            {
                "leeann_17_501_count-2.py": WORK,
                "leeann_LATE_18_502_count.py": WORK,
                "leeann_LATE_18_503_my_helper_2_3.py": "1",
                "ngbo_19_504_hw.zip": zipped(under("hw", DONE)),
                "oxcy_20_link.html": "<a>",
            }
        )
        self.assertIn("no file", found.pop("oxcy_20"))
        helped = {**DONE, "words/my_helper_2_3.py": "1"}
        self.assertEqual(found, {"leeann_17": DONE, "leeann_18": helped, "ngbo_19": DONE})
        second = self.people["leeann_18"]
        self.assertEqual((second.id, second.late, second.number), ("18", True, 503))
        self.assertEqual(self.readings["leeann_17"].notes, ["took count-2.py for words/count.py"])

    def test_a_number_that_people_share_is_no_id(self):
        found = self.download({f"{name}_2026_01_count.py": WORK for name in ("ann", "bo")})
        self.assertEqual(found, {"ann": DONE, "bo": DONE})

    @unittest.skipUnless(os.name == "posix", "needs links")
    def test_a_link_is_never_followed(self):
        target = str(write_zip(self.tmp / "solution.zip", DONE.items()))
        links = [(entry(name, stat.S_IFLNK | 0o777), target) for name in ("a/x.zip", "b/x.diff")]
        found = self.open(write_zip(self.tmp / "all.zip", links))
        refused = {"a": "links or special files: x.zip", "b": "links or special files: x.diff"}
        self.assertEqual({name: found[name][".refused"] for name in found}, refused)

    def test_moodle_with_and_without_folders(self):
        zoe = unicodedata.normalize("NFD", "Zoë O'Neil")
        found = self.download(
            {
                f"{zoe}_7_assignsubmission_file/count.py": WORK,
                f"{zoe}_7_assignsubmission_onlinetext/onlinetext.html": "Sorry!",
                "Bo Ng_8_assignsubmission_file_/words/count.py": WORK,
                "Cy Ox_9_assignsubmission_file_count (3).py": WORK,
            }
        )
        self.assertEqual(found, dict.fromkeys(["Zoë O_Neil_7", "Bo Ng_8", "Cy Ox_9"], DONE))
        self.assertEqual(self.people["Zoë O_Neil_7"].name, "Zoë O'Neil")

    def test_anonymous_marking_and_a_team_without_an_id(self):
        names = ["anon_a1B2c_1_count.py", "anon_a1B2c_2_more.py", "LATE_anon_23456_3_count.py"]
        names += ["Default group_assignsubmission_file_count.py"]
        both = {**DONE, "words/more.py": WORK}
        found = self.download(dict.fromkeys(names, WORK))
        self.assertEqual(found, {"anon_a1B2c": both, "anon_23456": DONE, "Default group": DONE})
        self.assertEqual([person.id for person in self.people.values()], [""] * 3)

    def test_a_clone_with_no_work_in_it_is_the_starter_code(self):
        clone = under("lab-ann", {**STARTER, ".github/ci.yml": ""})
        self.assertEqual(self.download(clone), {"lab-ann": {".github/ci.yml": ""}})

    def test_a_plain_folder_of_anything(self):
        patch = "--- a/words/count.py\n+++ b/words/count.py\n@@ -1 +1 @@\n-pass\n+done = True\n"
        files = {"ann/count.py": WORK, "bo.zip": zipped(DONE), "cy.patch": patch}
        found = self.download({**files, "roster.csv": "", "__MACOSX/._ann": "", "Thumbs.db": ""})
        self.assertEqual(found, dict.fromkeys(["ann", "bo", "cy"], DONE))
        self.assertEqual(self.passed_over, ["roster.csv"])

    def test_a_folder_around_everyone_is_nobody(self):
        both = {"ann/count.py": WORK, "bo/count.py": WORK}
        for wrapper in ("week 1", "autumn/week 1"):
            self.assertEqual([*self.download(under(wrapper, both))], ["ann", "bo"])
        self.assertEqual([*self.download({"week 1/leeann_1_2_count.py": WORK})], ["leeann_1"])
        self.assertEqual([*self.download({"download/ann/count.py": WORK})], ["ann"])
        self.assertEqual([*self.download(under("ann/work", STARTER | DONE))], ["ann"])

    def test_what_is_no_download_says_so(self):
        self.assertRaisesRegex(ValueError, "leave out --each", self.download, STARTER)
        self.assertRaisesRegex(ValueError, "neither", self.open, self.tmp / "absent")
        broken = write(self.tmp, {"cut.zip": zipped(DONE)[:30]}) / "cut.zip"
        self.assertRaisesRegex(ValueError, "download it again", self.open, broken)

    def test_one_bad_part_costs_only_its_owner(self):
        entries = [("ann/count.py", WORK), ("bo/../../x", ""), ("cy/work.zip", "no zip")]
        entries += [("di/work.zip", zipped({"inner.zip": zipped({"count.py": "0" * 9000})}))]
        with mock.patch.object(changes, "MAX_BYTES", 5000):
            found = self.open(write_zip(self.tmp / "all.zip", entries))
        self.assertEqual(found["ann"], DONE)
        for name, cause in {"bo": "outside", "cy": "be unpacked", "di": "too large"}.items():
            self.assertIn(cause, found[name][".refused"])


class Files(DownloadCase):
    def test_names_that_were_changed_on_the_way(self):
        for name in [
            "count (1).py",
            "COUNT.PY",
            "count-1 (2).py",
            "count - Copy.py",
            "count.py.txt",
            "count%20%281%29.py",
            "Words/Count.py",
            "words/count(1).py",
            "words/words/count.py",
            "hw 1/final/words/count.py",
            "src/count.py",
            "AnnLee_count_final.py",
        ]:
            self.assertEqual(self.hand_in({name: WORK}), DONE, name)
        for name in ("cafe.py", unicodedata.normalize("NFD", "words/café.py")):
            self.assertEqual(self.hand_in({name: WORK}), {"words/café.py": WORK})

    def test_work_beside_the_untouched_starter(self):
        for name in ("count.py", "words/count (1).py", "words/count_done.py"):
            self.assertEqual(self.hand_in({**STARTER, name: WORK}), DONE, name)
        found = self.hand_in({**under("starter", STARTER), **under("mine", STARTER | DONE)})
        self.assertEqual(found["words/count.py"], WORK)

    def test_a_zip_beside_an_essay(self):
        inner = zipped({"hw.zip": zipped(under("hw", {**STARTER, **DONE, "Words/new.py": "1"}))})
        found = self.hand_in({"all.zip": inner, "essay.pdf": "%"})
        self.assertEqual(found, {**DONE, "words/new.py": "1", "essay.pdf": "%"})

    def test_files_that_fit_where_they_are_stay(self):
        for name in ["words/more/__init__.py", "old/count.py", "words/count_v1.py", "scratch.py"]:
            for rest in (DONE, STARTER | DONE):
                self.assertEqual(self.hand_in({**rest, name: "1"}), {**DONE, name: "1"}, name)
        for linked in [
            {"words/count.py": "from .more import count\n", "words/more/count.py": "1"},
            {**DONE, "count.py": "from words.count import done\n"},
        ]:
            self.assertEqual(self.hand_in(linked), linked)
        data = {"words/data.zip": "no zip"}
        self.assertEqual(self.hand_in(DONE | data), DONE | data)

    def test_a_draft_is_never_taken_while_another_file_may_be_the_work(self):
        for draft, work in [
            ("alt/count.py", "homework.py"),
            ("v2/words/count.py", "count.py"),
            ("count_alt.py", "homework.py"),
            ("count - Copy.py", "homework.py"),
            ("words/count.py", "words/countFinal.py"),
            ("words/count.py", "count2.py"),
            ("words/count.py", "count.py"),
            ("count.py", "final/count.py"),
            ("count_alt.py", "homework.ipynb"),
            ("old/count.py", "count.txt"),
        ]:
            tried = {"test_mine.py": "import countFinal, count2\n"}
            self.assertIn(draft, self.hand_in({draft: "draft = 1\n", work: WORK, **tried}), work)
            self.assertTrue(self.readings["ann"].question, work)
        newer = zipped({"words/count.py": "2"})
        self.assertIn("final.zip", self.hand_in({**DONE, "final.zip": newer}))
        self.assertIn("a backup", self.hand_in({**STARTER, "words/count_old.py": WORK}))
        self.assertEqual(self.hand_in(under("first draft", STARTER | DONE)), DONE)

    def test_only_code_follows_a_file_into_its_package(self):
        files = {"count.py": WORK, "helper.py": "1", "notes.md": "2", "test_mine.py": "3"}
        found = self.hand_in({**files, "test_count.py": STARTER["tests/test_count.py"]})
        self.assertEqual(
            found, {**DONE, "words/helper.py": "1", "notes.md": "2", "test_mine.py": "3"}
        )

    def test_a_numbered_helper_gets_the_name_under_which_it_is_imported(self):
        work = "from . import fees\n"
        found = self.hand_in({"count-1.py": work, "fees-1.py": "1", "try-2.py": "2"})
        self.assertEqual(
            found, {"words/count.py": work, "words/fees.py": "1", "words/try-2.py": "2"}
        )
        twice = self.hand_in({"count.py": work, "fees-1.py": "1", "fees-2.py": "2"})
        self.assertIn("could be words/fees.py", twice)

    def test_two_readings_are_named(self):
        for files, says in [
            ({"count.py": WORK, "count (1).py": "2"}, "both count (1).py and count.py"),
            ({**DONE, "words/count-1.py": "2"}, "could be words/count.py"),
            ({**under("v1", DONE), "v2/words/count.py": "2"}, "both v1/ and v2/"),
            ({"homework.py": WORK}, "could be words/café.py or words/count.py"),
            ({**STARTER, "words/mine.py": WORK}, "or words/count.py"),
            ({"work.rar": "Rar!"}, "not work.rar"),
            ({"count.ipynb": "{}"}, "no file to grade"),
            ({**STARTER, "count.ipynb": "{}", "README.md": "See my notebook."}, "no file to grade"),
            ({"test_count.py": "import words.count"}, "no file to grade"),
            ({"a.diff": "", "b.diff": ""}, "no file to grade"),
            ({".DS_Store": ""}, "no file was handed in"),
        ]:
            self.assertIn(says, self.hand_in(files))
        self.assertEqual(self.hand_in({"count.py": WORK, "count (1).py": WORK}), DONE)
        write(self.root / "base", {"more/count.py": "pass\n"})
        self.keys["allowed_paths"] = ["."]
        self.assertIn("more/count.py or words/count.py", self.hand_in({"count.py": WORK}))

    def test_the_one_file_of_an_exercise_may_have_any_name(self):
        self.keys["allowed_paths"] = ["words/count.py"]
        self.assertEqual(
            self.download({"ann.py": WORK, "bo/hw1.py": WORK}), {"ann": DONE, "bo": DONE}
        )

    def test_work_is_found_where_any_name_is_allowed_or_set_aside(self):
        write(self.root / "script", {"main.py": "pass\n"})
        reference = self.root / "candidates/double/reference"
        shutil.rmtree(reference)
        self.keys = {"baseline": "script", "allowed_paths": ["*.py"], "ignored_paths": ["."]}
        self.assertEqual(self.hand_in({"plugin.py": WORK}), {"plugin.py": WORK})
        write(reference, {"main.py": WORK})
        for name in ("hw1.py", "Main.py", "hw/hw1.py", "main.py.txt"):
            for starter in ({}, {"main.py": "pass\n"} if name != "Main.py" else {}):
                self.assertEqual(self.hand_in({**starter, name: WORK}), {"main.py": WORK}, name)
        both = {"main.py": WORK, "helper.py": "1"}
        self.assertEqual(self.hand_in(under("hw", both)), both)

    def test_a_file_that_the_student_had_to_create(self):
        self.keys["allowed_paths"] = ["answer.py"]
        self.assertEqual(self.hand_in({"hw/Answer (1).py": WORK}), {"answer.py": WORK})

    def test_an_environment_is_litter_under_any_name_and_size(self):
        environment = under("py311", {"pyvenv.cfg": "", "lib/count.py": "0" * 9000})
        with mock.patch.object(changes, "MAX_BYTES", 5000):
            self.assertEqual(
                self.hand_in({"hw.zip": zipped(under("hw", DONE | environment))}), DONE
            )

    def test_a_file_that_may_be_half_of_the_work_is_asked_about(self):
        write(self.root / "candidates/double/reference", {"words/fees.py": "1"})
        self.assertIn("or words/fees.py", self.hand_in({"count.py": WORK, "ann_fees.py": "2"}))
        work = {"words/count.py": "import ann_fees\n", "words/ann_fees.py": "2"}
        self.assertEqual(self.hand_in(work), work)

    def test_an_old_handout_undoes_no_mending(self):
        handouts.remember(finding.read(self.task(**self.keys)))
        mended = {"words/café.py": "MENU = [1]\n", "README.md": "Count.\n", "words/new.py": ""}
        write(self.root / "base", mended)
        (self.root / "base/tests/test_count.py").unlink()
        from_windows = {name: text.replace("\n", "\r\n").encode() for name, text in STARTER.items()}
        for whole in (False, True):
            self.assertEqual(self.hand_in(from_windows | DONE, whole), DONE)
        self.assertEqual(self.hand_in({"count.py": WORK, "café-1.py": "MENU = []\n"}), DONE)
        own = {**DONE, "words/café.py": "MENU = [2]\n"}
        self.assertEqual(self.hand_in(STARTER | own), own)

    def test_a_huge_file_is_refused_unread(self):
        write(self.tmp / "all/ann", {"count.py": "1" * 9000, "fees-1.py": ""})
        read = mock.Mock(wraps=trees.read)
        with mock.patch.object(changes, "MAX_BYTES", 5000), mock.patch.object(trees, "read", read):
            self.assertIn("too large", self.open(self.tmp / "all")["ann"][".refused"])
        self.assertNotIn(mock.call(self.tmp / "all/ann/count.py"), read.mock_calls)

    def test_a_whole_copy_deletes(self):
        files = {name: text for name, text in (STARTER | DONE).items() if name != "README.md"}
        found = self.hand_in(under("hw", files), whole=True)
        self.assertEqual(found, {**DONE, ".deleted": "README.md\n"})

    def test_an_upload_does_not_take_an_execute_bit_away(self):
        original = self.root / "base/words/count.py"
        original.chmod(0o755)
        self.open(write_zip(self.tmp / "all.zip", [(entry("ann/count.py", 0o644), WORK)]))
        kept = self.readings["ann"].change["words/count.py"]
        self.assertEqual(kept.executable, bool(original.stat().st_mode & 0o100))
