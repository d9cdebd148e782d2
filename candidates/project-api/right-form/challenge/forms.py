"""A request for a new project, cleaned one field at a time."""

from string import ascii_lowercase, digits


class Invalid(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Invalid(message)


class ProjectForm:
    def __init__(self, store, data):
        self.store, self.cleaned, self.errors = store, {}, {}
        rest = dict(data)
        for field in ("id", "name", "owner_id", "tags"):
            value = rest.pop(field, None)
            try:
                require(value is not None or field == "tags", "is required")
                self.cleaned[field] = getattr(self, f"clean_{field}")(value)
            except Invalid as error:
                self.errors[field] = str(error)
        self.errors.update(dict.fromkeys(sorted(rest), "is not a known field"))

    def clean_id(self, value):
        require(isinstance(value, str), "must be a string")
        shaped = 3 <= len(value) <= 20 and value[0].isalpha() and value[-1] != "-"
        require(shaped and set(value) <= set(ascii_lowercase + digits + "-"), "is not a valid id")
        require(self.store.project(value) is None, "is already taken")
        return value

    def clean_name(self, value):
        require(isinstance(value, str), "must be a string")
        name = value.strip()
        require(len(name) in range(1, 61), "must be 1 to 60 characters")
        require(not self.store.has_name(name), "is already taken")
        return name

    def clean_owner_id(self, value):
        is_integer = isinstance(value, int) and not isinstance(value, bool)
        require(is_integer and value > 0, "must be a positive integer")
        require(self.store.user(value) is not None, "is not a known user")
        return value

    def clean_tags(self, value):
        message = "must be a list of non-empty strings"
        require(value is None or isinstance(value, list), message)
        tags = [tag.strip().lower() if isinstance(tag, str) else "" for tag in value or []]
        require(all(tags), message)
        require(len(tags) <= 5, "must have at most 5 items")
        require(len(set(tags)) == len(tags), "must not have duplicates")
        return tags
