"""Customers from a CSV file."""

import csv
import io

from challenge.models import Customer, Duplicate, ImportResult, RowError
from challenge.values import CLEANERS


def import_customers(data):
    records = read_records(data.decode("utf-8-sig"))
    if not records:
        raise ValueError("the file has no header")
    (_, titles), *rows = records
    header = [title.strip().lower() for title in titles]
    if any(header.count(column) != 1 for column in CLEANERS):
        raise ValueError("the header must name id, name, email and joined once each")
    result = ImportResult()
    kept = {}
    for line, fields in rows:
        customer = read_customer(line, header, fields)
        if isinstance(customer, RowError):
            result.errors.append(customer)
        elif customer.id in kept:
            first_line, first = kept[customer.id]
            result.duplicates.append(Duplicate(line, first_line, customer.id, customer != first))
        else:
            kept[customer.id] = (line, customer)
            result.customers.append(customer)
    return result


def read_records(text):
    """Each record that is not blank, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text, newline=""), strict=True)
    records = []
    line = 1
    try:
        for fields in reader:
            if any(field.strip() for field in fields):
                records.append((line, fields))
            line += 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from error
    return records


def read_customer(line, header, fields):
    """A Customer, or the RowError that says why not."""
    if len(fields) != len(header):
        return RowError(line, "row")
    values = {}
    for column, clean in CLEANERS.items():
        try:
            values[column] = clean(fields[header.index(column)].strip())
        except ValueError:
            return RowError(line, column)
    return Customer(**values)
