"""A shop's catalogue in SQLite."""
