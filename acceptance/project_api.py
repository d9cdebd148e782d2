"""The protected suite for project-api."""

import json
import unittest

from challenge.api import Api
from challenge.store import Store
from support import gates

GOOD = {"id": "billing", "name": "Billing", "owner_id": 7}
WEBSITE = {"id": "website", "number": 1, "name": "Café Site", "owner_id": 1, "tags": ["public"]}


def new_api():
    store = Store({1: "Ada", 7: "Bo"})
    store.add_project("website", "Café Site", 1, ["public"])
    return Api(store)


def post(api, fields):
    return api.handle("POST", "/projects", json.dumps(fields))


def refusal(*errors):
    return 422, {"errors": [{"field": field, "message": message} for field, message in errors]}


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Creating(unittest.TestCase):
    def test_a_project_is_stored(self):
        api = new_api()
        project = {**GOOD, "number": 2, "tags": []}
        self.assertEqual(post(api, GOOD), (201, project))
        self.assertEqual(api.handle("GET", "/projects/billing"), (200, project))
        self.assertEqual(api.handle("GET", "/projects"), (200, {"projects": [WEBSITE, project]}))
        events = ["created website", "created billing"]
        self.assertEqual(api.handle("GET", "/events"), (200, {"events": events}))

    def test_names_and_tags_are_tidied(self):
        api = new_api()
        answer = post(api, {**GOOD, "name": "\t New  Bills\n", "tags": [" Zoo\t", "Maß", "a b"]})
        project = {**GOOD, "number": 2, "name": "New  Bills", "tags": ["zoo", "maß", "a b"]}
        self.assertEqual(answer, (201, project))
        self.assertEqual(api.handle("GET", "/projects/billing"), (200, project))

    def test_null_tags_are_no_tags(self):
        answer = post(new_api(), {**GOOD, "tags": None})
        self.assertEqual(answer, (201, {**GOOD, "number": 2, "tags": []}))

    def test_values_at_the_limits(self):
        allowed = {
            "id": ["abc", "z" * 20, "a-0", "a--9", "web", "website2"],
            "name": ["B", " " + "é" * 60 + " ", "Café", "Café  Site", "website"],
            "owner_id": [1],
            "tags": [[], list("abcde"), ["public"]],
        }
        for field, values in allowed.items():
            for value in values:
                self.assertEqual(post(new_api(), {**GOOD, field: value})[0], 201, (field, value))

    def test_a_created_project_is_taken_until_it_is_deleted(self):
        api = new_api()
        post(api, GOOD)
        taken = refusal(("id", "is already taken"), ("name", "is already taken"))
        self.assertEqual(post(api, GOOD), taken)
        api.handle("DELETE", "/projects/billing")
        self.assertEqual(post(api, GOOD), (201, {**GOOD, "number": 3, "tags": []}))

    def test_only_its_own_store_counts(self):
        post(new_api(), GOOD)
        store = Store({9: "Cy"})
        api = Api(store)
        self.assertEqual(post(api, GOOD), refusal(("owner_id", "is not a known user")))
        store.add_project("late", "Late", 9, [])
        taken = refusal(("id", "is already taken"), ("name", "is already taken"))
        self.assertEqual(post(api, {"id": "late", "name": "Late", "owner_id": 9}), taken)


