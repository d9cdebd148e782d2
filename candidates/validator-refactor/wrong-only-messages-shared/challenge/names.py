"""What the validators say."""

NOT_TEXT = "must be text"
BLANK = "is required"
TOO_SHORT = "must be at least {} characters"
BAD_START = "must start with a letter"
BAD_CHARACTER = "contains an invalid character: {!r}"


def require(condition, label, message, error=ValueError):
    if not condition:
        raise error(f"{label} name {message}")
