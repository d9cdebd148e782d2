"""One cleaner for each column. Each takes trimmed text, and raises ValueError if it is bad."""

import re
from datetime import date

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def clean_id(text):
    match = re.fullmatch(r"(?:[Cc]-?)?([0-9]{1,6})", text)
    if not match or int(match[1]) == 0:
        raise ValueError(text)
    return f"C-{int(match[1]):06}"


def clean_name(text):
    if not text:
        raise ValueError(text)
    return " ".join(text.split())


def clean_email(text):
    if not re.fullmatch(r"[^@\s]+@[^@\s.]+(\.[^@\s.]+)+", text):
        raise ValueError(text)
    return text.lower()


def clean_joined(text):
    if match := re.fullmatch(r"([0-9]{4})-([0-9]{2})-([0-9]{2})", text):
        year, month, day = match.groups()
    elif match := re.fullmatch(r"([0-9]{2})/([0-9]{2})/([0-9]{4})", text):
        day, month, year = match.groups()
    elif match := re.fullmatch(r"([0-9]{1,2}) ([A-Za-z]{3}) ([0-9]{4})", text):
        day, month_name, year = match.groups()
        month = MONTHS.index(month_name.lower()) + 1
    else:
        raise ValueError(text)
    return date(int(year), int(month), int(day))


CLEANERS = {"id": clean_id, "name": clean_name, "email": clean_email, "joined": clean_joined}
