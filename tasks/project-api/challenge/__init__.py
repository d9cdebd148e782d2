"""A small JSON API for projects, with no web framework."""
