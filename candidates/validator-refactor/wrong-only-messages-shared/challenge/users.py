"""People with an account."""

from challenge import names


def validate_user_name(name):
    """The name as it is stored."""
    names.require(isinstance(name, str), "User", names.NOT_TEXT, TypeError)
    name = " ".join(name.split())
    names.require(name, "User", names.BLANK)
    names.require(len(name) >= 2, "User", names.TOO_SHORT.format(2))
    names.require(len(name) <= 30, "User", "must be at most 30 characters")
    names.require(name[0].isalpha(), "User", names.BAD_START)
    for character in name:
        allowed = character.isalnum() or character in " -'."
        names.require(allowed, "User", names.BAD_CHARACTER.format(character))
    return name


def new_user(name, email):
    return {"name": validate_user_name(name), "email": email.strip().lower()}
