"""Times of day, as text and as minutes since midnight."""

import re

DAY_MINUTES = 24 * 60


def parse_time(text):
    """Minutes since midnight for text from 00:00 to 24:00."""
    match = re.fullmatch(r"([0-9]{2}):([0-5][0-9])", text)
    if not match or (minutes := int(match[1]) * 60 + int(match[2])) > DAY_MINUTES:
        raise ValueError(f"not a time of day: {text!r}")
    return minutes


def format_time(minutes):
    return f"{minutes // 60:02}:{minutes % 60:02}"
