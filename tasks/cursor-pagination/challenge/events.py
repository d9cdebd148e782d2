"""What the log holds."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Event:
    id: str
    occurred_at: datetime
    kind: str
