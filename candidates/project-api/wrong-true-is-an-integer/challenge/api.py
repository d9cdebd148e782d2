"""The endpoints. A server calls `Api.handle` and sends the answer as JSON."""

import json

from challenge.validation import find_errors, tidy_tag


class Api:
    def __init__(self, store):
        self.store = store

    def handle(self, method, path, body=None):
        """Answer one request with (status, data)."""
        folder, _, project_id = path.rpartition("/")
        if path == "/projects":
            handlers = {"GET": self.list_projects, "POST": lambda: self.create_project(body)}
        elif path == "/events":
            handlers = {"GET": self.list_events}
        elif folder == "/projects" and self.store.project(project_id):
            handlers = {
                "GET": lambda: self.show_project(project_id),
                "DELETE": lambda: self.delete_project(project_id),
            }
        else:
            return 404, {"error": "not found"}
        if method not in handlers:
            return 405, {"error": "method not allowed"}
        return handlers[method]()

    def list_projects(self):
        return 200, {"projects": self.store.projects()}

    def create_project(self, body):
        try:
            fields = json.loads(body)
        except (TypeError, ValueError):
            fields = None
        if not isinstance(fields, dict):
            return 400, {"error": "body must be a JSON object"}
        if errors := find_errors(fields, self.store):
            return 422, {"errors": errors}
        tags = [tidy_tag(tag) for tag in fields.get("tags") or []]
        return 201, self.store.add_project(
            fields["id"], fields["name"].strip(), fields["owner_id"], tags
        )

    def list_events(self):
        return 200, {"events": self.store.events()}

    def show_project(self, project_id):
        return 200, self.store.project(project_id)

    def delete_project(self, project_id):
        self.store.remove_project(project_id)
        return 204, None
