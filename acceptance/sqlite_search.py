"""The protected suite for sqlite-search. The builder never sees it.

A shop is a list of products, each a dict of the fields that matter. Ids count from 1.
"""

import sqlite3
import unittest
from contextlib import closing, suppress
from unittest import mock

from challenge.catalogue import add_product, create_tables
from challenge.search import search
from support import gates, isolate


class Cursor(sqlite3.Cursor):
    """Notes each statement's text, and counts the rows fetched."""

    def execute(self, statement, *parameters):
        self.connection.statements.append(statement)
        return super().execute(statement, *parameters)

    def counted(self, rows):
        self.connection.fetched += len(rows)
        return rows

    def __next__(self):
        return self.counted([super().__next__()])[0]

    def fetchone(self):
        return next(self, None)

    def fetchmany(self, *size, **options):
        return self.counted(super().fetchmany(*size, **options))

    def fetchall(self):
        return self.counted(super().fetchall())


class Connection(sqlite3.Connection):
    def cursor(self, factory=Cursor):
        return super().cursor(factory)

    def execute(self, statement, *parameters):
        return self.cursor().execute(statement, *parameters)


def connect(shop):
    connection = sqlite3.connect(":memory:", factory=Connection)
    connection.statements = []
    create_tables(connection)
    for product in shop:
        add_product(connection, **{"name": "Thing"} | product)
    connection.statements, connection.fetched = [], 0
    return closing(connection)


def results(shop, options):
    """The page's products, the total and the pages."""
    with connect(shop) as connection:
        # Ties that a query leaves to chance would otherwise come out in order of id.
        for column in ("stock", "name COLLATE NOCASE", "lower(name)"):
            connection.execute(f"CREATE INDEX 'by {column}' ON products ({column}, id DESC)")
        found = search(connection, **options)
    items = [(at.id, at.name, at.category, at.price_cents, at.stock) for at in found.items]
    return items if isinstance(found.items, list) else None, found.total, found.pages


def traffic(shop, options):
    """Whether the search was refused, the statements' text, and the number of rows fetched."""
    with connect(shop) as connection:
        refused = True
        with suppress(ValueError), mock.patch("sqlite3.Cursor", Cursor):
            search(connection, **options)
            refused = False
        return refused, connection.statements, connection.fetched


def state_after_a_search(row_factory, in_transaction):
    with connect([{"name": "Tea"}]) as connection:
        if not in_transaction:
            connection.commit()
        connection.row_factory = factory = sqlite3.Row if row_factory else None
        changes = connection.total_changes
        names = [product.name for product in search(connection, "tea").items]
        same = connection.row_factory is factory and connection.total_changes == changes
        [[folds_case]] = connection.execute("SELECT 'a' LIKE 'A'")
        return names, same, connection.in_transaction, folds_case


def shop_of(field, *values):
    return [{field: value} for value in values]


class Gates(unittest.TestCase):
    def test_it_compiles(self):
        gates.compiles("challenge")

    def test_public_tests_pass(self):
        gates.public_tests("tests/test_public.py")


class Case(unittest.TestCase):
    def assert_finds(self, shop, ids, **options):
        items, total, _ = isolate.run(results, shop, options)
        self.assertEqual(([item[0] for item in items], total), (ids, len(ids)), options)

    def assert_matches(self, shop, terms):
        for term, ids in terms.items():
            self.assert_finds(shop, ids, term=term, sort="stock")

    def assert_refused(self, option, *values):
        for value in values:
            refused, statements, _ = isolate.run(traffic, [{}], {option: value})
            self.assertEqual((refused, statements), (True, []), f"{option}={value!r}")


