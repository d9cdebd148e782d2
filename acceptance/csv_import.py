"""The protected suite for csv-import. The builder never sees it."""

import unittest
from datetime import date

from challenge.importer import import_customers
from challenge.report import summary
from support import gates

HEADER = "id,name,email,joined"
ADA_ROW = "1,Ada King,ada@example.com,2024-03-09"
ADA = ("C-000001", "Ada King", "ada@example.com", date(2024, 3, 9))
COLUMNS = HEADER.split(",")


def load(*lines, end="\n"):
    return import_customers("".join(line + end for line in lines).encode())


def row(**changes):
    """Ada's record with some fields replaced, each in quotes."""
    fields = dict(zip(COLUMNS, ADA_ROW.split(","))) | changes
    return ",".join('"' + text.replace('"', '""') + '"' for text in fields.values())


def customers(result):
    return [(each.id, each.name, each.email, each.joined) for each in result.customers]


def errors(result):
    return [(each.line, each.column) for each in result.errors]


def duplicates(result):
    return [(each.line, each.first_line, each.id, each.conflicting) for each in result.duplicates]


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Files(unittest.TestCase):
    def assert_only_ada(self, result):
        self.assertEqual((customers(result), errors(result), duplicates(result)), ([ADA], [], []))

    def test_byte_order_mark(self):
        self.assert_only_ada(load("\ufeff" + HEADER, ADA_ROW))
        self.assert_only_ada(load('\ufeff"id",name,email,joined', ADA_ROW))

    def test_line_ends(self):
        for end in ("\n", "\r\n", "\r"):
            self.assert_only_ada(load(HEADER, ADA_ROW, end=end))
            self.assert_only_ada(import_customers(f"{HEADER}{end}{row()}".encode()))

    def test_quoted_fields(self):
        result = load(HEADER, row(name='King, Ada "the\nCountess"'))
        self.assertEqual(result.customers[0].name, 'King, Ada "the Countess"')

    def test_a_quote_inside_a_bare_field_is_text(self):
        result = load(HEADER, '1,Ada 5" King\\,ada@example.com,2024-03-09')
        self.assertEqual(result.customers[0].name, 'Ada 5" King\\')

    def test_blank_records_are_skipped(self):
        self.assert_only_ada(load("", " ,", HEADER, "", "  ", ",,,", ADA_ROW, '"", ,\t,,,', ""))

    def test_columns_in_any_order_and_case(self):
        header = " Joined ,note,EMAIL,note,Name\t,ID,"
        self.assert_only_ada(load(header, "2024-03-09,a,ada@example.com,,Ada King,1,"))

    def test_a_header_alone_is_an_empty_import(self):
        result = load(HEADER)
        self.assertEqual((result.customers, result.errors, result.duplicates), ([], [], []))

    def test_a_bad_header_is_refused(self):
        lacking = [HEADER.replace(column, "other") for column in COLUMNS]
        for header in [*lacking, HEADER + ",email", HEADER + ", ID", ADA_ROW]:
            with self.assertRaises(ValueError, msg=header):
                load(header)

    def test_no_header_is_refused(self):
        for data in (b"", b"\xef\xbb\xbf", b"\n \n,,,\n"):
            with self.assertRaises(ValueError, msg=data):
                import_customers(data)

    def test_other_encodings_are_refused(self):
        for encoding in ("latin-1", "utf-16"):
            with self.assertRaises(ValueError, msg=encoding):
                import_customers(f"{HEADER}\n{row(name='Zoë')}\n".encode(encoding))

    def test_broken_quoting_is_refused(self):
        for name in ('"Bo', '"Bo"b'):
            with self.assertRaises(ValueError, msg=name):
                load(HEADER, ADA_ROW, f"2,{name},bo@example.com,2024-03-09", ADA_ROW)
        with self.assertRaises(ValueError):
            load('"id"x,' + HEADER)


