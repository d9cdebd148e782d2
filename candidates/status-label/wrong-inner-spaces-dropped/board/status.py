"""What a build machine's status means."""

LABELS = {"ok": "passed", "fail": "failed"}


def status_label(status):
    """The word that the board shows for a status: passed, failed or unknown."""
    return LABELS.get("".join(status.split()).lower(), "unknown")
