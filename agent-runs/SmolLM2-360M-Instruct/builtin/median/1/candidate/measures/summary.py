"""Summary figures for a series of measurements."""

def require_values(values):
    if not values:
        raise ValueError("there are no values")

def mean(values):
    require_values(values)
    return sum(values) / len(values)

def median(values):
    require_values(values)
    ordered = sorted(values)
    return ordered[len(ordered) // 2]

def spread(values):
    """The distance from the smallest value to the largest."""
    require_values(values)
    return max(values) - min(values)

def describe(values):
    return {
        "count": len(values),
        "mean": mean(values),
        "median": median(values),
        "spread": spread(values),
    }
