"""Marks going into a roster: whose row, and in what form."""

import csv
import io
import os
import random
import re
import unicodedata
import unittest

from factorykit.classroom.handback import Handback
from factorykit.classroom.marks import mark
from factorykit.runs import receipts
from factorykit.runs.saved import SavedRun
from tests.helpers import write
from tests.saved_runs import SavedRunsCase, graded

CANVAS = (
    "Student,ID,SIS User ID,SIS Login ID,Section,Lab 2 (881),Current Score\n"
    "    Points Possible,,,,,10.00,(read only)\n"
    '"Diaz, Mo",71,72,mdiaz,A,4.00,40\n'
    '"Diaz, Mo",72,71,mdiaz2,A,,\n'
    '"Roy, Eve",73,0073,eroy,B,9.00,90\n'
)


class GradebookCase(SavedRunsCase):
    def setUp(self):
        super().setUp()
        self.people = []
        self.out = self.tmp / "marks.csv"

    def hand_in(self, name, score=1, id=None, task="lab", error=""):
        """`score` is None for work that was not judged."""
        run = self.new_path("run")
        run.mkdir()
        if score is not None:
            graded(run, score == 1, task, score=score)
        receipts.write(
            run, receipts.Receipt(task, names=[name], ids=[id] if id else [], error=error)
        )
        self.people.append((name, SavedRun.read(run)))

    def write(self, roster, anew=True, **options):
        if anew:
            self.out.unlink(missing_ok=True)
        path = self.tmp / "roster.csv"
        path.write_bytes(roster if isinstance(roster, bytes) else roster.encode())
        self.outcome = Handback(self.out, path, **options).write(self.people, {})
        return self.out.read_bytes()

    def marks(self, roster, problems=0, column=-1):
        """It forgets the hand-ins."""
        rows = list(csv.reader(io.StringIO(self.write(roster).decode())))
        self.assertEqual(len(self.outcome.problems), problems, self.outcome)
        self.people = []
        return [row[column] for row in rows[1:]]


