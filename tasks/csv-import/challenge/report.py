"""An import's outcome, for the person who uploaded the file."""


def summary(result):
    notes = [(error.line, f"bad {error.column}") for error in result.errors]
    for duplicate in result.duplicates:
        verb = "conflicts with" if duplicate.conflicting else "repeats"
        notes.append((duplicate.line, f"{duplicate.id} {verb} line {duplicate.first_line}"))
    lines = [f"line {line}: {note}" for line, note in sorted(notes)]
    return "\n".join([f"{len(result.customers)} imported", *lines])
