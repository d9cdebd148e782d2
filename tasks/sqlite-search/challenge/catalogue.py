"""The tables, and what is read from them."""

from __future__ import annotations

from dataclasses import dataclass

SCHEMA = """
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    description TEXT,
    category TEXT NOT NULL,
    price_cents INTEGER,  -- NULL is "price on request"
    stock INTEGER NOT NULL,
    discontinued INTEGER NOT NULL
);
CREATE INDEX products_by_price ON products (price_cents);
CREATE TABLE product_tags (product_id INTEGER NOT NULL REFERENCES products, tag TEXT NOT NULL);
"""


@dataclass(frozen=True)
class Product:
    id: int
    name: str
    category: str
    price_cents: int | None
    stock: int


@dataclass(frozen=True)
class Results:
    items: list
    total: int
    pages: int


def create_tables(connection):
    connection.executescript(SCHEMA)


def add_product(
    connection,
    name,
    *,
    description=None,
    category="other",
    price_cents=None,
    stock=0,
    tags=(),
    discontinued=False,
):
    """Insert a product, and return its id. The caller commits."""
    row = (name, description, category, price_cents, stock, discontinued)
    product_id = connection.execute(
        "INSERT INTO products VALUES (NULL, ?, ?, ?, ?, ?, ?)", row
    ).lastrowid
    connection.executemany(
        "INSERT INTO product_tags VALUES (?, ?)", [(product_id, tag) for tag in tags]
    )
    return product_id
