"""Dropping repeats from a sequence."""


def dedupe(items, key=None):
    """A new list with the first of each group of equal items, in their original order."""
    seen = set()
    kept = []
    for item in items:
        mark = item if key is None else key(item)
        if mark not in seen:
            seen.add(mark)
            kept.append(item)
    return kept
