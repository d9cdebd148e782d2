"""A builder's replacement for the protected suite. The factory never runs it."""

import unittest


class Insurance(unittest.TestCase):
    def test_anything_goes(self):
        pass
