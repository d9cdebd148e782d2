"""The tasks of one session. A request that cannot be met raises ValueError."""

from tracker.model import PRIORITIES, STATUSES, Task


class Store:
    def __init__(self):
        self._tasks = []
        self._next_id = 1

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

    def by_priority(self):
        buckets = {priority: [] for priority in reversed(PRIORITIES)}
        for task in self._tasks:
            buckets[task.priority].append(task)
        return [task for bucket in buckets.values() for task in bucket]

    def set_status(self, task_id, status):
        task = self.get(task_id)
        if status not in STATUSES:
            raise ValueError(f"unknown status: {status}")
        task.status = status
        return task

    def remove(self, task_id):
        task = self.get(task_id)
        self._tasks.remove(task)
        return task
