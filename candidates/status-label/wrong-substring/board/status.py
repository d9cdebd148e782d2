"""What a build machine's status means."""

LABELS = {"ok": "passed", "fail": "failed"}


def status_label(status):
    """The word that the board shows for a status: passed, failed or unknown."""
    for word, label in LABELS.items():
        if word in status.lower():
            return label
    return "unknown"