class Values(unittest.TestCase):
    def assert_becomes(self, column, values):
        for text, value in values.items():
            result = load(HEADER, row(**{column: text}))
            self.assertEqual([getattr(each, column) for each in result.customers], [value], text)

    def assert_bad(self, column, *texts):
        for text in texts:
            result = load(HEADER, row(**{column: text}))
            self.assertEqual((customers(result), errors(result)), ([], [(2, column)]), text)

    def test_ids(self):
        texts = ["42", "c42", "C42", "c-42", " C-0042\t", "000042"]
        self.assert_becomes("id", dict.fromkeys(texts, "C-000042"))
        self.assert_becomes("id", {"999999": "C-999999", "100": "C-000100", "7": "C-000007"})

    def test_bad_ids(self):
        self.assert_bad("id", "", "C", "C-", "0", "C-000000", "1234567", "0000042", "-42", "+42")
        self.assert_bad("id", "D42", "CC42", "C--42", "C 42", "4 2", "4_2", "42.0", "42C", "٤٢")

    def test_names(self):
        texts = ["  Ada   King ", "Ada\tKing", "Ada\r\n King\n", "Ada\u00a0King"]
        self.assert_becomes("name", dict.fromkeys(texts, "Ada King"))
        self.assert_becomes("name", {name: name for name in ("de la CRUZ", "Işıl O'Neil", "X")})

    def test_bad_names(self):
        self.assert_bad("name", "", "  ", "\n")

    def test_emails(self):
        self.assert_becomes("email", {" Ada@Example.COM ": "ada@example.com", "a@b.c": "a@b.c"})
        self.assert_becomes("email", {"A.K+x@mail.my-co.example": "a.k+x@mail.my-co.example"})

    def test_bad_emails(self):
        self.assert_bad(
            "email", "", "ada", "ada.example.com", "@example.com", "ada@", "a.k@example"
        )
        self.assert_bad("email", "a@b@example.com", "a@example.com@b", "a@.com", "a@example.")
        self.assert_bad("email", "a@example..com", "a@example.com.", "a@.example.com")
        self.assert_bad("email", "a k@example.com", "a@exam\tple.com", "a@example.c\nom")

    def test_three_date_forms(self):
        texts = [" 2024-03-09 ", "09/03/2024", "9 Mar 2024", "09 MAR 2024", "9 mar 2024"]
        self.assert_becomes("joined", dict.fromkeys(texts, date(2024, 3, 9)))
        texts = ["2024-02-29", "29/02/2024", "29 Feb 2024"]
        self.assert_becomes("joined", dict.fromkeys(texts, date(2024, 2, 29)))

    def test_every_month_name(self):
        names = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
        dates = {f"1 {name} 1999": date(1999, month, 1) for month, name in enumerate(names, 1)}
        self.assert_becomes("joined", dates)

    def test_dates_that_do_not_exist(self):
        self.assert_bad("joined", "2023-02-29", "31/04/2024", "03/13/2024", "0 Mar 2024")
        self.assert_bad("joined", "2024-13-01", "2024-00-10", "0000-01-01", "32 Jan 2024")

    def test_other_date_forms(self):
        self.assert_bad("joined", "", "20240309", "2024-W10-6", "2024/03/09", "09-03-2024")
        self.assert_bad("joined", "2024-3-09", "2024-03-9", "9/03/2024", "09/3/2024", "09/03/24")
        self.assert_bad("joined", "9 March 2024", "9 Mrz 2024", "9  Mar 2024", "9 Mar 24")
        self.assert_bad("joined", "009 Mar 2024", "2024-03-09 10:00", "24-03-09", "２０２４-03-09")
        self.assert_bad("joined", "9 anF 2024", "09/03/２０２４", "９ Mar 2024")
        self.assert_bad("joined", "09/03/20245", "09/03/2024 10:00", "9 Mar 20245", "9 Mar 2024 AD")


class Errors(unittest.TestCase):
    def test_the_field_count_must_be_the_headers(self):
        result = load(HEADER + ",note", ADA_ROW, ADA_ROW + ",a,", "x", ADA_ROW + ",a")
        self.assertEqual(errors(result), [(2, "row"), (3, "row"), (4, "row")])
        self.assertEqual(customers(result), [ADA])

    def test_the_first_bad_column_is_named_whatever_the_files_order(self):
        result = load("joined,email,name,id", "x,x,,x", "x,x,,1", "x,x,Ada,1", "x,a@b.c,Ada,1")
        self.assertEqual(errors(result), [(2, "id"), (3, "name"), (4, "email"), (5, "joined")])

    def test_text_in_an_ignored_column_makes_a_record(self):
        self.assertEqual(errors(load(HEADER + ",note", ",,,,hello")), [(2, "id")])


