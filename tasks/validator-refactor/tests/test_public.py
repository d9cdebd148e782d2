import unittest

from challenge.projects import project_path
from challenge.teams import new_team, validate_team_name
from challenge.users import validate_user_name


class Names(unittest.TestCase):
    def test_a_user_name_is_tidied(self):
        self.assertEqual(validate_user_name("  Mary   Ann "), "Mary Ann")

    def test_a_team_needs_a_name(self):
        with self.assertRaisesRegex(ValueError, "^Team name is required$"):
            validate_team_name(" ")

    def test_a_team_has_each_member_once(self):
        self.assertEqual(new_team("Support", ["Bo", "Ada", " Bo"])["members"], ["Ada", "Bo"])

    def test_a_project_has_a_path(self):
        self.assertEqual(project_path("website"), "/projects/website")
