"""A log of status changes, each of them in effect or undone."""

from dataclasses import dataclass

from tracker.model import Task


@dataclass
class Change:
    task: Task
    before: str
    after: str
    undone: bool = False


class History:
    def __init__(self):
        self._log = []

    def record(self, task, status):
        self._log = [change for change in self._log if not change.undone]
        self._log.append(Change(task, task.status, status))

    def forget(self, task_id):
        self._log = [change for change in self._log if change.task.id != task_id]

    def back(self):
        for change in reversed(self._log):
            if not change.undone:
                change.undone, change.task.status = True, change.before
                return change.task
        return None

    def forward(self):
        for change in self._log:
            if change.undone:
                change.undone, change.task.status = False, change.after
                return change.task
        return None
