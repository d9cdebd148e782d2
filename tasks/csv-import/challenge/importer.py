"""Customers from a CSV file."""

from datetime import date

from challenge.models import Customer, ImportResult, RowError


def import_customers(data):
    result = ImportResult()
    for line, text in enumerate(data.decode().splitlines()[1:], start=2):
        fields = text.split(",")
        if len(fields) != 4:
            result.errors.append(RowError(line, "row"))
            continue
        customer_id, name, email, joined = fields
        try:
            result.customers.append(Customer(customer_id, name, email, date.fromisoformat(joined)))
        except ValueError:
            result.errors.append(RowError(line, "joined"))
    return result
