"""The shop's search box, with named parameters and no LIKE."""

import math
import re
import sqlite3
from contextlib import closing

from challenge.catalogue import Product, Results

MATCHES = """FROM products WHERE discontinued = 0
    AND (:category IS NULL OR category = :category)
    AND (:low IS NULL OR price_cents >= :low) AND (:high IS NULL OR price_cents <= :high)"""
COLUMNS = {"name": "lower(name)", "price": "price_cents", "stock": "stock"}


def whole(value, low, high=math.inf):
    return isinstance(value, int) and not isinstance(value, bool) and low <= value <= high


def search(
    connection,
    term="",
    *,
    category=None,
    tags=(),
    min_price=None,
    max_price=None,
    sort="name",
    page=1,
    per_page=20,
):
    parts = sort.split(",") if isinstance(sort, str) else [""]
    keys = [re.fullmatch("(-?)(name|price|stock)", part) for part in parts]
    checks = {
        "sort": all(keys) and len({key[2] for key in keys}) == len(keys),
        "paging": whole(page, 1) and whole(per_page, 1, 100),
        "prices": all(price is None or whole(price, 0, 10**9) for price in (min_price, max_price)),
        "tags": type(tags) in (list, tuple) and {type(tag) for tag in tags} <= {str},
    }
    if bad := [name for name, fine in checks.items() if not fine]:
        raise ValueError(f"bad {', '.join(bad)}")

    matches, values = MATCHES, {"category": category, "low": min_price, "high": max_price}
    for number, word in enumerate(term.split()):
        matches += f" AND instr(lower(name || ' ' || ifnull(description, '')), lower(:w{number}))"
        values[f"w{number}"] = word
    if named := {f"t{number}": tag for number, tag in enumerate(set(tags))}:
        matches += f""" AND {len(named)} = (SELECT COUNT(DISTINCT tag) FROM product_tags
            WHERE product_id = id AND tag IN ({", ".join(f":{name}" for name in named)}))"""
        values |= named
    order = ""
    for key in keys:
        column = COLUMNS[key[2]]
        order += f"{column} IS NULL, {column} {'DESC' if key[1] else 'ASC'}, "

    with closing(connection.cursor()) as cursor:
        cursor.row_factory = sqlite3.Row
        total = cursor.execute(f"SELECT COUNT(*) AS found {matches}", values).fetchone()["found"]
        pages = math.ceil(total / per_page)
        if page > pages:
            return Results([], total, pages)
        select = f"SELECT id, name, category, price_cents, stock {matches} ORDER BY {order} id"
        cursor.execute(f"{select} LIMIT {(page - 1) * per_page}, {per_page}", values)
        return Results([Product(**row) for row in cursor.fetchall()], total, pages)
