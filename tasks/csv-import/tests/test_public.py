import unittest
from datetime import date

from challenge.importer import import_customers
from challenge.models import Customer, Duplicate, ImportResult, RowError
from challenge.report import summary

HEADER = b"id,name,email,joined\n"


class Import(unittest.TestCase):
    def test_a_tidy_file(self):
        result = import_customers(HEADER + b"C-000001,Ada King,ada@example.com,2024-03-09\n")
        expected = Customer("C-000001", "Ada King", "ada@example.com", date(2024, 3, 9))
        self.assertEqual(result, ImportResult(customers=[expected]))

    def test_bad_rows(self):
        result = import_customers(HEADER + b"C-000001,Ada\nC-000002,Bo,bo@example.com,soon\n")
        self.assertEqual(result.errors, [RowError(2, "row"), RowError(3, "joined")])


class Report(unittest.TestCase):
    def test_notes_are_in_line_order(self):
        result = ImportResult([], [RowError(5, "email")], [Duplicate(3, 2, "C-000001", False)])
        expected = "0 imported\nline 3: C-000001 repeats line 2\nline 5: bad email"
        self.assertEqual(summary(result), expected)
