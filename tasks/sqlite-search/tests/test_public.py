import sqlite3
import unittest

from challenge.catalogue import Product, Results, add_product, create_tables
from challenge.search import search


class Search(unittest.TestCase):
    def setUp(self):
        self.connection = sqlite3.connect(":memory:")
        self.addCleanup(self.connection.close)
        create_tables(self.connection)
        add_product(self.connection, "Teapot", category="kitchen", price_cents=2400, stock=3)
        add_product(self.connection, "Green tea", category="food", price_cents=450, stock=40)
        add_product(self.connection, "Kettle", category="kitchen", price_cents=3900, stock=7)
        add_product(self.connection, "Tea cosy", category="kitchen", discontinued=True)

    def names(self, *term, **options):
        return [product.name for product in search(self.connection, *term, **options).items]

    def test_a_term(self):
        self.assertEqual(self.names("tea"), ["Green tea", "Teapot"])

    def test_a_category(self):
        self.assertEqual(self.names(category="kitchen", sort="stock"), ["Teapot", "Kettle"])

    def test_a_later_page(self):
        expected = Results([Product(1, "Teapot", "kitchen", 2400, 3)], total=3, pages=2)
        self.assertEqual(search(self.connection, page=2, per_page=2), expected)
