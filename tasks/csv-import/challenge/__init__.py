"""Importing customers from spreadsheet exports."""
