"""The shop's search box."""

import re

from challenge.catalogue import Product, Results

SORT_KEYS = {
    "name": "name COLLATE NOCASE",
    "price": "price_cents IS NULL, price_cents",
    "stock": "stock",
}
HAS_WORD = r"(name LIKE ? ESCAPE '\' OR description LIKE ? ESCAPE '\')"
HAS_TAG = "id IN (SELECT product_id FROM product_tags WHERE tag = ?)"
MAX_PRICE, MAX_PER_PAGE = 1_000_000_000, 100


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
    if type(page) is not int or page < 1:
        raise ValueError("page must be an int of at least 1")
    if type(per_page) is not int or not 1 <= per_page <= MAX_PER_PAGE:
        raise ValueError(f"per_page must be an int from 1 to {MAX_PER_PAGE}")
    order = order_by(sort)
    where, values = conditions(term, category, tags, min_price, max_price)
    rows = connection.execute(
        f"SELECT id, name, category, price_cents, stock FROM products WHERE {where}"
        f" ORDER BY {order}",
        values,
    ).fetchall()
    total, rows = len(rows), rows[(page - 1) * per_page : page * per_page]
    return Results([Product(*row) for row in rows], total, (total + per_page - 1) // per_page)


def order_by(sort):
    if not isinstance(sort, str):
        raise ValueError("sort must be text")
    clauses = {}
    for part in sort.split(","):
        key = part.removeprefix("-")
        if key not in SORT_KEYS or key in clauses:
            raise ValueError(f"unknown or repeated sort key: {part!r}")
        clauses[key] = SORT_KEYS[key] + (" DESC" if part.startswith("-") else "")
    return ", ".join([*clauses.values(), "id"])


def conditions(term, category, tags, min_price, max_price):
    """The WHERE clause, and the values of its parameters."""
    if not isinstance(tags, (list, tuple)) or not all(isinstance(tag, str) for tag in tags):
        raise ValueError("tags must be a list or tuple of text")
    clauses, values = ["NOT discontinued"], []
    for word in term.split():
        pattern = "%" + re.sub(r"[\\%_]", r"\\\g<0>", word) + "%"
        clauses.append(HAS_WORD)
        values += [pattern, pattern]
    if category is not None:
        clauses.append("category = ?")
        values.append(category)
    for tag in tags:
        clauses.append(HAS_TAG)
        values.append(tag)
    for clause, price in [("price_cents >= ?", min_price), ("price_cents <= ?", max_price)]:
        if price is None:
            continue
        if type(price) is not int or not 0 <= price <= MAX_PRICE:
            raise ValueError(f"a price bound must be an int from 0 to {MAX_PRICE}")
        clauses.append(clause)
        values.append(price)
    return " AND ".join(clauses), values
