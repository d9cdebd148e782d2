"""The tasks of one session. A request that cannot be met raises ValueError."""

from tracker.model import PRIORITIES, STATUSES, Task


class Store:
    def __init__(self):
        self._tasks = []
        self._next_id = 1
        # Each entry is a task and a snapshot of its fields. The next to use is last.
        self._undos = []
        self._redos = []

    def add(self, title, priority="medium"):
        if not title.strip():
            raise ValueError("a task needs a title")
        if priority not in PRIORITIES:
            raise ValueError(f"unknown priority: {priority}")
        task = Task(self._next_id, title.strip(), priority)
        self._next_id += 1
        self._tasks.append(task)
        return task

    def get(self, task_id):
        for task in self._tasks:
            if task.id == task_id:
                return task
        raise ValueError(f"there is no task #{task_id}")

    def all(self):
        """Every task, oldest first."""
        return list(self._tasks)

    def set_status(self, task_id, status):
        task = self.get(task_id)
        if status not in STATUSES:
            raise ValueError(f"unknown status: {status}")
        if status != task.status:
            self._undos.append((task, vars(task)))
            self._redos.clear()
            task.status = status
        return task

    def remove(self, task_id):
        task = self.get(task_id)
        self._tasks.remove(task)
        self._undos = [entry for entry in self._undos if entry[0] is not task]
        self._redos = [entry for entry in self._redos if entry[0] is not task]
        return task

    def undo(self):
        """Take back the latest status change. Returns its task, or None."""
        return self._step(self._undos, self._redos)

    def redo(self):
        """Make the latest undone change again. Returns its task, or None."""
        return self._step(self._redos, self._undos)

    def _step(self, source, target):
        if not source:
            return None
        task, snapshot = source.pop()
        target.append((task, vars(task)))
        task.status = snapshot["status"]
        return task
