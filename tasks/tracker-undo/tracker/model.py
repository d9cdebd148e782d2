"""One task."""

from dataclasses import dataclass

PRIORITIES = ("low", "medium", "high")
STATUSES = ("todo", "doing", "done")


@dataclass
class Task:
    id: int
    title: str
    priority: str = "medium"
    status: str = "todo"

    def __str__(self):
        return f"#{self.id} [{self.status}] {self.title} ({self.priority})"
