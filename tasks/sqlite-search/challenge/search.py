"""The shop's search box."""

from challenge.catalogue import Product, Results


def search(connection, term="", *, category=None, sort="name", page=1, per_page=20):
    where = f"NOT discontinued AND name LIKE '%{term}%'"
    if category:
        where += f" AND category = '{category}'"
    total = connection.execute(f"SELECT COUNT(*) FROM products WHERE {where}").fetchone()[0]
    rows = connection.execute(
        f"SELECT id, name, category, price_cents, stock FROM products WHERE {where}"
        f" ORDER BY {sort} LIMIT {per_page} OFFSET {(page - 1) * per_page}"
    )
    return Results([Product(*row) for row in rows], total, total // per_page + 1)
