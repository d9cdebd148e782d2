"""Customers from a CSV file, read without the csv module."""

import re
from contextlib import suppress
from datetime import datetime

from challenge.models import Customer, Duplicate, ImportResult, RowError

FIELD = re.compile(r'(?:"((?:[^"]|"")*)"|(?!")([^,\n]*))([,\n])')
DATE_FORMS = {
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d\d/\d\d/\d{4}": "%d/%m/%Y",
    r"\d\d? \w{3} \d{4}": "%d %b %Y",
}


def scan(text):
    text = re.sub(r"\r\n?", "\n", text) + "\n"
    position, start, fields = 0, 0, []
    while position < len(text):
        if not (match := FIELD.match(text, position)):
            raise ValueError("broken quoting")
        quoted, bare, end = match.groups()
        fields.append((bare if quoted is None else quoted.replace('""', '"')).strip())
        position = match.end()
        if end == "\n":
            if any(fields):
                yield text.count("\n", 0, start) + 1, fields
            start, fields = position, []


def to_id(text):
    digits = re.sub("^c-?", "", text.lower())
    if digits.isascii() and digits.isdigit() and len(digits) <= 6 and int(digits):
        return "C-" + digits.zfill(6)
    return None


def to_email(text):
    local, _, domain = text.partition("@")
    labels = domain.split(".")
    shaped = local and "@" not in domain and len(labels) > 1 and all(labels)
    return text.lower() if shaped and len(text.split()) == 1 else None


def to_date(text):
    for pattern, form in DATE_FORMS.items():
        if re.fullmatch(pattern, text, re.ASCII):
            with suppress(ValueError):
                return datetime.strptime(text, form).date()
    return None


def import_customers(data):
    records = scan(data.decode().removeprefix("\ufeff"))
    header = [title.lower() for title in next(records, (0, []))[1]]
    columns = ["id", "name", "email", "joined"]
    if sorted(title for title in header if title in columns) != sorted(columns):
        raise ValueError("bad header")
    good, errors = [], []
    for line, fields in records:
        if len(fields) != len(header):
            errors.append(RowError(line, "row"))
            continue
        number, name, email, joined = (fields[header.index(column)] for column in columns)
        values = [to_id(number), " ".join(name.split()) or None, to_email(email), to_date(joined)]
        if None in values:
            errors.append(RowError(line, columns[values.index(None)]))
        else:
            good.append((line, Customer(*values)))
    firsts, duplicates = {}, []
    for line, customer in good:
        first_line, first = firsts.setdefault(customer.id, (line, customer))
        if line != first_line:
            duplicates.append(Duplicate(line, first_line, customer.id, customer != first))
    return ImportResult([customer for _, customer in firsts.values()], errors, duplicates)
