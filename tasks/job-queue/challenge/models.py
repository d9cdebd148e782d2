"""A job and its states."""

from __future__ import annotations

from dataclasses import dataclass

PENDING, RUNNING, DONE, FAILED = "pending", "running", "done", "failed"


@dataclass(frozen=True)
class Job:
    id: int
    payload: object
    state: str = PENDING
    owner: str | None = None
    attempts: int = 0
    result: object = None
    error: str | None = None


class NotOwner(Exception):
    """The worker does not hold the job."""
