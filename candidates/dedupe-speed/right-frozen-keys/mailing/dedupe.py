"""Dropping repeats from a sequence."""


def dedupe(items, key=None):
    """A new list with the first of each group of equal items, in their original order."""
    first = {}
    for item in items:
        first.setdefault(freeze(item if key is None else key(item)), item)
    return list(first.values())


def freeze(value):
    """A hashable stand-in that is equal just where the value is."""
    if isinstance(value, dict):
        return dict, frozenset((name, freeze(inner)) for name, inner in value.items())
    if isinstance(value, (list, tuple)):
        return type(value), tuple(map(freeze, value))
    return value
