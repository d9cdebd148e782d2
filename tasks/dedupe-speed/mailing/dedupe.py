"""Dropping repeats from a sequence."""


def dedupe(items, key=None):
    """A new list with the first of each group of equal items, in their original order."""
    seen = []
    kept = []
    for item in items:
        mark = item if key is None else key(item)
        if mark not in seen:
            seen.append(mark)
            kept.append(item)
    return kept