class WhoseRow(GradebookCase):
    def test_canvas_goes_by_its_own_id_and_no_other_number(self):
        self.hand_in("diazmo", 0.5, "72")
        self.hand_in("marriedeve", 1, "73")
        self.assertEqual(self.marks(CANVAS), ["100", "", "50", "100"])

    def test_whoever_handed_nothing_in_is_named(self):
        self.hand_in("diazmo", 0.5, "72")
        self.write(CANVAS)
        [line] = [line for line in self.outcome.summary if "no hand-in" in line]
        self.assertRegex(line, r"for row 3 \(Diaz, Mo, 71\), row 5 \(Roy, Eve, 73\)$")

    def test_a_namesake_who_is_not_on_the_roster_gets_nobodys_row(self):
        self.hand_in("royeve", 1, "99")
        self.assertEqual(self.marks(CANVAS, problems=1), ["100", "", "", ""])
        self.assertIn("has the id 99", self.outcome.problems[0])

    def test_an_id_and_a_name_that_disagree(self):
        self.hand_in("royeve", 1, "71")
        self.assertEqual(self.marks(CANVAS, problems=1), ["100", "", "", ""])

    def test_a_login_that_looks_like_a_canvas_name(self):
        self.hand_in("liwei", 1, "8")
        roster = 'Student,ID,Login\n"Li, Wei",7.0,liwei\n"Li, Wei",8.0,liwei2\n'
        self.assertEqual(self.marks(roster), ["", "100"])
        self.hand_in("liwei", 1, "8")
        self.assertEqual(self.marks("Name,Login\nWei Li,liwei\nWei Li,w2\n", problems=1), ["", ""])

    def test_a_schools_own_numbers_are_not_the_platforms(self):
        self.hand_in("royeve", 0.5, "71")
        self.hand_in("vandammejean", 1, "5")
        roster = "Name,ID\nMo Diaz,71\nEve Roy,12\nJean van Damme,13\n"
        self.assertEqual(self.marks(roster), ["", "50", "100"])

    def test_moodle_in_another_language_and_with_hidden_names(self):
        self.hand_in("Eve Roy", 0.5, "302")
        self.hand_in("Mo Diaz", 1, "303")
        roster = "ID,Vollständiger Name\nTeilnehmer/in301,Eve Roy\nTeilnehmer/in302,Eve Roy\n"
        self.assertEqual(self.marks(roster + "Teilnehmer/in303,Mo Diaz\n"), ["", "50", "100"])
        self.hand_in("Participant", 1, "302")
        self.assertEqual(self.marks("Identifier\nParticipant 3020\nParticipant 302"), ["", "100"])

    def test_a_moodle_teams_mark_goes_to_its_members_and_never_by_its_id(self):
        people = [(11, "Ann Ash", "Red"), (12, "Bo Fir", "Red"), (13, "Cy Oak", "Blue: 2")]
        for headings, form, wanted in [
            ("Identifier,Full name,Group,Grade,Most", "Participant {},{},{}", ["10", "10", "5"]),
            ("Id,Nombre,Equipo,Nota,Más", "Participante{},{},{}", ["10", "10", "5"]),
            ("Identifier,Full name,Grade,Most", "Participant {},{}", ["", "", ""]),
        ]:
            self.hand_in("Red", 1, "13")
            self.hand_in("Blue 2", 0.5, "12")
            roster = "\n".join([headings, *(form.format(*each) + ",,10.00" for each in people)])
            self.assertEqual(self.marks(roster, 0 if any(wanted) else 2, column=-2), wanted)

    def test_a_teams_id_is_nobodys_in_a_teachers_own_list(self):
        self.hand_in("Team Oak", 1, "13")
        self.hand_in("Group A", 1, "12")
        self.assertEqual(self.marks("Student,ID\nBo A Fir,12\nCy Ash,13\n", problems=2), ["", ""])

    def test_namesakes_in_a_worksheet_are_no_team(self):
        self.hand_in("Eva Ruiz", 1, "2")
        rows = "".join(f"Participante{id},Eva Ruiz,,10.00\n" for id in (1, 2))
        self.assertEqual(self.marks("Id,Nombre,Nota,Más\n" + rows, column=2), ["", "10"])

    def test_classroom_goes_by_username(self):
        roster = "identifier,github_username,name\njo,mary-jo,Mary\ns2,jo,Jo\ns3,Al,Al\ns4,,bo\n"
        for name, score in [("mary-jo", 0.25), ("jo", 0.5), ("al", 1), ("bo", 1), ("x-al", 1)]:
            self.hand_in(f"lab-2-{name}", score)
        self.assertEqual(self.marks(roster, problems=2), ["25", "50", "100", ""])
        self.hand_in("lab-mary-jo")
        self.assertEqual(self.marks(roster, problems=1), [""] * 4)

    def test_names_as_they_may_be_written(self):
        for name, roster in [
            ("eve roy", "Name\n Eve  Roy\n"),
            ("Eve Roy", 'Student\n"Roy, Eve"\n'),
            ("eve_roy", "Last name,First name\nRoy,Eve\n"),
            ("Zoë Roy", unicodedata.normalize("NFD", "Name\nZoë Roy\n")),
            ("Zoe Roy", "Name\nZoë Roy\n"),
            ("eroy", "Name,E-mail\nEve Roy,ERoy@example.org\n"),
            ("Eve Roy", "Nr,Élève\n1,Eve Roy\n"),
        ]:
            self.hand_in(name)
            self.assertEqual(self.marks(roster), ["100"], name)

    def test_near_misses_are_not_guessed(self):
        for name, roster in [
            ("Eve", "Name\nEve Roy\n"),
            ("Eve", "First name,Last name\nEve,Roy\n"),
            ("Kim Lee", "Name\nLee Kim\n"),
            ("Lê An", "Name\nLễ An\n"),
            ("ann-e", "Login\nanne\n"),
            ("ann-e", "Email\nanne@example.org\n"),
            ("7", "Name,Grade\nEve Roy,7\n"),
            ("Mo Diaz", "Name,Partner's name\nEve Roy,Mo Diaz\n"),
            ("किम", "Name\nकम\n"),
            ("---", "Name,Login\nEve Roy,\n"),
        ]:
            self.hand_in(name)
            self.assertEqual(self.marks(roster, problems=1), [""], name)

    def test_the_very_spelling_comes_first(self):
        self.hand_in("Zoe Roy", 0.5)
        self.hand_in("Zoë Roy", 1)
        self.assertEqual(self.marks("Name\nZoë Roy\nZoe Roy\n"), ["100", "50"])

    def test_two_runs_for_one_row(self):
        self.hand_in("eroy", 0.5)
        self.hand_in("Eve Roy", 1)
        self.assertEqual(self.marks("Name,Login\nEve Roy,eroy\n", problems=1), [""])
        self.assertIn("eroy, Eve Roy", self.outcome.problems[0])

    def test_in_a_class_full_of_namesakes_everyone_gets_their_own(self):
        choose = random.Random(5)
        ids = choose.sample(range(100, 200), 60)
        rows = ["Student,ID,SIS User ID"]
        for number, other in zip(ids, reversed(ids)):
            last = choose.choice(["Li", "Lin", "Li-n"])
            rows.append(f'"{last}, Na",{number},{other}')
            self.hand_in(last.lower().replace("-", "") + "na", number / 200, str(number))
        choose.shuffle(self.people)
        self.assertEqual(self.marks("\n".join(rows)), [f"{number / 2:g}" for number in ids])


