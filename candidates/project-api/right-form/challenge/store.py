"""Users, projects and a log of events, in memory. The store checks nothing that it is given."""

from copy import deepcopy


class Store:
    def __init__(self, users):
        """`users` maps a user's id to their name."""
        self._users = dict(users)
        self._projects = {}
        self._events = []
        self._last_number = 0

    def user(self, user_id):
        """The user's name, or None."""
        return self._users.get(user_id)

    def project(self, project_id):
        return deepcopy(self._projects.get(project_id))

    def projects(self):
        """Every project, oldest first."""
        return deepcopy(list(self._projects.values()))

    def has_name(self, name):
        return name.lower() in {project["name"].lower() for project in self._projects.values()}

    def events(self):
        return list(self._events)

    def add_project(self, project_id, name, owner_id, tags):
        """Store a project under the next number. Invoices quote it, so none is used twice."""
        self._last_number += 1
        self._projects[project_id] = {
            "id": project_id,
            "number": self._last_number,
            "name": name,
            "owner_id": owner_id,
            "tags": list(tags),
        }
        self._events.append(f"created {project_id}")
        return self.project(project_id)

    def remove_project(self, project_id):
        del self._projects[project_id]
        self._events.append(f"deleted {project_id}")