class Words(Case):
    def test_each_word_is_in_the_name_or_the_description(self):
        shop = [{"name": "Green tea"}, {"name": "Teapot", "description": "Evergreen glaze"}]
        shop += [{"name": "Cup", "description": "for tea"}, {"name": "Green"}]
        self.assert_matches(shop, {"tea": [1, 2, 3], " tea\tGREEN\n": [1, 2], "tea cup tea": [3]})

    def test_a_word_does_not_span_the_two(self):
        self.assert_matches([{"name": "Tea", "description": "pot"}], {"teapot": [], "pottea": []})

    def test_a_missing_description_is_no_text(self):
        self.assert_matches([{}], {"none": [], "null": []})

    def test_no_words_match_everything(self):
        self.assert_matches(shop_of("name", "a", ""), {"": [1, 2], " \t": [1, 2]})

    def test_wildcards_are_literal(self):
        for field in ("name", "description"):
            shop = shop_of(field, "100% wool", "100 wool", "a_b", "axb", "a*b?[x]")
            self.assert_matches(shop, {"%": [1], "100%": [1], "_": [3], "a_b": [3], "a%b": []})
            self.assert_matches(shop, {"*": [5], "b?": [5], "[x]": [5]})

    def test_any_escape_character_is_literal(self):
        for mark in "\\!^#$/|~":
            shop = shop_of("name", f"a{mark}b", "ab", f"a{mark}%", "a%")
            self.assert_matches(shop, {mark: [1, 3], f"a{mark}b": [1], f"{mark}%": [3]})

    def test_quotes_are_literal(self):
        shop = shop_of("name", "Baker's tray", '12" pan', "Spoon")
        self.assert_matches(shop, {"r's": [1], '"': [2], "'OR'1'<>'": [], "';--": []})

    def test_only_ascii_letters_ignore_case(self):
        shop = shop_of("name", "ÇAY", "çay", "Straße")
        self.assert_matches(shop, {"Çay": [1], "çAY": [2], "strasse": [], "STRAßE": [3]})

    def test_discontinued_products_never_match(self):
        gone = {"name": "Tea", "description": "tea", "tags": ["hot"], "discontinued": True}
        shop = [gone, gone | {"discontinued": False}]
        for options in ({}, {"term": "tea"}, {"tags": ["hot"]}):
            self.assert_finds(shop, [2], **options)


class Filters(Case):
    def test_the_category_is_exact(self):
        shop = shop_of("category", "food", "Food", "", "kid's", "foods")
        cases = {"food": [1], "": [3], "kid's": [4], "f%": [], "x' OR '1'='1": []}
        for category, ids in cases.items():
            self.assert_finds(shop, ids, category=category)
        self.assert_finds(shop, [1, 2, 3, 4, 5], category=None)

    def test_all_tags_are_needed(self):
        shop = shop_of("tags", ["a"], ["b", "a"], ["a", "b", "c"], ["A", "ab", "it's"], [])
        for tags, ids in [(["a"], [1, 2, 3]), (("a", "b"), [2, 3]), (["it's"], [4]), (["%"], [])]:
            self.assert_finds(shop, ids, tags=tags)
        self.assert_finds(shop, [1, 2, 3, 4, 5], tags=[])
        self.assert_finds(shop, [], tags=[""])

    def test_repeated_tags_make_no_difference(self):
        shop = shop_of("tags", ["a", "a"], ["a", "b", "b"], ["a"])
        self.assert_finds(shop, [1, 2, 3], tags=["a", "a"])
        self.assert_finds(shop, [2], tags=["a", "b"])

    def test_price_bounds_are_inclusive(self):
        shop = shop_of("price_cents", 99, 100, 200, 201)
        self.assert_finds(shop, [2, 3], min_price=100, max_price=200)
        self.assert_finds(shop, [2], min_price=100, max_price=100)
        self.assert_finds(shop, [], min_price=200, max_price=100)

    def test_zero_is_a_bound_and_no_price_meets_none(self):
        shop = shop_of("price_cents", 0, None, 5)
        self.assert_finds(shop, [1, 3], min_price=0)
        self.assert_finds(shop, [1], max_price=0)
        self.assert_finds(shop, [1, 3], max_price=10**9)
        self.assert_finds(shop, [], min_price=10**9)

    def test_every_condition_must_hold(self):
        good = {"name": "Tea", "category": "food", "tags": ["hot"], "price_cents": 5}
        faults = [{"name": "Jam"}, {"category": "x"}, {"tags": []}, {"price_cents": 1}]
        shop = [good | fault for fault in [*faults, {"price_cents": 9}, {}]]
        self.assert_finds(
            shop, [6], term="tea", category="food", tags=["hot"], min_price=2, max_price=8
        )


class Order(Case):
    def test_names_ignore_case_and_are_the_default(self):
        shop = shop_of("name", "b", "C", "a", "B", "b")
        self.assert_finds(shop, [3, 1, 4, 5, 2])
        self.assert_finds(shop, [2, 1, 4, 5, 3], sort="-name")

    def test_no_price_comes_last_in_both_directions(self):
        shop = shop_of("price_cents", None, 100, 0, 20, None, 20)
        self.assert_finds(shop, [3, 4, 6, 2, 1, 5], sort="price")
        self.assert_finds(shop, [2, 4, 6, 3, 1, 5], sort="-price")

    def test_ties_are_in_order_of_id(self):
        shop = [{"name": name, "stock": stock} for name, stock in zip("dcba", (9, 10, 9, 10))]
        self.assert_finds(shop, [1, 3, 2, 4], sort="stock")
        self.assert_finds(shop, [2, 4, 1, 3], sort="-stock")

    def test_each_key_has_its_own_direction(self):
        rows = [("a", None, 1), ("b", 5, 0), ("c", None, 0), ("d", 5, 1), ("e", 7, 1), ("D", 5, 1)]
        shop = [dict(zip(["name", "price_cents", "stock"], row)) for row in rows]
        self.assert_finds(shop, [5, 2, 4, 6, 1, 3], sort="-price,name")
        self.assert_finds(shop, [4, 6, 2, 5, 3, 1], sort="price,-name")
        self.assert_finds(shop, [4, 6, 5, 1, 2, 3], sort="-stock,price,-name")
        self.assert_finds(shop, [1, 2, 3, 4, 6, 5], sort="name,price")

    def test_only_the_listed_keys_are_allowed(self):
        self.assert_refused("sort", "id", "price_cents", "description", "1", "NAME", "name DESC")
        self.assert_refused("sort", "name; DROP TABLE products", "name,(SELECT 1)", "name--")

    def test_malformed_sorts_are_refused(self):
        self.assert_refused("sort", "", "-", "--name", "+name", "name,", ",name", "name, price")
        self.assert_refused("sort", "name\n", "name,name", "price,stock,-price", None, ["name"], 1)