class Form(GradebookCase):
    def test_it_goes_back_as_it_came(self):
        self.hand_in("Zoë Roy", 0.125)
        before = ["Name|Phone|Seen", "Zoë Roy|+44 12|-", "", '"Mo\nDiaz"|007|-1.5']
        after = ["Name|Phone|Seen|lab", "Zoë Roy|+44 12|-|12.5", "", '"Mo\nDiaz"|007|-1.5|']
        for separator, end, encoding in [
            (",", "\n", "utf-8"),
            (";", "\r\n", "utf-8-sig"),
            ("\t", "\r\n", "utf-16"),
            (",", "\r", "utf-8"),
        ]:
            given, wanted = (
                (end.join(lines) + end).replace("|", separator).encode(encoding)
                for lines in (before, after)
            )
            self.assertEqual(self.write(given), wanted)

    def test_a_title_short_rows_and_decimal_commas(self):
        self.hand_in("Eve Roy", 0.125)
        given = "sep=;\nAutumn\nName;Quiz\nRoy, Eve\nDiaz, Mo;7,5\n"
        wanted = "sep=;\nAutumn;;\nName;Quiz;lab\nRoy, Eve;;12,5\nDiaz, Mo;7,5;\n"
        self.assertEqual(self.write(given).decode(), wanted)

    def test_another_encoding_is_kept_and_named(self):
        self.hand_in("Zoë")
        self.hand_in("Mo")
        written = self.write("Name\nZoë\nMo\n".encode("cp1252"))
        self.assertEqual(written.decode("cp1252"), "Name,lab\nZoë,\nMo,100\n")
        self.assertIn("save it as CSV UTF-8", self.outcome.problems[-1])

    def test_the_platforms_own_column(self):
        self.hand_in("diazmo", None, "71")
        self.hand_in("diazmo", 0.5, "72")
        wanted = CANVAS.replace("mdiaz2,A,,", "mdiaz2,A,5,").encode()
        self.assertEqual(self.write(CANVAS, column="lab 2"), wanted)
        self.assertEqual(
            self.write(CANVAS.replace("Lab 2", "LAB")), wanted.replace(b"Lab 2", b"LAB")
        )
        self.write(CANVAS, column="Lab 2 (881)", points=100)
        self.assertIn("full marks are 10", self.outcome.summary[0])

    def test_a_worksheet_in_any_language_gets_its_own_column_and_maximum(self):
        for word, most, wanted in [("Participant ", "10.00", "2.5"), ("参加者", "30,00", "7,5")]:
            self.hand_in(word.strip(), 0.25, "2")
            roster = f"A;B;C;D;E\n{word}1;1;9;{most};Y\n{word}2;1;;{most};Y\n"
            self.assertEqual(self.write(roster).decode(), roster.replace(";;", f";{wanted};"))
            self.people = []

    def test_no_cell_is_a_formula(self):
        self.hand_in("=A1")
        self.assertEqual(self.write("Name,Note\n=A1,-1+A1\n"), b"Name,Note,lab\n'=A1,'-1+A1,100\n")

    def test_without_a_roster_a_row_for_each_run_and_a_column_for_each_task(self):
        self.hand_in("@eve", 0.5)
        self.hand_in("mo", None)
        self.hand_in("mo", 1, task="quiz")
        Handback(self.out).write(self.people, {})
        lines = self.out.read_text("utf-8-sig").splitlines()
        self.assertEqual(lines, ["name,lab,quiz", "'@eve,50,", "mo,,", "mo,,100"])

    def test_what_will_not_do_is_refused_with_nothing_written(self):
        self.hand_in("mo")
        for roster, options, says in [
            ("\n\n", {}, "is empty"),
            (b"PK\3\4...", {}, "save the roster as CSV"),
            ('Name\n"mo\neve\n', {}, "cannot be read as CSV"),
            ("Id,Nota\nParticipante1,\n", {}, "name it with --column"),
            ("Name,Lab (1)\nPoints Possible,ten\n", {}, "--points"),
            ("Identifier,Grade,Scale\nParticipant 1,,Good\n", {}, "scale"),
            ("Name,Mark\nmo,3\n", {"column": "Grade"}, "takes Name, Mark"),
            ("Name,Lab (1),Lab (2)\nmo\n", {"column": "Lab"}, "fits 2 columns"),
        ]:
            with self.assertRaisesRegex(ValueError, says):
                self.write(roster, **options)
            self.assertFalse(self.out.exists())

    def test_rounding(self):
        given = [(1, 100), (0, 10), (14 / 15, 20), (0.125, 1), (0.999999, 10), (0.5, 2.5)]
        wanted = ["100", "0", "18.67", "0.13", "10", "1.25"]
        self.assertEqual([mark(*pair) for pair in given], wanted)