class Refusing(unittest.TestCase):
    def check(self, field, message, values):
        api = new_api()
        for value in values:
            self.assertEqual(post(api, {**GOOD, field: value}), refusal((field, message)), [value])
        self.check_no_trace(api)

    def check_no_trace(self, api):
        self.assertEqual(api.handle("GET", "/projects"), (200, {"projects": [WEBSITE]}))
        self.assertEqual(api.handle("GET", "/events"), (200, {"events": ["created website"]}))
        self.assertEqual(post(api, GOOD), (201, {**GOOD, "number": 2, "tags": []}))

    def test_a_body_that_is_no_object(self):
        api, expected = new_api(), (400, {"error": "body must be a JSON object"})
        self.assertEqual(api.handle("POST", "/projects"), expected)
        for body in [None, "", "{", "{'id': 1}", "[]", "[{}]", "null", "7", '"id"', "{} {}"]:
            self.assertEqual(api.handle("POST", "/projects", body), expected, [body])
        self.check_no_trace(api)

    def test_required_fields(self):
        errors = [(field, "is required") for field in ("id", "name", "owner_id")]
        self.assertEqual(post(new_api(), {}), refusal(*errors))
        for field, message in errors:
            self.check(field, message, [None])

    def test_an_id_or_name_that_is_no_string(self):
        for field in ("id", "name"):
            self.check(field, "must be a string", [0, 123, True, False, [], ["abc"], {}])

    def test_bad_ids(self):
        ids = ["", "ab", "a" * 21, "1abc", "-abc", "abc-", "Abc", "aBc", "abC", "a_c", "a/c"]
        ids += ["a c", " abc", "abc ", "abc\n", "éab", "aéb", "ab٣", "WEBSITE"]
        self.check("id", "is not a valid id", ids)

    def test_a_taken_id(self):
        self.check("id", "is already taken", ["website"])

    def test_bad_name_lengths(self):
        self.check("name", "must be 1 to 60 characters", ["", " \t\n", "n" * 61])

    def test_a_taken_name(self):
        self.check("name", "is already taken", ["Café Site", "café site", " CAFÉ SITE\t"])

    def test_bad_owner_ids(self):
        values = [0, -1, True, False, 1.0, 1.5, "1", "", [1], {}]
        self.check("owner_id", "must be a positive integer", values)

    def test_an_unknown_owner(self):
        self.check("owner_id", "is not a known user", [2, 10**30])

    def test_bad_tags(self):
        values = ["abc", "", 0, False, {}, {"a": 1}, [1], [None], [["a"]], [""], ["a", " \t"]]
        self.check("tags", "must be a list of non-empty strings", values)

    def test_too_many_tags(self):
        self.check("tags", "must have at most 5 items", [list("abcdef")])

    def test_duplicate_tags(self):
        self.check("tags", "must not have duplicates", [["a", "a"], ["Web", "b", " web "]])

    def test_unknown_fields(self):
        for field in ("number", "ID", ""):
            self.check(field, "is not a known field", [3, None])

    def test_a_field_reports_only_its_first_broken_rule(self):
        self.check("tags", "must be a list of non-empty strings", [["a"] * 6 + [""]])
        self.check("tags", "must have at most 5 items", [["a"] * 6])
        store = Store({0: "System"})
        store.add_project("Old", "n" * 61, 0, [])
        expected = refusal(
            ("id", "is not a valid id"),
            ("name", "must be 1 to 60 characters"),
            ("owner_id", "must be a positive integer"),
        )
        self.assertEqual(post(Api(store), {"id": "Old", "name": "n" * 61, "owner_id": 0}), expected)

    def test_every_error_at_once_and_in_order(self):
        api = new_api()
        fields = {"colour": 1, "tags": ["a", "A"], "budget": 1, "owner_id": 2, "Zone": 1, "id": "x"}
        expected = refusal(
            ("id", "is not a valid id"),
            ("name", "is required"),
            ("owner_id", "is not a known user"),
            ("tags", "must not have duplicates"),
            *[(field, "is not a known field") for field in ("Zone", "budget", "colour")],
        )
        self.assertEqual(post(api, fields), expected)
        self.check_no_trace(api)

    def test_clashes_are_reported_beside_other_errors(self):
        expected = refusal(
            ("id", "is already taken"),
            ("name", "is already taken"),
            ("owner_id", "must be a positive integer"),
        )
        fields = {"id": "website", "name": "café site", "owner_id": "7"}
        self.assertEqual(post(new_api(), fields), expected)


class Unchanged(unittest.TestCase):
    def test_reading_and_deleting(self):
        api = new_api()
        self.assertEqual(api.handle("GET", "/projects/website"), (200, WEBSITE))
        self.assertEqual(api.handle("DELETE", "/projects/website"), (204, None))
        self.assertEqual(api.handle("GET", "/projects"), (200, {"projects": []}))
        events = ["created website", "deleted website"]
        self.assertEqual(api.handle("GET", "/events"), (200, {"events": events}))

    def test_other_paths_and_methods(self):
        api, body = new_api(), json.dumps(GOOD)
        for path in ("/users", "/projects/", "/projects/billing", "/old/website"):
            self.assertEqual(api.handle("POST", path, body), (404, {"error": "not found"}))
        for request in [("PUT", "/projects"), ("POST", "/events"), ("POST", "/projects/website")]:
            self.assertEqual(api.handle(*request, body), (405, {"error": "method not allowed"}))

    def test_the_store(self):
        store = Store({1: "Ada"})
        self.assertEqual((store.user(1), store.user(2), store.project("x")), ("Ada", None, None))
        store.add_project("X", " Any ", 5, ["A"])["tags"].clear()
        store.projects()[0]["tags"].clear()
        store.events().clear()
        project = {"id": "X", "number": 1, "name": " Any ", "owner_id": 5, "tags": ["A"]}
        self.assertEqual((store.projects(), store.events()), ([project], ["created X"]))
