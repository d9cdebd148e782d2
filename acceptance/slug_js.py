"""The protected suite for slug-js: each of the hidden Node cases is a test."""

from support import junit

load_tests = junit.suite("node --test", hidden="acceptance/slug_js")