class Paging(Case):
    def page(self, count, **options):
        items, total, pages = isolate.run(results, [{}] * count, options)
        return [item[0] for item in items], total, pages

    def test_items_are_products(self):
        tea = {
            "name": "Tea",
            "description": "x",
            "category": "food",
            "price_cents": 450,
            "stock": 7,
        }
        self.assertEqual(isolate.run(results, [tea], {}), ([(1, "Tea", "food", 450, 7)], 1, 1))

    def test_pages_divide_the_matches(self):
        pages = [self.page(7, page=number, per_page=3) for number in (1, 2, 3)]
        self.assertEqual(pages, [([1, 2, 3], 7, 3), ([4, 5, 6], 7, 3), ([7], 7, 3)])

    def test_a_full_last_page_and_no_page_at_all(self):
        self.assertEqual(self.page(6, page=2, per_page=3), ([4, 5, 6], 6, 2))
        self.assertEqual(self.page(0), ([], 0, 0))
        self.assertEqual(self.page(3, term="nothing"), ([], 0, 0))

    def test_page_sizes(self):
        self.assertEqual(self.page(21), ([*range(1, 21)], 21, 2))
        self.assertEqual(self.page(101, per_page=100), ([*range(1, 101)], 101, 2))
        self.assertEqual(self.page(2, per_page=1), ([1], 2, 2))

    def test_a_page_past_the_end(self):
        for number in (3, 1000, 2**62, 10**30):
            self.assertEqual(self.page(6, page=number, per_page=3), ([], 6, 2))

    def test_filters_and_order_come_before_paging(self):
        shop = [{"stock": number, "tags": ["a", "a"] * (number % 2)} for number in range(1, 10)]
        options = {"tags": ["a"], "sort": "-stock", "page": 2, "per_page": 2}
        items, total, pages = isolate.run(results, shop, options)
        self.assertEqual(([item[0] for item in items], total, pages), ([5, 3], 5, 3))


class Refusals(Case):
    def test_bad_pages(self):
        self.assert_refused("page", 0, -1, True, 1.0, "1", None)
        self.assert_refused("per_page", 0, -1, 101, True, 20.0, "20", "1; --", None)

    def test_bad_prices(self):
        for option in ("min_price", "max_price"):
            self.assert_refused(option, -1, 10**9 + 1, True, False, 5.0, "5", "0 OR 1")

    def test_bad_tags(self):
        self.assert_refused("tags", "hot", "", None, {"hot"}, [1], ["hot", None], [["hot"]])


class Database(Case):
    def test_values_are_bound(self):
        shop = [
            {"name": "quokka wombat", "category": "numbat", "tags": ["bilby"], "price_cents": 50000}
        ]
        options = {"term": "quokka wombat", "category": "numbat", "tags": ["bilby"]}
        refused, statements, _ = isolate.run(
            traffic, shop, options | {"min_price": 31337, "max_price": 86421}
        )
        self.assertTrue(statements and not refused)
        self.assertNotRegex("\n".join(statements), "(?i)quokka|wombat|numbat|bilby|31337|86421")

    def test_other_pages_are_not_fetched(self):
        shop = [{"tags": ["a"]}] * 90
        for options in ({}, {"term": "thing", "tags": ["a"], "sort": "-price,name"}):
            refused, _, fetched = isolate.run(traffic, shop, options | {"page": 8, "per_page": 5})
            self.assertFalse(refused)
            self.assertLess(fetched, 20)

    def test_the_connection_is_left_as_it_was(self):
        for row_factory, in_transaction in [(False, True), (True, True), (False, False)]:
            state = isolate.run(state_after_a_search, row_factory, in_transaction)
            self.assertEqual(state, (["Tea"], True, in_transaction, 1))