class LineNumbers(unittest.TestCase):
    def test_a_record_is_reported_where_it_starts(self):
        for end in ("\n", "\r\n", "\r"):
            long, bad = row(name=f"Ada{end}{end}King"), row(id="x", name=f"Bo{end}Li")
            result = load(HEADER, long, bad, "short", long, end=end)
            self.assertEqual(errors(result), [(5, "id"), (7, "row")], repr(end))
            self.assertEqual(duplicates(result), [(8, 2, "C-000001", False)], repr(end))

    def test_blank_lines_and_a_long_header_count(self):
        result = load("\ufeff", HEADER + ',"long\nnote"', "", ",,,,", "short", "", "short")
        self.assertEqual(errors(result), [(6, "row"), (8, "row")])

    def test_one_file_may_mix_line_ends(self):
        result = load(HEADER, row(name="Ada\nB\rKing"), "short", end="\r\n")
        self.assertEqual(errors(result), [(5, "row")])

    def test_no_other_character_ends_a_line(self):
        for character in "\x0b\x0c\x85\u2028\u2029":
            result = load(HEADER, ADA_ROW.replace(" ", character), "short")
            self.assertEqual((customers(result), errors(result)), ([ADA], [(3, "row")]))


class Duplicates(unittest.TestCase):
    def test_records_are_compared_once_normalised(self):
        result = load(HEADER, ADA_ROW, ADA_ROW, "c-001, Ada  King,ADA@example.com,9 Mar 2024")
        self.assertEqual(duplicates(result), [(3, 2, "C-000001", False), (4, 2, "C-000001", False)])
        self.assertEqual((customers(result), errors(result)), ([ADA], []))

    def test_ignored_columns_are_no_conflict(self):
        result = load(HEADER + ",note", ADA_ROW + ",old", ADA_ROW + ",new")
        self.assertEqual(duplicates(result), [(3, 2, "C-000001", False)])

    def test_any_other_value_is_a_conflict_and_the_first_is_kept(self):
        for change in ({"name": "ada king"}, {"email": "a@b.c"}, {"joined": "03/09/2024"}):
            result = load(HEADER, ADA_ROW, row(id="C1", **change))
            self.assertEqual(duplicates(result), [(3, 2, "C-000001", True)], change)
            self.assertEqual((customers(result), errors(result)), ([ADA], []))

    def test_each_is_compared_with_the_record_that_was_kept(self):
        result = load(HEADER, ADA_ROW, row(name="Bo"), row(name="Bo"), ADA_ROW)
        expected = [(3, 2, "C-000001", True), (4, 2, "C-000001", True), (5, 2, "C-000001", False)]
        self.assertEqual(duplicates(result), expected)

    def test_a_bad_record_neither_takes_an_id_nor_repeats_one(self):
        result = load(HEADER, row(email="x"), ADA_ROW, row(joined="x"), ADA_ROW)
        self.assertEqual(
            (customers(result), errors(result)), ([ADA], [(2, "email"), (4, "joined")])
        )
        self.assertEqual(duplicates(result), [(5, 3, "C-000001", False)])

    def test_first_seen_order(self):
        result = load(HEADER, *(row(id=number) for number in "725275"))
        self.assertEqual(
            [each.id for each in result.customers], ["C-000007", "C-000002", "C-000005"]
        )
        self.assertEqual([found[:2] for found in duplicates(result)], [(5, 3), (6, 2), (7, 4)])

    def test_the_summary_reads_as_before(self):
        result = load(HEADER, ADA_ROW, row(name="Bo"), "short")
        expected = "1 imported\nline 3: C-000001 conflicts with line 2\nline 4: bad row"
        self.assertEqual(summary(result), expected)
