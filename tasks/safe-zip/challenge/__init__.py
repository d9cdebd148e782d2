"""Themes that users upload as zip files."""
