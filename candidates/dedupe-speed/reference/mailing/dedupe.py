"""Dropping repeats from a sequence."""


def dedupe(items, key=None):
    """A new list with the first of each group of equal items, in their original order."""
    hashable = set()
    unhashable = []  # lists and dicts can only be searched one by one
    kept = []
    for item in items:
        mark = item if key is None else key(item)
        try:
            if mark in hashable:
                continue
            hashable.add(mark)
        except TypeError:
            if mark in unhashable:
                continue
            unhashable.append(mark)
        kept.append(item)
    return kept
