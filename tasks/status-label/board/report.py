"""The text of the build board."""

from board.status import status_label


def totals(jobs):
    """How many of the jobs, a dict of name to status, have each label."""
    counts = {"passed": 0, "failed": 0, "unknown": 0}
    for status in jobs.values():
        counts[status_label(status)] += 1
    return counts


def render(jobs):
    """One line for each job, by name, and a line of totals."""
    lines = [f"{name}: {status_label(jobs[name])}" for name in sorted(jobs)]
    lines.append(", ".join(f"{count} {label}" for label, count in totals(jobs).items()))
    return "\n".join(lines)
