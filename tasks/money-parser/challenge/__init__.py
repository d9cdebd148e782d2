"""Amounts of money for an expenses tool."""
