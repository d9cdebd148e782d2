"""What a build machine's status means."""

import re

PATTERNS = {"passed": r"\s*ok\s*", "failed": r"\s*fail\s*"}


def status_label(status):
    """The word that the board shows for a status: passed, failed or unknown."""
    for label, pattern in PATTERNS.items():
        if re.fullmatch(pattern, status, re.IGNORECASE):
            return label
    return "unknown"
