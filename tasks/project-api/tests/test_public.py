import json
import unittest

from challenge.api import Api
from challenge.store import Store


class Projects(unittest.TestCase):
    def setUp(self):
        store = Store({1: "Ada"})
        store.add_project("website", "Website", 1, ["public"])
        self.api = Api(store)

    def test_show(self):
        status, project = self.api.handle("GET", "/projects/website")
        self.assertEqual((status, project["name"]), (200, "Website"))

    def test_delete(self):
        self.assertEqual(self.api.handle("DELETE", "/projects/website"), (204, None))
        self.assertEqual(self.api.handle("GET", "/projects"), (200, {"projects": []}))

    def test_create(self):
        body = json.dumps({"id": "billing", "name": "Billing", "owner_id": 1})
        status, project = self.api.handle("POST", "/projects", body)
        self.assertEqual((status, project["id"], project["number"]), (201, "billing", 2))

    def test_a_project_needs_a_name(self):
        body = json.dumps({"id": "billing", "owner_id": 1})
        errors = [{"field": "name", "message": "is required"}]
        self.assertEqual(self.api.handle("POST", "/projects", body), (422, {"errors": errors}))