class TeachersWork(GradebookCase):
    ROSTER = "Name,ID,Remarks\nann,01,\nbo,02,\ncy,03,\n"

    def setUp(self):
        super().setUp()
        self.score(ann=0.5, bo=0.5)

    def score(self, **scores):
        self.people = []
        for name, score in scores.items():
            self.hand_in(name, score)

    def again(self, roster=ROSTER):
        return self.write(roster, anew=False).decode().splitlines()[1:]

    def test_edits_stay_with_their_person_and_the_rest_is_brought_up_to_date(self):
        self.write(self.ROSTER)
        self.out.write_text("Name;ID;Remarks;lab;Late\ncy;3;ill;73,25;\nbo;2;;50;x\nann;1;;60;\n")
        self.score(ann=1, bo=1, di=1)
        for _ in range(2):
            found = self.again(self.ROSTER + "di,04,new\n")
            self.assertEqual(
                found, ["ann,01,,60,", "bo,02,,100,x", 'cy,03,ill,"73,25",', "di,04,new,100,"]
            )
            for kept in ("60", "73,25"):
                self.assertIn(f"kept your mark {kept} ", str(self.outcome.summary))

    def notes(self):
        """Their marks, from a command that names no gradebook."""
        Handback(feedback=self.tmp / "notes").write(self.people, {})
        texts = ((self.tmp / f"notes/{name}.txt").read_text() for name, _ in self.people)
        return [re.search("(?im)^.*mark: .*", text)[0] for text in texts]

    def test_a_note_that_is_written_later_agrees_with_the_gradebook(self):
        self.score(ann=0.5, bo=0.5, cy=None, guest=1)
        self.write(self.ROSTER, points=20)
        self.out.write_text("Name;ID;Remarks;lab\ncy;3;;8\nbo;2;;10,0\nann;1;good;12,5\n")
        self.hand_in("late")
        wanted = ["Mark: 12,5 out of 20, set by your teacher", "Mark: 10 out of 20"]
        wanted += ["Mark: 8 out of 20, set by your teacher", *["The tests' mark: 20 out of 20"] * 2]
        self.assertEqual(self.notes(), wanted)
        self.people[1][1].verdict["score"] = 0.75
        self.assertEqual(self.notes()[1], "The tests' mark: 15 out of 20")

    def test_a_teams_note_gives_no_members_own_mark(self):
        self.people = []
        self.hand_in("Red", 0.5, "1")
        self.out.write_bytes(self.write("Name,Group\nann,Red\nbo,Red\n").replace(b"50", b"60", 1))
        self.assertNotRegex(self.notes()[0], r"\d")

    def test_a_row_that_left_the_roster_keeps_its_mark(self):
        self.out.write_bytes(self.write(self.ROSTER).replace(b"cy,03,,", b"cy,03,,7"))
        self.assertEqual(self.again(self.ROSTER.replace("cy", "di"))[2:], ["di,03,,", "cy,03,,7"])
        self.assertIn("the roster lacks", self.outcome.problems[0])

    def test_namesakes_that_were_sorted(self):
        self.write("Name,Group\nann,A\nann,B\nbo,A\n")
        self.out.write_text("Name,Group,lab\nbo,A,50\nann,B,7\nann,A,\n")
        self.assertEqual(self.again("Name,Group\nann,A\nann,B\nbo,A\n")[:2], ["ann,A,", "ann,B,7"])

    def test_a_roster_that_is_filled_in_place(self):
        self.out.write_text(self.ROSTER)
        Handback(self.out, self.out).write(self.people, {})
        self.out.write_text(self.out.read_text().replace("01,,50", "01,,60"))
        self.score(ann=1, bo=1)
        Handback(self.out, self.out).write(self.people, {})
        filled = "Name,ID,Remarks,lab\nann,01,,60\nbo,02,,100\ncy,03,,\n"
        self.assertRaisesRegex(ValueError, "--roster", Handback(self.out).write, self.people, {})
        self.assertEqual(self.out.read_text(), filled)

    def test_a_new_export_holds_our_old_marks_and_the_teachers(self):
        self.write("Name,lab\nann,\nbo,\n")
        earlier = self.people[1][1].verdict
        self.score(ann=1, bo=1)
        self.people[1][1].replaced.append(earlier)
        for anew in (False, False, True):
            found = self.write("Name,lab\nann,60\nbo,50.00\n", anew)
            self.assertEqual(found, b"Name,lab\nann,60\nbo,100\n")

    def test_a_file_with_other_data_is_left_alone(self):
        self.write("Name,Grade\nann,\nbo,\n", column="Grade")
        self.people = []
        self.hand_in("ann", task="quiz")
        with self.assertRaisesRegex(ValueError, "other data"):
            self.write("Name,Grade\nann,\n", False, column="Grade")
        self.out = write(self.tmp, {"mine.csv": self.ROSTER}) / "mine.csv"
        self.assertRaisesRegex(ValueError, "other data", self.again)
        self.assertEqual(self.out.read_text(), self.ROSTER)

    @unittest.skipUnless(os.name == "posix", "needs modes")
    def test_what_comes_of_a_private_roster_is_private(self):
        (self.tmp / "roster.csv").touch(0o600)
        self.write(self.ROSTER)
        modes = [path.stat().st_mode & 0o777 for path in self.tmp.glob("*marks.csv*")]
        self.assertEqual(modes, [0o600, 0o600])
