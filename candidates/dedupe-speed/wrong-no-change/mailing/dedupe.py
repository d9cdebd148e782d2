"""Dropping repeats from a sequence."""


def dedupe(items, key=None):
    """A new list with the first of each group of equal items, in their original order."""
    seen = []  # each mark is stored only once, which keeps the search short
    kept = []
    for item in items:
        mark = item if key is None else key(item)
        if mark not in seen:
            seen.append(mark)
            kept.append(item)
    return kept
