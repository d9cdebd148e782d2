"""The rules for a new project. Each check gives the first broken rule's message, or None."""

import re


def check_id(value, store):
    if value is None:
        return "is required"
    if not isinstance(value, str):
        return "must be a string"
    if not re.fullmatch("[a-z][a-z0-9-]{1,18}[a-z0-9]", value):
        return "is not a valid id"
    if store.project(value):
        return "is already taken"
    return None


def check_name(value, store):
    if value is None:
        return "is required"
    if not isinstance(value, str):
        return "must be a string"
    name = value.strip()
    if not 1 <= len(name) <= 60:
        return "must be 1 to 60 characters"
    if any(project["name"].casefold() == name.casefold() for project in store.projects()):
        return "is already taken"
    return None


def check_owner_id(value, store):
    if value is None:
        return "is required"
    if type(value) is not int or value < 1:
        return "must be a positive integer"
    if store.user(value) is None:
        return "is not a known user"
    return None


def check_tags(value, store):
    if value is None:
        return None
    if not isinstance(value, list) or not all(
        isinstance(tag, str) and tag.strip() for tag in value
    ):
        return "must be a list of non-empty strings"
    if len(value) > 5:
        return "must have at most 5 items"
    if len({tidy_tag(tag) for tag in value}) < len(value):
        return "must not have duplicates"
    return None


def tidy_tag(tag):
    return tag.strip().lower()


CHECKS = {"id": check_id, "name": check_name, "owner_id": check_owner_id, "tags": check_tags}


def find_errors(fields, store):
    found = [(field, check(fields.get(field), store)) for field, check in CHECKS.items()]
    found += [(field, "is not a known field") for field in sorted(fields) if field not in CHECKS]
    return [{"field": field, "message": message} for field, message in found if message]
