"""What an import produces."""

from dataclasses import dataclass, field
from datetime import date


@dataclass(frozen=True)
class Customer:
    id: str
    name: str
    email: str
    joined: date


@dataclass(frozen=True)
class RowError:
    line: int
    column: str


@dataclass(frozen=True)
class Duplicate:
    line: int
    first_line: int
    id: str
    conflicting: bool


@dataclass
class ImportResult:
    customers: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    duplicates: list = field(default_factory=list)
